"""Puts the decisions of an ordered diagram in another order, by swapping neighbouring levels.

The planner gains by what it sees before it decides. Among suppliers, it sees least if those that
are hardly worth having come first: not taken, they show nothing, and by the time that the coins of
the others are seen, no alternative to them is left.
"""

from itertools import pairwise

import numpy as np

from scproblog.arrays import Floats, Ints, distinct_rows
from scproblog.circuit.circuit import ZERO
from scproblog.clock import Deadline
from scproblog.solvers.clairvoyant.path import CHANCE, DONE, DiagramPath, Path, Reading

# A level may grow to this many times the widest one, and all levels may have so many nodes.
GROWTH, MOST_NODES = 2, 500_000

# Levels that stay together: a decision and the coins below it. Every node of a level is a row of
# its successors, and those are rows of the next level.
_Stage = list[Reading]


def reordered(
    path: DiagramPath, roots: Ints, keys: Floats, deadline: Deadline
) -> tuple[Path, Ints] | None:
    """The path and the roots with decisions by rising keys, as far as the diagram stays small."""
    if len(path.depth) > MOST_NODES:
        return None
    tops, entries = np.unique(roots, return_inverse=True)
    levels, ends = _levels(path, tops, deadline)
    firsts = [depth for depth, level in enumerate(levels) if level.decision != CHANCE]
    stages = [levels[first:end] for first, end in pairwise([*firsts, len(levels)])]
    widest = GROWTH * max((len(level.successors) for level in levels), default=0)
    moved = False
    for last in range(1, len(stages)):
        for lower in range(last, 0, -1):
            if keys[stages[lower - 1][0].decision] <= keys[stages[lower][0].decision]:
                break
            swapped = _swapped(stages[lower - 1], stages[lower], deadline)
            if deadline.passed or max(len(each.successors) for each in swapped) > widest:
                break
            split, moved = len(stages[lower]), True
            stages[lower - 1 : lower + 1] = swapped[:split], swapped[split:]
    if not moved:
        return None
    levels[firsts[0] :] = [level for stage in stages for level in stage]
    result = _LevelledPath(path, levels, ends)
    return result, result.tops[entries]


def _levels(path: DiagramPath, nodes: Ints, deadline: Deadline) -> tuple[list[Reading], Ints]:
    """Levels that no edge skips, down to the last decision's own coins; and the nodes below."""
    levels: list[Reading] = []
    coins, size = [0], 0  # below each decision so far
    while (depth := path.place[nodes].min(initial=DONE)) < DONE and size < 4 * MOST_NODES:
        if np.all(path.depth[nodes] == DONE) and coins[-1] >= np.median(coins[1:-1] or [0]):
            break
        here = path.place[nodes] == depth
        decision, table, successors = path.read(nodes[here], depth)
        following = np.repeat(nodes[:, None], table.shape[1], axis=1)
        following[here] = successors
        nodes, rows = np.unique(following, return_inverse=True)
        levels.append(Reading(decision, table, rows.reshape(following.shape)))
        coins = [*coins[:-1], coins[-1] + 1] if decision == CHANCE else [*coins, 0]
        size += len(following)
        deadline.spend(150 + following.size / 10)
    return (levels if np.all(path.depth[nodes] == DONE) else []), nodes


def _swapped(upper: _Stage, lower: _Stage, deadline: Deadline) -> list[Reading]:
    levels = upper + lower
    for risen in range(len(lower)):
        for depth in reversed(range(risen, risen + len(upper))):
            above, below = levels[depth : depth + 2]
            rows = below.successors[above.successors].transpose(0, 2, 1)
            rows = rows.reshape(-1, above.table.shape[1])
            first, which = distinct_rows(rows)
            levels[depth] = below._replace(successors=which.reshape(len(above.successors), -1))
            levels[depth + 1] = above._replace(successors=rows[first])
            deadline.spend(30 + rows.size / 10)
    return levels


class _LevelledPath(Path):
    """Numbers the nodes from the bottom up, and leaves out those that read nothing."""

    def __init__(self, source: DiagramPath, levels: list[Reading], ends: Ints) -> None:
        self.decisions, size = source.decisions, sum(len(level.successors) for level in levels)
        self.depth = np.full(1 + len(ends) + size, DONE, np.int32)
        self.constants = np.concatenate(([0.0], source.constants[ends], np.zeros(size)))
        self._levels: dict[int, tuple[int, Reading]] = {}  # with the number of the first node
        nodes, first = np.where(ends == ZERO, ZERO, 1 + np.arange(len(ends))), 1 + len(ends)
        for depth, level in reversed(list(enumerate(levels))):
            successors = nodes[level.successors].astype(np.int32)
            self._levels[depth] = first, level._replace(successors=successors)
            own, first = first + np.arange(len(successors)), first + len(successors)
            is_open = (self.depth[successors] < DONE).any(axis=1) | (level.decision != CHANCE)
            self.depth[own] = np.where(is_open, depth, DONE)
            self.constants[own] = self.constants[successors] @ level.table[0]
            nodes = np.where((successors == successors[:, :1]).all(axis=1), successors[:, 0], own)
        self.tops = nodes

    def read(self, nodes: Ints, depth: int) -> Reading:
        first, level = self._levels[depth]
        return level._replace(successors=level.successors[nodes - first])

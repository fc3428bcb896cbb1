"""The tree automaton of a network: a subtree's class is which boundary atoms lead to which.

Relations are arrays with one column a class. Each atom has a *slot*, which is both its row and
its bit; a row holds the atoms that lead to it. Bit 0 is the source, and row 0 the selected atom.
The last row says whether a selector is on, and for which goal.
"""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import count

import numpy as np

from scproblog.arrays import Bools, Ints, distinct_rows
from scproblog.circuit.diagram import Vtree
from scproblog.clock import Deadline
from scproblog.compiler.reach.network import MUST_FAIL, MUST_HOLD, SOURCE, Network
from scproblog.compiler.screen import TooWideError

MOST_SLOTS = 16
MOST_PAIRS = 5e7
_GOAL_ROW, _MARK_ROW, _FROM_SOURCE = 0, -1, 1
_MARKS = {MUST_HOLD: 1, MUST_FAIL: 2}


@dataclass(frozen=True)
class _Boundary:
    """The atoms that arcs outside a subtree can make true, and those that they read."""

    entries: frozenset[int]
    exits: frozenset[int]
    meeting: frozenset[int]  # through which a path can pass between the subtree's two halves


@dataclass(frozen=True)
class _Classes:
    plain: np.ndarray
    selected: np.ndarray


def class_tables(network: Network, vtree: Vtree, deadline: Deadline) -> tuple[list[Ints], Bools]:
    """On a vtree over the switches: each node's table, and the root's classes that accept.

    A node's classes are the plain ones, then those with a selector on, then a dead one.
    """
    boundaries = _boundaries(network, vtree)
    slots = _slots(boundaries, vtree)
    height = max(slots.values()) + 2
    tables, classes = [], {}
    for node, boundary in enumerate(boundaries):
        deadline.check("compiling")
        if node < vtree.leaf_count:
            relations = _leaf_relations(network, node, slots, height)
            table, classes[node] = _classify(_reduce(relations, boundary, slots))
        else:
            left, right = (classes.pop(child) for child in vtree.children(node))
            table, classes[node] = _join(left, right, boundary, slots)
        tables.append(table)
    root = classes[vtree.root]
    holds = root.selected[_GOAL_ROW] == _FROM_SOURCE
    accepted = holds == (root.selected[_MARK_ROW] == _MARKS[MUST_HOLD])
    return tables, np.pad(accepted, (root.plain.shape[1], 1))


def _boundaries(network: Network, vtree: Vtree) -> list[_Boundary]:
    """An arc counts once at its head, and once at minus its tail."""
    ends = [
        Counter(end for arc in switch.arcs for end in (max(arc.head, SOURCE), -arc.tail) if end)
        for switch in network.switches
    ]
    total: Counter[int] = Counter()
    for own in ends:
        total.update(own)
    boundaries: list[_Boundary] = []
    for node in range(vtree.root + 1):
        if node < vtree.leaf_count:
            atoms = meeting = network.switches[node].atoms
        else:
            left, right = (boundaries[child] for child in vtree.children(node))
            on_left, on_right = left.entries | left.exits, right.entries | right.exits
            atoms, meeting = on_left | on_right, on_left & on_right
            first, second = (ends[child] for child in vtree.children(node))
            ends.append(Counter({e: first[e] + second[e] for a in atoms for e in (a, -a)}))
        inside = ends[node]
        entries = frozenset(atom for atom in atoms if inside[atom] < total[atom])
        exits = frozenset(atom for atom in atoms if inside[-atom] < total[-atom])
        boundaries.append(_Boundary(entries, exits, meeting))
    return boundaries


def _slots(boundaries: list[_Boundary], vtree: Vtree) -> dict[int, int]:
    """Atoms that never meet share a slot, and an atom keeps its own throughout."""
    slots = {SOURCE: 0}
    for boundary in reversed(boundaries):
        used = {slots[atom] for atom in boundary.entries | boundary.exits}
        free = (slot for slot in count(1) if slot not in used)
        slots.update(zip(sorted(boundary.meeting - slots.keys()), free, strict=False))
    if max(slots.values()) >= MOST_SLOTS:
        raise TooWideError("the network is too wide to compile")
    return slots


def _leaf_relations(network: Network, leaf: int, slots: dict[int, int], height: int) -> np.ndarray:
    """One column a state."""
    switch = network.switches[leaf]
    relations = np.zeros((height, math.prod(network.shape(switch))), np.uint16)
    for arc in switch.arcs:
        relations[slots.get(arc.head, _GOAL_ROW), arc.states] |= 1 << slots[arc.tail]
        if arc.head in _MARKS:
            relations[_MARK_ROW, arc.states] = _MARKS[arc.head]
    return relations


def _join(
    left: _Classes, right: _Classes, boundary: _Boundary, slots: dict[int, int]
) -> tuple[Ints, _Classes]:
    """Two selected classes make the dead one."""
    rows, columns = (side.plain.shape[1] + side.selected.shape[1] + 1 for side in (left, right))
    if rows * columns > MOST_PAIRS:
        raise TooWideError(f"a join of {rows:,} by {columns:,} classes is too large")
    every_right = np.hstack((right.plain, right.selected))
    blocks = [
        (first[:, :, None] | second[:, None, :]).reshape(len(first), -1)
        for first, second in ((left.plain, every_right), (left.selected, right.plain))
    ]
    found, classes = _classify(_reduce(np.hstack(blocks), boundary, slots))
    dead, plain = found.max() + 1, left.plain.shape[1]
    table = np.full((rows, columns), dead, np.int32)
    table[:plain, :-1] = found[: blocks[0].shape[1]].reshape(plain, -1)
    table[plain:-1, : right.plain.shape[1]] = found[blocks[0].shape[1] :].reshape(
        -1, right.plain.shape[1]
    )
    return table, classes


def _reduce(relations: np.ndarray, boundary: _Boundary, slots: dict[int, int]) -> np.ndarray:
    """Follows the new paths, and then forgets all that cannot matter outside."""
    paths = relations[:_MARK_ROW]
    for slot in (slots[atom] for atom in boundary.meeting):
        paths |= (paths >> slot & 1) * paths[slot]
    bits = (1 << np.arange(len(paths), dtype=np.uint16))[:, None]
    kept = np.zeros_like(bits)
    kept[[_GOAL_ROW, *(slots[atom] for atom in boundary.exits)]] = _FROM_SOURCE + sum(
        1 << slots[atom] for atom in boundary.entries
    )
    kept[1:] &= ~bits[1:]
    paths &= kept
    paths[:] = np.where(paths & _FROM_SOURCE, _FROM_SOURCE, paths)
    # Reaching an atom that leads to the goal settles it, and so does having no such atom.
    goal, others = paths[_GOAL_ROW], paths[1:]
    open_goal = (goal > _FROM_SOURCE) | (relations[_MARK_ROW] == 0)
    others &= ~goal * open_goal
    others *= goal & bits[1:] == 0
    return relations


def _classify(relations: np.ndarray) -> tuple[Ints, _Classes]:
    first, found = distinct_rows(relations.T)
    selected = relations[_MARK_ROW, first] > 0
    order = np.argsort(selected, kind="stable")
    plain = len(first) - np.count_nonzero(selected)
    distinct = relations[:, first[order]]
    return np.argsort(order)[found], _Classes(distinct[:, :plain], distinct[:, plain:])

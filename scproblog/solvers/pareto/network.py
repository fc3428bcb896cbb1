"""The tree that Pareto DP walks: the vtree, with all that a task measures laid out on it."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from scproblog.arrays import Bools, Floats, Ints, offsets
from scproblog.circuit.task import Row, Task
from scproblog.clock import Deadline
from scproblog.program.problem import FEASIBILITY_TOLERANCE
from scproblog.solvers.pareto.automaton import read_automaton
from scproblog.solvers.pareto.channels import Channel

OBJECTIVE = 0


@dataclass(frozen=True)
class Measure:
    """A row that should be large: the objective, or one side of a constraint.

    Terms of each sign have their own channel, so that no digits cancel. A logical measure counts
    only whether a weight is above 0.
    """

    row: Row
    channels: tuple[tuple[float, Channel], ...]
    logical: bool


@dataclass(frozen=True)
class Comparison:
    """What `kernels.undominated` needs at one node; `scoring` is class by context."""

    scoring: Floats
    logical: Floats  # by context, the sign of a logical one's score, else 0
    measure_start: Ints
    family_start: Ints
    whole: Bools

    @property
    def families_by_measure(self) -> list[range]:
        return list(map(range, self.measure_start, self.measure_start[1:]))

    @property
    def sort_order(self) -> Ints:
        """Measures, with those that have no families last, which is most significant."""
        return np.argsort(np.diff(self.measure_start) == 0, kind="stable")


class Network:
    """Choices that no variable holds are extra leaves, joined one by one above the vtree's root.

    A node's vectors are its channels' vectors side by side.
    """

    def __init__(self, task: Task, most_budget: int | None, deadline: Deadline) -> None:
        """With `most_budget`, the task's last row is a budget whose every value is of interest."""
        self.task, self._vtree = task, task.diagram.vtree
        self._automaton = read_automaton(task.diagram, deadline)
        self._term = {root: term for term, root in enumerate(task.diagram.roots[:-1].tolist())}
        self.measures = self._measures()
        self._channels = [
            (index, sign, channel)
            for index, measure in enumerate(self.measures)
            for sign, channel in measure.channels
        ]
        self.costs = np.column_stack([measure.row.costs for measure in self.measures])
        self.needed = np.array([_threshold(measure) for measure in self.measures])
        self.logical = np.array([measure.logical for measure in self.measures])
        # The first stochastic measure: the one that envelopes are hopeful about at each cost.
        self.lead = self._channels[0][0] if self._channels else None
        self.most_budget = most_budget or 0
        self._budget = None if most_budget is None else int((~self.logical).sum()) - 1
        self._plain = np.array([measure.row.is_linear for measure in self.measures])
        self._plain[OBJECTIVE] = False
        self._enough = np.array([m.row.lower - m.row.constant for m in self.measures])
        self._enough[~self._plain] = np.inf
        if self._budget is not None:
            self._enough[self._budget] = np.inf
        self._lay_out_tree()
        self.triples, self.comparison = cache(self._triples), cache(self._comparison)
        self.owners, self.spans = cache(self._owners), cache(self._spans)

    @property
    def class_count(self) -> int:
        return max(self._automaton.class_counts)

    def size(self, node: int) -> int:
        return sum(self._sizes(node))

    def outside_range(self, node: int) -> tuple[Floats, Floats]:
        """The least and the most that the rest of the tree adds to each linear part."""
        lowest, highest = self.lowest, self.highest
        return lowest[self.root] - lowest[node], highest[self.root] - highest[node]

    def settle(self, linear: Floats, lowest: Floats, highest: Floats) -> Bools:
        """Which rows can meet the linear constraints, given the range of what is still to come.

        Lowers the rows, in place, to what is certainly enough, so that more of them tie.
        """
        np.minimum(linear, self._enough - lowest, out=linear)
        return np.all((linear + highest >= self.needed) | ~self._plain, axis=1)

    def open_measures(self, node: int) -> list[int]:
        """All but the linear constraints whose choices lie wholly inside or wholly outside."""
        lowest, highest = self.outside_range(node)
        split = (self.lowest[node] != self.highest[node]) & (lowest != highest)
        return [m for m, is_open in enumerate(split | ~self._plain) if is_open or m == self._budget]

    def budget_used(self, totals: dict[int, Floats]) -> Ints | int:
        if self._budget is None:
            return 0
        return np.minimum(-totals[self._budget], self.most_budget).astype(np.intp)

    def _owners(self, node: int) -> Ints:
        """The measure of each coordinate."""
        return np.repeat([index for index, _, _ in self._channels], self._sizes(node)).astype(int)

    def _spans(self, node: int) -> dict[int, slice]:
        """The coordinates of each stochastic measure."""
        owners = self.owners(node)
        return {
            index: slice(*np.searchsorted(owners, [index, index + 1]))
            for index, _, _ in self._channels
        }

    def root_context(self) -> Floats:
        return np.repeat([sign for _, sign, _ in self._channels], self._sizes(self.root))

    def leaf_vectors(self, node: int) -> Floats:
        """Option by coordinate."""
        options = len(self.choices[node]) + 1
        if node > self._vtree.root:
            return np.ones((options, self.size(node)))
        blocks = [channel.leaf_vectors(node) for _, _, channel in self._channels]
        return np.hstack([np.zeros((options, 0)), *blocks])

    def _sizes(self, node: int) -> list[int]:
        return [channel.size(min(node, self._vtree.root)) for _, _, channel in self._channels]

    def _measures(self) -> list[Measure]:
        task, free = self.task, np.zeros(self.task.choice_count)
        logical = [
            Row(np.array([node]), np.array([sign]), free, lower=lower)
            for nodes, sign, lower in ((task.impossible, -1.0, -0.5), (task.possible, 1.0, 0.5))
            for node in nodes
        ]
        rows = [task.objective, *(side for row in task.rows for side in row.at_least())]
        return [self._measure(row, False) for row in rows] + [
            self._measure(row, True) for row in logical
        ]

    def _measure(self, row: Row, logical: bool) -> Measure:
        channels = []
        for sign in (1.0, -1.0):
            weights: dict[int, float] = {}
            for node, weight in zip(row.nodes.tolist(), row.weights.tolist(), strict=True):
                if weight * sign > 0:
                    weights[self._term[node]] = weights.get(self._term[node], 0.0) + abs(weight)
            if weights:
                channels.append((sign, Channel(self.task.diagram, self._automaton, weights)))
        return Measure(row, tuple(channels), logical)

    def _lay_out_tree(self) -> None:
        """Each join's children, the one with more decisions first, and the linear ranges below."""
        vtree = self._vtree
        self.choices = dict(enumerate(variable.choices for variable in self.task.diagram.variables))
        self.children = dict(enumerate(vtree.joins, vtree.leaf_count))
        self.root = vtree.root
        held = {choice for choices in self.choices.values() for choice in choices}
        for choice in np.flatnonzero(self.costs.any(axis=1)).tolist():
            if choice not in held:
                self.choices[self.root + 1] = (choice,)
                self.children[self.root + 2] = self.root, self.root + 1
                self.root += 2
        self.decisions = np.zeros(self.root + 1, int)
        self.lowest = np.zeros((self.root + 1, len(self.measures)))
        self.highest = np.zeros_like(self.lowest)
        for node in range(self.root + 1):
            if node in self.choices:
                costs = self.costs[list(self.choices[node])]
                self.decisions[node] = len(costs)
                self.lowest[node] = costs.min(axis=0, initial=0)
                self.highest[node] = costs.max(axis=0, initial=0)
                continue
            left, right = self.children[node]
            for totals in (self.decisions, self.lowest, self.highest):
                totals[node] = totals[left] + totals[right]
            if self.decisions[right] >= self.decisions[left]:
                self.children[node] = right, left

    def _triples(self, node: int) -> Ints:
        """Coordinates of the heavy child, the light child and the join."""
        if node > self._vtree.root:
            return np.tile(np.arange(self.size(node)), (3, 1))
        left, right = self._vtree.children(node)
        starts = np.array([offsets(self._sizes(each)) for each in (left, right, node)])
        blocks = [
            channel.triples(node) + starts[:, [index]]
            for index, (_, _, channel) in enumerate(self._channels)
        ]
        triples = np.hstack([np.zeros((3, 0), np.int64), *blocks])
        return triples if self.children[node][0] == left else triples[[1, 0, 2]]

    def _comparison(self, node: int) -> Comparison:
        starts, blocks = offsets(self._sizes(node)), []
        for position, (index, sign, channel) in enumerate(self._channels):
            logical = self.measures[index].logical
            for family in channel.families(min(node, self._vtree.root)):
                block = np.zeros((starts[-1], len(family.contexts)))
                block[starts[position] : starts[position + 1]] = family.contexts.T
                block *= sign if logical else sign * family.mass
                blocks.append((index, logical or not family.whole, sign * logical, block))
        blocks.sort(key=lambda entry: entry[:2])  # by measure, whole families first
        widths = [block.shape[1] for *_, block in blocks]
        return Comparison(
            np.hstack([np.zeros((starts[-1], 0)), *(block for *_, block in blocks)]),
            np.repeat([sign for _, _, sign, _ in blocks], widths),
            np.searchsorted([entry[0] for entry in blocks], range(len(self.measures) + 1)),
            offsets(widths),
            np.array([not partial for _, partial, _, _ in blocks], bool),
        )


def _threshold(measure: Measure) -> float:
    """What the measure must reach without its constant. The search itself has the last word."""
    row = measure.row
    scale = np.abs(row.costs).sum() + np.abs(row.weights).sum()
    return row.lower - row.constant - FEASIBILITY_TOLERANCE * scale

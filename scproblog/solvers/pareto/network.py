"""The tree that Pareto DP walks: the vtree, with all that a task measures laid out on it."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from scproblog.arrays import Bools, Floats, Ints, offsets
from scproblog.circuit.diagram import AutomatonDiagram, Sdd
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


class Network:
    """Choices that no variable holds are extra leaves, joined one by one above the vtree's root.

    A node's vectors are its channels' vectors side by side.
    """

    def __init__(self, task: Task, deadline: Deadline) -> None:
        diagram = task.diagram
        assert isinstance(diagram, Sdd | AutomatonDiagram)
        self.task, self._diagram, self.vtree = task, diagram, diagram.vtree
        self._automaton = (
            read_automaton(diagram, deadline) if isinstance(diagram, Sdd) else diagram.automaton
        )
        self._term = {root: term for term, root in enumerate(task.diagram.roots[:-1].tolist())}
        self.measures = self._measures()
        self.channels = [
            (index, sign, channel)
            for index, measure in enumerate(self.measures)
            for sign, channel in measure.channels
        ]
        self.costs = np.column_stack([measure.row.costs for measure in self.measures])
        self.needed = np.array([_threshold(measure) for measure in self.measures])
        self.logical = np.array([measure.logical for measure in self.measures])
        self.plain = np.array([measure.row.is_linear for measure in self.measures])
        self.plain[OBJECTIVE] = False
        self._enforced = self.plain.copy()
        self._enough = np.array([m.row.lower - m.row.constant for m in self.measures])
        self._enough[~self.plain] = np.inf
        self._lay_out_tree()
        self.triples, self.owners = cache(self._triples), cache(self._owners)

    @property
    def class_count(self) -> int:
        return max(self._automaton.class_counts)

    def size(self, node: int) -> int:
        return sum(self.sizes(node))

    def keep_slack(self, measures: Ints) -> None:
        """From now on, tell strategies apart by these measures even where both have enough."""
        self._enough[measures] = np.inf

    def relax(self, measures: Ints) -> None:
        """From now on, also keep the strategies that fall short in these measures."""
        self.keep_slack(measures)
        self._enforced[measures] = False

    def settle(self, node: int, linear: Floats) -> Bools:
        """Which of a node's partial strategies can still meet the linear constraints.

        Lowers their linear parts, in place, to what is certainly enough, so that more of them tie.
        """
        lowest, highest = self.lowest[self.root], self.highest[self.root]
        np.minimum(
            linear, np.maximum(self._enough, lowest) - lowest + self.lowest[node], out=linear
        )
        return np.all(
            (linear + highest - self.highest[node] >= self.needed) | ~self._enforced, axis=1
        )

    def totals(self, linear: Floats, vectors: Floats) -> Floats:
        """Whole strategies by measure. Only the objective includes its constant."""
        owned = self.owners(self.root)[:, None] == np.arange(len(self.measures))
        totals = linear + (vectors * self.root_context()) @ owned
        totals[:, OBJECTIVE] += self.task.objective.constant
        return totals

    def _owners(self, node: int) -> Ints:
        """The measure of each coordinate."""
        return np.repeat([index for index, _, _ in self.channels], self.sizes(node)).astype(int)

    def root_context(self) -> Floats:
        return np.repeat([sign for _, sign, _ in self.channels], self.sizes(self.root))

    def leaf_vectors(self, node: int) -> Floats:
        """Option by coordinate."""
        options = len(self.choices[node]) + 1
        if node > self.vtree.root:
            return np.ones((options, self.size(node)))
        blocks = [channel.leaf_vectors(node) for _, _, channel in self.channels]
        return np.hstack([np.zeros((options, 0)), *blocks])

    def sizes(self, node: int) -> list[int]:
        return [channel.size(min(node, self.vtree.root)) for _, _, channel in self.channels]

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
                channels.append((sign, Channel(self._diagram, self._automaton, weights)))
        return Measure(row, tuple(channels), logical)

    def _lay_out_tree(self) -> None:
        """Each join's children, the heavy (harder) one first, and the linear ranges below."""
        vtree = self.vtree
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
        self.highest, effort = np.zeros_like(self.lowest), [0] * (self.root + 1)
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
            effort[node] = effort[left] + effort[right]
            if self.decisions[left] and self.decisions[right]:
                effort[node] += (1 + self.size(node)) ** 2
            if (effort[right], self.decisions[right]) >= (effort[left], self.decisions[left]):
                self.children[node] = right, left
        self.above = {
            child: (node, sibling)
            for node, pair in self.children.items()
            for child, sibling in (pair, pair[::-1])
        }

    def _triples(self, node: int) -> Ints:
        """Coordinates of the heavy child, the light child and the join."""
        if node > self.vtree.root:
            return np.tile(np.arange(self.size(node)), (3, 1))
        left, right = self.vtree.children(node)
        starts = np.array([offsets(self.sizes(each)) for each in (left, right, node)])
        blocks = [
            channel.triples(node) + starts[:, [index]]
            for index, (_, _, channel) in enumerate(self.channels)
        ]
        triples = np.hstack([np.zeros((3, 0), np.int64), *blocks])
        return triples if self.children[node][0] == left else triples[[1, 0, 2]]


def _threshold(measure: Measure) -> float:
    """What the measure must reach without its constant. The search itself has the last word."""
    row = measure.row
    scale = np.abs(row.costs).sum() + np.abs(row.weights).sum()
    return row.lower - row.constant - FEASIBILITY_TOLERANCE * scale

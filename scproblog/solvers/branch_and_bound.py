"""Branch and bound for coverage problems.

A submodular sum gains no more from several choices than from each alone. So the gains at a
partial strategy make every row a linear one that is too hopeful, and a knapsack bounds the rest.
"""

from dataclasses import dataclass

import numpy as np

from scproblog.arrays import Bools, Floats
from scproblog.circuit.task import Row, Task, row_value
from scproblog.errors import UnsupportedError
from scproblog.program.problem import FEASIBILITY_TOLERANCE
from scproblog.solvers.linear_rows import LinearRows
from scproblog.solvers.search import Search

# Nodes that share one pass over the circuit, and the node values that they may hold together.
BATCH_NODES = 16
BATCH_VALUES = 4_000_000


@dataclass(frozen=True)
class _Node:
    """The strategies that contain `taken` and may add any of `free`."""

    bound: float
    taken: Bools
    free: Bools


def obstacle(task: Task) -> str | None:
    """Why the task is not a coverage problem, if it is not."""
    if not all(row.coverage or row.is_linear for row in (task.objective, *task.rows)):
        return "a proof of one of its atoms uses two decisions or a negated one"
    if task.possible:
        return "its evidence depends on decisions"
    if np.any(task.objective.weights < 0):
        return "its objective rewards a lower probability"
    if any(len(set(np.sign(row.weights))) > 1 for row in task.stochastic_rows):
        return "a constraint weighs probabilities with both signs"
    return None


def solve(search: Search) -> None:
    if reason := obstacle(search.task):
        raise UnsupportedError(
            f"bnb takes only coverage problems, and in this one {reason}; use --solver auto"
        )
    _Tree(search).explore()


class _Tree:
    def __init__(self, search: Search) -> None:
        self.search, self.task = search, search.task
        self.linear = LinearRows.of(self.task)
        self.sides = [side for row in self.task.stochastic_rows for side in row.at_least()]
        self.pruned = -np.inf  # the highest bound among the nodes that were dropped

    def explore(self) -> None:
        search, nothing = self.search, np.zeros(self.task.choice_count, bool)
        size = int(np.clip(BATCH_VALUES // self.task.diagram.circuit.node_count, 1, BATCH_NODES))
        stack, visited = [_Node(np.inf, nothing, ~nothing)], 0
        while stack and not search.deadline.passed:
            batch: list[_Node] = []
            while stack and len(batch) < size:
                if self._promising(stack[-1].bound):
                    batch.append(stack[-1])
                stack.pop()
            if batch:
                stack += self._expand(batch)[::-1]
                visited += len(batch)
            search.tighten(max([self.pruned, *(node.bound for node in stack)]))
        search.sizes["search_nodes"] = visited

    def _promising(self, bound: float) -> bool:
        if bound <= self.search.cutoff:
            self.pruned = max(self.pruned, bound)
        return bound > self.search.cutoff

    def _expand(self, batch: list[_Node]) -> list[_Node]:
        task, taken = self.task, np.column_stack([node.taken for node in batch])
        probabilities = task.probabilities(taken)
        values = row_value(task.objective, taken, probabilities)
        gains = task.gains(task.objective, taken, probabilities)
        hopeful = [self._hopeful(side, taken, probabilities) for side in self.sides]
        children = []
        for column, node in enumerate(batch):
            costs = np.vstack([self.linear.costs, *(cost[:, column] for cost, _, _ in hopeful)])
            room = np.append(
                self.linear.limits - self.linear.costs @ node.taken,
                [slack[column] for _, slack, _ in hopeful],
            )
            if values[column] > self.search.value and np.all(room >= 0):
                self.search.offer(node.taken)
            free = node.free & np.all([fits[:, column] for _, _, fits in hopeful], axis=0)
            children += self._branch(
                node.taken, free, values[column], gains[:, column], costs, room
            )
        return children

    def _hopeful(
        self, side: Row, taken: Bools, probabilities: Floats
    ) -> tuple[Floats, Floats, Bools]:
        """A linear stand-in `costs @ added <= slack`, and the choices that can still be added."""
        gains = self.task.gains(side, taken, probabilities)
        scale = np.abs(side.weights).sum() + np.abs(side.costs).sum()
        slack = row_value(side, taken, probabilities) - side.lower + FEASIBILITY_TOLERANCE * scale
        if np.all(side.weights >= 0):
            return -gains, slack, np.ones(taken.shape, bool)
        # A cap on coverage: further choices only use up more of it.
        costs = np.broadcast_to(-side.costs[:, None], taken.shape)
        return costs, slack, slack + gains + np.maximum(side.costs, 0).sum() >= 0

    def _branch(
        self, taken: Bools, free: Bools, value: float, gains: Floats, costs: Floats, room: Floats
    ) -> list[_Node]:
        """Child i adds the i-th best free choice, and leaves out those before it."""
        spare = room - np.minimum(costs, 0) @ free
        free = free & np.all(np.maximum(costs, 0) <= spare[:, None], axis=0)
        children = []
        while free.any():
            candidates = np.flatnonzero(free)
            bound, reduced = _relax(gains[candidates], costs[:, candidates], room)
            if not self._promising(value + bound):
                break
            best = int(np.argmax(reduced))
            added, free = taken.copy(), free.copy()
            added[candidates[best]], free[candidates[best]] = True, False
            children.append(_Node(value + bound + min(reduced[best], 0), added, free))
        return children


def _relax(gains: Floats, costs: Floats, room: Floats) -> tuple[float, Floats]:
    """The tightest of the rows' fractional knapsacks, and the gains less that row's prices."""
    best, reduced = np.maximum(gains, 0).sum(), gains
    excess = costs @ (gains > 0) - room
    for row in np.flatnonzero(excess > 0):
        # As the row's price rises, each of these choices in turn drops out or joins in.
        turning = np.flatnonzero((costs[row] > 0) & (gains > 0) | (costs[row] < 0) & (gains <= 0))
        prices = gains[turning] / costs[row, turning]
        order = np.argsort(prices)
        enough = np.searchsorted(np.cumsum(np.abs(costs[row, turning[order]])), excess[row])
        if enough == len(order):
            return -np.inf, gains
        price = prices[order[enough]]
        priced = gains - price * costs[row]
        if (bound := price * room[row] + np.maximum(priced, 0).sum()) < best:
            best, reduced = bound, priced
    return best, reduced

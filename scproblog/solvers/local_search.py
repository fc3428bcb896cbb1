"""Greedy construction and local search on the circuit, for every solver's first incumbent."""

import numpy as np

from scproblog.arrays import Bools, Floats, Ints
from scproblog.circuit.circuit import ONE
from scproblog.circuit.task import Row, Task, row_value
from scproblog.solvers.search import ROUNDING, Search

# Of the moves that gradients predict to be best, this many are scored exactly.
TRIED_MOVES = 16
# Swaps pair up this many of the best additions and removals.
SWAP_CANDIDATES = 40
# A greedy step flips this share of the choices that seem worth flipping.
GREEDY_SHARE = 0.3


def improve(search: Search, swaps: int) -> None:
    """Climb from the empty and the full strategy, each with at most `swaps` small moves."""
    count = search.task.choice_count
    starts = [np.zeros(count, bool), np.ones(count, bool)]
    search.offer(starts[0])
    if count and search.task.given == ONE:
        for start in starts if search.best is None or swaps else starts[:1]:
            _Climb(search, _one_of_each(search.task, start)).run(swaps)


def repair(search: Search, taken: Bools, swaps: int) -> None:
    """Climb from a strategy that need not be feasible."""
    _Climb(search, taken).run(swaps)


def drop_needless(task: Task, taken: Bools) -> Bools:
    """The strategy without the choices that neither gain anything nor are needed."""
    value, _ = task.score(taken)
    candidates = np.flatnonzero(taken)
    if task.given == ONE:
        gains = task.gains(task.objective, taken, task.probabilities(taken))
        candidates = candidates[gains[candidates] <= 0]
    for choice in candidates:
        fewer = taken.copy()
        fewer[choice] = False
        fewer_value, violation = task.score(fewer)
        if violation == 0 and fewer_value >= value:
            taken = fewer
    return taken


def _one_of_each(task: Task, taken: Bools) -> Bools:
    for row in task.linear_rows:
        members = np.flatnonzero(row.costs)
        if row.lower == row.upper == 1 and np.all(row.costs[members] == 1):
            taken[members] = members == members[:1]
    return taken


class _Climb:
    """Lowers the violation, then raises the objective."""

    def __init__(self, search: Search, taken: Bools) -> None:
        self.search, self.task, self.taken = search, search.task, taken
        self.sides: list[Row] = [side for row in self.task.rows for side in row.at_least()]
        self.value, self.violation = map(float, self.task.score(taken))

    def run(self, swaps: int) -> None:
        while not self.search.deadline.passed:
            self._linearise()
            if not self._move(self._greedy_moves()):
                swaps -= 1
                if swaps < 0 or not self._move(self._small_moves()):
                    break
        self.search.offer(self.taken)

    def _linearise(self) -> None:
        """What flipping each choice adds to the objective and to each side's slack."""
        task, taken = self.task, self.taken
        probabilities, sign = task.probabilities(taken), np.where(taken, -1.0, 1.0)
        self.gain = sign * task.gains(task.objective, taken, probabilities)
        changes = [sign * task.gains(side, taken, probabilities) for side in self.sides]
        self.change = np.array(changes).reshape(len(changes), len(taken))
        self.slack = np.array([row_value(s, taken, probabilities) - s.lower for s in self.sides])

    def _predicted_violation(self, change: Floats) -> Floats:
        return np.maximum(-self.slack[:, None] - change - 1e-12, 0).sum(axis=0)

    def _greedy_moves(self) -> list[Ints]:
        after = self._predicted_violation(self.change)
        if self.violation > 0:
            repair = np.maximum(-self.slack, 0).sum() - after
            useful = np.flatnonzero(repair > 1e-11)
            merit = self.gain[useful] / repair[useful]
        else:
            useful = np.flatnonzero((after == 0) & (self.gain > 0))
            use = np.maximum(-self.change, 0) / np.maximum(self.slack, 1e-300)[:, None].clip(1e-9)
            merit = self.gain[useful] / (use.sum(axis=0)[useful] + 1e-9)
        order = useful[np.argsort(-merit, kind="stable")]
        along = self._predicted_violation(np.cumsum(self.change[:, order], axis=1))
        enough = np.flatnonzero(along == 0 if self.violation > 0 else along > 0)
        length = int(GREEDY_SHARE * (enough[0] if len(enough) else len(order)))
        return [order[:size] for size in {1, max(1, length)} if len(order)]

    def _small_moves(self) -> list[Ints]:
        """The most promising flips and swaps."""
        order = np.argsort(-self.gain, kind="stable")
        added = order[~self.taken[order]][:SWAP_CANDIDATES]
        removed = order[self.taken[order]][:SWAP_CANDIDATES]
        first = np.concatenate((order, np.repeat(added, len(removed))))
        second = np.concatenate((order, np.tile(removed, len(added))))
        paired = first != second
        after = self._predicted_violation(self.change[:, first] + paired * self.change[:, second])
        gain = self.gain[first] + paired * self.gain[second]
        best = np.lexsort((-gain, after))[:TRIED_MOVES]
        return [np.array([first[move], second[move]]) for move in best]

    def _move(self, moves: list[Ints]) -> bool:
        if not moves:
            return False
        batch = np.repeat(self.taken[:, None], len(moves), axis=1)
        for column, flipped in enumerate(moves):
            batch[flipped, column] = ~self.taken[flipped]
        values, violations = self.task.score(batch)
        best = np.lexsort((-values, violations))[0]
        gains = values[best] > self.value + ROUNDING * abs(self.value)
        repairs = violations[best] < self.violation * (1 - 1e-9)
        if not (repairs or (violations[best] <= self.violation and gains)):
            return False
        self.taken, self.value, self.violation = batch[:, best], values[best], violations[best]
        return True

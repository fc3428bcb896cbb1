"""Runs a solver, checks all that it says on the circuit, and runs it again until that holds up."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scproblog.arrays import Bools, Floats
from scproblog.events import Stage
from scproblog.linear import LinearModel, encode
from scproblog.linear.model import Range, power_of_two
from scproblog.solvers.mip.cuts import Cuts
from scproblog.solvers.mip.run import TOLERANCE, Adapter, Run
from scproblog.solvers.search import Search, StalledError

# Solvers have absolute tolerances on the objective, so its costs are made to add up to about this.
OBJECTIVE_SIZE = 1e4
# Coefficients near a solver's tolerance mislead its presolve, or are dropped in either direction.
NEGLIGIBLE = 10 * TOLERANCE
# Presolve rounds to its tolerance, and loses solutions that lie closer than this to a row's bound.
MARGIN = 4 * TOLERANCE
# A gap finer than a solver can resolve counts as closed once this many runs in a row have found
# only ties, and the bound is within COARSEST of the size of their terms.
MOST_TIES = 8
COARSEST = 1e-6


def prove(search: Search, adapter: Adapter) -> None:
    search.emit(Stage("encode"))
    model = encode(search.task, MARGIN)
    search.sizes.update(columns=model.column_count, rows=len(model.rows))
    search.emit(Stage("solve"))
    search.tighten(model.ceiling)
    if model.column_count:
        _Driver(search, model).prove(adapter)
    else:
        search.offer(np.zeros(0, bool))
        search.tighten(-math.inf)


class _Driver:
    """Strategies that have been scored are cut off, so each run bounds only the others."""

    def __init__(self, search: Search, model: LinearModel) -> None:
        self.search, self.offset = search, model.offset
        self.reach = reach = float(np.abs(model.costs).sum())
        self.unit = power_of_two(reach / OBJECTIVE_SIZE) if reach else 1.0
        self.doubt = TOLERANCE * reach  # by how much a solver's bound may be too low
        rows = [_tamed(row) for row in model.rows]
        self.model = replace(model, costs=model.costs / self.unit, offset=0.0, rows=rows)
        self.cuts = Cuts(search, model)
        self.ties: deque[float] = deque(maxlen=MOST_TIES)  # the size of each one's terms
        # Of the present run: the value that it began with, its cutoff, the last strategy that it
        # found, and whether a cut has been learned that is worth starting again for.
        self.known = self.floor = -math.inf
        self.latest: Bools | None = None
        self.outdated = False

    def prove(self, adapter: Adapter) -> None:
        search = self.search
        if search.best is not None:
            self.cuts.exclude(search.best)
        while not search.closed and not search.deadline.passed:
            self._bounded(adapter(self._next_run()))
            if search.closed or search.deadline.passed:
                return
            if self.latest is None:
                raise StalledError(
                    "the solver stopped with neither a strategy nor a proof; try another --solver"
                )
            if search.value > self.known:
                self.ties.clear()
            elif search.best is not None and not self.outdated:
                self._note_tie(self.latest)

    def _next_run(self) -> Run:
        search = self.search
        self.known, self.floor = search.value, search.cutoff - self.doubt
        self.latest, self.outdated = None, False
        gap = 0.0 if search.best is None else max(0.0, self.floor - search.value) / 2
        return Run(
            replace(self.model, rows=[*self.model.rows, *self.cuts.rows]),
            (self.floor - self.offset) / self.unit,
            gap / self.unit,
            search.deadline,
            self._found,
            self._bounded,
        )

    def _found(self, columns: Sequence[float] | Floats) -> None:
        taken = self.cuts.strategy(columns)
        if self.cuts.excludes(taken):
            return
        self.latest = taken
        self.search.offer(taken)
        value, violation = self.search.task.score(taken)
        # A strategy that the solver overrates lies below its tolerances, and so may many more.
        unseen = value <= self.known and MARGIN * self.reach > COARSEST * self._terms(taken)
        self.outdated |= self.cuts.exclude(taken, widely=bool(violation or unseen))

    def _bounded(self, bound: float) -> bool:
        search, bound = self.search, bound * self.unit + self.offset
        search.tighten(bound + self.doubt if bound > self.floor else search.cutoff)
        return search.closed or self.outdated

    def _note_tie(self, taken: Bools) -> None:
        search = self.search
        self.ties.append(self._terms(taken))
        if len(self.ties) == MOST_TIES and search.bound - search.value <= COARSEST * min(self.ties):
            search.tighten(search.value)

    def _terms(self, taken: Bools) -> float:
        """The objective with every term counted as positive."""
        task, row = self.search.task, self.search.task.objective
        uncertain = np.abs(row.weights) @ task.probabilities(taken)[row.nodes]
        return float(abs(row.constant) + np.abs(row.costs) @ taken + uncertain)


def _tamed(row: Range) -> Range:
    """The row loosened by what its tiniest terms can add, and with no bound far out of reach."""
    tiny = [value for value in row.terms.values() if abs(value) < NEGLIGIBLE]
    terms = {column: value for column, value in row.terms.items() if abs(value) >= NEGLIGIBLE}
    far = 1.0 + sum(map(abs, terms.values()))
    lower = row.lower - sum(value for value in tiny if value > 0)
    upper = row.upper - sum(value for value in tiny if value < 0)
    return Range(
        terms,
        min(lower, far) if lower > -far else -math.inf,
        max(upper, -far) if upper < far else math.inf,
    )

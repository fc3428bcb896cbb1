"""Runs a solver, checks all that it says on the circuit, and runs it again until that holds up."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from scproblog.arrays import Bools, Floats
from scproblog.events import Stage
from scproblog.linear import LinearModel, encode
from scproblog.linear.model import Range, power_of_two
from scproblog.linear.network import Network
from scproblog.solvers.mip.nogoods import exclusion, hopeless_part
from scproblog.solvers.mip.run import TOLERANCE, Adapter, Run
from scproblog.solvers.search import Search, StalledError

# Solvers have absolute tolerances on the objective, so its costs are made to add up to about this.
OBJECTIVE_SIZE = 1e4
# Solvers drop coefficients of about this size, in whichever direction that errs.
NEGLIGIBLE = 2e-9
# A gap finer than the solver's precision is checked on this many strategies that seem to tie.
# It then counts as closed if that precision is at least COARSEST of the objective's terms.
MOST_TIES = 8
COARSEST = 1e-6


def prove(search: Search, adapter: Adapter) -> None:
    search.emit(Stage("encode"))
    model = encode(search.task)
    search.sizes.update(columns=model.column_count, rows=len(model.rows))
    search.emit(Stage("solve"))
    if not model.column_count:
        search.offer(np.zeros(0, bool))
        search.tighten(-math.inf)
        return
    _Driver(search, model).prove(adapter)


class _Driver:
    """Strategies that have been scored are cut off, so each run bounds only the others."""

    def __init__(self, search: Search, model: LinearModel) -> None:
        self.search, self.offset = search, model.offset
        reach = float(np.abs(model.costs).sum())
        self.unit = power_of_two(reach / OBJECTIVE_SIZE) if reach else 1.0
        self.doubt = TOLERANCE * reach  # by how much a solver's bound may be too low
        self.rows = [_without_negligible(row) for row in model.rows]
        self.model = replace(model, costs=model.costs / self.unit, offset=0.0, rows=self.rows)
        mentioned = [*np.flatnonzero(model.costs), *(c for row in model.rows for c in row.terms)]
        self.relevant = np.isin(np.arange(search.task.choice_count), mentioned)
        self.fresh: list[Bools] = [] if search.best is None else [search.best]
        self.floor = -math.inf  # the present run's cutoff
        self.ties: list[float] = []  # the size of each one's terms

    @cached_property
    def network(self) -> Network:
        return Network.of(self.search.task)

    def prove(self, adapter: Adapter) -> None:
        search = self.search
        search.tighten(self.model.ceiling)
        runs = 0
        while not search.closed and not search.deadline.passed:
            # Most proofs need one run, and are spared the search for short cuts.
            self._cut_off_fresh(shorten=runs > 1)
            before, runs = search.value, runs + 1
            bound = adapter(self._next_run())
            self._bounded(bound)
            if search.closed or search.deadline.passed:
                return
            if not self.fresh:
                raise StalledError(
                    "the solver stopped with neither a strategy nor a proof; try another --solver"
                )
            if search.value == before and self._in_task(bound) <= search.value + self.doubt:
                self._note_tie(self.fresh[-1])

    def _cut_off_fresh(self, shorten: bool) -> None:
        choices = np.flatnonzero(self.relevant).tolist()
        for taken in self.fresh:
            fixed = {choice: bool(taken[choice]) for choice in choices}
            if shorten and taken is self.fresh[-1]:
                fixed = hopeless_part(self.search, self.network, fixed)
            self.rows.append(exclusion(fixed))
        self.fresh = []

    def _next_run(self) -> Run:
        search = self.search
        self.floor = search.cutoff - self.doubt
        allowed = 0.0 if search.best is None else max(0.0, self.floor - search.value) / 2
        cutoff = (self.floor - self.offset) / self.unit
        return Run(
            self.model, cutoff, allowed / self.unit, search.deadline, self._found, self._bounded
        )

    def _found(self, columns: Sequence[float] | Floats) -> None:
        taken = (np.asarray(columns[: len(self.relevant)]) > 0.5) & self.relevant
        self.search.offer(taken)
        if not (self.fresh and np.array_equal(taken, self.fresh[-1])):
            self.fresh.append(taken)

    def _bounded(self, bound: float) -> bool:
        bound = self._in_task(bound)
        if bound > self.floor:
            self.search.tighten(bound + self.doubt)
        elif math.isfinite(self.floor):
            self.search.tighten(self.search.cutoff)
        else:
            self.search.tighten(-math.inf)
        return self.search.closed

    def _in_task(self, bound: float) -> float:
        return bound * self.unit + self.offset

    def _note_tie(self, taken: Bools) -> None:
        task, row = self.search.task, self.search.task.objective
        terms = np.abs(row.weights) @ task.probabilities(taken)[row.nodes]
        self.ties.append(abs(row.constant) + np.abs(row.costs) @ taken + terms)
        if len(self.ties) >= MOST_TIES and self.doubt <= COARSEST * max(self.ties):
            self.search.tighten(self.search.value)


def _without_negligible(row: Range) -> Range:
    """The row, loosened by as much as its tiniest terms can contribute."""
    tiny = [value for value in row.terms.values() if abs(value) < NEGLIGIBLE]
    if not tiny:
        return row
    return Range(
        {column: value for column, value in row.terms.items() if abs(value) >= NEGLIGIBLE},
        row.lower - sum(value for value in tiny if value > 0),
        row.upper - sum(value for value in tiny if value < 0),
    )

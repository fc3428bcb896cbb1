"""One problem being solved: its diagrams, its best strategy so far, and what to tell the caller."""

import math
import time
from collections.abc import MutableMapping
from dataclasses import replace
from typing import Any

from scproblog.arrays import Bools
from scproblog.clock import Deadline
from scproblog.compiler import Layout, compile_program
from scproblog.events import Cached, Emit, Stage
from scproblog.options import Options
from scproblog.outcome import Outcome, Status, Stop
from scproblog.pipeline.formulation import Compiled, Formulation
from scproblog.program.problem import Problem
from scproblog.solvers.local_search import drop_needless
from scproblog.solvers.search import Search

Cache = MutableMapping[Any, Any]

# A bound alone is reported at most this often, in seconds.
REPORT_INTERVAL = 0.1


class Job:
    """Searches on different diagrams take over each other's incumbent and bound."""

    def __init__(
        self, problem: Problem, options: Options, deadline: Deadline, cache: Cache, emit: Emit
    ) -> None:
        self.formulation, self.options = Formulation(problem), options
        self.deadline, self.cache, self.emit = deadline, cache, emit
        self.solver, self.reason = options.solver, ""
        self.start: Bools | None = None
        self._latest: tuple[Compiled, Search] | None = None
        self._reported = (-math.inf, -math.inf)  # the value, and when

    @property
    def closed(self) -> bool:
        return self._latest is not None and self._latest[1].closed

    def compile(self, layouts: tuple[Layout, ...], give_up: bool) -> Compiled:
        """A cached diagram in any of the layouts, or else a new one in the first."""
        formulas = self.formulation.formulas
        for (layout, _), known in self.cache.items():
            if layout in layouts and known.roots.keys() >= set(formulas):
                return known
        allowance = self.options.compile_allowance(self.deadline.remaining)
        self.emit(Stage("compile", allowance))
        diagram = compile_program(
            self.formulation.program,
            formulas,
            layout=layouts[0],
            give_up=give_up,
            deadline=self.deadline.within(allowance or math.inf),
            emit=self.emit,
        )
        compiled = Compiled(diagram, dict(zip(formulas, diagram.roots.tolist(), strict=False)))
        self.cache[layouts[0], formulas] = compiled
        self.emit(Cached((layouts[0], formulas), compiled))
        return compiled

    def search(self, compiled: Compiled) -> Search:
        self.emit(Stage("solve"))
        diagram, task = compiled.diagram, self.formulation.task(compiled)
        search = Search(task, self.options.gap, self.deadline, self.emit)
        search.sizes.update(
            decisions=task.choice_count,
            ground_rules=len(self.formulation.program.rule_head),
            variables=len(diagram.variables),
            circuit_elements=diagram.circuit.size,
        )
        earlier = self._latest[1] if self._latest else None
        best = earlier.best if earlier and earlier.best is not None else self.start
        if best is not None:
            search.offer(best)
        if earlier:
            search.tighten(earlier.bound)
        self._latest, search.on_progress = (compiled, search), self._report
        self._report(search)
        return search

    def final_outcome(self) -> Outcome:
        if self._latest and (search := self._latest[1]).best is not None:
            search.best = drop_needless(search.task, search.best)
        outcome = self.outcome()
        stopped = self.deadline.passed and not self.closed
        return replace(outcome, stop=Stop.TIME_LIMIT) if stopped else outcome

    def outcome(self) -> Outcome:
        outcome = Outcome(solver=self.solver, reason=self.reason)
        if self._latest is None:
            return outcome
        compiled, search = self._latest
        bound = self.formulation.sign * search.bound + 0.0 if math.isfinite(search.bound) else None
        outcome = replace(outcome, bound=bound, sizes=dict(search.sizes))
        if search.best is None:
            return replace(outcome, status=Status.INFEASIBLE) if search.closed else outcome
        outcome = self.described(outcome, compiled, search.best)
        if search.bound == search.value:
            outcome = replace(outcome, bound=outcome.objective)
        return replace(outcome, status=Status.OPTIMAL) if search.closed else outcome

    def described(self, outcome: Outcome, compiled: Compiled, taken: Bools) -> Outcome:
        objective, values, probabilities = self.formulation.measure(compiled, taken)
        return replace(
            outcome,
            status=Status.FEASIBLE,
            objective=objective,
            taken=taken,
            constraint_values=values,
            probabilities=probabilities,
        )

    def _report(self, search: Search) -> None:
        value, moment = self._reported
        if search.value > value or time.monotonic() > moment + REPORT_INTERVAL:
            self.emit(self.outcome())
            self._reported = search.value, time.monotonic()

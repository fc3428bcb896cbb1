"""The best strategy for every budget, from one compilation."""

from dataclasses import replace

from scproblog.circuit.circuit import ONE
from scproblog.clock import Deadline
from scproblog.compiler import Layout
from scproblog.errors import LimitError
from scproblog.events import Emit, Finished
from scproblog.options import Options
from scproblog.outcome import Outcome, Status
from scproblog.pipeline.job import Cache, Job
from scproblog.pipeline.solving import best_outcome
from scproblog.program.problem import Problem, budget_constraint
from scproblog.solvers import pareto
from scproblog.solvers.local_search import drop_needless
from scproblog.solvers.search import StalledError


def solve_every_budget(
    problem: Problem, most: int, options: Options, deadline: Deadline, cache: Cache, emit: Emit
) -> list[Outcome]:
    """Budgets 0 to `most`, in one run of Pareto DP if it can, and otherwise one by one.

    The budget is last among each outcome's constraint values.
    """

    def within(budget: int) -> Problem:
        constraint = budget_constraint(problem.program, budget)
        return replace(problem, constraints=(*problem.constraints, constraint))

    if options.solver in ("auto", "pareto"):
        job = Job(within(most), options, deadline, cache, emit)
        if outcomes := _in_one_run(job, most):
            return outcomes
    outcomes = []
    for budget in range(most + 1):
        start = outcomes[-1].taken if outcomes else None
        outcomes.append(best_outcome(within(budget), options, deadline, cache, start, emit))
        if outcomes[-1].estimate is not None:  # compiling would only fail again
            options = replace(options, solver="sample")
        emit(Finished(outcomes[-1]))
    return outcomes


def _in_one_run(job: Job, most: int) -> list[Outcome]:
    try:
        compiled = job.compile((Layout.SELECTORS,), give_up=True)
        search = job.search(compiled)
        if search.task.given != ONE:
            return []
        search.on_progress = None  # its strategies need not fit the smaller budgets
        strategies = pareto.solve_every_budget(search, most)
    except (LimitError, StalledError):
        return []
    none = Outcome(Status.INFEASIBLE, solver="pareto", sizes=search.sizes)
    outcomes = []
    for taken in strategies:
        if taken is None:
            outcomes.append(none)
            continue
        found = job.described(none, compiled, drop_needless(search.task, taken))
        outcomes.append(replace(found, status=Status.OPTIMAL, bound=found.objective))
    return outcomes

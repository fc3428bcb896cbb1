"""The jobs that a model sends to the worker process."""

from dataclasses import replace

import numpy as np

from scproblog.arrays import Bools
from scproblog.circuit.circuit import ONE
from scproblog.circuit.task import Task
from scproblog.clock import Deadline
from scproblog.compiler import Layout, TooWideError
from scproblog.errors import LimitError, UnsupportedError
from scproblog.events import Emit, Stage, ignore
from scproblog.options import Options
from scproblog.outcome import Outcome, Status, Stop
from scproblog.pipeline.auto import compile_allowance, solve_automatically
from scproblog.pipeline.conflict import minimal_conflict
from scproblog.pipeline.dispatch import ANY_LAYOUT, run_solver, solver_named
from scproblog.pipeline.formulation import Compiled, Formulation
from scproblog.pipeline.job import Cache, Job
from scproblog.pipeline.ratio import without_division
from scproblog.program.problem import Problem, budget_constraint
from scproblog.solvers import pareto
from scproblog.solvers.search import StalledError


def solve(
    problem: Problem,
    options: Options,
    deadline: Deadline,
    cache: Cache,
    start: Bools | None,
    emit: Emit,
) -> Outcome:
    """The best strategy. `cache` holds the diagrams of earlier jobs on the same ground program."""
    outcome = _solve(problem, options, deadline, cache, start, emit)
    if outcome.status is not Status.INFEASIBLE or outcome.conflict:
        return outcome
    everything = (*(each.name for each in problem.constraints), *map(str, problem.evidence))
    emit(replace(outcome, conflict=everything))
    emit(Stage("explain"))

    def is_infeasible(part: Problem) -> bool:
        if deadline.passed:
            return False
        auto = replace(options, solver="auto", exact=True)
        return _solve(part, auto, deadline, cache, None, ignore).status is Status.INFEASIBLE

    conflict = minimal_conflict(problem, is_infeasible)
    stop = Stop.TIME_LIMIT if deadline.passed else Stop.FINISHED
    return replace(outcome, conflict=conflict, stop=stop)


def solve_every_budget(
    problem: Problem, most: int, options: Options, deadline: Deadline, cache: Cache, emit: Emit
) -> list[Outcome]:
    """The answers for budgets 0 to `most`: from one run of Pareto DP if it can, else one by one."""

    def within(budget: int) -> Problem:
        constraint = budget_constraint(problem.program, budget)
        return replace(problem, constraints=(*problem.constraints, constraint))

    def stages_only(event: object) -> None:
        if not isinstance(event, Outcome):
            emit(event)  # type: ignore[arg-type]

    outcomes: list[Outcome] = []
    if options.solver in ("auto", "pareto"):
        outcomes = _pareto_curve(Job(within(most), options, deadline, cache, emit), most)
    for budget in range(len(outcomes), most + 1):
        start = outcomes[-1].taken if outcomes else None
        outcomes.append(_solve(within(budget), options, deadline, cache, start, stages_only))
    return [
        each if each.taken is None else replace(each, constraint_values=each.constraint_values[:-1])  # type: ignore[index]
        for each in outcomes
    ]


def evaluate_strategy(
    problem: Problem, taken: Bools, options: Options, deadline: Deadline, cache: Cache, emit: Emit
) -> Outcome:
    """The values of a strategy. If it is infeasible, `conflict` names what it breaks."""
    job = Job(problem, options, deadline, cache, emit)
    try:
        if options.solver == "sample":
            raise TooWideError("sampling was asked for")
        compiled = job.compile(ANY_LAYOUT, compile_allowance(job), give_up=_may_sample(options))
    except LimitError:
        if options.solver != "sample" and not _may_sample(options):
            raise
        from scproblog import sampling

        emit(Stage("sample"))
        return sampling.estimate(problem, taken, options, deadline)
    outcome = Outcome(solver="evaluate")
    if not _holds(replace(problem, constraints=()), compiled, taken):
        return replace(
            outcome, status=Status.INFEASIBLE, conflict=tuple(map(str, problem.evidence))
        )
    names = problem.program.choice_names
    broken = [
        "exactly one of " + ", ".join(names[choice] for choice in group)
        for group in problem.program.choice_groups
        if taken[group].sum() != 1
    ]
    broken += [
        each.name
        for each in problem.constraints
        if not _holds(replace(problem, constraints=(each,)), compiled, taken)
    ]
    outcome = job.described(outcome, compiled, taken)
    return replace(outcome, status=Status.INFEASIBLE, conflict=tuple(broken)) if broken else outcome


def compile_task(
    problem: Problem, options: Options, deadline: Deadline, cache: Cache, emit: Emit
) -> Task:
    """The task that a MIP solver would get."""
    job = Job(problem, options, deadline, cache, emit)
    task = job.formulation.task(job.compile(solver_named("highs", options).layouts))
    if task.given == ONE:
        return task
    if not task.objective.is_linear:
        raise UnsupportedError(
            "the evidence depends on decisions, so the objective is a ratio that no single "
            "linear model states; solve the program instead"
        )
    return without_division(task)


def _may_sample(options: Options) -> bool:
    return options.solver == "auto" and not options.exact


def _solve(
    problem: Problem,
    options: Options,
    deadline: Deadline,
    cache: Cache,
    start: Bools | None,
    emit: Emit,
) -> Outcome:
    job = Job(problem, options, deadline, cache, emit)
    job.start = start
    if options.solver == "sample":
        return _sample(job)
    try:
        if options.solver == "auto":
            solve_automatically(job)
        else:
            _solve_as_named(job)
    except LimitError as error:
        if not deadline.passed:
            if not _may_sample(options):
                raise
            job.reason = error.message
            return _sample(job)
    return job.final_outcome()


def _solve_as_named(job: Job) -> None:
    solver = solver_named(job.solver, job.options)
    try:
        run_solver(solver, job.search(job.compile(solver.layouts)))
    except StalledError as error:
        if not job.deadline.passed:
            raise UnsupportedError(
                f"{job.solver} cannot finish this problem: {error.message}; try --solver auto"
            ) from error


def _sample(job: Job) -> Outcome:
    from scproblog import sampling

    problem = job.formulation.problem
    outcome = sampling.solve(problem, job.options, job.deadline, job.start, job.emit)
    return replace(outcome, reason="; ".join(filter(None, (job.reason, outcome.reason))))


def _pareto_curve(job: Job, most: int) -> list[Outcome]:
    """Empty if Pareto DP does not get there."""
    job.solver, job.reason = "pareto", "one run gives every budget"
    try:
        compiled = job.compile((Layout.SELECTORS,), compile_allowance(job), give_up=True)
        search = job.search(compiled)
        if search.task.given != ONE:
            return []
        strategies = pareto.solve_every_budget(search, most)
    except (LimitError, StalledError):
        return []
    base = Outcome(Status.INFEASIBLE, solver=job.solver, reason=job.reason, sizes=search.sizes)
    found = [
        base if taken is None else job.described(base, compiled, taken) for taken in strategies
    ]
    return [
        each if each.taken is None else replace(each, status=Status.OPTIMAL, bound=each.objective)
        for each in found
    ]


def _holds(problem: Problem, compiled: Compiled, taken: Bools) -> bool:
    """Whether the evidence is possible and the constraints are met, one-of-n decisions aside."""
    task = Formulation(problem).task(compiled)
    stated = task.rows[len(problem.program.choice_groups) :]
    return not np.any(replace(task, rows=stated).score(taken)[1])

"""Solves a problem: with the solver named, the one that `auto` picks, or by sampling."""

from dataclasses import replace

from scproblog.arrays import Bools
from scproblog.circuit.circuit import ONE
from scproblog.circuit.task import Task
from scproblog.clock import Deadline
from scproblog.errors import LimitError, UnsupportedError
from scproblog.events import Emit, Stage, ignore
from scproblog.options import Options
from scproblog.outcome import Outcome, Status, Stop
from scproblog.pipeline.auto import solve_automatically
from scproblog.pipeline.conflict import conflict_in
from scproblog.pipeline.dispatch import run_solver, solver_named
from scproblog.pipeline.job import Cache, Job
from scproblog.pipeline.ratio import without_division
from scproblog.program.problem import Problem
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
    outcome = best_outcome(problem, options, deadline, cache, start, emit)
    if outcome.status is not Status.INFEASIBLE or outcome.conflict:
        return outcome
    everything = (*(each.name for each in problem.constraints), *map(str, problem.evidence))
    emit(replace(outcome, conflict=everything))
    emit(Stage("explain"))

    def is_infeasible(part: Problem) -> bool:
        if deadline.passed:
            return False
        auto = replace(options, solver="auto", exact=True)
        return best_outcome(part, auto, deadline, cache, None, ignore).status is Status.INFEASIBLE

    conflict = conflict_in(problem, is_infeasible)
    stop = Stop.TIME_LIMIT if deadline.passed else Stop.FINISHED
    return replace(outcome, conflict=conflict, stop=stop)


def compile_task(
    problem: Problem, options: Options, deadline: Deadline, cache: Cache, emit: Emit
) -> Task:
    """The task that a MIP solver would get."""
    job = Job(problem, options, deadline, cache, emit)
    task = job.formulation.task(job.compile(solver_named("highs", options).layouts, give_up=False))
    if task.given == ONE:
        return task
    if not task.objective.is_linear:
        raise UnsupportedError(
            "the evidence depends on decisions, so the objective is a ratio that no single "
            "linear model states; solve the program instead"
        )
    return without_division(task)


def best_outcome(
    problem: Problem,
    options: Options,
    deadline: Deadline,
    cache: Cache,
    start: Bools | None,
    emit: Emit,
) -> Outcome:
    """Like `solve`, but an infeasible problem is not explained."""
    emit(Stage("solve" if cache else "compile"))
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
            if not options.may_sample:
                raise
            job.reason = error.message
            return _sample(job)
    return job.final_outcome()


def _solve_as_named(job: Job) -> None:
    solver = solver_named(job.solver, job.options)
    try:
        run_solver(solver, job.search(job.compile(solver.layouts, give_up=False)))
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

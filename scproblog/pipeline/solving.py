"""Solves a problem: with the engine named, those that `auto` picks, or by sampling."""

from dataclasses import replace

from scproblog.arrays import Bools
from scproblog.context import Context
from scproblog.errors import LimitError, UnsupportedError
from scproblog.events import Stage, ignore
from scproblog.outcome import Outcome, Status, Stop
from scproblog.pipeline.auto import solve_automatically
from scproblog.pipeline.compiling import exactly_or_sampled
from scproblog.pipeline.conflict import conflict_in
from scproblog.pipeline.engines import run_engine
from scproblog.pipeline.job import Job
from scproblog.program.problem import Problem
from scproblog.solvers.search import StalledError


def solve(problem: Problem, context: Context, start: Bools | None = None) -> Outcome:
    outcome = best_outcome(problem, context, start)
    if outcome.status is not Status.INFEASIBLE or outcome.conflict:
        return outcome
    everything = (*(each.name for each in problem.constraints), *map(str, problem.evidence))
    context.emit(replace(outcome, conflict=everything))
    context.emit(Stage("explain"))
    auto = replace(context.options, solver="auto", exact=True)
    quiet = replace(context, options=auto, emit=ignore)

    def is_infeasible(part: Problem) -> bool:
        return not quiet.deadline.passed and best_outcome(part, quiet).status is Status.INFEASIBLE

    conflict = conflict_in(problem, is_infeasible)
    stop = Stop.TIME_LIMIT if context.deadline.passed else Stop.FINISHED
    return replace(outcome, conflict=conflict, stop=stop)


def best_outcome(problem: Problem, context: Context, start: Bools | None = None) -> Outcome:
    """Like `solve`, but an infeasible problem is not explained."""
    context.emit(Stage("solve" if context.cache else "compile"))
    job = Job(problem, context, start)

    def sampled() -> Outcome:
        from scproblog import sampling

        return sampling.solve(problem, context.options, context.deadline, start, context.emit)

    return exactly_or_sampled(context, lambda: _exactly(job), sampled)


def _exactly(job: Job) -> Outcome:
    name = job.options.solver
    try:
        if name == "auto":
            solve_automatically(job)
        else:
            run_engine(name, job, job.deadline)
    except StalledError as error:
        if not job.deadline.passed:
            raise UnsupportedError(
                f"{name} cannot finish this problem: {error.message}; try --solver auto"
            ) from error
    except LimitError:
        if not job.deadline.passed:
            raise
    return job.final_outcome()

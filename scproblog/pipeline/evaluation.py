"""What a given strategy achieves, and which constraints it breaks."""

from dataclasses import replace

from scproblog.arrays import Bools
from scproblog.clock import Deadline
from scproblog.errors import LimitError
from scproblog.events import Emit, Stage
from scproblog.options import Options
from scproblog.outcome import Outcome, Status
from scproblog.pipeline.dispatch import ANY_LAYOUT
from scproblog.pipeline.formulation import Compiled, Formulation
from scproblog.pipeline.job import Cache, Job
from scproblog.program.problem import Problem


def evaluate_strategy(
    problem: Problem, taken: Bools, options: Options, deadline: Deadline, cache: Cache, emit: Emit
) -> Outcome:
    """If the strategy is infeasible, `conflict` names what it breaks."""
    names = problem.program.choice_names
    broken = tuple(
        "exactly one of " + ", ".join(names[choice] for choice in group)
        for group in problem.program.choice_groups
        if taken[group].sum() != 1
    )
    if broken:
        return Outcome(Status.INFEASIBLE, solver="evaluate", conflict=broken)
    if options.solver != "sample":
        try:
            return _exactly(Job(problem, options, deadline, cache, emit), taken)
        except LimitError:
            if not options.may_sample:
                raise
    from scproblog import sampling

    emit(Stage("sample"))
    return sampling.estimate(problem, taken, options, deadline)


def _exactly(job: Job, taken: Bools) -> Outcome:
    problem, compiled = job.formulation.problem, job.compile(ANY_LAYOUT, job.options.may_sample)
    outcome = Outcome(Status.INFEASIBLE, solver="evaluate")
    if not _holds(replace(problem, constraints=()), compiled, taken):
        return replace(outcome, conflict=tuple(map(str, problem.evidence)))
    outcome = job.described(outcome, compiled, taken)
    if _holds(problem, compiled, taken):
        return outcome
    broken = tuple(
        each.name
        for each in problem.constraints
        if not _holds(replace(problem, constraints=(each,)), compiled, taken)
    )
    return replace(outcome, status=Status.INFEASIBLE, conflict=broken)


def _holds(problem: Problem, compiled: Compiled, taken: Bools) -> bool:
    _, violation = Formulation(problem).task(compiled).score(taken)
    return bool(violation == 0)

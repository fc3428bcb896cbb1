"""What a given strategy achieves, and which constraints it breaks."""

from dataclasses import replace

from scproblog.arrays import Bools
from scproblog.context import Context
from scproblog.outcome import Outcome, Status
from scproblog.pipeline.compiling import exactly_or_sampled
from scproblog.pipeline.formulation import FormulaRoots, Formulation
from scproblog.pipeline.job import ANY_LAYOUT, Job
from scproblog.program.problem import Problem


def evaluate_strategy(problem: Problem, taken: Bools, context: Context) -> Outcome:
    """If the strategy is infeasible, `conflict` names what it breaks."""
    names = problem.program.choice_names
    broken = tuple(
        "exactly one of " + ", ".join(names[choice] for choice in group)
        for group in problem.program.choice_groups
        if taken[group].sum() != 1
    )
    if broken:
        return Outcome(Status.INFEASIBLE, solver="evaluate", conflict=broken)

    def sampled() -> Outcome:
        from scproblog import sampling

        return sampling.estimate(problem, taken, context.options, context.deadline)

    return exactly_or_sampled(context, lambda: _exactly(Job(problem, context), taken), sampled)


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


def _holds(problem: Problem, compiled: FormulaRoots, taken: Bools) -> bool:
    _, violation = Formulation(problem).task(compiled).score(taken)
    return bool(violation == 0)

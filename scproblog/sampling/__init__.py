"""Estimates from sampled worlds, for programs too wide to compile. Numba loads on first use."""

from scproblog.arrays import Bools
from scproblog.clock import Deadline
from scproblog.errors import LimitError
from scproblog.events import Emit, Stage
from scproblog.options import Options
from scproblog.outcome import Outcome
from scproblog.program.problem import Problem

MAX_RULES = 30_000_000
MAX_COEFFICIENTS = 20_000_000  # decisions times sums: the objective and each constraint


def solve(
    problem: Problem, options: Options, deadline: Deadline, start: Bools | None, emit: Emit
) -> Outcome:
    """The best strategy found that fresh samples show to be feasible."""
    _refuse_oversized(problem)
    emit(Stage("sample"))
    from scproblog.sampling.rounds import Rounds

    return Rounds(problem, options, deadline, emit).run(start)


def estimate(problem: Problem, taken: Bools, options: Options, deadline: Deadline) -> Outcome:
    """The objective, the constraints and the queries' probabilities under one strategy."""
    _refuse_oversized(problem)
    from scproblog.sampling.measure import measure
    from scproblog.sampling.model import Model

    model = Model(problem, options.seed)
    return measure(model, taken, 1 - options.confidence, deadline).outcome(options.confidence)


def _refuse_oversized(problem: Problem) -> None:
    rules, choices = len(problem.program.rule_head), len(problem.program.choices)
    if rules > MAX_RULES:
        raise LimitError(
            f"the ground program has {rules:,} rules, and sampling takes at most {MAX_RULES:,}; "
            "use a part of the network, or fewer queries"
        )
    if choices * (1 + len(problem.constraints)) > MAX_COEFFICIENTS:
        raise LimitError(
            f"{choices:,} decisions times {len(problem.constraints):,} constraints is past the "
            f"{MAX_COEFFICIENTS:,} that sampling takes; use fewer of either"
        )

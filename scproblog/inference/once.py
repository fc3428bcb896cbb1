"""One question, by the quickest route: all that is known is built in before compiling."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from scproblog.arrays import Bools
from scproblog.circuit.diagram import Diagram
from scproblog.clock import Deadline
from scproblog.errors import LimitError
from scproblog.events import Emit, Stage
from scproblog.files import StrPath
from scproblog.inference.answers import Marginals
from scproblog.inference.compiled import conditional, formulas
from scproblog.inference.conflict import diagnose
from scproblog.inference.question import (
    AllDecisions,
    Evidence,
    Name,
    as_model,
    taken_by,
    texts_of,
    with_evidence,
    with_queries,
)
from scproblog.inference.states import States, chances_under, require_known
from scproblog.modelling import Model
from scproblog.modelling.strategies import Strategy
from scproblog.options import Options
from scproblog.outcome import Outcome, Status
from scproblog.program.ground import ATOM, CHOICE, COIN, NO_GROUP
from scproblog.program.problem import Problem, WeightedSum
from scproblog.runtime.runner import OnProgress, Runner

# Folding multiplies up to a dozen probabilities with no logarithms; above this none underflows.
_LEAST_FOLDED = 1e-20
# From here on, one SDD for each query takes longer than one automaton for a whole network.
_MANY_QUERIES = 30


def infer(
    source: Model | StrPath,
    strategy: Strategy | AllDecisions = (),
    evidence: Evidence | None = None,
    *,
    queries: Iterable[Name] = (),
    progress: OnProgress | None = None,
    **options: Any,
) -> Marginals:
    """The probability of each query; an estimate if compiling is out of reach, unless `exact`.

    Parameters
    ----------
    strategy
        The decisions taken. The others are false.
    evidence
        Added to the program's own, which it replaces on the same atoms.
    queries
        Atoms to report besides the program's own queries. They may have variables.
    options
        Fields of `Options`: `time_limit`, `memory_limit`, `exact`, `seed` and `confidence`.
    """
    runner, evidence = Runner(Options(**options), progress), evidence or {}
    patterns = texts_of(queries)
    grounding = as_model(source).grounding([*texts_of(evidence), *patterns], runner)
    problem = with_queries(with_evidence(grounding, evidence), grounding, patterns)
    taken = taken_by(problem.program, strategy)
    settled, log_settled = _settle(problem, taken)
    answer = _answer(settled, runner) if log_settled > -np.inf else None
    if answer is None:
        raise diagnose(problem, taken, runner)
    log_evidence = None if answer.estimate else answer.log_evidence + log_settled
    return replace(answer, log_evidence=log_evidence, seconds=runner.seconds)


def _settle(problem: Problem, taken: Bools) -> tuple[Problem, float]:
    """An equal problem with no decisions or evidence on coins, and the latter's logarithm."""
    program = problem.program
    chances = chances_under(program, taken)
    require_known(program, chances)
    direct = [seen.literal for seen in problem.evidence if program.kind[abs(seen.literal)] != ATOM]
    logarithm = 0.0
    if direct:
        states = States(program)
        weights, shares = states.condition(states.weights(chances), direct)
        chances[states.node[states.node > 0]] = weights[states.node > 0]
        logarithm = float(np.log(shares).sum()) if shares.all() else -np.inf
    is_choice = program.kind == CHOICE
    settled = replace(
        program,
        kind=np.where(is_choice, np.int8(COIN), program.kind),
        probability=chances,
        group=np.where(is_choice, NO_GROUP, program.group),
        choice_names=(),
        origins={},
    )
    derived = tuple(seen for seen in problem.evidence if program.kind[abs(seen.literal)] == ATOM)
    queries = WeightedSum(problem.query_literals, np.ones(len(problem.query_literals)))
    problem = replace(problem, program=settled, objective=queries, constraints=(), evidence=derived)
    return problem, logarithm


def _answer(problem: Problem, runner: Runner) -> Marginals | None:
    """None if the evidence is impossible."""
    try:
        diagram = runner.call(_compile, problem, runner.options, runner.deadline)
    except LimitError as error:
        if runner.options.exact or runner.deadline.passed:
            raise
        return _estimate(problem, runner, error.message.partition(";")[0])
    runner.record(Stage("evaluate"))
    probabilities, log_evidence = conditional(diagram, diagram.idle_inputs)
    if log_evidence == -np.inf:
        return None
    named = dict(zip(problem.query_names, probabilities.tolist(), strict=True))
    return Marginals(named, min(float(log_evidence), 0.0) if problem.evidence else 0.0)


def _estimate(problem: Problem, runner: Runner, reason: str) -> Marginals | None:
    outcome = runner.call(_sample, problem, runner.options, runner.deadline)
    if outcome.status is Status.INFEASIBLE:
        return None
    if outcome.probabilities is None:
        raise LimitError(f"{reason}, and sampling gave no estimate: {outcome.reason}")
    named = dict(zip(problem.query_names, outcome.probabilities.tolist(), strict=True))
    return Marginals(named, None, outcome.estimate, reason)


def _compile(problem: Problem, options: Options, deadline: Deadline, emit: Emit) -> Diagram:
    from scproblog.compiler import Layout, compile_program

    emit(Stage("compile", options.compile_allowance(deadline.remaining)))
    chances = problem.program.probability
    given, queries = [seen.literal for seen in problem.evidence], problem.query_literals.tolist()
    return compile_program(
        problem.program,
        formulas(queries, given),
        layout=Layout.QUICK if len(queries) >= _MANY_QUERIES else Layout.FREE,
        fold=not given or chances[chances > 0].min(initial=1.0) > _LEAST_FOLDED,
        give_up=not options.exact,
    )


def _sample(problem: Problem, options: Options, deadline: Deadline, emit: Emit) -> Outcome:
    emit(Stage("sample"))
    from scproblog.sampling import estimate

    return estimate(problem, np.zeros(0, bool), options, deadline)

"""The most probable values of the queries (marginal MAP), as a problem for the solvers.

A decision guesses each query's value, and the objective is the chance that all guesses are right.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Unpack

from scproblog.errors import InputError, LimitError
from scproblog.files import StrPath
from scproblog.inference.conflict import diagnose
from scproblog.inference.once import settle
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
from scproblog.modelling import Model, Result
from scproblog.modelling.display import aligned
from scproblog.modelling.strategies import Strategy
from scproblog.options import Options, SolveOptions
from scproblog.outcome import Outcome, Status
from scproblog.pipeline.requests import Solve
from scproblog.program.builder import ProgramBuilder
from scproblog.program.problem import Problem, WeightedSum
from scproblog.runtime.runner import OnProgress, Runner


@dataclass(frozen=True, repr=False)
class Assignment:
    """A value for each query, and their joint probability given the evidence.

    `search` says whether these values are proved the most probable, and gives a bound if not.
    """

    queries: Mapping[str, bool]
    probability: float
    search: Result

    def to_dict(self) -> dict[str, object]:
        search = self.search.to_dict()
        kept = "status", "stop", "bound", "estimate", "solver", "reason", "seconds"
        answer = {"queries": dict(self.queries), "conditional_probability": self.probability}
        return answer | {name: search[name] for name in kept}

    def __repr__(self) -> str:
        rows = [(name, str(value).lower()) for name, value in self.queries.items()]
        about = "about " * (self.search.estimate is not None)
        summary = f"These values have probability {about}{self.probability:.8g} given the evidence."
        if self.search.status is not Status.OPTIMAL:
            summary += f"\nThey are not proved the most probable: {self.search.reason}."
        return f"{aligned([('query', 'value'), *rows])}\n\n{summary}"


def most_probable_queries(
    source: Model | StrPath,
    strategy: Strategy | AllDecisions = (),
    evidence: Evidence | None = None,
    *,
    queries: Iterable[Name] = (),
    progress: OnProgress | None = None,
    **options: Unpack[SolveOptions],
) -> Assignment:
    """The likeliest joint values of the queries, all else summed out. Arguments as for `infer`."""
    runner, evidence = Runner(Options.of(options), progress), evidence or {}
    patterns = texts_of(queries)
    grounding = as_model(source).grounding([*texts_of(evidence), *patterns], runner)
    problem = with_queries(with_evidence(grounding, evidence), grounding, patterns)
    if not problem.query_names:
        raise InputError("there is nothing to assign; add query(ATOM). or --query ATOM")
    taken = taken_by(problem.program, strategy)
    settled, log_settled = settle(problem, taken)
    guessing = _guessing(settled)
    with runner.catching_stops():
        possible = log_settled > -math.inf
        runner.record(runner.ask(Solve(guessing)) if possible else Outcome(Status.INFEASIBLE))
    found = Result.of(guessing, runner.outcome, runner.seconds)
    if found.status is Status.INFEASIBLE:
        raise diagnose(problem, taken, runner)
    if found.objective is None:
        raise LimitError(f"no values were found: {found.reason or found.stop}")
    return Assignment(found.decisions, min(found.objective, 1.0), found)


def _guessing(problem: Problem) -> Problem:
    builder, right = ProgramBuilder(problem.program), []
    for name, query in zip(problem.query_names, problem.query_literals.tolist(), strict=True):
        guess = builder.choice(name)
        right.append(builder.define([[guess, query], [-guess, -query]]))
    objective = WeightedSum.of([(builder.define([right]), 1.0)])
    return Problem(builder.build(), objective, evidence=problem.evidence)

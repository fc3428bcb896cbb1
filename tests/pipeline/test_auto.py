"""What `auto` chooses, and what it does when a solver stalls."""

import pytest
from support.random_problems import random_coverage_problem, random_network_problem

from scproblog.context import Context
from scproblog.options import Options
from scproblog.outcome import Status, Stop
from scproblog.pipeline import auto
from scproblog.pipeline.engines import ENGINES, Engine
from scproblog.pipeline.requests import Solve
from scproblog.solvers.search import StalledError

COVERAGE = random_coverage_problem(4, people=16, arcs=20)
GENERAL = random_network_problem(1, nodes=12, edges=16)


def solve(problem, **options):
    return Solve(problem).run(Context(Options(**options)))


@pytest.mark.parametrize(
    ("problem", "solver"),
    [(random_coverage_problem(0), "enumerate"), (COVERAGE, "bnb"), (GENERAL, "pareto")],
)
def test_the_choice_is_explained(problem, solver):
    outcome = solve(problem)
    assert (outcome.status, outcome.solver) == (Status.OPTIMAL, solver)
    assert outcome.reason


def test_the_next_solver_takes_over_from_one_that_stalls(monkeypatch):
    expected = solve(GENERAL).objective

    def stall(job, deadline):
        raise StalledError("too many partial strategies are left")

    monkeypatch.setitem(ENGINES, "pareto", Engine(stall))
    outcome = solve(GENERAL)
    assert outcome.status is Status.OPTIMAL
    assert outcome.objective == pytest.approx(expected)
    assert outcome.reason.startswith("pareto stopped (too many partial strategies are left)")


def test_without_a_time_limit_only_exact_searches_without_end(monkeypatch):
    monkeypatch.setattr(auto, "PATIENCE_SECONDS", 0.0)
    outcome = solve(COVERAGE)
    assert outcome.status is not Status.OPTIMAL and outcome.stop is Stop.TIME_LIMIT
    assert "--time-limit" in outcome.reason
    assert solve(COVERAGE, exact=True).status is Status.OPTIMAL

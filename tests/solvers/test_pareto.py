"""Pareto DP against enumeration, with the pruning of large problems forced on small ones."""

import pytest
from support.random_problems import random_network_problem, random_problem

from scproblog.context import Cache, Context
from scproblog.options import Options
from scproblog.pipeline.requests import Solve
from scproblog.solvers import local_search, pareto
from scproblog.solvers.pareto import lagrangian, lookahead, masses, sweep

SEEDS = 80


@pytest.fixture(params=["plain", "lookahead", "priced"])
def pruning(request, monkeypatch):
    """No incumbent from local search or beams, which would hide an optimum pruned by mistake."""
    monkeypatch.setattr(local_search, "improve", lambda search, swaps: None)
    monkeypatch.setattr(local_search, "repair", lambda search, taken, swaps: None)
    monkeypatch.setattr(pareto, "PAIRS_WITHOUT_PRICES", 0 if request.param == "priced" else 1e9)
    if request.param != "plain":
        monkeypatch.setattr(lagrangian, "BEAM_WIDTH", 1)
        monkeypatch.setattr(masses, "LISTED_DECISIONS", 1)
        monkeypatch.setattr(sweep, "LARGE_LIGHT_FRONT", 1)
        for name in ("FEWEST_ROWS", "FEWEST_PRICED_ROWS"):
            monkeypatch.setattr(sweep, name, 2)
        for name in ("FEWEST_PEERS", "FEWEST_FAILURES"):
            monkeypatch.setattr(lookahead, name, 2)


@pytest.mark.parametrize("generator", [random_network_problem, random_problem])
def test_agrees_with_enumeration(pruning, generator):
    for seed in range(SEEDS):
        problem, cache = generator(seed), Cache()
        found, expected = (
            Solve(problem).run(Context(Options(solver=solver), cache=cache))
            for solver in ("pareto", "enumerate")
        )
        assert found.status == expected.status, seed
        if expected.objective is not None:
            assert found.objective == pytest.approx(expected.objective, rel=1e-6, abs=1e-12), seed

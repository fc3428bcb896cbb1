"""Risk, worst cases, rankings and distributions, against every strategy in every world."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest
from support.random_problems import random_problem
from support.tasks import grid_problem
from support.worlds import Oracle

from scproblog.context import Context
from scproblog.options import Options
from scproblog.outcome import Status
from scproblog.pipeline.reductions import tails
from scproblog.pipeline.requests import (
    Distribute,
    Evaluate,
    Linearise,
    Rank,
    Solve,
    SolveEveryBudget,
)
from scproblog.program.problem import Constraint, Tail, WeightedSum, Worst


def strategies(problem):
    return map(np.array, itertools.product([False, True], repeat=len(problem.program.choices)))


def random_total(rng, program):
    nodes = rng.choices(range(2, program.node_count), k=5)
    terms = [(rng.choice([1, -1]) * node, rng.choice([-2, 0.1, 0.2, 1, 3.5, 7])) for node in nodes]
    return WeightedSum.of(terms, rng.choice([0, 0.3]))


def random_criterion(rng, highest):
    if rng.random() < 0.6:
        return Tail(rng.choice([0, 0.5, 0.8, 0.95]), highest)
    return Worst(np.array(rng.choices(range(3), k=5)), ("a", "b", "c"), highest)


def risky_problem(seed):
    rng, problem = random.Random(seed), random_problem(seed)
    if rng.random() < 0.7:
        criterion = random_criterion(rng, not problem.maximize)
        problem = replace(
            problem, objective=random_total(rng, problem.program), criterion=criterion
        )
    for place in range(rng.randrange(3)):
        highest, total = rng.random() < 0.5, random_total(rng, problem.program)
        criterion = random_criterion(rng, highest)
        oracle = Oracle(replace(problem, objective=total, criterion=criterion))
        values = [v for v in map(oracle.value, strategies(problem)) if v is not None] or [0]
        side = (
            {"upper": rng.choice(values) + 1e-4}
            if highest
            else {"lower": rng.choice(values) - 1e-4}
        )
        added = Constraint(f"risk {place}", total, criterion=criterion, **side)
        problem = replace(problem, constraints=(*problem.constraints, added))
    return problem


@pytest.fixture(params=["all levels", "few levels"])
def ladders(request, monkeypatch):
    """Small problems then take the ways of large ones: from either end, and step by step."""
    if request.param == "few levels":
        monkeypatch.setattr(tails, "FEW_LEVELS", 2)


@pytest.mark.parametrize(("solver", "seeds"), [("auto", 60), ("pareto", 15), ("highs", 10)])
def test_the_optimum(solver, seeds, ladders):
    for seed in range(seeds):
        problem = risky_problem(seed)
        oracle, outcome = Oracle(problem), Solve(problem).run(Context(Options(solver=solver)))
        if (optimum := oracle.optimum()) is None:
            assert outcome.status is Status.INFEASIBLE and outcome.conflict, seed
            continue
        assert outcome.status is Status.OPTIMAL, seed
        for value in (outcome.objective, outcome.bound, oracle.value(outcome.taken)):
            assert value == pytest.approx(optimum, rel=2e-6, abs=1e-13), seed
        assert len(outcome.constraint_values) == len(problem.constraints)
        assert len(outcome.probabilities) == len(problem.query_names)


def test_every_strategy_is_valued_with_its_value_at_risk(ladders):
    for seed in range(20):
        problem, context = risky_problem(seed), Context()
        oracle = Oracle(problem)
        for taken in strategies(problem):
            expected, outcome = oracle.value(taken), Evaluate(problem, taken).run(context)
            assert outcome.found == (expected is not None), seed
            if outcome.found:
                assert outcome.objective == pytest.approx(expected, rel=1e-9, abs=1e-13), seed
                plain = Oracle(Linearise(problem, taken).run(context))
                assert plain.value(taken) == pytest.approx(expected, rel=1e-9, abs=1e-13), seed
            if outcome.found and isinstance(tail := problem.criterion, Tail) and tail.level:
                totals, chances = oracle.distribution(taken, problem.objective)
                worse = (totals - outcome.value_at_risk) * (1 if tail.highest else -1)
                assert chances[worse > 1e-9].sum() <= 1 - tail.level + 1e-9, seed
                assert chances[worse > -1e-9].sum() > 1 - tail.level - 1e-9, seed


def test_every_budget_keeps_the_criterion():
    grid = grid_problem(0, places=4, lines=4)
    problem = replace(grid, constraints=(), criterion=Tail(0.3, highest=False))
    for budget, outcome in enumerate(SolveEveryBudget(problem, 2).run(Context())):
        limited = replace(problem, constraints=(replace(grid.constraints[0], upper=budget),))
        assert outcome.objective == pytest.approx(Oracle(limited).optimum())


@pytest.mark.parametrize("generator", [random_problem, risky_problem])
def test_the_ranking_lists_the_best_that_add_nothing_useless(generator):
    for seed in range(45):
        problem = generator(seed)
        if problem.program.choice_groups:
            continue
        oracle, sign = Oracle(problem), 1 if problem.maximize else -1
        feasible = [
            (s, sign * v) for s in strategies(problem) if (v := oracle.value(s)) is not None
        ]
        lean = [
            value
            for taken, value in feasible
            if not any(
                (s < taken).any() and (s <= taken).all() and v >= value - 1e-12 for s, v in feasible
            )
        ]
        listed = [each for each in Rank(problem, 4).run(Context()) if each.found]
        assert all(each.status is Status.OPTIMAL for each in listed)
        assert len({each.taken.tobytes() for each in listed}) == len(listed)
        values = [sign * oracle.value(each.taken) for each in listed]
        assert values == pytest.approx(sorted(lean, reverse=True)[:4], abs=1e-12), seed


def test_the_distribution_of_the_total():
    for seed in range(40):
        problem = replace(risky_problem(seed), constraints=())
        if (taken := Solve(problem).run(Context()).taken) is not None:
            found = Distribute(problem, taken).run(Context()).histogram
            total, oracle = problem.objective, Oracle(problem)
            if isinstance(worst := problem.criterion, Worst):
                pick = max if worst.highest else min
                total = pick(
                    worst.parts(total), key=lambda part: np.dot(*oracle.distribution(taken, part))
                )
            totals, chances = oracle.distribution(taken, total)
            expected = [chances[np.abs(totals - value) < 1e-9].sum() for value in found.values]
            assert found.probabilities == pytest.approx(expected, rel=1e-9, abs=0), seed
            assert found.probabilities.sum() == pytest.approx(1)
            assert np.all(np.diff(found.values) > 0)

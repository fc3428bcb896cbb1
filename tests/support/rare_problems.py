"""Seeded systems with rare failures, and the exact loss of every strategy, in fractions."""

import math
import random
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np

from scproblog.program.builder import ProgramBuilder
from scproblog.program.problem import Constraint, Observation, Problem, WeightedSum

GOALS = ("risk", "reliability", "cap", "floor", "penalty", "reward", "evidence")
UNIT = 10**16  # every probability is a whole number of these parts


@dataclass(frozen=True)
class RareCase:
    """`losses` has an axis for each part, and None where a strategy is infeasible.

    The objective is `ceiling - loss` if it is maximised, and else the loss.
    """

    problem: Problem
    options: list[list[int | None]]  # by part, the choice of each option
    losses: np.ndarray
    ceiling: int

    @property
    def least(self):
        return min((loss for loss in self.losses.flat if loss is not None), default=None)

    def loss(self, taken):
        picked = [[c is not None and bool(taken[c]) for c in own] for own in self.options]
        return self.losses[tuple(np.argmax(own) for own in picked)]

    def as_loss(self, objective):
        return self.ceiling - Fraction(objective) if self.problem.maximize else Fraction(objective)


@cache
def rare_case(seed, parts=10):
    """Each part can be made more reliable at a cost. Odd seeds are grids, even ones redundancy."""
    rng, builder = random.Random(seed), ProgramBuilder()
    goal, rarity = GOALS[seed // 2 % len(GOALS)], rng.choice([2, 3, 5])
    options, tables, prices, costs, works = [], [], [], [], []
    for part in range(parts):
        levels = 3 if part < 2 else 2
        table = [rng.randint(1, 99) * UNIT // 10 ** (2 + rarity * k) for k in range(levels)]
        table[0] = UNIT if seed % 2 == 0 and rng.random() < 0.7 else table[0] // 10
        price = [0, *sorted(rng.randint(1, 9) for _ in table[1:])]
        first = len(costs)
        choices = [builder.choice(f"d{part}_{k}") for k in range(levels == 2, levels)]
        if levels > 2:
            builder.exclusive(choices)
        costs += zip(choices, price[levels == 2 :], strict=True)
        cases = choices if levels > 2 else [-choices[0], choices[0]]
        pairs = zip(cases, table, strict=True)
        works.append(-builder.define([case, builder.coin(q / UNIT)] for case, q in pairs))
        options.append([None, first] if levels == 2 else list(range(first, first + levels)))
        tables.append(table)
        prices.append(price)
    up = np.indices([2] * parts) == 0
    served, holds = (_grid if seed % 2 else _redundancy)(rng, builder, works, up)

    def chance(event):
        """By strategy."""
        totals = event.astype(int).astype(object)
        for table in tables:
            totals = np.tensordot(totals, np.array([[UNIT - q, q] for q in table], object), (0, 1))
        return totals * Fraction(1, UNIT**parts)

    weights = [rng.choice([1, 1, 3]) for _ in served]
    fails = WeightedSum.of((-atom, w) for atom, w in zip(served, weights, strict=True))
    supply = WeightedSum.of(zip(served, weights, strict=True))
    risk = chance(sum(w * ~own for w, own in zip(weights, holds, strict=True)))
    cost = sum(np.ix_(*prices)).astype(object)
    budget = Constraint(
        "budget", WeightedSum.of(costs), upper=int(cost.max() * rng.uniform(0.5, 0.9))
    )
    fits, program, whole = cost <= budget.upper, builder.build(), sum(weights)
    typical = sorted(risk.flat)[int(risk.size * rng.choice([0, 0.003, 0.03]))]

    def case(objective, maximize, constraints, losses, feasible, ceiling=0, evidence=()):
        problem = Problem(program, objective, maximize, constraints, evidence)
        return RareCase(problem, options, np.where(feasible, losses, None), ceiling)

    if goal in ("risk", "reliability"):
        return case(
            *((fails, False) if goal == "risk" else (supply, True)), (budget,), risk, fits, whole
        )
    if goal in ("cap", "floor"):
        limit = Fraction(f"{float(typical) * rng.choice([0.9, 1.1]):.1e}") * Fraction(101, 100)
        bound = Constraint("cap", fails, upper=float(limit))
        if goal == "floor":
            limit = Fraction(math.ceil(limit * 10**14), 10**14)  # so that 1 - limit can be written
            bound = Constraint("floor", supply, lower=float(whole - limit))
        return case(budget.total, False, (bound,), cost, risk <= limit)
    if goal in ("penalty", "reward"):
        penalty, sign = 10 ** round(1 - math.log10(typical)), 1 if goal == "penalty" else -1
        terms = [(-sign * atom, penalty * w) for atom, w in zip(served, weights, strict=True)]
        total = WeightedSum.of([*terms, *((choice, sign * price) for choice, price in costs)])
        return case(total, sign < 0, (), cost + penalty * risk, True, penalty * whole)
    seen = (Observation("alarm", False, -served[0]),)
    given = chance(~holds[0] & ~holds[-1]) / chance(~holds[0])
    return case(WeightedSum.of([(-served[-1], 1)]), False, (budget,), given, fits, evidence=seen)


def _redundancy(rng, builder, works, up):
    """Two or three groups, which overlap; each works if any of its parts does."""
    groups = [rng.sample(range(len(works)), rng.randint(4, 7)) for _ in range(rng.randint(2, 3))]
    served = [builder.define([works[part]] for part in group) for group in groups]
    return served, [up[group].any(axis=0) for group in groups]


def _grid(rng, builder, works, up, nodes=5):
    """A ring with chords, fed at node 0."""
    ends = [(node, (node + 1) % nodes) for node in range(nodes)]
    ends += [rng.sample(range(nodes), 2) for _ in works[nodes:]]
    lit, holds = [builder.atom() for _ in range(nodes)], np.zeros((nodes, *up[0].shape), bool)
    builder.rule(lit[0], [])
    holds[0] = True
    for (a, b), line in zip(ends, works, strict=True):
        builder.rule(lit[a], [lit[b], line])
        builder.rule(lit[b], [lit[a], line])
    for _ in range(nodes):
        for (a, b), line in zip(ends, up, strict=True):
            holds[[a, b]] |= holds[[b, a]] & line
    return lit[1:], list(holds[1:])

"""The independent answer: every strategy and every possible world, with no circuit."""

import itertools
import math

import numpy as np

from scproblog.program.ground import ATOM, COIN, NO_GROUP


def worlds(program):
    """Each world's weight, and for each coin a vector of the worlds in which it is true."""
    coins = np.flatnonzero(program.kind == COIN).tolist()
    groups = [[coin] for coin in coins if program.group[coin] == NO_GROUP]
    groups += [nodes for nodes in program.groups.values() if program.kind[nodes[0]] == COIN]
    outcomes = []
    for nodes in groups:
        rest = 1 - math.fsum(program.probability[nodes])
        rest = 0.0 if len(nodes) > 1 and rest < 1e-12 else rest
        outcomes.append([(0, rest), *((node, program.probability[node]) for node in nodes)])
    table = list(itertools.product(*outcomes))
    weights = np.array([math.prod(weight for _, weight in world) for world in table], float)
    chosen = np.array([[node for node, _ in world] for world in table])
    return weights, {coin: (chosen == coin).any(axis=1) for coin in coins}


def truth(program, taken, coins, count):
    """Node by world, under the alternating fixpoint, which needs no strata."""
    fixed = np.zeros((program.node_count, count), bool)
    for coin, holds in coins.items():
        fixed[coin] = holds
    fixed[program.choices] = np.asarray(taken, bool)[:, None]
    rules = list(program.rules())
    assumed = fixed
    while True:
        holds, before = fixed.copy(), None
        while not np.array_equal(holds, before):
            before = holds.copy()
            for head, body in rules:
                fires = np.ones(count, bool)
                for literal in body:
                    fires &= holds[literal] if literal > 0 else ~assumed[-literal]
                holds[head] |= fires
        if np.array_equal(holds[program.kind == ATOM], assumed[program.kind == ATOM]):
            return holds
        assumed = holds


class Oracle:
    """Answers a small `Problem` by brute force."""

    def __init__(self, problem):
        self.problem = problem
        self.weights, self.coins = worlds(problem.program)

    def probability(self, taken):
        """The function from a literal to P(literal | strategy, evidence); None if undefined."""
        holds = truth(self.problem.program, taken, self.coins, len(self.weights))

        def where(literal):
            return holds[literal] if literal > 0 else ~holds[-literal]

        weights = self.weights
        for observation in self.problem.evidence:
            weights = weights * where(observation.literal)
        if not weights.any():
            return None
        return lambda literal: float(weights[where(literal)].sum() / weights.sum())

    def value(self, taken):
        """The objective of a strategy, or None if it is infeasible."""
        taken = np.asarray(taken, bool)
        if any(taken[group].sum() != 1 for group in self.problem.program.choice_groups):
            return None
        probability = self.probability(taken)
        if probability is None:
            return None

        def total(terms):
            pairs = zip(terms.literals, terms.weights, strict=True)
            return terms.constant + sum(weight * probability(literal) for literal, weight in pairs)

        for constraint in self.problem.constraints:
            slack = 0 if constraint.hard else 1e-12
            if not constraint.lower - slack <= total(constraint.total) <= constraint.upper + slack:
                return None
        return total(self.problem.objective)

    def optimum(self):
        """The best objective, or None if the problem is infeasible."""
        strategies = itertools.product([False, True], repeat=len(self.problem.program.choices))
        values = [value for value in map(self.value, strategies) if value is not None]
        return (max if self.problem.maximize else min)(values, default=None)

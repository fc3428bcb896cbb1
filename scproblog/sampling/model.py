"""A problem in the form that sampling works on: gates, coins, and one table of sums."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scproblog.arrays import Bools, Floats, Ints
from scproblog.program.builder import ProgramBuilder
from scproblog.program.ground import CHOICE, TRUE
from scproblog.program.problem import FEASIBILITY_TOLERANCE, Constraint, Problem, WeightedSum
from scproblog.sampling.coins import coins_given
from scproblog.sampling.gates import binary_form, downstream, translate, wire

OBJECTIVE, EVIDENCE, FIRST_CONSTRAINT = 0, 1, 2


class Terms(NamedTuple):
    """Term t adds `weight[t]` x P(`node[t]`) to sum `row[t]`. Sorted by row."""

    row: Ints
    node: Ints
    weight: Floats


class Model:
    """Each *row* is a sum with bounds: `constant + linear @ taken +` its terms.

    The first row is the objective, turned so that more is better. The second is 1 where the
    evidence is possible. The problem's constraints follow.
    """

    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem = problem
        program, evidence = problem.program, TRUE
        observed = [observation.literal for observation in problem.evidence]
        if observed:
            builder = ProgramBuilder(program)
            evidence = builder.define([[TRUE, *observed]])  # two literals: never a mere alias
            program = builder.build()
        self.evidence = evidence
        self.coins = coins_given(problem.program, observed)
        binary, literal = binary_form(program)
        self.gates, self.kind, self.node_count = wire(binary), binary.kind, binary.node_count
        self.choices = binary.choices.astype(np.int32)
        self.queries = translate(literal, problem.query_literals)
        self._seeds = np.random.SeedSequence(seed)

        self.sense = 1.0 if problem.maximize else -1.0
        goal = problem.objective
        turned = WeightedSum(goal.literals, self.sense * goal.weights, self.sense * goal.constant)
        possible = Constraint("", WeightedSum.of([(evidence, 1.0)]), lower=1.0)
        rows = [Constraint("", turned), possible, *problem.constraints]
        self.lower = np.array([row.lower for row in rows], float)
        self.upper = np.array([row.upper for row in rows], float)
        self.hard = np.array([row.hard for row in rows])
        self._tabulate([row.total for row in rows], literal)

    def _tabulate(self, sums: list[WeightedSum], literal: Ints) -> None:
        row = np.repeat(np.arange(len(sums), dtype=np.int32), [len(s.literals) for s in sums])
        literals = translate(literal, np.concatenate([s.literals for s in sums], dtype=np.int32))
        weight = np.concatenate([s.weights for s in sums], dtype=float)
        node = np.abs(literals)
        # w x P(not a) is w - w x P(a).
        certain = np.where(node == TRUE, literals > 0, literals < 0)
        self.constant = np.bincount(row, weight * certain, len(sums)) + [s.constant for s in sums]
        weight *= np.sign(literals)
        exact = self.kind[node] == CHOICE
        self.linear = np.zeros((len(sums), len(self.choices)))
        column = np.searchsorted(self.choices, node[exact])
        np.add.at(self.linear, (row[exact], column), weight[exact])
        sampled = ~exact & (node != TRUE) & (weight != 0)
        self.terms = Terms(row[sampled], node[sampled], weight[sampled])
        self.sampled = np.bincount(self.terms.row, minlength=len(sums)) > 0

    @property
    def row_count(self) -> int:
        return len(self.lower)

    @cached_property
    def decided(self) -> Bools:
        """For each node, whether it depends on a choice."""
        return downstream(self.gates, self.choices)

    @cached_property
    def monotone(self) -> bool:
        """Whether taking a choice never makes a node false."""
        right = self.gates.right
        return not self.decided[-right[right < 0]].any()

    @cached_property
    def term_weight(self) -> Floats:
        """How far the terms of each row can move it."""
        return self.by_row(np.abs(self.terms.weight))

    def by_row(self, term_values: Floats) -> Floats:
        return np.bincount(self.terms.row, term_values, self.row_count).astype(float)

    def exact_part(self, taken: Bools) -> Floats:
        return self.constant + self.linear[:, np.flatnonzero(taken)].sum(axis=1)

    def tolerance(self, taken: Bools) -> Floats:
        """By how much each row may miss its bounds through rounding."""
        own = np.abs(self.linear[:, np.flatnonzero(taken)]).sum(axis=1) + np.abs(self.constant)
        return FEASIBILITY_TOLERANCE * own

    def work(self, per_gate: float, least: float, most: float = math.inf) -> float:
        """An allowance that grows with the program."""
        return min(max(per_gate * len(self.gates.head), least), most)

    def streams(self, count: int) -> list[np.random.Generator]:
        """Random streams that nothing has used before."""
        return [np.random.default_rng(seed) for seed in self._seeds.spawn(count)]

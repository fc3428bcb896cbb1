"""Restates a problem as formulas to compile, and then as a task on their diagram."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scproblog.arrays import Bools, Floats, Ints
from scproblog.circuit.circuit import ONE
from scproblog.circuit.diagram import Diagram
from scproblog.circuit.evaluate import evaluate
from scproblog.circuit.task import SMALLEST_SAFE_PROBABILITY, Row, Task, row_value
from scproblog.errors import InputError
from scproblog.program.dependencies import coverage_nodes, depends_on, needed_by
from scproblog.program.ground import CHOICE, TRUE
from scproblog.program.problem import Problem, WeightedSum

Formula = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class FormulaRoots:
    diagram: Diagram
    roots: dict[Formula, int]


class Formulation:
    """Every literal is compiled in conjunction with the evidence."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.program = problem, problem.program
        self.sign = 1.0 if problem.maximize else -1.0
        self.evidence = tuple(sorted({seen.literal for seen in problem.evidence} - {TRUE}))
        self.evidence_varies = bool(self.evidence) and bool(
            depends_on(self.program, self.program.choices)[np.abs(self.evidence)].any()
        )
        self._totals = [problem.objective, *(each.total for each in problem.constraints)]
        self._refuse_unknown_probabilities()

    @property
    def literals(self) -> Ints:
        """All that the problem mentions."""
        mentioned = [total.literals for total in self._totals]
        return np.concatenate([*mentioned, self.problem.query_literals, self.evidence]).astype(int)

    @cached_property
    def formulas(self) -> tuple[Formula, ...]:
        hard = [each.total.literals for each in self.problem.constraints if each.hard]
        terms = [total.literals[self._compiled_terms(total)] for total in self._totals]
        literals = np.unique(np.concatenate([*terms, *hard, self.problem.query_literals]))
        formulas = [(literal, *self.evidence) for literal in literals.tolist()]
        return (*formulas, self.evidence) if self.evidence else tuple(formulas)

    @cached_property
    def is_coverage(self) -> bool:
        """Whether the problem is of the kind that branch and bound is best at."""
        weights = self.sign * self.problem.objective.weights
        return (
            not self.evidence_varies
            and all(map(self._is_coverage, self._totals))
            and bool(np.all(weights[self._compiled_terms(self.problem.objective)] >= 0))
        )

    def task(self, compiled: FormulaRoots) -> Task:
        """Evidence that no decision affects is divided out of the weights."""
        problem, diagram = self.problem, compiled.diagram
        given, scale = compiled.roots[self.evidence] if self.evidence else ONE, 1.0
        if given != ONE and not self.evidence_varies:
            probability = evaluate(diagram.circuit, diagram.idle_inputs)[given]
            if probability > SMALLEST_SAFE_PROBABILITY:
                given, scale = ONE, 1 / probability
        rows = []
        for group in self.program.choice_groups:
            members = WeightedSum(self.program.choices[group], np.ones(len(group)))
            rows.append(replace(self._row(members, compiled, 1.0), lower=1, upper=1))
        rows += [
            replace(self._row(each.total, compiled, scale), lower=each.lower, upper=each.upper)
            for each in problem.constraints
            if not each.hard
        ]
        impossible = [
            compiled.roots[(literal, *self.evidence)]
            for each in problem.constraints
            if each.hard
            for literal in each.total.literals.tolist()
        ]
        objective = problem.objective
        gain = WeightedSum(
            objective.literals, self.sign * objective.weights, self.sign * objective.constant
        )
        return Task(
            diagram,
            self._row(gain, compiled, scale),
            tuple(rows),
            impossible=tuple(dict.fromkeys(impossible)),
            possible=() if given == ONE else (given,),
            given=given,
        )

    def measure(self, compiled: FormulaRoots, taken: Bools) -> tuple[float, Floats, Floats]:
        """A strategy's objective, constraint values and query probabilities, from the circuit."""
        rows = [self._row(total, compiled, 1.0) for total in self._totals]
        given = compiled.roots[self.evidence] if self.evidence else ONE
        probabilities = Task(compiled.diagram, rows[0], given=given).probabilities(taken)
        objective, *values = (float(row_value(row, taken, probabilities)) for row in rows)
        queries = [
            compiled.roots[(literal, *self.evidence)]
            for literal in self.problem.query_literals.tolist()
        ]
        return objective + 0.0, np.array(values), np.minimum(probabilities[queries], 1.0)

    def _compiled_terms(self, total: WeightedSum) -> Bools:
        """Terms on choices are linear, except beside others in a ratio."""
        nodes = np.abs(total.literals)
        counted = (nodes != TRUE) & (total.weights != 0)
        stochastic = counted & (self.program.kind[nodes] != CHOICE)
        return counted if self.evidence_varies and stochastic.any() else stochastic

    def _row(self, total: WeightedSum, compiled: FormulaRoots, scale: float) -> Row:
        stochastic = self._compiled_terms(total)
        roots = [
            compiled.roots[(literal, *self.evidence)]
            for literal in total.literals[stochastic].tolist()
        ]
        nodes, position = np.unique(np.array(roots, np.intp), return_inverse=True)
        weights = np.bincount(position, total.weights[stochastic] * scale).astype(float)
        literals, linear = total.literals[~stochastic], total.weights[~stochastic]
        chosen = self.program.kind[np.abs(literals)] == CHOICE
        costs = np.bincount(
            np.searchsorted(self.program.choices, np.abs(literals[chosen])),
            (linear * np.sign(literals))[chosen],
            len(self.program.choices),
        ).astype(float)
        always = np.where(chosen, literals < 0, literals == TRUE)
        constant = math.fsum([total.constant, *linear[always]])
        coverage = not self.evidence_varies and self._is_coverage(total)
        return Row(nodes[weights != 0], weights[weights != 0], costs, constant, coverage=coverage)

    def _is_coverage(self, total: WeightedSum) -> bool:
        literals = total.literals[self._compiled_terms(total)]
        negated = -literals[literals < 0]
        if len(negated) and depends_on(self.program, self.program.choices)[negated].any():
            return False
        return bool(self._covered[np.abs(literals)].all())

    @cached_property
    def _covered(self) -> Bools:
        return coverage_nodes(self.program)

    def _refuse_unknown_probabilities(self) -> None:
        unknown = np.isnan(self.program.probability)
        if unknown.any():
            for coin in np.flatnonzero(unknown & needed_by(self.program, self.literals)).tolist():
                origin = self.program.origins[coin]
                raise InputError(
                    f"the probability of {origin.name} is still to be learned; "
                    "give it a value, or run `scproblog learn` first",
                    origin.location,
                )

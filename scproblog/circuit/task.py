"""A problem restated on a diagram, as the exact solvers see it: always a maximisation."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scproblog.arrays import Bools, Floats, Ints
from scproblog.circuit.circuit import ONE
from scproblog.circuit.diagram import Diagram
from scproblog.circuit.evaluate import differentiate, evaluate
from scproblog.circuit.semirings import LOG_PROBABILITY, POSSIBILITY
from scproblog.program.problem import FEASIBILITY_TOLERANCE

# Below this, products of probabilities are about to lose digits to underflow.
SMALLEST_SAFE_PROBABILITY = 1e-200


@dataclass(frozen=True, eq=False)
class Row:
    """`constant + costs @ strategy + weights @ P(nodes)`, between `lower` and `upper`.

    `coverage` says that every node's probability is monotone and submodular in the strategy.
    """

    nodes: Ints
    weights: Floats
    costs: Floats
    constant: float = 0.0
    lower: float = -math.inf
    upper: float = math.inf
    coverage: bool = False

    @property
    def is_linear(self) -> bool:
        return not len(self.nodes)

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """No strategy's value lies outside these."""
        terms = np.concatenate((self.weights, self.costs))
        return self.constant + terms[terms < 0].sum(), self.constant + terms[terms > 0].sum()

    def at_least(self) -> list["Row"]:
        """The same constraint as rows that have a lower bound only."""
        sides = [replace(self, upper=math.inf)] if self.lower > -math.inf else []
        if self.upper < math.inf:
            negated = -self.weights, -self.costs, -self.constant, -self.upper, math.inf
            sides.append(Row(self.nodes, *negated, self.coverage))
        return sides


@dataclass(frozen=True, eq=False)
class Task:
    """Maximise `objective` over the strategies that satisfy all the rest.

    `rows` include "exactly one" for each one-of-n decision. `impossible` nodes must have
    probability 0 and `possible` ones must not, both by logic and not by a threshold. Every
    P(node) is divided by P(`given`); only enumeration and local search meet a task where that is
    not ONE.
    """

    diagram: Diagram
    objective: Row
    rows: tuple[Row, ...] = ()
    impossible: tuple[int, ...] = ()
    possible: tuple[int, ...] = ()
    given: int = ONE

    @property
    def choice_count(self) -> int:
        return len(self.objective.costs)

    @cached_property
    def linear_rows(self) -> tuple[Row, ...]:
        return tuple(row for row in self.rows if row.is_linear)

    @cached_property
    def stochastic_rows(self) -> tuple[Row, ...]:
        return tuple(row for row in self.rows if not row.is_linear)

    def probabilities(self, taken: Bools) -> Floats:
        """P(node) / P(given) for every node, under a strategy or each column of several."""
        inputs = self.diagram.inputs(taken)
        values = evaluate(self.diagram.circuit, inputs)
        if self.given == ONE:
            return values
        if np.all(values[self.given] > SMALLEST_SAFE_PROBABILITY):
            return values / values[self.given]
        logs = evaluate(self.diagram.circuit, LOG_PROBABILITY.weigh(inputs), LOG_PROBABILITY)
        given = np.where(np.isneginf(logs[self.given]), 0.0, logs[self.given])
        return np.exp(np.minimum(logs - given, 0.0))

    def score(self, taken: Bools) -> tuple[Floats, Floats]:
        """The objective and the violation, which is 0 if feasible, of each column of `taken`."""
        probabilities = self.probabilities(taken)
        violation = np.zeros(taken.shape[1:])
        for row in self.rows:
            value = row_value(row, taken, probabilities)
            scale = np.abs(row.costs) @ taken + np.abs(row.weights) @ probabilities[row.nodes]
            excess = np.maximum(row.lower - value, value - row.upper)
            violation += np.where(excess > FEASIBILITY_TOLERANCE * scale, excess, 0.0)
        if self.impossible or self.possible:
            support = POSSIBILITY.weigh(self.diagram.inputs(taken))
            holds = evaluate(self.diagram.circuit, support, POSSIBILITY)
            violation += holds[list(self.impossible)].sum(axis=0)
            violation += (~holds[list(self.possible)]).sum(axis=0)
        return row_value(self.objective, taken, probabilities), violation

    def gains(self, row: Row, taken: Bools, probabilities: Floats) -> Floats:
        """For each choice, the row's value with it minus without it, all else as in `taken`.

        Exact, as the circuit is linear in each variable. "Without" a one-of-n choice means
        without any of the n. Needs `given` to be ONE.
        """
        column = (slice(None), *[None] * (taken.ndim - 1))
        gains = row.costs[column] + np.zeros(taken.shape)
        if not row.is_linear:
            diagram = self.diagram
            slopes = differentiate(diagram.circuit, probabilities, row.nodes, row.weights[column])
            choices, inputs, weights = diagram.switches
            changes = slopes[inputs] * (weights - diagram.idle_inputs[inputs])[column]
            np.add.at(gains, choices, changes)
        return gains


def row_value(row: Row, taken: Bools, probabilities: Floats) -> Floats:
    return row.constant + row.costs @ taken + row.weights @ probabilities[row.nodes]

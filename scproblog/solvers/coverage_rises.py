"""Submodular cuts for each query of a coverage problem, from the derivatives of its circuit.

In each world, a query has a set of choices of which any one proves it. For any multiplier y in
[0, 1], that set counts at most `1 - y + y x (its members taken)`. At a strategy, y = 1 for the sets
that it misses and 0 for the rest gives the cut of Nemhauser and Wolsey; y = 1 also for the sets
that it hits once gives a cut that charges for dropping a choice. Both are exact at that strategy.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scproblog.arrays import Bools, Floats
from scproblog.circuit.diagram import Diagram
from scproblog.circuit.evaluate import differentiate, evaluate
from scproblog.circuit.task import Row
from scproblog.clock import Deadline

# With each taken choice left out at this rate, a set that is hit once shows in the gains.
_DROPPED = 1e-3
_BATCH_VALUES, _BATCH_QUERIES = 8_000_000, 32


class Cuts(NamedTuple):
    """Under every strategy, the rise of query q is at most `base[q] + slopes[q] @ strategy`."""

    base: Floats
    slopes: Floats


class Rises:
    """A query's *rise* is how far a strategy moves its probability, as a share of the most."""

    def __init__(self, diagram: Diagram, rows: Sequence[Row], deadline: Deadline) -> None:
        self._diagram, self._deadline = diagram, deadline
        self.nodes, first = np.unique(np.concatenate([r.nodes for r in rows]), return_index=True)
        # The probability of a negated query falls.
        self._sign = np.sign(np.concatenate([row.weights for row in rows]))[first]
        self._idle, gains = self._at(np.zeros(len(rows[0].costs)))
        room = np.where(self._sign > 0, 1 - self._idle + 1e-15, self._idle)
        self._most = np.minimum(gains.sum(axis=1), room)
        self._unit = np.where(self._most > 0, self._most, 1.0)
        self.from_nothing = _tightened(np.zeros(len(gains)), gains / self._unit[:, None])

    def linear(self, row: Row) -> tuple[Floats, float]:
        """A row's coefficients, of the choices and then the rises, and its constant rounded up."""
        weights = np.zeros(len(self.nodes))
        np.add.at(weights, np.searchsorted(self.nodes, row.nodes), row.weights)
        rounding = 1e-13 * float(np.abs(weights) @ (self._idle + self._most))
        constant = row.constant + float(weights @ self._idle) + rounding
        return np.append(row.costs, np.abs(weights) * self._most), constant

    def cuts(self, taken: Bools) -> list[Cuts]:
        probabilities, gains = self._at(taken.astype(float))
        rises = self._sign * (probabilities - self._idle) / self._unit
        # A difference quotient of a convex polynomial, so never too low.
        once = (self._at(np.where(taken, 1 - _DROPPED, 0.0))[1] - gains).clip(min=0) / _DROPPED
        gains, once = gains / self._unit[:, None], once / self._unit[:, None]
        return [
            _tightened(rises, gains * ~taken),
            _tightened(rises - gains @ taken, gains + once * ~taken),
        ]

    def _at(self, shares: Floats) -> tuple[Floats, Floats]:
        """The probabilities, and each query's gain by each choice, if choices are taken by lot."""
        diagram, circuit = self._diagram, self._diagram.circuit
        choices, inputs, weights = diagram.switches
        changes, mixed = weights - diagram.idle_inputs[inputs], diagram.idle_inputs.copy()
        np.add.at(mixed, inputs, shares[choices] * changes)
        values = evaluate(circuit, mixed)
        width = int(np.clip(_BATCH_VALUES // circuit.node_count, 1, _BATCH_QUERIES))
        repeated, gains = np.tile(values[:, None], width), np.zeros((len(shares), len(self.nodes)))
        for first in range(0, len(self.nodes), width):
            self._deadline.check("computing cuts")
            batch = slice(first, first + width)
            seeds = self._sign[batch, None] * np.eye(len(self._sign[batch]), width)
            slopes = differentiate(circuit, repeated, self.nodes[batch], seeds)[:, : len(seeds)]
            np.add.at(gains[:, batch], choices, slopes[inputs] * changes[:, None])
            self._deadline.spend(circuit.size * width / 800)
        return values[self.nodes], gains.T.clip(min=0)


def _tightened(base: Floats, slopes: Floats) -> Cuts:
    """Choices are whole, and none lifts a rise above 1."""
    base = base.clip(0, 1)
    return Cuts(base, np.minimum(slopes, 1 - base[:, None]))

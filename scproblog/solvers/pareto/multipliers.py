"""Prices on constraints (Lagrange multipliers), which make strategies of unequal cost comparable.

At any prices, a feasible strategy is worth no more than its *priced value*: its objective plus
the price of its slack. So if no strategy has a priced value above U, one that falls more than a
margin short of another's is worth less than U minus the margin.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scproblog.arrays import Bools, Floats, Ints, distinct_rows
from scproblog.circuit.task import row_value
from scproblog.solvers.pareto.dominance import Scoring
from scproblog.solvers.pareto.fronts import Front
from scproblog.solvers.pareto.measures import OBJECTIVE
from scproblog.solvers.pareto.tree import JoinTree

# Prices are found by search, which suits few of them; other constraints stay criteria.
MOST_PRICES = 4
TRIALS, ROUNDS = 64, 16


@dataclass(frozen=True)
class Multipliers:
    measures: Ints
    rates: Floats
    margin: float


@dataclass(frozen=True)
class Pricing:
    """A node's partial strategies with the objective and the priced measures added up.

    Only rows of one `state` leave the other linear and logical constraints alike.
    """

    linear: Floats
    scores: Floats
    state: Ints

    @classmethod
    def of(
        cls, scoring: Scoring, tree: JoinTree, front: Front, prices: Multipliers | None
    ) -> "Pricing":
        rates, unpriced = np.zeros(len(tree.measures)), np.ones(len(tree.measures), bool)
        rates[OBJECTIVE], unpriced[OBJECTIVE] = 1.0, False
        if prices is not None:
            rates[prices.measures], unpriced[prices.measures] = prices.rates, False
        scores = scoring.scores(front)
        _, state = distinct_rows(
            np.hstack((front.linear[:, unpriced], scores[:, scoring.logical])) + 0.0
        )
        return cls(front.linear @ rates, scores * rates[scoring.column_measure], state)

    def values(self, completions: Floats) -> Floats:
        """Row by sample."""
        return self.scores @ completions.T + self.linear[:, None]


def measures_to_price(tree: JoinTree) -> Ints:
    """The constraints that reach over most of the tree."""
    reach = {
        index: np.count_nonzero(measure.row.costs) if measure.row.is_linear else np.inf
        for index, measure in enumerate(tree.measures)
        if index != OBJECTIVE and not measure.logical
    }
    wide = [index for index in reach if 3 * reach[index] >= tree.decisions[tree.root]]
    return np.array(sorted(wide, key=lambda index: -reach[index])[:MOST_PRICES], np.intp)


def first_rates(tree: JoinTree, measures: Ints, taken: Bools) -> tuple[Floats, float, Floats]:
    """The best rates if choices did not interact; a typical choice's gain, and its use of each."""
    task, sign = tree.task, np.where(taken, -1.0, 1.0)
    probabilities = task.probabilities(taken)
    rows = [tree.measures[index].row for index in measures]
    gains = sign * task.gains(task.objective, taken, probabilities)
    changes = np.array([sign * task.gains(row, taken, probabilities) for row in rows])
    slack = np.array([row_value(row, taken, probabilities) - row.lower for row in rows])
    worth = float(np.abs(gains).mean()) or float(np.abs(task.objective.weights).sum()) or 1.0
    usage = np.abs(changes).mean(axis=1)
    rates = _minimise(
        lambda trials: trials @ slack + np.maximum(gains + trials @ changes, 0).sum(axis=1),
        worth / np.where(usage > 0, usage, 1.0),
        reach=3.0,
    )
    return rates, worth, usage


def better_rates(
    rates: Floats, values: Floats, slacks: Floats, reach: float
) -> tuple[Floats, float]:
    """Nearby rates at which the best of the known strategies is priced lowest, and that price."""

    def highest(trials: Floats) -> Floats:
        return (values + trials @ slacks.T).max(axis=1, initial=-np.inf)

    rates = _minimise(highest, rates, reach)
    return rates, float(highest(rates[None])[0])


def _minimise(function: Callable[[Floats], Floats], rates: Floats, reach: float) -> Floats:
    """Random search on a log scale, in a shrinking neighbourhood."""
    random = np.random.default_rng(0)
    for _ in range(ROUNDS):
        steps = random.uniform(-reach, reach, (TRIALS, len(rates)))
        steps[0] = 0.0
        trials = rates * np.exp(steps)
        rates, reach = trials[np.argmin(function(trials))], 0.6 * reach
    return rates

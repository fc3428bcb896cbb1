"""Dominance against the real outside, which is far milder than the worst mixture of contexts.

A few sampled completions suggest, for each partial strategy y, an x that may always beat it. The
proof carries x's lead in each context up the spine. At every join an adversary picks, context by
context, the sibling's strategy that is worst for x; a lead that survives this is certain.
"""

from functools import cache
from itertools import count

import numpy as np

from scproblog.arrays import Bools, Floats, Ints
from scproblog.solvers.pareto import kernels
from scproblog.solvers.pareto.adversary import Adversary
from scproblog.solvers.pareto.fronts import Front
from scproblog.solvers.pareto.measures import OBJECTIVE
from scproblog.solvers.pareto.multipliers import Multipliers, Pricing

# Smaller sets are left to plain dominance.
FEWEST_ROWS = 150
FEWEST_PRICED_ROWS = 48
# Pairs carried up together, so that their leads stay in the processor's cache.
CHUNK_PAIRS = 256
# Joins between two attempts to settle the pairs.
STRIDE = 6
MANY_OPTIONS = 16
FEWEST_PEERS = 6
MIXING_STEPS = 10
ROUNDS = 4
FEWEST_FAILURES, FAILURE_SHARE = 40, 0.3
LESSONS = 16
MOST_SAMPLES = 96


@cache
def _directions(samples: int) -> Floats:
    """Each sample, and blends of a few: the rows that are best in these directions lead."""
    blends = np.random.default_rng(0).dirichlet([3 / samples] * samples, 2 * samples)
    return np.hstack((np.eye(samples), blends.T))


class Lookahead:
    """`solved` holds the strategies that are left for the subtrees finished so far."""

    def __init__(self, adversary: Adversary, solved: dict[int, Front]) -> None:
        self._dominance, self._tree = adversary.dominance, adversary.tree
        self._adversary, self._solved = adversary, solved

    def undominated(self, node: int, front: Front, prices: Multipliers | None) -> Ints:
        """The rows to keep. With prices, a row goes only if it is beaten by their margin."""
        tree, kept = self._tree, np.ones(len(front), bool)
        # A mixture may meet a stochastic constraint that none of its members does.
        stochastic = set(np.flatnonzero(~tree.plain & ~tree.logical).tolist()) - {OBJECTIVE}
        unpriced = stochastic.difference(prices.measures.tolist() if prices else ())
        if unpriced or len(front) < (FEWEST_PRICED_ROWS if prices else FEWEST_ROWS):
            return np.flatnonzero(kept)
        pricing = Pricing.of(self._dominance.scoring(node), tree, front, prices)
        untried = kept.copy()
        for _ in range(ROUNDS):
            rows, leads = self._doubted(node, pricing, untried, prices.margin if prices else 0.0)
            for first in range(0, len(rows), CHUNK_PAIRS):
                part = leads[first : first + CHUNK_PAIRS].T
                kept[rows[first : first + CHUNK_PAIRS]] = ~self._certain(node, part[0], part[1:])
            failed = np.flatnonzero(kept[rows])
            if len(failed) < max(FEWEST_FAILURES, FAILURE_SHARE * kept.sum()):
                break
            untried[:] = False
            untried[rows[failed]] = True
            lessons = failed[np.linspace(0, len(failed) - 1, LESSONS).astype(int)]
            self._learn(node, np.ascontiguousarray(leads[lessons, 1:].T))
        return np.flatnonzero(kept)

    def _doubted(
        self, node: int, pricing: Pricing, untried: Bools, margin: float
    ) -> tuple[Ints, Floats]:
        """The rows that a mixture beats in every sample, and its leads: a constant, then scores."""
        completions = self._dominance.completions[node]
        linear, scores, state = pricing.linear, pricing.scores, pricing.state
        values = pricing.values(completions)
        directions = _directions(len(completions))
        doubted, leads = [np.zeros(0, int)], [np.zeros((0, 1 + scores.shape[1]))]
        for rows in np.split(np.argsort(state), np.cumsum(np.bincount(state))[:-1]):
            if len(rows) < FEWEST_PEERS:
                continue
            leaders = rows[np.unique((values[rows] @ directions).argmax(axis=0))]
            rows = np.setdiff1d(rows[untried[rows]], leaders, assume_unique=True)
            steps = len(rows) * len(completions) * (len(leaders) + 12) * MIXING_STEPS / 2
            self._tree.spend(30, steps)
            mixing = kernels.best_mixtures.for_steps(steps)
            mixtures, least = mixing(values[rows], values[leaders], MIXING_STEPS)
            rows, mixtures = rows[least > margin], mixtures[least > margin]
            spare = mixtures @ linear[leaders] - linear[rows] - margin
            doubted.append(rows)
            leads.append(np.column_stack((spare, mixtures @ scores[leaders] - scores[rows])))
        return np.concatenate(doubted), np.concatenate(leads)

    def _learn(self, node: int, leads: Floats) -> None:
        """Add the adversary's replies to these leads to the samples, here and further up."""
        path = []
        while (options := self._options(node)) is not None:
            path.append((node, leads, options))
            leads, node = self._adversary.push(node, leads, options), self._tree.above[node][0]
        masses = self._adversary.masses(node).worst(leads)
        self._remember(node, masses)
        for node, leads, options in reversed(path):
            masses = self._adversary.reply(node, leads, options, masses)
            self._remember(node, masses)

    def _options(self, node: int) -> Floats | None:
        """The vectors of the node's sibling, if it has one and it is solved."""
        _, sibling = self._tree.above.get(node, (None, -1))
        return self._solved[sibling].vectors if sibling in self._solved else None

    def _remember(self, node: int, masses: Floats) -> None:
        completions = self._dominance.completions
        completions[node] = np.vstack((masses.T, completions[node]))[:MOST_SAMPLES]

    def _certain(self, node: int, spare: Floats, leads: Floats) -> Bools:
        """Which leads, each a constant and a column by context, no outside can overturn."""
        certain, undecided = np.zeros(len(spare), bool), np.arange(len(spare))
        for joins in count():
            options = self._options(node)
            if options is None or joins % STRIDE == 0 or len(options) > MANY_OPTIONS:
                if options is None:
                    least = (self._adversary.masses(node).worst(leads) * leads).sum(axis=0)
                else:
                    least = self._dominance.scoring(node).least_leads(leads).sum(axis=0)
                safe = spare[undecided] + least >= 0
                certain[undecided[safe]] = True
                sampled = (self._dominance.completions[node] @ leads).min(axis=0)
                unsettled = ~safe & (spare[undecided] + sampled >= 0)
                undecided, leads = undecided[unsettled], np.ascontiguousarray(leads[:, unsettled])
            if options is None or not len(undecided):
                break
            leads, node = self._adversary.push(node, leads, options), self._tree.above[node][0]
        return certain

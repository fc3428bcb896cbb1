"""Carries a linear function of a node's contexts up the tree, against the worst outside.

At each join the adversary picks the sibling's strategy separately for every context of the
parent. That is more than a real strategy can do, so what comes out is a lower bound.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from scproblog.arrays import Floats, Ints
from scproblog.solvers.pareto import kernels
from scproblog.solvers.pareto.dominance import Dominance, Scoring
from scproblog.solvers.pareto.fronts import combine
from scproblog.solvers.pareto.measures import OBJECTIVE
from scproblog.solvers.search import ROUNDING

# A subtree with no more decisions than this is handed to the adversary as all its strategies.
LISTED_DECISIONS = 3
# Values held at once while the adversary descends into a subtree that is not listed.
MOST_VALUES = 1_500_000
_NO_PICKS = np.zeros((0, 0), np.int32)


@dataclass(frozen=True)
class Masses:
    """The range of the weight that real completions give to each of a node's contexts."""

    scoring: Scoring
    lowest: Floats
    highest: Floats

    @classmethod
    def unknown(cls, scoring: Scoring) -> "Masses":
        highest = np.repeat(scoring.mass, np.diff(scoring.family_start))
        return cls(scoring, np.zeros_like(highest), highest)

    def worst(self, leads: Floats) -> Floats:
        """For each column of leads, the masses that give least: the worst contexts fill first."""
        scoring, masses = self.scoring, np.empty_like(leads)
        for family, span in enumerate(map(slice, scoring.family_start, scoring.family_start[1:])):
            lowest, order = self.lowest[span], np.argsort(leads[span], axis=0)
            room = (self.highest[span] - lowest).clip(0)[order]
            filled = np.vstack((np.zeros(leads.shape[1]), np.cumsum(room[:-1], axis=0)))
            # What is left of a mass near 1 is rounded, so err on the side that lowers the lead.
            doubt = np.where(np.take_along_axis(leads[span], order, 0) < 0, ROUNDING, -ROUNDING)
            spare = scoring.mass[family] * (1 + doubt) - lowest.sum() - filled
            np.put_along_axis(masses[span], order, spare.clip(0, room), axis=0)
            masses[span] *= scoring.whole[family] | (leads[span] < 0)
            masses[span] += lowest[:, None]
        return masses


class _TooLargeError(Exception):
    pass


class Adversary:
    def __init__(self, dominance: Dominance) -> None:
        self.dominance, self.tree = dominance, dominance.tree
        self.masses, self._listed = cache(self._masses), cache(self._list)

    def push(self, child: int, leads: Floats, options: Floats | None = None) -> Floats:
        """From the child's contexts to its parent's. `options` are the sibling's, if known."""
        parent, sibling = self.tree.above[child]
        size = len(self.dominance.scoring(parent).logical)
        return self._through(sibling, leads, self.dominance.context_triples(child), size, options)

    def reply(self, child: int, leads: Floats, options: Floats, above: Floats) -> Floats:
        """The child's masses, given the parent's, when the adversary picks against `leads`."""
        triples = self.dominance.context_triples(child)
        picks = np.zeros(above.shape, np.int32)
        self._least_combination(leads, options, triples, len(above), picks)
        masses = np.zeros_like(leads)
        weights = options[picks[triples[2]], triples[1][:, None]]
        np.add.at(masses, triples[0], above[triples[2]] * weights)
        return masses

    def ceiling(self) -> float:
        """A bound on the objective, with no regard to the constraints."""
        tree = self.tree
        weights = tree.root_context() * (tree.owners(tree.root) == OBJECTIVE)
        try:
            least = self._least(tree.root, -weights[:, None])[0]
        except _TooLargeError:
            return math.inf
        return tree.task.objective.constant + tree.highest[tree.root, OBJECTIVE] - least

    def _masses(self, node: int) -> Masses:
        scoring = self.dominance.scoring(node)
        count = len(scoring.logical)
        leads = np.hstack((np.eye(count), -np.eye(count)))
        try:
            while node != self.tree.root:
                leads, node = self.push(node, leads), self.tree.above[node][0]
        except _TooLargeError:
            return Masses.unknown(scoring)
        least = leads.sum(axis=0)  # each channel has one context at the root, of weight 1
        return Masses(scoring, least[:count] * (1 - ROUNDING), -least[count:] * (1 + ROUNDING))

    def _through(
        self, sibling: int, leads: Floats, triples: Ints, size: int, options: Floats | None = None
    ) -> Floats:
        """The least of `out[k] = sum of leads[i] * sibling[j]` over the triples (i, j, k)."""
        if (
            options is None
            and self.tree.decisions[sibling] > LISTED_DECISIONS
            and sibling in self.tree.children
        ):
            coordinates, count = self.tree.size(sibling), leads.shape[1]
            if coordinates * size * count > MOST_VALUES:
                raise _TooLargeError
            spread = np.zeros((coordinates, size, count))
            np.add.at(spread, (triples[1], triples[2]), leads[triples[0]])
            return self._least(sibling, spread.reshape(coordinates, size * count)).reshape(
                size, count
            )
        options = self._listed(sibling) if options is None else options
        return self._least_combination(leads, options, triples, size, _NO_PICKS)

    def _least_combination(
        self, leads: Floats, options: Floats, triples: Ints, size: int, picks: Ints
    ) -> Floats:
        steps = (triples.shape[1] + 2 * size) * len(options) * (leads.shape[1] + 2)
        self.tree.spend(3, steps)
        return kernels.least_combination.for_steps(steps)(leads, options, triples, size, picks)

    def _least(self, node: int, weights: Floats) -> Floats:
        """For each column of weights by coordinate, a bound over the subtree's strategies."""
        tree, used = self.tree, np.flatnonzero(weights.any(axis=0))
        least, weights = np.zeros(weights.shape[1]), np.ascontiguousarray(weights[:, used])
        while node in tree.children:
            (heavy, light), triples = tree.children[node], tree.triples(node)[::-1]
            triples = np.ascontiguousarray(triples[:, np.argsort(triples[2], kind="stable")])
            if tree.size(heavy) * len(used) > MOST_VALUES:
                raise _TooLargeError
            weights, node = self._through(light, weights, triples, tree.size(heavy)), heavy
        least[used] = (tree.leaf_vectors(node) @ weights).min(axis=0)
        return least

    def _list(self, top: int) -> Floats:
        tree, order = self.tree, [top]
        vectors: dict[int, Floats] = {}
        for node in order:
            order += tree.children.get(node, ())
        for node in reversed(order):
            if node in tree.children:
                heavy, light = (vectors.pop(child) for child in tree.children[node])
                vectors[node] = combine(heavy, light, tree.triples(node), tree.size(node))
            else:
                vectors[node] = tree.leaf_vectors(node)
        return vectors[top]

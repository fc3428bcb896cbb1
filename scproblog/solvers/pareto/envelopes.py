"""Bounds on what the rest of the tree can add to a partial strategy."""

from dataclasses import dataclass

import numpy as np

from scproblog.arrays import Floats, Ints
from scproblog.solvers.pareto.automaton import distinct_rows
from scproblog.solvers.pareto.fronts import CHUNK_VALUES, Front, combine, pairwise
from scproblog.solvers.pareto.network import OBJECTIVE, Network

# Outsides that differ in cost stay apart up to this many; past it, ranges of cost are merged.
MOST_ENVELOPES = 800


@dataclass(frozen=True)
class Envelopes:
    """Every real outside of a node is, in all its coordinates, no better than one of these rows."""

    linear: Floats
    contexts: Floats

    @classmethod
    def of_root(cls, network: Network) -> "Envelopes":
        return cls(np.zeros((1, len(network.measures))), network.root_context()[None])

    def pushed_down(
        self, network: Network, node: int, light: Front, typical: Floats
    ) -> "Envelopes":
        """The envelopes of the heavy child, one of whose vectors is about `typical`."""
        heavy = network.children[node][0]
        triples, size = network.triples(node)[[2, 1, 0]], network.size(heavy)
        step = max(1, CHUNK_VALUES // (max(len(self.linear), 1) * (size + len(network.measures))))
        linear, contexts = np.zeros((0, len(network.measures))), np.zeros((0, size))
        for low in range(0, len(light), step):
            part = light[low : low + step]
            linear = np.vstack((linear, pairwise(np.add, self.linear, part.linear)))
            contexts = np.vstack((contexts, combine(self.contexts, part.vectors, triples, size)))
            useful = network.settle(linear, network.lowest[heavy], network.highest[heavy])
            linear, contexts = linear[useful], contexts[useful]
            others = [
                contexts[:, span] @ typical[span]
                for measure, span in network.spans(heavy).items()
                if measure != network.lead
            ]
            bucket = buckets(np.column_stack((linear, *others)), MOST_ENVELOPES)
            linear, contexts = _maxima(linear, bucket), _maxima(contexts, bucket)
        logical = network.logical[network.owners(heavy)]
        contexts[:, logical] = np.sign(contexts[:, logical])
        return Envelopes(linear, contexts)

    def prospects(
        self, network: Network, node: int, front: Front, cutoffs: Floats
    ) -> tuple[Floats, Floats]:
        """For each partial strategy, a bound on its completions that beat their cutoff.

        Also returns the value of each stochastic measure in the outside that gives the bound.
        """
        spans = network.spans(node)
        bounds, values = np.full(len(front), -np.inf), np.zeros((len(front), len(spans)))
        step = max(1, CHUNK_VALUES // 8 // max(len(self.linear), 1))
        for low in range(0, len(front) if len(self.linear) else 0, step):
            rows = slice(low, low + step)
            totals = {
                measure: front.linear[rows, measure, None] + self.linear[:, measure]
                for measure in network.open_measures(node)
            }
            for measure, span in spans.items():
                totals[measure] += front.vectors[rows, span] @ self.contexts[:, span].T
            objective = totals[OBJECTIVE] + network.task.objective.constant
            allowed = objective > cutoffs[network.budget_used(totals)]
            for measure, total in totals.items():
                if measure != OBJECTIVE:
                    allowed &= total >= network.needed[measure]
            objective[~allowed] = -np.inf
            best = np.arange(len(objective)), objective.argmax(axis=1)
            bounds[rows] = objective[best]
            for column, measure in enumerate(spans):
                values[rows, column] = totals[measure][best]
        return bounds, values


def buckets(keys: Floats, most: int) -> Ints:
    """Number the rows, equal ones alike, and also close ones if there would be too many."""
    if not len(keys):
        return np.zeros(0, np.intp)
    spread = np.ptp(keys, axis=0)
    keys = (keys - keys.min(axis=0))[:, spread > 0] / spread[spread > 0]
    levels = 1e9
    while True:
        first, bucket = distinct_rows(np.rint(keys * levels).astype(np.int64))
        if len(first) <= most:
            return bucket
        levels = min(levels * min(0.7, (most / len(first)) ** 0.7), most)


def _maxima(rows: Floats, bucket: Ints) -> Floats:
    order = np.argsort(bucket, kind="stable")
    starts = np.flatnonzero(np.diff(bucket[order], prepend=-1))
    return np.maximum.reduceat(rows[order], starts, axis=0) if len(rows) else rows

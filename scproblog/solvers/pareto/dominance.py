"""Dominance: x replaces y if it is as good in every measure, whatever the outside does.

The outside is a mixture of contexts, and each family of contexts has a known mass. So x's lead is
at least its linear lead plus, for each family, the mass times its least lead in a context.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from scproblog.arrays import Bools, Floats, Ints, offsets
from scproblog.solvers.pareto import kernels
from scproblog.solvers.pareto.fronts import Front
from scproblog.solvers.pareto.network import Network
from scproblog.solvers.pareto.outsides import sample_masses
from scproblog.solvers.search import Search, StalledError

# Vectors that differ only by rounding count as equal.
TIE = 1e-14
# Rows compared between two looks at the clock.
CHUNK_ROWS = 1_000


@dataclass(frozen=True)
class Scoring:
    """A node's contexts as columns, by measure and then by family, whole families first."""

    matrix: Floats  # coordinate by column, with the channel's sign
    columns: list[Ints]  # by channel, the column of each of its contexts, or -1
    logical: Bools  # by column
    family_start: Ints
    measure_start: Ints
    mass: Floats  # by family
    whole: Bools
    measure: Ints

    @cached_property
    def column_measure(self) -> Ints:
        return np.repeat(self.measure, np.diff(self.family_start))

    def scores(self, front: Front) -> Floats:
        scores = front.vectors @ self.matrix
        scores[:, self.logical] = np.sign(scores[:, self.logical])
        return scores

    def least_leads(self, leads: Floats) -> Floats:
        """From leads by column and pair, a lower bound on the lead by measure and pair."""
        totals = np.zeros((len(self.measure_start) - 1, leads.shape[1]))
        for family, measure in enumerate(self.measure):
            least = leads[self.family_start[family] : self.family_start[family + 1]].min(axis=0)
            totals[measure] += self.mass[family] * (
                least if self.whole[family] else least.clip(max=0)
            )
        return totals


class Dominance:
    def __init__(self, network: Network, search: Search) -> None:
        self.network, self._search = network, search
        self.scoring, self.context_triples = cache(self._scoring), cache(self._context_triples)

    @cached_property
    def outsides(self) -> list[Floats]:
        best = self._search.best
        return sample_masses(
            self.network,
            self.context_triples,
            lambda node: len(self.scoring(node).logical),
            np.zeros(self.network.task.choice_count, bool) if best is None else best,
        )

    def resample(self) -> None:
        """Draw the outsides anew, around the present incumbent."""
        vars(self).pop("outsides", None)

    def undominated(self, node: int, front: Front) -> Ints:
        """The rows to keep."""
        if len(front) < 2:
            return np.arange(len(front))
        scoring = self.scoring(node)
        scores = scoring.scores(front)
        assured = front.linear + scoring.least_leads(scores.T).T
        # Whatever is as good as a row is assured of as much, so it comes first.
        order = self.best_first(assured, scores.sum(axis=1))
        arguments = (
            front.linear[order],
            scores[order],
            TIE * (np.abs(front.linear) + np.abs(assured))[order],
            scoring.measure_start,
            scoring.family_start,
            scoring.mass,
            scoring.whole,
        )
        kept, count = np.empty(len(front), np.int64), 0
        for first in range(0, len(front), CHUNK_ROWS):
            self.check_time()
            end = min(len(front), first + CHUNK_ROWS)
            kernel = kernels.undominated.for_steps(3 * (end - first) * (end + scores.shape[1]))
            count = kernel(*arguments, first, end, kept, count)
        return order[kept[:count]]

    def best_first(self, values: Floats, ties: Floats) -> Ints:
        """Rows in descending order of their values by measure, linear constraints foremost."""
        return np.lexsort((-ties, *-values.T[np.argsort(self.network.plain, kind="stable")]))

    def check_time(self) -> None:
        if self._search.deadline.passed:
            raise StalledError("time ran out")

    def _context_triples(self, child: int) -> Ints:
        """Columns of the child, coordinates of its sibling, and the parent's columns, sorted."""
        network, (parent, sibling) = self.network, self.network.above[child]
        below, above = self.scoring(child), self.scoring(parent)
        starts, blocks = offsets(network.sizes(sibling)), [np.zeros((3, 0), np.int64)]
        for position, (_, _, channel) in enumerate(network.channels):
            if parent > network.vtree.root:
                table = np.arange(len(above.columns[position]))[:, None][
                    :, : channel.size(network.vtree.root)
                ]
            else:
                table = channel.context_table(child, sibling)
            sources = below.columns[position][table]
            context, coordinate = np.nonzero(
                (sources >= 0) & (above.columns[position] >= 0)[:, None]
            )
            blocks.append(
                np.vstack(
                    (
                        sources[context, coordinate],
                        starts[position] + coordinate,
                        above.columns[position][context],
                    )
                )
            )
        triples = np.hstack(blocks)
        return np.ascontiguousarray(triples[:, np.argsort(triples[2], kind="stable")])

    def _scoring(self, node: int) -> Scoring:
        network = self.network
        starts, inner = offsets(network.sizes(node)), min(node, network.vtree.root)
        contexts = [channel.contexts(inner) for _, _, channel in network.channels]
        families = sorted(
            (
                (measure, not family.whole or network.logical[measure], position, family)
                for position, (measure, _, channel) in enumerate(network.channels)
                for family in channel.families(inner)
            ),
            key=lambda entry: entry[:3],
        )
        family_start = offsets([len(family.members) for *_, family in families])
        matrix = np.zeros((starts[-1], family_start[-1]))
        columns = [np.full(len(each), -1) for each in contexts]
        for (_, _, position, family), first in zip(families, family_start, strict=False):
            own = columns[position][family.members] = first + np.arange(len(family.members))
            block = network.channels[position][1] * contexts[position][family.members].T
            matrix[starts[position] : starts[position + 1], own] = block
        measure = np.array([entry[0] for entry in families], np.int64)
        return Scoring(
            matrix,
            columns,
            np.repeat(network.logical[measure], np.diff(family_start)),
            family_start,
            np.searchsorted(measure, range(len(network.measures) + 1)),
            np.array([family.mass for *_, family in families]),
            np.array([not entry[1] for entry in families], bool),
            measure,
        )

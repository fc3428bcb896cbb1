"""Sets of partial strategies, and the removal of those that another is always as good as."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scproblog.arrays import Bools, Floats, Ints
from scproblog.clock import Deadline
from scproblog.solvers.pareto import kernels
from scproblog.solvers.pareto.network import Network
from scproblog.solvers.search import StalledError

# Coordinates made at once when two sets are combined, and those that one set may hold.
CHUNK_VALUES = 4_000_000
MOST_VALUES = 60_000_000
# Vectors that differ only by rounding count as equal.
TIE = 1e-14


@dataclass(frozen=True)
class Front:
    """One row a partial strategy: each measure's linear part, the vector, the choices as bits."""

    linear: Floats
    vectors: Floats
    taken: np.ndarray

    def __len__(self) -> int:
        return len(self.linear)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Front":
        return Front(self.linear[rows], self.vectors[rows], self.taken[rows])

    @classmethod
    def stack(cls, parts: list["Front"]) -> "Front":
        if sum(part.vectors.size + part.linear.size for part in parts) > MOST_VALUES:
            raise StalledError("too many partial strategies are left")
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.linear for part in parts]),
            np.concatenate([part.vectors for part in parts]),
            np.concatenate([part.taken for part in parts]),
        )


def leaf_front(network: Network, node: int) -> Front:
    choices = list(network.choices[node])
    taken = np.zeros((len(choices) + 1, network.task.choice_count), bool)
    taken[range(1, len(taken)), choices] = True
    linear = np.vstack((np.zeros(len(network.measures)), network.costs[choices]))
    front = Front(linear, network.leaf_vectors(node), np.packbits(taken, axis=1))
    return _admissible(network, node, front)


def joined(network: Network, node: int, heavy: Front, light: Front) -> Iterator[Front]:
    """Every pair that can still meet the linear constraints, in at least one chunk."""
    size = network.size(node)
    step = max(1, CHUNK_VALUES // (max(len(heavy), 1) * (size + len(network.measures))))
    for low in range(0, max(len(light), 1), step):
        part = light[low : low + step]
        yield _admissible(
            network,
            node,
            Front(
                pairwise(np.add, heavy.linear, part.linear),
                combine(heavy.vectors, part.vectors, network.triples(node), size),
                pairwise(np.bitwise_or, heavy.taken, part.taken),
            ),
        )


def combine(first: Floats, second: Floats, triples: Ints, size: int) -> Floats:
    kernel = kernels.combine.for_steps(len(second) * triples.shape[1] * (len(first) + 2))
    return kernel(first, second, np.ascontiguousarray(triples), size)


def pairwise(operation: np.ufunc, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In the order of `combine`."""
    return operation(second[:, None], first).reshape(len(first) * len(second), first.shape[1])


def undominated(network: Network, node: int, front: Front, deadline: Deadline) -> Front:
    if len(front) < 2:
        return front
    comparison = network.comparison(node)
    scores = front.vectors @ comparison.scoring
    logical = comparison.logical != 0
    scores[:, logical] = np.sign(scores[:, logical])
    # Whatever is as good as a row has a total at least as high, so it mostly comes first.
    totals = np.zeros(front.linear.shape)
    sizes = np.abs(front.linear)
    for measure, families in enumerate(comparison.families_by_measure):
        for family in families:
            block = scores[:, comparison.family_start[family] : comparison.family_start[family + 1]]
            sizes[:, measure] += np.abs(block).min(axis=1)
            totals[:, measure] += block.mean(axis=1) * (1.0 if comparison.whole[family] else 1e-3)
    order = np.lexsort(-(totals + front.linear).T[comparison.sort_order])
    arguments = (
        front.linear[order],
        scores[order],
        TIE * sizes[order],
        comparison.measure_start,
        comparison.family_start,
        comparison.whole,
    )
    kept, count, done = np.empty(len(front), np.int64), 0, 0
    while done < len(front):
        if deadline.passed:
            raise StalledError("time ran out")
        end = min(len(front), done + 2_000)
        kernel = kernels.undominated.for_steps(4 * (end - done) * (end + scores.shape[1]))
        count, done = kernel(*arguments, done, end, kept, count), end
    return front[order[np.sort(kept[:count])]]


def _admissible(network: Network, node: int, front: Front) -> Front:
    logical = network.logical[network.owners(node)]
    if logical.any():
        front.vectors[:, logical] = front.vectors[:, logical] > 0  # so that nothing underflows
    lowest, highest = network.outside_range(node)
    return front[network.settle(front.linear, lowest, highest)]

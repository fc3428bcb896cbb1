"""Sets of partial strategies, and the removal of those that another is always as good as."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scproblog.arrays import Bools, Floats, Ints
from scproblog.solvers.pareto import kernels
from scproblog.solvers.pareto.tree import JoinTree
from scproblog.solvers.search import StalledError

# Coordinates made at once when two sets are combined, and those that one set may hold.
CHUNK_VALUES = 4_000_000
MOST_VALUES = 60_000_000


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

    def strategies(self, choice_count: int) -> Bools:
        """One a column."""
        return np.unpackbits(self.taken, axis=1, count=choice_count).T.astype(bool)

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


def leaf_front(tree: JoinTree, node: int) -> Front:
    options = tree.options[node]
    taken = options[:, None] == np.arange(tree.task.choice_count)
    front = Front(tree.costs[options], tree.leaf_vectors(node), np.packbits(taken, axis=1))
    return _admissible(tree, node, front)


def joined(tree: JoinTree, node: int, heavy: Front, light: Front) -> Iterator[Front]:
    """Every pair that can still meet the linear constraints, in at least one chunk."""
    size = tree.size(node)
    step = max(1, CHUNK_VALUES // (max(len(heavy), 1) * (size + len(tree.measures))))
    for low in range(0, max(len(light), 1), step):
        part = light[low : low + step]
        pairs = len(heavy) * len(part)
        tree.spend(20, pairs * (tree.triples(node).shape[1] + 15 * size + 300))
        yield _admissible(
            tree,
            node,
            Front(
                pairwise(np.add, heavy.linear, part.linear),
                combine(heavy.vectors, part.vectors, tree.triples(node), size),
                pairwise(np.bitwise_or, heavy.taken, part.taken),
            ),
        )


def combine(first: Floats, second: Floats, triples: Ints, size: int) -> Floats:
    kernel = kernels.combine.for_steps(len(second) * triples.shape[1] * (len(first) + 2))
    return kernel(first, second, np.ascontiguousarray(triples), size)


def pairwise(operation: np.ufunc, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In the order of `combine`."""
    return operation(second[:, None], first).reshape(len(first) * len(second), first.shape[1])


def _admissible(tree: JoinTree, node: int, front: Front) -> Front:
    logical = tree.logical[tree.owners(node)]
    if logical.any():
        front.vectors[:, logical] = front.vectors[:, logical] > 0  # so that nothing underflows
    return front[tree.settle(node, front.linear)]

"""Variable elimination on tables of circuit nodes, which records the arithmetic as a circuit.

The inputs are one indicator a state, then one weight for each distinct probability. A table's
entries are thus conditional weights on the states, and no variable stands for a parameter.
"""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scproblog.arrays import Floats, Ints, offsets
from scproblog.bayes.nodes import Node
from scproblog.bayes.ordering import elimination_order
from scproblog.circuit.circuit import FIRST_INPUT, ONE, ZERO, Circuit

_PARTNERS_TRIED = 8


class Compiled(NamedTuple):
    """The root is P(evidence) once `inputs` has 0 for each state that the evidence excludes."""

    circuit: Circuit
    root: int
    inputs: Floats


class _Factor(NamedTuple):
    scope: tuple[int, ...]
    nodes: Ints  # one axis a variable of the scope
    layer: int


class _Batch(NamedTuple):
    layer: int
    first: int
    lengths: Ints
    left: Ints
    right: Ints


def compile_network(nodes: Sequence[Node]) -> Compiled:
    sizes = [len(node.states) for node in nodes]
    position = {node: variable for variable, node in enumerate(nodes)}
    families = [tuple(position[member] for member in (*node.parents, node)) for node in nodes]
    order = elimination_order(sizes, families)
    rank = {variable: step for step, variable in enumerate(order)}
    inputs, tables = _input_tables(nodes)
    indicators = np.split(FIRST_INPUT + np.arange(sum(sizes), dtype=np.int32), np.cumsum(sizes))
    # Bucket i holds the factors whose first variable to go is order[i]; the last, the constants.
    buckets = [[_Factor((variable,), indicators[variable], 0)] for variable in order]
    buckets.append([_Factor((), np.array(ONE), 0)] * 2)

    def put(factor: _Factor) -> None:
        buckets[min((rank[variable] for variable in factor.scope), default=-1)].append(factor)

    for family, table in zip(families, tables, strict=True):
        put(_Factor(family, table, 0))
    recorder = _Recorder(sizes, len(inputs))
    for step, variable in enumerate(order):
        put(recorder.combine(buckets[step], variable))
        buckets[step].clear()
    root = int(recorder.combine(buckets[-1], None).nodes)
    circuit, number = recorder.circuit()
    return Compiled(circuit, int(number[root]), inputs)


def _input_tables(nodes: Sequence[Node]) -> tuple[Floats, list[Ints]]:
    """The inputs without evidence, and each table as nodes. Equal probabilities share one."""
    state_count = sum(len(node.states) for node in nodes)
    entries = np.concatenate([[0.0, 1.0], *(node.table.ravel() for node in nodes)])
    values, index = np.unique(entries, return_inverse=True)
    weights = values[1:-1]
    numbers = np.array([ZERO, *FIRST_INPUT + state_count + np.arange(len(weights)), ONE], np.int32)
    flat = np.split(numbers[index[2:]], np.cumsum([node.table.size for node in nodes]))
    tables = [part.reshape(node.shape) for part, node in zip(flat, nodes, strict=False)]
    return np.concatenate((np.ones(state_count), weights)), tables


class _Recorder:
    """Multiplies factors, and makes a batch of gates for each product."""

    def __init__(self, sizes: Sequence[int], input_count: int) -> None:
        self._sizes, self._input_count = sizes, input_count
        self._node_count = FIRST_INPUT + input_count
        self._batches: list[_Batch] = []

    def combine(self, factors: list[_Factor], variable: int | None) -> _Factor:
        """The product of two or more factors, small ones first, summed over `variable`."""
        heap = sorted((factor.nodes.size, age, factor) for age, factor in enumerate(factors))
        for age in range(len(factors), 2 * len(factors) - 2):
            _, _, smallest = heapq.heappop(heap)
            others = [heapq.heappop(heap) for _ in range(min(len(heap), _PARTNERS_TRIED))]
            growth = [self._entries({*smallest.scope, *other[2].scope}) for other in others]
            product = self._multiply(smallest, others.pop(growth.index(min(growth)))[2], None)
            for entry in (*others, (product.nodes.size, age, product)):
                heapq.heappush(heap, entry)
        return self._multiply(heap[0][2], heap[1][2], variable)

    def circuit(self) -> tuple[Circuit, Ints]:
        """The gates in layers, and the number that each node has there."""
        batches = sorted(self._batches, key=lambda batch: batch.layer)
        first_gate = FIRST_INPUT + self._input_count
        counts = [len(batch.lengths) for batch in batches]
        number = np.arange(self._node_count, dtype=np.int32)
        for batch, count, start in zip(batches, counts, offsets(counts).tolist(), strict=False):
            number[batch.first : batch.first + count] = first_gate + start + np.arange(count)
        widths = np.bincount([batch.layer for batch in batches], counts).astype(np.int64)
        circuit = Circuit(
            self._input_count,
            offsets(np.concatenate([batch.lengths for batch in batches])),
            number[np.concatenate([batch.left for batch in batches])],
            number[np.concatenate([batch.right for batch in batches])],
            offsets(widths[widths > 0]),
        )
        return circuit, number

    def _entries(self, scope: set[int]) -> int:
        return math.prod(self._sizes[variable] for variable in scope)

    def _multiply(self, a: _Factor, b: _Factor, summed: int | None) -> _Factor:
        kept = tuple(sorted({*a.scope, *b.scope} - {summed}))
        scope = kept if summed is None else (*kept, summed)
        terms = 1 if summed is None else self._sizes[summed]
        first, second = self._aligned(a, scope), self._aligned(b, scope)
        left, right = np.maximum(first, second), np.minimum(first, second)
        layer = max(a.layer, b.layer) + 1
        nodes = self._gates(left.reshape(-1, terms), right.reshape(-1, terms), layer)
        return _Factor(kept, nodes.reshape([self._sizes[variable] for variable in kept]), layer)

    def _aligned(self, factor: _Factor, scope: tuple[int, ...]) -> Ints:
        """The factor with an axis, of length 1 if need be, for each variable of the scope."""
        axes = [factor.scope.index(variable) for variable in scope if variable in factor.scope]
        shape = [self._sizes[variable] if variable in factor.scope else 1 for variable in scope]
        return factor.nodes.transpose(axes).reshape(shape)

    def _gates(self, left: Ints, right: Ints, layer: int) -> Ints:
        """A node for each row's sum of products, where `right <= left`. Equal rows share a gate."""
        live = right != ZERO
        left = left * live
        lengths = live.sum(axis=1, dtype=np.int32)
        nodes = left.max(axis=1)  # right already for an empty sum, and for one factor times ONE
        rows = np.flatnonzero((lengths > 1) | (right.max(axis=1) > ONE))
        keys = left[rows].astype(np.int64) << 32 | right[rows]
        order = np.lexsort(keys.T)
        rows, keys = rows[order], keys[order]
        new = np.ones(len(rows), bool)
        new[1:] = (keys[1:] != keys[:-1]).any(axis=1)
        nodes[rows] = self._node_count + np.cumsum(new) - 1
        gates = rows[new]
        elements = left[gates][live[gates]], right[gates][live[gates]]
        self._batches.append(_Batch(layer, self._node_count, lengths[gates], *elements))
        self._node_count += len(gates)
        return nodes

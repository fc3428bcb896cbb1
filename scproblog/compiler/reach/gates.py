"""Turns a tree automaton with one selector a formula into a circuit with one root a formula.

Going up, a gate is the weight of a class in which no selector is on. Going down, a gate is the
weight of the outsides that accept a class in which one is.
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from scproblog.arrays import Ints, offsets
from scproblog.circuit.circuit import FIRST_INPUT, ONE, ZERO, Circuit
from scproblog.circuit.diagram import Automaton, Diagram, Role, Variable, Vtree


def automaton_diagram(variables: Sequence[Variable], vtree: Vtree, automaton: Automaton) -> Diagram:
    first_input = FIRST_INPUT + offsets([variable.state_count for variable in variables])
    gates, tables = _Gates(int(first_input[-1])), automaton.tables

    inside: list[_Block] = []
    for node, size in enumerate(automaton.class_counts):
        if node < vtree.leaf_count:
            states = np.arange(first_input[node], first_input[node + 1])
            if variables[node].role is Role.SELECTOR:
                states[1] = ZERO
            inside.append(gates.join(size, tables[node][:, None], _Block(states), _CERTAIN))
        else:
            left, right = vtree.children(node)
            inside.append(gates.join(size, tables[node], inside[left], inside[right]))

    outside = {vtree.root: _Block(np.where(automaton.accepting, ONE, ZERO))}
    for node in range(vtree.root, vtree.leaf_count - 1, -1):
        (left, right), above = vtree.children(node), outside.pop(node)
        outside[left] = gates.descend(tables[node], above, inside[right])
        outside[right] = gates.descend(tables[node].T, above, inside[left])

    selectors = [leaf for leaf, each in enumerate(variables) if each.role is Role.SELECTOR]
    roots = np.array([outside[leaf].nodes[tables[leaf][1]] for leaf in selectors])
    last = max(block.depth for block in outside.values())
    total = gates.add(1, np.zeros_like(roots), roots, first_input[selectors] + 1, last + 1)
    circuit, renumbered = gates.circuit()
    roots = renumbered[np.append(roots, total.nodes)]
    return Diagram(circuit, tuple(variables), vtree, np.zeros(0, int), roots, automaton)


class _Block(NamedTuple):
    nodes: Ints  # by class; ZERO where it has no weight
    depth: int = 0


_CERTAIN = _Block(np.array([ONE]))


class _Gates:
    def __init__(self, first_gate: int) -> None:
        self._first_gate = self._next = first_gate
        self._added: list[tuple[int, Ints, Ints, Ints]] = []

    def join(self, size: int, table: Ints, left: _Block, right: _Block) -> _Block:
        """Class k is the sum of `left[i] * right[j]` wherever `table[i, j]` is k."""
        rows, columns = np.flatnonzero(left.nodes), np.flatnonzero(right.nodes)
        targets = table[rows][:, columns].ravel()
        order = np.argsort(targets, kind="stable")
        row, column = np.divmod(order, len(columns))
        factors = left.nodes[rows][row], right.nodes[columns][column]
        return self.add(size, targets[order], *factors, 1 + max(left.depth, right.depth))

    def descend(self, table: Ints, above: _Block, sibling: _Block) -> _Block:
        """Class i is the sum of `above[table[i, j]] * sibling[j]`."""
        columns = np.flatnonzero(sibling.nodes)
        parents = above.nodes[table[:, columns]]
        row, column = np.nonzero(parents)
        factors = parents[row, column], sibling.nodes[columns][column]
        return self.add(len(table), row, *factors, 1 + max(above.depth, sibling.depth))

    def add(self, size: int, targets: Ints, left: Ints, right: Ints, depth: int) -> _Block:
        """One gate for each class among `targets`, which ascend."""
        nodes, lengths = np.full(size, ZERO, np.int32), np.bincount(targets, minlength=size)
        used = np.flatnonzero(lengths)
        nodes[used] = self._next + np.arange(len(used))
        self._added.append((depth, lengths[used], left, right))
        self._next += len(used)
        return _Block(nodes, depth)

    def circuit(self) -> tuple[Circuit, Ints]:
        """Also returns each node's number there."""
        depths = [np.full(len(lengths), depth) for depth, lengths, _, _ in self._added]
        depth = np.concatenate([np.zeros(self._first_gate, int), *depths])
        number = np.argsort(np.argsort(depth, kind="stable")).astype(np.int32)
        _, lengths, left, right = zip(*sorted(self._added, key=itemgetter(0)), strict=True)
        layer_sizes = np.bincount(depth)[1:]
        circuit = Circuit(
            self._first_gate - FIRST_INPUT,
            offsets(np.concatenate(lengths)),
            number[np.concatenate(left)],
            number[np.concatenate(right)],
            offsets(layer_sizes[layer_sizes > 0]),
        )
        return circuit, number

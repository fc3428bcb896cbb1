"""Reads the SDD of a sum of formulas as a tree automaton."""

from dataclasses import dataclass

import numpy as np

from scproblog.arrays import Bools, Ints, distinct_rows, segment_indices
from scproblog.circuit.circuit import FIRST_INPUT, ONE, ZERO
from scproblog.circuit.diagram import Automaton, Sdd
from scproblog.clock import Deadline
from scproblog.solvers.search import StalledError

# Pairs of classes at one join, times the SDD nodes that are evaluated on each.
MOST_JOIN_BITS = 6e9
CHUNK_BYTES = 1 << 24


@dataclass(frozen=True)
class _Classes:
    nodes: Ints  # the SDD nodes at or below a vtree node that are used from above it
    values: Bools  # class by node


def read_automaton(diagram: Sdd, deadline: Deadline) -> Automaton:
    circuit, vtree, root = diagram.circuit, diagram.vtree, int(diagram.roots[-1])
    used = circuit.cone(np.array([root]))
    last_use = np.full(circuit.node_count, -1)
    elements = np.flatnonzero(used[circuit.element_gate])
    for factors in (circuit.left, circuit.right):
        np.maximum.at(last_use, factors[elements], diagram.scope[circuit.element_gate[elements]])
    last_use[root] = vtree.root + 1
    exposed = np.flatnonzero(last_use > diagram.scope)
    exposed = exposed[exposed >= FIRST_INPUT]
    exposed = exposed[np.argsort(diagram.scope[exposed], kind="stable")]
    own = np.split(exposed, np.searchsorted(diagram.scope[exposed], range(1, vtree.root + 1)))

    tables, counts, classes = [], [], {}
    for node in range(vtree.root + 1):
        if node < vtree.leaf_count:
            table, classes[node] = _leaf(diagram, node, own[node])
        else:
            left, right = (classes.pop(child) for child in vtree.children(node))
            table, classes[node] = _join(diagram, own[node], left, right, last_use > node)
        tables.append(table)
        counts.append(len(classes[node].values))
        if deadline.passed:
            raise StalledError("time ran out")
    values = classes[vtree.root].values
    return Automaton(tables, counts, values[:, 0] if root > ONE else np.array([root == ONE]))


def _leaf(diagram: Sdd, variable: int, nodes: Ints) -> tuple[Ints, _Classes]:
    circuit, first = diagram.circuit, FIRST_INPUT + diagram.first_state[variable]
    values = np.zeros((diagram.variables[variable].state_count, len(nodes)), bool)
    for column, node in enumerate(nodes.tolist()):
        inputs = [node] if node < circuit.first_gate else [i for i, _ in circuit.elements(node)]
        values[np.array(inputs) - first, column] = True
    kept, table = distinct_rows(values)
    return table, _Classes(nodes, values[kept])


def _join(
    diagram: Sdd, gates: Ints, left: _Classes, right: _Classes, still_used: Bools
) -> tuple[Ints, _Classes]:
    circuit, (rows, columns) = diagram.circuit, (len(left.values), len(right.values))
    passed_left, passed_right = still_used[left.nodes], still_used[right.nodes]
    nodes = np.concatenate((gates, right.nodes[passed_right], left.nodes[passed_left]))
    if rows * columns * (len(nodes) + 64) > MOST_JOIN_BITS:
        raise StalledError(f"a join of {rows:,} by {columns:,} classes is too large")

    # Under one class on the left, every node equals a node on the right, or a constant.
    position = np.empty(circuit.node_count, np.int32)
    position[left.nodes] = np.arange(len(left.nodes))
    position[right.nodes] = np.arange(len(right.nodes)) + FIRST_INPUT
    position[[ZERO, ONE]] = ZERO, ONE
    elements = segment_indices(circuit.start, gates - circuit.first_gate)
    primes, subs = position[circuit.left[elements]], position[circuit.right[elements]]
    gate_of = np.searchsorted(gates, circuit.element_gate[elements])
    equals = np.zeros((rows, len(nodes)), np.int32)
    step = max(1, CHUNK_BYTES // max(len(elements), 1))
    for low in range(0, rows, step):
        row, element = np.nonzero(left.values[low : low + step][:, primes])
        equals[low + row, gate_of[element]] = subs[element]
    first_left = len(nodes) - passed_left.sum()
    equals[:, len(gates) : first_left] = position[right.nodes[passed_right]]
    equals[:, first_left:] = left.values[:, passed_left]

    known = np.column_stack((np.zeros(columns, bool), np.ones(columns, bool), right.values))
    step = max(1, CHUNK_BYTES // max(equals.size, 1))
    packed = [
        np.packbits(known[low : low + step].take(equals, axis=1), axis=2)
        for low in range(0, columns, step)
    ]
    kept, table = distinct_rows(np.concatenate(packed).reshape(rows * columns, -1))
    values = known[(kept // rows)[:, None], equals[kept % rows]]
    return table.reshape(columns, rows).T, _Classes(nodes, values)

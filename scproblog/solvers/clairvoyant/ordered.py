"""Steps down an SDD whose vtree is a path, with one variable or no decision beside each join."""

import numpy as np

from scproblog.arrays import Bools, Floats, Ints, segment_indices
from scproblog.circuit.circuit import FIRST_INPUT, ONE, ZERO
from scproblog.circuit.diagram import Diagram, Sdd
from scproblog.circuit.evaluate import evaluate
from scproblog.solvers.decisions import NOTHING, Decisions, last_decisions

CHANCE = -1  # in place of a decision
DONE = np.iinfo(np.int32).max  # the depth of a node with no decision below it


def is_ordered(diagram: Diagram) -> bool:
    if not isinstance(diagram, Sdd):
        return False
    decided = [bool(variable.choices) for variable in diagram.variables]
    for left, right in diagram.vtree.joins:
        if decided[left] and left >= diagram.vtree.leaf_count:
            return False
        decided.append(decided[left] or decided[right])
    return True


class DiagramPath:
    """`decisions` must each lie within one variable."""

    def __init__(self, sdd: Sdd, decisions: Decisions) -> None:
        self.sdd, self.decisions, self.node_count = sdd, decisions, sdd.circuit.node_count
        self.constants = evaluate(sdd.circuit, sdd.idle_inputs)
        vtree, place = sdd.vtree, sdd.vtree.root
        self._beside: list[int] = []  # by depth: the vtree node that is read there
        depths = np.full(vtree.root + 2, DONE, np.int32)
        while place >= vtree.leaf_count:
            left, right = vtree.children(place)
            depths[place] = depths[left] = len(self._beside)
            self._beside.append(left)
            place = right
        depths[place] = len(self._beside)
        self._beside.append(place)
        decided = last_decisions(sdd, decisions, np.zeros(len(decisions), np.intp)) >= 0
        self.depth = np.where(decided, depths[sdd.scope], DONE)

    def step(self, states: Ints, depth: int) -> tuple[int, Ints, Floats]:
        """The decision at a depth; by state, option and edge, the next nodes and their chance."""
        here, place = self.depth[states] == depth, self._beside[depth]
        if place >= self.sdd.vtree.leaf_count:
            return CHANCE, *self._through_part(states, here.any(axis=0).argmax(), depth)
        variable, decision, rows = self.sdd.variables[place], CHANCE, [0]
        if variable.choices:
            decision = self.decisions.owner.item(self.decisions.option[variable.choices[0]])
            choices = self.decisions.choice[self.decisions.span(decision)].tolist()
            rows = [0 if each == NOTHING else 1 + variable.choices.index(each) for each in choices]
        table = variable.table[rows]
        edges = np.count_nonzero(table, axis=1).max()
        values = np.argsort(-table, axis=1, kind="stable")[:, :edges]
        following = np.repeat(states[:, :, None], table.shape[1], axis=2)
        following[here] = self._successors(states[here], place)
        chances = np.take_along_axis(table, values, axis=1)
        by_state = np.broadcast_to(chances, (len(states), *chances.shape))
        return decision, following.transpose(0, 2, 1)[:, values], by_state

    def _successors(self, nodes: Ints, variable: int) -> Ints:
        """For each node, where each state of the variable leads."""
        sdd, circuit = self.sdd, self.sdd.circuit
        joins = sdd.scope[nodes] >= sdd.vtree.leaf_count
        owners, primes, subs = self._elements(nodes, joins)
        sets, states, _ = self._elements(primes, primes >= circuit.first_gate)
        successors = np.full((len(nodes), sdd.variables[variable].state_count), ZERO, np.int32)
        successors[owners[sets], states - FIRST_INPUT - sdd.first_state[variable]] = subs[sets]
        return successors

    def _through_part(self, states: Ints, column: np.intp, depth: int) -> tuple[Ints, Floats]:
        """One root at a time: a sum of expectations does not mind how their outcomes are paired."""
        nodes = states[:, column]
        here = self.depth[nodes] == depth
        owners, primes, subs = self._elements(nodes, here)
        order = np.argsort(owners, kind="stable")
        owners, primes, subs = owners[order], primes[order], subs[order]
        edges = np.arange(len(owners)) - np.searchsorted(owners, owners)
        following = np.repeat(states[:, None, None, :], edges.max() + 2, axis=2)
        following[..., column] = ZERO
        following[owners, 0, edges, column] = np.where(here[owners], subs, primes)
        chances = np.zeros(following.shape[:3])
        chances[owners, 0, edges] = np.where(here[owners], self.constants[primes], 1.0)
        chances[:, 0, -1] = np.maximum(1 - chances[:, 0].sum(axis=1), 0.0)
        return following, chances

    def _elements(self, nodes: Ints, opened: Bools) -> tuple[Ints, Ints, Ints]:
        """Positions, primes and subs. A node that is not `opened` counts as (itself, ONE)."""
        circuit, closed = self.sdd.circuit, np.flatnonzero(~opened)
        gates = nodes[opened] - circuit.first_gate
        elements = segment_indices(circuit.start, gates)
        owners = np.repeat(np.flatnonzero(opened), circuit.start[gates + 1] - circuit.start[gates])
        return (
            np.concatenate((owners, closed)),
            np.concatenate((circuit.left[elements], nodes[closed])),
            np.concatenate((circuit.right[elements], np.full(len(closed), ONE))),
        )

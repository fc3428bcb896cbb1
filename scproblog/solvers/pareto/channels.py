"""A channel: the automaton under one set of non-negative weights for the terms.

A partial strategy is a vector of weight by class. A *context* is the set of classes that one
assignment of the outside accepts, and every real outside is a non-negative mixture of contexts.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from scproblog.arrays import Bools, Floats, Ints, distinct_rows
from scproblog.circuit.diagram import FULL_CHARGE, Automaton, AutomatonDiagram, Role, Sdd
from scproblog.solvers.search import StalledError

# Bytes for finding one node's contexts, and for holding those of all nodes as numbers.
MOST_WORKING_BYTES, MOST_HELD_BYTES = 1.2e9, 2e9


@dataclass(frozen=True)
class Family:
    """The contexts in which the outside's selectors carry one charge.

    Their weights add up to exactly `mass` if `whole`, and otherwise to no more than that.
    """

    members: Ints  # positions among the node's contexts
    mass: float
    whole: bool


class Channel:
    """Keeps, at each vtree node, only the *live* classes: those that can carry accepted weight."""

    def __init__(
        self, diagram: Sdd | AutomatonDiagram, automaton: Automaton, weights: dict[int, float]
    ) -> None:
        """`weights` are by position among the diagram's roots."""
        self._vtree, self._automaton = diagram.vtree, automaton
        self._tables = [variable.table for variable in diagram.variables]
        selectors = [i for i, v in enumerate(diagram.variables) if v.role is Role.SELECTOR]
        for term, variable in enumerate(selectors[: len(diagram.roots) - 1]):
            self._tables[variable] = np.array([[1.0, weights.get(term, 0.0)]])
        self._upwards(diagram)
        self._downwards()

    def size(self, node: int) -> int:
        return len(self._live[node])

    def leaf_vectors(self, variable: int) -> Floats:
        """Option by live class."""
        return self._tables[variable] @ (
            self._automaton.tables[variable][:, None] == self._live[variable]
        )

    def triples(self, node: int) -> Ints:
        """Three rows of live classes: left, right, and the join's."""
        left, right = self._vtree.children(node)
        position = np.full(self._automaton.class_counts[node], -1)
        position[self._live[node]] = np.arange(self.size(node))
        table = position[self._automaton.tables[node][np.ix_(self._live[left], self._live[right])]]
        return np.vstack((*np.nonzero(table >= 0), table[table >= 0]))

    def contexts(self, node: int) -> Bools:
        """Context by live class."""
        return self._contexts[node][0][:, self._live[node]]

    def context_table(self, child: int, sibling: int) -> Ints:
        """The child's context, by context of the parent and live class of the sibling."""
        columns = np.searchsorted(np.flatnonzero(self._reached[sibling]), self._live[sibling])
        return self._context_tables[child][:, columns]

    def families(self, node: int) -> list[Family]:
        """Contexts that accept nothing are left out, except from the whole family."""
        contexts, whole = self.contexts(node), self._contexts[node][1]
        if not contexts.size:
            return []
        charges = self._charge[node][self._live[node]][np.argmax(contexts, axis=1)]
        partial = contexts.any(axis=1) & ~whole
        return [Family(np.flatnonzero(whole), 1.0, True)] + [
            Family(np.flatnonzero(partial & (charges == c)), self._outside[node][c], False)
            for c in np.unique(charges[partial]).tolist()
        ]

    def _upwards(self, diagram: Sdd | AutomatonDiagram) -> None:
        """Which classes have any weight, which with no selector on, and their charges."""
        self._reached: list[Bools] = []
        self._unselected: list[Bools] = []
        self._charge: list[Ints] = []
        for node, table in enumerate(self._automaton.tables):
            if node < self._vtree.leaf_count:
                reached = self._tables[node].any(axis=0)
                charges = np.arange(len(table)) * diagram.variables[node].charge
                unselected = reached & (charges == 0)
            else:
                left, right = self._vtree.children(node)
                reached = self._reached[left][:, None] & self._reached[right]
                unselected = self._unselected[left][:, None] & self._unselected[right]
                charges = self._charge[left][:, None] + self._charge[right]
            count = self._automaton.class_counts[node]
            self._reached.append(np.bincount(table[reached], minlength=count) > 0)
            self._unselected.append(np.bincount(table[unselected], minlength=count) > 0)
            self._charge.append(np.zeros(count, np.int64))
            self._charge[node][table[reached]] = charges[reached]

    def _downwards(self) -> None:
        """The contexts, each marked whole if no selector outside is on."""
        vtree = self._vtree
        accepted = self._automaton.accepting & self._reached[vtree.root]
        self._contexts = {vtree.root: (accepted[None], np.ones(1, bool))}
        self._context_tables: dict[int, Ints] = {}
        held = 0
        for node in range(vtree.root, vtree.leaf_count - 1, -1):
            contexts, _ = self._contexts[node]
            held += 8 * contexts.size
            if held > MOST_HELD_BYTES:
                raise StalledError(f"{len(contexts):,} contexts are too many")
            (left, right), table = vtree.children(node), self._automaton.tables[node]
            self._contexts[left] = self._child_contexts(node, table.T, left, right)
            self._contexts[right] = self._child_contexts(node, table, right, left)
        self._live = [
            np.flatnonzero(self._contexts[n][0].any(axis=0)) for n in range(vtree.root + 1)
        ]
        self._weigh_charges()

    def _child_contexts(
        self, node: int, table: Ints, child: int, sibling: int
    ) -> tuple[Bools, Bools]:
        contexts, whole = self._contexts[node]
        table = table[self._reached[sibling]]
        if len(contexts) * len(table) * (table.shape[1] + 64) > MOST_WORKING_BYTES:
            raise StalledError(f"{len(contexts):,} contexts are too many")
        rows = (contexts.take(table, axis=1) & self._reached[child]).reshape(-1, table.shape[1])
        marks = (whole[:, None] & self._unselected[sibling][self._reached[sibling]]).ravel()
        keys = np.column_stack((np.packbits(rows, axis=1), marks.view(np.uint8)))
        kept, position = distinct_rows(keys)
        self._context_tables[child] = position.reshape(len(contexts), -1)
        return rows[kept], marks[kept]

    def _weigh_charges(self) -> None:
        """For each charge inside, the total weight of the selections outside that complete it."""
        vtree = self._vtree
        inside: list[dict[int, float]] = []
        for node in range(vtree.root + 1):
            charges = self._charge[node][self._live[node]].tolist()
            masses = dict.fromkeys(charges, 0.0)
            if node < vtree.leaf_count:
                masses.update({c: self._tables[node][0, 1] if c else 1.0 for c in charges})
            else:
                left, right = vtree.children(node)
                for a, left_mass in inside[left].items():
                    for b, right_mass in inside[right].items():
                        if a + b in masses:
                            masses[a + b] += left_mass * right_mass
            inside.append(masses)
        self._outside = {vtree.root: {FULL_CHARGE: 1.0}}
        for node in range(vtree.root, vtree.leaf_count - 1, -1):
            for child, sibling in (vtree.children(node), vtree.children(node)[::-1]):
                outside = self._outside[child] = defaultdict(float)
                for a in inside[child]:
                    for b, mass in inside[sibling].items():
                        outside[a] += mass * self._outside[node].get(a + b, 0.0)

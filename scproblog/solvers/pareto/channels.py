"""A channel: the automaton under one set of non-negative weights for the terms.

A partial strategy is a vector of weight by class. A *context* is the set of classes that one
assignment to the variables outside the subtree accepts, and every completion of a partial strategy
is a non-negative mixture of contexts.

Example: a source feeds town A through line 1, A feeds town B through line 2, and the sum is
3 P(A) + 2 P(B). The subtree holds line 1, which is up with probability p, and A's selector.

    class                          weight      accepted by the context ...
    selected, A has power          3p          "no selector outside", which is whole: mass 1
    unselected, A has power        p           "B selected, line 2 up": mass 2 P(line 2), at most 2

The classes in which A has no power are accepted by no context, so they are not *live*.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np

from scproblog.arrays import Bools, Floats, Ints, distinct_rows
from scproblog.circuit.diagram import FULL_CHARGE, AutomatonDiagram, Role, Sdd
from scproblog.clock import Deadline
from scproblog.solvers.pareto.automaton import Scenario
from scproblog.solvers.pareto.work import spend
from scproblog.solvers.search import StalledError

# Pairs of a context and a class at one join, and bytes for the contexts of all nodes.
MOST_PAIRS, MOST_HELD_BYTES = 5e6, 3e8


@dataclass(frozen=True)
class Family:
    """The contexts in which the selectors outside carry one charge.

    Their weights add up to exactly `mass` if `whole`, and otherwise to no more than that.
    """

    members: Ints  # positions among the node's contexts
    mass: float
    whole: bool


class Channel:
    """Keeps, at each vtree node, only the live classes: those that can carry accepted weight."""

    def __init__(
        self,
        diagram: Sdd | AutomatonDiagram,
        scenario: Scenario,
        weights: dict[int, float],
        deadline: Deadline,
    ) -> None:
        """`weights` are by position among the diagram's roots."""
        self._vtree, self._automaton, self._deadline = diagram.vtree, scenario.automaton, deadline
        self._tables = [variable.table for variable in diagram.variables]
        for variable, state in scenario.states.items():
            self._tables[variable] = np.eye(1, diagram.variables[variable].state_count, state)
        selectors = [i for i, v in enumerate(diagram.variables) if v.role is Role.SELECTOR]
        for term, variable in enumerate(selectors[: len(diagram.roots) - 1]):
            weight = scenario.probability * weights.get(term, 0.0)
            self._tables[variable] = np.array([[1.0, weight]])
        self._upwards(diagram)
        self._downwards()
        self._weigh_charges()

    def size(self, node: int) -> int:
        return len(self._live[node])

    def leaf_vectors(self, variable: int) -> Floats:
        """(option, live class)."""
        return self._tables[variable] @ (
            self._automaton.tables[variable][:, None] == self._live[variable]
        )

    def triples(self, node: int) -> Ints:
        """(3, triple): a live class on the left, one on the right, and the one that they make."""
        left, right = self._vtree.children(node)
        position = np.full(self._automaton.class_counts[node], -1)
        position[self._live[node]] = np.arange(self.size(node))
        table = position[self._automaton.tables[node][self._live[left]][:, self._live[right]]]
        return np.vstack((*np.nonzero(table >= 0), table[table >= 0]))

    def contexts(self, node: int) -> Bools:
        """(context, live class): whether it is accepted."""
        return self._contexts[node][0][:, self._live[node]]

    def context_table(self, child: int, sibling: int) -> Ints:
        """(context of the parent, live class of the sibling): the child's context."""
        columns = np.searchsorted(np.flatnonzero(self._reached[sibling]), self._live[sibling])
        return self._context_tables[child][:, columns]

    def families(self, node: int) -> list[Family]:
        """Contexts that accept nothing are left out, so a family that had one is not whole."""
        contexts, unselected = self.contexts(node), self._contexts[node][1]
        if not contexts.size:
            return []
        charges = self._charge[node][self._live[node]][np.argmax(contexts, axis=1)]
        accepting = contexts.any(axis=1)
        own, others = accepting & unselected, accepting & ~unselected
        families = [Family(np.flatnonzero(own), 1.0, bool(np.all(own == unselected)))] + [
            Family(np.flatnonzero(others & (charges == c)), self._mass[node][c], False)
            for c in set(charges[others].tolist())
        ]
        return [family for family in families if len(family.members)]

    def _upwards(self, diagram: Sdd | AutomatonDiagram) -> None:
        """By node and class: whether it has weight, whether with no selector on, and its charge."""
        self._reached: list[Bools] = []
        self._unselected: list[Bools] = []
        self._charge: list[Ints] = []
        for node, table in enumerate(self._automaton.tables):
            spend(self._deadline, 8, 40 * table.size)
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
        """By node: (context, class), and for each context whether no selector outside is on.

        Where the automaton guesses shared variables, such a context at first also accepts the
        unselected classes that agree with it. One that then accepts nothing contradicts itself,
        and has no part in the family's mass.
        """
        vtree, consistent = self._vtree, self._automaton.consistent
        accepted = self._automaton.accepting | (False if consistent is None else consistent)
        self._contexts = {
            vtree.root: ((accepted & self._reached[vtree.root])[None], np.ones(1, bool))
        }
        self._context_tables: dict[int, Ints] = {}
        self._held = 0
        for node in range(vtree.root, vtree.leaf_count - 1, -1):
            (left, right), table = vtree.children(node), self._automaton.tables[node]
            self._contexts[left] = self._child_contexts(node, table.T, left, right)
            self._contexts[right] = self._child_contexts(node, table, right, left)
        if consistent is not None:
            for node, (contexts, unselected) in self._contexts.items():
                unselected &= contexts.any(axis=1)
                contexts[np.ix_(unselected, self._unselected[node])] = False
        self._live = [
            np.flatnonzero(self._contexts[n][0].any(axis=0)) for n in range(vtree.root + 1)
        ]

    def _child_contexts(
        self, node: int, table: Ints, child: int, sibling: int
    ) -> tuple[Bools, Bools]:
        """One for each context of the parent and class of the sibling, which `table` has first."""
        contexts, unselected = self._contexts[node]
        siblings, classes = self._reached[sibling], self._reached[child]
        table = table[siblings]
        pairs = len(contexts) * len(table)
        if max(pairs, contexts.shape[1] * len(table)) > MOST_PAIRS:
            raise StalledError(f"{len(contexts):,} contexts are too many")
        spend(self._deadline, 15, pairs * (1000 + contexts.shape[1]) + 4 * contexts.size)
        marks = (unselected[:, None] & self._unselected[sibling][siblings]).ravel()
        keys = _fingerprints(contexts, table[:, classes])
        kept, position = distinct_rows(np.column_stack((keys, marks)))
        self._held += 2 * len(kept) * len(classes)
        if self._held > MOST_HELD_BYTES:
            raise StalledError(f"{len(kept):,} contexts are too many")
        self._context_tables[child] = position.reshape(len(contexts), -1).astype(np.int32)
        context, row = np.divmod(kept, len(table))
        return contexts[context[:, None], table[row]] & classes, marks[kept]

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
        self._mass = {vtree.root: {FULL_CHARGE: 1.0}}
        for node in range(vtree.root, vtree.leaf_count - 1, -1):
            for child, sibling in (vtree.children(node), vtree.children(node)[::-1]):
                outside = self._mass[child] = defaultdict(float)
                for a in inside[child]:
                    for b, mass in inside[sibling].items():
                        outside[a] += mass * self._mass[node].get(a + b, 0.0)


def _fingerprints(contexts: Bools, table: Ints) -> Floats:
    """For each context and row of the table, three numbers that stand for `context[row]`.

    Each is an exact sum of random whole numbers, one for each column that is accepted. Different
    sets of columns agree in all three with a chance of about 2^-120.
    """
    (rows, columns), size = table.shape, contexts.shape[1]
    cells = (table * rows + np.arange(rows)[:, None]).ravel()
    tags = _tags(1 << columns.bit_length())[:, :columns]
    sums = [np.bincount(cells, np.tile(each, rows), size * rows) for each in tags]
    return (contexts @ np.stack(sums, axis=1, dtype=float).reshape(size, -1)).reshape(-1, len(tags))


@cache
def _tags(count: int) -> Floats:
    return np.random.default_rng(0).integers(2**53 // count, size=(3, count)).astype(float)

"""Reads equations as a network: arcs between atoms, which independent switches turn on and off."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scproblog.arrays import Bools
from scproblog.circuit.diagram import FULL_CHARGE, Role, Variable
from scproblog.compiler.partition import connected_sets
from scproblog.compiler.plan import Plan
from scproblog.compiler.structure import Group, Structure, guard_variables
from scproblog.program.ground import TRUE

# Beside the atoms: what always holds, and the two goals that a selector can set for its atom.
SOURCE, MUST_HOLD, MUST_FAIL = 0, -1, -2
MOST_STATES, MOST_ATOMS = 4096, 6


@dataclass(frozen=True)
class Arc:
    """In these states of its switch, the head holds if the tail does."""

    tail: int
    head: int
    states: Bools


@dataclass(frozen=True)
class Switch:
    """Variables that guards tie together. Of its states, the first variable's changes slowest."""

    variables: list[int]
    arcs: list[Arc]

    @cached_property
    def atoms(self) -> frozenset[int]:
        return frozenset(end for arc in self.arcs for end in (arc.tail, arc.head) if end > SOURCE)


@dataclass(frozen=True)
class Network:
    """The last variables are selectors, one a formula."""

    variables: list[Variable]
    switches: list[Switch]

    def shape(self, switch: Switch) -> list[int]:
        return [self.variables[variable].state_count for variable in switch.variables]

    def add(self, variable: Variable, arc: Arc) -> None:
        self.switches.append(Switch([len(self.variables)], [arc]))
        self.variables.append(variable)

    @cached_property
    def structure(self) -> Structure:
        """Each switch stands there as one variable."""
        by_atoms: dict[frozenset[int], list[int]] = defaultdict(list)
        for index, switch in enumerate(self.switches):
            by_atoms[switch.atoms].append(index)
        holders = Counter(atom for atoms in by_atoms for atom in atoms)
        link = {atom: index for index, atom in enumerate(holders) if holders[atom] > 1}
        groups = [
            Group(tuple(members), frozenset(link[atom] for atom in atoms if atom in link))
            for atoms, members in by_atoms.items()
        ]
        return Structure(list(map(self._as_variable, self.switches)), tuple(groups), {}, -1)

    def _as_variable(self, switch: Switch) -> Variable:
        choices = sum((self.variables[variable].choices for variable in switch.variables), ())
        return Variable(Role.SWITCHED, np.ones((1, math.prod(self.shape(switch)))), choices)


def read_network(plan: Plan, formulas: Sequence[tuple[int, ...]]) -> Network | None:
    """None unless each formula is a literal, each rule an arc, and nearly each switch an edge."""
    equations = plan.equations
    if not equations.is_linear or set(map(len, formulas)) != {1}:
        return None
    network = Network(list(plan.encoding.variables), [])
    mentioned = guard_variables(equations, plan.encoding)
    switched: dict[int, tuple[Switch, Bools]] = {}
    for tied in connected_sets({guard: own for guard, own in mentioned.items() if own}):
        switch = Switch(sorted(frozenset().union(*map(mentioned.__getitem__, tied))), [])
        if math.prod(network.shape(switch)) > MOST_STATES:
            return None
        network.switches.append(switch)
        truth = _truth(plan, sorted(tied), switch.variables, network.shape(switch))
        switched.update({guard: (switch, states) for guard, states in truth.items()})
    held = {variable for switch in network.switches for variable in switch.variables}
    network.switches.extend(Switch([v], []) for v in range(len(network.variables)) if v not in held)
    for head, guard, body in equations:
        tail = body[0] if body else SOURCE
        if guard == TRUE:
            network.add(Variable(Role.RANDOM, np.ones((1, 1))), Arc(tail, head, np.ones(1, bool)))
        else:
            switch, states = switched[guard]
            switch.arcs.append(Arc(tail, head, states))
    # Where switches serve several copies of a network, SDDs keep the copies apart better.
    sizes = np.array([len(switch.atoms) for switch in network.switches])
    if sizes.max() > MOST_ATOMS or np.sum(sizes > 2) > np.sum(sizes == 2) / 4:
        return None
    for (literal,) in formulas:
        goal = MUST_HOLD if literal > 0 else MUST_FAIL
        selector = Variable(Role.SELECTOR, np.ones((1, 2)), charge=FULL_CHARGE)
        network.add(selector, Arc(equations.roots[abs(literal)], goal, np.array([False, True])))
    return network


def _truth(
    plan: Plan, formulas: list[int], variables: list[int], shape: list[int]
) -> dict[int, Bools]:
    """Each guard's value in each state of their switch. `formulas` has parts first."""
    states = dict(zip(variables, np.indices(shape).reshape(len(shape), -1).tolist(), strict=True))
    truth: dict[int, Bools] = {}
    for formula in formulas:
        if formula in plan.encoding.tests:
            tests = plan.encoding.tests[formula]
            parts = [np.array([state in own for state in states[v]]) for v, own in tests]
        else:
            parts = [truth[part] for part in plan.equations.guards.parts[formula]]
        truth[formula] = np.all(parts, axis=0)
        truth[-formula] = ~truth[formula]
    return truth

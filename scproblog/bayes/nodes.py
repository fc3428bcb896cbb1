"""The nodes of a network or an influence diagram, and the checks that both formats share."""

import graphlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from scproblog.arrays import Floats
from scproblog.errors import InputError, Location
from scproblog.modelling.checks import unknown_name

# Rows are normalised if they sum to 1 within this, as three times 0.33 does.
ROW_TOLERANCE = 0.011
MOST_TABLE_ENTRIES = 10_000_000


class Kind(StrEnum):
    CHANCE = "nature"
    DECISION = "decision"
    UTILITY = "utility"


@dataclass(eq=False)
class Node:
    """A variable. Its table has one axis a parent and a last one for its own states."""

    name: str
    kind: Kind
    states: tuple[str, ...]
    location: Location
    parents: tuple["Node", ...] = ()
    table: Floats = field(default_factory=lambda: np.zeros(0))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(node.states) for node in (*self.parents, self))

    @property
    def atoms(self) -> list[str]:
        return [f"{self.name}={state}" for state in self.states]

    def state_index(self, state: str, location: Location | None = None) -> int:
        if state not in self.states:
            error = unknown_name(f"state of {self.name}", state, self.states)
            raise InputError(error.message, location)
        return self.states.index(state)

    def condition(self, row: Sequence[int]) -> str:
        """The parents' states in a row of the table, such as `rain=yes, wind=no`."""
        pairs = zip(self.parents, row, strict=True)
        return ", ".join(f"{parent.name}={parent.states[state]}" for parent, state in pairs)

    def set_parents(self, parents: Sequence["Node"], location: Location) -> None:
        self.parents = tuple(parents)
        if len({*parents, self}) <= len(parents):
            raise InputError(f"a variable is listed twice in the table of {self.name}", location)
        if any(parent.kind is Kind.UTILITY for parent in parents):
            raise InputError(f"a parent of {self.name} is a utility; remove that arc", location)
        if math.prod(max(2, size) for size in self.shape) > MOST_TABLE_ENTRIES:
            limit = f"{MOST_TABLE_ENTRIES:,} entries"
            raise InputError(f"the table of {self.name} has over {limit}; split it", location)

    def set_table(self, table: Floats, lines: np.ndarray | int) -> None:
        """Check and normalise the rows, which were read on the given lines."""
        if self.kind is Kind.UTILITY:
            self.table = table
            return
        sums, lowest = table.sum(axis=-1), table.min(axis=-1)
        faulty = (np.abs(sums - 1) > ROW_TOLERANCE) | (lowest < 0)
        if faulty.any():
            row = np.unravel_index(np.argmax(faulty), faulty.shape)
            given = f" given {self.condition([int(state) for state in row])}" if row else ""
            fault = f"include {lowest[row]:g}" if lowest[row] < 0 else f"sum to {sums[row]:g}"
            raise InputError(
                f"the probabilities of {self.name}{given} {fault}; "
                "they must be 0 or more and sum to 1",
                Location(self.location.file, int(np.broadcast_to(lines, sums.shape)[row])),
            )
        self.table = table / sums[..., None]

    def numbers(self, words: Sequence[str], count: int, location: Location) -> Floats:
        """Part of the table, as it stands in a file."""
        try:
            values = np.array([float(word) for word in words])
        except ValueError as error:
            raise InputError(f"in the table of {self.name}: {error}", location) from None
        if not np.isfinite(values).all():
            raise InputError(f"the table of {self.name} must hold finite numbers", location)
        if len(values) != count:
            found = f"{len(values)} numbers where it needs {count}"
            raise InputError(f"the table of {self.name} has {found}", location)
        return values


def declare(nodes: dict[str, Node], node: Node) -> None:
    if node.name in nodes:
        raise InputError(f"the variable {node.name} is declared twice; rename one", node.location)
    if not node.states or len(set(node.states)) < len(node.states):
        raise InputError(f"give {node.name} one or more states, all different", node.location)
    nodes[node.name] = node


def find(nodes: Mapping[str, Node], name: str, location: Location | None = None) -> Node:
    if name not in nodes:
        raise InputError(unknown_name("variable", name, nodes).message, location)
    return nodes[name]


def completed(nodes: Mapping[str, Node], file: str) -> list[Node]:
    """The nodes in the file's order, once it is clear that no table is missing and no arc loops."""
    if not nodes:
        raise InputError("the file declares no variables; is it a network?", Location(file))
    for node in nodes.values():
        if node.kind is not Kind.DECISION and not node.table.size:
            raise InputError(f"{node.name} has no table; add one", node.location)
    try:
        graphlib.TopologicalSorter({node: node.parents for node in nodes.values()}).prepare()
    except graphlib.CycleError as error:
        loop = error.args[1]
        arcs = " -> ".join(node.name for node in loop)
        raise InputError(f"the arcs form a cycle ({arcs}); remove one", loop[0].location) from None
    return list(nodes.values())

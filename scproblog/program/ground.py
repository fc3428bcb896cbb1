"""The ground program: numbered nodes and rules, held in arrays.

A *literal* is a node's number, or minus that number for its negation. A node is a coin, a choice
or an atom. An atom holds when the body of one of its rules does, under the least fixpoint; rules
may form cycles, though not through negation.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from scproblog.arrays import Floats, Ints, offsets
from scproblog.errors import Location

UNUSED = 0  # no literal can name node 0
TRUE = 1  # an atom with one empty rule
FALSE = -TRUE

ATOM, COIN, CHOICE = 0, 1, 2
NO_GROUP = -1


@dataclass(frozen=True)
class CoinOrigin:
    """Where a coin came from, in the user's terms."""

    name: str
    location: Location | None = None
    # For `t(_)::`, its position among the program's learnable annotations. Ground instances of
    # one annotation share it.
    parameter: int | None = None


@dataclass(frozen=True, eq=False)
class GroundProgram:
    """Nodes and rules.

    Attributes
    ----------
    kind, probability, group
        One entry a node. Coins are independent, except that at most one coin of a group is true.
        Exactly one choice of a group is taken.
    rule_head, rule_start, rule_body
        Rule r reads `rule_head[r] :- rule_body[rule_start[r]:rule_start[r + 1]]`. Rules are sorted
        by head.
    choice_names
        One name a choice, in node order. A *strategy* is a Boolean array in that order.
    origins
        By node, for the coins that have a name.
    """

    kind: Ints
    probability: Floats
    group: Ints
    rule_head: Ints
    rule_start: Ints
    rule_body: Ints
    choice_names: Sequence[str]
    origins: Mapping[int, CoinOrigin] = field(default_factory=dict)

    @property
    def node_count(self) -> int:
        return len(self.kind)

    @cached_property
    def choices(self) -> Ints:
        """The node of each choice."""
        return np.flatnonzero(self.kind == CHOICE)

    @cached_property
    def first_rule(self) -> Ints:
        """Node n heads the rules `first_rule[n]:first_rule[n + 1]`."""
        return offsets(np.bincount(self.rule_head, minlength=self.node_count))

    @cached_property
    def groups(self) -> dict[int, list[int]]:
        """The nodes of each group."""
        members: dict[int, list[int]] = {}
        nodes = np.flatnonzero(self.group != NO_GROUP)
        for node, group in zip(nodes.tolist(), self.group[nodes].tolist(), strict=True):
            members.setdefault(group, []).append(node)
        return members

    @cached_property
    def choice_groups(self) -> list[Ints]:
        """Each one-of-n decision, as positions in a strategy."""
        return [
            np.searchsorted(self.choices, nodes)
            for nodes in self.groups.values()
            if self.kind[nodes[0]] == CHOICE
        ]

    def rules(self) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Each head with its body, as Python objects: not for programs of millions of rules."""
        body, start = self.rule_body.tolist(), self.rule_start.tolist()
        for rule, head in enumerate(self.rule_head.tolist()):
            yield head, tuple(body[start[rule] : start[rule + 1]])

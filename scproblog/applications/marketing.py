"""Viral marketing: whom to market to, when buying spreads by independent cascade."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from scproblog.applications.application import (
    Application,
    Highlights,
    Total,
    facts,
    require_goal,
    solve_in_time,
    term,
)
from scproblog.applications.network import (
    NODE,
    PROBABILITY,
    Network,
    folded,
    read_network,
    read_nodes,
)
from scproblog.arrays import Floats
from scproblog.clock import NEVER, Deadline
from scproblog.errors import InputError, Location
from scproblog.modelling import Result
from scproblog.tables import Column, Source, is_graph

IN_DEGREE = "in-degree"
PEOPLE = (
    NODE,
    Column("cost", ("costs", "price")),
    Column("value", ("values", "weight", "profit", "utility")),
    Column("eligible", ("candidate", "selectable", "allowed")),
    Column("group", ("groups", "segment")),
    Column("success", probability=True),
)


def viral_marketing(
    edges: Source,
    budget: float | None = None,
    *,
    undirected: bool = False,
    nodes: Source | None = None,
    probability: float | str | None = None,
    success: float | None = None,
    target: float | None = None,
    caps: Mapping[str, float] | None = None,
    **options: Any,
) -> Result:
    """Solve a `ViralMarketing` problem, with the options of `Model.solve`."""
    require_goal(budget=budget, target=target, cap=caps)
    build = partial(
        ViralMarketing,
        edges,
        budget,
        undirected=undirected,
        nodes=nodes,
        probability=probability,
        success=success,
        target=target,
        caps=caps,
    )
    return solve_in_time(build, **options)


class ViralMarketing(Application):
    """The campaign whose buyers are worth most, or the cheapest that reaches a target.

    Parameters
    ----------
    edges
        `source`, `target` and `probability`: the chance that a buyer convinces the other person.
    budget
        The most that the campaign may cost.
    undirected
        Each edge works both ways, with one coin. An undirected graph implies it.
    nodes
        `node`, and any of `cost`, `value`, `eligible`, `group` and `success`. By default, the
        attributes of a graph's nodes.
    probability
        A number for all edges or "in-degree", in place of the table's own.
    success
        The chance that someone who is marketed to buys, where `nodes` gives none. By default 1.
    target
        The expected value to reach at the least cost.
    caps
        For each named group, the most members who may be expected to buy.

    Attributes
    ----------
    buys
        One literal for each of `network.nodes`.
    """

    title = "Viral marketing"

    def __init__(
        self,
        edges: Source,
        budget: float | None = None,
        *,
        undirected: bool = False,
        nodes: Source | None = None,
        probability: float | str | None = None,
        success: float | None = None,
        target: float | None = None,
        caps: Mapping[str, float] | None = None,
        deadline: Deadline = NEVER,
    ) -> None:
        success = _chance(1.0 if success is None else success, "the chance of success")
        network, self._chances = _influence(edges, undirected, probability, deadline)
        nodes = edges if nodes is None and is_graph(edges) else nodes
        network, people = read_nodes(network, nodes, PEOPLE, deadline)
        table = people.table
        eligible = people.by_node(table.flags("eligible", True), "eligible" not in table)
        self._candidates = np.flatnonzero(eligible)
        if not eligible.any():
            raise InputError("nobody is eligible; mark someone with yes", Location(table.origin))
        self._names = list(compress(network.nodes, eligible))
        costs = people.by_node(table.numbers("cost", 1, lowest=0), 1.0)[eligible]
        chances = table.probabilities("success") if "success" in table else success
        self._success = people.by_node(chances, success)[eligible]
        self._values = people.by_node(table.numbers("value", 1), 1.0)
        groups = list(map(folded, table.text("group").tolist())) if "group" in table else ""
        self._groups = people.by_node(groups, "")

        super().__init__(network, self._names, costs)
        self.buys = self.model.atoms(len(network.nodes))
        self._state_cascade()
        self._aim(
            Total(
                "expected value", self._values @ self.buys, "buys(P) => Value :- person(P, Value)."
            ),
            Total("cost", costs @ self.decisions, "marketed(P) => Cost :- candidate(P, Cost, _)."),
            budget,
            target,
        )
        for group, cap in (caps or {}).items():
            self._cap(str(group), cap)

    def _state_cascade(self) -> None:
        model, marketed, buyers = self.model, self.decisions, self.buys[self._candidates]
        sure = self._success == 1
        model.rules(buyers[sure], marketed[sure])
        model.rules(buyers[~sure], marketed[~sure], model.facts(self._success[~sure]))
        self._spread(self.buys, model.facts(self._chances))
        model.query(self.buys, self.network.nodes)

    def _cap(self, group: str, cap: float) -> None:
        members = self._groups == folded(group)
        if not group or not members.any():
            known = ", ".join(sorted(set(self._groups) - {""})[:10])
            advice = f"the groups are {known}" if known else "give the nodes a column `group`"
            raise InputError(f"nobody is in the group {group!r}; {advice}")
        element = f"buys(P) => 1 :- belongs(P, {term(folded(group))})."
        self._bound(
            f"cap:{group}", Total("expected buyers", self.buys[members].sum(), element), upper=cap
        )

    def highlights(self, result: Result) -> Highlights:
        return Highlights(
            self._node_probabilities(result),
            "probability of buying",
            "marketed to",
            chosen_nodes=self._candidates[self._taken(result, self._names)],
        )

    def _rules(self) -> Iterator[str]:
        yield "% Viral marketing: buying spreads along ties, each of which works or not, once.\n"
        yield "?::marketed(P) :- candidate(P, _, _)."
        if (self._success == 1).all():
            yield "buys(P) :- marketed(P)."
        else:
            yield "Success::responds(P) :- candidate(P, _, Success)."
            yield "buys(P) :- marketed(P), responds(P)."
        yield "Chance::convinces(P, Q) :- tie(P, Q, Chance)."
        yield "buys(Q) :- convinces(P, Q), buys(P)."
        if not self.network.directed:
            yield "buys(P) :- convinces(P, Q), buys(Q)."
        yield "query(buys(P)) :- person(P, _)."

    def _facts(self) -> Iterator[str]:
        nodes, grouped = self.network.nodes, self._groups != ""
        yield from facts("person", Person=nodes, Value=self._values)
        yield from facts("candidate", Person=self._names, Cost=self.costs, Success=self._success)
        if grouped.any():
            yield from facts(
                "belongs", Person=compress(nodes, grouped), Group=self._groups[grouped]
            )
        yield from facts("tie", **self.network.end_names(), Chance=self._chances)


def _influence(
    edges: Source, undirected: bool, probability: float | str | None, deadline: Deadline
) -> tuple[Network, Floats]:
    """The network and each edge's probability."""
    if probability is None:
        network = read_network(edges, [PROBABILITY], undirected, deadline)
        advice = f"add it, or give one probability or {IN_DEGREE} for all edges (--probability)"
        return network, network.table.probabilities("probability", advice)
    if probability != IN_DEGREE:
        probability = _chance(probability, f"the probability, unless it is {IN_DEGREE},")
    network = read_network(edges, [replace(PROBABILITY, ignored=True)], undirected, deadline)
    if not isinstance(probability, str):
        return network, np.full(len(network.source), probability)
    # The two directions of an edge have different probabilities, so each needs its own coin.
    tails, heads = map(np.concatenate, zip(*network.directions(), strict=True))
    return replace(network, source=tails, target=heads, directed=True), 1 / np.bincount(heads)[
        heads
    ]


def _chance(value: Any, what: str) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise InputError(f"{what} must be a number from 0 to 1, not {value!r}")
    return float(value)

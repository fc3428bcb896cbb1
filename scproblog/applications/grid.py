"""Grid reliability: which lines to strengthen, so that most demand stays connected."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from scproblog.applications.application import (
    Application,
    Highlights,
    Total,
    facts,
    require_goal,
    solve_in_time,
)
from scproblog.applications.network import (
    EDGE_NAME,
    NODE,
    NodeTable,
    read_network,
    read_nodes,
)
from scproblog.arrays import Bools, Floats
from scproblog.clock import NEVER, Deadline
from scproblog.errors import InputError, Location
from scproblog.modelling import Result
from scproblog.notation import YES_OR_NO
from scproblog.tables import Column, Source, is_graph

LINES = (
    Column(
        "before",
        ("probability", "p", "survival", "p_before", "probability_before", "survival_before"),
        probability=True,
    ),
    Column(
        "after",
        ("strengthened", "reinforced", "p_after", "probability_after", "survival_after"),
        probability=True,
    ),
    Column("cost", ("costs", "price")),
    EDGE_NAME,
)
BUSES = (
    NODE,
    Column("producer", ("is_producer", "generator", "role", "type", "kind")),
    Column("demand", ("load", "weight", "value")),
)
_ROLES = {**YES_OR_NO, "producer": True, "generator": True, "consumer": False, "load": False}


def grid_reliability(
    lines: Source,
    nodes: Source | None = None,
    budget: float | None = None,
    *,
    target: float | None = None,
    **options: Any,
) -> Result:
    """Solve a `GridReliability` problem, with the options of `Model.solve`."""
    require_goal(budget=budget, target=target)
    return solve_in_time(partial(GridReliability, lines, nodes, budget, target=target), **options)


class GridReliability(Application):
    """The lines to strengthen so that the most demand is expected to reach a producer.

    Parameters
    ----------
    lines
        `source`, `target`, the chance of survival `before` and `after` strengthening, and
        optionally `cost` and `name`. Lines work both ways.
    nodes
        `node`, `producer` and optionally `demand`. By default, the attributes of a graph's nodes.
    budget
        The most that strengthening may cost.
    target
        The expected demand to serve at the least cost.

    Attributes
    ----------
    powered
        One literal for each of `network.nodes`.
    """

    title = "Grid reliability"

    def __init__(
        self,
        lines: Source,
        nodes: Source | None = None,
        budget: float | None = None,
        *,
        target: float | None = None,
        deadline: Deadline = NEVER,
    ) -> None:
        if nodes is None and not is_graph(lines):
            raise InputError("a grid needs a table of nodes that says which are producers")
        # Two circuits on one route are often alike, so a repeated row is not taken for one line.
        network = read_network(lines, LINES, True, deadline, merge_repeats=False)
        table = network.table
        self._before, self._after = table.probabilities("before"), table.probabilities("after")
        table.refuse(self._after < self._before, "after", "is below the probability before")
        network, buses = read_nodes(network, lines if nodes is None else nodes, BUSES, deadline)
        producers, self._demand = _producers_and_demand(buses)
        self._producers = np.flatnonzero(producers)

        super().__init__(network, network.edge_names, table.numbers("cost", 1, lowest=0))
        self.powered = self.model.atoms(len(network.nodes))
        self._state_supply()
        self._aim(
            Total(
                "expected demand served",
                self._demand @ self.powered,
                "powered(N) => Demand :- node(N, Demand).",
            ),
            Total(
                "cost",
                self.costs @ self.decisions,
                "strengthen(L) => Cost :- line(L, _, _, _, _, Cost).",
            ),
            budget,
            target,
        )

    def _state_supply(self) -> None:
        model, before, after = self.model, self._before, self._after
        # The share of the failures that strengthening prevents.
        rescue = (after - before) / np.where(before < 1, 1 - before, 1)
        up = model.atoms(len(before))
        model.rules(up, model.facts(before))
        model.rules(up, self.decisions, model.facts(rescue))
        model.rules(self.powered[self._producers])
        self._spread(self.powered, up)
        model.query(self.powered, self.network.nodes)

    def highlights(self, result: Result) -> Highlights:
        return Highlights(
            self._node_probabilities(result),
            "probability of having power",
            "strengthened",
            chosen_edges=self._taken(result, self.network.edge_names),
            sources=self._producers,
            source_label="producer",
        )

    def _rules(self) -> Iterator[str]:
        yield "% Grid reliability: a node has power if lines that are up join it to a producer.\n"
        yield "?::strengthen(L) :- line(L, _, _, _, _, _)."
        yield "Before::survives(L) :- line(L, _, _, Before, _, _)."
        yield "% Strengthening prevents just enough failures to raise survival to After."
        yield "Share::rescued(L) :- line(L, _, _, Before, After, _), rescue(Before, After, Share)."
        yield "rescue(B, A, Share) :- B < 1, Share is (A - B) / (1 - B)."
        yield "up(L) :- survives(L)."
        yield "up(L) :- strengthen(L), rescued(L)."
        yield "powered(N) :- producer(N)."
        yield "powered(N) :- line(L, M, N, _, _, _), up(L), powered(M)."
        yield "powered(N) :- line(L, N, M, _, _, _), up(L), powered(M)."
        yield "query(powered(N)) :- node(N, _)."

    def _facts(self) -> Iterator[str]:
        network = self.network
        yield from facts("producer", Node=map(network.nodes.__getitem__, self._producers))
        yield from facts("node", Node=network.nodes, Demand=self._demand)
        yield from facts(
            "line",
            Name=network.edge_names,
            **network.end_names(),
            Before=self._before,
            After=self._after,
            Cost=self.costs,
        )


def _producers_and_demand(buses: NodeTable) -> tuple[Bools, Floats]:
    """Without a column of demand, every node but a producer counts 1."""
    table = buses.table
    roles = _ROLES | dict.fromkeys(("junction", "substation") if "demand" in table else (), False)
    produces = table.flags("producer", False, roles)
    if not produces.any():
        cause = "no node is a producer; mark those that are with yes in a column `producer`"
        raise InputError(cause, Location(table.origin))
    producers = buses.by_node(produces, False)
    if "demand" not in table:
        return producers, (~producers).astype(float)
    stated = ~(produces & table.is_empty("demand"))
    demand = np.zeros(len(table))
    demand[stated] = table.select(stated).numbers("demand", 0, lowest=0)
    return producers, buses.by_node(demand, 0.0)

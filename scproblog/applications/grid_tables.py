"""A grid's tables of lines and of nodes."""

from dataclasses import replace

import numpy as np

from scproblog.applications.edges import EDGE_NAME, edge_columns
from scproblog.applications.network import Network
from scproblog.applications.nodes import NODE, NodeTable
from scproblog.applications.parts import AFTER, BEFORE, COST, UPGRADE, Upgrades, read_upgrades
from scproblog.arrays import Bools, Floats
from scproblog.errors import InputError, Location
from scproblog.tables import Column, Table

LINES = edge_columns(BEFORE, AFTER, COST, EDGE_NAME, UPGRADE, directed=False)
BUSES = (
    NODE,
    Column("producer", ("is_producer", "generator", "role", "type", "kind")),
    Column("demand", ("load", "weight", "value")),
    replace(BEFORE, aliases=tuple(a for a in BEFORE.aliases if a != "p")),  # a bus's P is power
    AFTER,
    COST,
    UPGRADE,
)
_ROLES = {"producer": True, "generator": True, "consumer": False, "load": False}


def read_lines(rows: Network) -> tuple[Network, Floats, Upgrades]:
    """Two circuits on one route are often alike, so a repeated row is not taken for one line."""
    table, routes = rows.table, rows.route_keys()
    first = table.first_rows(table.names("name").codes if "name" in table else routes)
    is_first = first == np.arange(len(first))
    if "before" in table:
        table.refuse(
            table.is_empty("before"), "before", "is empty; write 0 for a line not yet built"
        )
    before, line = table.probabilities("before"), (np.cumsum(is_first) - 1)[first]
    what = "name" if "name" in table else "edge"
    upgrades = read_upgrades(table, line, before, what, "give parallel lines a `name` each")
    table.refuse_changes(routes, first, "this line other ends; correct them, or rename one")
    return rows.select(is_first), before[is_first], upgrades


def read_buses(buses: NodeTable) -> tuple[Bools, Floats, Floats, Upgrades]:
    """Producers, demand, survival and upgrades. Without a `demand`, each consumer counts 1."""
    table = buses.table
    before = np.nan_to_num(table.where_filled("before", Table.probabilities), nan=1.0)
    priced = table if "after" in table else table.without("cost", "upgrade")
    upgrades = read_upgrades(priced, buses.nodes, before, "node", "keep one row")
    roles = _ROLES | dict.fromkeys(("junction", "substation") if "demand" in table else (), False)
    produces = table.flags("producer", False, roles)
    if not produces.any():
        cause = "no node is a producer; mark those that are with yes in a column `producer`"
        raise InputError(cause, Location(table.origin))
    demand = np.zeros(len(table)) if "demand" in table else (~produces).astype(float)
    if "demand" in table:
        stated = ~(produces & table.is_empty("demand"))
        demand[stated] = table.select(stated).numbers("demand", 0, lowest=0)
    for values in (produces, demand):
        cause = "this node another role or demand; repeat them in each of its rows"
        table.refuse_changes(values, table.first_rows(buses.nodes), cause)
    demand = buses.by_node(demand, 0.0 if "demand" in table else 1.0)
    return buses.by_node(produces, False), demand, buses.by_node(before, 1.0), upgrades

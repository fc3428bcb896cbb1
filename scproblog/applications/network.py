"""A network as arrays, read from a table of edges."""

import json
import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scproblog.arrays import Bools, Ints
from scproblog.clock import Deadline
from scproblog.errors import InputError, Location
from scproblog.tables import Column, Source, Table, is_graph, read_table

MOST_ARCS = 25_000_000  # an undirected edge is two

SOURCE = Column(
    "source",
    ("from", "src", "node1", "node_1", "from_node", "fromnodeid", "from_bus"),
    key=True,
)
TARGET = Column(
    "target", ("to", "dst", "node2", "node_2", "to_node", "tonodeid", "to_bus"), key=True
)
PROBABILITY = Column("probability", ("prob", "p", "chance", "probabilities"), probability=True)
EDGE_NAME = Column("name", ("id", "edge", "line"))
NODE = Column("node", ("name", "id", "person", "bus"), key=True)

_NEEDS_QUOTES = re.compile(r'--|->|"')
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Network:
    """Edge e joins `nodes[source[e]]` to `nodes[target[e]]` and is row e of `table`."""

    nodes: list[str]
    source: Ints
    target: Ints
    directed: bool
    table: Table

    @cached_property
    def edge_names(self) -> list[str]:
        if "name" in self.table:
            return self.table.text("name").tolist()
        return self.pair_names(self.source, self.target)

    def pair_names(self, sources: Ints, targets: Ints) -> list[str]:
        """`a -> b` or `a -- b`. A name that could be mistaken for either is put in quotes."""
        names = [
            json.dumps(name, ensure_ascii=False) if _NEEDS_QUOTES.search(name) else name
            for name in self.nodes
        ]
        link = "->" if self.directed else "--"
        pairs = zip(sources.tolist(), targets.tolist(), strict=True)
        return [f"{names[source]} {link} {names[target]}" for source, target in pairs]

    def directions(self) -> list[tuple[Ints, Ints]]:
        """The tails and heads of all edges, once for each way in which they can be crossed."""
        forwards = [(self.source, self.target)]
        return forwards if self.directed else [*forwards, (self.target, self.source)]

    def require_room(self, copies: int = 1) -> None:
        """Refuse a model that no solver takes, before it is built."""
        arcs = copies * len(self.source) * len(self.directions())
        if arcs > MOST_ARCS:
            cause = (
                f", with a copy of the network for each of the {copies:,} nodes that start pairs"
            )
            raise InputError(
                f"the model would have {arcs:,} arcs{cause * (copies > 1)}, past the limit of "
                f"{MOST_ARCS:,}; keep the part that matters",
                Location(self.table.origin),
            )

    def end_names(self) -> dict[str, Iterator[str]]:
        return {
            "From": map(self.nodes.__getitem__, self.source),
            "To": map(self.nodes.__getitem__, self.target),
        }

    def find(self, table: Table, column: str) -> Ints:
        """The node that each row names."""
        nodes = self.positions(table, column)
        table.refuse(nodes < 0, column, f"is no node of {self.table.origin}; check its spelling")
        return nodes

    def positions(self, table: Table, column: str) -> Ints:
        """The node that each row names, or -1."""
        names = table.names(column)
        return pd.Index(self.nodes, dtype=object).get_indexer(names.distinct)[names.codes]

    def select(self, edges: Bools) -> "Network":
        if edges.all():
            return self
        return Network(
            self.nodes,
            self.source[edges],
            self.target[edges],
            self.directed,
            self.table.select(edges),
        )


@dataclass(frozen=True, eq=False)
class NodeTable:
    """Row r of `table` describes node `nodes[r]` of a network of `size` nodes."""

    table: Table
    nodes: Ints
    size: int

    def by_node(self, values: Any, default: Any) -> np.ndarray:
        """Spread a column over the nodes. Those that the table leaves out get `default`."""
        spread = np.full(self.size, default, object if isinstance(default, str) else None)
        spread[self.nodes] = values
        return spread


def read_nodes(
    network: Network, source: Source | None, columns: Sequence[Column], deadline: Deadline
) -> tuple[Network, NodeTable]:
    """The table can add nodes without edges only if it has all others, which rules out a typo."""
    rows = pd.DataFrame(columns=["node"]) if source is None else source
    table = read_table(rows, columns, name="nodes", deadline=deadline)
    names = table.names("node")
    _refuse_repeats(table, names.codes, "this node", "keep one row")
    nodes = network.positions(table, "node")
    new = nodes < 0
    if np.count_nonzero(~new) < len(network.nodes):
        network.find(table, "node")
    totals = names.where([bool(_TOTAL.fullmatch(name)) for name in names.distinct])
    table.refuse(new & totals, "node", "has no edges and looks like a row of totals; remove it")
    nodes[new] = len(network.nodes) + np.arange(np.count_nonzero(new))
    network = replace(network, nodes=network.nodes + names[new].tolist())
    return network, NodeTable(table, nodes, len(network.nodes))


def read_network(
    edges: Source,
    columns: Sequence[Column],
    undirected: bool,
    deadline: Deadline,
    merge_repeats: bool = True,
) -> Network:
    """Read edges whose `columns` follow the source and the target.

    Self-loops are dropped, as they connect nothing. Edges with names of their own may run in
    parallel. Otherwise a repeat with the same values is one edge if `merge_repeats`, and any
    other repeat is an error.
    """
    table = read_table(edges, [SOURCE, TARGET, *columns], name="edges", deadline=deadline)
    if not len(table):
        raise InputError("the table has no edges", Location(table.origin))
    nodes, source, target = _number_nodes(table)
    table = table.without("source", "target")
    for column in columns:
        if column.probability and column.name in table:
            table.probabilities(column.name)  # also in the rows that are about to be dropped
    directed = not undirected
    if is_graph(edges):
        directed &= edges.is_directed()
        merge_repeats &= not edges.is_multigraph()
    network = Network(nodes, source, target, directed, table)
    network.require_room()
    _refuse_unknown_header(network)
    _warn_of_lookalikes(network)
    if is_graph(edges):
        network, _ = read_nodes(network, edges, [NODE], deadline)
    if (source == target).all():
        raise InputError("the table has no edges but self-loops", Location(table.origin))
    network = network.select(source != target)
    if "name" in table:
        _refuse_repeats(network.table, network.table.names("name").codes, "this name", "rename one")
        return network
    return _without_repeats(network, merge_repeats, EDGE_NAME in columns)


def _number_nodes(table: Table) -> tuple[list[str], Ints, Ints]:
    """Nodes are numbered as they first appear among the sources, then among the targets."""
    ends = [table.names("source").compact(), table.names("target").compact()]
    for decimals, whole in (ends, ends[::-1]):
        if all(re.fullmatch(r"\d+\.0", name) for name in decimals.distinct) and all(
            name.isdigit() for name in whole.distinct
        ):
            raise table.error(
                0,
                f"one end of each edge is written like {decimals.distinct[0]} and the other like "
                f"{whole.distinct[0]}, so the two never match; write all names one way",
            )
    numbers, nodes = pd.factorize(np.array(ends[0].distinct + ends[1].distinct, object))
    sources, targets = np.split(numbers.astype(np.int32), [len(ends[0].distinct)])
    return nodes.tolist(), sources[ends[0].codes], targets[ends[1].codes]


def _refuse_unknown_header(network: Network) -> None:
    """Over two columns of names, a header can be told from an edge only by touching no other."""
    table = network.table
    if table.headings or len(table) < 3 or "probability" in table:
        return
    first = [network.source[0], network.target[0]]
    names = [network.nodes[node] for node in first]
    touched = np.isin(network.source[1:], first).any() or np.isin(network.target[1:], first).any()
    if not touched and not any(name.isdigit() for name in names):
        raise table.error(
            0,
            f"{names[0]!r} and {names[1]!r} may be headings or an edge apart from all others; "
            "start the file with the header source, target",
        )


def folded(name: str) -> str:
    """A name without the differences that a reader overlooks."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _warn_of_lookalikes(network: Network) -> None:
    """Names stay as typed, but `Ada` beside `ADA` or `Ada.` is more often a slip than not."""
    seen: dict[str, int] = {}
    for node, name in enumerate(network.nodes):
        if name.isascii() and name.isdigit():
            continue
        other = seen.setdefault(folded(name), node)
        if other != node:
            row = int(((network.source == node) | (network.target == node)).argmax())
            logging.getLogger("scproblog").warning(
                "%s: warning: %r and %r are two nodes; if they are one, spell them alike",
                network.table.location(row),
                name,
                network.nodes[other],
            )
            return


def _without_repeats(network: Network, merge: bool, takes_names: bool) -> Network:
    table, tail, head = network.table, network.source, network.target
    if not network.directed:
        tail, head = np.minimum(tail, head), np.maximum(tail, head)
    keys = tail.astype(np.int64) * len(network.nodes) + head
    if np.diff(np.sort(keys)).all():
        return network
    remedy = "keep one row" + ", or give parallel ones a `name` each" * takes_names
    if not merge:
        _refuse_repeats(table, keys, "this edge", remedy)
    first = _first_rows(keys)
    if "probability" in table:
        chances = table.probabilities("probability")
        if (differs := chances != chances[first]).any():
            row = int(differs.argmax())
            earlier = table.place(int(first[row]))
            raise table.error(row, f"{earlier} gives this edge another probability; {remedy}")
    return network.select(first == np.arange(len(first)))


def _first_rows(keys: Ints) -> Ints:
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def _refuse_repeats(table: Table, keys: Ints, what: str, remedy: str) -> None:
    first = _first_rows(keys)
    if (repeated := first != np.arange(len(first))).any():
        row = int(repeated.argmax())
        raise table.error(row, f"{table.place(int(first[row]))} has {what} already; {remedy}")

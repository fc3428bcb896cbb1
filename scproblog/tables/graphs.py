"""Graphs, from networkx or from the files that they are published in, as edges and nodes."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd

from scproblog.errors import InputError, Location
from scproblog.files import Kind, kinds
from scproblog.tables.loading import MOST_ROWS, load, too_large
from scproblog.tables.table import cell_text

if TYPE_CHECKING:
    import networkx as nx

MOST_GRAPH_BYTES = 200_000_000  # networkx holds some twenty times as much
SIDES = ("left ", "right ")  # a bipartite network numbers each side from 1

_PAJEK_SECTION = re.compile(r"^[ \t]*\*(\w+)(.*)", re.MULTILINE)


class Graph(Protocol):
    """What is needed of a networkx graph, so that networkx need not be imported."""

    nodes: Any
    edges: Any

    def is_directed(self) -> bool: ...
    def is_multigraph(self) -> bool: ...


@dataclass(frozen=True, eq=False)
class GraphRows:
    """Edge e joins `ends[0][e]` to `ends[1][e]`. The index of `nodes` holds their names.

    Attributes
    ----------
    edges, nodes
        One column an attribute.
    parallel
        A repeated edge is meant as another edge.
    kind
        Of the file, if there is one.
    """

    origin: str
    ends: tuple[pd.Categorical, pd.Categorical]
    edges: pd.DataFrame
    nodes: pd.DataFrame
    directed: bool
    parallel: bool = False
    kind: Kind | None = None


def graph_rows(graph: Graph, origin: str) -> GraphRows:
    names = [cell_text(node) for node in graph.nodes]
    if len(set(names)) < len(names):
        raise InputError("two nodes of the graph print alike; relabel one", Location(origin))
    edges = list(graph.edges(data=True))
    tails, heads = ([cell_text(edge[end]) for edge in edges] for end in (0, 1))
    labels = [f"{tail}, {head}" for tail, head in zip(tails, heads, strict=True)]
    return GraphRows(
        origin,
        (pd.Categorical(tails), pd.Categorical(heads)),
        pd.DataFrame([edge[-1] for edge in edges], index=labels),
        pd.DataFrame([attributes for _, attributes in graph.nodes(data=True)], index=names),
        graph.is_directed(),
        graph.is_multigraph(),
    )


def read_graph(file: str, kind: Kind) -> GraphRows:
    try:
        if kind is kinds.MATRIX_MARKET:
            return _matrix(file)
        graph = _READERS[kind](load(file, MOST_GRAPH_BYTES).decode())
    except InputError:
        raise
    except Exception as error:  # the libraries let every kind out for a faulty file
        cause = " ".join(str(error).split())[:200] or "it ends too soon"
        raise InputError(
            f"cannot read this as {kind.name} ({cause}); correct it, or export it again",
            Location(file),
        ) from error
    rows = graph_rows(graph, file)
    # Exporters number all edges, which says less than their ends unless edges run in parallel.
    edges = rows.edges if rows.parallel else rows.edges.drop(columns="id", errors="ignore")
    return replace(rows, edges=edges, parallel=False, kind=kind)


def _matrix(file: str) -> GraphRows:
    from io import BytesIO

    from scipy import io, sparse

    content = load(file) + b"\n"
    height, width, entries, _, field, symmetry = io.mminfo(BytesIO(content))
    if max(height, width, entries) > MOST_ROWS:
        raise too_large(file)
    matrix = sparse.coo_array(io.mmread(BytesIO(content)))
    kept = (matrix.row >= matrix.col) | (symmetry == "general")  # SciPy has mirrored the others
    sides = {"": height} if height == width else dict(zip(SIDES, (height, width), strict=True))
    names = [f"{side}{number + 1}" for side, size in sides.items() for number in range(size)]
    tails, heads = matrix.row[kept], matrix.col[kept] + (len(names) - width)
    weights = {} if field == "pattern" else {"weight": np.real(matrix.data[kept]).astype(float)}
    return GraphRows(
        file,
        (pd.Categorical.from_codes(tails, names), pd.Categorical.from_codes(heads, names)),
        pd.DataFrame(weights, index=pd.RangeIndex(1, len(tails) + 1)),
        pd.DataFrame(index=names),
        directed=symmetry == "general" and height == width,
    )


def _graphml(text: str) -> "nx.Graph":
    import networkx as nx

    return _with_defaults(nx.parse_graphml(text.lstrip()))


def _gexf(text: str) -> "nx.Graph":
    from io import StringIO

    import networkx as nx

    return _with_defaults(nx.read_gexf(StringIO(text.lstrip())))


def _with_defaults(graph: "nx.Graph") -> "nx.Graph":
    for part, items in (("node", graph.nodes(data=True)), ("edge", graph.edges(data=True))):
        for *_, attributes in items:
            attributes |= graph.graph.get(f"{part}_default", {}) | attributes
    return graph


def _gml(text: str) -> "nx.Graph":
    """Published files repeat edges without saying so, and may lack labels or repeat them."""
    import networkx as nx

    graph = nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), None)
    labels = nx.get_node_attributes(graph, "label")
    return nx.relabel_nodes(graph, labels) if len(set(labels.values())) == len(graph) else graph


def _pajek(text: str) -> "nx.Graph":
    """networkx reads all that follows a first section of edges as more of it, so it gets one each.

    It also wants a line for every vertex, and would join vertices that share a label.
    """
    import networkx as nx

    _, *parts = _PAJEK_SECTION.split(text)
    sections = [
        (title.lower(), rest, [line for line in body.splitlines() if line.strip()[:1] not in "%"])
        for title, rest, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]
    ((size, listed),) = [(int(s[1].split()[0]), s[2]) for s in sections if s[0] == "vertices"]
    if size > MOST_GRAPH_BYTES // 100:
        raise ValueError(f"{size:,} vertices are too many")
    given = {line.split()[0]: line for line in listed if len(line.split()) > 1}
    vertices = [given.get(str(n), f"{n} {n}") for n in range(1, size + 1)]
    graph = nx.MultiDiGraph(nx.parse_pajek([f"*vertices {size}", *vertices]))
    if len(graph) < size:
        raise ValueError("two vertices have the same label")
    for title, _, lines in sections:
        if title in ("edgeslist", "arcslist"):
            lines = [f"{tail} {head}" for tail, *heads in map(str.split, lines) for head in heads]
        if title.startswith(("edges", "arcs", "matrix")):
            part = nx.parse_pajek([f"*vertices {size}", *vertices, f"*{title}", *lines])
            graph.add_edges_from(part.edges(data=True), directed=not title.startswith("edges"))
    if len(graph) > size:
        raise ValueError(f"an edge names a vertex other than 1 to {size}")
    return graph


def _edge_list(text: str) -> "nx.Graph":
    import networkx as nx

    lines: Iterable[str] = [line for line in text.splitlines() if not re.match(r"#(\s|$)", line)]
    delimiter = "," if re.search(r",\{", text) else "\t" if "\t{" in text else None
    return nx.parse_edgelist(lines, None, delimiter, nx.MultiDiGraph)


_READERS: dict[Kind, Callable[[str], "nx.Graph"]] = {
    kinds.GRAPHML: _graphml,
    kinds.GEXF: _gexf,
    kinds.GML: _gml,
    kinds.PAJEK: _pajek,
    kinds.NETWORKX_EDGES: _edge_list,
}

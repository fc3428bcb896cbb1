"""Turns any source of rows into a table."""

import os
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias, TypeGuard

import numpy as np
import pandas as pd

from scproblog.clock import NEVER, Deadline
from scproblog.errors import InputError, Location
from scproblog.files import StrPath
from scproblog.tables import delimited
from scproblog.tables.columns import Column, locate
from scproblog.tables.table import Cells, Table, as_text, cell_text


class Graph(Protocol):
    """What is needed of a networkx graph, so that networkx need not be installed."""

    nodes: Any
    edges: Any

    def is_directed(self) -> bool: ...
    def is_multigraph(self) -> bool: ...


Source: TypeAlias = StrPath | pd.DataFrame | Graph


def is_graph(source: object) -> TypeGuard[Graph]:
    return hasattr(type(source), "is_directed")


def read_table(
    source: Source,
    columns: Sequence[Column] | None = None,
    *,
    name: str = "table",
    deadline: Deadline = NEVER,
) -> Table:
    """Read a text file, which may be gzipped, a DataFrame or a networkx graph.

    Parameters
    ----------
    columns
        The columns to look for; others are ignored. Without them, the table must have a header
        and all its columns are kept under their own headings. A graph gives its nodes for one
        key column and its edges for two, with their attributes.
    name
        What errors call a source that is not a file.
    """
    if isinstance(source, str | os.PathLike):
        table = delimited.read_delimited(source, columns, deadline)
    elif isinstance(source, pd.DataFrame):
        table = _from_frame(source, columns, name)
    elif is_graph(source) and columns:
        table = _from_frame(_graph_frame(source, columns, name), columns, name)
    else:
        raise InputError(
            f"{name} must be a path, a DataFrame or a networkx graph, not {type(source).__name__}"
        )
    return table.without(*(column.name for column in columns or () if column.ignored))


def _from_frame(frame: pd.DataFrame, columns: Sequence[Column] | None, name: str) -> Table:
    if len(frame) > delimited.MOST_ROWS:
        raise delimited.too_large(name)
    if frame.index.name is not None and frame.index.name not in frame and columns:
        frame = frame.assign(**{str(frame.index.name): frame.index})
    headings = [cell_text(heading) for heading in frame.columns]
    if columns and list(frame.columns) == list(range(len(headings))):
        headings[: len(columns)] = [column.name for column in columns[: len(headings)]]
    positions = locate(columns, headings, Location(name))
    cells = {column: _cells(frame.iloc[:, position]) for column, position in positions.items()}
    return Table(name, cells, frame.index, {key: headings[i] for key, i in positions.items()})


def _cells(values: pd.Series) -> Cells:
    if values.dtype.kind == "f":
        return values.to_numpy(np.float64, na_value=np.nan)
    return as_text(values)


def _graph_frame(graph: Graph, columns: Sequence[Column], name: str) -> pd.DataFrame:
    """Only the attributes that name a column, since a graph's others are no misspelt headings."""
    if len({cell_text(node) for node in graph.nodes}) < len(graph.nodes):
        raise InputError("two nodes of the graph print alike; relabel one", Location(name))
    keys = [column.name for column in columns if column.key]
    items = list(graph.edges(data=True) if len(keys) > 1 else graph.nodes(data=True))
    ends = [[cell_text(node) for node in item[:-1]] for item in items]
    frame = pd.DataFrame([item[-1] for item in items], index=[", ".join(end) for end in ends])
    known = [
        attribute
        for attribute in frame.columns
        if any(column.answers_to(str(attribute)) and not column.key for column in columns)
    ]
    return frame[known].assign(**{key: [end[i] for end in ends] for i, key in enumerate(keys)})

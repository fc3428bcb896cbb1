"""Reads a table of observations: one column an atom, one row a case."""

from dataclasses import dataclass

import numpy as np

from scproblog.arrays import Ints
from scproblog.errors import InputError, Location
from scproblog.tables import Source, Table, read_table

SEEN_FALSE, SEEN_TRUE, UNSEEN = 0, 1, 2

_CELLS = {
    **dict.fromkeys(("true", "yes", "1", "1.0"), SEEN_TRUE),
    **dict.fromkeys(("false", "no", "0", "0.0"), SEEN_FALSE),
    "": UNSEEN,
}


@dataclass(frozen=True, eq=False)
class Observations:
    """The distinct cases of a table, in the order they first occur.

    Attributes
    ----------
    cells
        One row a column of the table, and one column a case.
    counts, rows
        How often each case occurs, and the table's row where it first does.
    """

    table: Table
    cells: Ints
    counts: Ints
    rows: Ints


def read_observations(source: Source) -> Observations:
    table = read_table(source, name="observations")
    if not len(table):
        raise InputError(
            "there are no observations; add rows below the header", Location(table.origin)
        )
    cells = np.column_stack([_column(table, column) for column in table.columns])
    cases = cells.view(f"V{cells.shape[1]}").ravel()
    _, rows, counts = np.unique(cases, return_index=True, return_counts=True)
    order = np.argsort(rows)
    return Observations(table, cells[rows[order]].T.copy(), counts[order], rows[order])


def _column(table: Table, column: str) -> Ints:
    if column.count("(") > column.count(")") and len(table.columns) > 1:
        raise InputError(
            f"the heading {column!r} ends within an atom; put quotes around one with a comma",
            Location(table.origin),
        )
    text = table.text(column)
    cells = np.array([_CELLS.get(cell.casefold(), -1) for cell in text.distinct], np.int8)[
        text.codes
    ]
    if (cells < 0).any():
        row = int(cells.argmin())
        raise table.error(
            row,
            f"the column {column!r} holds {text.distinct[text.codes[row]][:80]!r}; "
            "write true, false, yes, no, 1 or 0, or leave the cell empty if it was not seen",
        )
    return cells

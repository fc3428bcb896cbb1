"""Finds the separator, the header and the first row of a table from the top of its file."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from scproblog.errors import InputError, Location
from scproblog.notation import readings
from scproblog.tables.columns import Column, locate

SPACES = " "
SEPARATORS = ("\t", ";", ",", "|")
TITLE_LINES = 10
LONGEST_LINE = 130_000  # the csv module refuses longer cells

_REMARK = re.compile(r"\s*(#|%\s|%$|```)")
_REMARK_AFTER_CELLS = re.compile(r"\s#(\s.*)?$")
_SEPARATOR_HINT = re.compile(r'"?sep=.?"?\s*$', re.IGNORECASE)
_SPACED_WITH_DECIMAL_COMMAS = re.compile(r"\s*[^\s,]+ +[^\s,]+( +\d+(,\d+)?%?)+\s*$")


@dataclass(frozen=True)
class Layout:
    """`skipped` lines come before the rows. `headings` is empty for a list with no header."""

    separator: str
    skipped: int
    width: int
    headings: tuple[str, ...]
    positions: dict[str, int]


def find_layout(lines: Sequence[str], columns: Sequence[Column] | None, file: str) -> Layout:
    content = [
        number
        for number, line in enumerate(lines)
        if line.strip(' \t,;"') and not _REMARK.match(line) and not _SEPARATOR_HINT.match(line)
    ]
    if not content:
        raise InputError("the file is empty, or has only comments", Location(file))
    separator = _separator([lines[number] for number in content], columns)
    rows = [_cells(line, separator) for line in lines]
    if columns is None:
        header = _header_by_shape(rows, content)
    elif (named := _header_by_name(rows, content, columns)) is not None:
        header = named
    else:
        return _without_header(rows, content, columns, separator, file)
    headings = _uncommented(rows[header]) if header not in content else rows[header]
    location = Location(file, header + 1)
    if all(n in content and len(rows[n]) == len(headings) for n in (header - 2, header - 1)):
        raise InputError("this header is below some rows; move it to the top", location)
    positions = locate(columns, headings, location)
    return Layout(separator, header + 1, len(headings), tuple(headings), positions)


def _separator(lines: Sequence[str], columns: Sequence[Column] | None) -> str:
    """The separator that reveals a header, or else the first that splits most of the last lines."""
    for line, separator in product(lines[:TITLE_LINES], SEPARATORS):
        cells = _split(line, separator)
        if sum(any(map(column.answers_to, cells)) for column in columns or ()) > 1:
            return separator
    sample = lines[len(lines) // 2 :][:40]
    if all(_SPACED_WITH_DECIMAL_COMMAS.match(line) for line in sample):
        return SPACES
    for part in (sample, lines[:1]):
        for separator in SEPARATORS:
            if 2 * sum(len(_split(line, separator)) > 1 for line in part) > len(part):
                return separator
    # Where any heading will do, one word above lines of several is a table of one column.
    spaced = sample if columns else [lines[0], *sample]
    return SPACES if all(len(_cells(line, SPACES)) > 1 for line in spaced) else ","


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:LONGEST_LINE]], delimiter=separator, skipinitialspace=True), [])


def _cells(line: str, separator: str) -> list[str]:
    """The cells of a line, up to the last that is filled."""
    if separator == SPACES:
        line = _REMARK_AFTER_CELLS.sub("", line.strip()).replace("\t", " ")
    cells = [cell.strip() for cell in _split(line, separator)]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _uncommented(cells: list[str]) -> list[str]:
    first = cells[0].lstrip("#% ") if cells else ""
    return [first, *cells[1:]] if first else cells[1:]


def _header_by_shape(rows: Sequence[list[str]], content: Sequence[int]) -> int:
    """With any headings allowed, titles are what stands alone or above a gap."""
    filled = {number: sum(map(bool, rows[number])) for number in content}
    header = max(content, key=filled.__getitem__)
    while filled.get(header - 1, 0) > 1:
        header -= 1
    return header


def _header_by_name(
    rows: Sequence[list[str]], content: Sequence[int], columns: Sequence[Column]
) -> int | None:
    """The line that names most columns, among those above the first row of data."""
    width = len(rows[content[len(content) // 2]])
    keys = {column for column in columns if column.key}
    scores = {}
    for number, row in enumerate(rows):
        cells = row if number in content else _uncommented(row)
        named = {column for column in columns if any(map(column.answers_to, cells))}
        has_numbers = any(map(readings, cells))
        if number not in content:
            plausible = keys <= named and len(cells) == width
        elif len(named) > 1 and (keys <= named or not has_numbers):
            plausible = True
        else:  # a lone `to` or `id` among the rows is a node, not a heading
            plausible = not has_numbers and (number == content[0] or number - 1 not in content)
            plausible &= number == content[0] or keys <= named
        if named and plausible:
            scores[number] = (len(named), len(cells) == width)
        elif number in content and has_numbers and len(cells) >= width > 2:
            break
    return max(scores, key=scores.__getitem__, default=None)


def _without_header(
    rows: Sequence[list[str]],
    content: Sequence[int],
    columns: Sequence[Column],
    separator: str,
    file: str,
) -> Layout:
    width = max(len(rows[number]) for number in content)
    first = next(number for number in content if len(rows[number]) > 1 or width == 1)
    keys = sum(column.key for column in columns)
    values = rows[first][keys : keys + 1]
    has_words = values and columns[keys:] and columns[keys].probability and not readings(values[0])
    may_be_title = separator == SPACES and len(rows[first]) < width
    if has_words or may_be_title or not keys <= len(rows[first]) <= len(columns):
        expected = ", ".join(column.name for column in columns)
        raise InputError(
            f"{', '.join(map(repr, rows[first]))} is neither a header that names the columns nor "
            f"a row of them; the columns are {expected}",
            Location(file, first + 1),
        )
    positions = {column.name: position for position, column in enumerate(columns[:width])}
    return Layout(separator, first, len(positions), (), positions)

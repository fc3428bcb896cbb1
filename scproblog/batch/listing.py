"""Turns each row of a list of problems into a command line."""

import difflib
import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from scproblog.errors import InputError, Location
from scproblog.files import StrPath
from scproblog.options import Options
from scproblog.tables import Table, read_table, spelling

SHARED = (
    "budget",
    "decisions_csv",
    "probabilities_csv",
    *(field.name for field in fields(Options)),
)
_NETWORK = (*SHARED, "target", "plot", "write_program")
OPTIONS = {
    "solve": (*SHARED, "allow_python"),
    "viral-marketing": (*_NETWORK, "undirected", "nodes", "probability", "success", "cap"),
    "theory-compression": (*_NETWORK, "undirected", "pairs", "cap", "most_edges"),
    "grid-reliability": (*_NETWORK, "nodes"),
}
FILE_COLUMNS = ("file", "program", "edges", "lines")
FLAGS = ("exact", "allow_python", "undirected", "most_edges")
REPEATED = ("cap",)  # several values in one cell, with semicolons between them
INPUTS = ("nodes", "pairs")
OUTPUTS = ("decisions_csv", "probabilities_csv", "plot", "write_program")

_LOADED_FILE = re.compile(r"""(?:consult|use_module|csv_load|sqlite_load)\(\s*['"]?([^'"(),]+)""")


@dataclass(frozen=True)
class Job:
    """`scproblog *arguments`, run in `folder`, to which all its paths are relative."""

    arguments: tuple[str, ...]
    folder: Path
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


@dataclass(frozen=True)
class Entry:
    """A row of the list. Its `key` changes with its arguments and the content of its files."""

    line: int
    cells: Mapping[str, str]
    job: Job
    key: str


def read_list(path: StrPath, defaults: Mapping[str, Any]) -> list[Entry]:
    """`defaults` stand in for the options that a row leaves empty."""
    table = read_table(path)
    headings = {spelling(heading): heading for heading in table.columns}
    known = {option for options in OPTIONS.values() for option in options}
    _check_names(table, headings, defaults, known)
    flags = {flag: table.flags(headings[flag], default=False) for flag in FLAGS if flag in headings}
    if "allow_python" in flags and not defaults.get("allow_python"):
        cause = "lets programs run Python code, so the batch itself needs --allow-python"
        table.refuse(flags["allow_python"], headings["allow_python"], cause)
    folder = Path(path).absolute().parent.resolve()
    entries = []
    for row, (cells, command) in enumerate(
        zip(table.records(), _commands(table, headings), strict=True)
    ):
        filled = {name: cells[heading] for name, heading in headings.items() if cells[heading]}
        values = {**defaults, **filled, **{f: bool(flags[f][row]) for f in flags if f in filled}}
        file = next((filled[column] for column in FILE_COLUMNS if column in filled), None)
        if file is None:
            raise table.error(row, "the row names no file; give it in a column `file`")
        job = _job(command, file, values, folder)
        entries.append(Entry(int(table.labels[row]), cells, job, _key(job)))
    return entries


def _check_names(
    table: Table, headings: Mapping[str, str], defaults: Mapping[str, Any], known: set[str]
) -> None:
    if unknown := defaults.keys() - known:
        raise InputError(f"there is no option {min(unknown)!r}")
    if not len(table):
        raise InputError("the list has no problems below its header", Location(table.origin))
    for name, heading in headings.items():
        close = difflib.get_close_matches(name, known - headings.keys(), n=1, cutoff=0.82)
        if close and name not in known:
            raise InputError(
                f"the heading {heading!r} resembles the option {close[0]!r}; rename it to that "
                "to use the column, or to something else to carry it through",
                Location(table.origin),
            )


def _commands(table: Table, headings: Mapping[str, str]) -> list[str]:
    """From the column `command`, or from `problem` unless that holds the user's own labels."""
    for name in ("command", "problem"):
        if name in headings:
            text = table.text(headings[name])
            commands = [spelling(cell).replace("_", "-") or "solve" for cell in text.distinct]
            if name == "command" or not (OPTIONS.keys() - {"solve"}).isdisjoint(commands):
                unknown = text.where([command not in OPTIONS for command in commands])
                table.refuse(unknown, headings[name], f"must be one of {', '.join(OPTIONS)}")
                return [commands[code] for code in text.codes]
    return ["solve"] * len(table)


def _job(command: str, file: str, values: Mapping[str, Any], folder: Path) -> Job:
    def relative(path: StrPath) -> str:
        name = os.path.relpath(os.path.realpath(folder / path), folder)
        return f"./{name}" if name.startswith("-") else name

    options = {
        name: relative(value) if name in INPUTS + OUTPUTS else value
        for name in OPTIONS[command]
        if (value := values.get(name)) is not None and value is not False
    }
    arguments = [command, relative(file)]
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        parts = str(value).split(";") if name in REPEATED else [str(value)]
        arguments += [flag] if name in FLAGS else [f"{flag}={_plain(part)}" for part in parts]
    inputs = [arguments[1], *(options[name] for name in INPUTS if name in options)]
    if command == "solve":
        inputs = [relative(path) for path in _with_loaded_files(folder / file)]
    outputs = tuple(options[name] for name in OUTPUTS if name in options)
    return Job(tuple(arguments), folder, tuple(inputs), outputs)


def _plain(cell: str) -> str:
    """`4.0`, as pandas writes a column with gaps, is 4, and `0,5` is 0.5."""
    cell = cell.strip()
    if re.fullmatch(r"0,\d+|\d+,(\d\d?|\d{4,})", cell):
        cell = cell.replace(",", ".")
    return re.sub(r"^(\d+)\.0$", r"\1", cell)


def _with_loaded_files(program: Path) -> list[Path]:
    """A program and the files that it loads, directly or not."""
    found = [Path(os.path.realpath(program))]
    for path in found:
        if path.suffix != ".py" and os.access(path, os.R_OK) and path.is_file():
            for name in _LOADED_FILE.findall(path.read_text("utf-8", "replace")):
                near = (path.parent / (name.strip() + suffix) for suffix in ("", ".pl", ".py"))
                loaded = [file.resolve() for file in near if os.path.isfile(file)]
                found += [file for file in loaded if file not in found]
    return found


def _key(job: Job) -> str:
    digest = hashlib.sha256(repr(job.arguments).encode())
    for name in job.inputs:
        path = job.folder / name
        if os.access(path, os.R_OK) and path.is_file():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return "k" + digest.hexdigest()[:16]  # the letter keeps it text in a spreadsheet

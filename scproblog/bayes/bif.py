"""Reads the Bayesian Interchange Format."""

import math
import re
from collections.abc import Iterator

import numpy as np

from scproblog.bayes.nodes import Kind, Node, completed, declare, find
from scproblog.errors import InputError, Location
from scproblog.files import StrPath
from scproblog.language.source import Source, read_source

# Commas and bars only separate. A word may hold anything else, as `Asy/Patch` and `>=7.5` do.
_TOKEN = re.compile(r'//.*|/\*(?s:.*?)(?:\*/|\Z)|(?P<token>"[^"\n]*"|[{}();]|[^\s,|{}();]+)')
_TYPE = re.compile(r"discrete\[(\d{1,9})\]")
_MARKS = frozenset("{}();")


def read_bif(path: StrPath) -> list[Node]:
    tokens = _Tokens(read_source(path))
    nodes: dict[str, Node] = {}
    while not tokens.ended:
        block = tokens.expect("network", "variable", "probability")
        if block == "variable":
            declare(nodes, _variable(tokens))
        elif block == "probability":
            _probability(tokens, nodes)
        else:
            tokens.words_until("{")
            list(tokens.entries())
    return completed(nodes, tokens.source.name)


class _Tokens:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._matches = (match for match in _TOKEN.finditer(source.text) if match["token"])
        self._next, self._offset = next(self._matches, None), 0

    @property
    def ended(self) -> bool:
        return self._next is None

    @property
    def location(self) -> Location:
        """Of the token that was taken last."""
        return self.source.locate(self._offset)

    def take(self) -> str:
        if (match := self._next) is None:
            raise InputError("the file ends inside a block; is it cut short?", self.location)
        self._next, self._offset = next(self._matches, None), match.start()
        return match[0]

    def expect(self, *allowed: str) -> str:
        if (token := self.take()) not in allowed:
            raise self._unexpected(token, *allowed)
        return token

    def words_until(self, mark: str) -> list[str]:
        words = []
        while (token := self.take()) != mark:
            if token in _MARKS:
                raise self._unexpected(token, mark)
            words.append(token.strip('"'))
        return words

    def entries(self, *allowed: str) -> Iterator[str]:
        """The first token of each entry up to a block's closing brace, properties aside."""
        while (token := self.expect(*allowed, "property", "}")) != "}":
            if token != "property":
                yield token
                continue
            while self.take() != ";":
                pass

    def _unexpected(self, token: str, *allowed: str) -> InputError:
        wanted = " or ".join(f"`{word}`" for word in allowed)
        return InputError(f"expected {wanted}, not `{token[:40]}`", self.location)


def _variable(tokens: _Tokens) -> Node:
    location = tokens.location
    name, states = " ".join(tokens.words_until("{")), []
    for _ in tokens.entries("type"):
        kind = _TYPE.fullmatch("".join(tokens.words_until("{")))
        states = tokens.words_until("}")
        if kind is None or int(kind[1]) != len(states):
            remedy = f"its type must be `discrete [ {len(states)} ]`"
            raise InputError(f"{name} lists {len(states)} states, so {remedy}", tokens.location)
        tokens.expect(";")
    return Node(name, Kind.CHANCE, tuple(states), location)


def _probability(tokens: _Tokens, nodes: dict[str, Node]) -> None:
    tokens.expect("(")
    location = tokens.location
    node, *parents = [find(nodes, name, location) for name in tokens.words_until(")") or [""]]
    if node.table.size:
        raise InputError(f"{node.name} has a second table; remove one", location)
    node.set_parents(parents, location)
    table, lines = np.zeros(node.shape), np.zeros(node.shape[:-1], int)
    listed = np.zeros(node.shape[:-1], bool)
    tokens.expect("{")
    for entry in tokens.entries("(", "table", "default"):
        place = tokens.location
        rows = _row(node, tokens.words_until(")"), place) if entry == "(" else ...
        count = math.prod(node.shape) if entry == "table" else len(node.states)
        values = node.numbers(tokens.words_until(";"), count, place)
        if entry == "default":
            table[~listed], lines[~listed] = values, place.line
            continue
        if listed[rows].any():
            raise InputError(f"a row of the table of {node.name} is given twice", place)
        # In a whole table, the variable's own state changes slowest.
        table[rows] = values.reshape(len(node.states), -1).T.reshape(table[rows].shape)
        lines[rows], listed[rows] = place.line, True
    if not lines.all():
        missing = node.condition(np.argwhere(lines == 0)[0].tolist()) if parents else node.name
        raise InputError(f"the table of {node.name} has no row for {missing}; add it", location)
    node.set_table(table, lines)


def _row(node: Node, states: list[str], location: Location) -> tuple[int, ...]:
    if len(states) != len(node.parents):
        found = f"{len(states)} states for {len(node.parents)} parents"
        raise InputError(f"a row of the table of {node.name} names {found}", location)
    pairs = zip(node.parents, states, strict=True)
    return tuple(parent.state_index(state, location) for parent, state in pairs)

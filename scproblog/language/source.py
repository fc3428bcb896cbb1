"""A program's text: reading it, finding its lines and cutting it into statements."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from scproblog.errors import InputError, Location
from scproblog.files import StrPath
from scproblog.language.names import QUOTED

_COMMENT = re.compile(
    rf"""{QUOTED}|(?P<comment>%.*|/\*(?s:.*?)\*/|\A\ufeff|\A#!.*)|(?P<open>['"]|/\*)"""
)
_MARK = re.compile(rf"{QUOTED}|=\.\.|(?P<mark>[{{}}]|\.(?![^\0- }}]))")
_BLOCK_TAIL = re.compile(r"(?P<bound>.*?)(?:\.(?![^\0- ])|$)", re.MULTILINE)
_VISIBLE = re.compile(r"[^\0- ]")


@dataclass(frozen=True, eq=False)
class Source:
    """A program's text, what errors call it, and the folder of the files that it consults."""

    text: str
    name: str
    directory: Path

    @cached_property
    def code(self) -> str:
        """The text with spaces in place of its comments."""
        return _COMMENT.sub(self._blank, self.text)

    def locate(self, offset: int) -> Location:
        return Location(self.name, bisect_right(self._line_starts, offset))

    def span(self, start: int, end: int) -> "Span":
        """The code between two offsets, without the blanks in front."""
        first = _VISIBLE.search(self.code, start, end)
        return Span(self, first.start() if first else end, end)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def _blank(self, match: re.Match[str]) -> str:
        if match["open"]:
            kind = "comment" if match[0] == "/*" else "quote"
            closing = "*/" if kind == "comment" else match[0]
            raise InputError(
                f"a {kind} opens here and never closes; add the closing {closing}",
                self.locate(match.start()),
            )
        return re.sub(".", " ", match[0]) if match["comment"] else match[0]


class Span(NamedTuple):
    """A stretch of a program."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.code[self.start : self.end]

    @property
    def location(self) -> Location:
        return self.source.locate(self.start)

    @property
    def excerpt(self) -> str:
        """The text on one short line."""
        line = " ".join(self.text.split())
        return line if len(line) <= 70 else f"{line[:50]} ... {line[-15:]}"


class Block(NamedTuple):
    """`before { elements } after`."""

    whole: Span
    before: Span
    elements: list[Span]
    after: Span


def read_source(path: StrPath, wanted_at: Location | None = None) -> Source:
    """Read a program. `wanted_at` is the place that consults it, if any."""
    name = os.fspath(path)
    try:
        return Source(Path(path).read_text(encoding="utf-8-sig"), name, Path(path).parent)
    except OSError as error:
        raise InputError(
            f"cannot read {name if wanted_at else 'the file'} ({error.strerror}); check the path",
            wanted_at or Location(name),
        ) from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            "this is not UTF-8 text; save the program as UTF-8", Location(name, line)
        ) from error


def statements(source: Source) -> Iterator[Span | Block]:
    """Each clause, without its dot, and each block."""
    start = 0
    while mark := _next_mark(source, start):
        span = source.span(start, mark.start())
        if mark[0] == "{":
            block, start = _block(span)
            yield block
        elif mark[0] == "}":
            raise InputError("this } closes no block; remove it", source.locate(mark.start()))
        else:
            start = mark.end()
            yield span
    if (rest := source.span(start, len(source.code))).text:
        raise InputError(f"`{rest.excerpt}` does not end; add a dot after it", rest.location)


def _next_mark(source: Source, start: int) -> re.Match[str] | None:
    """The next brace or closing dot outside quotes."""
    return next((match for match in _MARK.finditer(source.code, start) if match["mark"]), None)


def _block(before: Span) -> tuple[Block, int]:
    """The block whose brace opens where `before` ends, and the offset that follows it."""
    source, start = before.source, before.end + 1
    elements = []
    while (mark := _next_mark(source, start)) and mark[0] != "{":
        element, start = source.span(start, mark.start()), mark.end()
        if element.text or mark[0] == ".":
            elements.append(element)
        if mark[0] == "}" and (tail := _BLOCK_TAIL.match(source.code, start)):
            after = source.span(*tail.span("bound"))
            return Block(Span(source, before.start, after.end), before, elements, after), tail.end()
    raise InputError("this block never closes; add the closing }", source.locate(before.end))

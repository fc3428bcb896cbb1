"""Chooses the engine that grounds a program."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from problog.logic import Term, Var

from scproblog.errors import InputError
from scproblog.language.assembly import Assembly
from scproblog.language.clauses import Clause, split_clause
from scproblog.language.draws import Draws
from scproblog.language.grounding import Grounding
from scproblog.language.prolog.engine import PrologEngine
from scproblog.language.source import Source
from scproblog.language.specification import ASKING, Element, Specification, read_program
from scproblog.language.tabling.engine import TablingEngine
from scproblog.language.tabling.store import OutsideFragmentError, Store
from scproblog.language.terms import TRUE_GOAL
from scproblog.program.builder import ProgramBuilder


def ground(sources: Sequence[Source], allow_python: bool, atoms: Iterable[str]) -> Grounding:
    """Ground with our own engine if it can do the job, and else with ProbLog's."""
    with _no_cycle_collection():
        program, graph = read_program(sources)
        requests = {text: _request(text, program) for text in atoms}
        with suppress(OutsideFragmentError, RecursionError):
            builder = ProgramBuilder()
            draws = Draws(builder)
            tabling = TablingEngine(Store(program, graph), builder, draws)
            return Assembly(program, requests, tabling, builder, draws).grounding()
    builder = ProgramBuilder()
    draws = Draws(builder)
    _ask_about_later_clauses(program)
    prolog = PrologEngine(program, builder, draws, sources[0].directory, allow_python)
    return Assembly(program, requests, prolog, builder, draws).grounding()


@contextmanager
def _no_cycle_collection() -> Iterator[None]:
    """Nearly all that these stages allocate lives to their end, so collecting only costs time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _request(text: str, program: Specification) -> Element:
    source = Source(text.strip().removesuffix("."), "<atom>", Path())
    span = source.span(0, len(source.text))
    heads, body = split_clause(program.parser.term(span))
    if len(heads) != 1 or body is not TRUE_GOAL:
        raise InputError(f"`{text}` is not an atom; write one such as buys(a)", span.location)
    return Element(heads[0], TRUE_GOAL, body, span)


def _ask_about_later_clauses(program: Specification) -> None:
    """A directive may assert or load further queries, evidence and utilities."""
    if not program.directives:
        return
    span = program.directives[0].span
    for signature in ASKING:
        name, arity = signature.split("/")
        head = Term(name, *[Var("Atom"), Var("Value")][: int(arity)])
        program.clauses.append(Clause([head], Term("fail"), span))
        program.asked[name].append(Element.asked_by(head, head, span))

"""The clauses by predicate, indexed on demand, and the numbering of ground terms."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from operator import itemgetter
from typing import NamedTuple

from problog.logic import Term

from scproblog.language.clauses import Clause
from scproblog.language.predicates import CallGraph
from scproblog.language.specification import Specification
from scproblog.language.terms import TRUE_GOAL

Symbols = tuple[int, ...]
Mode = tuple[int, ...]  # the positions of a call's ground arguments

# They only define predicates, which the program's own definitions override.
_PASSIVE_DIRECTIVES = {"use_module(library(lists))", "use_module(library(apply))"}


class OutsideFragmentError(Exception):
    """The program needs ProbLog's engine."""


def getter(positions: Sequence[int]) -> Callable[[Symbols], Symbols]:
    """Like `itemgetter`, but the result is always a tuple."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))


@cache
def free_arguments(arity: int, mode: Mode) -> Callable[[Symbols], Symbols]:
    return getter([position for position in range(arity) if position not in mode])


class Definition(NamedTuple):
    """One head of a clause, with the symbol of each ground argument and -1 for the others."""

    order: int
    clause: Clause
    head_index: int
    arguments: Symbols

    @property
    def head(self) -> Term:
        return self.clause.heads[self.head_index]

    @property
    def is_ground_fact(self) -> bool:
        clause = self.clause
        if clause.body is not TRUE_GOAL or -1 in self.arguments:
            return False
        return clause.annotation is None or not clause.annotation.variables


@dataclass(eq=False)
class Predicate:
    """The definitions of a predicate, and the literal of each ground atom derived so far."""

    functor: str
    arity: int
    component: int
    definitions: list[Definition] = field(default_factory=list)
    atoms: dict[Symbols, int] = field(default_factory=dict)
    # By mode; then by which of the call's ground arguments are ground in the head too.
    _indexes: dict[Mode, dict[Mode, dict[Symbols, list[Definition]]]] = field(default_factory=dict)

    def matching(self, mode: Mode, key: Symbols) -> list[Definition]:
        """The definitions whose ground arguments agree with a call's, in the program's order."""
        if mode not in self._indexes:
            self._indexes[mode] = self._index(mode)
        found: list[Definition] = []
        for shared, index in self._indexes[mode].items():
            found += index.get(tuple([key[position] for position in shared]), ())
        return sorted(found)

    def _index(self, mode: Mode) -> dict[Mode, dict[Symbols, list[Definition]]]:
        indexes: dict[Mode, dict[Symbols, list[Definition]]] = defaultdict(dict)
        select, everywhere = getter(mode), tuple(range(len(mode)))
        for definition in self.definitions:
            key, shared = select(definition.arguments), everywhere
            if -1 in key:
                shared = tuple(position for position in everywhere if key[position] != -1)
                key = getter(shared)(key)
            indexes[shared].setdefault(key, []).append(definition)
        return indexes


class Store:
    """A program as the engine reads it."""

    def __init__(self, program: Specification, graph: CallGraph) -> None:
        directives = {str(directive.body) for directive in program.directives}
        if not directives <= _PASSIVE_DIRECTIVES:
            raise OutsideFragmentError
        self.has_lists = "use_module(library(lists))" in directives
        self.terms: list[Term] = []
        self.predicates: dict[str, Predicate] = {}
        self._symbols: dict[Term, int] = {}
        self._graph = graph
        self._new_components = count(-1, -1)
        for clause in program.clauses:
            for index, head in enumerate(clause.heads):
                signature = head.signature
                if signature not in self.predicates:
                    self.predicates[signature] = Predicate(
                        head.functor, head.arity, graph.component(signature)
                    )
                self._define(self.predicates[signature], clause, index)

    def symbol(self, term: Term) -> int:
        number = self._symbols.setdefault(term, len(self.terms))
        if number == len(self.terms):
            self.terms.append(term)
        return number

    def auxiliary(self, cases: Sequence[Clause], caller: Predicate | None) -> Predicate:
        """A nameless predicate, which is recursive with its caller if its cases are."""
        called = set().union(*(self._graph.components_called(case.body) for case in cases))
        recursive = caller is not None and caller.component in called
        component = caller.component if caller and recursive else next(self._new_components)
        predicate = Predicate("", cases[0].heads[0].arity, component)
        for case in cases:
            self._define(predicate, case, 0)
        return predicate

    def _define(self, predicate: Predicate, clause: Clause, index: int) -> None:
        arguments = clause.heads[index].args
        symbols = tuple([self.symbol(term) if term.is_ground() else -1 for term in arguments])
        predicate.definitions.append(Definition(len(predicate.definitions), clause, index, symbols))

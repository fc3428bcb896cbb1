"""Compiles a clause, for one pattern of bound arguments, to a list of steps over rows.

A *symbol* is the number of a ground term. A *row* is a partial proof: the symbols found so far,
each in its slot, and the uncertain literals that the proof rests on.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from problog.errors import ProbLogError
from problog.logic import And, Not, Or, Term, Var

from scproblog.language.clauses import Clause
from scproblog.language.tabling.store import (
    Definition,
    Mode,
    OutsideFragmentError,
    Predicate,
    Store,
    Symbols,
    getter,
)
from scproblog.language.terms import bound_by, calculate, exact, operands, variables, walk

Row = tuple[Symbols, tuple[int, ...]]
Transform = Callable[[list[Row]], list[Row]]


def _compare(relation: Callable[[Any, Any], bool]) -> Callable[[Term, Term], bool]:
    return lambda left, right: relation(left.compute_value(), right.compute_value())


def _integers(*terms: Term) -> list[int]:
    if not all(term.is_constant() and term.is_integer() for term in terms):
        raise OutsideFragmentError
    return [term.value for term in terms]


def _between(low: Term, high: Term) -> Iterable[Term]:
    first, last = _integers(low, high)
    return map(exact, range(first, last + 1))


def _is_between(*terms: Term) -> bool:
    first, last, value = _integers(*terms)
    return first <= value <= last


def _members(items: Term) -> Iterable[Term]:
    while items.signature == "./2":
        item, items = items.args
        yield item


# Built-in predicates that test ground arguments.
_TESTS: dict[str, Callable[..., bool]] = {
    "true/0": lambda: True,
    "fail/0": lambda: False,
    "false/0": lambda: False,
    "between/3": _is_between,
    "==/2": operator.eq,
    "\\==/2": operator.ne,
    "\\=/2": operator.ne,
    "</2": _compare(operator.lt),
    ">/2": _compare(operator.gt),
    "=</2": _compare(operator.le),
    ">=/2": _compare(operator.ge),
    "=:=/2": _compare(operator.eq),
    "=\\=/2": _compare(operator.ne),
}
# Those that give values to one argument, at this position, when the others are ground.
_GENERATORS: dict[str, tuple[int, Callable[..., Iterable[Term]]]] = {
    "is/2": (0, lambda expression: [calculate(expression)]),
    "between/3": (2, _between),
    "member/2": (0, _members),
}


class Call(NamedTuple):
    """Joins each row with a predicate's answers, or with their negation."""

    predicate: Predicate
    mode: Mode
    key: Callable[[Symbols], Symbols]
    negated: bool


class Plan(NamedTuple):
    """The steps of a clause, and how to read its head and its annotation's values off a row."""

    definition: Definition
    steps: list[Call | Transform]
    head: Callable[[Symbols], Symbols]
    values: Callable[[Symbols], Symbols]


class Planner:
    """Makes one plan. The first slots hold the bound arguments of the call."""

    def __init__(self, store: Store, predicate: Predicate, definition: Definition) -> None:
        self._store, self._predicate, self._definition = store, predicate, definition
        self._slots: dict[str, int] = {}
        self._width = 0
        self._steps: list[Call | Transform] = []

    def plan(self, mode: Mode) -> Plan:
        clause, head = self._definition.clause, self._definition.head
        given = self._receive([head.args[position] for position in mode])
        goals = operands(clause.body, And)
        for index, goal in enumerate(goals):
            if isinstance(goal, Not) and self._is_ground_call(goal.child):
                self._call(self._store.predicates[goal.child.signature], goal.child.args, True)
            elif isinstance(goal, Not | Or):
                self._subgoal(goal, [*clause.heads, *goals[:index], *goals[index + 1 :]])
            else:
                self._goal(goal)
        slots = dict(zip(mode, given, strict=True))
        arguments = [
            slots[position] if position in slots else self._slot(argument)
            for position, argument in enumerate(head.args)
        ]
        names = clause.annotation.variables if clause.annotation else ()
        values = [self._slot(Var(name)) for name in names]
        return Plan(self._definition, self._steps, getter(arguments), getter(values))

    def _goal(self, goal: Term) -> None:
        signature = goal.signature
        if goal.is_var():
            raise OutsideFragmentError
        if signature in self._store.predicates:
            self._call(self._store.predicates[signature], goal.args)
        elif signature == "=/2":
            known, pattern = sorted(goal.args, key=self._is_bound, reverse=True)
            self._match(pattern, self._slot(known))
        elif signature in _TESTS and self._is_bound(goal):
            test = _TESTS[signature]
            self._compute(lambda *terms: [()] if test(*terms) else [], goal.args)
        elif signature in _GENERATORS and (signature != "member/2" or self._store.has_lists):
            output, generate = _GENERATORS[signature]
            inputs = goal.args[:output] + goal.args[output + 1 :]
            self._compute(lambda *terms: zip(generate(*terms)), inputs)
            self._receive([goal.args[output]])
        else:
            raise OutsideFragmentError

    def _subgoal(self, goal: Term, rest: list[Term]) -> None:
        """A disjunction or a negation, by way of a predicate of its own."""
        clause = self._definition.clause
        shared = {*variables(*rest), *(clause.annotation.variables if clause.annotation else ())}
        negated = isinstance(goal, Not)
        if negated:
            # What only other negations mention is local to each of them.
            shared &= {*variables(*clause.heads), *bound_by(clause.body)}
            goal = goal.child
        arguments = [Var(name) for name in variables(goal) if name in shared]
        if negated and not all(map(self._is_bound, arguments)):
            raise OutsideFragmentError  # the meaning would depend on the pattern of the call
        head = Term("", *arguments)
        cases = [Clause([head], case, clause.span) for case in operands(goal, Or)]
        self._call(self._store.auxiliary(cases, self._predicate), arguments, negated)

    def _call(self, predicate: Predicate, arguments: Sequence[Term], negated: bool = False) -> None:
        mode = tuple(index for index, term in enumerate(arguments) if self._is_bound(term))
        free = [term for index, term in enumerate(arguments) if index not in mode]
        if not all(term.is_var() for term in free):
            raise OutsideFragmentError
        key = getter([self._slot(arguments[index]) for index in mode])
        self._steps.append(Call(predicate, mode, key, negated))
        self._receive(free)

    def _receive(self, patterns: Sequence[Term]) -> range:
        """Match the slots that the last step added."""
        slots = range(self._width, self._width + len(patterns))
        self._width = slots.stop
        for pattern, slot in zip(patterns, slots, strict=True):
            self._match(pattern, slot)
        return slots

    def _match(self, pattern: Term, slot: int) -> None:
        if self._is_bound(pattern):
            other = self._slot(pattern)
            self._steps.append(lambda rows: [row for row in rows if row[0][slot] == row[0][other]])
        elif pattern.is_var():
            self._slots[pattern.name] = slot
        else:
            shape, whole = (type(pattern), pattern.functor, pattern.arity), Var(f"#{slot}")
            self._slots[whole.name] = slot
            self._compute(
                lambda term: [term.args] if (type(term), term.functor, term.arity) == shape else [],
                [whole],
            )
            self._receive(pattern.args)

    def _slot(self, term: Term) -> int:
        """The slot that holds a term whose variables are all bound."""
        if term.is_var() and self._is_bound(term):
            return self._slots[term.name]
        if term.is_ground():
            added = (self._store.symbol(term),)
            self._steps.append(lambda rows: [(found + added, body) for found, body in rows])
        else:
            self._compute(lambda built: [(built,)], [term])
        self._width += 1
        return self._width - 1

    def _compute(self, results: Callable[..., Iterable[Any]], inputs: Sequence[Term]) -> None:
        """Add a step that extends a row by each tuple of terms that the inputs give."""
        builders, symbol = [self._builder(term) for term in inputs], self._store.symbol

        def step(rows: list[Row]) -> list[Row]:
            try:
                return [
                    (found + tuple(map(symbol, terms)), body)
                    for found, body in rows
                    for terms in results(*[build(found) for build in builders])
                ]
            except (ProbLogError, ArithmeticError, AttributeError, TypeError) as error:
                raise OutsideFragmentError from error  # ProbLog's engine says what is wrong

        self._steps.append(step)

    def _builder(self, term: Term) -> Callable[[Symbols], Term]:
        if not self._is_bound(term):
            raise OutsideFragmentError
        if term.is_ground():
            return lambda found: term
        if term.is_var():
            terms, slot = self._store.terms, self._slots[term.name]
            return lambda found: terms[found[slot]]
        parts = [self._builder(argument) for argument in term.args]
        return lambda found: term.with_args(*[part(found) for part in parts])

    def _is_ground_call(self, goal: Term) -> bool:
        return goal.signature in self._store.predicates and self._is_bound(goal)

    def _is_bound(self, term: Term) -> bool:
        if term.is_var():
            return term.name in self._slots
        return term.is_ground() or all(
            part.name in self._slots for part in walk(term, into=bool) if part.is_var()
        )

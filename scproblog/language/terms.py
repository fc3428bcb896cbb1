"""Small operations on ProbLog's terms. None of them recurses."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from problog.errors import ProbLogError
from problog.logic import And, Constant, Not, Or, Term, Var

from scproblog.errors import InputError
from scproblog.language.source import Span

TRUE_GOAL = Term("true")
# The parser gives each `_` a name of its own that starts like this.
ANONYMOUS = "_#"
# The predicates that rewriting adds start like this, and no message shows them.
INTERNAL = "$"
# Variables in the first two arguments of these stay unbound outside.
_COLLECTORS = ("findall/3", "all/3", "all_or_none/3")

Binding = Mapping[str, Term]


class _Renaming:
    """Presents a function as the mapping that `Term.apply` takes."""

    def __init__(self, function: Callable[[Any], Term]) -> None:
        self.function = function

    def __getitem__(self, variable: Any) -> Term:
        return self.function(variable)


def rename(term: Any, function: Callable[[Any], Term]) -> Term:
    """Replace each variable, which ProbLog's engine writes as a number, by `function` of it."""
    return term.apply(_Renaming(function)) if isinstance(term, Term) else function(term)


def substitute(term: Term, binding: Binding) -> Term:
    if not binding:
        return term
    return rename(term, lambda name: binding[name] if name in binding else Var(name))


def spell(term: Term) -> str:
    """A term as results and messages show it."""
    if type(term) is Term and term.args and term.functor.isidentifier() and term.is_ground():
        flat = [str(argument.functor) for argument in term.args if not argument.args]
        if len(flat) == term.arity:  # the common case, several times as fast as ProbLog's printer
            return f"{term.functor}({','.join(flat)})"
    return str(rename(term, lambda name: Var(name if is_named(name) else "_")))


def is_named(variable: object) -> bool:
    return isinstance(variable, str) and not variable.startswith(ANONYMOUS)


def walk(*terms: Term, into: Callable[[Term], bool]) -> Iterator[Term]:
    """The terms and, for each that `into` accepts, its arguments: depth first, left to right."""
    stack = list(reversed(terms))
    while stack:
        term = stack.pop()
        yield term
        if into(term):
            stack.extend(reversed(term.args))


def operands(term: Term, *connectives: type) -> list[Term]:
    """What the connectives join, however they are nested."""
    nested = walk(term, into=lambda part: isinstance(part, connectives))
    return [part for part in nested if not isinstance(part, connectives)]


def variables(*terms: Term) -> list[str]:
    """The names of the variables, in order of appearance."""
    return list(dict.fromkeys(part.name for part in walk(*terms, into=bool) if part.is_var()))


def bound_by(goal: Term) -> list[str]:
    """The variables that a proof of the goal may bind."""
    positive = [part for part in operands(goal, And, Or) if not isinstance(part, Not)]
    return variables(
        *(part.args[2] if part.signature in _COLLECTORS else part for part in positive)
    )


def exact(value: Any) -> Constant:
    """A constant with all its digits. ProbLog's constructor turns 1e-16 into 0."""
    constant = Constant(0)
    constant.functor = value
    return constant


def calculate(expression: Term) -> Constant:
    """The result of `is/2`: rounded as in ProbLog, except that small numbers keep 15 digits."""
    value = expression.compute_value()
    if isinstance(value, float) and expression.args:
        value = round(value, 15) if abs(value) > 1e-3 else float(f"{value:.15g}")
    return exact(value)


def finite_number(expression: Term, role: str, span: Span) -> float:
    """The value of a probability, weight or bound."""
    try:
        value = expression.compute_value()
        if not isinstance(value, str) and math.isfinite(value):
            return float(value)
    except (ProbLogError, ArithmeticError, AttributeError, TypeError, RecursionError):
        pass
    fault = (
        "is not a finite number; write a number or an arithmetic expression"
        if expression.is_ground()
        else "has a variable without a value; bind it in the body"
    )
    raise InputError(f"the {role} `{spell(expression)}` in `{span.excerpt}` {fault}", span.location)

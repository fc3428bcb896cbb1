"""The ground instances of queries, evidence, utilities and the elements of blocks."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from problog.logic import And, Not, Or, Term

from scproblog.errors import InputError
from scproblog.language.engine import Engine
from scproblog.language.source import Span
from scproblog.language.specification import Element
from scproblog.language.terms import TRUE_GOAL, Binding, bound_by, is_named, spell, substitute
from scproblog.program.ground import FALSE, TRUE


class Item(NamedTuple):
    """A ground instance of an element.

    Attributes
    ----------
    atom, node
        The name and the literal of the goal without its negation.
    condition
        The literal of the element's body.
    found
        Whether the goal had variables, so that it exists only if it can hold.
    """

    atom: str
    node: int
    negated: bool
    value: Term
    condition: int
    found: bool
    span: Span

    @property
    def name(self) -> str:
        return f"\\+{self.atom}" if self.negated else self.atom

    @property
    def literal(self) -> int:
        return -self.node if self.negated else self.node


def instances(elements: Iterable[Element], engine: Engine) -> list[Item]:
    """One item for each binding of a body's named variables and each instance of the goal."""
    return [
        item
        for element in elements
        for binding, condition in _bindings(element, engine)
        for item in _items(element, binding, condition, engine)
    ]


def _bindings(element: Element, engine: Engine) -> list[tuple[Binding, int]]:
    if element.body is TRUE_GOAL:
        return [({}, TRUE)]
    names = list(filter(is_named, bound_by(element.body)))
    answers = engine.answers(element.body, names, element.span)
    return [(dict(zip(names, values, strict=True)), literal) for values, literal in answers]


def _items(element: Element, binding: Binding, condition: int, engine: Engine) -> Iterator[Item]:
    goal, value = substitute(element.goal, binding), substitute(element.value, binding)
    span, negated = element.span, False
    while isinstance(goal, Not):
        goal, negated = goal.child, not negated
    if goal.is_var() or goal.is_constant():
        raise InputError(
            f"`{spell(goal)}` in `{span.excerpt}` is not an atom; "
            "name a predicate, which starts with a lower-case letter",
            span.location,
        )
    names = [] if goal.is_ground() else bound_by(goal)
    answers = engine.answers(goal, names, span)
    for values, node in answers if answers or names else [((), FALSE)]:
        binding = dict(zip(names, values, strict=True))
        atom = spell(substitute(goal, binding))
        if isinstance(goal, And | Or):
            atom = f"({atom})"
        if node != TRUE and not all(term.is_ground() for term in values):
            raise InputError(
                f"`{span.excerpt}` has the instance {atom}, which is not ground; "
                "bind its variables in a body",
                span.location,
            )
        yield Item(atom, node, negated, substitute(value, binding), condition, bool(names), span)

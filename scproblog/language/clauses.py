"""Facts, rules and their annotations: all that an engine needs to know of a program."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from problog import logic
from problog.engine import DefaultEngine
from problog.logic import And, AnnotatedDisjunction, Not, Or, Term, Var

from scproblog.errors import InputError
from scproblog.language.grounding import Parameter
from scproblog.language.source import Span
from scproblog.language.terms import (
    INTERNAL,
    TRUE_GOAL,
    Binding,
    bound_by,
    exact,
    finite_number,
    operands,
    spell,
    substitute,
    variables,
)

# How far rounding may take a probability, or a disjunction's sum, out of the range from 0 to 1.
_ROUNDING = 1e-9
# What stands before the operator in `0.5:a`, `?:a` and `?- a`, which would pass for facts.
_MISTYPED = re.compile(r"\?|0\.\d+")
_ANNOTATION_END = re.compile(r"\s*(::|~)")


@dataclass(frozen=True, eq=False, slots=True)
class Annotation:
    """`label::head; ... :- body`: a random clause or a decision, as the user wrote it.

    It is drawn or decided once for each binding of its `variables`. `parameters` gives each head's
    position among the learnable annotations, or None.
    """

    heads: Sequence[Term]
    labels: Sequence[Term]
    body: Term
    variables: Sequence[str]
    parameters: Sequence[int | None]
    span: Span

    @property
    def is_decision(self) -> bool:
        return self.labels[0].functor == "?"

    def probabilities(self, binding: Binding) -> list[float]:
        """Each head's probability; NaN for `t(_)`."""
        values = [
            label.value if parameter is not None else probability(label, binding, self.span)
            for label, parameter in zip(self.labels, self.parameters, strict=True)
        ]
        total = check_total(values, self.span)
        return [value / total for value in values] if total > 1 else values


@dataclass(frozen=True, eq=False, slots=True)
class Clause:
    """A fact or rule. Only an annotated one has several heads, and only a directive has none."""

    heads: Sequence[Term]
    body: Term
    span: Span
    annotation: Annotation | None = None


def probability(label: Term, binding: Binding, span: Span) -> float:
    value = finite_number(substitute(label, binding), "probability", span)
    if not -_ROUNDING <= value <= 1 + _ROUNDING:
        raise InputError(
            f"the probability {value:.12g} in `{span.excerpt}` is out of range; "
            "write a number from 0 to 1",
            span.location,
        )
    return min(1.0, max(0.0, value))


def check_total(probabilities: Sequence[float], span: Span) -> float:
    """The sum of a disjunction's known probabilities."""
    total = math.fsum(value for value in probabilities if not math.isnan(value))
    if total > 1 + _ROUNDING:
        raise InputError(
            f"the probabilities in `{span.excerpt}` sum to {total:.12g}; "
            "the heads exclude each other, so lower them to a sum of at most 1",
            span.location,
        )
    return total


def split_clause(term: Term) -> tuple[list[Term], Term]:
    """The heads and the body of a statement."""
    if isinstance(term, AnnotatedDisjunction):
        return term.heads, term.body
    if isinstance(term, logic.Clause):
        return [] if term.head.functor == "_directive" else [term.head], term.body
    return operands(term, Or) if isinstance(term, Or) else [term], TRUE_GOAL


def read_clause(term: Term, span: Span, parameters: list[Parameter]) -> Clause:
    """Check a statement, and add its learnable annotations to `parameters`."""
    heads, body = split_clause(term)
    labels = [head.probability for head in heads]
    for head in heads:
        head.probability = None
        _check_head(head, span)
    if len(heads) <= 1 and not any(labels):
        return Clause(heads, body, span)
    if not all(labels) or len({label.functor == "?" for label in labels}) > 1:
        raise InputError(
            f"the heads of `{span.excerpt}` are not all of one kind; "
            "give each a probability, or mark each with ?::",
            span.location,
        )
    positions: list[int | None] = [None] * len(heads)
    first = len(parameters)
    for index, label in enumerate(labels):
        if label.functor == "t" and label.args:
            positions[index] = len(parameters)
            name = spell(heads[index]) + ("" if body is TRUE_GOAL else f" :- {spell(body)}")
            parameters.append(_parameter(label, name, first, span))
            initial = parameters[-1].initial
            labels[index] = exact(math.nan if initial is None else initial)
    names = variables(*heads, *labels)
    if body is not TRUE_GOAL:
        names = list(dict.fromkeys(names + bound_by(body)))
    annotation = Annotation(heads, labels, body, names, positions, span)
    if not annotation.is_decision and all(label.is_ground() for label in labels):
        annotation.probabilities({})  # a fault shows even if no query reaches the clause
    return Clause(heads, body, span, annotation)


def without_negated_heads(clauses: list[Clause]) -> list[Clause]:
    """Rewrite so that an atom holds when some clause is for it and none is against it."""
    opposed = {
        head.child.signature: (head.child, clause.span)
        for clause in clauses
        for head in clause.heads
        if isinstance(head, Not)
    }
    if not opposed:
        return clauses

    def side(head: Term) -> Term:
        atom, prefix = (head.child, "against") if isinstance(head, Not) else (head, "for")
        if atom.signature not in opposed:
            return head
        return Term(f"{INTERNAL}{prefix} {atom.functor}", *atom.args, location=atom.location)

    rewritten = [replace(clause, heads=list(map(side, clause.heads))) for clause in clauses]
    for atom, span in opposed.values():
        general = Term(atom.functor, *(Var(f"X{index}") for index in range(atom.arity)))
        rewritten.append(Clause([general], And(side(general), ~side(~general)), span))
        rewritten.append(Clause([side(general)], Term("fail"), span))
    return rewritten


@cache
def builtins() -> frozenset[str]:
    return frozenset(DefaultEngine().get_builtins())


def _check_head(head: Term, span: Span) -> None:
    atom = head.child if isinstance(head, Not) else head
    if type(atom) is not Term:
        remedy = (
            "end each fact with a dot, and write decimals with a point"
            if isinstance(atom, And)
            else "start the name with a lower-case letter"
        )
        raise InputError(f"`{spell(head)}` cannot be a fact or a head; {remedy}", span.location)
    if atom.signature in (":/2", "-/2") and _MISTYPED.fullmatch(str(atom.args[0])):
        raise InputError(
            f"`{span.excerpt}` is not an annotation or a query; "
            "write 0.5::atom, ?::atom or query(atom)",
            span.location,
        )
    if atom.signature in builtins():
        raise InputError(
            f"`{span.excerpt}` would redefine {atom.signature}, which is built into ProbLog; "
            "give the predicate another name",
            span.location,
        )


def _parameter(label: Term, name: str, clause: int, span: Span) -> Parameter:
    value = label.args[0]
    if label.arity > 1 or (value.is_var() and len(re.findall(rf"\b{value}\b", span.text)) > 1):
        raise InputError(
            f"`{spell(label)}` asks for a parameter for each instance; all instances of a clause "
            "share one, so write t(_) or t(0.3), in a clause for each parameter",
            span.location,
        )
    start = span.start + label.location[1]
    end = _ANNOTATION_END.search(span.source.code, start)
    assert end is not None
    initial = None if value.is_var() else probability(value, {}, span)
    return Parameter(span.source.name, start, end.start(), initial, clause, name)

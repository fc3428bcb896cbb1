"""The front end: sorts a program's statements into clauses and what is asked about them."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from problog.logic import And, Not, Term

from scproblog.errors import InputError, Location
from scproblog.language.clauses import Clause, read_clause, split_clause, without_negated_heads
from scproblog.language.grounding import Parameter
from scproblog.language.predicates import CallGraph
from scproblog.language.source import Block, Source, Span, read_source, statements
from scproblog.language.syntax import Parser
from scproblog.language.terms import TRUE_GOAL, exact, finite_number, operands, walk

# The predicates through which a program asks. The second argument is a truth value or a weight.
ASKING = ("query/1", "evidence/1", "evidence/2", "utility/2")

_DIRECTIONS = {"#maximize": True, "#maximise": True, "#minimize": False, "#minimise": False}
_MODULE = re.compile(r"\s*:-\s*module\(")


class Element(NamedTuple):
    """`goal => value :- body`. A query, an observation and a utility have the same parts."""

    goal: Term
    value: Term
    body: Term
    span: Span

    @classmethod
    def asked_by(cls, head: Term, body: Term, span: Span) -> "Element":
        return cls(head.args[0], head.args[1] if head.arity == 2 else TRUE_GOAL, body, span)


class Limit(NamedTuple):
    """`lower { elements } upper`."""

    elements: list[Element]
    lower: float
    upper: float
    span: Span


class Objective(NamedTuple):
    """`#maximize { elements }` or `#minimize { elements }`."""

    elements: list[Element]
    maximize: bool
    span: Span


@dataclass
class Specification:
    """The statements of one or more files."""

    clauses: list[Clause] = field(default_factory=list)
    directives: list[Clause] = field(default_factory=list)
    forbidden: list[Clause] = field(default_factory=list)
    asked: dict[str, list[Element]] = field(
        default_factory=lambda: {"query": [], "evidence": [], "utility": []}
    )
    objectives: list[Objective] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)
    files: set[Path] = field(default_factory=set)
    parser: Parser = field(default_factory=Parser)

    def read(self, source: Source) -> None:
        """Add one file. All its headless clauses count as directives."""
        for statement in statements(source):
            if isinstance(statement, Block):
                self._add_block(statement)
            else:
                self.add(read_clause(self.parser.term(statement), statement, self.parameters))

    def read_once(self, source: Source) -> None:
        if (path := Path(source.name).resolve()) not in self.files:
            self.files.add(path)
            self.read(source)

    def add(self, clause: Clause) -> None:
        (self.clauses if clause.heads else self.directives).append(clause)
        for head in clause.heads:
            if head.signature not in ASKING:
                continue
            if clause.annotation:
                raise InputError(
                    f"{head.signature} cannot be random or a decision; remove the annotation "
                    f"from `{clause.span.excerpt}`",
                    clause.span.location,
                )
            if head.functor == "utility" and not self.asked["utility"]:
                self.objectives.append(Objective([], True, clause.span))  # fixes the direction
            self.asked[head.functor].append(Element.asked_by(head, clause.body, clause.span))

    def _add_block(self, block: Block) -> None:
        elements = [self._element(span) for span in block.elements]
        span, keyword = block.whole, block.before.text.rstrip()
        if keyword in _DIRECTIONS and not block.after.text:
            self.objectives.append(Objective(elements, _DIRECTIONS[keyword], span))
        elif keyword.startswith("#") or keyword.endswith(tuple(_DIRECTIONS)):
            raise InputError(
                f"`{span.excerpt}` is not an objective; write `#maximize {{ ... }}.` or "
                "`#minimize { ... }.`, with a dot before it and no bound after it",
                span.location,
            )
        elif keyword or block.after.text:
            lower, upper = self._bound(block.before, -math.inf), self._bound(block.after, math.inf)
            self.limits.append(Limit(elements, lower, upper, span))
        else:
            raise InputError(
                f"`{span.excerpt}` has no bound; write a lower one before the {{, an upper one "
                "after the } on the same line, or #maximize or #minimize in front",
                span.location,
            )

    def _bound(self, span: Span, default: float) -> float:
        if not span.text:
            return default
        try:
            return finite_number(self.parser.term(span), "bound", span)
        except InputError as error:
            raise InputError(
                f"`{span.excerpt}` stands where a block has its bound, and is not a finite number; "
                "write `lower { ... } upper.` with one bound or both, "
                "and end each clause with a dot",
                span.location,
            ) from error

    def _element(self, span: Span) -> Element:
        heads, body = split_clause(self.parser.term(span))
        if len(heads) != 1 or isinstance(heads[0], And) or heads[0].probability is not None:
            raise InputError(
                f"`{span.excerpt}` is not an element of a block; write `literal => weight :- "
                "body`, where weight and body are optional, and end each element with a dot",
                span.location,
            )
        # `\+a => 2` parses as the negation of `a => 2`.
        negated = isinstance(heads[0], Not)
        term = abs(heads[0])
        goal, weight = term.args if term.signature == "=>/2" else (term, exact(1))
        return Element(~goal if negated else goal, weight, body, span)


def read_program(sources: Sequence[Source]) -> tuple[Specification, CallGraph]:
    """Read a program with the files that it consults, and tell constraints from directives."""
    if not any(source.span(0, len(source.text)).text for source in sources):
        raise InputError("the program is empty; write its clauses", Location(sources[0].name))
    program = Specification()
    for source in sources:
        program.read_once(source)
    headless = []
    for directive in program.directives:  # grows as files are read
        if not _consult(directive, program):
            headless.append(directive)
    program.clauses = without_negated_heads(program.clauses)
    graph = CallGraph(program.clauses)
    program.directives = []
    for clause in headless:
        if graph.is_decided(clause.body):
            program.forbidden.append(clause)
        elif graph.is_uncertain(clause.body):
            raise InputError(
                f"`{clause.span.excerpt}` depends on random facts and on no decision, so no "
                "strategy can enforce it; to rule such worlds out, use evidence(atom, false)",
                clause.span.location,
            )
        else:
            program.directives.append(clause)
    return program, graph


def find_file(name: str, directory: Path) -> Path:
    """The file that `consult` or `use_module` means by a name whose suffix may be left out."""
    candidates = [directory / (name.strip("'\"") + suffix) for suffix in ("", ".pl", ".py")]
    return next((path for path in candidates if os.path.isfile(path)), candidates[0])


def _consult(directive: Clause, program: Specification) -> bool:
    """Read the files that a directive loads, if that is all it does and they are plain programs."""
    names: list[Term] = []
    for goal in operands(directive.body, And):
        if goal.signature not in ("consult/1", "use_module/1", "./2"):
            return False
        parts = walk(*goal.args, into=lambda part: part.signature == "./2")
        names += [part for part in parts if part.signature not in ("./2", "[]/0")]
    if any(name.args or name.is_var() for name in names):
        return False
    paths = [find_file(str(name), directive.span.source.directory) for name in names]
    if any(path.suffix == ".py" for path in paths):
        return False
    sources = [read_source(path, directive.span.location) for path in paths]
    if any(_MODULE.match(source.code) for source in sources):
        return False
    for source in sources:
        program.read_once(source)
    return True

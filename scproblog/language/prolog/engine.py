"""Runs goals on ProbLog's machine, and copies the formula that it builds."""

import sys
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import redirect_stdout
from itertools import count
from pathlib import Path
from typing import Any

from problog import logic
from problog.engine import NonGroundProbabilisticClause
from problog.engine_builtin import CallModeError
from problog.logic import Term, Var

from scproblog.errors import InputError
from scproblog.language.clauses import Annotation, check_total, probability
from scproblog.language.draws import Draws, Instance, Values
from scproblog.language.prolog.database import Database
from scproblog.language.prolog.faults import explained
from scproblog.language.prolog.machine import Formula, Machine, is_body
from scproblog.language.source import Span
from scproblog.language.specification import Specification
from scproblog.language.terms import ANONYMOUS, INTERNAL, rename, spell, variables
from scproblog.program.builder import ProgramBuilder
from scproblog.program.ground import FALSE, TRUE, CoinOrigin


class PrologEngine:
    """An `Engine` for the whole language."""

    def __init__(
        self,
        program: Specification,
        builder: ProgramBuilder,
        draws: Draws,
        directory: Path,
        allow_python: bool,
    ) -> None:
        self._builder, self._draws = builder, draws
        self._machine, self._formula = Machine(), Formula()
        self._database = Database(self._machine.get_builtins(), directory, allow_python)
        self._database.engine = self._machine
        self._database.modules.update(dict.fromkeys(program.files, (None, None)))
        self._database.add_program(program)
        signatures = {head.signature for clause in program.clauses for head in clause.heads}
        self._defined = [name for name in signatures if not name.startswith(INTERNAL)]
        self._goal_numbers = count()
        self._nodes: dict[int, int] = {}
        self._unwritten: list[int] = []
        self._groups: dict[Hashable, dict[int, float]] = defaultdict(dict)
        self._run_directives()

    def answers(self, goal: Term, names: Sequence[str], span: Span) -> list[tuple[Values, int]]:
        self._run_directives()  # of files that a rule has loaded
        with explained(span, self._defined):
            results = self._prove(goal, names, self._machine, self._formula)
            answers = [
                (tuple(rename(value, _variable) for value in values), self._literal(key, span))
                for values, key in results
            ]
            while self._unwritten:
                self._write_rules(self._unwritten.pop(), span)
        return answers

    def can_enumerate(self, goal: Term, span: Span) -> bool:
        # An error leaves the machine and the formula in no state to go on.
        trial = Machine()
        trial.unknown = self._machine.unknown
        with explained(span, self._defined):
            try:
                self._prove(goal, (), trial, Formula())
            except (CallModeError, NonGroundProbabilisticClause):
                return False
        return True

    def atoms(self) -> dict[int, Term]:
        # Names that ProbLog makes up for negated goals are the only ones that it lists.
        made_up = {name for name, _ in self._formula.get_names()}
        names = {
            node: self._formula.get_node(key).name
            for key, node in self._nodes.items()
            if not _is_goal(self._formula.get_node(key))
        }
        return {
            node: name
            for node, name in names.items()
            if name is not None and name not in made_up and not is_body(name)
        }

    def _run_directives(self) -> None:
        while self._database.directives:
            directive, scope = self._database.directives.pop()
            with explained(directive.span, self._defined):
                results = self._prove(directive.body, (), self._machine, Formula(), scope)
            if any(key for _, key in results):
                raise InputError(
                    f"`{directive.span.excerpt}` is uncertain, but only through an indirect call; "
                    "name the decisions in it to make it a constraint, or use evidence",
                    directive.span.location,
                )

    def _prove(
        self,
        goal: Term,
        names: Sequence[str],
        machine: Machine,
        formula: Formula,
        scope: str | None = None,
    ) -> list[tuple[Any, int | None]]:
        head = Term(f"{INTERNAL}{next(self._goal_numbers)}", *map(Var, names))
        clause = self._database.add_clause(logic.Clause(head, goal), scope)
        head.functor = self._database.get_node(clause).functor  # with its module's prefix
        free = machine.create_context(range(-1, -1 - len(names), -1))
        with redirect_stdout(sys.stderr):  # what the program writes must not mix with results
            return machine.execute(
                self._database.find(head), database=self._database, target=formula, context=free
            )

    def _literal(self, key: int | None, span: Span) -> int:
        if not key:
            return FALSE if key is None else TRUE
        if abs(key) not in self._nodes:
            node = self._formula.get_node(abs(key))
            if _kind(node) == "atom":
                self._nodes[abs(key)] = self._drawn(node, span)
            elif _is_goal(node) and len(node.children) == 1:
                self._nodes[abs(key)] = self._literal(node.children[0], span)
            else:
                self._nodes[abs(key)] = self._builder.atom()
                self._unwritten.append(abs(key))
        return self._nodes[key] if key > 0 else -self._nodes[-key]

    def _write_rules(self, key: int, span: Span) -> None:
        node = self._formula.get_node(key)
        proofs = node.children if _kind(node) == "disj" else [key]
        bodies = (tuple(self._literal(part, span) for part in self._parts(p)) for p in proofs)
        for body in dict.fromkeys(bodies):
            self._builder.rule(self._nodes[key], body)

    def _parts(self, key: int | None) -> list[int | None]:
        """The operands of nested conjunctions."""
        parts, stack, seen = [], [key], set()
        while stack:
            key = stack.pop()
            if key in seen:
                continue
            seen.add(key)
            if key and key > 0 and _kind(node := self._formula.get_node(key)) == "conj":
                stack.extend(reversed(node.children))
            else:
                parts.append(key)
        return parts

    def _drawn(self, atom: Any, span: Span) -> int:
        """The coin or decision of one of the formula's leaves."""
        identifier = atom.identifier
        number, values, head = (
            identifier if atom.group and len(identifier) == 3 else (identifier, (), 0)
        )
        if annotation := self._database.annotations.get(number):
            return self._draws.nodes(_instance(annotation, values))[head]
        # The program asserted this clause, or a built-in predicate made the coin.
        name = "sample_uniform1" if atom.name is None else spell(_asserted_head(atom))
        value = probability(atom.probability, {}, span)
        coin = self._builder.coin(value, CoinOrigin(name))
        if atom.group:
            group = self._groups[atom.group]
            group[coin] = value
            check_total(list(group.values()), span)
            if len(group) > 1:
                self._builder.exclusive(list(group))
        return coin


def _instance(annotation: Annotation, values: Sequence[Any]) -> Instance:
    """ProbLog numbers variables as they appear, with a label after its head."""
    labelled = [
        term for pair in zip(annotation.heads, annotation.labels, strict=True) for term in pair
    ]
    binding = dict(zip(variables(*labelled, annotation.body), values, strict=False))
    return Instance(annotation, tuple(binding[name] for name in annotation.variables))


def _asserted_head(atom: Any) -> Term:
    return atom.name.args[2] if atom.group else atom.name


def _kind(node: Any) -> str:
    return type(node).__name__


def _is_goal(node: Any) -> bool:
    """Whether the node is the head that `_prove` put on a goal."""
    return (
        _kind(node) == "disj"
        and node.name is not None
        and node.name.functor[1:].isdigit()
        and node.name.functor[0] == INTERNAL
    )


def _variable(number: int | None) -> Term:
    return Var(f"{ANONYMOUS}free{number}")

"""Grounds what a program asks about, and assembles the problem."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from scproblog.errors import InputError
from scproblog.language.decisions import Decisions
from scproblog.language.draws import Draws
from scproblog.language.elements import Item, instances
from scproblog.language.engine import Engine
from scproblog.language.grounding import Grounding
from scproblog.language.settling import settle
from scproblog.language.source import Span
from scproblog.language.specification import Element, Specification
from scproblog.language.terms import bound_by, finite_number, spell
from scproblog.program.builder import ProgramBuilder
from scproblog.program.ground import FALSE, TRUE
from scproblog.program.problem import Constraint, Observation, Problem, WeightedSum


class Assembly:
    """Every goal is grounded first, since only the whole program shows what is certain."""

    def __init__(
        self,
        program: Specification,
        requests: dict[str, Element],
        engine: Engine,
        builder: ProgramBuilder,
        draws: Draws,
    ) -> None:
        self._program = program
        decisions = Decisions(program.clauses, engine, draws)
        self._asked = {kind: instances(each, engine) for kind, each in program.asked.items()}
        self._objectives = [instances(block.elements, engine) for block in program.objectives]
        self._limits = [instances(block.elements, engine) for block in program.limits]
        self._forbidden = [
            engine.answers(clause.body, bound_by(clause.body), clause.span)
            for clause in program.forbidden
        ]
        self._requested = {text: instances([each], engine) for text, each in requests.items()}
        heads = decisions.finish()
        self._settled = settle(builder.build(), decisions, engine, program.clauses)
        self._final = self._settled.literal
        self._atoms = self._settled.choices | {
            name: self._final(literal) for name, literal in heads.items()
        }
        self._names: Counter[str] = Counter()

    def grounding(self) -> Grounding:
        queries = self._literals(self._asked["query"])
        stated, maximize = self._objective()
        problem = Problem(
            self._settled.program,
            _count(queries.values()) if stated is None else WeightedSum.of(stated),
            maximize,
            tuple(self._constraints()),
            tuple(self._evidence()),
            tuple(queries),
            np.array(list(queries.values()), np.int32),
        )
        requested = {text: self._literals(items) for text, items in self._requested.items()}
        parameters = tuple(self._program.parameters)
        return Grounding(problem, stated is not None, self._atoms, requested, parameters)

    def _existing(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items that are left once certain atoms are known, with their final literals."""
        for item in items:
            item = item._replace(node=self._final(item.node), condition=self._final(item.condition))
            if item.condition != FALSE and not (item.found and item.node == FALSE):
                self._atoms[item.atom] = item.node
                self._atoms[item.name] = item.literal
                yield item

    def _literals(self, items: Iterable[Item]) -> dict[str, int]:
        return {item.name: item.literal for item in self._existing(items)}

    def _weighted(self, items: Iterable[Item], kind: str) -> Iterator[tuple[Item, float]]:
        for item in self._existing(items):
            if item.condition != TRUE:
                raise InputError(
                    f"the body of the {kind} `{item.span.excerpt}` depends on a random fact or a "
                    "decision; keep only certain goals there, and put the weight on a new atom "
                    "whose rule has the others",
                    item.span.location,
                )
            yield item, finite_number(item.value, "weight", item.span)

    def _terms(self, items: Iterable[Item]) -> list[tuple[int, float]]:
        return [(item.literal, weight) for item, weight in self._weighted(items, "element")]

    def _objective(self) -> tuple[list[tuple[int, float]] | None, bool]:
        """The terms, unless the program states no objective, and whether to maximise."""
        weighted = list(self._weighted(self._asked["utility"], "utility"))
        distinct = {(item.name, weight): (item.literal, weight) for item, weight in weighted}
        stated = [(block.maximize, block.span) for block in self._program.objectives]
        stated += [(True, item.span) for item, _ in weighted]
        if not stated:
            return None, True
        maximize, first = stated[0]
        for direction, span in stated:
            if direction != maximize:
                raise InputError(
                    f"`{span.excerpt}` goes the other way from `{first.excerpt}` at "
                    f"{first.location} (utilities are maximised); there is one objective, so "
                    "keep one direction and negate the other's weights",
                    span.location,
                )
        blocks = [term for items in self._objectives for term in self._terms(items)]
        return [*distinct.values(), *blocks], maximize

    def _constraints(self) -> Iterator[Constraint]:
        for limit, items in zip(self._program.limits, self._limits, strict=True):
            total = WeightedSum.of(self._terms(items))
            yield Constraint(self._name(limit.span), total, limit.lower, limit.upper)
        for clause, answers in zip(self._program.forbidden, self._forbidden, strict=True):
            literals = dict.fromkeys(self._final(literal) for _, literal in answers)
            total = _count([literal for literal in literals if literal != FALSE])
            yield Constraint(self._name(clause.span), total, upper=0.0, hard=True)
        for choices, span in self._settled.overlapping:
            yield Constraint(self._name(span), _count(choices), 1.0, 1.0)

    def _name(self, span: Span) -> str:
        name = f"{span.excerpt} ({Path(span.source.name).name}:{span.location.line})"
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name} #{self._names[name]}"

    def _evidence(self) -> Iterable[Observation]:
        seen: dict[tuple[str, bool], Observation] = {}
        for item in self._existing(self._asked["evidence"]):
            word = spell(item.value)
            if word not in ("true", "false", "none"):
                raise InputError(
                    f"the evidence on {item.name} has the value `{word}`; write true or false",
                    item.span.location,
                )
            if word != "none":
                value = (word == "true") != item.negated
                literal = item.node if value else -item.node
                observation = Observation(item.atom, value, literal, item.span.location)
                seen.setdefault((item.atom, value), observation)
        return seen.values()


def _count(literals: Iterable[int]) -> WeightedSum:
    return WeightedSum.of((literal, 1.0) for literal in literals)

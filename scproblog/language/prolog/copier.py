"""Copies what answers need of ProbLog's formula into a ground program."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from problog.logic import Term

from scproblog.language.clauses import Annotation, check_total, probability
from scproblog.language.draws import Draws, Instance
from scproblog.language.prolog.machine import Formula, is_helper
from scproblog.language.source import Span
from scproblog.language.terms import spell, variables
from scproblog.program.builder import ProgramBuilder
from scproblog.program.ground import FALSE, TRUE, CoinOrigin

# ProbLog's literals: a node's number or its negative, 0 for true and None for false.
Key = int | None


class Copier:
    def __init__(
        self,
        formula: Formula,
        annotations: Mapping[int, Annotation],
        builder: ProgramBuilder,
        draws: Draws,
    ) -> None:
        self._formula, self._annotations = formula, annotations
        self._builder, self._draws = builder, draws
        self._nodes: dict[int, int] = {}
        self._unwritten: list[int] = []
        self._groups: dict[Hashable, dict[int, float]] = defaultdict(dict)

    def copy(self, key: Key, span: Span) -> int:
        """The literal for a key, with every rule below it."""
        literal = self._literal(key, span)
        while self._unwritten:
            head = self._unwritten.pop()
            node = self._formula.get_node(head)
            bodies = [
                tuple(self._literal(part, span) for part in self._conjuncts(proof))
                for proof in (node.children if _kind(node) == "disj" else [head])
            ]
            for body in dict.fromkeys(bodies):
                self._builder.rule(self._nodes[head], body)
        return literal

    def atoms(self) -> dict[int, Term]:
        # The formula lists only the names of leaves and those that ProbLog made up.
        listed = {name for name, _ in self._formula.get_names()}
        return {
            node: name
            for key, node in self._nodes.items()
            if (name := self._formula.get_node(key).name)
            and not (name in listed or is_helper(name))
        }

    def _literal(self, key: Key, span: Span) -> int:
        if not key:
            return FALSE if key is None else TRUE
        if abs(key) not in self._nodes:
            node = self._formula.get_node(abs(key))
            if _kind(node) == "atom":
                self._nodes[abs(key)] = self._leaf(node, span)
            else:
                self._nodes[abs(key)] = self._builder.atom()
                self._unwritten.append(abs(key))
        return self._nodes[key] if key > 0 else -self._nodes[-key]

    def _conjuncts(self, proof: Key) -> list[Key]:
        parts, stack, seen = [], [proof], set()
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

    def _leaf(self, leaf: Any, span: Span) -> int:
        from_rule = isinstance(leaf.group, tuple)
        number, values, head = leaf.identifier if from_rule else (leaf.identifier, (), 0)
        if annotation := self._annotations.get(number):
            return self._draws.nodes(_instance(annotation, values))[head]
        # The program asserted this clause, or a built-in predicate made the coin.
        name = leaf.name.args[2] if from_rule else leaf.name or Term("sample_uniform1")
        value = probability(leaf.probability, {}, span)
        coin = self._builder.coin(value, CoinOrigin(spell(name)))
        if leaf.group:
            group = self._groups[leaf.group]
            group[coin] = value
            check_total(list(group.values()), span)
            if len(group) > 1:
                self._builder.exclusive(list(group))
        return coin


def _instance(annotation: Annotation, values: Sequence[Any]) -> Instance:
    """ProbLog numbers a clause's variables as they appear, with each label after its head."""
    pairs = zip(annotation.heads, annotation.labels, strict=True)
    names = variables(*(term for pair in pairs for term in pair), annotation.body)
    binding = dict(zip(names, values, strict=False))
    return Instance(annotation, tuple(binding[name] for name in annotation.variables))


def _kind(node: Any) -> str:
    return type(node).__name__

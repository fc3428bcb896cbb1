"""The coins and choices that ground instances of annotated clauses stand for."""

from collections.abc import Sequence
from typing import NamedTuple

from problog.logic import Term

from scproblog.language.clauses import Annotation
from scproblog.language.terms import TRUE_GOAL, Binding, spell, substitute
from scproblog.program.builder import ProgramBuilder
from scproblog.program.ground import CoinOrigin

Values = tuple[Term, ...]


class Instance(NamedTuple):
    """An annotated clause with a value for each of its variables."""

    annotation: Annotation
    values: Values

    @property
    def binding(self) -> Binding:
        return dict(zip(self.annotation.variables, self.values, strict=True))

    def names(self, with_body: bool) -> list[str]:
        """One name a head."""
        binding = self.binding
        body = f" :- {spell(substitute(self.annotation.body, binding))}" if with_body else ""
        return [spell(substitute(head, binding)) + body for head in self.annotation.heads]


class Draws:
    """Gives each instance its nodes, one a head, the first time that an engine reaches it.

    A decision's nodes only hold a place: which choice each is depends on whether its body turns
    out to be certain.
    """

    def __init__(self, builder: ProgramBuilder) -> None:
        self._builder = builder
        self._nodes: dict[Instance, Sequence[int]] = {}
        self.decisions: list[Instance] = []

    def nodes(self, instance: Instance) -> Sequence[int]:
        nodes = self._nodes.get(instance)
        if nodes is None:
            make = self._places if instance.annotation.is_decision else self._coins
            nodes = self._nodes[instance] = make(instance)
        return nodes

    def _places(self, instance: Instance) -> list[int]:
        self.decisions.append(instance)
        return [self._builder.coin(0.0) for _ in instance.annotation.heads]

    def _coins(self, instance: Instance) -> list[int]:
        annotation = instance.annotation
        location = annotation.span.location
        coins = [
            self._builder.coin(probability, CoinOrigin(name, location, parameter))
            for probability, name, parameter in zip(
                annotation.probabilities(instance.binding),
                instance.names(with_body=annotation.body is not TRUE_GOAL),
                annotation.parameters,
                strict=True,
            )
        ]
        if len(coins) > 1:
            self._builder.exclusive(coins)
        return coins

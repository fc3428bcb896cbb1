"""From ground instances of decisions to choices with the user's names."""

from collections.abc import Callable, Iterable, Sequence

from problog.logic import Term

from scproblog.language.clauses import Annotation, Clause
from scproblog.language.draws import Draws, Instance
from scproblog.language.engine import Engine
from scproblog.language.source import Span
from scproblog.language.terms import TRUE_GOAL, Binding, bound_by, substitute
from scproblog.program.builder import ProgramBuilder
from scproblog.program.ground import FALSE, TRUE


class Decisions:
    """The literal of each instance's body, which settles what its choices are."""

    def __init__(self, clauses: Iterable[Clause], engine: Engine, draws: Draws) -> None:
        """Find every declared instance, whether or not a query will reach it."""
        self._engine, self._draws = engine, draws
        self._order: dict[Annotation, int] = {}
        self._bodies: dict[Instance, int] = {}
        for clause in clauses:
            annotation = clause.annotation
            if annotation is None or not annotation.is_decision:
                continue
            self._order[annotation] = len(self._order)
            body, names = annotation.body, annotation.variables
            if body is TRUE_GOAL and not names:
                self._declare(Instance(annotation, ()), TRUE)
            elif set(names) <= set(bound_by(body)) and engine.can_enumerate(body, clause.span):
                for values, literal in engine.answers(body, names, clause.span):
                    if all(value.is_ground() for value in values):
                        self._declare(Instance(annotation, values), literal)

    def finish(self) -> dict[str, int]:
        """Add the instances that only calls have bound. Returns the literals of all heads."""
        heads = {}
        for instance in self._draws.decisions:  # grows if a body reaches further decisions
            annotation, binding = instance.annotation, instance.binding
            if instance not in self._bodies:
                self._bodies[instance] = self._literal(annotation.body, binding, annotation.span)
            for name, head in zip(instance.names(with_body=False), annotation.heads, strict=True):
                heads[name] = self._literal(head, binding, annotation.span)
        return heads

    def _declare(self, instance: Instance, body: int) -> None:
        self._draws.nodes(instance)
        self._bodies[instance] = body

    def _literal(self, goal: Term, binding: Binding, span: Span) -> int:
        if goal is TRUE_GOAL:
            return TRUE
        answers = self._engine.answers(substitute(goal, binding), (), span)
        return answers[0][1] if answers else FALSE

    def choose(self, builder: ProgramBuilder, settle: Callable[[int], int]) -> "Choices":
        """Add the choices to a program, where `settle` tells the literals that are certain."""
        choices = Choices(builder)
        for instance in sorted(self._bodies, key=lambda each: self._order[each.annotation]):
            body = settle(self._bodies[instance])
            places = self._draws.nodes(instance)
            if body == FALSE:
                choices.places.update(dict.fromkeys(places, FALSE))
            else:
                choices.add(
                    instance.names(with_body=body != TRUE), places, instance.annotation.span
                )
        return choices


class Choices:
    """One choice a name, however often it is declared.

    Attributes
    ----------
    places
        The choice for each node that held a decision's place.
    overlapping
        The one-of-n decisions that cannot be groups, since a choice belongs to only one.
    """

    def __init__(self, builder: ProgramBuilder) -> None:
        self._builder = builder
        self.by_name: dict[str, int] = {}
        self.places: dict[int, int] = {}
        self.overlapping: list[tuple[list[int], Span]] = []
        self._groups: set[frozenset[int]] = set()
        self._grouped: set[int] = set()

    def add(self, names: Sequence[str], places: Sequence[int], span: Span) -> None:
        for name, place in zip(names, places, strict=True):
            if name not in self.by_name:
                self.by_name[name] = self._builder.choice(name)
            self.places[place] = self.by_name[name]
        group = frozenset(self.by_name[name] for name in names)
        if len(names) == 1 or group in self._groups:
            return
        self._groups.add(group)
        if len(group) > 1 and self._grouped.isdisjoint(group):
            self._builder.exclusive(sorted(group))
            self._grouped |= group
        else:
            self.overlapping.append((sorted(group), span))

"""Which predicates call which."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
from problog.logic import And, Not, Or, Term

from scproblog.language.clauses import Clause
from scproblog.language.terms import TRUE_GOAL, operands, walk
from scproblog.program.builder import ProgramBuilder
from scproblog.program.dependencies import components, depends_on

# Built-in and library predicates that call their arguments, perhaps with more arguments.
_CALLERS = frozenset(
    {
        *("aggregate", "all", "all_or_none", "call", "call_nc", "convlist", "cut", "exclude"),
        *("findall", "foldl", "forall", "include", "maplist", "once", "partition", "try_call"),
    }
)


class CallGraph:
    """The program as a ground program whose atoms are its predicates' signatures."""

    def __init__(self, clauses: Sequence[Clause]) -> None:
        builder = ProgramBuilder()
        self._clauses = clauses
        self._nodes: dict[str, int] = {}
        self._by_name: dict[str, list[int]] = defaultdict(list)
        for clause in clauses:
            for head in clause.heads:
                if head.signature not in self._nodes:
                    self._nodes[head.signature] = node = builder.atom()
                    self._by_name[head.functor].append(node)
        for clause in clauses:
            if clause.body is not TRUE_GOAL:
                for node in self._heads([clause]):
                    builder.rule(node, list(self._callees(clause.body)))
        self._graph = builder.build()

    def component(self, signature: str) -> int:
        """A number that mutually recursive predicates share."""
        return self._components[self._nodes[signature]]

    def components_called(self, goal: Term) -> set[int]:
        return {self._components[node] for node in self._callees(goal)}

    def is_decided(self, goal: Term) -> bool:
        """Whether the goal's predicates depend on a decision."""
        return any(self._decided[node] for node in self._callees(goal))

    def is_uncertain(self, goal: Term) -> bool:
        """Whether the goal's predicates depend on a decision or a random clause."""
        return any(self._uncertain[node] for node in self._callees(goal))

    @cached_property
    def _components(self) -> list[int]:
        return components(self._graph).tolist()

    @cached_property
    def _decided(self) -> list[bool]:
        return self._above(c for c in self._clauses if c.annotation and c.annotation.is_decision)

    @cached_property
    def _uncertain(self) -> list[bool]:
        return self._above(clause for clause in self._clauses if clause.annotation)

    def _above(self, clauses: Iterable[Clause]) -> list[bool]:
        return depends_on(self._graph, np.array(self._heads(clauses), np.int32)).tolist()

    def _heads(self, clauses: Iterable[Clause]) -> list[int]:
        return [self._nodes[head.signature] for clause in clauses for head in clause.heads]

    def _callees(self, body: Term) -> Iterator[int]:
        for goal in operands(body, And, Or, Not):
            if goal.signature in self._nodes:
                yield self._nodes[goal.signature]
            elif goal.functor in _CALLERS:
                for part in walk(*goal.args, into=bool):
                    yield from self._by_name.get(part.functor, ())

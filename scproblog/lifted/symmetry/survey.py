"""Looks for populations in a program, and gives up as early as it can where there is none."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations

from scproblog.language.blocks import Element
from scproblog.language.predicates import CallGraph
from scproblog.language.specification import ASKING, Specification
from scproblog.language.terms import TRUE_GOAL, Term
from scproblog.lifted.outline import NotLiftedError
from scproblog.lifted.symmetry.builtins import Builtins, Extension, UnknownExtensionError, generated
from scproblog.lifted.symmetry.individuals import Runs, Symbols
from scproblog.lifted.symmetry.sorts import Sort, Sorts, constants_by_sort, ground_size, populations
from scproblog.lifted.symmetry.statements import (
    Statement,
    by_predicate,
    called_by,
    changed,
    goals_in,
    of_clause,
)

# Smaller sorts, and programs with fewer instances of any clause, are better grounded.
LEAST_POPULATION, LEAST_GROUNDING = 8, 200
# Each fact on two individuals makes them stand alone.
_MOST_LINKS = 40


class Survey:
    """Raises `NotLiftedError` without a message unless the program has large sorts to count.

    Attributes
    ----------
    clauses, rules, facts
        The clauses that matter, and the statements with variables or a body, and without.
    chosen, obstacle, detour
        The sorts to count, what stands in the way of that, and why a further one is grounded.
    domains, named
        The individuals of each sort, and those that rules have as constants.
    extensions
        Of the built-in goals that give individuals their values.
    """

    def __init__(
        self, program: Specification, graph: CallGraph, requests: Mapping[str, Element]
    ) -> None:
        self.predicates = predicates = by_predicate(program.clauses)
        asked = [
            Statement((e.goal,), (), TRUE_GOAL, e.span, "query", e.span) for e in requests.values()
        ]
        self.requests = list(asked)
        changed(program, (), asked.append)
        decisions = (c for c in program.clauses if c.annotation and c.annotation.is_decision)
        roots = [
            *(term for s in asked for term in (*s.atoms, s.body)),
            *(c.heads[0] for c in decisions),
        ]
        used = called_by(dict.fromkeys(roots), predicates)
        if program.comparisons.continuous or any(
            "#sum" in c.span.text for c in program.clauses if program.is_extended
        ):
            used = predicates.keys() - ASKING  # comparisons hide what they call
        self.clauses = [c for c in program.clauses if any(h.signature in used for h in c.heads)]
        is_plain = [c.body is TRUE_GOAL and c.heads[0].ground for c in self.clauses]
        statements = [
            of_clause(c) for c, plain in zip(self.clauses, is_plain, strict=True) if not plain
        ]
        self.sorts = sorts = Sorts(
            [s for s in statements + asked if not s.is_fact], predicates.keys()
        )
        uncertain = {
            sorts.at(signature, place)
            for signature in used
            for head in [self._head(signature)]
            if graph.is_uncertain(head)
            for place in range(head.arity)
        }
        candidates = uncertain | {sorts.of(s, v) for s in sorts.rules for v in s.drawn_for or ()}
        links = self._links(used, candidates)
        statements += (
            of_clause(c) for c, plain in zip(self.clauses, is_plain, strict=True) if plain
        )
        statements += asked[len(self.requests) :]
        self.facts = [each for each in statements if each.is_fact]
        self.rules = [each for each in statements if not each.is_fact]
        self.symbols = Symbols()
        self.builtins = Builtins(program, graph, predicates, sorts, self.symbols)
        self.named = constants_by_sort(sorts, self.rules)
        self.extensions: dict[tuple[object, Term], Extension] = {}
        unlisted: list[tuple[Statement, str]] = []
        self.domains = self._domains(candidates, unlisted)
        sizes = {
            sort: runs.size for sort, runs in self.domains.items() if runs.size >= LEAST_POPULATION
        }
        for pair in links:  # the smaller is an attribute of the larger
            if set(pair) <= sizes.keys():
                del sizes[min(reversed(pair), key=sizes.__getitem__)]
        if ground_size(sorts, sizes) < LEAST_GROUNDING:
            raise NotLiftedError("")
        self.chosen, self.obstacle, self.detour = populations(sorts, sizes, uncertain, unlisted)
        self.ground_size = ground_size(sorts, {sort: sizes[sort] for sort in self.chosen})
        if self.ground_size < LEAST_GROUNDING:
            raise NotLiftedError("")

    def _links(self, used: Iterable[str], candidates: set[Sort]) -> list[tuple[Sort, Sort]]:
        """The sorts that many facts relate. Within one sort, those make a network."""
        links = []
        for signature in sorted(used):
            if len(clauses := self.predicates[signature]) > _MOST_LINKS:
                head = self._head(signature)
                places = (self.sorts.at(signature, place) for place in range(head.arity))
                for one, other in combinations([sort for sort in places if sort in candidates], 2):
                    if one != other:
                        links.append((one, other))
                    elif len({clause.heads[0].args for clause in clauses[:4000]}) > 2000:
                        raise NotLiftedError("")
        return links

    def _domains(
        self, candidates: set[Sort], unlisted: list[tuple[Statement, str]]
    ) -> dict[Sort, Runs]:
        parts: dict[Sort, list[Runs]] = defaultdict(list)
        for constants in (constants_by_sort(self.sorts, self.facts + self.requests), self.named):
            for sort, terms in constants.items():
                if sort in candidates:
                    parts[sort].append(Runs.of(map(self.symbols.code, terms)))
        for rule in self.rules:
            for goal in goals_in(rule.body):
                variable = None if goal.signature in self.predicates else generated(goal)
                if variable and (sort := self.sorts.of(rule, variable.functor)) in candidates:
                    try:
                        values = self.builtins.values(rule, goal, variable.functor)
                    except UnknownExtensionError:
                        unlisted.append((rule, variable.functor))
                        continue
                    self.extensions[rule.span, goal] = values
                    parts[sort] += values.values()
        return {sort: Runs.union(each) for sort, each in parts.items()}

    def _head(self, signature: str) -> Term:
        return next(h for h in self.predicates[signature][0].heads if h.signature == signature)

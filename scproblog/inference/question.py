"""Turns the names in a question into literals and positions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from scproblog.arrays import Bools, Floats
from scproblog.errors import InputError
from scproblog.files import StrPath
from scproblog.inference.states import ROUNDING, States
from scproblog.language import Grounding
from scproblog.language.names import canonical
from scproblog.modelling import Literal, Model
from scproblog.modelling.checks import as_probabilities, unknown_name
from scproblog.modelling.source import literal_in
from scproblog.modelling.strategies import Strategy, strategy_array
from scproblog.program.ground import COIN, FALSE, NO_GROUP, GroundProgram
from scproblog.program.problem import Observation, Problem

Name = str | Literal
# None withdraws evidence that the program states.
Evidence = Mapping[Name, bool | None]
# An array gives one answer for each of its entries.
Probabilities = Mapping[Name, ArrayLike]


@dataclass(frozen=True)
class AllDecisions:
    """The strategy that takes every yes-or-no decision, and `choices` of the one-of-n ones."""

    choices: Strategy = ()


def as_model(source: Model | StrPath) -> Model:
    return source if isinstance(source, Model) else Model.from_file(source)


def texts_of(names: Iterable[Name]) -> list[str]:
    listed = [names] if isinstance(names, str | Literal) else names
    return [name.name if isinstance(name, Literal) else str(name) for name in listed]


def observed_literal(grounding: Grounding, text: str) -> int:
    """An atom that nothing derives is taken for a misspelling, unless the program names it."""
    literal, problem = literal_in(grounding, text), grounding.problem
    if literal == FALSE:
        named = [*problem.query_names, *(seen.name for seen in problem.evidence)]
        if canonical(text) not in named:
            derived = [name for name, other in grounding.atoms.items() if other != FALSE]
            raise unknown_name("atom", text, derived)
    return literal


def with_evidence(grounding: Grounding, evidence: Evidence) -> Problem:
    """The problem with this evidence added, in place of its own on the same atoms."""
    added, replaced = [], set()
    for text, value in zip(texts_of(evidence), evidence.values(), strict=True):
        if value not in (True, False, None):
            raise InputError(f"evidence on {text} is True, False or None, not {value!r}")
        literal = observed_literal(grounding, text)
        replaced |= {text.removeprefix("\\+"), canonical(text).removeprefix("\\+")}
        if value is not None:
            added.append(Observation(text, bool(value), literal if value else -literal))
    kept = [seen for seen in grounding.problem.evidence if seen.name not in replaced]
    return replace(grounding.problem, evidence=(*kept, *added))


def with_queries(problem: Problem, grounding: Grounding, patterns: Sequence[str]) -> Problem:
    """The problem with every instance of the patterns as a further query."""
    queries = dict(zip(problem.query_names, problem.query_literals.tolist(), strict=True))
    for pattern in patterns:
        queries.update(grounding.requested[pattern])
    literals = np.array(list(queries.values()), np.int32)
    return replace(problem, query_names=tuple(queries), query_literals=literals)


def taken_by(program: GroundProgram, strategy: Strategy | AllDecisions) -> Bools:
    """The strategy as an array. A one-of-n decision may be left open, but not taken twice."""
    if isinstance(strategy, AllDecisions):
        return taken_by(program, strategy.choices) | (program.group[program.choices] == NO_GROUP)
    taken = strategy_array(program, strategy)
    for group in program.choice_groups:
        names = [program.choice_names[choice] for choice in group[taken[group]]]
        if len(names) > 1:
            raise InputError(f"{names[0]} and {names[1]} exclude each other; take only one")
    return taken


class Changes:
    """New probabilities for some coins: one row a coin, and one column a case.

    `single` says that all were given as plain numbers.
    """

    def __init__(self, states: States, probabilities: Probabilities) -> None:
        texts = texts_of(probabilities)
        self.coins = _coins(states, texts)
        self.single = not any(map(np.ndim, probabilities.values()))
        rows = list(map(_checked, texts, probabilities.values()))
        lengths = {len(row) for row in rows} - {1}
        if len(lengths) > 1 or 0 in lengths:
            raise InputError(f"arrays of probabilities need one length above 0, not {lengths}")
        self.values = np.array(np.broadcast_arrays(*rows)).reshape(len(rows), max([1, *lengths]))
        self._states = states

    def applied_to(self, chances: Floats, cases: slice) -> Floats:
        """The probability of each node in each of those cases."""
        values = self.values[:, cases]
        changed = np.repeat(chances[:, None], values.shape[1], axis=1)
        changed[self.coins] = values
        program = self._states.program
        for group in program.groups.keys() & program.group[self.coins].tolist():
            nodes = program.groups[group]
            if (total := changed[nodes].sum(axis=0).max()) > 1 + ROUNDING:
                heads = ", ".join(self._states.names[node] for node in nodes)
                raise InputError(
                    f"the probabilities of {heads}, which exclude each other, add up to "
                    f"{total:.12g}; lower them to 1 or less"
                )
        return changed


def _coins(states: States, texts: Sequence[str]) -> list[int]:
    if not texts:
        return []
    coins = np.flatnonzero(states.program.kind == COIN).tolist()
    by_name = {states.names[coin]: coin for coin in coins}
    found = [by_name.get(text) or by_name.get(canonical(text), 0) for text in texts]
    if 0 in found:
        raise unknown_name("random fact behind the queries", texts[found.index(0)], by_name)
    return found


def _checked(name: str, values: ArrayLike) -> Floats:
    try:
        return as_probabilities(np.atleast_1d(values))
    except InputError as error:
        raise InputError(f"{name}: {error.message}") from None

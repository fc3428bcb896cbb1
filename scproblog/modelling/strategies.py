"""Strategies as users give them: by the names of the decisions."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from scproblog.arrays import Bools
from scproblog.errors import InputError
from scproblog.language.names import canonical
from scproblog.modelling.checks import unknown_name
from scproblog.modelling.expressions import Literal
from scproblog.modelling.result import Result
from scproblog.program.ground import GroundProgram
from scproblog.program.problem import Constraint, WeightedSum

Decision = str | Literal
# The decisions taken, a map from decisions to whether they are, or an earlier result.
Strategy = Decision | Iterable[Decision] | Mapping[Decision, bool] | Result


def strategy_array(program: GroundProgram, strategy: Strategy) -> Bools:
    """One Boolean a choice; those that are not named are not taken."""
    if isinstance(strategy, Result):
        if not strategy.found:
            raise InputError(f"a result that is {strategy.status} has no strategy to use")
        strategy = strategy.strategy
    if isinstance(strategy, str | Literal):
        strategy = [strategy]
    settings = strategy if isinstance(strategy, Mapping) else dict.fromkeys(strategy, True)
    taken = np.zeros(len(program.choice_names), bool)
    for position, value in _by_position(program.choice_names, settings):
        taken[position] = value
    return taken


def fixings(program: GroundProgram, fix: Mapping[Decision, bool]) -> list[Constraint]:
    """One constraint a fixed decision, so that a conflict can name it."""
    if not isinstance(fix, Mapping):
        raise InputError("fix maps decisions to True or False, as in fix={'bus': True}")
    return [
        Constraint(
            f"fix({program.choice_names[position]}, {str(value).lower()})",
            WeightedSum.of([(program.choices[position], 1.0)]),
            lower=1.0 if value else -math.inf,
            upper=math.inf if value else 0.0,
        )
        for position, value in _by_position(program.choice_names, fix)
    ]


def _by_position(names: Sequence[str], settings: Mapping[Decision, bool]) -> list[tuple[int, bool]]:
    positions = {name: position for position, name in enumerate(names)} if settings else {}
    found = []
    for decision, value in settings.items():
        name = decision.name if isinstance(decision, Literal) else str(decision)
        if value not in (True, False):
            raise InputError(f"the decision {name!r} is either True or False, not {value!r}")
        spelling = name if name in positions else canonical(name)
        if spelling not in positions:
            raise unknown_name("decision", name, names)
        found.append((positions[spelling], bool(value)))
    return found

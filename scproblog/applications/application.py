"""What the applications share: a model on a network, its bounds, and its text as a program."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from scproblog.applications.network import Network
from scproblog.arrays import Floats, Ints
from scproblog.clock import Deadline
from scproblog.errors import InputError, LimitError
from scproblog.files import StrPath, replacing
from scproblog.language.names import quote
from scproblog.modelling import Expression, LiteralArray, Model, Result
from scproblog.options import Options
from scproblog.outcome import Status, Stop


@dataclass(frozen=True)
class Total:
    """A weighted sum, in the model and as the element of a block in the written program."""

    label: str
    expression: Expression
    element: str


def _no_indices() -> Ints:
    return np.zeros(0, np.intp)


@dataclass(frozen=True, eq=False)
class Highlights:
    """What a picture shows of a result. `probability` is NaN for a node that has none."""

    probability: Floats
    probability_label: str
    chosen_label: str
    chosen_nodes: Ints = field(default_factory=_no_indices)
    chosen_edges: Ints = field(default_factory=_no_indices)
    sources: Ints = field(default_factory=_no_indices)
    source_label: str = ""


class Application(ABC):
    """A problem on a network.

    Attributes
    ----------
    model
        The whole problem. It takes further constraints, and can evaluate and export.
    decisions, costs
        One entry for each node or edge that can be chosen.
    """

    title: str

    def __init__(self, network: Network, names: Sequence[str], costs: Floats) -> None:
        self.network, self.costs = network, costs
        self.model = Model()
        self.decisions: LiteralArray = self.model.decisions(names)
        self._objective: tuple[str, Total]
        self._cost: Total
        self._bounds: dict[str, str] = {}

    @property
    def objective_label(self) -> str:
        """What the objective measures, in a few words."""
        return self._objective[1].label

    def solve(self, **options: Any) -> Result:
        """Takes the options of `Model.solve`, other than the budget."""
        return self.model.solve(**options)

    def set_budget(self, budget: float) -> None:
        """Bound the total cost of the decisions taken."""
        self._bound("budget", self._cost, upper=budget)

    def write_program(self, path: StrPath) -> None:
        """Write the problem as a program, without what has been added to `model` by hand."""
        direction, total = self._objective
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in self._rules())
            file.write(f"\n#{direction} {{ {total.element} }}.\n")
            file.writelines(f"{block}\n" for block in self._bounds.values())
            file.writelines(f"{line}\n" for line in self._facts())

    @abstractmethod
    def highlights(self, result: Result) -> Highlights: ...

    @abstractmethod
    def _rules(self) -> Iterable[str]:
        """The part of the program that does not depend on the data."""

    @abstractmethod
    def _facts(self) -> Iterable[str]: ...

    def _aim(self, gain: Total, cost: Total, budget: float | None, target: float | None) -> None:
        """The most gain or, with a target, the least cost that reaches it."""
        self._cost = cost
        if target is None:
            self._optimize("maximize", gain)
        else:
            self._optimize("minimize", cost)
            self._bound("target", gain, lower=target)
        if budget is not None:
            self.set_budget(budget)

    def _optimize(self, direction: str, total: Total) -> None:
        self._objective = direction, total
        (self.model.maximize if direction == "maximize" else self.model.minimize)(total.expression)

    def _bound(self, name: str, total: Total, **side: float) -> None:
        """Add or change a constraint, whose one bound is given as `lower` or `upper`."""
        (value,) = side.values()
        if not (isinstance(value, Real) and 0 <= value < math.inf):
            raise InputError(f"the {name} must be a number, 0 or more, not {value!r}")
        if name in self._bounds:
            self.model.set_bounds(name, **side)
        else:
            self.model.add(total.expression.between(**side), name)
        block = f"{{ {total.element} }}"
        self._bounds[name] = (
            f"{term(value)} {block}." if "lower" in side else f"{block} {term(value)}."
        )

    def _spread(self, reached: LiteralArray, passable: LiteralArray) -> None:
        """Whatever has reached one end of a passable edge reaches the other."""
        for tails, heads in self.network.directions():
            self.model.rules(reached[heads], reached[tails], passable)

    def _taken(self, result: Result, names: Sequence[str]) -> Ints:
        return np.flatnonzero([result.decisions.get(name, False) for name in names])

    def _node_probabilities(self, result: Result) -> Floats:
        return np.array([result.probabilities.get(node, math.nan) for node in self.network.nodes])


def solve_in_time(build: Callable[..., Application], **options: Any) -> Result:
    """Call `build(deadline=...)` and solve what it returns, both under the one time limit."""
    began = time.monotonic()
    deadline = Deadline.after(Options(time_limit=options.get("time_limit")).time_limit)
    try:
        application = build(deadline=deadline)
        if not (remaining := deadline.remaining):
            raise LimitError("the time limit passed while reading")
    except LimitError as error:
        seconds = dict.fromkeys(("read", "total"), time.monotonic() - began)
        return Result(Status.UNKNOWN, Stop.TIME_LIMIT, reason=str(error), seconds=seconds)
    read = time.monotonic() - began
    result = application.solve(
        **options | {"time_limit": remaining if remaining < math.inf else None}
    )
    seconds = {"read": read, **result.seconds, "total": time.monotonic() - began}
    return replace(result, seconds=seconds)


def require_goal(**goals: object) -> None:
    """With no bound at all, the answer would be to choose everything."""
    if all(goal is None or goal == {} for goal in goals.values()):
        raise InputError(f"nothing limits the choice; give a {' or a '.join(goals)}")


def term(value: Any) -> str:
    """A name or number as a program writes it."""
    return quote(value) if isinstance(value, str) else repr(float(value)).removesuffix(".0")


def facts(predicate: str, **columns: Iterable[Any]) -> Iterator[str]:
    """One fact a row, under a comment that names the arguments."""
    yield f"\n% {predicate}({', '.join(columns)})"
    for row in zip(*columns.values(), strict=True):
        yield f"{predicate}({', '.join(map(term, row))})."

"""The settings of a solve."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from scproblog.errors import InputError

SOLVERS = ("auto", "pareto", "bnb", "highs", "scip", "gurobi", "cpsat", "enumerate", "sample")
MINIMIZERS = ("smp", "none", "default")

_RULES: tuple[tuple[str, Any, Callable[[Any], bool], str], ...] = (
    ("solver", str, SOLVERS.__contains__, "one of " + ", ".join(SOLVERS)),
    ("minimize", str, MINIMIZERS.__contains__, "one of " + ", ".join(MINIMIZERS)),
    ("time_limit", Real | None, lambda limit: limit is None or limit > 0, "above 0 seconds"),
    ("memory_limit", Real, lambda limit: limit > 0, "above 0 gigabytes"),
    ("gap", Real, lambda gap: 0 <= gap < math.inf, "0 or more"),
    ("seed", Integral, lambda seed: 0 <= seed < 2**63, "a whole number from 0 to 2^63 - 1"),
    ("confidence", Real, lambda level: 0 < level < 1, "between 0 and 1"),
)
# Where sampling can take over, compiling gets this share of the time left, or these seconds.
COMPILE_SHARE, COMPILE_SECONDS = 0.6, 120.0


@dataclass(frozen=True)
class Options:
    """How to solve.

    Attributes
    ----------
    solver
        One of `SOLVERS`.
    minimize
        How the circuit of a MIP or CP-SAT model is minimised: one of `MINIMIZERS`.
    time_limit
        Seconds for all stages together, or None. Without one, `auto` stops searching after five
        minutes.
    memory_limit
        Gigabytes that the solving process may hold.
    gap
        The relative distance between objective and bound that counts as `optimal`.
    exact
        Never fall back on sampling, nor stop without a proof unless a limit says so.
    seed, confidence
        The random seed of sampling, and the level of its intervals and bounds.
    """

    solver: str = "auto"
    minimize: str = "smp"
    time_limit: float | None = None
    memory_limit: float = 4.0
    gap: float = 1e-6
    exact: bool = False
    seed: int = 0
    confidence: float = 0.95

    def __post_init__(self) -> None:
        for name, kind, valid, expected in _RULES:
            value = getattr(self, name)
            if not (isinstance(value, kind) and valid(value)):
                raise InputError(f"{name.replace('_', ' ')} must be {expected}, not {value!r}")
        if self.exact and self.solver == "sample":
            raise InputError("exact forbids the solver 'sample'; drop one of the two")

    @property
    def may_sample(self) -> bool:
        """Whether sampling takes over from a compilation that is hopeless or has been stopped."""
        return self.solver == "auto" and not self.exact

    def compile_allowance(self, seconds_left: float) -> float | None:
        if not self.may_sample:
            return None
        return COMPILE_SECONDS if seconds_left == math.inf else COMPILE_SHARE * seconds_left

"""The settings of a solve."""

import math
from dataclasses import dataclass

from scproblog.errors import InputError

SOLVERS = ("auto", "pareto", "bnb", "highs", "scip", "gurobi", "cpsat", "enumerate", "sample")
MINIMIZERS = ("smp", "none", "default")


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
        Seconds for all stages together, or None for no limit.
    memory_limit
        Gigabytes that the solving process may hold.
    gap
        The relative distance between objective and bound that counts as `optimal`.
    exact
        Never fall back on sampling.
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
        for name, valid, expected in (
            ("solver", self.solver in SOLVERS, "one of " + ", ".join(SOLVERS)),
            ("minimize", self.minimize in MINIMIZERS, "one of " + ", ".join(MINIMIZERS)),
            ("time_limit", self.time_limit is None or self.time_limit > 0, "above 0 seconds"),
            ("memory_limit", self.memory_limit > 0, "above 0 gigabytes"),
            ("gap", 0 <= self.gap < math.inf, "0 or more"),
            ("seed", 0 <= self.seed < 2**63, "a whole number from 0 to 2^63 - 1"),
            ("confidence", 0 < self.confidence < 1, "between 0 and 1"),
        ):
            if not valid:
                label = name.replace("_", " ")
                raise InputError(f"{label} must be {expected}, not {getattr(self, name)!r}")
        if self.exact and self.solver == "sample":
            raise InputError("exact forbids the solver 'sample'; drop one of the two")

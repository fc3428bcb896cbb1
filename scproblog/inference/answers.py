"""The answers of inference, under the user's own names."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scproblog.modelling.display import aligned
from scproblog.outcome import Estimate


@dataclass(frozen=True, eq=False)
class Marginals(Mapping[str, Any]):
    """The probability of each query, given the evidence.

    Where the question gave arrays of probabilities, each number here is an array as well.

    Attributes
    ----------
    log_evidence
        The natural logarithm of the probability of the evidence; None if sampled.
    estimate, reason
        Set when the probabilities were sampled, and why they were. An exact answer may have a
        `reason` too, about the way that it took.
    """

    probabilities: Mapping[str, Any]
    log_evidence: Any
    estimate: Estimate | None = None
    reason: str = ""
    seconds: Mapping[str, float] = field(default_factory=dict)

    def __getitem__(self, query: str) -> Any:
        return self.probabilities[query]

    def __iter__(self) -> Iterator[str]:
        return iter(self.probabilities)

    def __len__(self) -> int:
        return len(self.probabilities)

    def to_dict(self) -> dict[str, Any]:
        estimate = self.estimate
        return {
            "probabilities": {name: _plain(value) for name, value in self.probabilities.items()},
            "log_evidence": _plain(self.log_evidence),
            "estimate": estimate
            and {
                "confidence": estimate.confidence,
                "samples": estimate.samples,
                "probability_margin": estimate.probability_margin,
            },
            "reason": self.reason,
            "seconds": dict(self.seconds),
        }

    def __repr__(self) -> str:
        digits = 10 if self.estimate is None else 4
        rows = [(name, _number(value, digits)) for name, value in self.probabilities.items()]
        if (estimate := self.estimate) is not None:
            return (
                f"{aligned([('query', 'estimate'), *rows])}\n\n"
                f"These are estimates from {estimate.samples:,} samples, each within "
                f"{estimate.probability_margin:.2g} with {estimate.confidence * 100:g}% confidence,"
                f"\nas {self.reason}."
            )
        text = aligned([("query", "probability"), *rows])
        if np.ndim(self.log_evidence) == 0 and self.log_evidence < 0:
            text += f"\n\nThe evidence has probability {from_logarithm(self.log_evidence)}."
        return f"{text}\n\nreason: {self.reason}" if self.reason else text


@dataclass(frozen=True)
class World:
    """A most probable explanation of the evidence.

    Attributes
    ----------
    facts
        The value of each random fact that a query or the evidence depends on.
    queries
        The value of each query in that world.
    log_probability, log_evidence
        Natural logarithms of the probability of the world, and of the evidence.
    """

    facts: Mapping[str, bool]
    queries: Mapping[str, bool]
    log_probability: float
    log_evidence: float

    @property
    def probability(self) -> float:
        return math.exp(self.log_probability)

    @property
    def conditional_probability(self) -> float:
        """The probability of the world given the evidence."""
        return min(1.0, math.exp(self.log_probability - self.log_evidence))

    def to_dict(self) -> dict[str, Any]:
        return {
            "world": dict(self.facts),
            "queries": dict(self.queries),
            "probability": self.probability,
            "log_probability": self.log_probability,
            "conditional_probability": self.conditional_probability,
        }

    def __repr__(self) -> str:
        tables = [
            aligned([(heading, "value"), *((name, str(v).lower()) for name, v in values.items())])
            for heading, values in (("random fact", self.facts), ("query", self.queries))
            if values
        ]
        summary = (
            f"This world has probability {from_logarithm(self.log_probability)}, and "
            f"{from_logarithm(self.log_probability - self.log_evidence)} given the evidence."
        )
        return "\n\n".join([*tables, summary])


@dataclass(frozen=True)
class Totals:
    """Sums in a semiring, over the worlds that have the evidence, and each query as well."""

    queries: Mapping[str, Any]
    evidence: Any


def from_logarithm(logarithm: float) -> str:
    """The number in decimal, even if it is too small for a float."""
    from decimal import MIN_EMIN, Context, Decimal

    context = Context(prec=8, Emin=MIN_EMIN)
    return f"{context.normalize(context.exp(Decimal(logarithm))):g}"


def _number(value: Any, digits: int) -> str:
    return str(value) if np.ndim(value) else f"{value:.{digits}g}"


def _plain(value: Any) -> Any:
    return np.asarray(value).tolist()

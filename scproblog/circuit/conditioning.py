"""Probabilities given evidence, from a diagram whose first root is that evidence."""

from collections.abc import Sequence

import numpy as np

from scproblog.arrays import Floats
from scproblog.circuit.diagram import Diagram
from scproblog.circuit.evaluate import evaluate
from scproblog.circuit.semirings import LOG_PROBABILITY
from scproblog.circuit.task import SMALLEST_SAFE_PROBABILITY
from scproblog.program.ground import TRUE


def formulas(literals: Sequence[int], given: Sequence[int]) -> list[tuple[int, ...]]:
    """The evidence, and then each literal with it."""
    return [tuple(given) or (TRUE,), *((literal, *given) for literal in literals)]


def conditional(diagram: Diagram, inputs: Floats) -> tuple[Floats, Floats]:
    """The probability of each later root given the first, and the first's log-probability."""
    roots = evaluate(diagram.circuit, inputs)[diagram.roots]
    if np.all(roots[0] > SMALLEST_SAFE_PROBABILITY):
        return np.minimum(roots[1:] / roots[0], 1.0), np.log(roots[0])
    logs = evaluate(diagram.circuit, LOG_PROBABILITY.weigh(inputs), LOG_PROBABILITY)[diagram.roots]
    with np.errstate(invalid="ignore"):
        return np.minimum(np.exp(logs[1:] - logs[0]), 1.0), logs[0]

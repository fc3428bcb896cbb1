"""The probability that a fact fails, or that no head of a disjunction holds."""

import math

from scproblog.program.builder import exactly

SMALL_LEFTOVER = 1e-4
# For each further head, so that thirds which add up to 1 leave no mass for "none of them".
LEFTOVER_ROUNDING = 1e-15


def leftover_of(probabilities: list[float]) -> float:
    """A small one is worked out in decimals, so that 0.999999999999 leaves exactly 1e-12."""
    leftover = 1 - math.fsum(probabilities)
    if not leftover < SMALL_LEFTOVER:
        return leftover
    leftover = float(1 - sum(map(exactly, probabilities)))
    return 0.0 if leftover < LEFTOVER_ROUNDING * (len(probabilities) - 1) else leftover

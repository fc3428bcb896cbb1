"""The algebras in which a circuit can be evaluated."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from scproblog.arrays import Floats


@dataclass(frozen=True)
class Semiring:
    """A commutative semiring over NumPy values.

    `weigh` turns an array of probabilities into its values. It is `normalised` if the weights of
    a variable's states add up to `one`; otherwise the circuit must be smoothed first.
    """

    plus: np.ufunc
    times: np.ufunc
    zero: Any
    one: Any
    dtype: DTypeLike
    weigh: Callable[[Floats], NDArray[Any]]
    normalised: bool = False


def _log(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def _positive(probabilities: Floats) -> NDArray[np.bool_]:
    return probabilities > 0


PROBABILITY = Semiring(np.add, np.multiply, 0.0, 1.0, np.float64, np.asarray, normalised=True)
LOG_PROBABILITY = Semiring(np.logaddexp, np.add, -np.inf, 0.0, np.float64, _log, normalised=True)
POSSIBILITY = Semiring(np.logical_or, np.logical_and, False, True, bool, _positive, normalised=True)

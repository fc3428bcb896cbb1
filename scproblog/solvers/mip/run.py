"""What the driver hands to an adapter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scproblog.arrays import Floats
from scproblog.clock import Deadline
from scproblog.linear import LinearModel

# Asked of every solver for rows, integrality and reduced costs.
TOLERANCE = 1e-8


@dataclass(frozen=True)
class Run:
    """One call of a solver. The model has no offset, and its costs are of a convenient size.

    Attributes
    ----------
    cutoff
        Solutions worth less need not be found. Finite when a strategy is already known.
    gap
        The absolute distance between solution and bound at which to stop.
    found
        Takes the columns of each solution, of which only the choices are read.
    bounded
        Takes each new upper bound, and says whether that is enough.
    """

    model: LinearModel
    cutoff: float
    gap: float
    deadline: Deadline
    found: Callable[[Sequence[float] | Floats], None]
    bounded: Callable[[float], bool]


# Returns its last bound: minus infinity if nothing reaches the cutoff, infinity if it has none.
Adapter = Callable[[Run], float]

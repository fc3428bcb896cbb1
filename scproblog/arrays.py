"""Array types, and the few array idioms that several stages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]


def offsets(lengths: Any) -> Ints:
    """Where each of consecutive segments starts, followed by where the last one ends."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def segment_indices(start: Ints, segments: Ints) -> Ints:
    """The positions `start[s]:start[s + 1]` of all the given segments, in order."""
    lengths = start[segments + 1] - start[segments]
    packed = offsets(lengths)
    return np.repeat(start[segments] - packed[:-1], lengths) + np.arange(packed[-1])

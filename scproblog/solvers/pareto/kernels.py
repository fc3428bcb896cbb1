"""The inner loops of Pareto dynamic programming."""

import numpy as np

from scproblog.arrays import Bools, Floats, Ints
from scproblog.jit import Kernel


@Kernel
def combine(first: Floats, second: Floats, triples: Ints, size: int) -> Floats:
    """For every pair of rows, `out[k] += first[i] * second[j]` over the triples (i, j, k)."""
    count = len(first)
    columns = np.ascontiguousarray(first.T)
    out = np.empty((len(second), count, size))
    sums = np.empty((size, count))
    for other in range(len(second)):
        sums[:] = 0.0
        for triple in range(triples.shape[1]):
            factor = second[other, triples[1, triple]]
            if factor != 0.0:
                source, target = columns[triples[0, triple]], sums[triples[2, triple]]
                for row in range(count):
                    target[row] += factor * source[row]
        out[other] = sums.T
    return out.reshape(len(second) * count, size)


@Kernel
def undominated(
    linear: Floats,
    scores: Floats,
    slack: Floats,
    measure_start: Ints,
    family_start: Ints,
    whole: Bools,
    first: int,
    end: int,
    kept: Ints,
    kept_count: int,
) -> int:
    """Append to `kept` each row from `first` to `end` that no kept row is as good as.

    Row x is as good as y in a measure if its linear part's lead, plus its least lead in each of
    the measure's families of scores, is not negative. Only a whole family can add to the lead.
    """
    for y in range(first, end):
        beaten = False
        for position in range(kept_count - 1, -1, -1):
            x = kept[position]
            beaten = True
            for measure in range(linear.shape[1] - 1, -1, -1):  # cheap constraints first
                lead = linear[x, measure] - linear[y, measure] + slack[y, measure]
                for family in range(measure_start[measure], measure_start[measure + 1]):
                    least = np.inf if whole[family] else 0.0
                    last_chance = family + 1 == measure_start[measure + 1] or not whole[family + 1]
                    floor = -lead if last_chance else -np.inf
                    for score in range(family_start[family], family_start[family + 1]):
                        least = min(least, scores[x, score] - scores[y, score])
                        if least < floor:
                            break
                    lead += least
                    if lead < 0.0 and last_chance:
                        break
                if lead < 0.0:
                    beaten = False
                    break
            if beaten:
                break
        if not beaten:
            kept[kept_count] = y
            kept_count += 1
    return kept_count

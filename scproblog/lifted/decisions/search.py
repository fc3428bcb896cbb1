"""Best-first branch and bound over boxes of counts, many boxes at a time.

On each box the objective and the constraints are enclosed by planes, whose linear program gives
the bound, a strategy to try, and the parts of the box that cannot hold a better one.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from scproblog.arrays import Bools, Floats, Ints
from scproblog.lifted.decisions.enclosures import Enclosure
from scproblog.lifted.decisions.simplex import Relaxed, maximise
from scproblog.lifted.decisions.space import Boxes, Space, Term
from scproblog.lifted.programs.chances import Chances
from scproblog.program.builder import exactly
from scproblog.program.problem import FEASIBILITY_TOLERANCE, WeightedSum

_ROUNDING = 1e-12
_MOST_BOXES = 512


class Planes(NamedTuple):
    """By box and then by row, of which the first is the objective."""

    centre: Floats
    slopes: Floats
    radius: Floats
    magnitude: Floats
    bends: Floats  # how much the terms that are not linear move with each free size
    blocking: Bools


class CountSearch:
    """Maximises. `best` and `value` are the incumbent, and `bound` holds at any time."""

    def __init__(self, space: Space, chances: Chances, objective: WeightedSum, gap: float) -> None:
        self._space, self._chances, self._gap = space, chances, max(gap, _ROUNDING)
        self._deadline = chances.counter.effort.deadline
        rows, limits = [space.terms(objective)], []
        for row, limit in (each for c in space.constraints for each in space.rows(c)):
            rows.append(row)
            limits.append(_rounded_down(limit, _step(row)))
        for first in np.flatnonzero((space.moves < 0).sum(axis=1) > 1).tolist():
            rows.append({Term(True, (first,)): -1.0})  # somebody, or nobody, is left over
            limits.append(0.0)
        self._terms = list(dict.fromkeys(term for row in rows for term in row))
        self._weights = np.array([[row.get(term, 0.0) for term in self._terms] for row in rows])
        self._limits, self._step = np.array(limits), _step(rows[0])
        self._enclosures = {
            term: Enclosure(term, space, chances)
            for term in self._terms
            if term.formula is not True
        }
        self.best: Ints | None = None
        self.value, self.boxes = -math.inf, 0
        self._discarded = -math.inf
        most = space.sizes[space.part_of[space.free]][None]
        self._queue, self._bounds = space.boxes(0 * most, most), np.full(1, math.inf)
        self._tried: set[bytes] = set()

    @property
    def bound(self) -> float:
        return max(self.value, self._discarded, self._bounds.max(initial=-math.inf))

    @property
    def is_closed(self) -> bool:
        return not len(self._queue)

    def run(self, on_progress: Callable[[], None]) -> None:
        """Until the search is closed. Raises `LimitError` at the deadline."""
        while not self.is_closed:
            self._deadline.check("searching the counts")
            is_costly = any(each.is_costly for each in self._enclosures.values())
            count = 1 if is_costly else min(_MOST_BOXES, 4 + self.boxes // 2, len(self._queue))
            chosen = np.zeros(len(self._queue), bool)
            # Of equal bounds the newest go first, which are the smallest boxes.
            chosen[np.argsort(self._bounds, kind="stable")[-count:]] = True
            self._deadline.spend(1000 + len(chosen) / 5)
            children, bounds = self._expand(self._queue[chosen], self._bounds[chosen], is_costly)
            rest, bounds = self._queue[~chosen], np.append(self._bounds[~chosen], bounds)
            kept = self._promising(bounds, 0)
            both = (
                np.vstack([a, b]) for a, b in ((rest.low, children.low), (rest.high, children.high))
            )
            self._queue, self._bounds = Boxes(*both)[kept], bounds[kept]
            self.boxes += count
            on_progress()

    def offer(self, counts: Ints) -> None:
        """Keep the best of some strategies, one a row, if it is feasible and better."""
        space = self._space
        members = space.part_of[:, None] == np.arange(len(space.sizes))
        counts = counts[(counts >= 0).all(axis=1) & (counts @ members == space.sizes).all(axis=1)]
        fresh = {row.tobytes(): row for row in counts if row.tobytes() not in self._tried}
        if not fresh:
            return
        counts = np.array(list(fresh.values()))
        planes = self._planes(Boxes(counts, counts))
        slack = FEASIBILITY_TOLERANCE * planes.magnitude[:, 1:]
        feasible = (planes.centre[:, 1:] <= self._limits + slack).all(axis=1)
        values = np.where(feasible, planes.centre[:, 0], -math.inf)
        for row in np.argsort(-values, kind="stable"):
            if values[row] > self.value and self._has_evidence(counts[row]):
                self.best, self.value = counts[row], float(values[row])
        if len(self._tried) < 100_000:
            self._tried.update(fresh)

    def _has_evidence(self, counts: Ints) -> bool:
        crowd = dict(zip(self._space.crowd, counts.tolist(), strict=False))
        return not self._chances.evidence(crowd, self._space.shared(counts)).is_zero()

    def _promising(self, bounds: Floats, magnitude: Floats | float) -> Bools:
        margin = 0 if self.best is None else self._gap * abs(self.value)
        kept = bounds > self.value + np.maximum(margin, _ROUNDING * magnitude / 10)
        beyond_rounding = bounds > self.value + _ROUNDING * magnitude / 10
        self._discarded = bounds[~kept & beyond_rounding].max(initial=self._discarded)
        return kept

    def _planes(self, boxes: Boxes) -> Planes:
        space, terms = self._space, []
        bends, blocking = np.zeros((len(boxes), len(space.free))), np.zeros(boxes.low.shape, bool)
        for term, weight in zip(self._terms, abs(self._weights).max(axis=0), strict=True):
            plane = space.multiplicity(term, boxes)
            if term in self._enclosures:
                probability, blocked = self._enclosures[term].enclose(boxes)
                plane, blocking = plane * probability, blocking | blocked
            bends += weight * abs(plane.slopes) * (plane.radius > _ROUNDING * plane.reach)[:, None]
            terms.append(plane)
        self._deadline.spend(len(terms) * (100 + len(boxes) * (0.3 + len(space.free) / 20)))
        shape, weights = (len(terms), len(boxes)), self._weights
        centres = np.reshape([term.centre for term in terms], shape).T
        slopes = np.reshape([term.slopes for term in terms], (*shape, len(space.free)))
        radii = np.reshape([term.radius for term in terms], shape).T
        return Planes(
            centres @ weights.T,
            np.tensordot(weights, slopes, 1).transpose(1, 0, 2),
            radii @ abs(weights).T,
            (abs(centres) + radii + abs(slopes).sum(axis=2).T) @ abs(weights).T,
            bends,
            blocking @ abs(space.moves) > 0,
        )

    def _expand(self, boxes: Boxes, known: Floats, is_costly: bool) -> tuple[Boxes, Floats]:
        """The halves of the boxes that may hold a better strategy, with their bounds."""
        space, planes = self._space, self._planes(boxes)
        limits = self._limits - planes.centre[:, 1:] + planes.radius[:, 1:]
        limits += FEASIBILITY_TOLERANCE * planes.magnitude[:, 1:]
        relaxed = maximise(planes.slopes[:, 0], planes.slopes[:, 1:], limits)
        self._deadline.spend(len(limits.T) * (200 + planes.slopes.size / 10))
        plain = planes.centre[:, 0] + planes.radius[:, 0] + relaxed.bound
        bounds = np.minimum(known, _rounded_down(plain, self._step))
        low, high = boxes.low[:, space.free], boxes.high[:, space.free]
        point = low + (high - low) * (relaxed.point + 1) / 2
        live = bounds > self.value
        roundings = [np.floor(point + 1e-6), np.ceil(point - 1e-6), np.rint(point)]
        tried = np.vstack([each[live] for each in roundings[: 2 if is_costly else 3]])
        self.offer(space.rest + tried.astype(int) @ space.moves.T)
        live = self._promising(
            np.where((low < high).any(axis=1), bounds, -math.inf), planes.magnitude[:, 0]
        )
        if not live.any():
            return boxes[live], bounds[live]
        # No row may be broken, and the objective may not fall below the incumbent.
        rows = np.concatenate([-relaxed.reduced_gains[:, None], planes.slopes[:, 1:]], axis=1)
        spare = limits + abs(planes.slopes[:, 1:]).sum(axis=2)
        surplus = np.where(live, plain, 0) - self.value
        low, high = _narrowed(low, high, rows, np.column_stack([surplus, spare]))
        column, cut = self._cuts(planes, relaxed, surplus, point, low, high)
        each, upper, lower = np.arange(len(boxes)), high.copy(), low.copy()
        upper[each, column], lower[each, column] = cut, cut + 1
        children = space.boxes(np.vstack([low, lower]), np.vstack([upper, high]))
        kept = np.tile(live, 2) & (children.low <= children.high).all(axis=1)
        return children[kept], np.tile(bounds, 2)[kept]

    def _cuts(
        self,
        planes: Planes,
        relaxed: Relaxed,
        surplus: Floats,
        point: Floats,
        low: Ints,
        high: Ints,
    ) -> tuple[Ints, Ints]:
        """Where the planes are close, cut off the fractional point; elsewhere halve the box."""
        bends = planes.bends + planes.bends.max(axis=1, keepdims=True) / 20 + 1e-200
        width, each = (high - low).clip(0), np.arange(len(low))
        widest = np.where(planes.blocking, width * 1e200, width**0.5 * bends).argmax(axis=1)
        doubt = planes.radius[:, 0] + (relaxed.multipliers * planes.radius[:, 1:]).sum(axis=1)
        close = planes.radius <= abs(planes.slopes).sum(axis=2) / 100 + _ROUNDING * planes.magnitude
        close = close.all(axis=1) & (doubt < surplus / 10) & ~planes.blocking.any(axis=1)
        fraction = abs(point - np.rint(point)) * ((low < point) & (point < high))
        split = close & (fraction.max(axis=1) > 1e-6)
        column = np.where(split, fraction.argmax(axis=1), widest)
        halfway = (low + high)[each, column] // 2
        return column, np.where(split, np.floor(point[each, column]).astype(int), halfway)


def _narrowed(low: Ints, high: Ints, rows: Floats, spare: Floats) -> tuple[Ints, Ints]:
    """The counts at which no row uses more than it has to `spare` at its least."""
    width = (high - low)[:, None]
    with np.errstate(all="ignore"):
        steps = np.floor(spare[..., None] / (2 * abs(rows)) * width * (1 + 1e-9) + 1e-9)
    steps = np.where(rows == 0, width, np.minimum(np.nan_to_num(steps, nan=0.0), width)).clip(-1)
    down = np.where(rows < 0, steps, width).min(axis=1).astype(int)
    return high - down, low + np.where(rows > 0, steps, width).min(axis=1).astype(int)


def _step(weights: dict[Term, float]) -> float:
    """What all values of a sum are multiples of, or 0 if that is not known."""
    if not weights or any(term.formula is not True and not term.hard for term in weights):
        return 0.0
    exact = [exactly(float(weight)) for weight in weights.values()]
    common = math.lcm(*(weight.denominator for weight in exact))
    step = math.gcd(*(int(weight * common) for weight in exact)) / common
    return step if step > 1e-6 * max(map(abs, weights.values())) else 0.0


def _rounded_down(value: Floats | float, step: float) -> Floats | float:
    if not step:
        return value
    return np.floor(value / step * (1 + np.sign(value) * 1e-9) + 1e-6) * step

"""The probability of each way in which the comparisons of a few variables can come out.

The last variable needs only its distribution function. Any others are split at the corners and
integrated over their probability, by the tanh-sinh rule, which is exact to many digits even where
an end is singular or far out in a tail (Takahasi and Mori, 1974).
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import permutations

import numpy as np

from scproblog.arrays import Floats, Ints
from scproblog.continuous.corners import Breaks, UnsolvedError, find_breaks
from scproblog.continuous.quantities import STANDARD_NORMAL, Applied, Quantity, Variable

MOST_DIMENSIONS = 3
UNDEFINED = -1
_TOLERANCE = 1e-8
_NEGLIGIBLE = 1e-40  # the rule's nodes reach no further into a tail than this needs
_ONE_POINT_A_CELL = 0.0  # in place of a step
_MOST_CELLS = 40_000_000
_CELLS_AT_ONCE = 500_000

# For each form, where it lies among its cuts: 2i just below cut i, 2i + 1 on it, or UNDEFINED.
State = tuple[int, ...]
_Points = dict[Variable, Floats]


def integrate(forms: Sequence[Quantity], cuts: Sequence[Floats]) -> dict[State, float] | None:
    """The states that are possible, with their probabilities; None if that is out of reach."""
    forms = _with_fewer_normals(forms)
    variables = dict.fromkeys(variable for form in forms for variable in form.variables)
    discrete = [variable for variable in variables if variable.distribution.is_discrete]
    smooth = [variable for variable in variables if not variable.distribution.is_discrete]
    if len(smooth) > MOST_DIMENSIONS:
        return None
    pairs = zip(forms, cuts, strict=True)
    critical = [form - Quantity.of(cut) for form, each in pairs for cut in each.tolist()]
    with np.errstate(all="ignore"):
        for order in permutations(smooth):
            try:
                breaks = dict(zip(order, find_breaks(critical, order), strict=True))
            except UnsolvedError:
                continue
            return _Cubature(forms, cuts, discrete, breaks).converged()
    return None


def _with_fewer_normals(forms: Sequence[Quantity]) -> Sequence[Quantity]:
    """Normals that are only added up are as many as the directions in which the forms add them."""
    nested = {
        v
        for f in forms
        for p in f.terms
        if isinstance(p, Applied)
        for v in Quantity.of(p).variables
    }
    normals = {v for form in forms for v in form.variables if v.distribution == STANDARD_NORMAL}
    normals -= nested
    basis: list[tuple[Quantity, Fraction, Quantity]] = []  # with its square, and as a variable
    rewritten = []
    for form in forms:
        left, form = form.split(normals.__contains__)
        for direction, square, variable in basis:
            share = _dot(left, direction) / square
            left, form = left - direction.times(share), form + variable.times(share)
        if left.terms:
            square, fresh = _dot(left, left), Quantity.of(Variable(STANDARD_NORMAL, ""))
            basis.append((left, square, fresh.times(Fraction(math.sqrt(square)))))
            form += basis[-1][2]
        if len(basis) >= min(len(normals), MOST_DIMENSIONS + 1):
            return forms
        rewritten.append(form)
    return rewritten


def _dot(one: Quantity, other: Quantity) -> Fraction:
    return sum((value * other.terms.get(part, 0) for part, value in one.terms.items()), Fraction(0))


class _Cubature:
    """Spreads a cloud of weighted points over one variable after another."""

    def __init__(
        self,
        forms: Sequence[Quantity],
        cuts: Sequence[Floats],
        discrete: Sequence[Variable],
        breaks: dict[Variable, Breaks],
    ) -> None:
        self._forms, self._cuts, self._breaks = forms, cuts, breaks
        self._order = [*discrete, *breaks]
        least = 1e-300 if len(self._order) == 1 else 1e-50
        self._outcomes = {each: each.distribution.outcomes(least) for each in discrete}

    def converged(self) -> dict[State, float] | None:
        """Halve the step until two results agree."""
        step, before, real = 0.25, None, None
        while self._cells(step) <= _MOST_CELLS:
            masses = self._masses(step)
            if len(self._breaks) > 1:  # rounding at the corners makes up states that no cell has
                real = real or self._masses(_ONE_POINT_A_CELL)
                masses = Counter({state: masses[state] for state in real})
            if len(self._breaks) <= 1 or (before and _agree(before, masses)):
                total = math.fsum(masses.values())
                return {state: masses[state] / total for state in sorted(masses) if masses[state]}
            step, before = step / 2, masses
        return None

    def _masses(self, step: float) -> Counter[State]:
        masses: Counter[State] = Counter()
        for points, weights in self._spread({}, np.ones(1), step):
            masses.update(self._states(points, weights))
        return masses

    def _cells(self, step: float) -> float:
        return math.prod(self._fan_out(variable, step) for variable in self._order)

    def _fan_out(self, variable: Variable, step: float) -> float:
        """The most points that one point becomes."""
        if variable in self._outcomes:
            outcomes = self._outcomes[variable]
            return math.inf if outcomes is None else len(outcomes[0])
        breaks = self._breaks[variable]
        if len(breaks) == 1:  # all are constants
            pieces = len(self._pieces(variable, {}, 1)[0])
        else:
            pieces = sum(map(len, breaks.values())) + 1
        return pieces * (len(_rule(step)[0]) if step and variable is not self._order[-1] else 1)

    def _spread(
        self, points: _Points, weights: Floats, step: float
    ) -> Iterator[tuple[_Points, Floats]]:
        if len(points) == len(self._order):
            yield points, weights
            return
        variable = self._order[len(points)]
        size = max(1, int(_CELLS_AT_ONCE // self._fan_out(variable, step)))
        for first in range(0, len(weights), size):
            some = slice(first, first + size)
            chunk = {each: column[some] for each, column in points.items()}
            parents, values, shares = self._children(variable, chunk, len(weights[some]), step)
            children = {each: column[parents] for each, column in chunk.items()}
            yield from self._spread(
                children | {variable: values}, weights[some][parents] * shares, step
            )

    def _children(
        self, variable: Variable, points: _Points, count: int, step: float
    ) -> tuple[Ints, Floats, Floats]:
        """For each new point, the old one, the variable's value and its share of the weight."""
        if outcomes := self._outcomes.get(variable):
            values, masses = outcomes
            parents = np.repeat(np.arange(count), len(values))
            return parents, np.tile(values, count), np.tile(masses, count)
        parents, middle, upper, beyond, mass = self._pieces(variable, points, count)
        if variable is self._order[-1] or not step:
            return parents, middle, mass
        kept = mass > 0
        parents, upper, beyond, mass = parents[kept], upper[kept], beyond[kept], mass[kept]
        nodes, weights = _rule(step)
        tails = (beyond[:, None] + mass[:, None] * nodes).ravel()
        values = variable.distribution.quantile(tails, np.repeat(upper, len(nodes)))
        return np.repeat(parents, len(nodes)), values, np.outer(mass, weights).ravel()

    def _pieces(
        self, variable: Variable, points: _Points, count: int
    ) -> tuple[Ints, Floats, np.ndarray, Floats, Floats]:
        """The intervals between each point's breaks: the point, a value inside, whether that is
        above the median, the probability further out than the interval, and its own."""
        distribution = variable.distribution
        low, *_, high = distribution.corners
        median = distribution.median
        columns = [np.full((count, 2), (low, high))]
        for shape, constants in self._breaks[variable].items():
            columns.append(np.broadcast_to(shape.at(points), count)[:, None] + constants)
        ends = np.hstack(columns)
        ends = np.sort(np.where(np.isnan(ends), median, ends).clip(low, high))
        tails = distribution.tail(ends, ends > median)
        parents, first = np.nonzero(ends[:, 1:] != ends[:, :-1])
        left, right = ends[parents, first], ends[parents, first + 1]
        # Floats may hold no value with half the probability on either side.
        above_median = distribution.tail(np.array([median]), np.array([True]))
        one = np.where(left == median, above_median, tails[parents, first])
        other = tails[parents, first + 1]
        middle = np.where(np.isinf(right), left + abs(left) + 1, left / 2 + right / 2)
        middle = np.where(np.isinf(left), right - abs(right) - 1, middle)
        return parents, middle, left >= median, np.minimum(one, other), abs(one - other)

    def _states(self, points: _Points, weights: Floats) -> dict[State, float]:
        columns, code, codes = [], np.zeros(len(weights), np.int64), 1
        for form, cuts in zip(self._forms, self._cuts, strict=True):
            values = np.broadcast_to(form.at(points), len(weights))
            place = np.searchsorted(cuts, values) + np.searchsorted(cuts, values, "right")
            columns.append(np.where(np.isnan(values), UNDEFINED, place))
            if codes > 2**40:
                code, codes = np.unique(code, return_inverse=True)[1], len(code)
            code, codes = code * (2 * len(cuts) + 2) + columns[-1] + 1, codes * (2 * len(cuts) + 2)
        _, first, inverse = np.unique(code, return_index=True, return_inverse=True)
        states = zip(*(column[first].tolist() for column in columns), strict=True)
        return dict(zip(states, np.bincount(inverse, weights).tolist(), strict=True))


def _rule(step: float) -> tuple[Floats, Floats]:
    """Nodes and weights on the interval from 0 to 1. They reach much closer to 0, the tail."""
    t = np.arange(-4.5, 3.2, step)
    odds = np.exp(np.pi * np.sinh(t))
    return odds / (1 + odds), step * np.pi * np.cosh(t) * odds / (1 + odds) ** 2


def _agree(one: Counter[State], other: Counter[State]) -> bool:
    return all(
        abs(one[state] - other[state]) <= _TOLERANCE * other[state] + _NEGLIGIBLE
        for state in one | other
    )

"""The cheapest way to count one cell graph at given sizes, and what it is predicted to cost."""

import math
from bisect import bisect_left
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from flint import arb, arb_series, ctx, fmpq

from scproblog.lifted.counting import bulk
from scproblog.lifted.counting.balls import (
    ArbBalls,
    Ball,
    ScaledFloats,
    V,
    constant,
    number,
)
from scproblog.lifted.counting.blocks import ClosedForm, Partition, partitions, split
from scproblog.lifted.counting.cells import CellGraph, Weight
from scproblog.lifted.counting.effort import Effort
from scproblog.lifted.counting.peaks import peaks
from scproblog.lifted.counting.peeling import Peeling, type_of
from scproblog.lifted.counting.plans import Census, Join, Leaf, plan
from scproblog.lifted.counting.tables import Tabulation
from scproblog.lifted.schema import Range, Total

FLOATS = 0  # the precision that stands for scaled floats
LEAST_BITS = 128
# Up to so many terms, neither floats nor a search for blocks repay their overhead.
_FEW_TERMS = 400
# The work from which a census is searched for its peaks, and what that search may take.
_WORTH_FOCUSING, _LEAST_FOCUSING, _MOST_FOCUSING = 3e5, 5e4, 8e5
_FLOAT_WORK, _BALL_WORK = 0.5, 2.0


@dataclass(frozen=True, eq=False)
class Method:
    """A census, finished by closed forms, by peeling or by adding it up.

    `neglected` bounds the weight of the worlds whose counts are left out as too unlikely.
    """

    graph: CellGraph
    census: Census
    join: Join | None
    closed_forms: Sequence[ClosedForm] = ()
    peels: bool = False
    neglected: arb = field(default_factory=arb)

    @property
    def terms(self) -> float:
        if self.join is None:
            return 0
        operations = sum(form.operations for form in self.closed_forms)
        return self.join.cost + self.join.rows * (operations / 2 + 10 * self.peels)

    def work(self, bits: int) -> float:
        if self.join is not None and self._is_bulk(bits):
            return (self.terms - self.join.terms) * _FLOAT_WORK + self.join.terms * bulk.WORK_A_TERM
        return self.terms * self._work_a_term(bits)

    def memory(self, bits: int) -> float:
        if self.join is None:
            return 0
        each = 100 if self._in_floats(bits) else (100 + bits / 16) * self._series[1]
        return max(join.rows * (each + 24 * len(join.columns)) for join in self.join.walk()) * 1.5

    def count(self, bits: int, effort: Effort) -> arb:
        """To be called at a working precision of at least `bits`."""
        if (join := self.join) is None:
            return arb(not any(self.census.sizes))
        work = self._work_a_term(bits)
        if self._in_floats(bits):
            # Dividing all pairs by a typical weight keeps the logarithms, and their errors, small.
            census, weights = self.census, [number(weight) for weight in self.census.weights]
            links = sorted(abs(weights[at]) for row in census.between for at in row if weights[at])
            unit = links[len(links) // 2] if links else fmpq(1)
            census = replace(census, weights=[constant(weight / unit) for weight in weights])
            floats = Tabulation(census, ScaledFloats(), effort.deadline, work)
            total = bulk.bulk_sum(floats, join) if self._is_bulk(bits) else self._sum(floats, join)
            return self._coefficients(total) * arb(unit) ** math.comb(sum(census.sizes), 2)
        strides, length = self._series
        cap, ctx.cap = ctx.cap, length
        try:
            numbers = ArbBalls(strides)
            balls = Tabulation(self.census, numbers, effort.deadline, work)
            if not self.peels:
                return self._coefficients(self._sum(balls, join))
            if (table := balls.table(join)) is None:
                return arb(0)
            types = [type_of(self.graph, leaf) for leaf in join.columns]
            starts = (zip(types, counts, strict=True) for counts in table.counts.tolist())
            peeling = Peeling(self.graph, sum(self.census.sizes), numbers, effort, work / 8)
            return self._coefficients(peeling.count(zip(starts, table.values.items, strict=True)))
        finally:
            ctx.cap = cap

    def _sum(self, tabulation: Tabulation[V], join: Join) -> Ball:
        total: Ball = arb(0)
        if (table := tabulation.table(join)) is None:
            return total
        operations = sum(form.operations for form in self.closed_forms)
        step = max(tabulation.chunk // (1 + operations), 16)
        for start in range(0, len(table), step):
            rows = table[np.arange(start, min(start + step, len(table)))]
            tabulation.spend(len(rows) * operations / 2)
            counts, values = dict(zip(join.columns, rows.counts.T, strict=True)), rows.values
            for form in self.closed_forms:
                values = values * form.weigh(counts, tabulation.numbers)
            total += values.total()
        return total

    def _in_floats(self, bits: int) -> bool:
        plain = not self.peels and not self.graph.on_pairs
        return bits == FLOATS and plain and self.terms > _FEW_TERMS

    def _is_bulk(self, bits: int) -> bool:
        positive = all(number(weight) >= 0 for weight in self.census.weights)
        plain = self._in_floats(bits) and not self.closed_forms and positive
        return plain and self.join is not None and bulk.suits(self.join)

    def _work_a_term(self, bits: int) -> float:
        if self._in_floats(bits):
            return _FLOAT_WORK
        size, length = sum(self.census.sizes), self._series[1]
        # Arb keeps powers of two in its exponents, where they cost nothing.
        links = (value for link in self.graph.links for *_, w in link for _, value in w)
        odd = max((_odd_bits(int(value.p * value.q)) for value in links), default=0)
        words = max(bits, LEAST_BITS) / 64
        long = words if self.closed_forms else min(words, (odd * size / 2 + 8) * size / 64)
        if self.peels and length == 1:  # its numbers are far shorter than the bits that they get
            return _BALL_WORK + words / 100
        if length > 1:
            return length * (1 + words / 2) * math.log2(length) / 6
        return _BALL_WORK + words / 500 + min(long**1.5 / 200, long * 0.6)

    @property
    def _series(self) -> tuple[tuple[int, ...], int]:
        """The stride of each total on pairs, and the length of the polynomials."""
        size, graph = sum(self.census.sizes), self.graph
        spans, needed = [], []
        for index, total in enumerate(graph.on_pairs):
            each = max((a[index] for cell in graph.cells for a, _ in cell.weight), default=0)
            pair = max((a[index] for k in graph.links for *_, w in k for a, _ in w), default=0)
            spans.append(each * size + pair * math.comb(size, 2) + 1)
            needed.append(int(max(min(spans[-1], _allowed(total, size).hull[1] + 1), 1)))
        # Only the most significant variable can be cut short.
        order = sorted(range(len(spans)), key=lambda index: spans[index] / needed[index])
        strides, length = [0] * len(spans), 1
        for index in order:
            strides[index] = length
            length *= needed[index] if index == order[-1] else spans[index]
        return tuple(strides), length

    def _coefficients(self, value: Ball) -> arb:
        """The sum of those that the totals on pairs allow."""
        terms = value.coeffs() if isinstance(value, arb_series) else [value]
        rest, kept = np.arange(len(terms)), np.ones(len(terms), bool)
        strides = self._series[0]
        for index in sorted(range(len(strides)), key=lambda index: -strides[index]):
            amount, rest = np.divmod(rest, strides[index])
            kept &= _allowed(self.graph.on_pairs[index], sum(self.census.sizes)).holds(amount)
        return sum((terms[place] for place in np.flatnonzero(kept)), arb(0))


def choose(graph: CellGraph, sizes: Sequence[int], tail: float) -> Method:
    """Counts whose probability is below 2 to the power of -`tail` may be neglected."""
    singles = [[cell] for cell in range(len(graph.cells))]
    is_open = any(cell.is_open for cell in graph.cells)
    options = [] if is_open else [by_blocks(graph, singles, sizes, tail)]
    if is_open or options[0].terms > _FEW_TERMS:
        large = [group for group, size in enumerate(sizes) if size > 2 or is_open]
        order = tuple(sorted(large, key=lambda group: -sizes[group]))
        options += [by_blocks(graph, each, sizes, tail) for each in partitions(graph, order)]
    if options:
        return min(options, key=lambda method: method.work(FLOATS))
    leaves = [
        Leaf(cell.group, cell.weight, cell.amounts, type_of(graph, place))
        for place, cell in enumerate(graph.cells)
    ]
    census = _census(graph, leaves, [[constant(1)] * len(leaves)] * len(leaves), sizes)
    return Method(graph, census, plan(census), peels=True)


def focused(method: Method, tail: float, effort: Effort) -> list[Method]:
    """A large census that is only added up, cut down to its peaks."""
    plain = not (method.closed_forms or method.peels or method.graph.on_pairs)
    if (
        not plain
        or method.join is None
        or tail == math.inf
        or method.work(FLOATS) < _WORTH_FOCUSING
    ):
        return [method]
    work = min(method.work(FLOATS) / 10, _MOST_FOCUSING) + _LEAST_FOCUSING
    parts, neglected = peaks(method.census, tail, effort.deadline, work)
    methods = [Method(method.graph, part, plan(part)) for part in parts]
    if sum(each.terms for each in methods) >= method.terms:
        return [method]
    return [*methods, replace(method, join=None, neglected=method.neglected + neglected)]


def by_blocks(
    graph: CellGraph,
    blocks: Partition,
    sizes: Sequence[int],
    tail: float,
    watched: Sequence[int] = (),
) -> Method:
    """The finished table also tells apart what the `watched` cells can."""
    cells = graph.cells
    wide = [at for at, block in enumerate(blocks) if len(block) > 1 or cells[block[0]].is_open]
    links = [
        [link[0][2] if (link := graph.link(one[0], two[0])) else () for two in blocks]
        for one in blocks
    ]
    forms = []
    for place in wide:
        splits = [each for other in blocks if (each := split(graph, blocks[place], other))]
        for other, each in enumerate(splits):
            links[place][other] = links[other][place] = each.common
        if sizes[cells[blocks[place][0]].group]:
            members = [cells[at] for at in blocks[place]]
            forms.append(ClosedForm(place, members, [each.own for each in splits]))
    leaves = []
    for place, (first, *_) in enumerate(blocks):
        view: Hashable = (
            place if place in wide else None,
            *(form.factors[place] for form in forms),
            *(graph.between[first][other] for other in watched),
        )
        weight = constant(1) if place in wide else cells[first].weight
        leaves.append(Leaf(cells[first].group, weight, cells[first].amounts, view))
    numbered: dict[Hashable, int] = {}  # fractions are slow to hash
    leaves = [leaf._replace(view=numbered.setdefault(leaf.view, len(numbered))) for leaf in leaves]
    neglected = _narrow(graph, blocks, leaves, sizes, tail)
    census = _census(graph, leaves, links, sizes)
    return Method(graph, census, plan(census), forms, neglected=neglected)


def _census(
    graph: CellGraph, leaves: list[Leaf], links: list[list[Weight]], sizes: Sequence[int]
) -> Census:
    numbers: dict[Weight, int] = {}
    known: dict[int, int] = {}
    for row in links:
        for weight in row:
            if id(weight) not in known:
                known[id(weight)] = numbers.setdefault(weight, len(numbers))
    between = [[known[id(weight)] for weight in row] for row in links]
    allowed = [_allowed(total, sum(sizes)) for total in graph.on_individuals]
    return Census(leaves, between, list(numbers), sizes, allowed)


def _allowed(total: Total, size: int) -> Range:
    return total.allowed.shifted(total.offsets[0] * size + total.offsets[1] * size**2)


def _narrow(
    graph: CellGraph, blocks: Partition, leaves: list[Leaf], sizes: Sequence[int], tail: float
) -> arb:
    """Limit the leaves whose counts are binomial to likely ones, and bound what that neglects."""
    cuts = 0
    for group, size in enumerate(sizes):
        strata = {
            place: frozenset().union(*(graph.cells[cell].strata for cell in block))
            for place, block in enumerate(blocks)
            if leaves[place].group == group
        }
        listed = [stratum for each in strata.values() for stratum in each]
        if len(strata) < 2 or not listed or len(listed) > len(set(listed)) or tail == math.inf:
            continue
        for place, each in strata.items():
            share = sum(stratum.mass for stratum in each) / graph.masses[group]
            most = _most_likely(size, float(share), tail)
            fewest = size - _most_likely(size, float(1 - share), tail)
            leaves[place] = leaves[place]._replace(fewest=fewest, most=most)
            cuts += (most < size) + (fewest > 0)
    masses = (arb(mass) ** size for mass, size in zip(graph.masses, sizes, strict=True))
    return math.prod(masses, start=cuts * arb(2) ** -tail) if cuts else arb(0)


def _most_likely(size: int, share: float, tail: float) -> int:
    """A count that a binomial exceeds with a probability below 2 to the -`tail`, by Chernoff."""
    if share > 1 - 1e-9:
        return size
    share = max(share, 1e-300)

    def is_unlikely(count: int) -> bool:
        rest = (size - count) * math.log((size - count) / (size - size * share) or 1)
        return count * math.log(count / (size * share)) + rest > tail * math.log(2) + 1

    first = int(size * share) + 1
    return first + bisect_left(range(first, size + 1), True, key=is_unlikely) - 1


def _odd_bits(value: int) -> float:
    return math.log2(abs(value) // (value & -value)) if value else 0

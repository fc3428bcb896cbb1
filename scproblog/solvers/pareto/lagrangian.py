"""Solves with priced constraints: quick passes settle the prices, and exact ones prove."""

import math

import numpy as np

from scproblog.arrays import Floats, Ints
from scproblog.solvers import local_search
from scproblog.solvers.pareto.adversary import Adversary
from scproblog.solvers.pareto.fronts import Front
from scproblog.solvers.pareto.measures import OBJECTIVE
from scproblog.solvers.pareto.multipliers import Multipliers, better_rates, first_rates
from scproblog.solvers.pareto.sweep import BeamSweep, ExactSweep, Sweep
from scproblog.solvers.search import Search

MOST_BEAMS, BEAM_WIDTH = 16, 64
# On a log scale: how far the search for better rates reaches at first, and at most; and how far
# the rates of an exact pass may be from those of the last quick one.
FIRST_REACH, LONGEST_REACH, UNTESTED_MOVE = 0.08, 1.0, 0.05
# As shares of what one choice is worth: when prices have settled; the widest first margin; and
# what is added to a margin in case the quick passes missed the highest priced value.
SETTLED, FIRST_MARGIN, SPARE_MARGIN = 0.02, 0.5, 0.01
MARGIN_GROWTH = 2.0


class LagrangianSearch:
    def __init__(self, search: Search, adversary: Adversary, measures: Ints) -> None:
        self._search, self._adversary, self._measures = search, adversary, measures
        self._tree = tree = adversary.tree
        tree.relax(measures)
        local_search.improve(search, swaps=30)
        search.tighten(adversary.ceiling())
        half = np.arange(search.task.choice_count) % 2 == 0
        start = half if search.best is None else search.best
        self._rates, self._gain, self._usage = first_rates(tree, measures, start)
        self._reach = FIRST_REACH
        self._known = np.zeros((0, len(tree.measures)))  # the totals of all strategies seen
        self._expected = math.inf  # the highest priced value among them, at the present rates

    @property
    def _worth(self) -> float:
        """What a typical choice adds to a priced value."""
        return min(self._gain, float(self._rates @ self._usage) or self._gain)

    def run(self) -> None:
        """Each exact pass finds all within a margin of the best priced value; the margin grows."""
        search, adversary = self._search, self._adversary
        adversary.dominance.resample()
        for _ in range(MOST_BEAMS):
            tested = self._rates
            found = self._pass(BeamSweep(adversary, self._prices(0.0), BEAM_WIDTH))
            moved = np.abs(np.log(self._rates / tested)).max() > UNTESTED_MOVE
            if search.closed or not (moved or found - self._expected >= SETTLED * self._worth):
                break
        adversary.dominance.resample()
        widest = FIRST_MARGIN * self._worth
        while not search.closed:
            needed = self._expected - search.worth_finding if len(self._known) else math.inf
            margin = min(widest, max(0.0, needed) + SPARE_MARGIN * self._worth)
            search.tighten(self._pass(ExactSweep(adversary, self._prices(margin))) - margin)
            widest *= MARGIN_GROWTH

    def _prices(self, margin: float) -> Multipliers:
        return Multipliers(self._measures, self._rates, margin)

    def _pass(self, sweep: Sweep) -> float:
        """Returns the highest priced value now known, and then moves the rates."""
        tree, rates = self._tree, self._rates
        front = sweep.run(self._search)
        totals = tree.totals(front.linear, front.vectors)
        met = np.delete(totals >= tree.needed, self._measures, axis=1)
        allowed = np.flatnonzero(met.all(axis=1))
        self._repair_nearest(front[allowed], totals[allowed])
        self._known = np.vstack((self._known, totals[allowed]))
        values = self._known[:, OBJECTIVE]
        slacks = self._known[:, self._measures] - tree.needed[self._measures]
        self._rates, self._expected = better_rates(rates, values, slacks, self._reach)
        went_far = np.abs(np.log(self._rates / rates)).max() > 2 * self._reach
        self._reach = min(2 * self._reach, LONGEST_REACH) if went_far else FIRST_REACH
        return float((values + slacks @ rates).max(initial=-math.inf))

    def _repair_nearest(self, front: Front, totals: Floats) -> None:
        """On a large network the best priced strategies seldom meet the bounds exactly."""
        if len(front) and not self._search.closed:
            misses = np.abs(totals - self._tree.needed)[:, self._measures] @ self._rates
            nearest = front[np.argmin(misses, keepdims=True)]
            taken = nearest.strategies(self._search.task.choice_count)[:, 0]
            local_search.repair(self._search, taken, swaps=3)

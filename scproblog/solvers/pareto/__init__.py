"""Pareto dynamic programming over the vtree of a diagram with selectors."""

import math

import numpy as np

from scproblog.arrays import Bools, Floats, Ints
from scproblog.solvers import local_search
from scproblog.solvers.pareto.adversary import Adversary
from scproblog.solvers.pareto.dominance import Dominance
from scproblog.solvers.pareto.fronts import Front
from scproblog.solvers.pareto.network import OBJECTIVE, Network
from scproblog.solvers.pareto.prices import Prices, better_prices, first_prices, measures_to_price
from scproblog.solvers.pareto.sweep import BeamSweep, CrowdedError, ExactSweep, Sweep
from scproblog.solvers.search import Search

# Pairs at one join: past the first number prices pay off, and past the second all is lost.
PAIRS_WITHOUT_PRICES = 600
MOST_PAIRS = 3e7
MOST_PAIRS_FOR_EVERY_BUDGET = 3e5
# Quick passes settle the prices and find an incumbent.
MOST_BEAMS, BEAM_WIDTH = 8, 64
# As shares of what one choice is worth: when prices have settled; the widest first margin; and
# what is added to a margin in case the quick passes missed the highest priced value.
SETTLED, FIRST_MARGIN, SPARE_MARGIN = 0.02, 0.5, 0.01
MARGIN_GROWTH = 2.0


def solve(search: Search) -> None:
    adversary = _prepare(search)
    priced = measures_to_price(adversary.network)
    try:
        _pass(
            search, ExactSweep(adversary, None, PAIRS_WITHOUT_PRICES if len(priced) else MOST_PAIRS)
        )
        search.tighten(-math.inf)
    except CrowdedError:
        if not len(priced):
            raise
        _solve_with_prices(search, adversary, priced)


def solve_every_budget(search: Search, most: int) -> list[Bools | None]:
    """The best strategy of at most 0, 1, ... `most` choices, or None where there is none.

    The task's last row must be the budget of `most`.
    """
    adversary = _prepare(search)
    network = adversary.network
    network.keep_slack(np.flatnonzero(~network.logical)[-1:])
    front, _ = _pass(search, ExactSweep(adversary, None, MOST_PAIRS_FOR_EVERY_BUDGET))
    strategies = front.strategies(search.task.choice_count)
    values, violations = search.task.score(strategies)
    best: list[Bools | None] = []
    for budget in range(most + 1):
        fitting = np.flatnonzero((violations == 0) & (strategies.sum(axis=0) <= budget))
        best.append(strategies[:, fitting[np.argmax(values[fitting])]] if len(fitting) else None)
    return best


def _prepare(search: Search) -> Adversary:
    network = Network(search.task, search.deadline)
    search.sizes["classes"] = network.class_count
    return Adversary(Dominance(network, search))


def _solve_with_prices(search: Search, adversary: Adversary, priced: Ints) -> None:
    """Each pass finds all that is within a margin of the best priced value; the margin grows."""
    network = adversary.network
    network.relax(priced)
    local_search.improve(search, swaps=30)
    adversary.dominance.resample()
    half = np.arange(search.task.choice_count) % 2 == 0
    rates, worth = first_prices(network, priced, half if search.best is None else search.best)
    known = np.zeros((0, len(network.measures)))

    def learn(sweep: Sweep) -> tuple[Floats, float, float]:
        """Returns better rates, the highest priced value to expect at them, and that found now."""
        nonlocal known
        totals = _pass(search, sweep)[1]
        known = np.vstack((known, totals))
        slacks = known[:, priced] - network.needed[priced]
        found = (known[:, OBJECTIVE] + slacks @ rates).max(initial=-math.inf)
        return *better_prices(rates, known[:, OBJECTIVE], slacks), found

    for _ in range(MOST_BEAMS):
        rates, expected, found = learn(BeamSweep(adversary, Prices(priced, rates, 0.0), BEAM_WIDTH))
        if found - expected < SETTLED * worth:
            break
    adversary.dominance.resample()
    largest = FIRST_MARGIN * worth
    while not search.closed:
        margin = min(largest, max(0.0, expected - search.worth_finding) + SPARE_MARGIN * worth)
        sweep = ExactSweep(adversary, Prices(priced, rates, margin), MOST_PAIRS)
        rates, expected, found = learn(sweep)
        search.tighten(found - margin)
        largest *= MARGIN_GROWTH


def _pass(search: Search, sweep: Sweep) -> tuple[Front, Floats]:
    """The strategies that reach the root and their totals by measure. Offers the best."""
    network = sweep.network
    front = sweep.front(network.root)
    search.sizes["partial_strategies"] = sweep.largest
    totals = network.totals(front.linear, front.vectors)
    feasible = np.flatnonzero(np.all(totals >= network.needed, axis=1))
    for row in feasible[np.argsort(-totals[feasible, OBJECTIVE], kind="stable")]:
        if search.offer(front[row : row + 1].strategies(search.task.choice_count)[:, 0]):
            break
    return front, totals

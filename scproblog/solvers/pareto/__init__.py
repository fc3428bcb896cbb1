"""Pareto dynamic programming over the vtree of a diagram with selectors."""

import math
from contextlib import suppress

import numpy as np

from scproblog.arrays import Bools
from scproblog.solvers.pareto.adversary import Adversary
from scproblog.solvers.pareto.dominance import Dominance
from scproblog.solvers.pareto.fronts import CrowdedError
from scproblog.solvers.pareto.lagrangian import LagrangianSearch
from scproblog.solvers.pareto.multipliers import measures_to_price
from scproblog.solvers.pareto.sweep import ExactSweep
from scproblog.solvers.pareto.tree import JoinTree
from scproblog.solvers.search import Search

# Past this many choices, or pairs at one join, prices on the constraints pay off.
CHOICES_WITHOUT_PRICES, PAIRS_WITHOUT_PRICES = 60, 600
# Past this many, solving for one budget at a time is quicker.
PAIRS_FOR_EVERY_BUDGET = 1e5


def solve(search: Search) -> None:
    adversary = _prepare(search)
    priced = measures_to_price(adversary.tree)
    if not len(priced) or adversary.tree.decisions[-1] <= CHOICES_WITHOUT_PRICES:
        with suppress(CrowdedError):
            ExactSweep(adversary, most_pairs=PAIRS_WITHOUT_PRICES).run(search)
            search.tighten(-math.inf)
    if not search.closed:
        LagrangianSearch(search, adversary, priced).run()


def solve_every_budget(search: Search, most: int) -> list[Bools | None]:
    """The best strategy of at most 0, 1, ... `most` choices, or None where there is none.

    The task's last row must be the budget of `most`.
    """
    adversary = _prepare(search)
    adversary.tree.keep_slack(np.flatnonzero(~adversary.tree.logical)[-1:])
    front = ExactSweep(adversary, most_pairs=PAIRS_FOR_EVERY_BUDGET).run(search)
    strategies = front.strategies(search.task.choice_count)
    values, violations = search.task.score(strategies)
    best: list[Bools | None] = []
    for budget in range(most + 1):
        fitting = np.flatnonzero((violations == 0) & (strategies.sum(axis=0) <= budget))
        best.append(strategies[:, fitting[np.argmax(values[fitting])]] if len(fitting) else None)
    return best


def _prepare(search: Search) -> Adversary:
    tree = JoinTree(search.task, search.deadline)
    search.sizes["classes"] = tree.class_count
    return Adversary(Dominance(tree, search))

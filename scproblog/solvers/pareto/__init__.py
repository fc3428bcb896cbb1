"""Pareto dynamic programming over the vtree of a diagram with selectors."""

from scproblog.arrays import Bools
from scproblog.solvers.pareto.network import Network
from scproblog.solvers.pareto.sweep import Sweep
from scproblog.solvers.search import Search


def solve(search: Search) -> None:
    _sweep(search, None)


def solve_every_budget(search: Search, most: int) -> list[Bools | None]:
    """The best strategy of at most 0, 1, ... `most` choices, or None where there is none.

    The task's last row must be the budget of `most`, and the search must have no incumbent.
    """
    return _sweep(search, most).strategies


def _sweep(search: Search, most_budget: int | None) -> Sweep:
    network = Network(search.task, most_budget, search.deadline)
    search.sizes["classes"] = network.class_count
    sweep = Sweep(search, network)
    sweep.run()
    return sweep

"""Gives each solver the circuit that it needs and a first incumbent, and runs it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from scproblog.circuit.circuit import ONE
from scproblog.compiler import Layout
from scproblog.options import Options
from scproblog.pipeline.ratio import solve_ratio
from scproblog.solvers import branch_and_bound, enumeration, local_search, pareto
from scproblog.solvers.search import Search

ANY_LAYOUT = tuple(Layout)
_MINIMIZED = {"smp": Layout.SMP, "none": Layout.PATH, "default": Layout.LIBRARY}


@dataclass(frozen=True)
class Solver:
    solve: Callable[[Search], None]
    layouts: tuple[Layout, ...]
    swaps: int  # steps of local search beforehand; few where the solver is itself quick at it
    takes_ratios: bool = False


def solver_named(name: str, options: Options) -> Solver:
    if name == "enumerate":
        return Solver(enumeration.solve, (Layout.FREE, *ANY_LAYOUT), swaps=0, takes_ratios=True)
    if name == "bnb":
        return Solver(branch_and_bound.solve, ANY_LAYOUT, swaps=0, takes_ratios=True)
    if name == "pareto":
        return Solver(pareto.solve, (Layout.SELECTORS,), swaps=0)
    from scproblog.solvers import mip

    return Solver(partial(mip.solve, name), (_MINIMIZED[options.minimize],), swaps=200)


def run_solver(solver: Solver, search: Search) -> None:
    def solve(plain: Search) -> None:
        local_search.improve(plain, solver.swaps)
        if not plain.closed:
            solver.solve(plain)

    search.tighten(search.task.objective.extremes[1])
    if search.task.given == ONE or solver.takes_ratios:
        solve(search)
    else:
        solve_ratio(solve, search)

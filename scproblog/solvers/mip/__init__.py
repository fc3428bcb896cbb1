"""Solves a task's linear model with Gurobi, SCIP, HiGHS or CP-SAT."""

from importlib import import_module
from importlib.util import find_spec

from scproblog.errors import UnsupportedError
from scproblog.solvers.mip.driver import prove
from scproblog.solvers.search import Search

__all__ = ["solve", "unavailable"]

_PACKAGES = {"gurobi": "gurobipy", "scip": "ortools", "highs": "highspy", "cpsat": "ortools"}


def unavailable(name: str) -> str | None:
    """Why a solver cannot be used here, if so. Loads no native code."""
    package = _PACKAGES[name]
    if find_spec(package) is not None:
        return None
    other = "scip" if name == "highs" else "highs"
    return f"{name} is not installed; run `pip install {package}` or use --solver {other}"


def solve(name: str, search: Search) -> None:
    """Run the named solver until the search is closed or its deadline has passed."""
    if reason := unavailable(name):
        raise UnsupportedError(reason)
    prove(search, lambda run: import_module(f"{__name__}.{name}").maximize(run))

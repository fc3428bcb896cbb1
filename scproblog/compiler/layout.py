"""The kinds of circuit that solvers ask for."""

from enum import Enum


class Layout(Enum):
    QUICK = "quick"  # a network's automaton, or else as FREE
    FREE = "free"  # SDDs on the vtree of the decomposition
    SELECTORS = "selectors"  # as QUICK, with one more root that sums the formulas, for Pareto DP
    PATH = "path"  # a single mixed path, as first laid out
    SMP = "smp"  # a single mixed path, after the SMP minimiser
    LIBRARY = "library"  # after the SDD library's own minimiser, which does not keep that path

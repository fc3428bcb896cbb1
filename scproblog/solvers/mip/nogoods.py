"""Rows that cut off a strategy, and with it all that fail for the same reason."""

from collections.abc import Mapping

from scproblog.linear.affine import span
from scproblog.linear.model import Range
from scproblog.linear.network import Network
from scproblog.program.problem import FEASIBILITY_TOLERANCE
from scproblog.solvers.search import Search


def exclusion(fixed: Mapping[int, bool]) -> Range:
    """At least one of these choices must be made the other way."""
    terms = {choice: -1.0 if taken else 1.0 for choice, taken in fixed.items()}
    return Range(terms, lower=1.0 - sum(fixed.values()))


def hopeless_part(search: Search, network: Network, fixed: dict[int, bool]) -> dict[int, bool]:
    """As few of a strategy's choices as rule out any better one, or else all of them.

    Interval arithmetic keeps its digits at any scale, so it sees what is below a solver's
    tolerances.
    """
    if not _is_hopeless(search, network, fixed):
        return fixed
    for choice in list(fixed):
        if search.deadline.passed:
            break
        fewer = {other: taken for other, taken in fixed.items() if other != choice}
        if _is_hopeless(search, network, fewer):
            fixed = fewer
    return fixed


def _is_hopeless(search: Search, network: Network, fixed: Mapping[int, bool]) -> bool:
    intervals = network.intervals(fixed)
    objective, *sums = network.sums
    for row, form in zip(search.task.rows, sums, strict=True):
        least, most = span(form, intervals)
        size = span({unit: abs(weight) for unit, weight in form.items()}, intervals)[1]
        if max(least - row.upper, row.lower - most) > 2 * FEASIBILITY_TOLERANCE * size:
            return True
    return span(objective, intervals)[1] <= search.cutoff

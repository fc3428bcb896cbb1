"""Rows that cut off strategies which have been scored, and others that fail for the same reason."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from scproblog.arrays import Bools, Floats
from scproblog.linear import LinearModel
from scproblog.linear.affine import span
from scproblog.linear.merging import merge
from scproblog.linear.model import Range
from scproblog.linear.network import Network
from scproblog.program.problem import FEASIBILITY_TOLERANCE
from scproblog.solvers.search import Search


class Cuts:
    """Choices that the model never mentions are left out, and are never taken."""

    def __init__(self, search: Search, model: LinearModel) -> None:
        self.rows: list[Range] = []
        self._search = search
        mentioned = [*np.flatnonzero(model.costs), *(c for row in model.rows for c in row.terms)]
        self._relevant = np.isin(np.arange(search.task.choice_count), mentioned)
        self._excluded: set[bytes] = set()

    def strategy(self, columns: Sequence[float] | Floats) -> Bools:
        return (np.asarray(columns[: len(self._relevant)]) > 0.5) & self._relevant

    def excludes(self, taken: Bools) -> bool:
        return taken.tobytes() in self._excluded

    def exclude(self, taken: Bools, widely: bool = False) -> bool:
        """Cut off a strategy. True if that was done `widely`, and reaches others too."""
        self._excluded.add(taken.tobytes())
        whole = {choice: taken.item(choice) for choice in np.flatnonzero(self._relevant).tolist()}
        fixed = self._hopeless_part(whole) if widely else whole
        terms = {choice: -1.0 if value else 1.0 for choice, value in fixed.items()}
        self.rows.append(Range(terms, lower=1.0 - sum(fixed.values())))
        return len(fixed) < len(whole)

    @cached_property
    def _network(self) -> Network:
        return merge(Network.of(self._search.task))[0]

    def _hopeless_part(self, fixed: dict[int, bool]) -> dict[int, bool]:
        """As few of a strategy's choices as rule out a better one, or else all of them."""
        if not self._is_hopeless(fixed):
            return fixed
        for choice in list(fixed):
            fewer = {other: value for other, value in fixed.items() if other != choice}
            if not self._search.deadline.passed and self._is_hopeless(fewer):
                fixed = fewer
        return fixed

    def _is_hopeless(self, fixed: Mapping[int, bool]) -> bool:
        """By interval arithmetic, which keeps its digits far below a solver's tolerances."""
        intervals = self._network.intervals(fixed)
        objective, *sums = self._network.sums
        for row, form in zip(self._search.task.rows, sums, strict=True):
            least, most = span(form, intervals)
            size = span({unit: abs(weight) for unit, weight in form.items()}, intervals)[1]
            if max(least - row.upper, row.lower - most) > 2 * FEASIBILITY_TOLERANCE * size:
                return True
        return span(objective, intervals)[1] <= self._search.cutoff

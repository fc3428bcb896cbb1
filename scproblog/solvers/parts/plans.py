"""One part's plans: options for its decisions that meet the constraints of that part alone."""

import math
from dataclasses import dataclass, replace

import numpy as np

from scproblog.arrays import Floats, Ints
from scproblog.clock import Deadline
from scproblog.solvers.clairvoyant.descent import Descent
from scproblog.solvers.clairvoyant.path import DiagramPath
from scproblog.solvers.clairvoyant.process import DecisionProcess
from scproblog.solvers.clairvoyant.tables import Goals, Tables
from scproblog.solvers.parts.splitting import Split
from scproblog.solvers.search import StalledError
from scproblog.solvers.sums import OBJECTIVE

TABLE_CELLS = 300_000


@dataclass(frozen=True)
class Plan:
    options: Ints
    totals: Floats  # of the objective, then of each linking constraint


class Part:
    """Of the plans that are alike to the linking constraints, `plans` keeps the best."""

    def __init__(self, diagram: DiagramPath, split: Split, index: int, deadline: Deadline) -> None:
        sums, own = split.sums, split.of_root == index
        self.deadline, self.needless = deadline, sums.needless
        self.plans: dict[bytes, Plan] = {}
        sums = replace(sums, roots=sums.roots[own], weights=sums.weights[:, own])
        decisions = np.flatnonzero(split.of_decision == index)
        self.process = DecisionProcess.of(diagram, sums, deadline, decisions)
        local, self.reported = split.local(index), len(split.linking) + 1
        rows = np.array([OBJECTIVE, OBJECTIVE, *split.linking, *local])
        floors = np.zeros(len(rows))
        floors[1 : 1 + self.reported] = -math.inf
        floors[1 + self.reported :] = (sums.floors - split.constants)[local]
        # The first goal is to be priced. The next ones are only added up.
        goals = Goals.of(sums)
        self.goals = Goals(
            sums.decisions, goals.loadings[rows], goals.costs[rows], floors, np.eye(1, len(rows))[0]
        )

    def adopt(self, options: Ints) -> None:
        """Take in this part's share of a feasible strategy."""
        options = options[self.process.order]
        totals = self.goals.loadings @ self.process.rewards(options, self.goals.decisions)
        self._keep(options, totals + self.goals.costs[:, options].sum(axis=1))

    def best_worth(self, prices: Floats) -> float:
        """The most that a plan is worth at the prices, unless the deadline passes."""
        mix = np.append(1.0, prices)
        known = max((float(plan.totals @ mix) for plan in self.plans.values()), default=-math.inf)
        descent = self._descent(prices, known)
        while (options := descent.find(self.deadline)) is not None:
            self._keep(options, descent.totals)
            descent.sought = max(descent.sought, _just_above(descent.totals[OBJECTIVE]))
        return max(descent.sought, known)

    def collect(self, prices: Floats, least: float, room: int) -> bool:
        """Find every plan that is worth more than `least`. False if the deadline came first."""
        descent, most = self._descent(prices, least), len(self.plans) + room
        descent.sought = least - 1e-13 * abs(least)
        while (options := descent.find(self.deadline)) is not None:
            self._keep(options, descent.totals)
            if len(self.plans) > most:
                raise StalledError("its parts have too many plans that are nearly the best")
        return descent.finished

    def _descent(self, prices: Floats, sought: float) -> Descent:
        mix, goals = np.append(1.0, prices), self.goals
        for terms in (goals.loadings, goals.costs):
            terms[OBJECTIVE] = mix @ terms[1 : 1 + self.reported]
        goals = replace(goals)  # without what it has cached
        tables = Tables(
            self.process, goals, sought - 1e-13 * abs(sought), TABLE_CELLS, self.deadline
        )
        return Descent(tables, self.needless, _just_above(sought))

    def _keep(self, options: Ints, totals: Floats) -> None:
        plan = Plan(options, totals[1 : 1 + self.reported].copy())
        key = plan.totals[1:].tobytes()
        if key not in self.plans or plan.totals[0] > self.plans[key].totals[0]:
            self.plans[key] = plan


def _just_above(worth: float) -> float:
    """So that ties, which differ by rounding, are not all visited."""
    return worth + 1e-13 * abs(worth) if worth > -math.inf else worth

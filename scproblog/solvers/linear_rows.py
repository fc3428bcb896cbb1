"""A task's linear constraints as one matrix, for pruning partial strategies."""

from dataclasses import dataclass

import numpy as np

from scproblog.arrays import Bools, Floats
from scproblog.circuit.task import Task
from scproblog.program.problem import FEASIBILITY_TOLERANCE


@dataclass(frozen=True)
class LinearRows:
    """`costs @ strategy <= limits`, which every feasible strategy satisfies."""

    costs: Floats
    limits: Floats

    @classmethod
    def of(cls, task: Task) -> "LinearRows":
        sides = [side for row in task.linear_rows for side in row.at_least()]
        costs = -np.array([side.costs for side in sides]).reshape(len(sides), task.choice_count)
        limits = np.array([side.constant - side.lower for side in sides])
        return cls(costs, limits + FEASIBILITY_TOLERANCE * np.abs(costs).sum(axis=1))

    def satisfiable(self, taken: Bools, free: Bools) -> Bools:
        """For each column of `taken`, whether each row can be met by adding `free` choices."""
        room = self.limits - np.minimum(self.costs, 0) @ free
        return np.all(self.costs @ taken <= room[:, None], axis=0)

"""Narrows an infeasible problem down to constraints and evidence that cannot hold together."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from scproblog.conflicts import minimal_conflict
from scproblog.program.ground import CHOICE
from scproblog.program.problem import Problem, WeightedSum


def conflict_in(problem: Problem, is_infeasible: Callable[[Problem], bool]) -> tuple[str, ...]:
    """Without any one of the names returned, the rest can be met."""
    bare = replace(
        problem,
        criterion=None,
        objective=WeightedSum.of([]),
        query_names=(),
        query_literals=np.zeros(0, np.int32),
    )
    constraints = minimal_conflict(
        problem.constraints, lambda kept: is_infeasible(replace(bare, constraints=tuple(kept)))
    )
    names = tuple(constraint.name for constraint in constraints)
    kinds = [problem.program.kind[np.abs(each.total.literals)] for each in constraints]
    if any(np.any(kind != CHOICE) for kind in kinds):
        return names  # they speak of probabilities given all the evidence
    bare = replace(bare, constraints=tuple(constraints))
    evidence = minimal_conflict(
        problem.evidence, lambda kept: is_infeasible(replace(bare, evidence=tuple(kept)))
    )
    return (*names, *map(str, evidence))

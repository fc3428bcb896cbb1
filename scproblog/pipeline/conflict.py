"""Narrows an infeasible problem down to constraints and evidence that cannot hold together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from scproblog.program.ground import CHOICE
from scproblog.program.problem import Problem, WeightedSum

T = TypeVar("T")


def minimal_conflict(problem: Problem, is_infeasible: Callable[[Problem], bool]) -> tuple[str, ...]:
    """Without any one of the names returned, the rest can be met."""
    bare = replace(
        problem, objective=WeightedSum.of([]), query_names=(), query_literals=np.zeros(0, np.int32)
    )
    constraints = _shrink(
        problem.constraints, lambda kept: is_infeasible(replace(bare, constraints=kept))
    )
    names = tuple(constraint.name for constraint in constraints)
    kinds = [problem.program.kind[np.abs(each.total.literals)] for each in constraints]
    if any(np.any(kind != CHOICE) for kind in kinds):
        return names  # they speak of probabilities given all the evidence
    bare = replace(bare, constraints=constraints)
    evidence = _shrink(problem.evidence, lambda kept: is_infeasible(replace(bare, evidence=kept)))
    return (*names, *map(str, evidence))


def _shrink(items: Sequence[T], conflicts: Callable[[tuple[T, ...]], bool]) -> tuple[T, ...]:
    """Delete runs of halving length, so that a small conflict among many takes few solves."""
    kept, run = tuple(items), len(items)
    while run:
        start = 0
        while start < len(kept):
            fewer = kept[:start] + kept[start + run :]
            if conflicts(fewer):
                kept = fewer
            else:
                start += run
        run = min(run // 2, len(kept)) or int(run > 1)
    return kept

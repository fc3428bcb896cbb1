"""Upper bounds on the objective row, and proofs that no strategy is feasible."""

import math

import numpy as np

from scproblog.arrays import Floats
from scproblog.clock import Deadline
from scproblog.sampling.coverage import CoverageSample
from scproblog.sampling.measure import measure, names, refuted_rows
from scproblog.sampling.model import EVIDENCE, OBJECTIVE, Model
from scproblog.sampling.worlds import Worlds

Knapsack = tuple[Floats, float]  # weights @ strategy <= room


def conflict(model: Model) -> tuple[str, ...]:
    """Evidence or a constraint that logic rules out under every strategy, if there is any."""
    least = model.constant + model.linear.clip(max=0).sum(axis=1)
    most = model.constant + model.linear.clip(min=0).sum(axis=1)
    if model.sampled[EVIDENCE:].any():
        floor, ceiling = Worlds(model, 1).draw(None, model.streams(1)[0], logic=True).ranges()
        least, most = least + floor, most + ceiling
    tolerance = model.tolerance(np.ones(len(model.choices), bool)) + 1e-11 * model.term_weight
    refuted = np.flatnonzero(refuted_rows(model, least, most, tolerance))
    if not len(refuted):
        return ()
    rows = np.arange(model.row_count)
    if refuted[0] == EVIDENCE or not model.sampled[refuted[0]]:
        return names(model, rows == refuted[0])
    return names(model, rows == refuted[0]) + names(model, rows == EVIDENCE)


def coverage_bound(sample: CoverageSample, risk: float) -> float:
    """Replace the objective, and each row with a lower bound, by lines that lie above them."""
    model = sample.model
    limiting = [
        part
        for part in sample.parts
        if part.weight > 0 and (part.row == OBJECTIVE or model.lower[part.row] > -math.inf)
    ]
    if not all(part.drawn for part in limiting):
        return math.inf
    goals, knapsacks = [(0.0, np.zeros(len(sample.taken)))], _linear_knapsacks(model)
    for part in limiting:
        lines = list(part.ceilings(sample.taken, risk / len(limiting)))
        if part.row == OBJECTIVE:
            goals = [*lines, (part.weight, goals[0][1])]
            continue
        room = model.constant[part.row] - model.lower[part.row]
        knapsacks += [(-slopes - model.linear[part.row], room + base) for base, slopes in lines]
    return min(base + _best_linear(model, slopes, knapsacks) for base, slopes in goals)


def monotone_bound(model: Model, risk: float, deadline: Deadline) -> float:
    """If choices can only raise the terms, or only lower them, all or none of them is a limit."""
    linear = _best_linear(model, np.zeros(len(model.choices)), _linear_knapsacks(model))
    if not model.sampled[OBJECTIVE]:
        return linear
    terms, decided = model.terms, model.decided
    weights = terms.weight[(terms.row == OBJECTIVE) & decided[terms.node]]
    mixed = (weights > 0).any() and (weights < 0).any()
    if mixed or not model.monotone or decided[model.evidence]:
        return math.inf
    taken = np.full(len(model.choices), (weights > 0).all())
    extreme = measure(model, taken, risk, deadline, effort=0.2)
    return linear + extreme.high[OBJECTIVE] - model.exact_part(taken)[OBJECTIVE]


def _linear_knapsacks(model: Model) -> list[Knapsack]:
    slack = model.tolerance(np.ones(len(model.choices), bool))
    knapsacks = [(np.zeros(len(model.choices)), 0.0)]
    for row in np.flatnonzero(~model.sampled):
        for sign, limit in ((1, model.upper[row]), (-1, model.lower[row])):
            if math.isfinite(limit):
                room = sign * (limit - model.constant[row]) + slack[row]
                knapsacks.append((sign * model.linear[row], room))
    return knapsacks


def _best_linear(model: Model, slopes: Floats, knapsacks: list[Knapsack]) -> float:
    values = slopes + model.linear[OBJECTIVE]
    return model.constant[OBJECTIVE] + min(_fractional(values, *limit) for limit in knapsacks)


def _fractional(values: Floats, weights: Floats, room: float) -> float:
    """The best value within the room if items may be cut. Values and weights have any sign."""
    # Start from the lightest packing; each other item then trades room for value.
    packed = (weights < 0) | ((weights == 0) & (values > 0))
    open_items = np.flatnonzero(values * weights > 0)
    gains, costs = np.abs(values[open_items]), np.abs(weights[open_items])
    order = np.argsort(costs / gains)
    spent, gained = np.append(0, costs[order].cumsum()), np.append(0, gains[order].cumsum())
    return float(values[packed].sum() + np.interp(room - weights[packed].sum(), spent, gained))

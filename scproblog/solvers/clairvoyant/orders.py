"""Looks for an order of the diagram in which the planner sees less, so that its bound is tighter.

Among suppliers it sees least if those that are hardly worth having come first: not taken, they show
nothing, and by the time that the others' coins are seen, no alternative to them is left. Among
spares, all those of a unit should be decided before any is seen to fail.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from scproblog.arrays import Floats, Ints
from scproblog.circuit.diagram import Diagram
from scproblog.circuit.evaluate import differentiate, evaluate
from scproblog.clock import Deadline
from scproblog.solvers.clairvoyant.path import DiagramPath, Path
from scproblog.solvers.clairvoyant.process import DecisionProcess
from scproblog.solvers.clairvoyant.reordering import Reordering
from scproblog.solvers.clairvoyant.tables import NO_RESOURCE, Tables
from scproblog.solvers.sums import Sums

REORDERING_WORK = 1_500_000


def in_best_order(path: DiagramPath, sums: Sums, tables: Tables, deadline: Deadline) -> Tables:
    """The tables of the first order that is better than the given one, or else those given."""
    if not len(tables.tabled):
        return tables
    reordering = Reordering(path, sums.roots, deadline)
    orders: list[Callable[[Deadline], tuple[Path, Ints] | None]] = [reordering.raised]
    if tables.resource != NO_RESOURCE:
        yields = _yields(path.diagram, sums, tables)
        orders += [partial(reordering.sorted_by, keys) for keys in (yields, -yields)]
    for order in orders:
        if not deadline.passed and (found := order(deadline.within(work=REORDERING_WORK))):
            process = DecisionProcess.of(found[0], replace(sums, roots=found[1]), deadline)
            if (other := tables.on(process, deadline)).is_tighter_than(tables):
                return other
    return tables


def _yields(diagram: Diagram, sums: Sums, tables: Tables) -> Floats:
    """Each decision's effect on the guiding goal for its use of the resource.

    The other decisions take their options at random.
    """
    decisions = sums.decisions
    shares = (1 / np.diff(decisions.start))[decisions.owner]
    choices, inputs, weights = diagram.switches
    options, changes = decisions.option[choices], weights - diagram.idle_inputs[inputs]
    blend = diagram.idle_inputs + np.bincount(
        inputs, shares[options] * changes, len(diagram.idle_inputs)
    )
    seeds = tables.goals.loadings[tables.tabled[0]] @ sums.weights[~sums.linear]
    slopes = differentiate(diagram.circuit, evaluate(diagram.circuit, blend), sums.roots, seeds)
    effects = np.bincount(options, slopes[inputs] * changes, len(shares)).astype(float)
    spreads = [
        decisions.highest(decisions.regrets(each))
        for each in (effects, sums.costs[tables.resource])
    ]
    return spreads[0] / np.maximum(spreads[1], 1e-9 * spreads[1].max() + 1e-300)

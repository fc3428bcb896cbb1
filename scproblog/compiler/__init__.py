"""Compiles formulas over a ground program to circuits that follow the program's structure."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scproblog.circuit.diagram import Diagram
from scproblog.clock import NEVER, Deadline
from scproblog.compiler.decompose import FOR_NETWORKS, decompose
from scproblog.compiler.layout import Layout
from scproblog.compiler.plan import make_plan
from scproblog.compiler.reach import compile_network, read_network
from scproblog.compiler.screen import TooWideError, screen
from scproblog.events import Emit, ignore
from scproblog.program.ground import GroundProgram

__all__ = ["Layout", "TooWideError", "compile_program", "screen"]


def compile_program(
    program: GroundProgram,
    formulas: Sequence[tuple[int, ...]],
    *,
    layout: Layout = Layout.FREE,
    fold: bool = True,
    indicators: Sequence[int] = (),
    give_up: bool = False,
    deadline: Deadline = NEVER,
    emit: Emit = ignore,
) -> Diagram:
    """One root for each formula, a conjunction of literals.

    Parameters
    ----------
    layout
        With `Layout.SELECTORS`, a last root is the sum of the formulas, each weighed by its own
        selector; these are the first selectors among the variables, in the same order.
    fold
        Let one variable stand for several coins, or for a decision and its coins. Without it,
        every coin keeps its own weight.
    indicators
        Literals that each get a variable. Every formula then also says that the two agree.
    give_up
        Raise `TooWideError` at once if compiling looks hopeless.
    """
    literals = [literal for formula in (*formulas, indicators) for literal in formula]
    if give_up:
        screen(program, np.array(literals, np.int64))
    plan = make_plan(program, literals, fold, binary=layout is Layout.LIBRARY)
    lopsided = layout is Layout.SELECTORS
    if (lopsided or layout is Layout.QUICK) and (network := read_network(plan, formulas)):
        tree = decompose(network.structure, FOR_NETWORKS, lopsided, give_up, deadline)
        try:
            diagram = compile_network(network, tree, deadline)
            return diagram if lopsided else replace(diagram, roots=diagram.roots[:-1])
        except TooWideError:
            if give_up:
                raise
    from scproblog.compiler.sdds import compile_sdds  # which loads PySDD

    return compile_sdds(plan, formulas, indicators, layout, give_up, deadline, emit)

"""Compiles a plan to SDDs, on the kind of vtree that the layout asks for."""

from collections.abc import Sequence

from scproblog.circuit.diagram import Sdd, Vtree
from scproblog.clock import Deadline
from scproblog.compiler import smp
from scproblog.compiler.build import Build
from scproblog.compiler.decompose import FOR_SDDS, decompose
from scproblog.compiler.export import export
from scproblog.compiler.layout import Layout
from scproblog.compiler.manager import Manager, Node
from scproblog.compiler.plan import Plan
from scproblog.compiler.vtrees import tree_vtree
from scproblog.events import Emit, Stage


def compile_sdds(
    plan: Plan,
    formulas: Sequence[tuple[int, ...]],
    indicators: Sequence[int],
    layout: Layout,
    give_up: bool,
    deadline: Deadline,
    emit: Emit,
) -> Sdd:
    def on(vtree: Vtree) -> tuple[Manager, list[Node]]:
        return Build(plan, vtree, formulas, indicators, layout).sdds(deadline)

    def on_path(seed: int) -> tuple[Manager, list[Node]]:
        return on(smp.path_vtree(plan.structure, deadline, seed))

    if layout in (Layout.QUICK, Layout.FREE, Layout.SELECTORS):
        tree = decompose(plan.structure, FOR_SDDS, layout is Layout.SELECTORS, give_up, deadline)
        return export(*on(tree_vtree(plan.structure, tree)))
    manager, roots = on_path(0)
    if layout is Layout.SMP:
        emit(Stage("minimize"))
        manager, roots = smp.minimize(manager, roots, on_path)
    elif layout is Layout.LIBRARY:
        emit(Stage("minimize"))
        manager.sdd.garbage_collect()
        manager.sdd.minimize_limited()
    return export(manager, roots)

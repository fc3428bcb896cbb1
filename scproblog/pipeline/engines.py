"""The table of engines: the ways to search for a problem's best strategy."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from scproblog.circuit.circuit import ONE
from scproblog.clock import Deadline
from scproblog.compiler import Layout
from scproblog.errors import LimitError, UnsupportedError
from scproblog.options import Options
from scproblog.pipeline.job import ANY_LAYOUT, Job
from scproblog.pipeline.ratio import solve_ratio
from scproblog.solvers import branch_and_bound, clairvoyant, enumeration, local_search, pareto
from scproblog.solvers.search import Search

# What branch and bound may spend on a proof that is too fine for the MIP solver that was named.
FINISHING_WORK = 20e6
_MINIMIZED = {"smp": Layout.SMP, "none": Layout.PATH, "default": Layout.LIBRARY}


@dataclass(frozen=True)
class Engine:
    """`run` improves the job's strategy and bound until they meet or the deadline passes.

    `obstacle` says why the engine cannot take the job's problem, if that shows without compiling.
    """

    run: Callable[[Job, Deadline], None]
    obstacle: Callable[[Job], str | None] = lambda job: None


def run_engine(name: str, job: Job, deadline: Deadline) -> None:
    """Raises `UnsupportedError` if the engine cannot go on, and `LimitError` if compiling fails."""
    engine = ENGINES[name]
    if obstacle := engine.obstacle(job):
        raise UnsupportedError(obstacle)
    job.solver = name
    engine.run(job, deadline)


def mip_layouts(options: Options) -> tuple[Layout, ...]:
    return (_MINIMIZED[options.minimize],)


def _on_circuit(
    solver: Callable[[Search], None],
    layouts: tuple[Layout, ...],
    job: Job,
    deadline: Deadline,
    *,
    swaps: int = 0,
    takes_ratios: bool = False,
) -> None:
    """Run a solver on a diagram in one of the layouts, after `swaps` steps of local search."""

    def solve(plain: Search) -> None:
        local_search.improve(plain, swaps)
        if not plain.closed:
            solver(plain)

    search = job.search(job.compile(layouts, give_up=job.options.solver == "auto"))
    search.deadline = deadline
    search.tighten(search.task.objective.extremes[1])
    if search.task.given == ONE or takes_ratios:
        solve(search)
    else:
        solve_ratio(solve, search)


def _mip(name: str) -> Engine:
    def run(job: Job, deadline: Deadline) -> None:
        from scproblog.solvers import mip

        try:
            _on_circuit(
                partial(mip.solve, name), mip_layouts(job.options), job, deadline, swaps=200
            )
        except mip.UnresolvedError as error:
            if job.options.solver == "auto":
                raise
            with suppress(LimitError, UnsupportedError):
                _branch_and_bound(job, deadline.within(work=FINISHING_WORK))
            ending = "bnb gave the proof" if job.closed else "--solver auto may give one"
            job.reason = f"{name} gave no proof, as {error.message}; {ending}"

    def obstacle(job: Job) -> str | None:
        from scproblog.solvers import mip

        return mip.unavailable(name)

    return Engine(run, obstacle)


def _branch_and_bound(job: Job, deadline: Deadline) -> None:
    if job.formulation.is_coverage:
        compiled = job.compile(ANY_LAYOUT, give_up=job.options.solver == "auto")
        if branch_and_bound.applies(job.formulation.task(compiled)):
            return _on_circuit(branch_and_bound.solve, ANY_LAYOUT, job, deadline)
    return _on_circuit(clairvoyant.solve, (Layout.PATH,), job, deadline)


def _parts(job: Job, deadline: Deadline) -> None:
    from scproblog.solvers import parts

    _on_circuit(parts.solve, (Layout.PATH,), job, deadline, swaps=30)


ENGINES: dict[str, Engine] = {
    "enumerate": Engine(
        partial(_on_circuit, enumeration.solve, (Layout.FREE, *ANY_LAYOUT), takes_ratios=True)
    ),
    "bnb": Engine(_branch_and_bound),
    "parts": Engine(_parts),
    "pareto": Engine(partial(_on_circuit, pareto.solve, (Layout.SELECTORS,))),
    **{name: _mip(name) for name in ("highs", "scip", "gurobi", "cpsat")},
}

"""`--solver auto`: the solver that is predicted to be quickest, then the next if that stalls."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

from scproblog.circuit.diagram import AutomatonDiagram
from scproblog.compiler import Layout, screen
from scproblog.errors import LimitError, UnsupportedError
from scproblog.pipeline.engines import ENGINES, run_engine
from scproblog.pipeline.job import ANY_LAYOUT, Job
from scproblog.solvers import local_search

# Strategies times circuit elements that enumeration gets through in a few hundredths of a second.
QUICK_ENUMERATION = 3e6
# Seconds that branch and bound gets at first, besides a multiple of the time to compile.
BNB_SECONDS = 0.7
BNB_PER_COMPILE = 0.7
PARETO_SECONDS, PARETO_CLASSES = 120.0, 4_000
# With no time limit, an answer without a proof is better than none.
PATIENCE_SECONDS = 300.0


@dataclass(frozen=True)
class _Attempt:
    solver: str
    reason: str
    seconds: float = math.inf


def solve_automatically(job: Job) -> None:
    """Raises `LimitError` if the problem cannot be compiled."""
    stalled: list[str] = []
    endless = job.options.time_limit is None and not job.options.exact
    patience = job.deadline.within(PATIENCE_SECONDS if endless else math.inf)
    for attempt in _attempts(job):
        if ENGINES[attempt.solver].obstacle(job):
            continue
        job.reason = "; ".join([*stalled, attempt.reason])
        try:
            run_engine(attempt.solver, job, patience.within(attempt.seconds))
            why = "it made too little progress"
        except (UnsupportedError, LimitError) as error:
            why = error.message
        if job.closed or job.deadline.passed:
            return
        if patience.passed:
            job.deadline = patience
            job.reason += f"; no proof in {PATIENCE_SECONDS:g} s, so give --time-limit to go on"
            return
        stalled.append(f"{attempt.solver} stopped ({why})")


def _attempts(job: Job) -> Iterator[_Attempt]:
    formulation, started = job.formulation, time.monotonic()
    count = len(formulation.program.choices)
    if job.options.may_sample:
        screen(formulation.program, formulation.literals)
    layouts = ANY_LAYOUT if formulation.is_coverage or count <= 10 else (Layout.SELECTORS,)
    compiled = job.compile(layouts, give_up=job.options.may_sample)
    if 2.0 ** min(count, 100) * (compiled.diagram.circuit.size + count) <= QUICK_ENUMERATION:
        yield _Attempt("enumerate", "there are few strategies")
    diagram = compiled.diagram
    automaton = diagram.automaton if isinstance(diagram, AutomatonDiagram) else None
    narrow = automaton is None or max(automaton.class_counts) <= PARETO_CLASSES
    if formulation.is_coverage and narrow:
        seconds = BNB_SECONDS + BNB_PER_COMPILE * (time.monotonic() - started)
        yield _Attempt("bnb", "it is a coverage problem", seconds)
    if narrow or not formulation.is_coverage:
        share = min(PARETO_SECONDS, job.deadline.remaining * 0.7)
        yield _Attempt("pareto", "the network is narrow", share)
    if formulation.is_coverage:
        yield _Attempt("bnb", "it is a coverage problem")
    local_search.improve(job.search(compiled), swaps=200)
    if count > 24:
        yield _Attempt("gurobi", "a MIP takes any problem")
        yield _Attempt("highs", "a MIP takes any problem")
    yield _Attempt("enumerate", "it takes any problem")

"""The solver: search on growing samples, and check each new strategy on fresh worlds."""

import math
from dataclasses import replace

import numpy as np

from scproblog.arrays import Bools
from scproblog.clock import Deadline
from scproblog.events import Emit
from scproblog.options import Options
from scproblog.outcome import Outcome, Status, Stop
from scproblog.program.problem import Problem
from scproblog.sampling.bounds import conflict, coverage_bound, monotone_bound
from scproblog.sampling.coverage import CoverageSample, is_coverage
from scproblog.sampling.incremental import Index, WorldSample
from scproblog.sampling.kernels import SECOND, in_parallel
from scproblog.sampling.measure import PRECISION, Measurement, measure, unmet
from scproblog.sampling.model import FIRST_CONSTRAINT, OBJECTIVE, Model
from scproblog.sampling.search import Search

_SEARCH_SHARE, _MEASURE_SHARE = 0.7, 0.92  # of the time limit, by which each must have ended
_EARLY_EFFORT = 0.04  # of a full measurement, for strategies that later rounds should replace
_TRIES = 4  # a round, to meet the stochastic constraints on fresh worlds
_WALKERS = 2  # fixed, so that the number of threads cannot change the answer
_WALKER_BYTES = 200e6
_FIRST_SETS, _GROWTH = 256, 64
_MOST_ENTRIES = 45e6


class Rounds:
    def __init__(self, problem: Problem, options: Options, deadline: Deadline, emit: Emit) -> None:
        self.model, self.emit = Model(problem, options.seed), emit
        self.confidence, self.risk = options.confidence, 1 - options.confidence
        self.search_end = deadline.within(_SEARCH_SHARE * deadline.remaining)
        self.measure_end = deadline.within(_MEASURE_SHARE * deadline.remaining)
        self.best: Measurement | None = None
        self.best_effort = 0.0
        self.bound = math.inf
        self.doubt = "the time limit came before the first strategy"
        self.tries = 0
        self.cut_short = False
        self.sizes: dict[str, int] = {}

    def run(self, start: Bools | None) -> Outcome:
        model = self.model
        if names := conflict(model):
            return Outcome(Status.INFEASIBLE, solver="sample", conflict=names)
        starts = [] if start is None else [start]
        if not len(model.choices):
            self._check(np.zeros(0, bool), 1.0)
        elif is_coverage(model):
            self._search_sets(starts)
        else:
            self._search_worlds(starts)
        if self.best is not None and self.best_effort < 1:
            self._check(self.best.taken, 1.0)
        return self._outcome()

    def _search_sets(self, starts: list[Bools]) -> None:
        model, sample = self.model, CoverageSample(self.model)
        sample.grow([_FIRST_SETS] * len(sample.parts), self.search_end)
        more = [_GROWTH * _FIRST_SETS] * len(sample.parts)
        more = _affordable(sample, more, _EARLY_EFFORT)
        while any(more):
            sample.grow(more, self.search_end)
            search = Search(model, sample, model.streams(1)[0], self.search_end)
            search.improve(0, 0)
            search.adopt_best([sample.taken.copy(), *starts])
            more = [] if self._out_of_time() else _affordable(sample, _sets_wanted(sample), 1.0)
            work = 0 if any(more) else model.work(1000, 0.15 * SECOND, 5 * SECOND)
            search.improve(work, 50 + 4 * int(sample.taken.sum()))
            self.sizes["reverse sets"] = sum(part.drawn for part in sample.parts)
            if not any(more):
                self.bound = coverage_bound(sample, self.risk)
            self._offer(search, _EARLY_EFFORT if any(more) else 1.0, work)

    def _search_worlds(self, starts: list[Bools]) -> None:
        """Walkers explore on few worlds. More worlds then tell their close results apart."""
        model, index = self.model, Index.of(self.model)
        fitting = max(1, int(_WALKER_BYTES / 16 / model.program.node_count))
        widest = int(np.clip(4e6 / (len(model.gates.head) + 1), 16, 4096))
        work = model.work(15_000, 1.5 * SECOND, 12 * SECOND)
        plan = [(16, 0.0), (16, 0.6), (math.isqrt(16 * widest), 0.25), (widest, 0.15)]
        found = starts or [np.zeros(len(model.choices), bool)]
        for number, (words, share) in enumerate(plan, 1):

            def walk(rng: np.random.Generator, words: int = words, share: float = share) -> Search:
                sample = WorldSample(model, index, min(words, fitting), rng)
                search = Search(model, sample, rng, self.search_end)
                search.adopt_best(found)
                search.improve(share * work, 10 + 4 * len(model.choices))
                return search

            searches = in_parallel(walk, model.streams(_WALKERS))
            found += [search.sample.taken.copy() for search in searches]
            search = searches[0]
            del searches
            search.adopt_best(found[-_WALKERS:])
            last = number == len(plan) or self._out_of_time()
            self._offer(search, 1.0 if last else _EARLY_EFFORT, share * work)
            found.append(search.sample.taken.copy())
            del search
            if last:
                break
            if number == 1:
                self.bound = monotone_bound(model, self.risk, self.search_end)

    def _offer(self, search: Search, effort: float, work: float) -> None:
        """Check the search's strategy. While fresh worlds doubt it, search with tighter bounds."""
        for attempt in range(_TRIES):
            merit, taken = search.merit, search.sample.taken.copy()
            if merit.feasibility < 0:
                if not attempt and not self.tries:
                    self.doubt = unmet(self.model, search.violated)
                return
            if self.best is not None:
                # The fresh worlds must not pick the winner, or its interval would flatter it.
                rival = search.move_to(self.best.taken)
                if rival.objective >= merit.objective:
                    return
                search.move_to(taken)
            checked = self._check(taken, effort)
            if checked.shown or not checked.accepted or self.measure_end.passed:
                return
            search.tighten(checked.shortfall * 1.5**attempt)
            search.improve(work / _TRIES, 20)

    def _check(self, taken: Bools, effort: float) -> Measurement:
        risk = self.risk
        if (self.model.sampled & ~self.model.hard)[FIRST_CONSTRAINT:].any():
            # Any try might pass by luck, so all of them share the risk.
            risk /= (self.tries + 1) * (self.tries + 2)
        self.tries += 1
        checked = measure(self.model, taken, risk, self.measure_end, effort)
        self.cut_short |= checked.stop is not Stop.FINISHED
        again = self.best is not None and taken is self.best.taken
        if not checked.shown:
            self.doubt = checked.doubt()
        elif not (again and self.best is not None and checked.accepted < self.best.accepted):
            self.best, self.best_effort = checked, effort
            self.emit(self._outcome())
        return checked

    def _out_of_time(self) -> bool:
        self.cut_short |= self.search_end.passed
        return self.search_end.passed

    def _outcome(self) -> Outcome:
        stop = Stop.TIME_LIMIT if self._out_of_time() or self.cut_short else Stop.FINISHED
        if self.best is None:
            return Outcome(stop=stop, solver="sample", reason=self.doubt)
        outcome = self.best.outcome(self.confidence)
        bound = self.model.sense * float(max(self.bound, self.best.value[OBJECTIVE])) + 0.0
        sizes = {**outcome.sizes, **self.sizes}
        return replace(
            outcome, stop=stop, bound=bound if math.isfinite(bound) else None, sizes=sizes
        )


def _sets_wanted(sample: CoverageSample) -> list[int]:
    """How many more sets bring the standard error of each part to `PRECISION` of its row."""
    row_size = np.zeros(sample.model.row_count)
    for part in sample.parts:
        row_size[part.row] += abs(part.set_weight) * (part.covered + 1)
    wanted = []
    for part in sample.parts:
        share = (part.covered + 1) / (part.drawn + 1)
        variance = share * max(1 - share, 0.25) * part.weight**2
        needed = variance / (PRECISION * row_size[part.row]) ** 2
        # Before the last round a smaller one gives a better answer to fall back on.
        wanted.append(int(min(needed, _GROWTH**1.5 * part.drawn)) - part.drawn)
    return wanted


def _affordable(sample: CoverageSample, wanted: list[int], effort: float) -> list[int]:
    """As much of the wanted sets as work and memory allow; none if that adds little."""
    parts, wanted = sample.parts, [max(count, 0) for count in wanted]
    growth = np.array(
        [count / max(part.drawn, 1) for part, count in zip(parts, wanted, strict=True)]
    )
    entries = np.array([part.entries + part.drawn + 1 for part in parts])
    works = np.array([sum(block.work for block in part.blocks) + 1 for part in parts])
    if not growth.any():
        return [0] * len(parts)
    allowance = effort * sample.model.work(12_000, 0.5 * SECOND, 30 * SECOND)
    share = min(
        (_MOST_ENTRIES - entries.sum()) / (growth @ entries),
        (allowance - works.sum()) / (growth @ works),
        1,
    )
    if effort < 1:
        return [max(1, int(share * count)) for count in wanted]
    return [int(share * count) * bool(share * growth.max() > 0.3) for count in wanted]

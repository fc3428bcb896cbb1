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
        self.sets: CoverageSample | None = None  # if they measure better than worlds do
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
        """Greedy afresh on ever more sets, then local search and a bound on the last of them."""
        model, sample = self.model, CoverageSample(self.model)
        self.sets = sample if sample.measures_better else None
        more = sample.first_counts(self.search_end, _EARLY_EFFORT)
        while any(more):
            sample.grow(more, self.search_end)
            search = Search(model, sample, model.streams(1)[0], self.search_end)
            search.construct()
            search.adopt_best([sample.taken.copy(), *starts])
            self.sizes["reverse sets"] = sum(part.drawn for part in sample.parts)
            more = [] if self._out_of_time() else sample.next_counts(PRECISION)
            if any(more):
                self._offer(search, _EARLY_EFFORT, 0)
        # Where sets came cheaply, the search gets the time that they saved.
        work = max(model.work(800, 0.1 * SECOND, 5 * SECOND), 0.7 * SECOND - sample.drawing_work)
        search.improve(work, 10 + 3 * len(model.choices))
        self.bound = coverage_bound(sample, self.risk)
        self._offer(search, 1.0, work)

    def _search_worlds(self, starts: list[Bools]) -> None:
        """Walkers explore on few worlds. More worlds then tell their close results apart."""
        model, index = self.model, Index.of(self.model)
        widest = int(np.clip(4e6 / (len(model.gates.head) + 1), 32, 4096))
        work = model.work(15_000, 1.5 * SECOND, 8 * SECOND)
        plan = [(16, 0.0), (16, 0.6), (math.isqrt(16 * widest), 0.25), (widest, 0.15)]
        found = starts or [np.zeros(len(model.choices), bool)]
        for number, (words, share) in enumerate(plan, 1):
            search = self._walk(index, found, words, share * work)
            last = number == len(plan) or self._out_of_time()
            self._offer(search, 1.0 if last else _EARLY_EFFORT, share * work)
            found.append(search.sample.taken.copy())
            del search  # its worlds make room for the next
            if last:
                return
            if number == 1:
                self.bound = monotone_bound(model, self.risk, self.search_end)

    def _walk(self, index: Index, found: list[Bools], words: int, work: float) -> Search:
        """Search on from the best of `found`, and add to it. Returns a search at its best."""
        model = self.model
        words = int(np.clip(_WALKER_BYTES / 16 / model.node_count, 1, words))

        def walk(rng: np.random.Generator) -> Search:
            search = Search(model, WorldSample(model, index, words, rng), rng, self.search_end)
            search.adopt_best(found)
            search.improve(work, 10 + 4 * len(model.choices))
            return search

        searches = in_parallel(walk, model.streams(_WALKERS))
        found += [search.sample.taken.copy() for search in searches]
        searches[0].adopt_best(found[-_WALKERS:])
        return searches[0]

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
        if self.sets is None:
            checked = measure(self.model, taken, risk, self.measure_end, effort)
        else:  # worlds then serve only the queries
            end = self.measure_end.within(self.measure_end.remaining / 2)
            rough = measure(self.model, taken, risk, end, 0.4 * math.floor(effort))
            checked = self.sets.sharpen(rough, risk, self.measure_end)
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

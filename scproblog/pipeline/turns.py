"""Gives engines their turns, and keeps the account of them that a result's `reason` gives."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from scproblog.clock import Deadline
from scproblog.errors import LimitError, UnsupportedError
from scproblog.outcome import joined, relative_gap
from scproblog.pipeline.engines import ENGINES, run_engine, search_on
from scproblog.pipeline.formulation import FormulaRoots
from scproblog.pipeline.job import Job
from scproblog.solvers import local_search

LOCAL_SEARCH = "local search"  # takes turns as an engine does, on the first circuit
SWAPS = 200


@dataclass(frozen=True)
class Turn:
    """So much `work` at most, and such a `share` of the time or work that is left.

    `merit` says what made a proof possible, and is given only if the engine finds one.
    """

    engine: str
    merit: str
    work: float = math.inf
    share: float = 1.0


class Turns:
    def __init__(self, job: Job, deadline: Deadline) -> None:
        self.job, self.deadline = job, deadline
        self.compiled: FormulaRoots | None = None
        self._setbacks: dict[str, str] = {}  # why each engine that is out could not go on
        self._tried: list[str] = []
        self._leaders: list[str] = []  # those that improved the bound, the latest first
        self._bound: float | None = None

    @property
    def has_strategy(self) -> bool:
        return self.job.outcome().taken is not None

    def ranked(self, turns: Sequence[Turn]) -> list[Turn]:
        """Those that can go on, each once, and first whichever last improved the bound."""
        left = {turn.engine: turn for turn in turns if turn.engine not in self._setbacks}
        return [left[name] for name in dict.fromkeys([*self._leaders, *left]) if name in left]

    def take(self, turns: Iterable[Turn]) -> None:
        """Until there is a proof, or no time."""
        job = self.job
        for turn in turns:
            if turn.engine in self._setbacks:
                continue
            self._take(turn)
            if job.closed:
                merit = turn.merit or "local search reached the bound"
                slow = [name for name in self._slow if name != job.solver]
                others = f"{_listed(slow)} had no proof at first" if slow else ""
                job.reason = joined(*self._setbacks.values(), others, merit)
                return
            if self.deadline.passed:
                break
        if self._leaders:
            job.solver = _solver_of(self._leaders[0])
        job.reason = self._without_proof(self._gap_advice())
        if self.deadline.passed:
            job.deadline = self.deadline

    def _take(self, turn: Turn) -> None:
        job, name, whole = self.job, turn.engine, self.deadline
        work = min(turn.work, turn.share * whole.work_left)
        deadline = whole.within(math.inf if turn.share == 1 else turn.share * whole.remaining, work)
        if name == LOCAL_SEARCH:
            if self.compiled:
                search_on(job, self.compiled, local_search.iterate, deadline, SWAPS)
            return
        if ENGINES[name].obstacle(job):
            self._setbacks[name] = ""
            return
        self._tried.append(name)
        job.reason = self._without_proof("")  # for a caller who has to stop the worker
        try:
            run_engine(name, job, deadline)
            if not (job.closed or deadline.passed):
                self._setbacks[name] = ""
        except (UnsupportedError, LimitError) as error:
            if not deadline.passed:
                self._setbacks[name] = f"{_solver_of(name)} stopped ({error.message.split(';')[0]})"
        if not job.closed and (bound := job.outcome().bound) != self._bound:
            self._bound = bound
            self._leaders.insert(0, name)

    @property
    def _slow(self) -> list[str]:
        """The solvers that only ran out of time."""
        return list(dict.fromkeys(_solver_of(n) for n in self._tried if n not in self._setbacks))

    def _without_proof(self, gap_advice: str) -> str:
        slow, limit = self._slow, self.job.options.time_limit
        if slow:
            ending = f"{_listed(slow)} had no proof yet"
            remedy = "a longer --time-limit" if limit else "a --time-limit, which lets it go on,"
        else:
            ending, remedy = "no solver can go on to a proof", "a model with fewer decisions"
        return joined(*self._setbacks.values(), ending, f"{remedy} may give one{gap_advice}")

    def _gap_advice(self) -> str:
        outcome = self.job.outcome()
        if outcome.objective is None or outcome.bound is None:
            return ""
        gap = relative_gap(outcome.objective, outcome.bound)
        if gap < 0.5:
            return f", and the strategy is already within {100 * gap:.2g}% of the best"
        return ", but the bound is far off, so fewer decisions or a smaller model would help more"


def _solver_of(engine: str) -> str:
    return ENGINES[engine].solver or engine


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))

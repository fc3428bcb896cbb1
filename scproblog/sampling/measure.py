"""The values of one strategy, with intervals, from worlds that no search has seen."""

import math
import threading
import time
from dataclasses import dataclass

import numpy as np

from scproblog.arrays import Bools, Floats
from scproblog.clock import Deadline
from scproblog.outcome import Estimate, Outcome, Status, Stop
from scproblog.sampling.intervals import Moments, interval, samples_needed, share_margin
from scproblog.sampling.kernels import SECOND, in_parallel
from scproblog.sampling.model import EVIDENCE, FIRST_CONSTRAINT, OBJECTIVE, Model
from scproblog.sampling.worlds import Worlds, block_words

PRECISION = 0.002  # the margin aimed at: a share of each sum, and absolute for the queries
_PILOT_SHARE = 1 / 8


@dataclass(frozen=True, eq=False)
class Measurement:
    """Each row's value, where it lies at the stated confidence, and where it certainly does."""

    model: Model
    taken: Bools
    value: Floats
    low: Floats
    high: Floats
    least: Floats
    most: Floats
    probabilities: Floats
    probability_margin: float
    accepted: int
    drawn: int
    stop: Stop

    @property
    def shortfall(self) -> Floats:
        """How far each row's interval reaches past its bounds; 0 if it is shown to hold."""
        model, tolerance = self.model, self.model.tolerance(self.taken)
        high = np.where(model.hard, self.most, self.high)
        beyond = np.maximum(model.lower - self.low, high - model.upper)
        return np.where(beyond > tolerance, beyond, 0)

    @property
    def shown(self) -> bool:
        return self.accepted > 0 and not self.shortfall.any()

    def outcome(self, confidence: float) -> Outcome:
        model = self.model
        refuted = refuted_rows(model, self.least, self.most, model.tolerance(self.taken))
        if not self.accepted:
            if refuted[EVIDENCE]:
                return Outcome(Status.INFEASIBLE, solver="sample", conflict=names(model, refuted))
            return Outcome(stop=self.stop, solver="sample", reason=self.doubt())
        refuted |= model.hard & (self.value > model.upper)  # a sampled world is a counterexample
        status = Status.INFEASIBLE if refuted.any() else Status.UNKNOWN
        intervals = list(zip(self.low.tolist(), self.high.tolist(), strict=True))
        low, high = sorted(model.sense * end + 0.0 for end in intervals[OBJECTIVE])
        constraints = tuple(intervals[FIRST_CONSTRAINT:])
        return Outcome(
            Status.FEASIBLE if self.shown else status,
            self.stop,
            objective=model.sense * float(self.value[OBJECTIVE]) + 0.0,
            taken=self.taken,
            probabilities=self.probabilities,
            constraint_values=self.value[FIRST_CONSTRAINT:],
            solver="sample",
            reason="" if self.shown or refuted.any() else self.doubt(),
            conflict=names(model, refuted),
            estimate=Estimate(
                confidence, self.accepted, (low, high), constraints, self.probability_margin
            ),
            sizes={"rules": len(model.problem.program.rule_head), "worlds": self.drawn},
        )

    def doubt(self) -> str:
        """Why the strategy is not shown to be feasible."""
        rows = self.shortfall > 0
        rows[EVIDENCE] = not self.accepted
        return unmet(self.model, rows)


def unmet(model: Model, rows: Bools) -> str:
    if rows[EVIDENCE]:
        return (
            "the evidence held in no sampled world, so it is impossible or too rare to sample; "
            "observe less, or use an exact solver"
        )
    text = "sampling could not show that this holds: " + ", ".join(names(model, rows))
    if (rows & model.hard & model.sampled).any():
        text += "; a hard constraint needs a proof by logic, which an exact solver may find"
    return text


def refuted_rows(model: Model, least: Floats, most: Floats, tolerance: Floats) -> Bools:
    return (most < model.lower - tolerance) | (least > model.upper + tolerance)


def names(model: Model, rows: Bools) -> tuple[str, ...]:
    """The user's names of the evidence, if its row is among the given, or else the constraints."""
    if rows[EVIDENCE]:
        return tuple(map(str, model.problem.evidence))
    constraints = model.problem.constraints
    return tuple(constraints[row].name for row in np.flatnonzero(rows[FIRST_CONSTRAINT:]))


def measure(
    model: Model, taken: Bools, risk: float, deadline: Deadline, effort: float = 1.0
) -> Measurement:
    """Sample to `PRECISION`, or until `effort` times the program's allowance of work is spent."""
    run = _Run(model, taken)
    allowance = effort * model.work(3500, 0.5 * SECOND, 16 * SECOND)
    worlds = min(run.worlds_needed(risk), run.drawn * allowance / run.pilot_work)
    words = min(block_words(model), max(1, math.ceil(worlds / 128)))
    blocks = 2 * math.ceil(worlds / (128 * words))
    moments = run.draw(blocks, words, deadline)
    tuning = int(_PILOT_SHARE * len(moments))
    nothing = Moments.of(np.zeros((model.row_count, 0)))
    pilot, sample = sum(moments[:tuning], run.pilot), sum(moments[tuning:], nothing)
    low, high = interval(pilot, sample, risk)
    both = pilot + sample
    shares = run.holds / max(both.count, 1)
    return Measurement(
        model,
        taken.copy(),
        value=run.least + run.width * both.mean,
        low=run.least + run.width * np.minimum(low, both.mean),
        high=run.least + run.width * np.maximum(high, both.mean),
        least=run.least,
        most=run.least + run.width,
        probabilities=np.where(model.queries > 0, shares, 1 - shares),
        probability_margin=share_margin(max(both.count, 1), risk),
        accepted=both.count,
        drawn=run.drawn,
        stop=Stop.FINISHED if len(moments) == blocks else Stop.TIME_LIMIT,
    )


class _Run:
    """A pilot block, which also gives each row's range, and then as many blocks as it calls for."""

    def __init__(self, model: Model, taken: Bools) -> None:
        self.model, self.taken = model, taken
        words, began = max(1, block_words(model) // 4), time.monotonic()
        worlds = Worlds(model, words).draw(taken, model.streams(1)[0], logic=True)
        self._floor, ceiling = worlds.ranges()
        self.least, self.width = model.exact_part(taken) + self._floor, ceiling - self._floor
        if self.width[EVIDENCE]:  # in the worlds that count, the evidence holds
            self.least[EVIDENCE], self.width[EVIDENCE] = 1.0, 0.0
        self.holds, self.drawn = np.zeros(len(model.queries), int), 0
        self._lock = threading.Lock()
        self.pilot = self._count(worlds)
        read = len(model.terms.node) + len(model.queries) + 256 * model.row_count
        self.pilot_work = worlds.work + 3 * read * words + worlds.count(model.terms.node).sum()
        self._word_seconds = (time.monotonic() - began) / words

    def worlds_needed(self, risk: float) -> float:
        model, pilot = self.model, self.pilot
        if not pilot.count:
            return math.inf if self.least[EVIDENCE] else 1
        value = self.least + self.width * pilot.mean
        size = np.maximum(np.abs(value), np.abs(self._floor + self.width * pilot.mean))
        slack = np.abs(np.minimum(value - model.lower, model.upper - value))
        uncertain = (self.width > 0) & ~model.hard
        margin = np.minimum(PRECISION * size, slack / 3)[uncertain] / self.width[uncertain]
        needed = samples_needed(pilot.variance[uncertain], np.maximum(margin, 1e-9), risk)
        for_queries = math.log(2 / risk) / (2 * PRECISION**2) if len(model.queries) else 1
        return needed.max(initial=for_queries) * self.drawn / pilot.count

    def draw(self, blocks: int, words: int, deadline: Deadline) -> list[Moments]:
        """The moments of each block that there is time for."""
        own = threading.local()

        def block(rng: np.random.Generator) -> Moments | None:
            if deadline.remaining <= words * self._word_seconds:
                return None
            if not hasattr(own, "worlds"):
                own.worlds = Worlds(self.model, words)
            return self._count(own.worlds.draw(self.taken, rng))

        size = 8 * words * self.model.node_count
        return list(filter(None, in_parallel(block, self.model.streams(blocks), size)))

    def _count(self, worlds: Worlds) -> Moments:
        """Add up where the queries hold, and give the moments of each row, scaled to [0, 1]."""
        holds = worlds.count(np.abs(self.model.queries))
        with self._lock:
            self.holds += holds
            self.drawn += 64 * worlds.value.shape[1] - 2
        scale = np.divide(1, self.width, out=np.zeros_like(self.width), where=self.width > 0)
        return Moments.of(((worlds.totals() - self._floor[:, None]) * scale[:, None]).clip(0, 1))

"""Greedy and local search on a fixed sample, under any rows' bounds."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from scproblog.arrays import Bools, Floats, Ints
from scproblog.clock import Deadline
from scproblog.sampling.kernels import SECOND
from scproblog.sampling.model import EVIDENCE, OBJECTIVE, Model
from scproblog.sampling.moves import Moves

_SCAN_WORK = SECOND  # a scan of all moves stops here, and judges those that it has reached
_DESCENT_WORK = 40 * SECOND
_DETOUR = 0.002  # a strategy this much below the best is still worth searching from
_TINY = 1e-12


class Sample(Protocol):
    """Estimates the terms of each row under the strategy `taken`, which starts empty."""

    taken: Bools

    @property
    def totals(self) -> Floats: ...

    @property
    def work(self) -> float: ...

    def flip(self, choices: Ints) -> None: ...

    def effects(self, moves: Moves, work: float) -> Floats:
        """Row by move, the change in `totals`: of the first moves only, if `work` runs out."""

    def proofs(self, barred: Bools, rng: np.random.Generator) -> list[tuple[int, ...]]:
        """Sets of choices, none taken or barred, that may be worth more together than apart."""


class Merit(NamedTuple):
    """Of a strategy on a sample; larger is better."""

    feasibility: float  # 0 if feasible, else negative
    objective: float
    slack: float  # room in the constraints breaks ties, as it may pay for a later move


class Search:
    """Iterated greedy: disturb the strategy, repair it, and add what gains most for its cost."""

    def __init__(
        self, model: Model, sample: Sample, rng: np.random.Generator, deadline: Deadline
    ) -> None:
        self.model, self.sample, self.rng, self.deadline = model, sample, rng, deadline
        self.lower, self.upper = model.lower.copy(), model.upper.copy()
        self.lower[EVIDENCE] = min(model.lower[EVIDENCE], 0.5)
        self._own_work = 0.0
        self._group = np.full(len(model.choices), -1)
        for number, members in enumerate(model.problem.program.choice_groups):
            self._group[members] = number
        self._unit = np.abs(model.linear).max(axis=1, initial=0) + model.term_weight
        self._unit[self._unit == 0] = 1
        # The room that the empty strategy leaves makes the use of different rows comparable.
        bound = np.where(np.isfinite(self.upper), self.upper, self.lower)
        room = np.abs(bound - model.constant)
        self._scale = np.where(np.isfinite(room) & (room > 0), room, self._unit)[:, None]
        self._caps, self._floors = np.isfinite(self.upper), np.isfinite(self.lower)
        self._totals = model.constant + sample.totals
        self.move_to(sample.taken)

    @property
    def work(self) -> float:
        return self.sample.work + self._own_work

    @property
    def merit(self) -> Merit:
        totals = self._totals[:, None]
        slack = np.minimum(self.upper[:, None] - totals, totals - self.lower[:, None]) / self._scale
        objective = np.round(self._totals[OBJECTIVE] / self._unit[OBJECTIVE], 11)
        room = slack[np.isfinite(slack)].sum()
        return Merit(-float(self._violation(totals)[0]), float(objective), round(float(room), 9))

    @property
    def violated(self) -> Bools:
        return np.maximum(self._totals - self.upper, self.lower - self._totals) > _TINY * self._unit

    def move_to(self, taken: Bools) -> Merit:
        """Adopt a strategy, with exactly one choice of each group."""
        taken, grouped = taken.copy(), np.flatnonzero(self._group >= 0)
        members = grouped[np.argsort(~taken[grouped], kind="stable")]
        taken[grouped] = False
        taken[members[np.unique(self._group[members], return_index=True)[1]]] = True
        self._flip(np.flatnonzero(taken != self.sample.taken))
        return self.merit

    def adopt_best(self, strategies: list[Bools]) -> None:
        merits = [self.move_to(taken) for taken in strategies]
        self.move_to(strategies[merits.index(max(merits))])

    def tighten(self, shortfall: Floats) -> None:
        """Ask that much more of each row than the present strategy gives, on its nearer side."""
        totals, short = self._totals, shortfall > 0
        capped = self.upper - totals < totals - self.lower
        self.upper = np.where(short & capped, totals - shortfall, self.upper)
        self.lower = np.where(short & ~capped, totals + shortfall, self.lower)

    def construct(self) -> None:
        """Greedy by gain for cost, unless the one move that gains most is worth more than that."""
        free, start = np.zeros(len(self._group), bool), self.sample.taken.copy()
        moves, gains = self._score(self._additions(free), for_cost=False)
        if len(gains):
            self._flip(moves.at(int(gains.argmax())))
        single, single_taken = self.merit, self.sample.taken.copy()
        self.move_to(start)
        self._descend(free)
        if single > self.merit and not self.deadline.passed:
            self.move_to(single_taken)
            self._descend(free)

    def improve(self, work: float, patience: int) -> None:
        """Descend, then try kicks until `work` is spent or `patience` in a row have failed."""
        free = np.zeros(len(self._group), bool)
        self._descend(free)
        best = current = self.merit
        best_taken = current_taken = self.sample.taken.copy()
        end, failures = self.work + work, 0
        while self.work < end and failures < patience and len(free) and not self.deadline.passed:
            self._descend(self._kick())
            failures += 1
            detour = Merit(best.feasibility, best.objective - _DETOUR * abs(best.objective), 0)
            if self.merit > current:
                self._descend(free)
            if self.merit > best:
                best, best_taken, failures = self.merit, self.sample.taken.copy(), 0
            if self.merit >= min(current, detour):
                current, current_taken = self.merit, self.sample.taken.copy()
            else:
                self.move_to(current_taken)
        self.move_to(best_taken)

    def _kick(self) -> Bools:
        """Force a few moves. Returns the choices that they flip, which the repair must leave."""
        rng, frozen = self.rng, np.zeros(len(self._group), bool)
        for _ in range(rng.geometric(0.55)):
            moves = self._removals(frozen)
            if moves.size and rng.random() < 0.5:
                flipped = moves.at(int(rng.integers(moves.size)))
            elif (moves := self._additions(frozen)).size:
                flipped = moves.at(self._influential(moves))
            else:
                break
            self._flip(flipped)
            frozen[flipped] = True
        return frozen

    def _influential(self, moves: Moves) -> int:
        """A random move. Each order of magnitude of the ranking by effect is equally likely."""
        effects = self._sampled_effects(moves)
        self._own_work += 100_000 + 10 * effects.size
        influence = np.abs(effects / self._unit[:, None]).sum(axis=0)
        place = int((len(influence) + 1) ** self.rng.random()) - 1
        return int(np.argpartition(-influence, place)[place])

    def _sampled_effects(self, moves: Moves) -> Floats:
        return self.sample.effects(moves, min(_SCAN_WORK, self.deadline.remaining * SECOND))

    def _descend(self, frozen: Bools) -> None:
        """Make improving moves until neither kind has one."""
        end, idle, kinds = self.work + _DESCENT_WORK, 0, [self._removals, self._additions]
        while idle < len(kinds) and self.work < end and not self.deadline.passed:
            if self._take_best(kinds[0](frozen)):
                idle = 0
            else:
                idle += 1
                kinds.reverse()

    def _take_best(self, moves: Moves) -> bool:
        """Take the best move, and then others while they beat all that a shortlist leaves out."""
        moves, scores = self._score(moves)
        order = np.flatnonzero(scores > -math.inf)
        if not len(order):
            return False
        threshold, length = -math.inf, max(6, math.isqrt(len(order)) // 2)
        if len(order) > length:
            order = order[np.argpartition(-scores[order], length)]
            order, threshold = order[:length], scores[order[length]]
        moves, scores = moves.only(order), scores[order]
        while len(scores) and scores.max() > -math.inf and scores.max() >= threshold:
            flipped = moves.at(int(scores.argmax()))
            self._flip(flipped)
            if len(flipped) > 1:
                break  # the other moves of several choices are out of date
            kept = moves.add_up(moves.choices == flipped[0]) == 0
            moves, scores = self._score(moves.only(np.flatnonzero(kept & (scores > -math.inf))))
        return True

    def _score(self, moves: Moves, for_cost: bool = True) -> tuple[Moves, Floats]:
        """The moves that were tried, and their worth: minus infinity unless they improve."""
        model, totals = self.model, self._totals[:, None]
        signs = np.where(self.sample.taken[moves.choices], -1.0, 1.0)
        effects = moves.add_up(model.linear[:, moves.choices] * signs)
        self._own_work += 100_000 + 25 * effects.size
        exact = ~model.sampled
        affordable = self._violation(totals + effects, exact) <= self._violation(totals, exact)
        if not affordable.all():
            moves, effects = moves.only(np.flatnonzero(affordable)), effects[:, affordable]
        if not moves.size:
            return moves, np.zeros(0)
        sampled = self._sampled_effects(moves)
        effects = effects[:, : sampled.shape[1]] + sampled

        gain = effects[OBJECTIVE] / self._unit[OBJECTIVE]
        before, after = self._violation(totals)[0], self._violation(totals + effects)
        if before:
            relief = np.maximum(before - after, _TINY)
            scores = np.where(gain >= 0, (gain + _TINY) * relief, gain / relief)
            return moves, np.where(relief > _TINY, scores, -math.inf)
        shares = effects / self._scale
        use = np.maximum(shares[self._caps], 0).sum(axis=0)
        use -= np.minimum(shares[self._floors], 0).sum(axis=0)
        # Dropping a choice that does nothing is a gain too.
        idle = (moves.add_up(self.sample.taken[moves.choices]) == np.diff(moves.start))[: len(gain)]
        improves = (gain > _TINY) | (idle & (gain >= 0) & (use == 0))
        return moves, np.where(improves & (after == 0), gain / (use * for_cost + 1e-9), -math.inf)

    def _violation(self, totals: Floats, among: Bools | None = None) -> Floats:
        rows = self._caps | self._floors
        rows = np.flatnonzero(rows if among is None else rows & among)
        totals = totals[rows]
        beyond = np.maximum(totals - self.upper[rows, None], self.lower[rows, None] - totals)
        beyond[beyond <= _TINY * self._unit[rows, None]] = 0
        return (beyond / self._scale[rows]).sum(axis=0)

    def _removals(self, frozen: Bools) -> Moves:
        return self._singles(self.sample.taken & ~frozen)

    def _additions(self, frozen: Bools) -> Moves:
        """Single choices and whole proofs. A choice of a group displaces the one taken."""
        taken, group = self.sample.taken, self._group
        moves = self._singles(~taken & ~frozen)
        grouped = group >= 0
        if not grouped.any():
            return Moves.of(self.sample.proofs(frozen, self.rng)).then(moves)
        holders = np.flatnonzero(taken & grouped)
        holders = holders[np.argsort(group[holders])]
        barred = frozen | (grouped & frozen[holders[group]])
        options = self.rng.permutation(np.flatnonzero(grouped & ~taken & ~barred))
        proofs = []
        for proof in self.sample.proofs(barred, self.rng):
            displaced = [holders[group[choice]] for choice in proof if grouped[choice]]
            if len(set(displaced)) == len(displaced):
                proofs.append((*proof, *displaced))
        switches = Moves.each(np.column_stack([options, holders[group[options]]]))
        return Moves.of(proofs).then(switches).then(moves)

    def _singles(self, among: Bools) -> Moves:
        choices = np.flatnonzero(among & (self._group < 0))
        # A scan may be cut short, so each starts somewhere else.
        return Moves.each(np.roll(choices, self.rng.integers(len(choices) + 1))[:, None])

    def _flip(self, choices: Ints) -> None:
        if len(choices):
            self.sample.flip(choices)
        self._totals = self.model.exact_part(self.sample.taken) + self.sample.totals
        self._own_work += 50_000

"""Spends the budget that a search has left on what helps in worlds too rare for its sample."""

from collections.abc import Callable

import numpy as np

from scproblog.arrays import Floats
from scproblog.sampling.greedy import IteratedGreedy, Sample
from scproblog.sampling.moves import Moves


def spend_leftovers(search: IteratedGreedy, stress: Callable[[], Sample], work: float) -> None:
    """Add what costs nothing on the search's sample, and gains on one with rare events made common.

    `stress` draws that second sample, which is needed only if something can still be afforded.
    """
    goals, end = search.model.goals, search.work + work
    if not search.model.sampled[goals].any() or not _harmless(search, search.additions())[0].size:
        return
    stressed = stress()
    stressed.flip(np.flatnonzero(search.sample.taken))

    def may_go_on() -> bool:
        return search.work + stressed.work < end and not search.deadline.passed

    def gains(moves: Moves) -> Floats:
        return stressed.effects(moves, work)[goals].sum(axis=0)

    added = True
    while added and may_go_on():
        moves, use = _harmless(search, search.additions())
        hoped, before, added = gains(moves), search.sample.taken.copy(), False
        for place in np.argsort(-hoped / (use[: len(hoped)] + 1e-9)):
            if hoped[place] <= 0 or not may_go_on():
                break
            move = moves.only(np.array([place]))
            stale = (search.sample.taken != before)[move.choices].any()
            if not stale and _harmless(search, move)[0].size and gains(move)[0] > hoped[place] / 2:
                search.flip(move.choices)
                stressed.flip(move.choices)
                added = True


def _harmless(search: IteratedGreedy, moves: Moves) -> tuple[Moves, Floats]:
    """Those that keep the strategy feasible and no worse, and the room that each takes."""
    scorer, (moves, effects) = search.scorer, search.try_out(moves)
    no_worse = (effects[search.model.goals] >= 0).all(axis=0)
    kept = np.flatnonzero(no_worse & (scorer.violation(effects) == 0))
    return moves.only(kept), scorer.use(effects[:, kept])

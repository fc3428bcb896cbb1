"""One pass up the tree, keeping the partial strategies that may still matter."""

from abc import ABC, abstractmethod

import numpy as np

from scproblog.arrays import Ints
from scproblog.solvers.pareto.adversary import Adversary
from scproblog.solvers.pareto.fronts import Front, joined, leaf_front
from scproblog.solvers.pareto.lookahead import Lookahead
from scproblog.solvers.pareto.measures import OBJECTIVE
from scproblog.solvers.pareto.multipliers import Multipliers, Pricing
from scproblog.solvers.search import Search, StalledError

# A light child with more strategies than this is pruned again once its sibling's are known.
LARGE_LIGHT_FRONT = 16
MOST_PAIRS = 3e7


class CrowdedError(StalledError):
    """A join has more pairs of partial strategies than the pass was allowed."""


class Sweep(ABC):
    """A *spine* leads down into the heavy child each time.

    The light subtrees beside a spine are solved before it, so that the lookahead can use them.
    """

    def __init__(self, adversary: Adversary) -> None:
        self.dominance, self.tree = adversary.dominance, adversary.tree
        self.solved: dict[int, Front] = {}
        self.largest = 0

    def run(self, search: Search) -> Front:
        """The strategies that reach the root. The best feasible one is offered."""
        tree = self.tree
        front = self.front(tree.root)
        search.sizes["partial_strategies"] = self.largest
        totals = tree.totals(front.linear, front.vectors)
        feasible = np.flatnonzero(np.all(totals >= tree.needed, axis=1))
        for row in feasible[np.argsort(-totals[feasible, OBJECTIVE], kind="stable")]:
            if search.offer(front[row : row + 1].strategies(search.task.choice_count)[:, 0]):
                break
        return front

    def front(self, top: int) -> Front:
        """Recurses only into light subtrees, which hold half the effort at most."""
        tree, solved, joins, node = self.tree, self.solved, [], top
        while node in tree.children:
            joins.append(node)
            node, light = tree.children[node]
            solved[light] = self.front(light)
        front = leaf_front(tree, node)
        for node in reversed(joins):
            tree.spend(1)
            heavy, light = tree.children[node]
            solved[heavy] = front
            if len(solved[light]) == 1 and node != top:  # nothing multiplies, so pruning can wait
                front = Front.stack(list(joined(tree, node, front, solved[light])))
            else:
                front = self.join(node, front, light)
            del solved[heavy], solved[light]
            self.largest = max(self.largest, len(front))
        return front

    @abstractmethod
    def join(self, node: int, heavy: Front, light: int) -> Front: ...


class ExactSweep(Sweep):
    """Drops only what is proved not to matter."""

    def __init__(
        self, adversary: Adversary, prices: Multipliers | None, most_pairs: float = MOST_PAIRS
    ) -> None:
        super().__init__(adversary)
        self._prices, self._most_pairs = prices, most_pairs
        self._lookahead = Lookahead(adversary, self.solved)

    def join(self, node: int, heavy: Front, light: int) -> Front:
        others = self.solved[light]
        if len(others) > LARGE_LIGHT_FRONT:
            others = self._undominated(light, self._within_margin(light, others))
        if len(heavy) * len(others) > self._most_pairs:
            raise CrowdedError("too many partial strategies are left")
        parts = [self._within_margin(node, part) for part in joined(self.tree, node, heavy, others)]
        front = Front.stack(parts)
        return self._undominated(node, self._within_margin(node, front) if parts[1:] else front)

    def _within_margin(self, node: int, front: Front) -> Front:
        if self._prices is None:
            return front
        return front[self._lookahead.undominated(node, front, self._prices)]

    def _undominated(self, node: int, front: Front) -> Front:
        front = front[self._lookahead.undominated(node, front, None)]
        return front[self.dominance.undominated(node, front)]


class BeamSweep(Sweep):
    """Proves nothing: keeps the few whose priced value is nearest the best in a sampled outside."""

    def __init__(self, adversary: Adversary, prices: Multipliers, width: int) -> None:
        super().__init__(adversary)
        self._prices, self._width = prices, width

    def join(self, node: int, heavy: Front, light: int) -> Front:
        front = Front.stack(list(joined(self.tree, node, heavy, self.solved[light])))
        return front[self._promising(node, front)] if len(front) > self._width else front

    def _promising(self, node: int, front: Front) -> Ints:
        pricing = Pricing.of(self.dominance.scoring(node), self.tree, front, self._prices)
        values = pricing.values(self.dominance.completions[node])
        order = np.argsort(pricing.state, kind="stable")
        starts = np.flatnonzero(np.diff(pricing.state[order], prepend=-1))
        regret = np.maximum.reduceat(values[order], starts)[pricing.state] - values
        _, distinct = np.unique(values.sum(axis=1).astype(np.float32), return_index=True)
        merit = regret.min(axis=1) + 0.01 * regret.mean(axis=1)
        return distinct[np.argsort(merit[distinct], kind="stable")[: self._width]]

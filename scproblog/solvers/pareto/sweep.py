"""Passes up the tree with ever wider beams, until one of them has left nothing out."""

import numpy as np

from scproblog.arrays import Bools, Floats
from scproblog.solvers.pareto.envelopes import Envelopes, buckets
from scproblog.solvers.pareto.fronts import Front, combine, joined, leaf_front, undominated
from scproblog.solvers.pareto.network import OBJECTIVE, Network
from scproblog.solvers.search import Search

FIRST_BEAM = 3
BEAM_GROWTH = 24
# The beam keeps its width in each of at most this many ranges of cost.
BEAM_BUCKETS = 100


class Sweep:
    """The *spine* leads from the root into the child with more decisions each time.

    Subtrees off the spine are solved once, by dominance alone. Along it, envelopes bound.
    """

    def __init__(self, search: Search, network: Network) -> None:
        self.search, self.network = search, network
        self.spine = [network.root]
        while self.spine[-1] in network.children:
            self.spine.append(network.children[self.spine[-1]][0])
        self.light = {node: self._exact(network.children[node][1]) for node in self.spine[:-1]}
        self.envelopes = self._envelopes()
        # By budget used, where the network has a budget; otherwise one entry.
        self.values = np.full(network.most_budget + 1, -np.inf)
        self.strategies: list[Bools | None] = [None] * len(self.values)
        self.largest = max(map(len, self.light.values()), default=0)

    def run(self) -> None:
        search, width = self.search, FIRST_BEAM
        self.values[-1] = search.value
        while True:
            front, left_out = self._pass(width)
            self._record(front)
            search.sizes["partial_strategies"] = self.largest
            search.tighten(left_out)
            if left_out <= self.values[0] or (search.closed and len(self.values) == 1):
                return
            width *= BEAM_GROWTH

    def _exact(self, top: int) -> Front:
        network, order, fronts = self.network, [top], {}
        for node in order:
            order += network.children.get(node, ())
        for node in reversed(order):
            if node in network.children:
                heavy, light = (fronts.pop(child) for child in network.children[node])
                front = Front.stack(list(joined(network, node, heavy, light)))
            else:
                front = leaf_front(network, node)
            fronts[node] = undominated(network, node, front, self.search.deadline)
        return fronts[top]

    def _envelopes(self) -> dict[int, Envelopes]:
        network = self.network
        typical = {self.spine[-1]: network.leaf_vectors(self.spine[-1]).mean(axis=0)[None]}
        for node in self.spine[-2::-1]:
            light = self.light[node].vectors
            typical[node] = combine(
                typical[network.children[node][0]],
                light.sum(axis=0, keepdims=True) / max(len(light), 1),
                network.triples(node),
                network.size(node),
            )
        envelopes = {network.root: Envelopes.of_root(network)}
        for node, heavy in zip(self.spine, self.spine[1:], strict=False):
            envelopes[heavy] = envelopes[node].pushed_down(
                network, node, self.light[node], typical[heavy][0]
            )
        return envelopes

    def _pass(self, width: int) -> tuple[Front, float]:
        """The strategies that reach the root, and a bound on those that the beam left out."""
        network, left_out = self.network, -np.inf
        front = leaf_front(network, self.spine[-1])
        for node in self.spine[-2::-1]:
            chunks = joined(network, node, front, self.light[node])
            if len(self.light[node]) == 1:  # nothing multiplies, so pruning can wait
                front = Front.stack(list(chunks))
                continue
            parts, bounds, values = [], [], []
            for chunk in chunks:
                bound, value = self.envelopes[node].prospects(network, node, chunk, self.values)
                hopeful = bound > -np.inf
                parts.append(chunk[hopeful])
                bounds.append(bound[hopeful])
                values.append(value[hopeful])
            front, bound = Front.stack(parts), np.concatenate(bounds)
            chosen = self._beam(node, front, bound, np.concatenate(values), width)
            left_out = max(left_out, bound[~chosen].max(initial=-np.inf))
            front = undominated(network, node, front[chosen], self.search.deadline)
            self.largest = max(self.largest, len(front))
        return front, left_out

    def _beam(self, node: int, front: Front, bound: Floats, values: Floats, width: int) -> Bools:
        """The most promising in each range of cost."""
        if len(front) <= width:
            return np.ones(len(front), bool)
        lead = [measure == self.network.lead for measure in self.network.spans(node)]
        bucket = buckets(np.hstack((front.linear, values[:, np.logical_not(lead)])), BEAM_BUCKETS)
        order = np.lexsort((-values[:, lead].sum(axis=1), -bound, bucket))
        rank = np.arange(len(front)) - np.searchsorted(bucket[order], bucket[order])
        chosen = np.zeros(len(front), bool)
        chosen[order[rank < width]] = True
        return chosen

    def _record(self, front: Front) -> None:
        network, task = self.network, self.network.task
        signs = network.root_context() * (network.owners(network.root) == OBJECTIVE)
        values = front.vectors @ signs + front.linear[:, OBJECTIVE] + task.objective.constant
        budgets = np.broadcast_to(network.budget_used(dict(enumerate(front.linear.T))), len(front))
        for row in np.argsort(-values, kind="stable"):
            if values[row] <= self.values[budgets[row]]:
                continue
            taken = np.unpackbits(front.taken[row], count=task.choice_count).astype(bool)
            if self.search.offer(taken):
                for budget in range(budgets[row], len(self.values)):
                    if values[row] > self.values[budget]:
                        self.values[budget], self.strategies[budget] = values[row], taken

"""Joins groups of rules into a tree with small boundaries: elimination, then annealing."""

import heapq
import math
import random
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

from scproblog.clock import Deadline
from scproblog.compiler.structure import Structure

# Annealing may take about as long as the work that it predicts, in moves for each unit of work.
MOVES_PER_WORK = 0.15
MOST_MOVES = 1_200_000
RESTART_MOVES_PER_GROUP = 1_500
HOTTEST, COLDEST = 0.25, 0.01
# Past this many links a boundary is hopeless, and all such boundaries count alike.
WIDEST = 40


@dataclass
class Tree:
    """Node i below the number of groups is group i. Links are bits of `boundary`."""

    children: dict[int, tuple[int, int]]
    boundary: list[int]
    bits: list[float]  # of the variables below
    decisions: list[int]  # likewise
    root: int

    def copy(self) -> "Tree":
        return Tree(
            dict(self.children), self.boundary[:], self.bits[:], self.decisions[:], self.root
        )

    def joins(self) -> list[int]:
        """Inner nodes, children first."""
        order = [self.root] if self.children else []
        for node in order:
            order += [child for child in self.children[node] if child in self.children]
        return order[::-1]

    @property
    def width(self) -> int:
        """The most links between a subtree and the rest."""
        inner = (self.boundary[node] for node in self.children)
        return max((boundary.bit_count() for boundary in inner), default=0)


_CLASS_BITS = [width * (0.9 + 0.22 * width) for width in range(WIDEST + 1)]


def _class_bits(boundary: int, bits: float) -> float:
    """About log2 of the number of ways in which a subtree can look from outside."""
    return min(bits, _CLASS_BITS[min(boundary.bit_count(), WIDEST)])


class Annealer:
    """Improves a tree by rotations.

    A join's work is the product of its children's classes. With `lopsided`, it also grows with
    the decisions of the lighter child, whose strategies Pareto DP combines with the other's.
    """

    def __init__(self, lopsided: bool) -> None:
        self.lopsided = lopsided
        self.random = random.Random(0)

    def join_work(self, tree: Tree, left: int, right: int) -> float:
        exponent = _class_bits(tree.boundary[left], tree.bits[left])
        exponent += _class_bits(tree.boundary[right], tree.bits[right])
        if self.lopsided:
            exponent += math.sqrt(min(tree.decisions[left], tree.decisions[right]))
        return 2.0 ** min(exponent, 1000.0)

    def work(self, tree: Tree) -> float:
        return sum(self.join_work(tree, *pair) for pair in tree.children.values())

    def anneal(self, tree: Tree, moves: int, hottest: float, deadline: Deadline) -> None:
        nodes, uniform = list(tree.children), self.random.random
        sweeps = max(1, moves // len(nodes))
        for sweep in range(sweeps):
            temperature = hottest * (COLDEST / hottest) ** (sweep / sweeps)
            for node in nodes:
                self._try_rotation(tree, node, (1.0 - uniform()) ** -temperature)
            if deadline.passed:
                return

    def _try_rotation(self, tree: Tree, node: int, tolerance: float) -> None:
        """Turn ((stays, leaves), uncle) into ((stays, uncle), leaves) unless it costs too much."""
        children, boundary, bits, decisions = (
            tree.children,
            tree.boundary,
            tree.bits,
            tree.decisions,
        )
        flips = self.random.getrandbits(2)
        inner, uncle = children[node][:: 1 if flips & 1 else -1]
        if inner not in children:
            inner, uncle = uncle, inner
            if inner not in children:
                return
        stays, leaves = children[inner][:: 1 if flips & 2 else -1]
        before = self.join_work(tree, stays, leaves) + self.join_work(tree, inner, uncle)
        saved = boundary[inner], bits[inner], decisions[inner]
        boundary[inner] = (boundary[stays] | boundary[uncle]) & (boundary[leaves] | boundary[node])
        bits[inner] = bits[stays] + bits[uncle]
        decisions[inner] = decisions[stays] + decisions[uncle]
        after = self.join_work(tree, stays, uncle) + self.join_work(tree, inner, leaves)
        if after <= before * tolerance:
            children[inner], children[node] = (stays, uncle), (inner, leaves)
        else:
            boundary[inner], bits[inner], decisions[inner] = saved


def decompose(
    structure: Structure, lopsided: bool, hopeless: float, deadline: Deadline
) -> tuple[Tree, float]:
    """The cheapest tree found, and its predicted work. Work far past `hopeless` is not tuned."""
    annealer = Annealer(lopsided)
    best = _eliminate(structure, annealer.random)
    least, size = annealer.work(best), len(best.children)
    spent, moves = 0, 10 * size
    while size > 1 and spent + moves <= min(MOST_MOVES, MOVES_PER_WORK * least + 10 * size):
        restart = moves >= RESTART_MOVES_PER_GROUP * size / 8
        tree = _eliminate(structure, annealer.random) if restart else best.copy()
        annealer.anneal(tree, moves, HOTTEST if spent else 2 * COLDEST, deadline)
        if (work := annealer.work(tree)) < least:
            best, least = tree, work
        spent, moves = spent + moves, min(2 * moves, RESTART_MOVES_PER_GROUP * size)
        if deadline.passed or least > hopeless * max(1.0, (MOST_MOVES / 8 / spent) ** 4):
            break
    return best, least


def _eliminate(structure: Structure, noise: random.Random) -> Tree:
    """Repeatedly join all the subtrees at the link that leaves the smallest boundary."""
    forest = _Forest(structure)
    queue = [(forest.degree(link) + noise.random(), link) for link in forest.holders]
    heapq.heapify(queue)
    while queue:
        priority, link = heapq.heappop(queue)
        if len(forest.holders[link]) < 2:
            continue
        if (degree := forest.degree(link)) > priority:
            heapq.heappush(queue, (degree + noise.random(), link))
            continue
        joined = forest.join_all(sorted(forest.holders[link]))
        if len(forest.links[joined]) <= WIDEST:
            for other in forest.links[joined]:
                if len(forest.holders[other]) <= WIDEST:
                    heapq.heappush(queue, (forest.degree(other) + noise.random(), other))
    forest.tree.root = forest.join_all(sorted(forest.links))
    return forest.tree


class _Forest:
    """Subtrees that are not yet joined, with the links on their boundaries."""

    def __init__(self, structure: Structure) -> None:
        groups = structure.groups
        self.links = {index: group.links for index, group in enumerate(groups)}
        self.holders: dict[int, set[int]] = defaultdict(set)
        for index, group in enumerate(groups):
            for link in group.links:
                self.holders[link].add(index)
        shared_bits = [len(group.links & structure.shared.keys()) for group in groups]
        self.tree = Tree(
            {},
            [_mask(group.links) for group in groups],
            [structure.bits(group) + bits for group, bits in zip(groups, shared_bits, strict=True)],
            [sum(bool(structure.variables[v].choices) for v in g.variables) for g in groups],
            root=0,
        )

    def degree(self, link: int) -> int:
        return len(self._boundary(self.holders[link]))

    def join_all(self, nodes: list[int]) -> int:
        while len(nodes) > 1:
            if len(nodes) > 12:  # too many to compare: pair them off, which keeps the depth low
                odd = nodes[len(nodes) // 2 * 2 :]
                nodes = [*map(self._join, nodes[0::2], nodes[1::2]), *odd]
                continue
            pair = min(combinations(nodes, 2), key=self._join_priority)
            nodes = [*(node for node in nodes if node not in pair), self._join(*pair)]
        return nodes[0]

    def _join_priority(self, pair: tuple[int, int]) -> tuple[int, float]:
        return len(self._boundary(set(pair))), self.tree.bits[pair[0]] + self.tree.bits[pair[1]]

    def _boundary(self, nodes: set[int]) -> frozenset[int]:
        touched = frozenset().union(*(self.links[node] for node in nodes))
        return frozenset([link for link in touched if not self.holders[link] <= nodes])

    def _join(self, left: int, right: int) -> int:
        tree, node = self.tree, len(self.tree.boundary)
        self.links[node] = self._boundary({left, right})
        for child in (left, right):
            for link in self.links.pop(child):
                self.holders[link].discard(child)
        for link in self.links[node]:
            self.holders[link].add(node)
        tree.children[node] = left, right
        tree.boundary.append(_mask(self.links[node]))
        tree.bits.append(tree.bits[left] + tree.bits[right])
        tree.decisions.append(tree.decisions[left] + tree.decisions[right])
        return node


def _mask(links: frozenset[int]) -> int:
    return sum(1 << link for link in links)

"""The order in which to eliminate a network's variables: greedy min-fill, with restarts."""

import heapq
import math
import random
from collections.abc import Iterable, Sequence
from itertools import combinations

from scproblog.errors import LimitError

MOST_ENTRIES = 60_000_000
_MOST_RESTARTS = 60
# Ordering one variable takes about as long as compiling this many table entries.
_ENTRIES_PER_VARIABLE = 60
_HOPELESS_DEGREE = int(math.log2(MOST_ENTRIES))


def elimination_order(sizes: Sequence[int], families: Iterable[Sequence[int]]) -> list[int]:
    """An order whose intermediate tables have few entries in all."""
    graph: list[set[int]] = [set() for _ in sizes]
    for family in families:
        for first, second in combinations(family, 2):
            graph[first].add(second)
            graph[second].add(first)
    sizes = [max(2, size) for size in sizes]
    best, entries = None, MOST_ENTRIES
    for attempt in range(_MOST_RESTARTS):
        if best is not None and attempt * len(sizes) * _ENTRIES_PER_VARIABLE > entries:
            break
        if best is None and attempt * len(sizes) > 20_000:
            break
        found = _greedy(sizes, [set(adjacent) for adjacent in graph], entries, attempt)
        best, entries = found or (best, entries)
    if best is None:
        raise LimitError(
            f"the network is too densely connected: exact inference needs over {MOST_ENTRIES:,} "
            "table entries; remove weak arcs or merge states"
        )
    return best


def _greedy(
    sizes: Sequence[int], graph: list[set[int]], limit: int, seed: int
) -> tuple[list[int], int] | None:
    """An order and its entries, if those stay under the limit. Seed 0 adds no noise."""
    noise = random.Random(seed).random

    def missing_edges(variable: int) -> list[tuple[int, int]]:
        return [(a, b) for a, b in combinations(graph[variable], 2) if b not in graph[a]]

    def table_size(variable: int) -> int:
        return sizes[variable] * math.prod(sizes[other] for other in graph[variable])

    def score(variable: int) -> tuple[float, float, int]:
        if len(graph[variable]) > _HOPELESS_DEGREE:
            return math.inf, len(graph[variable]), variable
        fill = sum(sizes[a] * sizes[b] for a, b in missing_edges(variable))
        return fill * (1 + noise() * (seed % 3) / 2), table_size(variable), variable

    scores = {variable: score(variable) for variable in range(len(sizes))}
    heap = sorted(scores.values())
    order, entries = [], 0
    while scores:
        entry = heapq.heappop(heap)
        if scores.get(variable := entry[2]) != entry:
            continue
        entries += table_size(variable)
        if entries >= limit:
            return None
        changed = set(graph[variable])
        for a, b in missing_edges(variable):
            changed |= graph[a] & graph[b]
            graph[a].add(b)
            graph[b].add(a)
        for other in graph[variable]:
            graph[other].remove(variable)
        order.append(variable)
        del scores[variable]
        for other in changed - {variable}:
            scores[other] = score(other)
            heapq.heappush(heap, scores[other])
    return order, entries

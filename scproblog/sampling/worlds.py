"""A block of sampled worlds, 64 to a word, and the truth of every node in each.

The two lowest bits of a node's first word are no worlds. They carry three-valued logic, in which
each coin is unknown: `SURELY` is set if the node holds in all worlds, and `POSSIBLY` is clear if
it holds in none. Gates treat them as any other bit, except that negation swaps them.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from scproblog.arrays import Bools, Floats, Ints
from scproblog.program.ground import TRUE
from scproblog.sampling.coins import Coins
from scproblog.sampling.gates import Gates
from scproblog.sampling.kernels import Words, helper, kernel, random_word
from scproblog.sampling.model import Model, Terms

NONE, ALL = np.uint64(0), ~np.uint64(0)
SURELY, POSSIBLY, LOGIC = np.uint64(1), np.uint64(2), np.uint64(3)
# Positions in `State.counts`.
FRONT, BACK, TOUCHED, VISITS = range(4)
# A block of worlds this large stays in the processor's cache.
_BLOCK_BYTES = 12e6


class State(NamedTuple):
    value: Words  # node by word
    active: Bools  # false only if the node holds in no world
    queue: Ints  # a ring of the nodes whose readers are still to be visited
    queued: Bools
    trail: Ints  # the nodes that have been queued
    on_trail: Bools
    counts: Ints


class Worlds:
    """Fresh worlds under a strategy. Without one, logic takes every choice to be unknown."""

    def __init__(
        self,
        model: Model,
        taken: Bools | None,
        words: int,
        rng: np.random.Generator,
        logic: bool = False,
    ) -> None:
        self.model, size = model, model.program.node_count
        self.value = np.zeros((size, words), np.uint64)
        active, queued, on_trail = np.zeros((3, size), bool)
        queue, trail = np.empty((2, size), np.int32)
        self.state = State(self.value, active, queue, queued, trail, on_trail, np.zeros(4, int))
        self.value[TRUE] = ALL
        chosen = model.choices if taken is None else model.choices[taken]
        self.value[chosen] = POSSIBLY if taken is None else ALL
        active[TRUE] = active[chosen] = True
        _draw(model.coins, self.state, rng.integers(ALL, dtype=np.uint64), logic)
        _settle(model.gates, self.state)

    @property
    def work(self) -> float:
        """Of drawing and evaluating the block."""
        words, model = self.value.shape[1], self.model
        fixed = 100_000 + 3 * len(model.gates.head) + words * len(self.value)
        return fixed + 12 * words * len(model.coins.node) + gate_work(self.state)

    def accepted(self) -> Words:
        """The worlds in which the evidence holds."""
        worlds = self.value[self.model.evidence].copy()
        worlds[0] &= ~LOGIC
        return worlds

    def count(self, nodes: Ints) -> Ints:
        """In how many of the accepted worlds each node holds."""
        return np.bitwise_count(self.value[nodes] & self.accepted()).sum(axis=1, dtype=int)

    def totals(self) -> Floats:
        """Row by accepted world: the weight of the terms that hold."""
        totals = np.zeros((self.model.row_count, 64 * self.value.shape[1]))
        _tally(self.model.terms, self.value, totals)
        return totals[:, unpack(self.accepted())]

    def ranges(self) -> tuple[Floats, Floats]:
        """The least and the most that each row's terms add up to in any world, by logic."""
        terms, by_row = self.model.terms, self.model.by_row
        logic = self.value[terms.node, 0]
        ends = terms.weight * [logic & SURELY > 0, logic & POSSIBLY > 0]
        return by_row(ends.min(axis=0)), by_row(ends.max(axis=0))


def block_words(model: Model) -> int:
    """The width of a block that is used once."""
    words_a_column = model.program.node_count + 64 * model.row_count
    return int(np.clip(_BLOCK_BYTES / 8 / words_a_column, 2, 128))


def unpack(words: Words) -> Bools:
    return np.unpackbits(words.astype("<u8").view(np.uint8), bitorder="little").view(bool)


def gate_work(state: State) -> float:
    return float(state.counts[VISITS]) * (8 + state.value.shape[1] / 2)


@kernel
def _draw(coins: Coins, state: State, seed: Any, logic: bool) -> None:
    value = state.value
    for word in range(value.shape[1]):
        value[0, word] = NONE  # node 0 is spare: it holds the worlds that a group has used
    for coin in range(len(coins.node)):
        node, chance, follows = coins.node[coin], coins.chance[coin], coins.follows[coin]
        for word in range(value.shape[1]):
            used = value[0, word] if follows else NONE
            seed, drawn = _biased_word(seed, chance)
            if word == 0:
                unknown = POSSIBLY if logic and chance > 0 else NONE
                drawn = drawn & ~LOGIC | (LOGIC if chance >= 1 else unknown)
            value[node, word] = drawn & (_negation(used) if word == 0 else ~used)
            value[0, word] = used | drawn
        state.active[node] = True


@helper
def _biased_word(seed: Any, chance: float) -> tuple[Any, Any]:
    """Compare 64 uniform numbers with `chance`, a binary digit at a time, until all differ."""
    if chance >= 1:
        return seed, ALL
    below, tied = NONE, ALL
    while tied and chance:
        seed, digits = random_word(seed)
        digit = np.int64(chance >= 0.5)
        chance = 2 * chance - digit
        below |= tied & digits & np.uint64(-digit)
        tied &= ~digits
    return seed, below


@helper
def _negation(first_word: Any) -> Any:
    swapped = (first_word & SURELY) << SURELY | (first_word & POSSIBLY) >> SURELY
    return ~(first_word & ~LOGIC | swapped)


@kernel
def _settle(gates: Gates, state: State) -> None:
    for gate in range(len(gates.head)):
        if gates.right[gate] < 0:
            negate(gates, state, gate)
        else:
            fire(gates, state, gate)
        rank = gates.rank[gates.head[gate]]
        if gate + 1 == len(gates.head) or gates.rank[gates.head[gate + 1]] != rank:
            saturate(gates, state, rank)


@helper
def saturate(gates: Gates, state: State, rank: int) -> None:
    """Fire the gates of one rank that read queued nodes, to the least fixpoint."""
    while state.counts[FRONT] != state.counts[BACK]:
        node = dequeue(state)
        for reader in range(gates.reader_start[node], gates.reader_start[node + 1]):
            gate = gates.readers[reader]
            if gates.rank[gates.head[gate]] != rank:
                break  # readers are sorted by rank
            fire(gates, state, gate)


@helper
def fire(gates: Gates, state: State, gate: int) -> None:
    left, right, value = gates.left[gate], gates.right[gate], state.value
    if not (state.active[left] and state.active[right]):
        return
    state.counts[VISITS] += 1
    head, gained = gates.head[gate], NONE
    for word in range(value.shape[1]):
        gained |= value[left, word] & value[right, word] & ~value[head, word]
    if gained:
        for word in range(value.shape[1]):
            value[head, word] |= value[left, word] & value[right, word]
        enqueue(state, head)


@helper
def negate(gates: Gates, state: State, gate: int) -> None:
    head, node, value = gates.head[gate], -gates.right[gate], state.value
    value[head, 0] = _negation(value[node, 0])
    for word in range(1, value.shape[1]):
        value[head, word] = ~value[node, word]
    touch(state, head)


@helper
def touch(state: State, node: int) -> None:
    if not state.on_trail[node]:
        state.on_trail[node] = state.active[node] = True
        state.trail[state.counts[TOUCHED]] = node
        state.counts[TOUCHED] += 1


@helper
def enqueue(state: State, node: int) -> None:
    if not state.queued[node]:
        state.queued[node] = True
        back = state.counts[BACK]
        state.queue[back] = node
        state.counts[BACK] = back + 1 if back + 1 < len(state.queue) else 0
        touch(state, node)


@helper
def dequeue(state: State) -> int:
    front = state.counts[FRONT]
    state.counts[FRONT] = front + 1 if front + 1 < len(state.queue) else 0
    node = state.queue[front]
    state.queued[node] = False
    return node


@kernel
def _tally(terms: Terms, value: Words, totals: Floats) -> None:
    for term in range(len(terms.node)):
        row, weight = terms.row[term], terms.weight[term]
        for word in range(value.shape[1]):
            worlds = value[terms.node[term], word]
            while worlds:
                totals[row, 64 * word + np.int64(trailing_zeros(worlds))] += weight
                worlds &= worlds - np.uint64(1)

"""A block of sampled worlds, 64 to a word, and the truth of every node in each.

The two lowest bits of a node's first word are no worlds. They carry three-valued logic, in which
each coin is unknown: `SURELY` is set if the node holds in all worlds, and `POSSIBLY` is clear if
it holds in none. Gates treat them as any other bit, except that negation swaps them.
"""

from typing import Any, NamedTuple, Self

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
_DIGITS = 10  # of a chance, compared in one go: they settle all 64 worlds 15 times in 16
_CACHE_BYTES, _BLOCK_BYTES = 12e6, 100e6
_lowest_bit: Any = trailing_zeros


class State(NamedTuple):
    value: Words  # node by word
    active: Bools  # false only if the node holds in no world
    queue: Ints  # a ring of the nodes whose readers are still to be visited
    queued: Bools
    trail: Ints  # the nodes that have been queued
    on_trail: Bools
    counts: Ints


class Worlds:
    """Room for a block. Fresh memory costs more than filling it, so one serves many draws."""

    def __init__(self, model: Model, words: int) -> None:
        self.model, size = model, model.node_count
        self.value = np.empty((size, words), np.uint64)
        active, queued, on_trail = np.zeros((3, size), bool)
        queue, trail = np.empty((2, size), np.int32)
        self.state = State(self.value, active, queue, queued, trail, on_trail, np.zeros(4, int))

    def draw(self, taken: Bools | None, rng: np.random.Generator, logic: bool = False) -> Self:
        """New worlds under a strategy. Without one, logic takes every choice to be unknown."""
        model, value, state = self.model, self.value, self.state
        for array in (value, state.active, state.on_trail, state.counts):
            array.fill(0)
        chosen = model.choices if taken is None else model.choices[taken]
        value[TRUE], value[chosen] = ALL, POSSIBLY if taken is None else ALL
        state.active[TRUE] = state.active[chosen] = state.active[model.coins.node] = True
        seed = rng.integers(2**64, dtype=np.uint64)
        _draw(model.coins, value, seed, logic, *np.empty((2, value.shape[1]), np.uint64))
        _settle(model.gates, state)
        return self

    @property
    def work(self) -> float:
        """Of the last draw."""
        words, model = self.value.shape[1], self.model
        fixed = 100_000 + 8 * len(model.gates.head) + self.value.size
        coins = (4 if words >= 8 else 14) * words * len(model.coins.node)
        return fixed + coins + visit_work(self.state) * float(self.state.counts[VISITS])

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
    word_bytes = 8 * (model.node_count + 64 * model.row_count)
    # Stay in the processor's cache if that is possible, and else use what a miss has fetched.
    words = min(max(_CACHE_BYTES / word_bytes, 16), _BLOCK_BYTES / word_bytes)
    return 2 ** int(np.clip(np.log2(words), 0, 7))


def unpack(words: Words) -> Bools:
    return np.unpackbits(words.astype("<u8").view(np.uint8), bitorder="little").view(bool)


def visit_work(state: State) -> float:
    """Of evaluating one gate, which is more where the block outgrows the caches."""
    nodes, words = state.value.shape
    return (8 + words / 2) * max(1, state.value.nbytes / 3e6) ** 0.45 + min(nodes / 80_000, 100)


@kernel
def _draw(coins: Coins, value: Words, seed: Any, logic: bool, tied: Words, used: Words) -> None:
    """Compare a uniform number for each world with the chance, a binary digit at a time."""
    words, counter = value.shape[1], 0
    for coin in range(len(coins.node)):
        drawn, chance = value[coins.node[coin]], coins.chance[coin]
        digits, rest = _leading_digits(chance)
        for word in range(words):
            drawn[word], tied[word] = _compare(seed, counter + _DIGITS * word, digits, ALL)
        counter += _DIGITS * words
        for word in range(words):
            undecided, remainder = tied[word], rest
            while undecided:
                digits, remainder = _leading_digits(remainder)
                below, undecided = _compare(seed, counter, digits, undecided)
                drawn[word] |= below
                counter += _DIGITS
        unknown = POSSIBLY if logic and chance > 0 else NONE
        drawn[0] = drawn[0] & ~LOGIC | (LOGIC if chance >= 1 else unknown)
        if coins.follows[coin]:
            for word in range(words):
                free = _negation(used[0]) if word == 0 else ~used[word]
                used[word] |= drawn[word]
                drawn[word] &= free
        elif coin + 1 < len(coins.node) and coins.follows[coin + 1]:
            for word in range(words):
                used[word] = drawn[word]


@helper
def _leading_digits(fraction: float) -> tuple[int, float]:
    digits = min(int(fraction * 2**_DIGITS), 2**_DIGITS - 1)  # 1 is 0.111...
    return digits, fraction * 2**_DIGITS - digits


@helper
def _compare(seed: Any, counter: int, digits: int, tied: Any) -> tuple[Any, Any]:
    """Among the tied worlds, those whose next digits fall below `digits`, and those that equal."""
    below = NONE
    for place in range(_DIGITS):
        differs = random_word(seed, counter + place)
        below |= tied & differs & np.uint64(-(digits >> (_DIGITS - 1 - place) & 1))
        tied &= ~differs
    return below, tied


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
        if gates.rank[gates.head[gate]] == gate + 1:
            saturate(gates, state, gate + 1)


@helper
def saturate(gates: Gates, state: State, rank: int) -> None:
    """Fire the gates of one rank that read queued nodes, to the least fixpoint."""
    while state.counts[FRONT] != state.counts[BACK]:
        for reader in range(*reader_span(gates, state, dequeue(state))):
            gate = gates.readers[reader]
            if gate >= rank:
                break
            fire(gates, state, gate)


@helper
def reader_span(gates: Gates, state: State, node: int) -> tuple[int, int]:
    first, end = gates.reader_start[node], gates.reader_start[node + 1]
    state.counts[VISITS] += (end - first) >> 2  # most are passed over at a glance
    return first, end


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
                totals[row, 64 * word + np.int64(_lowest_bit(worlds))] += weight
                worlds &= worlds - np.uint64(1)

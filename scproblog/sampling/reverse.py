"""Reverse-reachable sets: for a random term in a random world, the choices that would prove it.

A coverage program is a graph. Each gate is an arc from its one input that depends on choices, and
its other inputs say in which worlds the arc is there. See Borgs et al., SODA 2014.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from scproblog.arrays import Bools, Floats, Ints, offsets
from scproblog.program.ground import CHOICE, TRUE
from scproblog.sampling.kernels import Words, group_by, helper, kernel, random_word
from scproblog.sampling.model import GateModel
from scproblog.sampling.worlds import Worlds, block_words, unpack

# Positions in the walk's `progress`.
_DRAWN, _STORED, _ALWAYS, _STEPS = range(4)


class Arcs(NamedTuple):
    """The arcs into vertex v: certain ones from `start[2v]`, the rest from `start[2v + 1]`.

    The first vertices are the choices. The next is the source of arcs that need no choice.
    """

    start: Ints
    source: Ints
    hazard: Floats  # the running sum of -log(1 - chance) before each arc
    guards: Ints  # two nodes an arc that must hold in a sampled world; empty if no arc has any


class Sets(NamedTuple):
    """Set s is `members[start[s]:start[s + 1]]`; `choice_start` and `of_choice` invert that."""

    start: Ints
    members: Ints
    choice_start: Ints
    of_choice: Ints
    cover: Ints  # how many of each set's members are taken


class Block(NamedTuple):
    sets: Sets
    drawn: int  # also counts the sets that are not stored: empty, or covered `always`
    always: int
    sets_a_world: int
    work: float


class Graph:
    def __init__(self, model: GateModel) -> None:
        self.model = model
        gates, decided, always = model.gates, model.decided, len(model.choices)
        fixed_terms = np.unique(model.terms.node[~decided[model.terms.node]])
        inner = np.append(np.flatnonzero(decided & (model.kind != CHOICE)), fixed_terms)
        self.vertex = np.full(len(decided), always, np.int32)
        self.vertex[model.choices] = np.arange(always)
        self.vertex[inner] = always + 1 + np.arange(len(inner))
        self.size = always + 1 + len(inner)

        used = decided[gates.head]
        head = np.append(gates.head[used], fixed_terms.astype(np.int32))
        inputs = np.full((2, len(head)), TRUE, np.int32)
        inputs[0] = np.append(gates.left[used], fixed_terms)
        inputs[1, : used.sum()] = np.abs(gates.right[used])
        source = np.where(decided[inputs], self.vertex[inputs], always)
        source = np.where(source[0] == always, source[1], source[0])
        private, chance_of = _private_coins(model), np.ones(len(decided))
        chance_of[model.coins.node] = model.coins.chance
        chance_of[~private] = 1
        chance = chance_of[inputs[0]] * chance_of[inputs[1]]
        inputs[(decided | private)[inputs]] = TRUE

        start, order = group_by(2 * self.vertex[head] + (chance < 1), 2 * self.size)
        chance[chance == 1] = 0
        hazard = np.append(0.0, np.cumsum(-np.log1p(-chance[order])))
        self.guarded = bool((inputs != TRUE).any())
        guards = inputs.T[order if self.guarded else order[:0]]
        self.arcs = Arcs(start, source[order], hazard, np.ascontiguousarray(guards))

    @property
    def most_sets(self) -> float:
        """For one block. Sets share its worlds only as far as drawing those would cost more."""
        words = block_words(self.model)
        return words * max(64, self.model.node_count / 10) if self.guarded else math.inf

    def draw(
        self, roots: Ints, cumulative: Floats, count: int, size: float, rng: np.random.Generator
    ) -> Block:
        """`count` sets of about `size` members, for roots in proportion to their weights."""
        model, choices = self.model, len(self.model.choices)
        value, lanes, work = np.zeros((0, 0), np.uint64), np.zeros(1, np.int64), 0.0
        if self.guarded:
            worlds = Worlds(model, block_words(model)).draw(np.zeros(choices, bool), rng)
            value, work = worlds.value, worlds.work
            lanes = np.flatnonzero(unpack(worlds.accepted()))
            count *= len(lanes) > 0
        start, members = np.zeros(count + 1, np.int32), np.empty(0, np.int32)
        sizes, progress = np.zeros(choices, np.int32), np.zeros(4, np.int64)
        marks = np.zeros((2, self.size), np.int32)
        while progress[_DRAWN] < count:
            room = len(members) + choices + int(1.25 * size * (count - progress[_DRAWN]))
            members, so_far = np.empty(room, np.int32), members
            members[: len(so_far)] = so_far
            seed = rng.integers(2**64, dtype=np.uint64)
            outputs = start, members, sizes, progress
            _walk(self.arcs, roots, cumulative, value, lanes, seed, marks[0], marks[1], *outputs)
        start = start[: progress[_STORED] + 1]
        choice_start, of_choice = offsets(sizes).astype(np.int32), np.empty(start[-1], np.int32)
        _invert(start, members, choice_start.copy(), of_choice)
        cover = np.zeros(len(start) - 1, np.int32)
        sets = Sets(start, members[: start[-1]], choice_start, of_choice, cover)
        sharing = math.ceil(count / max(len(lanes), 1)) if self.guarded else 1
        work += 30.0 * progress[_STEPS]
        return Block(sets, count, int(progress[_ALWAYS]), sharing, work)


def _private_coins(model: GateModel) -> Bools:
    """The nodes that are coins which one walk looks at only once.

    The two directions of an edge may share a coin: by the time a walk could cross the second, it
    has been at both ends.
    """
    gates, coins = model.gates, model.coins
    readers, free = np.diff(gates.reader_start), np.zeros(model.node_count, bool)
    free[coins.node] = ~(coins.follows | np.roll(coins.follows, -1))
    free[model.terms.node] = False
    twice = np.flatnonzero(free & (readers == 2))
    both = gates.readers[[gates.reader_start[twice], gates.reader_start[twice] + 1]]
    other_input = gates.left[both] + (gates.right[both] - twice)
    private = free & (readers == 1)
    private[twice] = (other_input == gates.head[both[::-1]]).all(axis=0)
    return private


@kernel
def _walk(
    arcs: Arcs,
    roots: Ints,
    cumulative: Floats,
    value: Words,
    lanes: Ints,
    seed: Any,
    seen_by: Ints,
    queue: Ints,
    start: Ints,
    members: Ints,
    sizes: Ints,
    progress: Ints,
) -> None:
    """Draw sets until `start` is full, or `members` might overflow."""
    count, always, hazard, root = len(start) - 1, len(sizes), arcs.hazard, 0
    wait, counter = -math.log(_uniform(seed, 0)), np.int64(0)
    while progress[_DRAWN] < count and start[progress[_STORED]] + always <= len(members):
        # One root from each equal slice of the weight: less variance, and still independent.
        counter += 1
        point = (progress[_DRAWN] + _uniform(seed, counter)) / count
        while cumulative[root] < point and root + 1 < len(roots):
            root += 1
        progress[_DRAWN] += 1
        stamp, end = progress[_DRAWN], start[progress[_STORED]]
        lane = lanes[stamp % len(lanes)] if len(arcs.guards) else 0
        queue[0], seen_by[roots[root]], front, back = roots[root], stamp, 0, 1
        while front < back and seen_by[always] != stamp:
            vertex = queue[front]
            front += 1
            arc, uncertain = arcs.start[2 * vertex], arcs.start[2 * vertex + 1]
            last = arcs.start[2 * vertex + 2]
            while True:
                if arc >= uncertain:
                    # Skip to the next arc that is there. What is left of the wait carries over.
                    ahead = hazard[last] - hazard[arc]
                    if wait >= ahead:
                        wait -= ahead
                        break
                    arc = _arc_after(hazard, arc, last, wait, ahead)
                    counter += 1
                    wait = -math.log(_uniform(seed, counter))
                source = arcs.source[arc]
                if seen_by[source] != stamp and _guards_hold(arcs.guards, arc, value, lane):
                    seen_by[source] = stamp
                    if source < always:
                        members[end] = source
                        end += 1
                    else:
                        queue[back] = source
                        back += 1
                arc += 1
        progress[_STEPS] += front
        if seen_by[always] == stamp:
            progress[_ALWAYS] += 1
        elif end > start[progress[_STORED]]:
            for member in range(start[progress[_STORED]], end):
                sizes[members[member]] += 1
            progress[_STORED] += 1
            start[progress[_STORED]] = end


@helper
def _arc_after(hazard: Floats, first: int, last: int, wait: float, ahead: float) -> int:
    """The arc in which `wait` runs out. The first guess is right if all chances are equal."""
    arc = min(first + int((last - first) * wait / ahead), last - 1)
    while hazard[arc] - hazard[first] > wait:
        arc -= 1
    while hazard[arc + 1] - hazard[first] <= wait:
        arc += 1
    return arc


@helper
def _guards_hold(guards: Ints, arc: int, value: Words, lane: int) -> bool:
    if not len(guards):
        return True
    both = value[guards[arc, 0], lane >> 6] & value[guards[arc, 1], lane >> 6]
    return both >> np.uint64(lane & 63) & np.uint64(1) != 0


@helper
def _uniform(seed: Any, counter: int) -> float:
    """Above 0 and at most 1."""
    return (np.int64(random_word(seed, counter) >> np.uint64(11)) + 1) / 2.0**53


@kernel
def _invert(start: Ints, members: Ints, cursor: Ints, of_choice: Ints) -> None:
    for index in range(len(start) - 1):
        for member in range(start[index], start[index + 1]):
            of_choice[cursor[members[member]]] = index
            cursor[members[member]] += 1

"""The chances with which coins are drawn, given what the evidence says of them outright."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from scproblog.arrays import Bools, Floats, Ints
from scproblog.program.ground import ATOM, COIN, NO_GROUP, GroundProgram
from scproblog.sampling.kernels import kernel

# A group whose probabilities come this close to 1 always has a true coin.
_ROUNDING = 1e-12


class Coins(NamedTuple):
    """Coins in drawing order. A coin's `chance` is given that no earlier one of its group won."""

    node: Ints
    chance: Floats
    follows: Bools  # whether the coin before belongs to the same group


def coins_given(program: GroundProgram, evidence: Iterable[int]) -> Coins:
    """Clamp each coin that the evidence implies, so that no world is wasted on it."""
    nodes = np.flatnonzero(program.kind == COIN)
    nodes = nodes[np.argsort(program.group[nodes], kind="stable")]
    group = program.group[nodes]
    follows = (group != NO_GROUP) & (np.diff(group, prepend=NO_GROUP) == 0)
    chance = program.probability[nodes]

    implied = np.array(sorted(_implied(program, evidence)), int)
    # What cannot happen is left alone: the evidence then fails in every world.
    false = np.isin(nodes, -implied) & (chance < 1)
    true = np.isin(nodes, implied) & (chance > 0)
    _condition(chance, follows, true, false)
    return Coins(nodes.astype(np.int32), chance, follows)


def _implied(program: GroundProgram, literals: Iterable[int]) -> set[int]:
    """The literals, and those that follow from them through a single rule."""
    known, pending = set(), list(literals)
    while pending:
        literal = pending.pop()
        if literal in known:
            continue
        known.add(literal)
        if program.kind[abs(literal)] != ATOM:
            continue
        first, end = program.first_rule[abs(literal) : abs(literal) + 2]
        start = program.rule_start[first : end + 1]
        if literal < 0:
            pending += (-program.rule_body[start[:-1][np.diff(start) == 1]]).tolist()
        elif end == first + 1:
            pending += program.rule_body[start[0] : start[1]].tolist()
    return known


@kernel
def _condition(chance: Floats, follows: Bools, true: Bools, false: Bools) -> None:
    """Turn each group's probabilities into chances, from its last coin to its first."""
    first = 0
    for last in range(len(chance)):
        if last + 1 < len(chance) and follows[last + 1]:
            continue
        rest, decided = 1.0, False
        for coin in range(first, last + 1):
            rest -= chance[coin]
            decided |= true[coin]
        if decided or (last > first and rest < _ROUNDING):
            rest = 0.0
        for coin in range(last, first - 1, -1):
            weight = 0.0 if false[coin] or (decided and not true[coin]) else chance[coin]
            rest += weight
            chance[coin] = weight / rest if weight else 0.0
        first = last + 1

"""Tells, from the arrays alone and before any plan is made, that compiling is hopeless."""

import numpy as np

from scproblog.arrays import Ints
from scproblog.errors import LimitError
from scproblog.program.dependencies import depends_on, needed_by
from scproblog.program.ground import ATOM, COIN, GroundProgram

# Smaller programs are planned in less time than it takes to load a sampler.
FEWEST_RULES = 5_000
MOST_COINS = 150_000
# A part in which every atom has more neighbours than this proves a treewidth as high.
MOST_NEIGHBOURS = 12


class TooWideError(LimitError):
    """Compiling is predicted to be hopeless."""


def screen(program: GroundProgram, literals: Ints) -> None:
    """Raise `TooWideError` if what the literals need is plainly too large or too dense."""
    if len(program.rule_head) < FEWEST_RULES:
        return
    needed = needed_by(program, literals)
    coins = int(np.count_nonzero(needed & (program.kind == COIN)))
    if coins > MOST_COINS:
        raise TooWideError(f"{coins:,} random facts are too many to compile")
    uncertain = needed & depends_on(program, np.flatnonzero(program.kind != ATOM))
    heads, bodies = (
        np.repeat(program.rule_head, np.diff(program.rule_start)),
        np.abs(program.rule_body),
    )
    arcs = uncertain[heads] & uncertain[bodies] & (program.kind[bodies] == ATOM)
    # Atoms without an atom in their bodies become guards, and have no part in the width.
    arcs &= np.bincount(heads[arcs], minlength=program.node_count)[bodies] > 0
    if _has_dense_core(heads[arcs], bodies[arcs], program.node_count):
        raise TooWideError(f"the network is too wide to compile (width over {MOST_NEIGHBOURS})")


def _has_dense_core(heads: Ints, bodies: Ints, size: int) -> bool:
    keys = np.sort(np.minimum(heads, bodies).astype(np.int64) * size + np.maximum(heads, bodies))
    edges = np.array(np.divmod(keys[np.diff(keys, prepend=-1) > 0], size))
    while edges.size:
        dense = np.all(np.bincount(edges.ravel())[edges] > MOST_NEIGHBOURS, axis=0)
        if dense.all():
            return True
        edges = edges[:, dense]
    return False

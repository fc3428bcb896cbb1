"""Builds a ground program, one node at a time or an array at a time."""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from scproblog.arrays import Floats, Ints, offsets, segment_indices
from scproblog.program.ground import (
    ATOM,
    CHOICE,
    COIN,
    NO_GROUP,
    TRUE,
    CoinOrigin,
    GroundProgram,
)


class ProgramBuilder:
    """Collects nodes and rules. Callers validate probabilities and stratification."""

    def __init__(self, base: GroundProgram | None = None) -> None:
        """Start from nothing, or from `base`, whose nodes keep their numbers."""
        self._kind, self._probability, self._group = array("b"), array("d"), array("i")
        self._head, self._length, self._body = array("i"), array("i"), array("i")
        self._choice_names = list(base.choice_names) if base else []
        self._origins = dict(base.origins) if base else {}
        if base is None:
            self.atoms(TRUE + 1)
            self.rule(TRUE, ())
            return
        for store, values in (
            (self._kind, base.kind),
            (self._probability, base.probability),
            (self._group, base.group),
            (self._head, base.rule_head),
            (self._length, np.diff(base.rule_start)),
            (self._body, base.rule_body),
        ):
            _extend(store, values)

    def atom(self) -> int:
        """A new atom, false until it gets a rule."""
        return self._node(ATOM)

    def coin(self, probability: float, origin: CoinOrigin | None = None) -> int:
        node = self._node(COIN, probability)
        if origin is not None:
            self._origins[node] = origin
        return node

    def choice(self, name: str) -> int:
        self._choice_names.append(name)
        return self._node(CHOICE)

    def exclusive(self, nodes: Sequence[int]) -> None:
        """Group coins (at most one is true) or choices (exactly one is taken)."""
        for node in nodes:
            self._group[node] = nodes[0]

    def rule(self, head: int, body: Sequence[int]) -> None:
        self._head.append(head)
        self._length.append(len(body))
        self._body.extend(body)

    def define(self, bodies: Iterable[Sequence[int]]) -> int:
        """A new atom with the given rules."""
        atom = self.atom()
        for body in bodies:
            self.rule(atom, body)
        return atom

    def atoms(self, count: int) -> Ints:
        return self._nodes(ATOM, np.zeros(count))

    def coins(self, probabilities: Floats) -> Ints:
        return self._nodes(COIN, probabilities)

    def choices(self, names: Sequence[str]) -> Ints:
        self._choice_names.extend(names)
        return self._nodes(CHOICE, np.zeros(len(names)))

    def rules(self, heads: Ints, *body: Ints) -> None:
        """One rule a position: `heads[i] :- body[0][i], body[1][i], ...`."""
        _extend(self._head, heads)
        _extend(self._length, np.full(len(heads), len(body)))
        if body:
            _extend(self._body, np.column_stack(body))

    def build(self) -> GroundProgram:
        head, length, body = map(np.asarray, (self._head, self._length, self._body))
        order, start = np.argsort(head, kind="stable"), offsets(length)
        # In pieces, since the indices would take more memory than the program itself.
        pieces = np.array_split(order, 1 + len(order) // 100_000)
        rule_body = np.concatenate([body[segment_indices(start, piece)] for piece in pieces])
        del start
        return GroundProgram(
            kind=np.array(self._kind),
            probability=np.array(self._probability),
            group=np.array(self._group),
            rule_head=head[order],
            rule_start=offsets(length[order]),
            rule_body=rule_body,
            choice_names=tuple(self._choice_names),
            origins=dict(self._origins),
        )

    def _node(self, kind: int, probability: float = 0.0) -> int:
        self._kind.append(kind)
        self._probability.append(probability)
        self._group.append(NO_GROUP)
        return len(self._kind) - 1

    def _nodes(self, kind: int, probabilities: Floats) -> Ints:
        first, count = len(self._kind), len(probabilities)
        _extend(self._kind, np.full(count, kind, np.int8))
        _extend(self._probability, probabilities)
        _extend(self._group, np.full(count, NO_GROUP, np.int32))
        return np.arange(first, first + count, dtype=np.int32)


def _extend(store: array, values: Ints | Floats) -> None:
    store.frombytes(np.asarray(values, dtype=store.typecode).tobytes())

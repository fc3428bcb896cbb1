"""The ground program as two-input gates, in an order that kernels can evaluate."""

from typing import NamedTuple

import numpy as np

from scproblog.arrays import Bools, Ints, offsets
from scproblog.program.dependencies import components
from scproblog.program.ground import ATOM, TRUE, GroundProgram
from scproblog.sampling.kernels import group_by, kernel


class Gates(NamedTuple):
    """Gate g reads `head[g] :- left[g], right[g]`. Only `right` may be negative.

    A negative `right` stands alone, as the only gate of its head, with `left` true. Gates come
    after all that they depend on, except in a loop, whose nodes share a `rank`: the number of
    gates up to the end of the loop.
    """

    head: Ints
    left: Ints
    right: Ints
    rank: Ints
    reader_start: Ints  # the gates that read node n: readers[reader_start[n]:reader_start[n + 1]]
    readers: Ints


def binary_form(program: GroundProgram) -> tuple[GroundProgram, Ints]:
    """The rules with two literals a body, and the literal there of each node here.

    New atoms follow the old nodes, which keep their numbers. They get no probability or group.
    """
    literal = _aliases(program)
    kept = literal[program.rule_head] == program.rule_head
    kept &= program.rule_head != TRUE
    body = translate(literal, program.rule_body)
    needed = np.repeat(kept, np.diff(program.rule_start)) & (body != TRUE)
    lengths = np.diff(offsets(needed)[program.rule_start])[kept]
    body = body[needed]

    negated, which = np.unique(body[body < 0], return_inverse=True)
    body[body < 0] = program.node_count + which
    first_link = program.node_count + len(negated)
    last_pairs, links = _chain(body, lengths, first_link)
    added = len(negated) + len(links)
    negations = np.column_stack([np.full_like(negated, TRUE), negated])
    heads = [program.rule_head[kept], program.node_count + np.arange(added)]
    binary = GroundProgram(
        kind=np.pad(program.kind, (0, added), constant_values=ATOM),
        probability=program.probability,
        group=program.group,
        rule_head=np.concatenate(heads, dtype=np.int32),
        rule_start=np.arange(0, 2 * (len(lengths) + added) + 1, 2, dtype=np.int32),
        rule_body=np.concatenate([last_pairs, negations, links], dtype=np.int32).ravel(),
        choice_names=program.choice_names,
    )
    return binary, literal


def translate(literal_of_node: Ints, literals: Ints) -> Ints:
    return literal_of_node[np.abs(literals)] * np.sign(literals).astype(np.int32)


def wire(binary: GroundProgram) -> Gates:
    component, body = components(binary), binary.rule_body.reshape(-1, 2)
    of_head = component[binary.rule_head]
    # Within a loop, the gates that one node sets off lie together in memory.
    recursive = np.where(component[body[:, 0]] == of_head, body[:, 0], np.abs(body[:, 1]))
    _, order = group_by(recursive, binary.node_count)
    start, by_component = group_by(of_head[order], binary.node_count)
    order = order[by_component]
    reader_start, slots = group_by(np.abs(body[order]).ravel(), binary.node_count)
    wires = binary.rule_head[order], body[order, 0], body[order, 1]
    return Gates(*wires, start[component + 1], reader_start, slots // 2)


def downstream(gates: Gates, nodes: Ints) -> Bools:
    """For each node, whether it is, or depends on, one of the given nodes."""
    reached, queue = np.zeros(len(gates.rank), bool), np.empty(len(gates.rank), np.int32)
    reached[nodes] = True
    count = int(reached.sum())
    queue[:count] = np.flatnonzero(reached)
    _spread(gates, reached, queue, count)
    return reached


@kernel
def _spread(gates: Gates, reached: Bools, queue: Ints, count: int) -> None:
    for position in range(len(queue)):
        if position == count:
            return
        node = queue[position]
        for reader in range(gates.reader_start[node], gates.reader_start[node + 1]):
            head = gates.head[gates.readers[reader]]
            if not reached[head]:
                reached[head], queue[count] = True, head
                count += 1


def _aliases(program: GroundProgram) -> Ints:
    """For each node, the literal that it merely renames, or else the node itself."""
    literal = np.arange(program.node_count, dtype=np.int32)
    only = np.diff(program.first_rule)[program.rule_head] == 1
    lengths = np.diff(program.rule_start)
    renaming = np.flatnonzero(only & (lengths == 1))
    aliases = program.rule_head[renaming]
    literal[aliases] = program.rule_body[program.rule_start[renaming]]
    literal[program.rule_head[lengths == 0]] = TRUE
    # Each pass doubles the length of the chains followed. A loop ends on an atom that is false.
    for _ in range(len(aliases).bit_length()):
        literal[aliases] = translate(literal, literal[aliases])
    return literal


def _chain(body: Ints, lengths: Ints, first_link: int) -> tuple[Ints, Ints]:
    """Fold long bodies from the left: each rule's last pair, and the bodies of the new atoms."""
    start = offsets(lengths)
    link_start = offsets(np.maximum(lengths - 2, 0))
    rule = np.repeat(np.arange(len(lengths)), np.diff(link_start))
    link = np.arange(len(rule))
    place = link - link_start[rule]
    earlier = np.where(place == 0, body[start[rule]], first_link + link - 1)
    links = np.column_stack([earlier, body[start[rule] + place + 1]])

    pairs = np.full((len(lengths), 2), TRUE, np.int32)
    pairs[lengths > 0, 0] = body[start[:-1][lengths > 0]]
    pairs[lengths > 1, 1] = body[start[1:][lengths > 1] - 1]
    pairs[lengths > 2, 0] = first_link + link_start[1:][lengths > 2] - 1
    return pairs, links

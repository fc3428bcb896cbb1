"""Seeded programs without recursion, in all the ways that people write a network's tables."""

import random

from scproblog.program.builder import ProgramBuilder

_ROWS = [(0.2, 0.5), (0.5, 0.5), (0.3, 0.0), (1e-20, 0.999), (0.25, 0.25, 0.5)]
_CHANCES = [0.0, 1e-20, 0.1, 0.5, 0.7, 1.0]


def random_disguise(seed, most_worlds=1500, most_choices=5):
    """A program, and literals of it to ask about. The last is defined by cases."""
    rng, builder = random.Random(seed), ProgramBuilder()
    worlds, choices, sources = 1, 0, []

    def source(count, decided):
        nonlocal worlds, choices
        if decided and choices + count <= most_choices:
            nodes = [builder.choice(f"d{choices + number}") for number in range(count)]
            choices += count
        elif worlds * (count + 1) <= most_worlds or not sources:
            row = rng.choice(
                [row for row in _ROWS if len(row) == count] or [[rng.choice(_CHANCES)]]
            )
            nodes = [builder.coin(chance) for chance in row]
            worlds *= count + 1
        else:
            return rng.choices(sources, k=count)
        if count > 1:
            builder.exclusive(nodes)
        sources.extend(nodes)
        return nodes

    def signed(nodes):
        return [node * rng.choice([1, 1, -1]) for node in nodes]

    def condition():
        body = signed(rng.sample(known, rng.randint(0, min(3, len(known)))))
        return [builder.define([body])] if rng.random() < 0.4 else body

    known = [*source(1, True), *source(rng.choice([1, 2, 3]), rng.random() < 0.3)]
    for _ in range(rng.randint(2, 5)):
        heads = [builder.atom() for _ in range(rng.choice([1, 1, 2, 2, 3]))]
        decided, parent = rng.random() < 0.4, rng.choice(known)
        rows = [[parent], [-parent]] if rng.random() < 0.6 else [condition() for _ in range(2)]
        for row in rows:
            for head, node in zip(heads, source(len(heads), decided), strict=True):
                builder.rule(head, [*row, node * rng.choice([1] * 9 + [-1])])
        if rng.random() < 0.4:
            extra = rng.choice([[], heads[:-1], source(1, not decided), signed(sources[-1:])])
            builder.rule(heads[-1], [*condition(), *extra])
        known += heads
        if rng.random() < 0.4:
            known.append(builder.define([condition() for _ in range(rng.randint(0, 3))]))
    tested = rng.sample(known, min(len(known), 5))
    known.append(builder.define([signed(tested) for _ in range(rng.randint(1, 4))]))
    return builder.build(), known

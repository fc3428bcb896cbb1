"""Random programs with every planners' construct, against an evaluator that never grounds."""

import itertools
import operator
import random
from fractions import Fraction

import numpy as np
import pytest
from support.groundings import strategy_values
from support.worlds import tail_mean

from scproblog.program.problem import Tail

RELATIONS = {"<": "lt", "=<": "le", ">": "gt", ">=": "ge", "=:=": "eq", "=\\=": "ne"}
WEIGHTS = ["1", "1", "2", "-1", "0.1", "0.2", "-0.3", "1/2"]
START = """0.3::a. 0.6::b. ?::d. ?::n(0..2). k ~ binomial(2, 0.5).
    u ~ uniform(0, 1) :- a. u ~ uniform(-1, 1) :- \\+a, d."""
# Every threshold on u is a multiple of 0.1, so the middles of such cells stand for all its values.
MIDDLES = [Fraction(2 * cell + 1, 20) for cell in range(-10, 10)]


def worlds(d, n):
    for a, b, k, u in itertools.product([True, False], [True, False], range(3), MIDDLES):
        chance = (0.3 if a else 0.7) * (0.6 if b else 0.4) * (0.5 if k == 1 else 0.25) / 20
        atoms = {"a": a, "b": b, "d": d, "n(0)": n == 0, "n(2)": n == 2}
        yield chance, atoms | {"k": k, "u": abs(u) if a else u if d else None}


class Program:
    """Writes a program, and beside each piece the function that evaluates it in a world."""

    def __init__(self, seed):
        self.rng, self.atoms, self.rules = random.Random(seed), ["a", "b", "d", "n(0)", "n(2)"], {}
        self.lines = [START]
        for name in "pqr":
            text, self.rules[name] = self.body()
            self.lines.append(f"{name} :- {text}.")
            self.atoms.append(name)
        self.maximize = self.rng.random() < 0.5
        text, self.objective = self.block(not self.maximize)
        self.lines.append(f"#{'maximize' if self.maximize else 'minimize'} {text}.")
        text, self.limited = self.block(True)
        self.lines.append(f"cap(1.234). cap(5). {text} Cap :- cap(Cap).")
        text, self.forbidden = self.body()
        self.lines.append(f":- n(1), {text}.")

    def elements(self):
        terms = [
            (self.rng.choice(["", "\\+"]), self.rng.choice(self.atoms), self.rng.choice(WEIGHTS))
            for _ in range(self.rng.randint(1, 4))
        ]
        texts = [f"{sign}{atom} => {weight}" for sign, atom, weight in terms]
        exact = [(bool(sign), atom, Fraction(weight)) for sign, atom, weight in terms]
        return texts, lambda world: sum(w for sign, atom, w in exact if world[atom] != sign)

    def side(self, kinds):
        kind = self.rng.choice(kinds)
        if kind in "ku":
            return kind, operator.itemgetter(kind)
        if kind == "number":
            number = self.rng.choice(["0", "0.3", "1"])
            return number, lambda world: Fraction(number)
        texts, total = self.elements()
        text = f"#sum {{ {'. '.join(texts)} }}"
        return (text, total) if kind == "sum" else (f"abs({text})", lambda w: abs(total(w)))

    def body(self):
        sides = [self.side(["sum", "sum", "abs", "k", "u"]), self.side(["sum", "number"])]
        (left, first), (right, second) = self.rng.sample(sides, 2)
        symbol, negated = self.rng.choice(list(RELATIONS)), self.rng.random() < 0.2

        def holds(world):
            values = first(world), second(world)
            return negated != (None not in values and getattr(operator, RELATIONS[symbol])(*values))

        return "\\+ " * negated + f"{left} {symbol} {right}", holds

    def block(self, highest):
        kind, groups = self.rng.choice(["", "cvar", "worst"]), [self.elements() for _ in range(2)]
        elements = [f"{text} :- G = {g}." for g, (texts, _) in enumerate(groups) for text in texts]
        front = {"": "", "cvar": "cvar(0.75)", "worst": "max(G)" if highest else "min(G)"}[kind]

        def value(chances, states):
            totals = np.array([[float(total(world)) for world in states] for _, total in groups])
            if kind == "cvar":
                return tail_mean(totals.sum(axis=0), chances, Tail(0.75, highest))
            return (sum if not kind else max if highest else min)(totals @ chances)

        return f"{front} {{ {' '.join(elements)} }}", value

    def values(self):
        for d, n in itertools.product([False, True], range(3)):
            chances, states = zip(*worlds(d, n), strict=True)
            for world, (name, holds) in itertools.product(states, self.rules.items()):
                world[name] = holds(world)
            allowed = n != 1 or not any(map(self.forbidden, states))
            if allowed and self.limited(np.array(chances), states) <= 1.234:
                yield frozenset([f"n({n})", *"d" * d]), self.objective(np.array(chances), states)


@pytest.mark.parametrize("seed", range(20))
def test_every_strategy_has_the_right_value(seed, ground):
    program = Program(seed)
    text = "\n".join(program.lines)
    assert strategy_values(ground(text)) == pytest.approx(dict(program.values()), abs=1e-12), text

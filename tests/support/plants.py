"""Planners' models: machines that share a crew, a budget and the weather; and suppliers."""

import random

from scproblog.program.builder import ProgramBuilder
from scproblog.program.problem import Constraint, Problem, WeightedSum


def random_plant(seed, machines=3, rare=False):
    """Four choices a machine. With `rare`, failures are down to 1e-25 and penalties up to 1e18."""
    rng, builder = random.Random(seed), ProgramBuilder()

    def coin():
        return builder.coin(10 ** -rng.uniform(2, 12) if rare else rng.choice([0.1, 0.3, 0.5, 0.8]))

    storm, levels, spares, stops = coin(), [], [], []
    for machine in range(machines):
        upkeep = [builder.choice(f"upkeep({machine},{level})") for level in range(3)]
        builder.exclusive(upkeep)
        spare = builder.choice(f"spare({machine})")
        worn = builder.define([*([level, coin()] for level in upkeep), [storm, coin()]])
        stops.append(builder.define([[worn, -spare], [worn, coin()]]))
        levels += upkeep
        spares.append(spare)
    outage = builder.define([[stop] for stop in stops])
    program = builder.build()

    def priced(literals, prices):
        return [(literal, rng.choice(prices)) for literal in literals]

    size = 10 ** rng.randint(0, 18) if rare else 10
    losses = priced(stops, [size, 2 * size, 3.5 * size])
    costs = priced(levels + spares, rng.choice([[0, 1, 2, 3], [0.1, 0.25, 1.5], [0.7, 2**0.5]]))
    risk = 10 ** -rng.uniform(3, 16) if rare else rng.uniform(0.2, 0.9)
    pool = [
        Constraint("budget", WeightedSum.of(costs), upper=rng.uniform(0.5, 2) * machines),
        Constraint("crew", WeightedSum.of(priced(spares + levels[2::3], [1])), upper=machines - 1),
        Constraint("store", WeightedSum.of(priced(spares, [1, 2])), lower=1, upper=3),
        Constraint("own", WeightedSum.of([(stops[0], 1)]), upper=risk),
        Constraint("stops", WeightedSum.of(priced(stops, [1])), upper=risk),
        Constraint("outage", WeightedSum.of([(outage, 1)]), upper=risk),
    ]
    objective = rng.choice([losses, costs, losses + costs, losses + costs, [(outage, 1)]])
    constraints = tuple(rng.sample(pool, rng.randint(1, 3)))
    return Problem(program, WeightedSum.of(objective), False, constraints)


def suppliers(count):
    """The cheapest suppliers who deliver a third of all that there is, 95 times in 100."""
    builder, amounts = ProgramBuilder(), [7 + 13 * index % 31 for index in range(count)]
    orders = [builder.choice(f"buy({index})") for index in range(count)]
    delivers = [builder.define([[buy, builder.coin(0.8 + buy % 7 / 40)]]) for buy in orders]
    enough = builder.at_least(delivers, amounts, sum(amounts) // 3)
    costs = WeightedSum.of((buy, size + buy % 5) for buy, size in zip(orders, amounts, strict=True))
    chance = Constraint("enough", WeightedSum.of([(enough, 1)]), lower=0.95)
    return Problem(builder.build(), costs, False, (chance,))

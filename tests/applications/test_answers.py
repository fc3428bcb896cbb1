"""Each application against brute force on the network itself, and against its own program."""

import itertools
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from scproblog import Model
from scproblog.applications import GridReliability, TheoryCompression, ViralMarketing
from scproblog.applications.compression import from_few_origins

NAMES = ["NA", "007", "7", "Zoë O'Neil", "a).b %\\", '=1+1 -> "x"']


def random_edges(random, **columns):
    """A ring with one chord, each edge pointing either way."""
    ring = random.permutation(NAMES).tolist()
    ends = [*zip(ring, ring[1:] + ring[:1], strict=True), (ring[0], ring[3])]
    ends = [pair[:: random.choice([1, -1])] for pair in ends]
    return pd.DataFrame(ends, columns=["source", "target"]).assign(**columns)


def chances(random, count=7):
    return random.choice([0, 1e-5, 0.2, 0.35, 0.5, 0.8, 0.9, 1], count)


def reach(edges, probabilities, seeds, directed):
    """Each node's probability of being reached, when each seed is active with its own chance."""
    total = dict.fromkeys(NAMES, 0.0)
    arcs = [*zip(edges.source, edges.target, strict=True), *(("start", seed) for seed in seeds)]
    sides = [
        [(w, up) for w, up in ((p, 1), (1 - p, 0)) if w] for p in [*probabilities, *seeds.values()]
    ]
    for world in itertools.product(*sides):
        live = [arc for arc, (_, up) in zip(arcs, world, strict=True) if up]
        live += [] if directed else [arc[::-1] for arc in live]
        reached = {"start"}
        while more := {head for tail, head in live if tail in reached} - reached:
            reached |= more
        for node in reached - {"start"}:
            total[node] += math.prod(weight for weight, _ in world)
    return total


def subsets(items):
    return [c for size in range(len(items) + 1) for c in itertools.combinations(items, size)]


def check(application, expected, tmp_path):
    application.write_program(tmp_path / "model.pl")
    result, again = application.solve(), Model.from_file(tmp_path / "model.pl").solve()
    assert result.status == again.status == ("infeasible" if expected is None else "optimal")
    assert result.objective == pytest.approx(expected)
    assert again.objective == pytest.approx(expected)
    assert len(again.decisions) == len(result.decisions)
    return result


@pytest.mark.parametrize("seed", range(4))
def test_marketing(seed, tmp_path):
    random, undirected = np.random.default_rng(seed), seed % 2 == 0
    edges = random_edges(random, probability=chances(random))
    people = pd.DataFrame(
        {
            "node": NAMES,
            "cost": [1, 1, 2, 0.5, 1.5, 1],
            "value": random.choice([-1, 1, 2, 3], 6),
            "eligible": [True, False, True, True, True, False],
            "group": ["Young", "young", "", "", "old", "old"],
            "success": [1, 1, 0.5, 1, 0.7, 1],
        }
    ).set_index("node")
    outcomes, shares = {}, {}
    for chosen in subsets(people.index[people.eligible]):
        seeds = {name: people.success[name] for name in chosen}
        buys = pd.Series(reach(edges, edges.probability, seeds, not undirected))
        outcomes[chosen] = people.cost[list(chosen)].sum(), buys @ people.value, buys[:2].sum()
        shares[chosen] = min(buys[:2].mean(), buys[4:].mean())

    def model(*budget, **bounds):
        return ViralMarketing(edges, *budget, nodes=people, undirected=undirected, **bounds)

    best = max(value for cost, value, young in outcomes.values() if cost <= 2.5 and young <= 0.9)
    result = check(model(2.5, caps={"young": 0.9}), best, tmp_path)
    assert outcomes[tuple(n for n in NAMES if n in result.strategy)][1] == pytest.approx(best)
    cheapest = min((cost for cost, value, _ in outcomes.values() if value >= 4.1), default=None)
    check(model(target=4.1), cheapest, tmp_path)
    check(
        model(2.5, fair=True), max(s for c, s in shares.items() if outcomes[c][0] <= 2.5), tmp_path
    )


@pytest.mark.parametrize("seed", range(2))
def test_the_four_settings_of_compression(seed, tmp_path):
    random, undirected = np.random.default_rng(seed), seed % 2 == 0
    edges = random_edges(random, probability=random.choice([0.3, 0.6, 0.9, 1], 7))
    pairs = edges[["source"]].assign(target=np.roll(edges.target, 1), weight=[1, 1, 2, 1, 1, 3, 1])
    pairs = pd.concat([pairs, pairs[:1]]).assign(wanted=[1, 0, 1, 1, 0, 1, 0, 1])
    outcomes = []
    for kept in subsets(range(7)):
        part = edges.iloc[list(kept)]
        reached = {s: reach(part, part.probability, {s: 1}, not undirected) for s in pairs.source}
        sums = [0, 0]
        for source, target, weight, wanted in pairs.itertuples(index=False):
            sums[wanted] += weight * reached[source][target]
        outcomes.append((len(kept), sums[1], sums[0]))
    target, cap = 0.8 * outcomes[-1][1], 0.7 * outcomes[-1][2] + 0.01

    for bounds, expected in (
        ({"budget": 3}, max(wanted for size, wanted, _ in outcomes if size <= 3)),
        ({"target": target}, min(size for size, wanted, _ in outcomes if wanted >= target)),
        ({"cap": cap}, max((w for _, w, unwanted in outcomes if unwanted <= cap), default=None)),
        (
            {"cap": cap, "most_edges": True},
            max((size for size, _, unwanted in outcomes if unwanted <= cap), default=None),
        ),
    ):
        check(TheoryCompression(edges, pairs, undirected=undirected, **bounds), expected, tmp_path)


@pytest.mark.parametrize("seed", range(2))
def test_grid(seed, tmp_path):
    random = np.random.default_rng(seed)
    before, after = np.sort([chances(random), chances(random)], axis=0)
    lines = random_edges(random, before=before, after=after, cost=random.choice([1, 1.5, 2], 7))
    lines.loc[6, ["source", "target"]] = lines.loc[0, ["source", "target"]]
    lines["name"] = [f"line '{number}'" for number in range(7)]
    nodes = pd.DataFrame(
        {"node": NAMES[:5], "producer": [1, 1, 0, 0, 0], "demand": [None, 1, 2, 2, 5]}
    )
    served = {}
    for chosen in subsets(range(7)):
        if lines.cost[list(chosen)].sum() <= 3:
            survival = np.where(np.isin(range(7), chosen), after, before)
            powered = reach(lines, survival, dict.fromkeys(NAMES[:2], 1), directed=False)
            served[tuple(lines.name[list(chosen)])] = np.dot(
                [0, 1, 2, 2, 5, 0], [*powered.values()]
            )
    result = check(GridReliability(lines, nodes, 3), max(served.values()), tmp_path)
    assert served[result.strategy] == pytest.approx(result.objective)


@pytest.mark.parametrize("steps", [0, 1, 2, None])
@pytest.mark.parametrize("model", ["cascade", "threshold"])
def test_steps_and_thresholds_against_their_definitions(model, steps, tmp_path):
    """With weights in halves, a threshold matters only by the half that it falls in."""
    arcs = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 1)]
    edges = pd.DataFrame(arcs, columns=["source", "target"]).assign(probability=0.5)
    worlds = list(itertools.product([0.5, 1], repeat=len(arcs)))
    values = []
    for seed in range(4):
        reached = 0
        for world in worlds:
            buyers = {seed}
            for _ in range(4 if steps is None else steps):
                tried = [(arc, head) for arc, (tail, head) in enumerate(arcs) if tail in buyers]
                heads = [head for _, head in tried]
                if model == "cascade":
                    buyers |= {head for arc, head in tried if world[arc] == 1}
                else:
                    buyers |= {head for head in heads if heads.count(head) / 2 >= world[head]}
            reached += len(buyers)
        values.append(reached / len(worlds))
    campaign = ViralMarketing(edges, 1, model=model, steps=steps)
    check(campaign, max(values), tmp_path)
    assert campaign.evaluate([2]).objective == pytest.approx(values[2])


def test_fixed_and_in_degree_probabilities(tmp_path):
    star = nx.star_graph(3)
    assert ViralMarketing(star, 1, probability=0.5, success=0.8).solve().objective == pytest.approx(
        2
    )
    by_degree = ViralMarketing(star, 1, probability="in-degree")
    assert check(by_degree, 4, tmp_path).strategy == ("0",)
    assert by_degree.model.evaluate(["1"]).objective == pytest.approx(1 + 3 * (1 / 3))


def test_pairs_are_turned_towards_few_origins():
    first, second = np.array([1, 2, 3, 0, 5, 6]), np.array([0, 0, 0, 4, 7, 7])
    origins, goals = from_few_origins(first, second)
    assert origins.tolist() == [0, 0, 0, 0, 7, 7]
    assert goals.tolist() == [1, 2, 3, 4, 5, 6]

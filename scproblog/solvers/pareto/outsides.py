"""Real outsides of every node, from strategies drawn at random."""

from collections.abc import Callable

import numpy as np

from scproblog.arrays import Bools, Floats, Ints
from scproblog.solvers.pareto import kernels
from scproblog.solvers.pareto.network import Network

SAMPLES = 24
# The chance that a subtree does not take after its parent in how many choices it takes.
CHANGE = 0.15


def sample_masses(
    network: Network,
    context_triples: Callable[[int], Ints],
    columns: Callable[[int], int],
    incumbent: Bools,
) -> list[Floats]:
    """For each node, sample by context: the weight that the sampled strategy gives it."""
    taken = _strategies(network, incumbent)
    insides: list[Floats] = []
    for node in range(network.root + 1):
        if node in network.children:
            heavy, light = (insides[child] for child in network.children[node])
            insides.append(_multiply(heavy, light, network.triples(node), network.size(node)))
        else:
            insides.append(network.leaf_vectors(node)[taken[node]])
    masses = [np.ones((SAMPLES, columns(network.root)))] * (network.root + 1)
    for node in range(network.root - 1, -1, -1):
        parent, sibling = network.above[node]
        triples = context_triples(node)[::-1]
        masses[node] = _multiply(masses[parent], insides[sibling], triples, columns(node))
    return masses


def _strategies(network: Network, incumbent: Bools) -> dict[int, Ints]:
    """By leaf, its option in each sample: whole regions take all, nothing or the incumbent's."""
    random = np.random.default_rng(0)
    style = {network.root: np.arange(SAMPLES) % 3}
    chance = CHANGE * (np.arange(SAMPLES) // 3) / (SAMPLES // 3)
    for node in range(network.root - 1, -1, -1):
        changes = random.random(SAMPLES) < chance
        style[node] = np.where(
            changes, random.integers(3, size=SAMPLES), style[network.above[node][0]]
        )
    options: dict[int, Ints] = {}
    for leaf, choices in network.choices.items():
        own = np.argmax([not incumbent[list(choices)].any(), *incumbent[list(choices)]])
        some = random.integers(len(choices), size=SAMPLES) + 1 if choices else 0
        options[leaf] = np.where(style[leaf] == 0, own, (style[leaf] == 2) * some)
    return options


def _multiply(first: Floats, second: Floats, triples: Ints, size: int) -> Floats:
    kernel = kernels.combine_in_step.for_steps(SAMPLES * triples.shape[1])
    return kernel(first, second, np.ascontiguousarray(triples), size)

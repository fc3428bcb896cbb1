"""Sampling on whole networks: time, memory and quality of each command as a whole process.

Every strategy is valued again by code that shares nothing with scproblog: cynetdiff's forward
simulation for cascades, and SciPy's connected components for theory compression. Beside the runs
stand cynetdiff with CELF (Leskovec et al., KDD 2007), and the union of the most probable paths.
"""

import argparse
import heapq
import re
import tempfile
import time
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from cynetdiff.models import IndependentCascadeModel
from measure import run_command
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from scproblog import write_csv

SEEDS, PAIRS, KEPT_EDGES = 50, 50, 150
CASCADES = {"nethept.csv": (965, 3), "epinions.csv.gz": (12_040, 6)}  # least spread, most seconds
GENERATED_ARCS = (500_000, 5_000_000)
MOST_MEGABYTES = 2000
CHECK_SECONDS, CELF_TRIALS = 6, 200


class Network:
    def __init__(self, path: Path, undirected: bool = False) -> None:
        table = pd.read_csv(path, dtype={"source": str, "target": str}, keep_default_na=False)
        ends, self.names = pd.factorize(pd.concat([table.source, table.target]))
        self.source, self.target = ends.reshape(2, -1)
        self.chance, self.undirected = table.probability.to_numpy(), undirected

    def matrix(self, values: np.ndarray, edges: np.ndarray | slice = slice(None)) -> csr_array:
        size = len(self.names)
        return csr_array((values[edges], (self.source[edges], self.target[edges])), (size, size))

    def cascade_model(self) -> IndependentCascadeModel:
        arcs = self.matrix(self.chance)
        arcs = arcs + arcs.T if self.undirected else arcs
        starts, edges = array("I", arcs.indptr[:-1].tolist()), array("I", arcs.indices.tolist())
        chances = array("f", arcs.data.tolist())
        return IndependentCascadeModel(starts, edges, activation_probs=chances, rng=0)

    def spread(self, seeds: list[str], seconds: float) -> tuple[float, float]:
        """The mean size of the cascades that there is time for, and its standard error."""
        model, sizes = self.cascade_model(), []
        model.set_seeds(self.names.get_indexer(seeds).tolist())
        end = time.perf_counter() + seconds
        while len(sizes) < 10 or time.perf_counter() < end:
            model.reset_model()
            model.advance_until_completion()
            sizes.append(model.get_num_activated_nodes())
        return mean_and_error(sizes)

    def connection(self, kept: np.ndarray, pairs: np.ndarray) -> tuple[float, float]:
        """The expected number of pairs that the kept edges connect, and its standard error."""
        rng, counts = np.random.default_rng(0), []
        ends = np.concatenate([self.source[kept], self.target[kept], *pairs.T])
        nodes, local = np.unique(ends, return_inverse=True)
        # Worlds are disjoint copies of the network, so that one call labels many of them.
        copies = local + len(nodes) * np.arange(10_000)[:, None]
        source, target, first, second = np.split(
            copies, np.cumsum([len(kept)] * 2 + [len(pairs)]), 1
        )
        for _ in range(10):
            live = rng.random(source.shape) < self.chance[kept]
            graph = (np.ones(live.sum()), (source[live], target[live]))
            _, label = connected_components(csr_array(graph, (copies.max() + 1,) * 2), False)
            counts.extend((label[first] == label[second]).sum(axis=1))
        return mean_and_error(counts)

    def edges_named(self, strategy: list[str]) -> np.ndarray:
        position = {
            f"{self.names[source]} -- {self.names[target]}": edge
            for edge, (source, target) in enumerate(zip(self.source, self.target, strict=True))
        }
        return np.array([position[name] for name in strategy])


def mean_and_error(values: list[int]) -> tuple[float, float]:
    return float(np.mean(values)), float(np.std(values) / np.sqrt(len(values)))


def celf(network: Network) -> list[str]:
    model, seeds = network.cascade_model(), []

    def loss(node: int) -> float:
        return -model.compute_marginal_gains(seeds, [node], CELF_TRIALS)[1]

    heap = sorted((loss(node), node, 0) for node in range(len(network.names)))
    while len(seeds) < SEEDS:
        _, node, known_at = heapq.heappop(heap)
        if known_at == len(seeds):
            seeds.append(node)
        else:
            heapq.heappush(heap, (loss(node), node, len(seeds)))
    return network.names[seeds].tolist()


def most_probable_paths(network: Network, pairs: np.ndarray) -> np.ndarray:
    """Add each pair's most probable path, those with most probability a new edge first."""
    lengths = network.matrix(1e-9 - np.log(network.chance))
    distance, before = dijkstra(lengths, False, pairs[:, 0], return_predecessors=True)
    ends = zip(network.source.tolist(), network.target.tolist(), strict=True)
    edge_between = {frozenset(pair): edge for edge, pair in enumerate(ends)}
    paths, kept = [], set()
    for row, end in enumerate(pairs[:, 1]):
        node, edges = end, set()
        while before[row, node] >= 0:
            edges.add(edge_between[frozenset((node, before[row, node]))])
            node = before[row, node]
        paths.append((np.exp(-distance[row, end]), edges))
    while fitting := [(p, e) for p, e in paths if len(kept) < len(kept | e) <= KEPT_EDGES]:
        kept |= max(fitting, key=lambda path: path[0] / len(path[1] - kept))[1]
    return np.array(sorted(kept))


def generate(arcs: int, path: Path) -> Path:
    """Five arcs a node, from sources of heavy-tailed degree, with probability 1/in-degree."""
    rng, nodes = np.random.default_rng(0), arcs // 5
    source, target = (nodes * rng.random(arcs) ** 2).astype(int), rng.integers(nodes, size=arcs)
    table = pd.DataFrame({"source": source, "target": target})[source != target].drop_duplicates()
    table["probability"] = (1 / table.groupby("target").source.transform("size")).round(6)
    table.to_csv(path, index=False)
    return path


def run(problem: str, arguments: list, most_seconds: float) -> tuple[dict, list[str]]:
    """The row of one command, and its strategy."""
    done = run_command(arguments, max(30, 2 * most_seconds))
    answer = done.answer or {}
    low, high = (answer.get("estimate") or {}).get("interval", (None, None))
    row = {
        "problem": problem,
        "method": "scproblog",
        "seconds": done.seconds,
        "most_seconds": most_seconds,
        "peak_mb": done.peak_mb,
        "status": answer.get("status", "no answer"),
        "objective": answer.get("objective"),
        "low": low,
        "high": high,
        "bound": answer.get("bound"),
    }
    return row, answer.get("strategy") or []


def checked(row: dict, check: tuple[float, float], least: float | None = None) -> dict:
    return row | {"checked": check[0], "check_error": check[1], "least": least}


def cascade(path: Path, least: float, most_seconds: float, extra: list) -> Iterator[dict]:
    arguments = ["viral-marketing", path, "--budget", SEEDS, *extra]
    row, seeds = run(path.name, arguments, most_seconds)
    yield checked(row, Network(path).spread(seeds, CHECK_SECONDS), least)


def cascade_by_celf(path: Path) -> Iterator[dict]:
    start, network = time.perf_counter(), Network(path)
    seeds = celf(network)
    row = {"problem": path.name, "method": "cynetdiff CELF", "seconds": time.perf_counter() - start}
    yield checked(row, network.spread(seeds, CHECK_SECONDS / 2))


def compression(path: Path, scratch: Path, extra: list) -> Iterator[dict]:
    network = Network(path)
    pairs = np.random.default_rng(0).choice(len(network.names), (PAIRS, 2), replace=False)
    named = pd.DataFrame(network.names.to_numpy()[pairs], columns=["source", "target"])
    named.to_csv(scratch / "pairs.csv", index=False)
    baseline = network.connection(most_probable_paths(network, pairs), pairs)
    yield checked({"problem": path.name, "method": "most probable paths"}, baseline)
    arguments = ["theory-compression", path, "--pairs", scratch / "pairs.csv", "--undirected"]
    row, kept = run(path.name, [*arguments, "--budget", KEPT_EDGES, *extra], 30)
    yield checked(row, network.connection(network.edges_named(kept), pairs), baseline[0])


def indexed(folder: Path, entry: tuple) -> Iterator[dict]:
    path = folder / entry.edges
    arguments = [
        entry.problem,
        path,
        "--undirected",
        "--budget",
        entry.budget,
        "--solver",
        "sample",
    ]
    network = Network(path, undirected=True)
    if pd.isna(entry.pairs):
        row, seeds = run(entry.edges, arguments, 5)
        check = network.spread(seeds, 0.5)
    else:
        row, kept = run(entry.edges, [*arguments, "--pairs", folder / entry.pairs], 5)
        pairs = pd.read_csv(folder / entry.pairs)[["source", "target"]]
        pairs = pairs.apply(network.names.get_indexer).to_numpy()
        check = network.connection(network.edges_named(kept), pairs)
    yield checked(row, check, 0.99 * entry.optimum)


def measure_all(folder: Path, only: str, extra: list, scratch: Path) -> Iterator[dict]:
    """Each job is a generator, so it runs only if its name is asked for."""

    def generated(arcs: int) -> Iterator[dict]:
        yield from cascade(generate(arcs, scratch / f"generated-{arcs}.csv"), 0, 60, extra)

    index = pd.read_csv(folder / "index.csv").dropna(subset="optimum")
    for problem in index.drop_duplicates("problem").itertuples():
        list(indexed(folder, problem))  # fills Numba's cache
    jobs = {entry.edges: indexed(folder, entry) for entry in index.itertuples()}
    jobs |= {name: cascade(folder / name, *target, extra) for name, target in CASCADES.items()}
    jobs["celf"] = cascade_by_celf(folder / "nethept.csv")
    jobs["krogan-core.csv"] = compression(folder / "krogan-core.csv", scratch, extra)
    jobs |= {f"generated-{arcs}": generated(arcs) for arcs in GENERATED_ARCS}
    for name, rows in jobs.items():
        if re.search(only, name):
            yield from rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the networks, with their index.csv")
    parser.add_argument("--only", default="", metavar="PATTERN", help="the problems to run")
    parser.add_argument("--solver", default="auto", help="for the large networks")
    parser.add_argument("--output", default="results/large_networks.csv")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        extra = ["--solver", arguments.solver]
        runs = pd.DataFrame(measure_all(arguments.folder, arguments.only, extra, Path(scratch)))
    ours = runs[runs.method == "scproblog"]
    in_limits = (ours.seconds <= ours.most_seconds) & (ours.peak_mb < MOST_MEGABYTES)
    runs["met"] = in_limits & (ours.status == "feasible") & (ours.checked >= ours.least)
    write_csv(runs, arguments.output)
    print(runs.drop(columns=["status", "low", "high"]).round(3).to_string(index=False))
    print(f"{runs.met.sum()} of {len(ours)} targets met")


if __name__ == "__main__":
    main()

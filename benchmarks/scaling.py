"""How the time grows with the size of generated networks of a fixed width.

The smaller sizes are about the standard benchmark's, and the largest is ten times its largest.
"""

import argparse
import random
import re
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from measure import run_command

from scproblog import write_csv

Edges = list[tuple[int, int]]

MARKETING = """
?::marketed(P) :- person(P).
0.2::convinced(_).
buys(X) :- marketed(X), convinced(X).
buys(X) :- trusts(X, Y), buys(Y).
query(buys(P)) :- person(P).
"""
GRID = """
?::strengthen(X, Y) :- line(X, Y).
0.4::up(X, Y) :- line(X, Y).
0.8::up(X, Y) :- line(X, Y), strengthen(X, Y).
powered(X) :- plant(X).
powered(X) :- up(X, Y), powered(Y).
powered(Y) :- up(X, Y), powered(X).
query(powered(X)) :- consumer(X).
"""


def ladder(nodes: int, rng: random.Random) -> Edges:
    return lattice(nodes, rng, width=2)


def lattice(nodes: int, rng: random.Random, width: int = 3) -> Edges:
    across = [(node, node - 1) for node in range(nodes) if node % width]
    return across + [(node, node - width) for node in range(width, nodes)]


def tree_with_chords(nodes: int, rng: random.Random) -> Edges:
    """One node in five is also tied to its grandparent."""
    parent = [rng.randrange(max(0, node - 8), node) if node else 0 for node in range(nodes)]
    chords = [(n, parent[parent[n]]) for n in range(nodes) if parent[n] and rng.random() < 0.2]
    return [(node, parent[node]) for node in range(1, nodes)] + chords


def small_world(nodes: int, rng: random.Random) -> Edges:
    """A ring with short cuts of up to five steps, and one across it."""
    cuts = [(n, (n + rng.randint(2, 5)) % nodes) for n in range(nodes) if rng.random() < 0.2]
    return [(node, (node + 1) % nodes) for node in range(nodes)] + cuts + [(0, nodes // 2)]


def marketing(nodes: int, edges: Edges, rng: random.Random) -> tuple[str, int]:
    arcs = [*edges, *((b, a) for a, b in edges)]
    facts = [f"{rng.choice([0.1, 0.19, 0.271])}::trusts({a}, {b})." for a, b in arcs]
    return "\n".join([*facts, *(f"person({n})." for n in range(nodes)), MARKETING]), nodes // 3


def grid(nodes: int, edges: Edges, rng: random.Random) -> tuple[str, int]:
    plants = rng.sample(range(nodes), nodes // 12)
    facts = [f"{'plant' if node in plants else 'consumer'}({node})." for node in range(nodes)]
    return "\n".join([*facts, *(f"line({a}, {b})." for a, b in edges), GRID]), len(edges) // 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time-limit", type=float, default=60)
    parser.add_argument("--output", default="results/scaling.csv")
    parser.add_argument(
        "--only", default="", help="a regular expression, such as grid-lattice-100$"
    )
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "program.pl")
        for problem, sizes in ((marketing, (30, 100, 300)), (grid, (100, 300, 1000))):
            for shape, nodes in product((ladder, lattice, tree_with_chords, small_world), sizes):
                if not re.search(arguments.only, f"{problem.__name__}-{shape.__name__}-{nodes}"):
                    continue
                rng = random.Random(nodes)
                text, budget = problem(nodes, shape(nodes, rng), rng)
                path.write_text(text)
                limit = ["--time-limit", arguments.time_limit]
                run = run_command(["solve", path, "--budget", budget, *limit], 600)
                answer = run.answer or {}
                rows.append(
                    {"problem": problem.__name__, "shape": shape.__name__, "nodes": nodes}
                    | {key: answer.get(key) for key in ("status", "gap", "solver")}
                    | {"seconds": round(run.seconds, 2), "megabytes": round(run.peak_mb)}
                )
                print(*rows[-1].values(), flush=True)
                write_csv(pd.DataFrame(rows), arguments.output)
    runs = pd.DataFrame(rows)
    for name, proved in runs[runs.status == "optimal"].groupby(["problem", "shape"], sort=False):
        if len(proved) > 1:
            slope = np.polyfit(np.log(proved.nodes), np.log(proved.seconds), 1)[0]
            print(*name, f"time to a proof grows as size^{slope:.1f}")


if __name__ == "__main__":
    main()

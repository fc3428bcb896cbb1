"""Whole-process time and memory of the applications on real networks.

Each problem of the folder's index.csv is to be proved within 5 s, or 120 s if it lists no optimum.
The four settings of theory compression, with every third pair unwanted, are to be proved within
60 s. Their thresholds bind by construction: the budget is the index's, and the target and the cap
are half of what the wanted and the unwanted pairs sum to when every edge is kept.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from scproblog import run_batch, write_csv
from scproblog.applications import TheoryCompression

WITH_OPTIMUM_SECONDS, WITHOUT_OPTIMUM_SECONDS, SETTING_SECONDS = 5, 120, 60
MOST_MEGABYTES = 4000
SETTING_NETWORKS = ("yeast-36.csv", "yeast-78.csv", "yeast-84.csv")
SUMMARY = [
    "network",
    "setting",
    "status",
    "objective",
    "solver",
    "wall_seconds",
    "peak_megabytes",
    "met",
]


def indexed_problems(index: pd.DataFrame, folder: Path) -> Iterator[dict]:
    for row in index.itertuples():
        yield {
            "network": row.edges,
            "setting": "index",
            "command": row.problem,
            "edges": folder / row.edges,
            "pairs": None if pd.isna(row.pairs) else folder / row.pairs,
            "budget": row.budget,
            "optimum": row.optimum,
            "time_limit": WITHOUT_OPTIMUM_SECONDS if pd.isna(row.optimum) else WITH_OPTIMUM_SECONDS,
        }


def four_settings(index: pd.DataFrame, folder: Path, scratch: Path) -> Iterator[dict]:
    for row in index[index.edges.isin(SETTING_NETWORKS)].itertuples():
        pairs = pd.read_csv(folder / row.pairs)
        pairs["wanted"] = np.arange(len(pairs)) % 3 != 2
        pairs.to_csv(scratch / row.pairs, index=False)
        whole = TheoryCompression(folder / row.edges, pairs, undirected=True, cap=len(pairs))
        everything = whole.model.evaluate(whole.decisions, exact=True)
        target, cap = everything.objective / 2, everything.constraints["cap"].value / 2
        for setting, bounds in {
            "most wanted": {"budget": row.budget},
            "fewest edges": {"target": round(target, 6)},
            "most wanted, capped": {"cap": round(cap, 6)},
            "most edges, capped": {"cap": round(cap, 6), "most_edges": "yes"},
        }.items():
            yield {
                "network": row.edges,
                "setting": setting,
                "command": row.problem,
                "edges": folder / row.edges,
                "pairs": scratch / row.pairs,
                "time_limit": SETTING_SECONDS,
                **bounds,
            }


def measure(folder: Path, only: str, most_seconds: float) -> pd.DataFrame:
    index = pd.read_csv(folder / "index.csv")
    index = index[index.edges.str.contains(only)]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        listed = pd.DataFrame(
            [*indexed_problems(index, folder), *four_settings(index, folder, scratch)]
        )
        listed["time_limit"] = listed.time_limit.clip(upper=most_seconds)
        listed.to_csv(scratch / "list.csv", index=False)
        runs = run_batch(scratch / "list.csv", scratch / "runs.csv", jobs=1, undirected=True)
    agrees = runs.optimum.isna() | np.isclose(runs.objective, runs.optimum, rtol=1e-6)
    in_limits = (runs.wall_seconds <= runs.time_limit) & (runs.peak_megabytes < MOST_MEGABYTES)
    runs["met"] = (runs.status == "optimal") & agrees & in_limits
    return runs.drop(columns=["list_line", "edges", "pairs", "arguments", "strategy", "job_key"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the networks, with their index.csv")
    parser.add_argument("--only", default="", metavar="PATTERN", help="the networks to run")
    parser.add_argument("--most-seconds", type=float, default=120, help="cut the time limits short")
    parser.add_argument("--output", default="results/applications.csv")
    arguments = parser.parse_args()
    runs = measure(arguments.folder.resolve(), arguments.only, arguments.most_seconds)
    write_csv(runs, arguments.output)
    print(runs[SUMMARY].to_string(index=False))
    print(f"{runs.met.sum()} of {len(runs)} targets met")


if __name__ == "__main__":
    main()

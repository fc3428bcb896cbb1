"""The standard benchmark, each run a whole process.

Parts:
  default   every instance with no option but its budget
  compile   every instance ground and compiled on the unconstrained vtree, and nothing solved
  solvers   the sample under each solver and minimiser, beside the authors' pipelines
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from scproblog import run_batch, write_csv

DEFAULT_SECONDS, SAMPLE_SECONDS = 60, 20
COMPILE_SECONDS = {"facebook": 2, "high-voltage": 4}
# HiGHS cannot take the products that the library's own minimiser leaves.
SETTINGS = [
    "auto/smp",
    "pareto/smp",
    "bnb/smp",
    "highs/smp",
    "highs/none",
    "gurobi/smp",
    "scip/smp",
    "scip/default",
    "cpsat/smp",
]
KEPT = "instance|set|budget|optimum|status|objective|bound|solver|wall_|peak_|size_|seconds_"


def run(listed: pd.DataFrame, jobs: int) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        listed.to_csv(Path(scratch, "list.csv"), index=False)
        runs = run_batch(Path(scratch, "list.csv"), Path(scratch, "runs.csv"), jobs=jobs)
    runs["proved"] = (runs.status == "optimal") & (runs.wall_seconds <= runs.time_limit)
    runs["differs"] = runs.proved & ((runs.objective - runs.optimum).abs() > 1e-6 * runs.optimum)
    return runs.filter(regex=f"^({KEPT}|proved|differs)").dropna(axis=1, how="all")


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values.dropna()).mean()))


def summarise_sets(runs: pd.DataFrame, *counted: str) -> None:
    summary = runs.groupby("set").agg(
        instances=("proved", "size"),
        **{column: (column, "sum") for column in counted},
        median=("wall_seconds", "median"),
        mean=("wall_seconds", "mean"),
        slowest=("wall_seconds", "max"),
        megabytes=("peak_megabytes", "max"),
    )
    print(summary.round(2).to_string())


def default(index: pd.DataFrame, arguments: argparse.Namespace) -> pd.DataFrame:
    runs = run(index.assign(time_limit=DEFAULT_SECONDS), arguments.jobs)
    summarise_sets(runs, "proved", "differs")
    return runs


def compile_only(index: pd.DataFrame, arguments: argparse.Namespace) -> pd.DataFrame:
    """A budget of 0 leaves enumeration one strategy."""
    listed = index.assign(budget=0, solver="enumerate", optimum=np.nan, time_limit=DEFAULT_SECONDS)
    runs = run(listed, arguments.jobs)
    in_time = runs.proved & (runs.wall_seconds <= runs["set"].map(COMPILE_SECONDS))
    summarise_sets(runs.assign(in_time=in_time), "in_time")
    return runs


def solvers(index: pd.DataFrame, arguments: argparse.Namespace) -> pd.DataFrame:
    settings = pd.DataFrame([[each, *each.split("/")] for each in arguments.settings])
    settings.columns = ["setting", "solver", "minimize"]
    listed = settings.merge(index[index["sample"] == "yes"], how="cross")
    runs = run(listed.assign(time_limit=SAMPLE_SECONDS), arguments.jobs)
    peers = pd.read_csv(arguments.folder / "peers.csv").set_index("file")
    summarise_solvers(runs, peers)
    return runs


def summarise_solvers(runs: pd.DataFrame, peers: pd.DataFrame) -> None:
    stages = runs.reindex(columns=["seconds_compile", "seconds_minimize", "size_columns"])
    runs = runs.assign(
        refused=runs.status == "error",
        compiling=stages[["seconds_compile", "seconds_minimize"]].sum(axis=1),
        columns=stages.size_columns,
        of_peers=stages.size_columns / runs.instance.map(peers.mip_columns),
    )
    summary = runs.groupby("setting", sort=False).agg(
        proved=("proved", "sum"),
        refused=("refused", "sum"),
        differs=("differs", "sum"),
        median=("wall_seconds", "median"),
        total=("wall_seconds", "sum"),
        compiling=("compiling", "sum"),
        solving=("seconds_solve", "sum"),
        columns=("columns", geometric_mean),
        of_peers=("of_peers", geometric_mean),
        megabytes=("peak_megabytes", "max"),
    )
    print(summary.round(2).to_string())
    for column in ("mip_seconds", "scmd_seconds"):
        print(f"authors' {column}: {(peers[column] <= SAMPLE_SECONDS).sum()} proved in time")
    seconds = runs[runs.proved].pivot(index="instance", columns="setting", values="wall_seconds")
    if "auto/smp" in seconds:
        best = seconds.drop(columns="auto/smp").min(axis=1)
        slow = seconds.index[~(seconds["auto/smp"] <= 2 * best + 0.5)].tolist()
        print(f"auto over twice the best named solver plus 0.5 s: {slow}")


PARTS = {"default": default, "compile": compile_only, "solvers": solvers}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="the instances, with index.csv and peers.csv")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--settings", nargs="+", default=SETTINGS, metavar="SOLVER/MINIMISER")
    parser.add_argument("--only", default="", metavar="PATTERN", help="the files to run")
    parser.add_argument("--jobs", type=int, default=1, help="processes at once")
    parser.add_argument("--output", type=Path, default=Path("results"), help="a folder")
    arguments = parser.parse_args()
    index = pd.read_csv(arguments.folder / "index.csv")
    index = index[index.file.str.contains(arguments.only)]
    index = index.assign(
        instance=index.file,
        set=index.file.str.split("/").str[0],
        file=[arguments.folder.resolve() / file for file in index.file],
    )
    for part in arguments.parts:
        runs = PARTS[part](index, arguments)
        timings = runs.filter(regex="seconds|megabytes").columns
        write_csv(runs.round(dict.fromkeys(timings, 3)), arguments.output / f"standard_{part}.csv")


if __name__ == "__main__":
    main()

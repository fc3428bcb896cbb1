"""Solvers and minimisers on a made-up power grid.

Run from the root of the project; it writes results/grid_reliability.csv.
"""

from functools import partial
from pathlib import Path

from scproblog import grid_reliability
from scproblog.reports import compare, write_csv

HERE = Path(__file__).parent
SETTINGS = {
    "most demand": [{"budget": budget} for budget in (4, 8, 12)],
    "cheapest works": [{"target": target} for target in (60, 75, 90)],
}

if __name__ == "__main__":
    solve = partial(grid_reliability, HERE / "lines.csv", HERE / "nodes.csv", time_limit=3)
    runs = compare(solve, SETTINGS)
    write_csv(runs, "results/grid_reliability.csv")
    print(
        runs.pivot_table("seconds_total", ["setting", "bounds"], ["asked_solver", "minimize"])
        .round(2)
        .to_string()
    )

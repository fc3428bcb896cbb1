"""Solvers and minimisers on a made-up circle of friends.

Run from the root of the project; it writes results/viral_marketing.csv.
"""

from functools import partial
from pathlib import Path

from scproblog import viral_marketing
from scproblog.reports import compare, write_csv

HERE = Path(__file__).parent
SETTINGS = {
    "most value": [{"budget": budget} for budget in (3, 6)],
    "cheapest campaign": [{"target": target} for target in (6, 10)],
    "most value, few minors": [{"budget": 6, "caps": {"minors": cap}} for cap in (0.4, 0.8)],
}

if __name__ == "__main__":
    solve = partial(
        viral_marketing,
        HERE / "friends.csv",
        nodes=HERE / "people.csv",
        undirected=True,
        time_limit=3,
    )
    runs = compare(solve, SETTINGS)
    write_csv(runs, "results/viral_marketing.csv")
    print(
        runs.pivot_table("seconds_total", ["setting", "bounds"], ["asked_solver", "minimize"])
        .round(2)
        .to_string()
    )

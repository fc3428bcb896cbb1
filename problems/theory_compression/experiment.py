"""The four settings of Latour et al. (CP 2017) on a made-up signalling network.

Run from the root of the project; it writes results/theory_compression.csv.
"""

from functools import partial
from pathlib import Path

from scproblog import theory_compression
from scproblog.reports import compare, write_csv

HERE = Path(__file__).parent
SETTINGS = {
    "most wanted": [{"budget": budget} for budget in (4, 8)],
    "fewest edges": [{"target": target} for target in (2, 3.5)],
    "most wanted, few unwanted": [{"cap": cap} for cap in (0.4, 0.8)],
    "most edges, few unwanted": [{"cap": cap, "most_edges": True} for cap in (0.4, 0.8)],
}

if __name__ == "__main__":
    solve = partial(
        theory_compression,
        HERE / "interactions.csv",
        HERE / "pairs.csv",
        undirected=True,
        time_limit=3,
    )
    runs = compare(solve, SETTINGS)
    write_csv(runs, "results/theory_compression.csv")
    print(
        runs.pivot_table("seconds_total", ["setting", "bounds"], ["asked_solver", "minimize"])
        .round(2)
        .to_string()
    )

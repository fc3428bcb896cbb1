"""Small programs, where start-up is most of the time, each run a whole process.

The rows are two programs beside stock ProbLog, the programs of tests/planning, and one run on an
empty Numba cache. A time is the median of several runs.
"""

import csv
import math
import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import Run, run_command, run_process

ROOT = Path(__file__).parents[1]
TIMEOUT = 60


def timed(name: str, run: Callable[[], Run], repeats: int, right: Callable[[dict], bool]) -> dict:
    runs = [run() for _ in range(repeats)]
    seconds = statistics.median(each.seconds for each in runs)
    correct = all(each.exit_code == 0 and right(each.answer or {}) for each in runs)
    return {"name": name, "seconds": round(seconds, 3), "right": correct}


def command(name: str, *arguments: object, repeats: int = 15, right=lambda answer: True) -> dict:
    return timed(name, lambda: run_command(list(arguments), TIMEOUT), repeats, right)


def planning_rows() -> list[dict]:
    folder = ROOT / "tests/planning"
    expected = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))

    def row(file: str, task: str) -> dict:
        def right(answer: dict) -> bool:
            values = {"objective": answer.get("objective"), **answer["probabilities"]}
            wanted = {
                each["key"]: float(each["value"]) for each in expected if each["file"] == file
            }
            close = all(math.isclose(values[key], wanted[key], rel_tol=2e-6) for key in wanted)
            return close and answer["estimate"] is None

        return command(file, task, folder / file, repeats=3, right=right)

    return [row(*pair) for pair in dict.fromkeys((e["file"], e["command"]) for e in expected)]


def main() -> None:
    alarm, first = ROOT / "problems/alarm.pl", ROOT / "tests/faults/first_run.pl"
    stock = [sys.executable, "-m", "problog", alarm]
    rows = [
        command("infer alarm.pl", "infer", alarm),
        timed("problog alarm.pl", lambda: run_process(stock, TIMEOUT), 15, lambda answer: True),
        command("solve marketing.pl", "solve", ROOT / "problems/marketing.pl", "--budget", 2),
        *planning_rows(),
        command("first_run.pl", "solve", first, repeats=3),
    ]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty
        rows.append(command("first_run.pl, empty cache", "solve", first, repeats=1))
    with (ROOT / "results/small.csv").open("w", newline="") as file:
        for output in (file, sys.stdout):
            writer = csv.DictWriter(output, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()

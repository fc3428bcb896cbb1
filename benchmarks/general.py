"""Exact answers on programs that are not networks, each run a whole process with default options.

Parts:
  index      the folder's index.csv: fault trees, SSAT, expected utility and influence diagrams
  textbook   benchmarks/textbook and the general rows of tests/faults, beside stock ProbLog
  growth     long programs of several shapes, at two sizes
"""

import argparse
import csv
import math
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measure import run_command, run_process

COLUMNS = "set name value expected exact right seconds peer_seconds allowed_seconds peak_mb met"
HERE = Path(__file__).parent
FAULTS = [HERE.parent / f"tests/faults/{n}.pl" for n in ("clubs", "relay", "relay_ev", "rates")]
MEGABYTES, UNKNOWN_SECONDS, STOCK_SECONDS = 4000, 120, 10
# By set, from the peer's seconds.
ALLOWED: dict[str, Callable[[float], float]] = {
    "fault-trees": lambda peer: peer + 0.5,
    "ssat": lambda peer: 20,
    "meu": lambda peer: min(5, peer / 10),
    "diagrams": lambda peer: 3,
}
STOCK = """
import json, sys
from problog import get_evaluatable
from problog.program import PrologFile
answer = get_evaluatable().create_from(PrologFile(sys.argv[1])).evaluate()
print(json.dumps({str(query).replace(" ", ""): value for query, value in answer.items()}))
"""

Runs = Iterator[tuple[str, str, Callable[[], dict]]]  # a set, a name, and how to measure it


def measure(arguments: list, expected: dict | float | None, allowed: float) -> dict:
    """`expected` is the objective or the last query's probability, or all the probabilities."""
    run = run_command(arguments, max(30, 1.5 * allowed))
    answer = run.answer or {}
    found = answer.get("probabilities") or {}
    value = answer["objective"] if "objective" in answer else [None, *found.values()][-1]
    proved = answer.get("status", "optimal") == "optimal"
    row = {"value": value, "exact": value is not None and proved and not answer["estimate"]}
    if isinstance(expected, dict):
        pairs = [(found.get(query, 0), expected.get(query, 0)) for query in {*found, *expected}]
        row["right"] = all(math.isclose(*pair, rel_tol=1e-6, abs_tol=1e-12) for pair in pairs)
    elif expected is not None:
        row["expected"] = expected
        row["right"] = value is not None and math.isclose(value, expected, rel_tol=1e-5)
    in_limits = run.seconds <= allowed and run.peak_mb <= MEGABYTES
    row["met"] = row["exact"] and row.get("right", True) and in_limits
    timings = {"seconds": run.seconds, "allowed_seconds": allowed, "peak_mb": run.peak_mb}
    return row | {key: round(number, 2) for key, number in timings.items()}


def index(folder: Path) -> Runs:
    def run(row: dict) -> dict:
        arguments = [row["command"], folder / row["set"] / row["instance"]]
        if not row["value"]:
            return measure([*arguments, "--time-limit", UNKNOWN_SECONDS], None, UNKNOWN_SECONDS)
        allowed = ALLOWED[row["set"]](float(row["peer_seconds"] or math.inf))
        return row | measure(arguments, float(row["value"]), allowed)

    for row in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        yield row["set"] if row["value"] else "unknown", row["instance"], partial(run, row)


def textbook(folder: Path) -> Runs:
    def run(path: Path) -> dict:
        stock = run_process([sys.executable, "-c", STOCK, path], STOCK_SECONDS)
        row = measure(["infer", path], stock.answer, 2 * stock.seconds + 0.5)
        return row | {"peer_seconds": round(stock.seconds, 2) if stock.answer else None}

    for path in [*FAULTS, *sorted((HERE / "textbook").glob("*.pl"))]:
        yield "textbook", path.name, partial(run, path)


def long_programs(size: int) -> dict[str, tuple[str, float]]:
    """Each with the probability of its last query."""
    rare, often, numbers = 1 / size, 1 - 1 / size, range(size)
    facts = "".join(f"{rare}::f({number}).\n" for number in numbers)
    heads = "; ".join(f"{rare / 2}::h({number})" for number in numbers)
    body = ", ".join(f"\\+f({number})" for number in numbers)
    step = "on(N) :- N > 0, M is N - 1,"
    return {
        "facts": (f"{facts}query(f(_)).", rare),
        "disjunction": (f"{facts}any :- f(_).\nquery(any).", 1 - often**size),
        "heads": (f"{heads}.\nquery(h(_)).", rare / 2),
        "body": (f"{facts}none :- {body}.\nquery(none).", often**size),
        "chain": (f"on(0).\n{often}::{step} on(M).\nquery(on({size})).", often**size),
        "markov": (f"on(0).\n0.9::{step} on(M).\n0.2::{step} \\+on(M).\nquery(on({size})).", 2 / 3),
    }


def growth(folder: Path) -> Runs:
    def run(text: str, value: float, allowed: float) -> dict:
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, "long.pl")).write_text(text)
            return measure(["infer", path], value, allowed)

    for size in (10_000, 100_000):
        for name, (text, value) in long_programs(size).items():
            allowed = 10 if name == "facts" else size / 2_000
            yield "growth", f"{name}-{size}", partial(run, text, value, allowed)


PARTS = {"index": index, "textbook": textbook, "growth": growth}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="the instances, with index.csv")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument(
        "--only",
        default="^(?!unknown)",
        metavar="PATTERN",
        help="the SET/NAME to run; by default all but the slow set 'unknown', which has no values",
    )
    parser.add_argument("--output", type=Path, default=Path("results/general.csv"))
    arguments, columns = parser.parse_args(), COLUMNS.split()
    with open(arguments.output, "w", newline="", buffering=1) as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        for part in arguments.parts:
            for group, name, run in PARTS[part](arguments.folder):
                if re.search(arguments.only, f"{group}/{name}"):
                    writer.writerow(row := run() | {"set": group, "name": name})
                    print(*(row.get(column) for column in columns), flush=True)


if __name__ == "__main__":
    main()

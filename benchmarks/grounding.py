"""Times reading and grounding alone, beside stock ProbLog's, in CPU seconds without imports.

    python benchmarks/grounding.py GENERAL_FOLDER [--only WORD]

The rows are the textbook programs, the largest programs of each public set, and programs of each
shape that must grow linearly, at two sizes.
"""

import argparse
import csv
import gc
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

from scproblog.language import ground_text

HERE = Path(__file__).parent
SIZES = (10_000, 100_000)
LARGEST = 2


def joined(separator: str, pattern: str, size: int) -> str:
    return separator.join(pattern.format(n=n, next=n + 1, size=size) for n in range(size))


def facts(size: int) -> str:
    return joined("\n", "0.001::f({n}).", size)


SHAPES: dict[str, Callable[[int], str]] = {
    "facts": lambda size: f"{facts(size)} q :- f(_). query(q).",
    "disjunction": lambda size: f"{facts(size)} q :- {joined('; ', 'f({n})', size)}. query(q).",
    "body": lambda size: f"{facts(size)} q :- {joined(', ', 'f({n})', size)}. query(q).",
    "heads": lambda size: joined("; ", "1/{size}::h({n})", size) + ". query(h(_)).",
    "chain": lambda size: joined("\n", "0.9::p{next} :- p{n}.", size) + f" p0. query(p{size}).",
}


def programs(folder: Path) -> Iterator[tuple[str, Callable[[], str], bool]]:
    """Each row's name, its text, and whether stock ProbLog is to ground it too."""
    for path in sorted((HERE / "textbook").glob("*.pl")):
        yield f"textbook/{path.name}", path.read_text, True
    for subset in ("fault-trees", "meu", "ssat"):
        paths = sorted((folder / subset).glob("*.pl"), key=lambda path: -path.stat().st_size)
        for path in paths[:LARGEST]:
            yield f"{subset}/{path.name}", path.read_text, subset != "ssat"  # which has blocks
    for name, write in SHAPES.items():
        for size in SIZES:
            yield f"{name} {size}", lambda write=write, size=size: write(size), False


def stock(text: str) -> None:
    from problog.formula import LogicFormula
    from problog.program import PrologString

    LogicFormula.create_from(PrologString(text))


def seconds(ground: Callable[[str], object], text: str) -> float:
    gc.collect()
    start = time.process_time()
    ground(text)
    return round(time.process_time() - start, 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the folder with fault-trees/, meu/ and ssat/")
    parser.add_argument("--only", default="", help="just the rows with this in their names")
    parser.add_argument("--csv", type=Path, default=HERE.parent / "results" / "grounding.csv")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for warm_up in (stock, ground_text):
        warm_up(":- use_module(library(lists)). 0.5::a. b :- a, append([], [], _). query(b).")
    with arguments.csv.open("w", newline="", buffering=1) as file:
        writer = csv.writer(file)
        writer.writerow(["program", "seconds", "problog_seconds"])
        for name, read, compared in programs(arguments.folder):
            if arguments.only in name:
                text = read()
                row = [name, seconds(ground_text, text), seconds(stock, text) if compared else ""]
                writer.writerow(row)
                print(*row, flush=True)


if __name__ == "__main__":
    main()

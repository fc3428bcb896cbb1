"""What all solving commands share: options, progress, reports and exit codes."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scproblog.cli import Exit
from scproblog.files import Family, StrPath, kind_of
from scproblog.files import check_outputs as check_outputs
from scproblog.modelling import Model, Result
from scproblog.modelling.display import printable
from scproblog.modelling.distribution import Distribution
from scproblog.modelling.result import stacked
from scproblog.modelling.source import ProgramText
from scproblog.options import MINIMIZERS, SOLVERS, Options, SampleOptions, SolveOptions
from scproblog.outcome import Status, Stop
from scproblog.runtime.runner import WARM_UP, OnProgress, Progress

if TYPE_CHECKING:
    import pandas as pd

_TABLES = Result.to_frame, Result.decision_frame, Result.probability_frame


def add_program_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a program, or an influence diagram (.bifxml)")
    parser.add_argument("more", nargs="*", metavar="MORE", help="further files of the same program")
    parser.add_argument(
        "--allow-python", action="store_true", help="let the program import and run Python files"
    )


def add_limit_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("limits").add_argument
    add("--time-limit", type=float, metavar="S", help="seconds for all stages (default: none)")
    add(
        "--memory-limit",
        type=float,
        metavar="GB",
        help=f"gigabytes for the solving process (default: {Options.memory_limit:g})",
    )


def add_sampling_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("sampling").add_argument
    add("--exact", action="store_true", help="never fall back on sampling")
    add("--seed", type=int, metavar="N", help=f"the random seed (default: {Options.seed})")
    add(
        "--confidence",
        type=float,
        metavar="C",
        help=f"the level of intervals and bounds (default: {Options.confidence})",
    )


def add_option_arguments(parser: ArgumentParser) -> None:
    """One argument for each field of `Options`."""
    add = parser.add_argument_group("solving").add_argument
    add("--solver", choices=SOLVERS, metavar="NAME", help=f"{', '.join(SOLVERS)} (default: auto)")
    add("--minimize", choices=MINIMIZERS, help="how a MIP's circuit is minimised (default: smp)")
    add(
        "--gap",
        type=float,
        metavar="G",
        help=f"the relative gap that counts as optimal (default: {Options.gap:g})",
    )
    add_limit_arguments(parser)
    add_sampling_arguments(parser)


def add_solving_arguments(parser: ArgumentParser, single: bool = True) -> None:
    """Everything that `solve_and_report` reads; not `single` for a command with many problems."""
    add_option_arguments(parser)
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print one JSON object in place of the summary")
    add("--csv", metavar="OUT", help="write the run as one row")
    add("--decisions-csv", metavar="OUT", help="write one row a decision")
    add("--probabilities-csv", metavar="OUT", help="write one row a query")
    if single:
        add("--top", type=int, metavar="K", help="list the K best strategies")
        add(
            "--distribution",
            nargs="*",
            metavar="OUT",
            help="show how the objective's total varies under the strategy, and write that as a "
            "table (.csv) or a picture (.png, .svg, .pdf)",
        )


def options_of(arguments: Namespace) -> dict[str, Any]:
    """The fields of `Options` that the command was given, and `top`."""
    given = {
        name: getattr(arguments, name, None) for name in (*SolveOptions.__annotations__, "top")
    }
    return {name: value for name, value in given.items() if value is not None}


@contextmanager
def live_progress() -> Iterator[OnProgress | None]:
    """A callback that shows the stage, incumbent and bound; None if there is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    columns = progress.SpinnerColumn(), progress.TimeElapsedColumn(), "{task.description}"
    terminal = console.Console(stderr=True)
    with progress.Progress(*columns, console=terminal, transient=True) as display:
        task = display.add_task("start", total=None)

        def show(state: Progress) -> None:
            values = (("incumbent", state.objective), ("bound", state.bound))
            known = [f"{label} {value:.8g}" for label, value in values if value is not None]
            stage = "compiling kernels (first run only)" if state.stage == WARM_UP else state.stage
            display.update(task, description="  ".join([stage, *known]))

        yield show


def solve_and_report(
    arguments: Namespace,
    solve: Callable[..., Result],
    inputs: Iterable[StrPath | None],
    outputs: Iterable[StrPath | None] = (),
) -> int:
    """Call `solve(progress=..., **options)`, print and write its result, and give the exit code.

    `inputs` are the files that the command reads, and `outputs` those that it writes by itself.
    """
    check_outputs([*csv_paths(arguments), *outputs], inputs)
    with live_progress() as progress:
        result = solve(progress=progress, **options_of(arguments))
    return report(result, arguments)


def csv_paths(arguments: Namespace) -> list[str | None]:
    """The three tables, and then what `--distribution` writes."""
    drawn = getattr(arguments, "distribution", None) or []
    for path in drawn:
        if not _is_table(path):
            from scproblog.figures import check_picture

            check_picture(path)
    return [arguments.csv, arguments.decisions_csv, arguments.probabilities_csv, *drawn]


def report(result: Result, arguments: Namespace) -> int:
    """Print the result, write the files that were asked for, and give the exit code."""
    distribution = None
    try:
        write_tables(arguments, [partial(_table, result, table) for table in _TABLES])
        if distribution := _distribution(result, arguments):
            for path in arguments.distribution:
                _write_distribution(distribution, path)
    finally:  # neither a full disk nor a closed pipe may cost the other copy of the answer
        if arguments.json:
            extra = {"distribution": distribution.to_dict()} if distribution else {}
            print_json(result.to_dict() | extra)
        else:
            print_text(f"{result}\n\n{distribution}" if distribution else str(result))
    if arguments.json and result.status is Status.INFEASIBLE:
        conflict = printable("; ".join(result.conflict) or result.reason)
        print(f"scproblog: infeasible; these cannot all hold: {conflict}", file=sys.stderr)
    return exit_code([result])


def _table(result: Result, table: Callable[[Result], "pd.DataFrame"]) -> "pd.DataFrame":
    ranks = range(1, len(result.top) + 1)
    return stacked(result.top, table, "rank", ranks) if result.top else table(result)


def _distribution(result: Result, arguments: Namespace) -> Distribution | None:
    if arguments.distribution is None or not result.found or result.stop is Stop.INTERRUPTED:
        return None
    given = options_of(arguments)
    options = {name: given[name] for name in given.keys() & SampleOptions.__annotations__}
    return result.distribution(solver="sample" if result.estimate else "auto", **options)


def _write_distribution(distribution: Distribution, path: str) -> None:
    from scproblog.reports import write_csv

    if _is_table(path):
        write_csv(distribution.to_frame(), path)
    else:
        distribution.plot(path)


def _is_table(path: str) -> bool:
    return Path(path).suffix.lower() in (".csv", "")


def write_tables(arguments: Namespace, frames: Sequence[Callable[[], Any]]) -> None:
    spare_loaded_files(arguments, csv_paths(arguments))
    for path, frame in zip(csv_paths(arguments), frames, strict=False):
        if path is not None:
            from scproblog.reports import write_csv

            write_csv(frame(), path)


def spare_loaded_files(arguments: Namespace, outputs: Iterable[StrPath | None]) -> None:
    """Refuse to write what the program has read, also under a name that it computed."""
    text: ProgramText | None = getattr(arguments, "text", None)
    if text and text.grounding:
        check_outputs(outputs, text.grounding.files)


def print_json(data: object) -> None:
    print(json.dumps(data, allow_nan=False))


def print_text(text: str) -> None:
    """Print names in any script, whatever the terminal's encoding."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def exit_code(results: Sequence[Result]) -> int:
    if any(result.stop is Stop.INTERRUPTED for result in results):
        return Exit.INTERRUPTED
    if any(result.found for result in results):
        return Exit.OK
    return Exit.INFEASIBLE if all(r.status is Status.INFEASIBLE for r in results) else Exit.LIMIT


def program_files(arguments: Namespace) -> list[str]:
    return [arguments.file, *getattr(arguments, "more", ())]


def load_model(arguments: Namespace, to_solve: bool = True) -> Model:
    """The model of `add_program_arguments`."""
    kind = kind_of(arguments.file)
    if kind and kind.family is Family.BAYESIAN and not getattr(arguments, "more", ()):
        from scproblog.bayes import read_model

        return read_model(arguments.file, to_solve=to_solve)
    model = Model.from_file(program_files(arguments), arguments.allow_python)
    arguments.text = model.text
    return model

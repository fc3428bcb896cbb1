"""`scproblog solve`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from scproblog.cli import solving
from scproblog.errors import InputError
from scproblog.modelling import Model, Result
from scproblog.modelling.display import printable


def add_arguments(parser: ArgumentParser) -> None:
    solving.add_program_arguments(parser)
    parser.add_argument("--budget", type=int, metavar="K", help="take at most K decisions")
    parser.add_argument(
        "--all-budgets", action="store_true", help="answer for every budget from 0 to K"
    )
    solving.add_solving_arguments(parser)


def run(arguments: Namespace) -> int:
    model = solving.load_model(arguments)
    if arguments.all_budgets:
        return _solve_every_budget(model, arguments)
    solve = partial(model.solve, arguments.budget)
    return solving.solve_and_report(arguments, solve, [arguments.file])


def _solve_every_budget(model: Model, arguments: Namespace) -> int:
    if arguments.budget is None:
        raise InputError("--all-budgets needs the largest budget; add --budget K")
    solving.check_outputs(solving.csv_paths(arguments), [arguments.file])
    with solving.live_progress() as progress:
        options = solving.options_of(arguments)
        results = model.solve_every_budget(arguments.budget, progress=progress, **options)
    tables = Result.to_frame, Result.decision_frame, Result.probability_frame
    try:
        solving.write_tables(arguments, [partial(_stacked, results, table) for table in tables])
    finally:
        if arguments.json:
            each = [{"budget": budget, **one.to_dict()} for budget, one in enumerate(results)]
            solving.print_json({**results[-1].to_dict(), "budgets": each})
        else:
            solving.print_text(f"{results[-1]}\n\n{_curve(results)}")
    return solving.exit_code(results)


def _stacked(results: list[Result], table: Callable[[Result], Any]) -> Any:
    import pandas as pd

    return pd.concat(dict(enumerate(map(table, results))), names=["budget"]).reset_index("budget")


def _curve(results: list[Result]) -> str:
    lines = [f"{'budget':>6}  {'status':<10}  {'objective':>16}  strategy"]
    for budget, result in enumerate(results):
        value = "" if result.objective is None else f"{result.objective:.10g}"
        names = printable(", ".join(result.strategy))
        note = " (estimate)" * (result.estimate is not None)
        lines.append(f"{budget:>6}  {result.status:<10}  {value:>16}{note}  {names}".rstrip())
    return "\n".join(lines)

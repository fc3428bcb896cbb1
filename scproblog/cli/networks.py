"""What the commands on networks share: their arguments, and solving, writing and plotting."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from scproblog import reports
from scproblog.cli import Exit, solving
from scproblog.errors import InputError, ScProbLogError
from scproblog.figures import check_picture

if TYPE_CHECKING:
    from scproblog.applications import Application

Build = Callable[..., "Application"]  # takes the keyword `deadline`


def chance(text: str) -> float:
    return float(text.removesuffix("%")) / 100 if text.endswith("%") else float(text)


def chance_or_rule(text: str) -> float | str:
    if text.lower().replace("-", "").removeprefix("1/") == "indegree":
        return "in-degree"
    try:
        return chance(text)
    except ValueError:
        raise ArgumentTypeError(f"give a number or in-degree, not {text!r}") from None


ARGUMENTS: dict[str, dict[str, Any]] = {
    "budget": {
        "type": float,
        "metavar": "K",
        "help": "the most to spend; a choice costs 1 unless a table says otherwise",
    },
    "target": {"type": float, "metavar": "X", "help": "reach this expected total at least cost"},
    "undirected": {"action": "store_true", "help": "each edge works both ways, with one coin"},
    "nodes": {"metavar": "NODES", "help": "a table of nodes"},
    "pairs": {"metavar": "PAIRS", "help": "a table of source, target[, weight][, wanted]"},
    "probability": {
        "type": chance_or_rule,
        "metavar": "P",
        "help": "a number or in-degree, for all edges",
    },
    "success": {
        "type": chance,
        "metavar": "P",
        "help": "the chance that marketing works (default: 1)",
    },
    "cap": {
        "action": "append",
        "metavar": "[GROUP=]X",
        "help": "the most for a group's expected buyers, or for the unwanted pairs",
    },
    "most_edges": {"action": "store_true", "help": "keep as many edges as the bounds allow"},
}


def add_problem_arguments(parser: ArgumentParser, names: Iterable[str], **changes: Any) -> None:
    """The named `ARGUMENTS`, each with the settings that `changes` gives for it."""
    add = parser.add_argument_group("problem").add_argument
    for name in names:
        add("--" + name.replace("_", "-"), **ARGUMENTS[name] | changes.get(name, {}))


def add_output_arguments(parser: ArgumentParser) -> None:
    solving.add_solving_arguments(parser)
    add = parser.add_argument_group("network output").add_argument
    add("--plot", metavar="OUT", help="draw the network and the strategy (.png, .svg, .pdf)")
    add("--write-program", metavar="OUT", help="write the problem as a program for `solve`")


def inputs_of(arguments: Namespace) -> list[str | None]:
    return [getattr(arguments, name, None) for name in ("file", "nodes", "pairs")]


def cap_value(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"the cap must be a number, not {text!r}") from None


def solve_and_report(arguments: Namespace, build: Build) -> int:
    from scproblog.applications import require_goal, solve_in_time

    goals = [name for name in ("budget", "target", "cap") if name in arguments]
    require_goal(**{f"--{name}": getattr(arguments, name) for name in goals})
    outputs = [*solving.csv_paths(arguments), arguments.plot, arguments.write_program]
    solving.check_outputs(outputs, inputs_of(arguments))
    if arguments.plot:
        check_picture(arguments.plot)
    built = []

    def build_and_keep(**keywords: Any) -> "Application":
        built.append(build(**keywords))
        if arguments.write_program:
            built[0].write_program(arguments.write_program)
        return built[0]

    with solving.live_progress() as progress:
        result = solve_in_time(build_and_keep, progress=progress, **solving.options_of(arguments))
    code = solving.report(result, arguments)
    if arguments.plot and built and code != Exit.INTERRUPTED:
        draw_after_answer(lambda: reports.plot_network(built[0], result, arguments.plot))
    return code


def draw_after_answer(draw: Callable[[], object]) -> None:
    """The answer is out before drawing starts, and a picture that fails does not undo it."""
    sys.stdout.flush()
    try:
        draw()
    except ScProbLogError as error:
        print(f"scproblog: no picture was written: {error}", file=sys.stderr)

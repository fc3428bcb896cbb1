"""`scproblog grid-reliability`."""

from argparse import ArgumentParser, Namespace
from functools import partial

from scproblog.cli import networks

PROBLEM = ("nodes", "budget", "target")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="LINES", help="a table of source, target, before, after[, cost][, name]"
    )
    networks.add_problem_arguments(
        parser, PROBLEM, nodes={"required": True, "help": "a table of node, producer[, demand]"}
    )
    networks.add_output_arguments(parser)


def builder(arguments: Namespace) -> networks.Build:
    from scproblog.applications import GridReliability

    given = {name: getattr(arguments, name) for name in PROBLEM}
    return partial(GridReliability, arguments.file, **given)


def run(arguments: Namespace) -> int:
    return networks.solve_and_report(arguments, builder(arguments))

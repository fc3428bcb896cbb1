"""`scproblog viral-marketing`."""

from argparse import ArgumentParser, Namespace
from functools import partial

from scproblog.cli import networks
from scproblog.errors import InputError

PROBLEM = ("budget", "target", "undirected", "nodes", "probability", "success", "cap")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="EDGES", help="a table of source, target, probability")
    networks.add_problem_arguments(
        parser,
        PROBLEM,
        nodes={"help": "a table of node[, cost][, value][, eligible][, group][, success]"},
        cap={"metavar": "GROUP=X", "help": "expect at most X buyers in GROUP; may be repeated"},
    )
    networks.add_output_arguments(parser)


def builder(arguments: Namespace) -> networks.Build:
    from scproblog.applications import ViralMarketing

    caps = {}
    for text in arguments.cap or ():
        group, equals, cap = text.rpartition("=")
        if not equals:
            raise InputError(f"--cap names its group, as in --cap students={text}")
        caps[group.strip()] = networks.cap_value(cap)
    given = {name: getattr(arguments, name) for name in PROBLEM if name != "cap"}
    return partial(ViralMarketing, arguments.file, caps=caps, **given)


def run(arguments: Namespace) -> int:
    return networks.solve_and_report(arguments, builder(arguments))

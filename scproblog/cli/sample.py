"""`scproblog sample`."""

from argparse import ArgumentParser, Namespace

from scproblog.cli import Exit, asking, solving
from scproblog.errors import InputError
from scproblog.files import Family, check_outputs, kind_of
from scproblog.inference.samples import sample
from scproblog.modelling import Model
from scproblog.options import Options


def add_arguments(parser: ArgumentParser) -> None:
    solving.add_program_arguments(parser)
    add = parser.add_argument
    add(
        "-n", "-N", "--count", type=int, default=1, metavar="N", help="how many worlds (default: 1)"
    )
    asking.add_question_arguments(parser, "none")
    add(
        "--query",
        nargs="+",
        action="extend",
        default=[],
        metavar="ATOM",
        help="also report these atoms, which may have variables; of a network, only these",
    )
    add("--with-facts", action="store_true", help="also report the random facts")
    add("--seed", type=int, metavar="N", help=f"the random seed (default: {Options.seed})")
    add("--as-evidence", action="store_true", help="print every value, as `learn` reads them")
    add("--csv", metavar="OUT", help="write one row a world, in place of the text")
    solving.add_limit_arguments(parser)


def run(arguments: Namespace) -> int:
    if arguments.as_evidence and arguments.json:
        raise InputError("--as-evidence and --json are two forms of the output; drop one")
    check_outputs([arguments.csv], solving.program_files(arguments))
    model, evidence, queries = _question(arguments)
    with solving.live_progress() as progress:
        samples = sample(
            model,
            arguments.count,
            asking.strategy_of(arguments) or (),
            evidence,
            queries=queries,
            with_facts=arguments.with_facts,
            progress=progress,
            **solving.options_of(arguments),
        )
    if arguments.csv is not None:
        from scproblog.reports import write_csv

        write_csv(samples.to_frame().astype("int8"), arguments.csv)
    if arguments.as_evidence:
        solving.print_text(samples.as_evidence())
    elif arguments.json or arguments.csv is None:
        asking.report(samples, arguments)
    return Exit.OK


def _question(arguments: Namespace) -> tuple[Model, dict, list[str]]:
    """The model, and the evidence and queries that it does not hold itself."""
    path, *more = solving.program_files(arguments)
    if not more and (kind := kind_of(path)) and kind.family is Family.BAYESIAN:
        from scproblog.bayes import read_model

        return read_model(path, arguments.evidence, arguments.query), {}, []
    model = solving.load_model(arguments, to_solve=False)
    return model, asking.truth_values(arguments), asking.listed(arguments.query)

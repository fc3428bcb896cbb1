"""`scproblog learn`."""

import sys
from argparse import ArgumentParser, Namespace

from scproblog.cli import Exit, solving
from scproblog.learning import learn
from scproblog.learning.fit import MOST_ITERATIONS, TOLERANCE


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a program with t(_):: or t(0.3):: in place of probabilities")
    add("observations", metavar="CSV", help="one column an atom or a decision, one row a case")
    add("-o", "--output", metavar="OUT", help="write the fitted program here (default: print it)")
    add("--json", action="store_true", help="print one JSON object, with the program in it")
    add("--allow-python", action="store_true", help="let the program import and run Python files")
    add("--seed", type=int, metavar="N", help="the seed of the start for t(_) (default: 0)")
    add(
        "--tolerance",
        type=float,
        default=TOLERANCE,
        metavar="T",
        help="stop at this gain in log-likelihood per observation (default: %(default)g)",
    )
    add(
        "--max-iterations",
        type=int,
        default=MOST_ITERATIONS,
        metavar="N",
        help="stop after this many in any case (default: %(default)s)",
    )
    add("--exact", action="store_true", help="compile even if that looks hopeless")
    solving.add_limit_arguments(parser)


def run(arguments: Namespace) -> int:
    solving.check_outputs([arguments.output], [arguments.file, arguments.observations])
    with solving.live_progress() as progress:
        learned = learn(
            arguments.file,
            arguments.observations,
            tolerance=arguments.tolerance,
            max_iterations=arguments.max_iterations,
            allow_python=arguments.allow_python,
            progress=progress,
            **solving.options_of(arguments),
        )
    try:
        if arguments.output is not None:
            learned.save(arguments.output)
    finally:  # a file that cannot be written must not cost the answer
        if arguments.json:
            solving.print_json(learned.to_dict())
        elif arguments.output is not None:
            solving.print_text(str(learned))
        else:
            sys.stdout.buffer.write(learned.program.encode())  # a program is always UTF-8
            print(learned, file=sys.stderr)
    return Exit.OK

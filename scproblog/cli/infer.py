"""`scproblog infer`."""

import math
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scproblog.circuit.semirings import LOG_PROBABILITY
from scproblog.cli import asking, solving
from scproblog.errors import InputError, Location
from scproblog.inference import Inference, Marginals, World, infer
from scproblog.inference.answers import aligned
from scproblog.modelling import Model


@dataclass(frozen=True)
class _Listing:
    """One value a query, and one for the evidence."""

    heading: str
    values: dict[str, Any]
    footer: str
    data: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        return self.data

    def __str__(self) -> str:
        rows = [(name, str(value)) for name, value in self.values.items()]
        return f"{aligned([('query', self.heading), *rows])}\n\n{self.footer}".rstrip()


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a program, or a Bayesian network (.bif)")
    add("--allow-python", action="store_true", help="let the program import and run Python files")
    asking.add_question_arguments(parser, "none")
    add(
        "--query",
        nargs="+",
        action="extend",
        default=[],
        metavar="ATOM",
        help="also report these atoms, which may have variables",
    )
    add(
        "--task",
        choices=("marginals", "log", "mpe", "count"),
        default="marginals",
        help="probabilities (the default), their logarithms, the most probable explanation, "
        "or the number of possible worlds",
    )
    solving.add_limit_arguments(parser)
    solving.add_sampling_arguments(parser)


def run(arguments: Namespace) -> int:
    if Path(arguments.file).suffix.lower() == ".bif":
        return asking.report(_ask_network(arguments), arguments)
    model = solving.load_model(arguments)
    with solving.live_progress() as progress:
        settings = {"queries": asking.listed(arguments.query), "progress": progress}
        answer = _ask(model, arguments, settings | solving.options_of(arguments))
    return asking.report(answer, arguments)


def _ask(model: Model, arguments: Namespace, settings: dict) -> Marginals | World | _Listing:
    question = asking.strategy_of(arguments) or (), asking.truth_values(arguments)
    if arguments.task == "marginals":
        answer = infer(model, *question, **settings)
        if not answer.probabilities and not answer.log_evidence:
            message = "there is nothing to report; add query(ATOM). or --query ATOM"
            raise InputError(message, Location(arguments.file))
        return answer
    inference = Inference(model, **settings)
    if arguments.task == "mpe":
        return inference.most_probable(*question)
    if arguments.task == "count":
        sys.set_int_max_str_digits(0)  # a count may have any number of digits
        counts = inference.count(*question)
        data = {"counts": counts.queries, "worlds": counts.evidence}
        return _Listing("worlds", dict(counts.queries), f"Of {counts.evidence} in all.", data)
    totals = inference.evaluate(LOG_PROBABILITY, *question)
    logs = {name: min(total - totals.evidence, 0.0) for name, total in totals.queries.items()}
    finite = {name: log if log > -math.inf else None for name, log in logs.items()}
    footer = f"The evidence has log-probability {totals.evidence:.10g}."
    data = {"log_probabilities": finite, "log_evidence": totals.evidence}
    return _Listing("log-probability", logs, footer, data)


def _ask_network(arguments: Namespace) -> _Listing:
    from scproblog.bayes import BayesianNetwork

    if arguments.task != "marginals" or arguments.query or asking.strategy_of(arguments):
        raise InputError("a Bayesian network takes --evidence only, and reports all marginals")
    evidence: dict[str, str] = {}
    for word in asking.listed(arguments.evidence):
        variable, equals, state = map(str.strip, word.partition("="))
        if not equals:
            raise InputError(f"cannot read the evidence {word!r}; write VAR=state")
        if evidence.setdefault(variable, state) != state:
            raise InputError(f"the evidence is impossible: {variable} has two states; drop one")
    probabilities = BayesianNetwork.from_file(arguments.file, warm=False).marginals(evidence)
    shown = {name: f"{value:.10g}" for name, value in probabilities.items()}
    return _Listing("probability", shown, "", {"probabilities": probabilities, "estimate": None})

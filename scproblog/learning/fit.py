"""From a program and its observations to the same program with numbers in it."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from scproblog.arrays import Bools, Floats
from scproblog.errors import InputError, Location
from scproblog.events import Stage
from scproblog.files import StrPath, replacing
from scproblog.inference.answers import aligned
from scproblog.inference.conflict import describe
from scproblog.language import Parameter, read_source
from scproblog.language.source import Source
from scproblog.learning.cases import ground_columns, tie
from scproblog.learning.em import maximise
from scproblog.learning.likelihood import Likelihood
from scproblog.learning.observations import Observations, read_observations
from scproblog.learning.parameters import Shares
from scproblog.modelling import Model
from scproblog.modelling.source import ProgramText
from scproblog.options import Options
from scproblog.runtime.runner import OnProgress, Runner

if TYPE_CHECKING:
    import pandas as pd

TOLERANCE = 1e-9
MOST_ITERATIONS = 1000
# From a random point, EM moves a share by less than this only if the data do not depend on it.
_LEAST_MOVE = 1e-11


@dataclass(frozen=True)
class LearnedProbability:
    """One `t(...)`. If it is not `informed`, no observation depends on it, and it is only a start.

    The probability is None where the grounding never reaches the clause, which is left as it is.
    """

    name: str
    location: str
    probability: float | None
    informed: bool


@dataclass(frozen=True)
class Learned:
    """A fitted program.

    Attributes
    ----------
    program
        Its text, with a number in place of each annotation.
    history
        The log-likelihood of the observations at the start and after each iteration.
    converged
        False if the limit on iterations or on time came first.
    """

    program: str
    parameters: tuple[LearnedProbability, ...]
    observations: int
    history: tuple[float, ...]
    converged: bool
    _text: ProgramText = field(compare=False)

    @property
    def log_likelihood(self) -> float:
        return self.history[-1]

    @property
    def iterations(self) -> int:
        return len(self.history) - 1

    def model(self) -> Model:
        """The fitted program, ready to solve."""
        return Model(self._text)

    def save(self, path: StrPath) -> None:
        with replacing(path) as scratch:
            scratch.write_text(self.program, encoding="utf-8")

    def to_dict(self) -> dict[str, Any]:
        return {
            "parameters": [asdict(parameter) for parameter in self.parameters],
            "observations": self.observations,
            "log_likelihood": self.log_likelihood,
            "iterations": self.iterations,
            "converged": self.converged,
            "program": self.program,
        }

    def __repr__(self) -> str:
        rows = [
            (
                p.name,
                "" if p.probability is None else f"{p.probability:.6g}",
                p.location,
                "" if p.informed else "not learned: no observation depends on it",
            )
            for p in self.parameters
        ]
        ending = "converged" if self.converged else "stopped by a limit before converging"
        return (
            f"{aligned([('head', 'probability', 'place', ''), *rows])}\n\n"
            f"Log-likelihood {self.log_likelihood:.10g} on {self.observations:,} observations; "
            f"{ending} at iteration {self.iterations}."
        )


def learn(
    path: StrPath,
    observations: "StrPath | pd.DataFrame",
    *,
    tolerance: float = TOLERANCE,
    max_iterations: int = MOST_ITERATIONS,
    allow_python: bool = False,
    progress: OnProgress | None = None,
    **options: Any,
) -> Learned:
    """Maximise the likelihood of the observations by EM, which finds a local maximum.

    Parameters
    ----------
    observations
        A CSV file or a DataFrame: one column an atom or a decision, and one row a case.
    tolerance
        Stop when an iteration adds less than this to the log-likelihood per observation.
    options
        `seed` for the start of each `t(_)`, and `time_limit`, `memory_limit` and `exact`.
    """
    if not (tolerance >= 0 and max_iterations >= 1):
        raise InputError("the tolerance must be 0 or more, and the iterations 1 or more")
    runner, source = Runner(Options(**options), progress), read_source(path)
    data = read_observations(observations)
    grounding = ground_columns(Model(ProgramText(source, allow_python)), data, runner)
    _check(grounding.parameters, source)
    likelihood = Likelihood(tie(grounding, data), runner)
    shares = Shares(grounding.parameters, likelihood.states)
    runner.record(Stage("learn"))

    def step(estimate: Floats) -> tuple[float, Floats]:
        value, counts = likelihood.expect(shares.weights(estimate))
        return value, shares.update(estimate, counts)

    draws = np.random.default_rng(runner.options.seed).uniform(0.25, 1.0, len(shares))
    probe = shares.normalise(draws)
    informed = shares.of_same_clause(np.abs(step(probe)[1] - probe) > _LEAST_MOVE)
    start = shares.start(np.where(informed, draws, 1.0))
    _require_possible(likelihood, shares, start, data)
    fit = maximise(
        step,
        shares.normalise,
        start,
        least_gain=tolerance * len(data.table),
        most_iterations=max_iterations,
        deadline=runner.deadline,
    )
    fitted = _fitted(grounding.parameters, source, shares, fit.estimate, informed)
    text = _rewritten(source.text, grounding.parameters, fitted)
    model_text = ProgramText(Source(text, source.name, source.directory), allow_python)
    return Learned(text, fitted, len(data.table), fit.history, fit.converged, model_text)


def _check(parameters: tuple[Parameter, ...], source: Source) -> None:
    if not parameters:
        raise InputError(
            "there is nothing to learn; write t(_):: or t(0.3):: in place of a probability",
            Location(source.name),
        )
    for parameter in parameters:
        if Path(parameter.file) != Path(source.name):
            raise InputError(
                f"only {source.name} is written back; move the clause of {parameter.name} there",
                read_source(parameter.file).locate(parameter.start),
            )


def _require_possible(
    likelihood: Likelihood, shares: Shares, start: Floats, data: Observations
) -> None:
    if (found := likelihood.first_impossible(shares.weights(start))) is None:
        return
    case, conflict = found
    message = f"the row is impossible: {describe(conflict)}"
    if len(likelihood.states.program.choices):
        message += " under its decisions"
    message += "; correct it, or add a clause that explains it"
    if not start.all():
        message += " (if the starts of a disjunction add up to 1, one of its heads must hold)"
    raise data.table.error(int(data.rows[case]), message)


def _fitted(
    parameters: tuple[Parameter, ...],
    source: Source,
    shares: Shares,
    estimate: Floats,
    informed: Bools,
) -> tuple[LearnedProbability, ...]:
    columns = parameters, shares.rounded(estimate).tolist(), shares.grounded, informed.tolist()
    return tuple(
        LearnedProbability(
            parameter.name,
            str(source.locate(parameter.start)),
            probability if grounded else parameter.initial,
            is_informed,
        )
        for parameter, probability, grounded, is_informed in zip(*columns, strict=False)
    )


def _rewritten(
    text: str, parameters: tuple[Parameter, ...], fitted: tuple[LearnedProbability, ...]
) -> str:
    pieces, position = [], 0
    for parameter, value in sorted(zip(parameters, fitted, strict=True), key=lambda p: p[0].start):
        if value.probability is not None:
            number = np.format_float_positional(value.probability, trim="0")
            pieces += [text[position : parameter.start], number]
            position = parameter.end
    return "".join([*pieces, text[position:]])

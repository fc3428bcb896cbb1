"""Circuits in which every coin, decision and watched atom keeps a weight of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scproblog.arrays import Bools, Floats, Ints
from scproblog.circuit.circuit import Circuit
from scproblog.circuit.diagram import Diagram
from scproblog.circuit.evaluate import evaluate
from scproblog.circuit.semirings import LOG_PROBABILITY, POSSIBILITY
from scproblog.circuit.smooth import smooth
from scproblog.circuit.task import SMALLEST_SAFE_PROBABILITY
from scproblog.errors import LimitError
from scproblog.events import Emit, Stage
from scproblog.inference.states import States
from scproblog.program.ground import ATOM, TRUE, UNUSED, GroundProgram
from scproblog.runtime.runner import Runner

# Values held at once when many weight vectors are evaluated: few enough to stay in the cache,
# unless that leaves too few columns to vectorise.
_CHUNK_VALUES = 500_000
_FEWEST_COLUMNS = 16


@dataclass(frozen=True, eq=False)
class Compiled:
    """A diagram whose first root is the evidence, and each later one a literal with it."""

    states: States
    diagram: Diagram

    @classmethod
    def of(
        cls,
        program: GroundProgram,
        literals: Sequence[int],
        runner: Runner,
        *,
        given: Sequence[int] = (),
        observable: Sequence[int] = (),
    ) -> "Compiled":
        """`given` literals are built in; evidence on `observable` ones is set by weights."""
        watched = sorted({abs(lit) for lit in observable if program.kind[abs(lit)] == ATOM})
        job = program, formulas(literals, given), watched, runner.options.exact
        return cls(States(program, watched), runner.call(_compile, *job))

    @cached_property
    def input_states(self) -> Ints:
        """The state that each input of the circuit stands for."""
        spans = [self.states.span(max(v.nodes, default=UNUSED)) for v in self.diagram.variables]
        return np.array([state for span in spans for state in range(span.start, span.stop)], int)

    @cached_property
    def mentioned(self) -> Bools:
        """For each variable of the program, whether the diagram has it."""
        return np.isin(self.states.first[:-1], self.input_states)

    @cached_property
    def smooth(self) -> tuple[Circuit, Ints]:
        return smooth(self.diagram)

    def possible(self, weights: Floats, literals: Sequence[int]) -> Bools:
        """Whether some world of positive weight has all the literals; by column, if any."""
        given, shares = self.states.condition(weights, literals)
        holds = evaluate(self.diagram.circuit, given[self.input_states] > 0, POSSIBILITY)
        return holds[self.diagram.roots[0]] & shares.all(axis=0)


def formulas(literals: Sequence[int], given: Sequence[int]) -> list[tuple[int, ...]]:
    """The evidence, and then each literal with it."""
    return [tuple(given) or (TRUE,), *((literal, *given) for literal in literals)]


def _compile(
    program: GroundProgram,
    wanted: list[tuple[int, ...]],
    watched: list[int],
    exact: bool,
    emit: Emit,
) -> Diagram:
    emit(Stage("compile"))
    from scproblog.compiler import TooWideError, compile_program

    try:
        return compile_program(program, wanted, fold=False, indicators=watched, give_up=not exact)
    except TooWideError as error:
        cause = error.message.partition(";")[0]
        raise LimitError(
            f"{cause}, and this needs a circuit; use a smaller part of the program, "
            "or try anyway with --exact (only `solve` and plain `infer` can sample)"
        ) from error


def conditional(diagram: Diagram, inputs: Floats) -> tuple[Floats, Floats]:
    """The probability of each later root given the first, and the first's log-probability."""
    roots = evaluate(diagram.circuit, inputs)[diagram.roots]
    if np.all(roots[0] > SMALLEST_SAFE_PROBABILITY):
        return np.minimum(roots[1:] / roots[0], 1.0), np.log(roots[0])
    logs = evaluate(diagram.circuit, LOG_PROBABILITY.weigh(inputs), LOG_PROBABILITY)[diagram.roots]
    with np.errstate(invalid="ignore"):
        return np.minimum(np.exp(logs[1:] - logs[0]), 1.0), logs[0]


def chunks(height: int, columns: int) -> Iterator[slice]:
    """Slices of the columns, so that memory does not grow with their number."""
    width = max(_FEWEST_COLUMNS, _CHUNK_VALUES // height)
    return (slice(low, min(low + width, columns)) for low in range(0, columns, width))

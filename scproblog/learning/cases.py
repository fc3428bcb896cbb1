"""Ties the columns of a table of observations to the nodes of a ground program."""

from dataclasses import dataclass

import numpy as np

from scproblog.arrays import Floats, Ints
from scproblog.errors import InputError, Location
from scproblog.inference.question import observed_literal
from scproblog.language import Grounding
from scproblog.language.names import canonical
from scproblog.learning.observations import SEEN_FALSE, SEEN_TRUE, UNSEEN, Observations
from scproblog.modelling import Model
from scproblog.program.builder import ProgramBuilder
from scproblog.program.ground import ATOM, GroundProgram
from scproblog.program.problem import Observation
from scproblog.runtime.runner import Runner


@dataclass(frozen=True, eq=False)
class Cases:
    """Column i is called `names[i]`, and is the choice or atom `nodes[i]`, which no other is.

    `cells` and `counts` are those of `Observations`, with a column for each piece of evidence
    that the program states, since that holds in every case.
    """

    program: GroundProgram
    names: list[str]
    nodes: Ints
    cells: Ints
    counts: Floats

    def seen(self, case: int) -> list[Observation]:
        """The filled cells of a case, other than its decisions."""
        columns = zip(self.names, self.nodes.tolist(), self.cells[:, case].tolist(), strict=True)
        return [
            Observation(name, cell == SEEN_TRUE, node if cell == SEEN_TRUE else -node)
            for name, node, cell in columns
            if cell != UNSEEN and self.program.kind[node] == ATOM
        ]


def ground_columns(model: Model, observations: Observations, runner: Runner) -> Grounding:
    """Ground the program with every column, blaming a column only if the program is sound."""
    columns = observations.table.columns
    try:
        return model.grounding(columns, runner)
    except InputError as error:
        model.grounding((), runner)
        raise _no_atom(observations, error) from error


def tie(grounding: Grounding, observations: Observations) -> Cases:
    problem, program = grounding.problem, grounding.problem.program
    try:
        columns = [(name, observed_literal(grounding, name)) for name in observations.table.columns]
    except InputError as error:
        raise _no_atom(observations, error) from error
    columns += [(s.name, s.literal if s.value else -s.literal) for s in problem.evidence]
    stated = np.array(
        [SEEN_TRUE if seen.value else SEEN_FALSE for seen in problem.evidence], np.int8
    )
    cells = np.vstack((observations.cells, np.tile(stated[:, None], len(observations.counts))))

    decisions = dict(zip(program.choice_names, program.choices.tolist(), strict=True))
    builder, kept = ProgramBuilder(program), dict[int, int]()  # node -> column
    for column, (name, literal) in enumerate(columns):
        is_decision = decisions.get(canonical(name)) == literal and column < len(observations.cells)
        if is_decision:
            _refuse_first(observations, cells[column] == UNSEEN, f"the decision {name} is empty")
        elif (cells[column] == UNSEEN).all():
            continue
        # A coin or a repeated atom gets an atom of its own, whose weights can carry the cells.
        is_free = (
            literal > 0 and literal not in kept and (is_decision or program.kind[literal] == ATOM)
        )
        kept[literal if is_free else builder.define([[literal]])] = column
    for nodes in (program.choices[group].tolist() for group in program.choice_groups):
        rivals = [kept[node] for node in nodes if node in kept]
        names = ", ".join(columns[column][0] for column in rivals)
        twice = (cells[rivals] == SEEN_TRUE).sum(axis=0) > 1
        _refuse_first(observations, twice, f"the row takes more than one of {names}")
    return Cases(
        builder.build(),
        [columns[column][0] for column in kept.values()],
        np.array(list(kept), int),
        cells[list(kept.values())],
        observations.counts.astype(float),
    )


def _no_atom(observations: Observations, cause: InputError) -> InputError:
    return InputError(
        f"a column matches no single atom of the program, so rename or remove it: {cause.message}",
        Location(observations.table.origin),
    )


def _refuse_first(observations: Observations, faulty: np.ndarray, cause: str) -> None:
    if faulty.any():
        row = int(observations.rows[faulty.argmax()])
        raise observations.table.error(row, f"{cause}; every row must say what was decided")

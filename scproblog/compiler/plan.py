"""Everything about a compilation that can be settled, and predicted, before any SDD exists."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scproblog.circuit.diagram import Role, Variable
from scproblog.clock import Deadline
from scproblog.compiler.copies import merge_copies
from scproblog.compiler.decompose import Tree, decompose
from scproblog.compiler.equations import Equations, read_equations
from scproblog.compiler.structure import Group, Structure, find_structure
from scproblog.compiler.variables import Encoding, choose_variables
from scproblog.errors import LimitError
from scproblog.program.dependencies import needed_by
from scproblog.program.ground import GroundProgram

# Predicted work past which compiling is not expected to end within minutes or to fit in memory.
HOPELESS_WORK = 1e9
# Python objects are made for each rule, and cycles in a program this large are never narrow.
MOST_RULES = 3_000_000


class TooWideError(LimitError):
    """The decomposition predicts that compiling is hopeless."""


@dataclass(frozen=True)
class Plan:
    equations: Equations
    encoding: Encoding
    structure: Structure

    def tree(self, lopsided: bool, give_up: bool, deadline: Deadline) -> tuple[Tree, float]:
        tree, work = decompose(
            self.structure, lopsided, HOPELESS_WORK if give_up else math.inf, deadline
        )
        if give_up and work > HOPELESS_WORK:
            raise TooWideError(f"the network is too wide to compile (width {tree.width})")
        return tree, work


def make_plan(program: GroundProgram, literals: Sequence[int], fold: bool, binary: bool) -> Plan:
    nodes = list(dict.fromkeys(map(abs, literals)))
    if len(program.rule_head) > MOST_RULES:
        rules = int(needed_by(program, np.array(nodes, np.int64))[program.rule_head].sum())
        if rules > MOST_RULES:
            raise TooWideError(
                f"{rules:,} ground rules are more than the {MOST_RULES:,} that can be compiled; "
                "use --solver sample"
            )
    equations = merge_copies(read_equations(program, nodes, fold))
    encoding = choose_variables(equations, fold, binary)
    if not encoding.variables:  # a vtree needs a leaf
        encoding.add(Variable(Role.RANDOM, np.eye(1, 2)))
        lone = Structure(encoding.variables, (Group((0,), frozenset()),), {})
        return Plan(equations, encoding, lone)
    return Plan(equations, encoding, find_structure(equations, encoding))

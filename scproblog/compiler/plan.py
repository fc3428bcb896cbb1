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
from scproblog.compiler.screen import TooWideError
from scproblog.compiler.structure import Structure, find_structure
from scproblog.compiler.variables import Encoding, choose_variables
from scproblog.program.ground import GroundProgram

# Predicted work past which compiling is not expected to end within minutes or to fit in memory.
HOPELESS_WORK = 8e6


@dataclass(frozen=True)
class Plan:
    equations: Equations
    encoding: Encoding
    structure: Structure

    def tree(self, lopsided: bool, give_up: bool, deadline: Deadline) -> Tree:
        hopeless = HOPELESS_WORK if give_up else math.inf
        tree, work = decompose(self.structure, lopsided, hopeless, deadline)
        if work > hopeless:
            raise TooWideError(f"the network is too wide to compile (width {tree.width})")
        return tree


def make_plan(program: GroundProgram, literals: Sequence[int], fold: bool, binary: bool) -> Plan:
    nodes = list(dict.fromkeys(map(abs, literals)))
    equations = merge_copies(read_equations(program, nodes, fold))
    encoding = choose_variables(equations, fold, binary)
    if not encoding.variables:  # a vtree needs a leaf
        encoding.add(Variable(Role.RANDOM, np.eye(1, 2)))
    return Plan(equations, encoding, find_structure(equations, encoding))

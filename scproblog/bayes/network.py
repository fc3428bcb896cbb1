"""A Bayesian network that is compiled once and then answers any evidence."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from scproblog.arrays import Floats, offsets
from scproblog.bayes.bif import read_bif
from scproblog.bayes.bifxml import SUFFIXES, read_bifxml
from scproblog.bayes.elimination import compile_network
from scproblog.bayes.nodes import Kind, Node, find
from scproblog.circuit.evaluate import differentiate, evaluate
from scproblog.circuit.semirings import LOG_PROBABILITY
from scproblog.circuit.task import SMALLEST_SAFE_PROBABILITY
from scproblog.conflicts import minimal_conflict
from scproblog.errors import InputError
from scproblog.files import StrPath
from scproblog.jit import BREAK_EVEN_STEPS, Kernel

Evidence = Mapping[str, str]


class BayesianNetwork:
    """A network as a circuit. One pass up and one down give every marginal."""

    def __init__(self, nodes: Sequence[Node], warm: bool = True) -> None:
        for node in nodes:
            if node.kind is not Kind.CHANCE:
                cause = f"{node.name} is a {node.kind}, so this is an influence diagram"
                raise InputError(f"{cause}; solve it instead", node.location)
        self.nodes = {node.name: node for node in nodes}
        self.circuit, self._root, self._inputs = compile_network(nodes)
        self._roots = np.array([self._root])
        self._atoms = [atom for node in nodes for atom in node.atoms]
        starts = offsets([len(node.states) for node in nodes]).tolist()
        self._first_state = dict(zip(self.nodes, starts, strict=False))
        if warm:
            Kernel.pays_off(BREAK_EVEN_STEPS)
            self.marginals()

    @classmethod
    def from_file(cls, path: StrPath, warm: bool = True) -> Self:
        """Read BIF, or BIFXML by the suffix, and compile it.

        `warm` loads the Numba kernels now, in about half a second, so that every query is fast.
        Without it they load once they have paid for themselves, which is better for one query.
        """
        read = read_bifxml if Path(path).suffix.lower() in SUFFIXES else read_bif
        return cls(read(path), warm)

    @property
    def states(self) -> dict[str, tuple[str, ...]]:
        """The states of each variable."""
        return {name: node.states for name, node in self.nodes.items()}

    def marginals(self, evidence: Evidence | None = None) -> dict[str, float]:
        """P(variable = state | evidence) for every state, under the key `variable=state`."""
        inputs, count = self._observed(evidence or {}), len(self._atoms)
        values = evaluate(self.circuit, inputs)
        if (total := values[self._root]) > SMALLEST_SAFE_PROBABILITY:
            slopes = differentiate(self.circuit, values, self._roots, np.array([1 / total]))
            shares = slopes[:count] * inputs[:count]
        else:
            shares = self._in_logarithms(inputs, evidence or {})[:count]
        return dict(zip(self._atoms, np.minimum(shares, 1.0).tolist(), strict=True))

    def log_probability(self, evidence: Evidence) -> float:
        """The natural logarithm of P(evidence); minus infinity if it is impossible."""
        inputs = self._observed(evidence)
        if (total := evaluate(self.circuit, inputs)[self._root]) > SMALLEST_SAFE_PROBABILITY:
            return math.log(total)
        logs = evaluate(self.circuit, LOG_PROBABILITY.weigh(inputs), LOG_PROBABILITY)
        return float(logs[self._root])

    def __repr__(self) -> str:
        return f"<BayesianNetwork of {len(self.nodes)} variables, {self.circuit.size:,} elements>"

    def _observed(self, evidence: Evidence) -> Floats:
        inputs = self._inputs.copy()
        for name, state in evidence.items():
            node = find(self.nodes, name)
            first = self._first_state[name]
            inputs[first : first + len(node.states)] = 0.0
            inputs[first + node.state_index(str(state))] = 1.0
        return inputs

    def _in_logarithms(self, inputs: Floats, evidence: Evidence) -> Floats:
        weights = LOG_PROBABILITY.weigh(inputs)
        logs = evaluate(self.circuit, weights, LOG_PROBABILITY)
        if logs[self._root] == -math.inf:
            conflict = minimal_conflict(
                list(evidence.items()), lambda part: self.log_probability(dict(part)) == -math.inf
            )
            listed = " and ".join(f"{name}={state}" for name, state in conflict)
            raise InputError(f"the evidence is impossible: {listed} has probability 0; change it")
        seeds = -logs[self._roots]
        return np.exp(
            differentiate(self.circuit, logs, self._roots, seeds, LOG_PROBABILITY) + weights
        )

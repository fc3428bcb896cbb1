import numpy as np
import pytest
from support.random_problems import random_problem

from scproblog.circuit.builder import CircuitBuilder
from scproblog.circuit.circuit import FIRST_INPUT
from scproblog.circuit.diagram import Role, Sdd, Variable, Vtree
from scproblog.circuit.evaluate import evaluate
from scproblog.circuit.semirings import COUNTING
from scproblog.circuit.smooth import smooth
from scproblog.compiler import compile_program


@pytest.mark.parametrize("seed", range(30))
def test_any_weights_give_the_normalised_value_times_the_totals(seed):
    problem = random_problem(seed)
    formulas = [(), *((literal,) for literal in problem.query_literals.tolist())]
    diagram = compile_program(problem.program, formulas, fold=False)
    weights = np.random.default_rng(seed).uniform(0.1, 3, diagram.circuit.input_count)
    totals = np.add.reduceat(weights, diagram.first_state[:-1])
    normalised = weights / np.repeat(totals, np.diff(diagram.first_state))
    circuit, roots = smooth(diagram)
    expected = evaluate(diagram.circuit, normalised)[diagram.roots] * totals.prod()
    assert evaluate(circuit, weights)[roots] == pytest.approx(expected)


def test_a_deep_vtree_with_a_root_at_every_leaf_stays_near_linear():
    count = 2000
    joins = [(0, 1), *((leaf, count + leaf - 2) for leaf in range(2, count))]
    diagram = Sdd(
        CircuitBuilder(2 * count).build()[0],
        (Variable(Role.RANDOM, np.full((1, 2), 0.5)),) * count,
        FIRST_INPUT + 2 * np.arange(count),
        Vtree(tuple(joins)),
        np.array([-1, -1, *np.repeat(np.arange(count), 2)]),
    )
    circuit, roots = smooth(diagram)
    counts = evaluate(circuit, COUNTING.weigh(diagram.idle_inputs), COUNTING)[roots]
    assert set(counts) == {2 ** (count - 1)}
    assert circuit.size < 20 * count

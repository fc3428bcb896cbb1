"""Compiled diagrams against possible worlds."""

import itertools

import numpy as np
import pytest
from support.random_problems import random_coverage_problem, random_problem
from support.worlds import Oracle

from scproblog.circuit.diagram import Role
from scproblog.circuit.evaluate import evaluate
from scproblog.compiler import Layout, compile_program
from scproblog.program.problem import Problem


def strategies(program):
    for taken in map(np.array, itertools.product([False, True], repeat=len(program.choices))):
        if all(taken[group].sum() == 1 for group in program.choice_groups):
            yield taken


@pytest.mark.parametrize("layout", [layout for layout in Layout if layout is not Layout.TABLES])
@pytest.mark.parametrize("fold", [True, False])
def test_probabilities_match_possible_worlds(layout, fold):
    for seed in range(40):
        problem = (random_problem if seed % 4 else random_coverage_problem)(seed)
        program, literals = problem.program, problem.objective.literals.tolist()
        diagram = compile_program(program, [(lit,) for lit in literals], layout=layout, fold=fold)
        oracle = Oracle(Problem(program, problem.objective))
        for taken in list(strategies(program))[::3]:
            expected = list(map(oracle.probability(taken), literals))
            if layout is Layout.SELECTORS or len(diagram.roots) > len(literals):
                expected.append(sum(expected))
            values = evaluate(diagram.circuit, diagram.inputs(taken))
            assert values[diagram.roots] == pytest.approx(expected, abs=1e-12), seed


def test_indicators_set_evidence_without_compiling_again():
    for seed in range(40):
        problem = random_problem(seed)
        query, observed = problem.query_literals[[0, -1]].tolist()
        diagram = compile_program(problem.program, [(query,), ()], indicators=[observed])
        (index,) = [i for i, v in enumerate(diagram.variables) if v.role is Role.INDICATOR]
        taken = next(strategies(problem.program))
        probability = Oracle(Problem(problem.program, problem.objective)).probability(taken)
        inputs = diagram.inputs(taken)
        free = evaluate(diagram.circuit, inputs)[diagram.roots]
        assert free == pytest.approx([probability(query), 1])
        inputs[diagram.first_state[index]] = 0
        seen = evaluate(diagram.circuit, inputs)[diagram.roots[1]]
        assert seen == pytest.approx(probability(observed))

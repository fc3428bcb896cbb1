"""Answers to programs: ours by brute force over the ground program, and stock ProbLog's."""

import itertools
import warnings

import numpy as np

from support.worlds import Oracle

# Any directive that does something hands a program to ProbLog's engine.
FORCE_PROBLOG_ENGINE = "\n:- true.\n"


def probabilities(grounding, taken=()):
    """Each query's probability when the named decisions are taken; None if that is undefined."""
    problem = grounding.problem
    strategy = np.array([name in taken for name in problem.program.choice_names], bool)
    probability = Oracle(problem).probability(strategy)
    return probability and {
        name: probability(literal)
        for name, literal in zip(problem.query_names, problem.query_literals, strict=True)
    }


def strategy_values(grounding):
    """The objective of each feasible strategy, by the set of its decisions."""
    oracle, names = Oracle(grounding.problem), grounding.problem.program.choice_names
    values = {
        frozenset(itertools.compress(names, taken)): oracle.value(taken)
        for taken in itertools.product([False, True], repeat=len(names))
    }
    return {strategy: value for strategy, value in values.items() if value is not None}


def stock_probabilities(text):
    from problog import get_evaluatable
    from problog.program import PrologString

    with warnings.catch_warnings(action="ignore"):
        answers = get_evaluatable("sdd").create_from(PrologString(text)).evaluate()
    return {str(term): value for term, value in answers.items() if term.is_ground()}

"""Model files, read back and solved by HiGHS and by Gurobi."""

import json
import math
import re

import gurobipy
import highspy
import pytest
from support.random_problems import random_problem
from support.tasks import best_value, grid_problem, task_of

from scproblog.compiler import Layout
from scproblog.errors import InputError
from scproblog.linear import encode, write_task
from scproblog.program.builder import ProgramBuilder
from scproblog.program.problem import Problem, WeightedSum

pytestmark = pytest.mark.parametrize("suffix", [".lp", ".mps"])


def read_with_highs(path):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    return highs


def solve_with_highs(path):
    highs = read_with_highs(path)
    highs.run()
    infeasible = highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible
    return None if infeasible else highs.getObjectiveValue()


def solve_with_gurobi(path):
    with gurobipy.Env(params={"OutputFlag": 0}) as env, gurobipy.read(str(path), env) as model:
        model.optimize()
        return model.ObjVal if model.SolCount else None


def check(problem, layout, path, solvers):
    task = task_of(problem, layout)
    write_task(task, problem.program.choice_names, problem.maximize, path)
    best = best_value(task)
    expected = None if best == -math.inf else best if problem.maximize else -best
    for solve in solvers:
        assert solve(path) == (None if expected is None else pytest.approx(expected, 2e-4, 1e-6))
    return task


def test_a_file_has_the_optimum_in_the_direction_of_the_problem(suffix, tmp_path):
    for problem in [*map(random_problem, range(40)), grid_problem(0)]:
        check(problem, Layout.SMP, tmp_path / f"a{suffix}", [solve_with_highs, solve_with_gurobi])


def test_products_are_written(suffix, tmp_path):
    problem = grid_problem(0, places=6, lines=8, budget=3)
    task = check(problem, Layout.FREE, tmp_path / f"a{suffix}", [solve_with_gurobi])
    assert encode(task).products


def test_numbers_read_back_exactly(suffix, tmp_path):
    problem, path = grid_problem(0), tmp_path / f"a{suffix}"
    task = task_of(problem)
    write_task(task, problem.program.choice_names, True, path)
    model, read = encode(task), read_with_highs(path).getLp()
    assert [*read.col_cost_, read.offset_][: model.column_count + 1] == [*model.costs, model.offset]
    assert list(read.row_upper_) == model.row_bounds()[1].tolist()
    assert sorted(read.a_matrix_.value_) == sorted(v for v in model.matrix()[2] if abs(v) > 1e-9)


def test_names_stay_text_and_can_be_recovered(suffix, tmp_path):
    names = ["a\nEnd\nENDATA", "x1 >= 1 \\ *", "naïve 🙂" * 200, '"', ""]
    builder, path = ProgramBuilder(), tmp_path / f"a{suffix}"
    objective = WeightedSum.of((builder.choice(name), 1) for name in names)
    check(Problem(builder.build(), objective), Layout.SMP, path, [solve_with_highs])
    recovered = [""] * len(names)
    for column, part in re.findall(r"^[\\*] x(\d+) (.*)$", path.read_text(), re.MULTILINE):
        recovered[int(column)] += json.loads(part)
    assert recovered == names
    assert max(map(len, path.read_text().splitlines())) < 255


def test_a_problem_without_decisions(suffix, tmp_path):
    builder = ProgramBuilder()
    objective = WeightedSum.of([(builder.coin(0.25), 2)])
    solvers = [solve_with_highs, solve_with_gurobi]
    check(Problem(builder.build(), objective), Layout.SMP, tmp_path / f"a{suffix}", solvers)


def test_another_suffix_is_refused(suffix, tmp_path):
    with pytest.raises(InputError, match=r"\.lp or \.mps"):
        write_task(task_of(grid_problem(0)), [], True, tmp_path / f"a{suffix}.txt")
    assert not list(tmp_path.iterdir())

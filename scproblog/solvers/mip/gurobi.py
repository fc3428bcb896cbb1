"""Gurobi, through gurobipy."""

import math

import gurobipy
from gurobipy import GRB

from scproblog.errors import UnsupportedError
from scproblog.linear import LinearModel
from scproblog.solvers.mip.run import TOLERANCE, Run


def maximize(run: Run) -> float:
    try:
        with gurobipy.Env(params={"OutputFlag": 0}) as env, gurobipy.Model(env=env) as native:
            return _optimize(native, _load(native, run.model), run)
    except gurobipy.GurobiError as error:
        model = run.model
        other = "scip" if model.products else "highs"
        cause = f"Gurobi cannot run ({error.message})"
        if error.errno == GRB.Error.SIZE_LIMIT_EXCEEDED:
            cause = (
                f"the model has {model.column_count:,} columns and {len(model.rows):,} rows, and "
                "Gurobi's bundled licence allows 2,000 of each (200 columns with products)"
            )
        raise UnsupportedError(f"{cause}; use --solver {other} or a full licence") from error


def _load(native: gurobipy.Model, model: LinearModel) -> list[gurobipy.Var]:
    columns = [
        native.addVar(ub=1.0, obj=cost, vtype=GRB.BINARY if integer else GRB.CONTINUOUS)
        for cost, integer in zip(model.costs.tolist(), model.integer.tolist(), strict=True)
    ]
    native.ModelSense = GRB.MAXIMIZE
    for terms, lower, upper in model.rows:
        total = gurobipy.LinExpr(list(terms.values()), [columns[column] for column in terms])
        for sense, bound in ((GRB.GREATER_EQUAL, lower), (GRB.LESS_EQUAL, upper)):
            if math.isfinite(bound):
                native.addLConstr(total, sense, bound)
    for product, left, right in model.products:
        native.addConstr(columns[product] == columns[left] * columns[right])
    return columns


def _optimize(native: gurobipy.Model, columns: list[gurobipy.Var], run: Run) -> float:
    settings = {"TimeLimit": run.deadline.remaining, "MIPGap": 0.0, "MIPGapAbs": run.gap}
    settings |= dict.fromkeys(("FeasibilityTol", "IntFeasTol", "OptimalityTol"), TOLERANCE)
    if math.isfinite(run.cutoff):  # the strategy in hand is usually the best: only prove it
        settings |= {"Cutoff": run.cutoff, "Heuristics": 0.0}
    for name, value in settings.items():
        native.setParam(name, value)
    failures: list[BaseException] = []

    def listen(_: gurobipy.Model, where: int) -> None:
        try:
            if where == GRB.Callback.MIPSOL:
                run.found(native.cbGetSolution(columns))
            elif where == GRB.Callback.MIP and run.bounded(native.cbGet(GRB.Callback.MIP_OBJBND)):
                native.terminate()
        except BaseException as error:  # Gurobi would print it and carry on
            failures.append(error)
            native.terminate()

    native.optimize(listen)
    if failures:
        raise failures[0]
    if native.SolCount:
        run.found(native.getAttr("X", columns))
    if native.Status in (GRB.INFEASIBLE, GRB.INF_OR_UNBD, GRB.CUTOFF):
        return -math.inf
    sound = native.Status in (GRB.OPTIMAL, GRB.TIME_LIMIT, GRB.INTERRUPTED)
    return native.ObjBound if sound else math.inf

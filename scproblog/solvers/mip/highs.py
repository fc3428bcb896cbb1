"""HiGHS, through highspy. It minimises here, since its cutoff is meant for that direction."""

import math

import highspy
import numpy as np

from scproblog.errors import UnsupportedError
from scproblog.linear import LinearModel
from scproblog.solvers.mip.run import TOLERANCE, Run

_Status = highspy.HighsModelStatus
_HEURISTICS = ("feasibility_jump", "rins", "rens", "root_reduced_cost")


def maximize(run: Run) -> float:
    if run.model.products:
        raise UnsupportedError(
            "HiGHS takes only linear models, and this circuit multiplies probabilities that both "
            "depend on decisions; use --minimize smp or --solver scip"
        )
    highs = highspy.Highs()
    for name, value in _options(run).items():
        highs.setOptionValue(name, value)
    highs.passModel(_native(run.model))
    highs.cbMipImprovingSolution.subscribe(lambda event: run.found(event.data_out.mip_solution))
    highs.cbMipInterrupt.subscribe(
        lambda event: event.interrupt(run.bounded(-event.data_out.mip_dual_bound))
    )
    highs.run()
    if highs.getSolution().value_valid:
        run.found(highs.getSolution().col_value)
    status = highs.getModelStatus()
    if status in (_Status.kInfeasible, _Status.kObjectiveBound):
        return -math.inf
    sound = status in (_Status.kOptimal, _Status.kTimeLimit, _Status.kInterrupt)
    return -highs.getInfo().mip_dual_bound if sound else math.inf


def _options(run: Run) -> dict[str, bool | int | float | str]:
    options: dict[str, bool | int | float | str] = {
        "output_flag": False,
        "time_limit": run.deadline.remaining,
        "objective_bound": -run.cutoff,
        "mip_rel_gap": 0.0,
        "mip_abs_gap": run.gap,
        "mip_feasibility_tolerance": TOLERANCE,
        "mip_allow_restart": False,  # at extreme scales, a restart can lose the optimum
        # On these models, cuts below the root and long strong branching cost more than they save.
        "mip_allow_cut_separation_at_nodes": False,
        "mip_pscost_minreliable": 1,
    }
    if math.isfinite(run.cutoff):  # the strategy in hand is usually the best: only prove it
        options["mip_heuristic_effort"] = 0.0
        options |= {f"mip_heuristic_run_{name}": False for name in _HEURISTICS}
    return options


def _native(model: LinearModel) -> highspy.HighsLp:
    lp = highspy.HighsLp()
    lp.num_col_, lp.num_row_ = model.column_count, len(model.rows)
    lp.col_cost_ = -model.costs
    lp.col_lower_, lp.col_upper_ = np.zeros(model.column_count), np.ones(model.column_count)
    lp.row_lower_, lp.row_upper_ = model.row_bounds()
    kinds = highspy.HighsVarType.kContinuous, highspy.HighsVarType.kInteger
    lp.integrality_ = [kinds[integer] for integer in model.integer.tolist()]
    lp.a_matrix_.format_ = highspy.MatrixFormat.kRowwise
    lp.a_matrix_.start_, lp.a_matrix_.index_, lp.a_matrix_.value_ = model.matrix()
    return lp

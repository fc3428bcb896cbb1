"""Takes a problem through compilation and solving. These functions run in the worker process."""

from scproblog.pipeline.entry import compile_task, evaluate_strategy, solve, solve_every_budget

__all__ = ["compile_task", "evaluate_strategy", "solve", "solve_every_budget"]

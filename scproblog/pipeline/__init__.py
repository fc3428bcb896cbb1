"""Takes a problem through compilation and solving. These functions run in the worker process."""

from scproblog.pipeline.budgets import solve_every_budget
from scproblog.pipeline.evaluation import evaluate_strategy
from scproblog.pipeline.solving import compile_task, solve

__all__ = ["compile_task", "evaluate_strategy", "solve", "solve_every_budget"]

"""What the worker runs. The pipeline is imported there, and the caller never pays for it."""

from pathlib import Path
from typing import Any

from scproblog.clock import Deadline
from scproblog.events import Emit, Stage
from scproblog.options import Options
from scproblog.program.problem import Problem
from scproblog.runtime.runner import Cache


def in_pipeline(function: str, *arguments: object) -> Any:
    from scproblog import pipeline

    return getattr(pipeline, function)(*arguments)


def export(
    problem: Problem, options: Options, deadline: Deadline, cache: Cache, path: Path, emit: Emit
) -> None:
    from scproblog.linear import write_task
    from scproblog.pipeline import compile_task

    task = compile_task(problem, options, deadline, cache, emit)
    emit(Stage("encode"))
    write_task(task, problem.program.choice_names, problem.maximize, path)

"""What the worker runs.

The caller never imports the pipeline, so it holds what the pipeline caches in pickled form.
"""

import pickle
from pathlib import Path
from typing import Any

from scproblog.clock import Deadline
from scproblog.events import Cached, Emit, Event, Stage
from scproblog.options import Options
from scproblog.program.problem import Problem
from scproblog.runtime.runner import Cache


def in_pipeline(function: str, before: tuple, packed: Cache, after: tuple, emit: Emit) -> Any:
    """Call `pipeline.function(*before, cache, *after, emit)`."""
    from scproblog import pipeline

    def pack(event: Event) -> None:
        if isinstance(event, Cached):
            event = Cached(pickle.dumps(event.key), pickle.dumps(event.value, protocol=5))
        emit(event)

    cache = {pickle.loads(key): pickle.loads(value) for key, value in packed.items()}
    return getattr(pipeline, function)(*before, cache, *after, pack)


def export(
    problem: Problem, options: Options, deadline: Deadline, packed: Cache, path: Path, emit: Emit
) -> None:
    from scproblog.linear import write_task

    task = in_pipeline("compile_task", (problem, options, deadline), packed, (), emit)
    emit(Stage("encode"))
    write_task(task, problem.program.choice_names, problem.maximize, path)

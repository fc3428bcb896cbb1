"""The jobs of one call of the API, under one clock."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from scproblog.clock import Deadline
from scproblog.events import Cached, Event, Finished, Stage
from scproblog.options import Options
from scproblog.outcome import Outcome
from scproblog.runtime.supervisor import run

T = TypeVar("T")
Cache = dict[Any, Any]

# Every job is sent the whole cache, so it must not grow with the number of jobs.
_MOST_CACHED = 8


@dataclass(frozen=True)
class Progress:
    """Where a solve stands, `seconds` after it began."""

    stage: str
    objective: float | None
    bound: float | None
    seconds: float


OnProgress = Callable[[Progress], object]


class Runner:
    """Runs jobs one after another, and remembers their latest outcome and their times."""

    def __init__(self, options: Options | None = None, progress: OnProgress | None = None) -> None:
        self.options = options or Options()
        self.outcome = Outcome()
        self.finished: list[Outcome] = []
        self.stage = "start"
        self._progress = progress
        self._limit = Deadline.after(self.options.time_limit)
        self._began = self._stage_began = time.monotonic()
        self._seconds: dict[str, float] = {}

    @property
    def deadline(self) -> Deadline:
        """The deadline to give a job: early enough for it to end before it is killed."""
        return Deadline(self._limit.moment - min(0.5, self._limit.remaining / 10))

    @property
    def seconds(self) -> dict[str, float]:
        """By stage, and in `total`."""
        self._close_stage()
        seconds = {**self._seconds, "total": self._stage_began - self._began}
        return {stage: round(spent, 6) for stage, spent in seconds.items()}

    def call(self, function: Callable[..., T], *arguments: object, cache: Cache | None = None) -> T:
        """`run` the job under the limits, and put what it caches in `cache`."""

        def on_event(event: Event) -> None:
            if isinstance(event, Finished):
                self.finished.append(event.outcome)
            elif not isinstance(event, Cached):
                self.record(event)
            elif cache is not None:
                cache[event.key] = event.value
                if len(cache) > _MOST_CACHED:
                    del cache[next(iter(cache))]

        return run(
            function,
            *arguments,
            deadline=self._limit,
            memory_limit=self.options.memory_limit,
            on_event=on_event,
        )

    def record(self, event: Stage | Outcome) -> None:
        if isinstance(event, Stage):
            self._close_stage()
            self.stage = event.name
        else:
            self.outcome = event
        if self._progress is not None:
            elapsed = time.monotonic() - self._began
            self._progress(
                Progress(self.stage, self.outcome.objective, self.outcome.bound, elapsed)
            )

    def _close_stage(self) -> None:
        now = time.monotonic()
        self._seconds[self.stage] = self._seconds.get(self.stage, 0.0) + now - self._stage_began
        self._stage_began = now

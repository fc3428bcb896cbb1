"""The caller's side of a job: pass on its events, and kill it when it breaks a limit."""

import contextlib
import os
import pickle
import queue
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from scproblog.clock import NEVER, Deadline
from scproblog.errors import LimitError, ScProbLogError
from scproblog.events import Emit, Stage, ignore
from scproblog.options import Options
from scproblog.outcome import Stop
from scproblog.runtime import pool
from scproblog.runtime.worker import EVENT, GREETING, RAISED, RETURNED

T = TypeVar("T")
_Inbox = queue.SimpleQueue[tuple[str, Any]]

_ENDED = "ended"
_POLL_SECONDS = 0.05


class StoppedError(LimitError):
    """The worker was killed, or died, before its job had ended."""

    def __init__(self, message: str, stop: Stop, stage: str) -> None:
        super().__init__(message)
        self.args = (message, stop, stage)
        self.stop = stop
        self.stage = stage


def run(
    function: Callable[..., T],
    *arguments: object,
    deadline: Deadline = NEVER,
    memory_limit: float = Options.memory_limit,
    on_event: Emit = ignore,
) -> T:
    """Call `function(*arguments, emit)` in a worker, and `on_event` here with what it emits.

    Raises `StoppedError` at the deadline, past `memory_limit` gigabytes, when a stage outlasts its
    allowance and when the worker dies. Ctrl-C kills the worker and is raised as usual.
    """
    worker = pool.take(memory_limit * 1e9)
    inbox: _Inbox = queue.SimpleQueue()
    job = (os.getcwd(), function, arguments)
    threading.Thread(target=_converse, args=(worker, job, inbox), daemon=True).start()
    try:
        kind, content = _Watch(worker, deadline, memory_limit).until_end(inbox, on_event)
    except BaseException:
        worker.kill()
        raise
    pool.give_back(worker)
    if kind == RAISED:
        raise content
    return content


def _converse(worker: pool.Worker, job: object, inbox: _Inbox) -> None:
    """Do the blocking reads and writes, so that the thread that enforces limits never waits."""
    try:
        with contextlib.suppress(BrokenPipeError):  # the reply says why the worker stopped reading
            pickle.dump(job, worker.jobs, protocol=5)  # streams arrays without copying them
            worker.jobs.flush()
        # Start-up hooks of the interpreter may have printed something first.
        worker.greeted = worker.greeted or GREETING in worker.replies
        kind = EVENT
        while kind == EVENT:
            kind, content = pickle.load(worker.replies)
            inbox.put((kind, content))
    except (EOFError, pickle.UnpicklingError):
        inbox.put((_ENDED, None))
    except Exception as error:
        inbox.put((RAISED, error))


class _Watch:
    """The limits on one job."""

    def __init__(self, worker: pool.Worker, deadline: Deadline, memory_limit: float) -> None:
        self.worker, self.deadline, self.memory_limit = worker, deadline, memory_limit
        self.stage, self.stage_deadline = "start", NEVER
        self.next_poll = time.monotonic() + _POLL_SECONDS

    def until_end(self, inbox: _Inbox, on_event: Emit) -> tuple[str, Any]:
        """The last message of a job that left its worker fit for another."""
        while True:
            try:
                kind, content = inbox.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                self._enforce()
                continue
            if kind == RETURNED or isinstance(content, ScProbLogError):
                return kind, content
            if kind != EVENT:
                raise self._failure(content)
            if isinstance(content, Stage):
                self.stage, self.stage_deadline = content.name, Deadline.after(content.allowance)
            on_event(content)
            self._enforce()

    def _enforce(self) -> None:
        if self.deadline.passed:
            raise self._stopped(Stop.TIME_LIMIT, "the time limit was reached")
        if self.stage_deadline.passed:
            raise self._stopped(Stop.TIME_LIMIT, "the stage's share of the time ran out")
        if time.monotonic() >= self.next_poll:
            self.next_poll = time.monotonic() + _POLL_SECONDS / 2
            if self.worker.measure() > self.memory_limit * 1e9:
                cause = f"the memory limit of {self.memory_limit:g} GB was reached"
                raise self._stopped(Stop.MEMORY_LIMIT, cause)

    def _failure(self, error: Exception | None) -> Exception:
        if isinstance(error, MemoryError):
            return self._stopped(Stop.MEMORY_LIMIT, "the machine ran out of memory")
        if error is not None:
            return error
        self.worker.kill()
        code = self.worker.process.returncode
        ending = f"signal {-code}" if code < 0 else f"exit code {code}"
        return self._stopped(Stop.CRASHED, f"the worker process ended with {ending}")

    def _stopped(self, stop: Stop, cause: str) -> StoppedError:
        return StoppedError(f"{cause} in the stage '{self.stage}'", stop, self.stage)

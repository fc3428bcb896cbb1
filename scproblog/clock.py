"""Deadlines that stages check between steps."""

import math
import time
from dataclasses import dataclass

from scproblog.errors import LimitError


@dataclass(frozen=True)
class Deadline:
    """A moment on the monotonic clock, which all processes of a machine share."""

    moment: float = math.inf

    @classmethod
    def after(cls, seconds: float | None) -> "Deadline":
        return cls() if seconds is None else cls(time.monotonic() + seconds)

    @property
    def remaining(self) -> float:
        """Seconds left: never negative, infinite without a limit."""
        return max(0.0, self.moment - time.monotonic())

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self.moment

    def check(self, activity: str) -> None:
        if self.passed:
            raise LimitError(f"the time limit came while {activity}; raise --time-limit")

    def within(self, seconds: float) -> "Deadline":
        """This deadline, or `seconds` from now if that comes first."""
        return Deadline(min(self.moment, time.monotonic() + seconds))


NEVER = Deadline()

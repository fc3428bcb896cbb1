import numpy as np
import pytest

from scproblog import sampling
from scproblog.clock import NEVER
from scproblog.events import ignore
from scproblog.options import Options
from scproblog.sampling import measure, multipliers, rounds


@pytest.fixture
def solve():
    def run(problem, deadline=NEVER, start=None, emit=ignore, **options):
        return sampling.solve(problem, Options(**options), deadline, start, emit)

    return run


@pytest.fixture
def estimate():
    def run(problem, taken=(), **options):
        return sampling.estimate(problem, np.array(taken, bool), Options(**options), NEVER)

    return run


@pytest.fixture
def coarse(monkeypatch):
    """Few samples: quick, and the errors are large enough to put the guarantees to the test."""
    for module in (measure, multipliers, rounds):
        monkeypatch.setattr(module, "PRECISION", 0.03)

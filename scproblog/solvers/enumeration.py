"""The reference solver: scores every strategy that the linear constraints allow."""

from collections.abc import Iterator

import numpy as np

from scproblog.arrays import Bools
from scproblog.circuit.task import Task
from scproblog.solvers.linear_rows import LinearRows
from scproblog.solvers.search import Search

# Node values held at once.
BATCH_VALUES = 2_000_000


def solve(search: Search) -> None:
    for batch in _strategies(search.task):
        if search.deadline.passed:
            return
        if batch.size or not search.task.choice_count:
            search.offer_best(batch)
    search.tighten(-np.inf)


def _strategies(task: Task) -> Iterator[Bools]:
    """Batches of strategies, one a column; some are empty, so that the caller can stop."""
    rows, count = LinearRows.of(task), task.choice_count
    most = max(2, BATCH_VALUES // (task.diagram.circuit.node_count + count))
    pending = [(0, np.zeros((count, 1), bool))]
    while pending:
        decided, batch = pending.pop()
        while decided < count and 0 < batch.shape[1] <= most:
            extended = batch.copy()
            extended[decided] = True
            decided += 1
            batch = np.hstack((batch, extended))
            batch = batch[:, rows.satisfiable(batch, np.arange(count) >= decided)]
        if batch.shape[1] > most:
            pending += [(decided, half) for half in np.array_split(batch, 2, axis=1)[::-1]]
        else:
            yield batch

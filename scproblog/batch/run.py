"""Runs what a list still lacks, and records each result as it comes."""

import json
import os
import shlex
from collections.abc import Callable
from contextlib import closing
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from scproblog.batch.journal import Journal, locked
from scproblog.batch.listing import Job, read_list
from scproblog.batch.pools import run_locally, run_on_cluster
from scproblog.batch.process import Run
from scproblog.errors import InputError, Location
from scproblog.files import StrPath, replacing
from scproblog.options import Options

FAILURES = ("error", "crashed")


def run_batch(
    list_path: StrPath,
    output_path: StrPath,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] | None = None,
    **defaults: Any,
) -> pd.DataFrame:
    """Solve the problems of a list that `output_path` does not hold yet, and return all its rows.

    Parameters
    ----------
    jobs
        How many run at once. By default, one for each core.
    scheduler
        The address of a Dask cluster to run on, in place of this machine.
    progress
        Called with the number of rows done and the number in all.
    defaults
        Options such as `time_limit`, for the rows that leave them empty.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}")
    Options(
        **{f.name: defaults[f.name] for f in fields(Options) if defaults.get(f.name) is not None}
    )
    entries = read_list(list_path, defaults)
    if Path(output_path).resolve() == Path(list_path).resolve():
        raise InputError("this is the list; choose another output", Location(str(output_path)))
    with locked(output_path):
        journal = Journal(output_path, entries, reserved=list(_record(entries[0].job, Run({}))))
        pending = journal.pending
        report = progress or (lambda done, total: None)
        report(len(entries) - len(pending), len(entries))
        listed = [entry.job for entry in pending]
        if scheduler is None:
            runs = run_locally(listed, jobs or os.cpu_count() or 1)
        else:
            runs = run_on_cluster(listed, jobs, scheduler)
        with closing(runs):
            for done, (position, run) in enumerate(runs, len(entries) - len(pending) + 1):
                entry = pending[position]
                for name, content in run.files.items():
                    with replacing(entry.job.folder / name) as scratch:
                        scratch.write_bytes(content)
                journal.add(entry, _record(entry.job, run))
                report(done, len(entries))
        journal.rewrite()
        return journal.current()


def _record(job: Job, run: Run) -> dict[str, Any]:
    """The columns of `Result.to_row`, from a command's JSON, and the measurements."""
    answer = run.answer
    estimate = answer.get("estimate") or {}
    low, high = estimate.get("interval") or (None, None)
    names = {name: answer.get(name) for name in ("strategy", "conflict")}
    return {
        **{name: answer.get(name) for name in ("status", "stop", "objective", "bound", "gap")},
        "estimate": bool(estimate),
        "confidence": estimate.get("confidence"),
        "interval_low": low,
        "interval_high": high,
        "strategy_size": None if answer.get("objective") is None else len(answer["strategy"]),
        **{
            column: None if listed is None else json.dumps(listed, ensure_ascii=False)
            for column, listed in names.items()
        },
        **{name: answer.get(name) for name in ("solver", "reason", "message")},
        "wall_seconds": run.wall_seconds,
        "peak_megabytes": run.peak_megabytes,
        "arguments": shlex.join(job.arguments),
        **{f"size_{name}": size for name, size in answer.get("sizes", {}).items()},
        **{f"seconds_{stage}": time for stage, time in answer.get("seconds", {}).items()},
    }

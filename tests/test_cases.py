"""Every `solve` and `error` row of cases/expected.csv, through the command line."""

import csv
import json
from pathlib import Path

import pytest

from scproblog.cli import main

CASES = Path(__file__).parent / "cases"
ROWS = list(csv.DictReader((CASES / "expected.csv").read_text().splitlines()))


def rows_of(task):
    return [
        pytest.param(str(CASES / row["file"]), row["value"], id=row["file"])
        for row in ROWS
        if row["task"] == task
    ]


@pytest.mark.parametrize(("path", "objective"), rows_of("solve"))
def test_the_optimum(path, objective, capsys):
    assert main(["solve", path, "--json"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert data["status"] == "optimal"
    assert data["objective"] == pytest.approx(float(objective), rel=1e-9)


@pytest.mark.parametrize(("path", "word"), rows_of("error"))
def test_the_message(path, word, capsys):
    code = main(["solve", path, "--json"])
    out, message = capsys.readouterr()
    assert word in message.replace(path, "").replace(Path(path).name, "")
    if code == 3:  # evidence that no strategy allows
        assert json.loads(out)["status"] == "infeasible"
    else:
        assert (code, out) == (2, "") and message.startswith(f"scproblog: {path}:")

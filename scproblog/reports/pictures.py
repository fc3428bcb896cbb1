"""Figures, and the picture of a trade-off curve. Nothing here opens a window."""

from __future__ import annotations

import importlib.util
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scproblog.errors import InputError, Location, UnsupportedError
from scproblog.files import StrPath, replacing
from scproblog.outcome import Status

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from scproblog.reports.curves import Curve

FORMATS = (".png", ".svg", ".pdf")
BLUE, ORANGE, GREY = "#1f5fa8", "#e8590c", "#9aa0a6"


def check_picture(path: StrPath | None) -> None:
    """Refuse a picture that cannot be made, before the work that it shows is done."""
    if path is not None and Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"end the name in one of {', '.join(FORMATS)}", Location(str(path)))
    if not all(map(importlib.util.find_spec, ("matplotlib", "networkx"))):
        raise UnsupportedError("pictures need matplotlib and networkx: install scproblog[plot]")


@contextmanager
def drawing(path: StrPath | None, size: tuple[float, float]) -> Iterator[tuple[Figure, Axes]]:
    """A figure in which names are plain text, saved at the end if there is a path."""
    check_picture(path)
    import matplotlib
    from matplotlib.figure import Figure

    plain_text = matplotlib.rc_context({"text.parse_math": False, "text.usetex": False})
    with plain_text, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=size, layout="constrained")
        yield figure, figure.add_subplot()
        if path is not None:
            with replacing(path) as scratch:
                figure.savefig(scratch, dpi=150)


def plot_curve(curve: Curve, path: StrPath | None = None) -> Figure:
    """The objective against the bound, with what is proved, estimated and infeasible."""
    points = sorted(zip(curve.values, curve.results, strict=True), key=lambda point: point[0])
    with drawing(path, (7, 4.5)) as (figure, axes):
        values = [value for value, _ in points]
        objectives = np.array([r.objective if r.found else None for _, r in points], float)
        axes.plot(values, objectives, color=BLUE, linewidth=1.2)
        for status, label, fill in (
            (Status.OPTIMAL, "optimal", BLUE),
            (Status.FEASIBLE, "best found", "white"),
        ):
            if marked := [(x, r.objective) for x, r in points if r.status is status]:
                axes.plot(*zip(*marked, strict=True), "o", color=BLUE, mfc=fill, label=label)
        if bounds := [(x, r.bound) for x, r in points if r.status is Status.FEASIBLE and r.bound]:
            axes.plot(*zip(*bounds, strict=True), "_", color=ORANGE, markersize=12, label="bound")
        if spans := [(x, *r.estimate.interval) for x, r in points if r.found and r.estimate]:
            axes.vlines(*zip(*spans, strict=True), color=BLUE, label="interval of the estimate")
        for status, marker in ((Status.INFEASIBLE, "x"), (Status.UNKNOWN, "d")):
            if missing := [x for x, r in points if r.status is status]:
                heights, along = [0.04] * len(missing), axes.get_xaxis_transform()
                axes.plot(missing, heights, marker, color=GREY, transform=along, label=str(status))
        axes.locator_params("x", integer=all(value == int(value) for value in values))
        axes.set(xlabel=shortened(curve.over, 70), ylabel="objective")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.legend(frameon=False)
    return figure


def shortened(name: str, width: int) -> str:
    name = "".join(character if character.isprintable() else " " for character in name)
    return name if len(name) <= width else name[: width - 1] + "…"

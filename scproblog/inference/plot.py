"""Bar charts of an explanation's largest effects."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scproblog.errors import InputError, Location, UnsupportedError
from scproblog.files import StrPath, replacing
from scproblog.modelling.display import printable

if TYPE_CHECKING:
    from scproblog.inference.explanation import Explanation

FORMATS = (".png", ".svg", ".pdf")

_MOST_BARS = 20
_LONGEST_LABEL = 48
_COLOURS = {"better": "#0072b2", "worse": "#d55e00", "breaks a constraint": "#b0b0b0"}


def check_plot(path: StrPath | None) -> None:
    """Raise what `plot` would, before there is any work to lose."""
    from importlib.util import find_spec

    if path is not None and Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"end the plot's name in one of {', '.join(FORMATS)}", Location(str(path)))
    if find_spec("matplotlib") is None:
        raise UnsupportedError("plots need matplotlib; install scproblog[plot]")


def plot(explanation: Explanation, path: StrPath | None) -> Any:
    check_plot(path)
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    def verdict(effect: float) -> str:
        return "better" if (effect > 0) == explanation.maximize else "worse"

    flips = [
        (f.action, f.change or 0.0, "breaks a constraint" if f.broken else verdict(f.change or 0.0))
        for f in explanation.flips
    ]
    slopes = [(s.fact, s.gradient, verdict(s.gradient)) for s in explanation.gradient]
    panels = [
        (flips, "Flipping one decision", "change in the objective"),
        (slopes, "Raising one probability", "gradient of the objective"),
    ]
    panels = [panel for panel in panels if panel[0]] or panels[1:]
    rows = min(_MOST_BARS, max(len(flips), len(slopes)))
    figure = Figure(figsize=(6 * len(panels), 2 + 0.26 * rows), layout="constrained")
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        _bars(axes, *panel)
    shown = {kind for bars, *_ in panels for *_, kind in bars[:_MOST_BARS]}
    keys = [Patch(color=colour, label=kind) for kind, colour in _COLOURS.items() if kind in shown]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"What the objective of {explanation.objective:.6g} hinges on")
    if path is not None:
        with replacing(path) as scratch, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # a box stands in for a missing letter
            figure.savefig(scratch, dpi=130)
    return figure


def _bars(axes: Any, bars: Sequence[tuple[str, float, str]], title: str, unit: str) -> None:
    top = bars[:_MOST_BARS]
    places = range(len(top))
    drawn = axes.barh(places, [bar[1] for bar in top], color=[_COLOURS[bar[2]] for bar in top])
    axes.bar_label(drawn, fmt="%+.3g", padding=3, fontsize=8)
    axes.set_yticks(places, [_short(bar[0]) for bar in top], parse_math=False)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.use_sticky_edges = False
    axes.margins(x=0.2, y=0.02)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    cut = f" (largest {len(top)} of {len(bars):,})" * (len(bars) > len(top))
    axes.set(title=title + cut, xlabel=unit)


def _short(name: str) -> str:
    text = printable(name)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"

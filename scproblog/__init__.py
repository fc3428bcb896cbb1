"""Exact decision-making under uncertainty. Each name below is imported on first use."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scproblog.applications import (
        GridReliability,
        TheoryCompression,
        ViralMarketing,
        grid_reliability,
        theory_compression,
        viral_marketing,
    )
    from scproblog.batch import run_batch
    from scproblog.bayes import BayesianNetwork, read_influence_diagram
    from scproblog.errors import InputError, LimitError, ScProbLogError, UnsupportedError
    from scproblog.inference import AllDecisions, Inference, Semiring, explain, infer
    from scproblog.learning import learn
    from scproblog.modelling import Expression, Literal, LiteralArray, Model, Result
    from scproblog.options import Options
    from scproblog.outcome import Estimate, Status, Stop
    from scproblog.reports import plot_curve, plot_network, sweep, write_csv
    from scproblog.runtime.runner import Progress
    from scproblog.tables import read_table

__all__ = [
    "AllDecisions",
    "BayesianNetwork",
    "Estimate",
    "Expression",
    "GridReliability",
    "Inference",
    "InputError",
    "LimitError",
    "Literal",
    "LiteralArray",
    "Model",
    "Options",
    "Progress",
    "Result",
    "ScProbLogError",
    "Semiring",
    "Status",
    "Stop",
    "TheoryCompression",
    "UnsupportedError",
    "ViralMarketing",
    "explain",
    "grid_reliability",
    "infer",
    "learn",
    "plot_curve",
    "plot_network",
    "read_influence_diagram",
    "read_table",
    "run_batch",
    "sweep",
    "theory_compression",
    "viral_marketing",
    "write_csv",
]

_EXPORTS = {
    "applications": (
        "GridReliability",
        "TheoryCompression",
        "ViralMarketing",
        "grid_reliability",
        "theory_compression",
        "viral_marketing",
    ),
    "batch": ("run_batch",),
    "bayes": ("BayesianNetwork", "read_influence_diagram"),
    "errors": ("InputError", "LimitError", "ScProbLogError", "UnsupportedError"),
    "inference": ("AllDecisions", "Inference", "Semiring", "explain", "infer"),
    "learning": ("learn",),
    "modelling": ("Expression", "Literal", "LiteralArray", "Model", "Result"),
    "options": ("Options",),
    "outcome": ("Estimate", "Status", "Stop"),
    "reports": ("plot_curve", "plot_network", "sweep", "write_csv"),
    "runtime.runner": ("Progress",),
    "tables": ("read_table",),
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

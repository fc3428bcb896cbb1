"""Reports on results: CSV tables, trade-off curves and pictures."""

from scproblog.reports.comparison import compare
from scproblog.reports.curve_picture import plot_curve
from scproblog.reports.curves import MOST_POINTS, Curve, sweep
from scproblog.reports.network_picture import plot_network
from scproblog.reports.spreadsheet import as_spreadsheet_text, write_csv

__all__ = [
    "MOST_POINTS",
    "Curve",
    "as_spreadsheet_text",
    "compare",
    "plot_curve",
    "plot_network",
    "sweep",
    "write_csv",
]

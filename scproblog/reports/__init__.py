"""Reports on results: CSV tables, trade-off curves and pictures."""

from scproblog.reports.comparison import compare
from scproblog.reports.curves import MOST_POINTS, Curve, sweep
from scproblog.reports.network_picture import plot_network
from scproblog.reports.pictures import check_picture, plot_curve
from scproblog.reports.spreadsheet import as_spreadsheet_text, write_csv

__all__ = [
    "MOST_POINTS",
    "Curve",
    "as_spreadsheet_text",
    "check_picture",
    "compare",
    "plot_curve",
    "plot_network",
    "sweep",
    "write_csv",
]

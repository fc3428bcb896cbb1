"""Reports on results: CSV tables, trade-off curves and pictures."""

from scproblog.reports.spreadsheet import as_spreadsheet_text, write_csv

__all__ = ["as_spreadsheet_text", "write_csv"]

"""The one reader of users' tables: files, DataFrames and graphs."""

from scproblog.tables.columns import Column, spelling
from scproblog.tables.graphs import GraphRows
from scproblog.tables.read import Source, opened, read_table
from scproblog.tables.table import Table

__all__ = ["Column", "GraphRows", "Source", "Table", "opened", "read_table", "spelling"]

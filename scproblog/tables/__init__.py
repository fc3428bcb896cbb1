"""The one reader of users' tables: files, DataFrames and networkx graphs."""

from scproblog.tables.columns import Column, spelling
from scproblog.tables.read import Source, is_graph, read_table
from scproblog.tables.table import Table

__all__ = ["Column", "Source", "Table", "is_graph", "read_table", "spelling"]

"""The labelled table, conversion to it, and the validation that all methods share."""

from ordinate.data.checks import get_count_caveats, validate_new_rows, validate_table
from ordinate.data.convert import TableLike, as_table
from ordinate.data.metadata import join_metadata
from ordinate.data.table import Table, find_connected_components

__all__ = [
    "Table",
    "TableLike",
    "as_table",
    "find_connected_components",
    "get_count_caveats",
    "join_metadata",
    "validate_new_rows",
    "validate_table",
]

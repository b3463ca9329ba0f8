"""Reading the files that people have, and writing results without harm to them."""

from ordinate.io.layers import read_layers
from ordinate.io.output_directory import open_output_directory
from ordinate.io.reading import read_metadata, read_scores, read_table
from ordinate.io.writers import write_csv, write_table

__all__ = [
    "open_output_directory",
    "read_layers",
    "read_metadata",
    "read_scores",
    "read_table",
    "write_csv",
    "write_table",
]

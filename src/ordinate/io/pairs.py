"""A file of pairs of row ids."""

import pandas as pd

from ordinate._typing import PathName
from ordinate.io.input_file import InputFile
from ordinate.io.options import ReadOptions
from ordinate.io.parsing.table_region import check_row_lengths
from ordinate.io.source import prefix_errors


def read_pairs(path: PathName) -> pd.DataFrame:
    """Return the cells of delimited text or a workbook as text, with its first line as header."""
    with prefix_errors(path):
        grid = InputFile(path, ReadOptions()).grid
        check_row_lengths(grid)
    columns = [grid.get_labels(column) for column in range(grid.shape[1])]
    return pd.DataFrame(dict(enumerate(columns))).set_axis(list(grid.header), axis=1)

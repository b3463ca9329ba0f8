"""Row scores from any program: ids, and a column of numbers for each axis."""

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate.exceptions import TableError
from ordinate.io.options import DecimalMark
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.header_patterns import is_number
from ordinate.io.parsing.labels import (
    check_unique_columns,
    check_unique_rows,
    drop_line_numbers,
    find_id_column,
    get_filled_labels,
)
from ordinate.io.parsing.numbers import CellKind, detect_decimal_mark, parse_cells
from ordinate.io.parsing.table_region import check_row_lengths
from ordinate.notes import emit_warning


def build_scores_frame(grid: Grid, decimal: DecimalMark | None) -> pd.DataFrame:
    """Unlike a table of counts, scores have no blanks that stand for 0."""
    check_row_lengths(grid)
    grid = drop_line_numbers(grid)
    id_column = find_id_column(grid)
    check_unique_rows(grid, ids := get_filled_labels(grid, id_column))
    grid = grid.drop_columns(id_column)
    if not grid.header:
        raise TableError("The file has only one column. Give ids, and then a column for each axis.")
    if any(is_number(name) and not name.isdecimal() for name in grid.header):
        raise TableError("The first line looks like data. Add a line of column names.")
    check_unique_columns(grid)
    values, kinds = parse_cells(grid, detect_decimal_mark(grid, decimal))
    is_text = (kinds == CellKind.TEXT).any(axis=0) & (kinds != CellKind.NUMBER).all(axis=0)
    if is_text.any() and not is_text.all():
        names = format_list(np.array(grid.header)[is_text])
        emit_warning(f"Columns of text among the scores were left out: {names}.")
        grid = grid.drop_columns(*np.flatnonzero(is_text))
        values, kinds = values[:, ~is_text], kinds[:, ~is_text]
    if kinds.any():
        row, column = np.argwhere(kinds)[0].tolist()
        text = grid.get_text(row, column)
        raise TableError(
            f"The score at {ids[row]}, {grid.header[column]} ({grid.format_rows([row])}) is "
            f"{repr(text[:60]) if text else 'blank'}. Give a number, or remove its row or column."
        )
    return pd.DataFrame(values, ids, pd.Index(grid.header))

"""A file of variables that describe a table's rows."""

import pandas as pd

from ordinate.exceptions import TableError
from ordinate.io.options import DecimalMark
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.header_patterns import is_site_name
from ordinate.io.parsing.labels import (
    check_unique_rows,
    drop_line_numbers,
    find_id_column,
    get_filled_labels,
)
from ordinate.io.parsing.table_region import check_row_lengths
from ordinate.io.parsing.variables import build_typed_frame


def build_metadata_frame(
    grid: Grid, id_column: str | None, decimal: DecimalMark | None
) -> pd.DataFrame:
    check_row_lengths(grid)
    if id_column is None:
        unnumbered = drop_line_numbers(grid)
        if is_site_name(unnumbered.header[0]) and unnumbered.get_labels(0).is_unique:
            grid = unnumbered
    column = find_id_column(grid) if id_column is None else grid.get_column_index(id_column)
    grid, ids = split_metadata_ids(grid, column)
    return build_typed_frame(grid, decimal).set_axis(ids)


def split_metadata_ids(grid: Grid, column: int) -> tuple[Grid, pd.Index[str]]:
    """Return the variables, and the unique ids in `column`."""
    ids = get_filled_labels(grid, column)
    check_unique_rows(grid, ids, " If the ids are in another column, name it with id_column=.")
    if grid.shape[1] == 1:
        raise TableError(f"The file has only one column ({grid.header[0][:60]}), so no variables.")
    return grid.drop_columns(column), ids

"""Checks of cell values. Each error names the first invalid cell."""

from collections.abc import Callable

import numpy as np

from ordinate._typing import Array
from ordinate.data.cells import compute_mapped_margins
from ordinate.data.table import Table
from ordinate.exceptions import TableError
from ordinate.parallel.chunks import take_rows, to_dense

# Sums of squares and products of totals stay far inside the range of a float.
_MAX_MAGNITUDE = 1e60
_MIN_MAGNITUDE = 1e-60


def locate_cells(table: Table, predicate: Callable[[Array], Array]) -> tuple[int, str, float]:
    """Return the number of cells that satisfy `predicate`, and the first's location and value."""
    row_counts = compute_mapped_margins(table.values, predicate)[0]
    row = np.flatnonzero(row_counts)[:1]
    cells = to_dense(take_rows(table.values, row))[0]
    column = predicate(cells).argmax()
    location = f"row {table.rows[row][0]}, column {table.columns[int(column)]}"
    return int(row_counts.sum()), location, float(cells[column])


def check_finite(table: Table) -> None:
    """Raise `TableError` if a cell is missing or infinite."""
    if np.isnan(table.statistics.maximum):
        count, location, _ = locate_cells(table, np.isnan)
        raise TableError(
            f"The cell at {location} is missing{_format_cell_count(count)}. Missing is not zero: "
            "fill it in, or drop its row or column. If it does mean absence, pass "
            "missing_as_zero=True to read_table or as_table."
        )
    if np.isinf([table.statistics.minimum, table.statistics.maximum]).any():
        count, location, _ = locate_cells(table, np.isinf)
        raise TableError(
            f"The cell at {location} is infinite{_format_cell_count(count)}. Correct it."
        )


def check_cells(table: Table, counts: bool) -> None:
    """Raise `TableError` if a cell is not finite, is out of range or, if `counts`, is negative."""
    check_finite(table)
    if counts and table.statistics.minimum < 0:
        count, location, value = locate_cells(table, lambda cells: cells < 0)
        raise TableError(
            f"The cell at {location} is {value:g}, which is negative{_format_cell_count(count)}. "
            "This method needs counts or abundances. Correct the cell, or use plain PCA, which "
            "allows it."
        )
    if max(table.statistics.maximum, -table.statistics.minimum) > _MAX_MAGNITUDE:
        _, location, value = locate_cells(table, lambda cells: abs(cells) > _MAX_MAGNITUDE)
        raise TableError(
            f"The cell at {location} is {value:g}, too large to compute with. "
            "Correct it, or divide the table by a constant."
        )
    for side, labels, totals in zip(
        ("row", "column"), (table.rows, table.columns), table.sizes, strict=True
    ):
        if (is_too_small := (totals > 0) & (totals < _MIN_MAGNITUDE)).any():
            raise TableError(
                f"The values in {side} {labels[is_too_small][0]} are too small to compute with. "
                "Set them to 0, or multiply the table by a constant."
            )


def _format_cell_count(count: int) -> str:
    return f" (the first of {count:,} such cells)" if count > 1 else ""

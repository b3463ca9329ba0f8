"""The rule that one row dominates an axis."""

from typing import NamedTuple

import numpy as np

from ordinate._typing import Array

MIN_ROW_COUNT = 6  # with fewer rows, a large contribution from one is unavoidable
MIN_ROW_CONTRIBUTION = 0.75
MIN_COLUMN_CONTRIBUTION = 0.6


class DominantRow(NamedTuple):
    """Indices from 0. `column` is None unless one column dominates the axis too."""

    axis: int
    row: int
    contribution: float
    column: int | None


def find_dominant_rows(rows: Array, columns: Array | None = None) -> list[DominantRow]:
    """Find the axes whose inertia comes mostly from one row.

    Parameters
    ----------
    rows : array of shape (n_rows, n_axes)
        The contributions of the rows, which sum to 1 on each axis.
    columns : array of shape (n_columns, n_axes), optional
        The contributions of the columns.
    """
    if len(rows) < MIN_ROW_COUNT:
        return []
    result = []
    for axis in np.flatnonzero(rows.max(axis=0) >= MIN_ROW_CONTRIBUTION).tolist():
        row, column = int(rows[:, axis].argmax()), None
        if columns is not None and columns[:, axis].max() > MIN_COLUMN_CONTRIBUTION:
            column = int(columns[:, axis].argmax())
        result.append(DominantRow(axis, row, float(rows[row, axis]), column))
    return result

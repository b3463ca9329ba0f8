"""How many independent individuals the cells of a table represent."""

from dataclasses import replace

import numpy as np

from ordinate._typing import Array
from ordinate.data.cells import is_integer_valued
from ordinate.data.table import Table
from ordinate.notes import Note
from ordinate.parallel.chunks import map_cells, map_matrix

UNKNOWN_SAMPLE_SIZE = Note(
    "The cells are not integers, so they cannot be counts of individuals. Tests, BIC and standard "
    "errors need the number of individuals: read the table with sample_size=.",
    "unknown_sample_size",
)


def get_effective_sample_size(table: Table) -> float | None:
    """Return `table.sample_size`; else the total, or None if the cells are not integers."""
    if table.sample_size is not None:
        return table.sample_size
    return float(table.margins[0].sum()) if is_integer_valued(table.values) else None


def get_individual_weight(table: Table) -> float:
    """Return the amount in a cell that stands for one individual: 1 without a `sample_size`."""
    return float(table.margins[0].sum() / table.sample_size) if table.sample_size else 1.0


def scale_to_sample_size(table: Table) -> Table:
    """Return `table` with cells that sum to its `sample_size`, or unchanged if it has none."""
    if (weight := get_individual_weight(table)) == 1:
        return table

    def scale_cells(cells: Array) -> Array:
        scaled = cells / weight  # proportions of a known total give back their exact counts
        return np.where(np.isclose(scaled, np.rint(scaled), 1e-12, 0), np.rint(scaled), scaled)

    values = map_matrix(lambda chunk: map_cells(chunk, scale_cells), table.values)
    records = table.records and replace(table.records, weights=table.records.weights / weight)
    return replace(table, values=values, records=records)

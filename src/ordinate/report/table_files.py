"""A table of any size as a CSV file, and the code that reads it back."""

from pathlib import Path

import numpy as np
from scipy import sparse

from ordinate.data import Table
from ordinate.io import write_table
from ordinate.io.escaping import escape_formula
from ordinate.parallel.chunks import get_stored_values, sum_chunks, take_rows

MAX_CELLS = 10_000_000


def is_writable(table: Table) -> bool:
    """Return whether `table` has at most `MAX_CELLS` non-zero cells."""
    count = sum_chunks(lambda chunk: np.count_nonzero(get_stored_values(chunk)), table.values)
    return bool(count <= MAX_CELLS)


def is_long(table: Table) -> bool:
    """Return whether `table` is written as one record for each non-zero cell."""
    return table.shape[0] * table.shape[1] > MAX_CELLS


def write_table_file(table: Table, path: Path) -> None:
    """Write `table`, which must be writable, in the layout that `is_long` selects."""
    if not is_long(table):
        return write_table(table, path)
    import pyarrow as pa
    from pyarrow import csv

    in_memory = take_rows(table.values, np.arange(len(table.rows)))
    cells = sparse.csr_array(in_memory).sorted_indices().tocoo()
    row, column = (  # each label is escaped only once
        pa.array([escape_formula(str(label)) for label in labels]).take(indices)
        for labels, indices in zip((table.rows, table.columns), cells.coords, strict=True)
    )
    csv.write_csv(pa.table({"row": row, "column": column, "value": cells.data}), path)


def format_reading(table: Table, name: str) -> str:
    """Return an expression that reads `table` from its file `name`, with nothing left to detect."""
    layout = "long=True" if is_long(table) else "row_ids=True, long=False, transpose=False"
    sample_size = f", sample_size={table.sample_size!r}" * (table.sample_size is not None)
    return f'od.read_table("{name}", {layout}, as_is=True{sample_size})'

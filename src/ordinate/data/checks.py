"""The validation that every method applies to its table."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._formatting import format_count, format_list
from ordinate.data.convert import TableLike, as_table
from ordinate.data.input_checks import check_input
from ordinate.data.labels import get_label_indices
from ordinate.data.table import Table, find_connected_components
from ordinate.data.validity import check_cells
from ordinate.exceptions import TableError
from ordinate.notes import Note, emit_warning, find_note
from ordinate.parallel.chunks import is_dask


def validate_table(data: TableLike, *, counts: bool = True, keep_empty_rows: bool = False) -> Table:
    """Return `data` as a checked `Table` without all-zero columns and rows, with notes on both.

    `counts=False` allows negative cells, as PCA and the Gaussian family do. `keep_empty_rows=True`
    keeps all-zero rows. Cell statistics are cached, so validating the result again reads no cells.
    """
    table = as_table(data)
    check_cells(table, counts)
    empty_rows, empty_columns = (sizes == 0 for sizes in table.sizes)
    if empty_rows.all():
        raise TableError("Every cell of the table is 0, so there is nothing to analyse.")
    if not keep_empty_rows:
        table = table.without("row", empty_rows, "with only zeros")
    table = table.without("column", empty_columns, "with only zeros")
    table = check_input(table)
    if table.statistics.minimum >= 0 and table.column_components.max() > 0:
        table = table.with_notes(emit_warning(Note(_format_disconnection(table), "disconnected")))
    return table


def validate_new_rows(
    data: TableLike, fitted: Table, *, counts: bool = True, keep_empty_rows: bool = False
) -> Table:
    """Return the new rows of `transform`, with the columns of `fitted` in its order.

    Columns match by label, or by index for an unlabelled array. A column that `fitted` lacks is
    ignored, with a warning if it is non-zero. The options are those of `validate_table`.
    """
    if isinstance(data, pd.Series):
        data = data.to_frame().T
    elif isinstance(data, np.ndarray | list) and np.ndim(data[:1]) == 1:
        data = np.asanyarray(data)[None]
    table = as_table(data)
    is_unlabelled = isinstance(data, np.ndarray | list) or sparse.issparse(data) or is_dask(data)
    if is_unlabelled and len(table.columns) == len(fitted.columns):
        table = replace(table, columns=fitted.columns)
    check_cells(table, counts)
    indices = get_label_indices(fitted.columns, table.columns)
    if (indices < 0).all() and (get_label_indices(fitted.columns, table.rows) >= 0).any():
        raise TableError("The new rows look transposed: the fit's columns are among their rows.")
    if (indices < 0).any():
        raise TableError(
            f"The new rows lack {format_count((indices < 0).sum(), 'column')} of the fit: "
            f"{format_list(fitted.columns[indices < 0])}. Columns match by label. "
            "If they are absent from these rows, add them as columns of zeros."
        )
    is_unknown = table.sizes[1] > 0
    is_unknown[indices] = False
    if is_unknown.any():
        names = format_list(table.columns[is_unknown])
        table = table.with_notes(
            emit_warning(f"Columns that the fit does not have were ignored: {names}.")
        )
    table = table.take(columns=indices)
    if not keep_empty_rows and (is_empty := table.sizes[0] == 0).any():
        raise TableError(
            "A row with only zeros in the fit's columns has no position. "
            f"Drop {format_list(table.rows[is_empty])}."
        )
    return table


def get_count_caveats(table: Table) -> list[str]:
    """Return the warnings that a model of counts must give for `table`."""
    has_codes = find_note(table.notes, "cover_codes")
    caveat = "The cells are codes, not counts, so standard errors and tests are approximate."
    return [caveat] if has_codes else []


def _format_disconnection(table: Table) -> str:
    components = find_connected_components(table)
    descriptions = [
        f"({number}) rows {format_list(table.rows[rows], 4)} "
        f"with columns {format_list(table.columns[columns], 4)}"
        for number, (rows, columns) in enumerate(components[:4], 1)
    ]
    return (
        f"The table is disconnected: it falls into {len(components):,} separate blocks that share "
        f"no column: {'; '.join(descriptions)}{'; and more' * (len(components) > 4)}. The data do "
        "not determine the distances between blocks, and an axis that separates them is no "
        "gradient. Analyse each block separately, with as_table(table).split()."
    )

"""Metadata join a table by id, never by position."""

import numpy as np
import pandas as pd

from ordinate._formatting import format_count, format_list
from ordinate.data.labels import (
    check_comparable,
    check_unique,
    convert_to_text,
    get_label_indices,
    is_default_index,
)
from ordinate.data.table import Table
from ordinate.exceptions import TableError
from ordinate.notes import emit_warning


def join_metadata(
    table: Table, metadata: pd.DataFrame | pd.Series | None
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Return `metadata` reindexed to the rows of `table`, and notes on unmatched ids.

    Ids are compared as text. A row without metadata gets missing values, and a warning.
    None selects `table.row_metadata`. Raises `TableError` if there is none, or no id matches.
    """
    metadata = table.row_metadata if metadata is None else metadata
    if not isinstance(metadata, pd.DataFrame | pd.Series):
        raise TableError("`metadata` is required: variables indexed by the table's row ids.")
    frame, notes = _set_id_index(pd.DataFrame(metadata), table.rows)
    check_unique(frame.index, "metadata row")
    indices = get_label_indices(table.rows, frame.index)
    is_missing = indices < 0
    if (
        is_missing.mean() > 0.5
        and (get_label_indices(table.columns, frame.index) >= 0).mean() > 0.5
    ):
        raise TableError(
            "The metadata's ids match the table's columns, not its rows, so the table looks "
            "transposed. Set transpose= when reading it."
        )
    check_comparable({"the metadata": frame.index, "the table": table.rows})
    if is_missing.all():
        raise TableError(
            f"No id of the metadata ({format_list(frame.index, 3)}) is a row of the table "
            f"({format_list(table.rows, 3)}). Rows are matched by id, so spell them alike in both, "
            "or read a metadata file with another id_column=."
        )
    if is_missing.any():
        rows = format_count(is_missing.sum(), "row")
        notes.append(
            emit_warning(
                f"The metadata lack {rows} of the table: {format_list(table.rows[is_missing])}."
            )
        )
    if len(unused := frame.index.delete(indices[~is_missing])):
        ids = format_count(len(unused), "id")
        notes.append(f"Unused: {ids} of the metadata with no row to match: {format_list(unused)}.")
    return frame.reset_index(drop=True).reindex(indices).set_axis(table.rows), tuple(notes)


def _set_id_index(frame: pd.DataFrame, rows: pd.Index) -> tuple[pd.DataFrame, list[str]]:
    """Replace a default index, even if ids are numbers, by a column that matches `rows`."""
    has_default_ids = rows.name is None and rows.dtype.kind in "iu" and rows.min() == 0
    if has_default_ids or not is_default_index(frame.index):
        return frame.set_axis(frame.index.to_flat_index()), []
    for index, (name, column) in enumerate(frame.items()):
        ids = convert_to_text(pd.Index(column))
        could_be_ids = index == 0 or name == rows.name or column.dtype.kind not in "iuf"
        if could_be_ids and ids.is_unique and np.mean(get_label_indices(rows, ids) >= 0) > 0.5:
            return frame.set_index(name), [f"The metadata's ids were taken from column {name}."]
    return frame, []

"""Conversion of every supported table type to a `Table`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array, Chunk, ExternalTable, Matrix
from ordinate._validation import check_number, import_extra
from ordinate.data.input_checks import check_input
from ordinate.data.labels import check_unique
from ordinate.data.table import Table
from ordinate.data.validity import check_finite, locate_cells
from ordinate.exceptions import TableError
from ordinate.parallel.chunks import is_dask, map_cells, map_matrix

type TableLike = Table | ExternalTable

_ID_COLUMN = re.compile(r"(site|sample|plot|grave)?[ _.-]?(id|no)?|unnamed: 0|index", re.IGNORECASE)


def as_table(
    data: TableLike,
    *,
    missing_as_zero: bool = False,
    drop_totals: bool = False,
    as_is: bool = False,
    sample_size: float | None = None,
) -> Table:
    """Convert an in-memory or lazy object to a validated `Table`.

    Every method calls this, so it is needed only for its options.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array (dense, sparse or Dask), an AnnData or its `raw`, or a biom table.
    missing_as_zero
        Replace missing cells by 0, with a note. Default False.
    drop_totals
        Drop rows and columns of totals or other summaries. Default False.
    as_is
        Skip the checks for totals and distance matrices. Default False.
    sample_size
        The effective number of individuals behind cells that are weighted sums or proportions.
        Tests, BIC and standard errors then use it in place of the total.

    Returns
    -------
    Table
        Cells that are already float64 are shared with `data`, not copied.

    Raises
    ------
    TableError
        If a cell is text, missing or infinite, a label is duplicated, or the table is empty.
    """
    table = data if isinstance(data, Table) else _convert_to_table(data)
    if not all(table.shape):
        raise TableError(
            f"The table has {format_count(len(table.rows), 'row')} and "
            f"{format_count(len(table.columns), 'column')}, so there is nothing to analyse."
        )
    check_unique(table.rows, "row")
    check_unique(table.columns, "column")
    if missing_as_zero and np.isnan(table.statistics.maximum):
        count, location, _ = locate_cells(table, np.isnan)
        values = map_matrix(lambda chunk: map_cells(chunk, _replace_nan), table.values)
        table = replace(table, values=values).with_notes(
            f"Read {format_count(count, 'missing cell')} as 0, as requested; "
            f"the first is at {location}."
        )
    if not is_dask(table.values):  # a lazy table is first read when a method needs it
        check_finite(table)
    if drop_totals:
        table = check_input(table, drop_totals=True)
    if sample_size is not None:
        check_number("sample_size", sample_size, 2)
        table = replace(table, sample_size=float(sample_size), records=None)
    return replace(table, as_is=True) if as_is else table


def _replace_nan(values: Array) -> Array:
    return np.where(np.isnan(values), 0, values)


def _convert_to_table(data: object) -> Table:
    if isinstance(data, str | PathLike):
        raise TableError(f"This is a path, not a table. Read it first: read_table({str(data)!r}).")
    if isinstance(data, pd.DataFrame):
        return Table(_convert_frame(data), data.index.to_flat_index(), data.columns.to_flat_index())
    if hasattr(data, "condensed") or hasattr(data, "condensed_form"):
        raise TableError("These are distances, and this method needs the table of counts.")
    if hasattr(data, "obs_names"):
        return _convert_anndata(data)
    if hasattr(data, "matrix_data"):
        return _convert_biom(data)
    if hasattr(data, "to_pandas"):  # polars, Arrow, xarray
        return _convert_to_table(data.to_pandas())
    values = as_matrix(data)
    return Table(values, pd.RangeIndex(values.shape[0]), pd.RangeIndex(values.shape[1]))


def as_matrix(data: Any) -> Matrix:
    """Convert a 2-D array-like to a float64 `Matrix`. Raises `TableError` for any other shape."""
    if not is_dask(data) and not sparse.issparse(data):
        try:
            data = np.asanyarray(data)
        except ValueError:
            raise TableError("The rows differ in length. Give every row all its cells.") from None
    if len(data.shape) != 2:
        raise TableError(
            f"A table must be 2-D; got {format_count(len(data.shape), 'dimension')}. "
            "Pass a DataFrame, a 2-D array, a sparse array, an AnnData or a biom table."
        )
    return _convert_dask(data) if is_dask(data) else _convert_chunk(data)


def _convert_dask(array: Any) -> Matrix:
    """Return `array` in non-empty chunks of complete rows. Filtering leaves empty chunks."""
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    if array.size:
        row_chunks, column_chunks = (np.flatnonzero(sizes).tolist() for sizes in array.chunks)
        array = array.blocks[row_chunks].blocks[:, column_chunks].rechunk({1: -1})
    meta = sparse.csr_array((0, 0)) if sparse.issparse(array._meta) else np.empty((0, 0))
    matrix: Matrix = array.map_blocks(_convert_chunk, dtype=float, meta=meta)
    return matrix


def _convert_chunk(data: Any) -> Chunk:
    if data.dtype.kind not in "biuf":
        return _convert_frame(pd.DataFrame(data))
    if np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(float), np.nan)
    if isinstance(data, np.ndarray):
        return np.ascontiguousarray(data, float)
    chunk = sparse.csr_array(data.astype(float, copy=False))
    if not chunk.has_canonical_format or not chunk.data.all():
        chunk = chunk.copy()  # the next two calls mutate arrays that the caller owns
        chunk.sum_duplicates()
        chunk.eliminate_zeros()
    return chunk


def _convert_frame(frame: pd.DataFrame) -> Chunk:
    if isinstance(frame.index, pd.RangeIndex) and frame.shape[1]:
        name, first_column = str(frame.columns[0]), frame.iloc[:, 0]
        if name and _ID_COLUMN.fullmatch(name) and first_column.is_unique:
            raise TableError(f"Column {name} seems to hold ids. {_format_index_advice(name)}")
    dtypes = set(frame.dtypes)
    if dtypes and all(isinstance(each, pd.SparseDtype) and each.fill_value == 0 for each in dtypes):
        return _convert_chunk(frame.sparse.to_coo())  # type: ignore[attr-defined]  # not in stubs
    if any(dtype.kind not in "biuf" for dtype in dtypes):
        frame = pd.concat([_convert_column(column) for _, column in frame.items()], axis=1)
    if not all(isinstance(dtype, np.dtype) for dtype in frame.dtypes):
        frame = frame.astype(float)
    return np.ascontiguousarray(frame.to_numpy(), float)


def _convert_column(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biuf":
        return column
    if column.dtype.kind in "cmM":
        raise TableError(f"Column {column.name} has dtype {column.dtype}, not numbers. Drop it.")
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    text = column[numbers.isna().to_numpy() & column.notna().to_numpy()]
    if len(text) == len(column) > 0:
        raise TableError(
            f"Column {column.name} holds text ({format_list(text, 3)}), not numbers. "
            f"{_format_index_advice(column.name)} If it describes rows, move it to the metadata."
        )
    if len(text):
        raise TableError(
            f"The cell at row {text.index[0]}, column {column.name} holds {text.iloc[0]!r}, "
            "which is not a number. Correct it."
        )
    return numbers


def _format_index_advice(name: object) -> str:
    return f"Ids belong in the index: use frame.set_index({name!r})."


def _convert_anndata(data: Any) -> Table:
    if data.X is None:
        raise TableError("This AnnData has no X. Set X to the layer that holds the counts.")
    values = data.X.to_memory() if hasattr(data.X, "to_memory") else data.X
    frames = getattr(data, "obs", pd.DataFrame()), data.var  # `AnnData.raw` has no `obs`
    obs, var = (frame.copy() if frame.shape[1] else None for frame in frames)
    return Table(as_matrix(values), data.obs_names, data.var_names, (), obs, var)


def make_anndata(table: Table) -> Any:
    """Return an AnnData with the cells and metadata of `table`, and its labels as strings."""
    obs, var = (
        pd.DataFrame(frame, labels).set_axis(pd.Index(labels.map(str), dtype=object))
        for frame, labels in (
            (table.row_metadata, table.rows),
            (table.column_metadata, table.columns),
        )
    )
    return import_extra("anndata", "anndata").AnnData(table.values, obs=obs, var=var)


def _convert_biom(data: Any) -> Table:
    rows, columns = (pd.Index(data.ids(axis).tolist()) for axis in ("sample", "observation"))
    return Table(
        as_matrix(data.matrix_data.T),
        rows,
        columns,
        ("Rows are the BIOM table's samples, and columns its observations.",),
        records_frame(data.metadata(axis="sample"), rows),
        records_frame(data.metadata(axis="observation"), columns),
    )


def records_frame(
    records: Sequence[Mapping[str, object] | None] | None, labels: pd.Index
) -> pd.DataFrame | None:
    """Convert BIOM metadata, one mapping per label, to a frame. A lineage becomes one string."""
    if not records or not any(records):
        return None

    def join_list(value: object) -> object:
        return "; ".join(map(str, value)) if isinstance(value, list | tuple) else value

    rows = [{key: join_list(value) for key, value in (record or {}).items()} for record in records]
    return pd.DataFrame(rows, labels)

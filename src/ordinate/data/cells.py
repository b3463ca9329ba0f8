"""Reductions and selections of a matrix's cells, computed one chunk of rows at a time."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ordinate._typing import Array, Chunk, Matrix
from ordinate.parallel.chunks import get_stored_values, is_dask, map_cells, map_chunks, sum_chunks


class CellStatistics(NamedTuple):
    """The results of one pass over the cells. The extremes include 0, and are NaN if a cell is."""

    row_totals: Array
    column_totals: Array
    minimum: float
    maximum: float


def compute_cell_statistics(matrix: Matrix) -> CellStatistics:
    """Return the totals and extremes of `matrix`."""

    def summarize_chunk(chunk: Chunk) -> CellStatistics:
        values = get_stored_values(chunk)
        with np.errstate(all="ignore"):  # the caller rejects cells that overflow
            totals = chunk @ np.ones(chunk.shape[1]), np.ones(chunk.shape[0]) @ chunk
        return CellStatistics(*totals, values.min(initial=0), values.max(initial=0))

    row_totals, column_totals, minimum, maximum = [], np.zeros(matrix.shape[1]), 0.0, 0.0
    for part in map_chunks(summarize_chunk, matrix):
        row_totals.append(part.row_totals)
        with np.errstate(all="ignore"):
            column_totals += part.column_totals
        minimum, maximum = np.minimum(minimum, part.minimum), np.maximum(maximum, part.maximum)
    return CellStatistics(np.concatenate(row_totals), column_totals, float(minimum), float(maximum))


def compute_mapped_margins(
    matrix: Matrix, function: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """Return the row and column totals of `function(cell)`. `function` must map 0 to 0."""

    def sum_chunk(chunk: Chunk) -> tuple[Array, Array]:
        mapped = map_cells(chunk, function)
        return mapped.sum(axis=1), mapped.sum(axis=0)

    row_totals, column_totals = zip(*map_chunks(sum_chunk, matrix), strict=True)
    return np.concatenate(row_totals), sum(column_totals[1:], column_totals[0])


def is_integer_valued(matrix: Matrix) -> bool:
    """Return whether every cell is an integer."""

    def count_fractions(chunk: Chunk) -> int:
        values = get_stored_values(chunk)
        return int(np.count_nonzero(values != np.rint(values)))

    return not sum_chunks(count_fractions, matrix)


def sum_column_groups(matrix: Matrix, groups: Array) -> Matrix:
    """Sum the columns that have the same index in `groups`. The storage format is kept."""
    indicator = sparse.csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)))

    def sum_chunk(chunk: Chunk) -> Chunk:
        if isinstance(chunk, np.ndarray):
            return np.ascontiguousarray(chunk @ indicator)
        return (chunk @ indicator).sorted_indices()

    if not is_dask(matrix):
        return sum_chunk(matrix)
    chunks = (matrix.chunks[0], (indicator.shape[1],))
    return matrix.map_blocks(sum_chunk, chunks=chunks, meta=matrix._meta)


def select_cells(matrix: Matrix, rows: Array | None, columns: Array | None) -> Matrix:
    """Select by indices or boolean masks; None selects all. A Dask array stays lazy."""
    if not is_dask(matrix):
        return _select_from_chunk(matrix, rows, columns)
    import dask
    import dask.array

    indices = np.arange(matrix.shape[0])[slice(None) if rows is None else rows]
    width = matrix.shape[1] if columns is None else len(np.arange(matrix.shape[1])[columns])
    edges, chunks = np.cumsum([0, *matrix.chunks[0]]), matrix.to_delayed().ravel()
    chunk_indices = np.searchsorted(edges, indices, "right") - 1
    parts = []
    # Each run of rows from one input chunk becomes an output chunk.
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(chunk_indices)) + 1, len(indices)]):
        chunk_index = chunk_indices[start] if len(indices) else 0
        local_rows = indices[start:stop] - edges[chunk_index]
        task = dask.delayed(_select_from_chunk)(chunks[chunk_index], local_rows, columns)
        shape = (int(stop - start), width)
        parts.append(dask.array.from_delayed(task, shape, float, meta=matrix._meta))
    selection: Matrix = dask.array.concatenate(parts)
    return selection


def _select_from_chunk(chunk: Chunk, rows: Array | None, columns: Array | None) -> Chunk:
    if rows is not None:
        chunk = chunk[rows]
    if columns is None:
        return chunk
    if isinstance(chunk, np.ndarray):
        return chunk.take(np.arange(chunk.shape[1])[columns], axis=1)  # keeps rows contiguous
    selection = chunk[:, columns]
    selection.sort_indices()
    return selection

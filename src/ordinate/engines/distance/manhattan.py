"""Manhattan distances of non-negative cells: sum(|a - b|) = sum(a + b) - 2 sum(min(a, b)).

A column of density p has a non-zero minimum in only p^2 of the pairs of rows. So the rare columns
are summed as a sparse matrix, and the common ones as a dense one.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from ordinate._typing import Array, Chunk
from ordinate.parallel.chunks import CHUNK_CELLS, get_stored_values, to_dense

type SparseRows = sparse.csr_array[Any, tuple[int, int]]
type TileFunction = Callable[[slice, slice], Array]

ROUNDING = 1e-14  # relative to sum(a + b)
_SPARSE_BATCH_BYTES = 2**18, 2**20
_DENSE_TILE_ROWS = 16
_MAX_BROADCAST_BYTES = 2  # NumPy's minima beat SciPy's loop only for narrow types
# Approximate times in nanoseconds.
_BROADCAST_CELL_COST, _SCIPY_CELL_COST = 0.25, 0.5
_SPARSE_CELL_COST, _SPARSE_PAIR_COST, _SPARSE_TILE_COST = 3, 10, 4e5


class ManhattanKernel:
    """sum(|a - b|), for non-negative cells."""

    def __init__(self, values: Chunk) -> None:
        self.values, self.totals = values, np.asarray(values.sum(axis=1))
        n, dtype = len(self.totals), _choose_dtype(get_stored_values(values), self.totals)
        sparse_tile_rows = min(256, 32 + n // 8)
        is_dense = _choose_dense_columns(values, dtype, sparse_tile_rows)
        self._parts: list[TileFunction] = []
        self.tile_rows = _DENSE_TILE_ROWS
        if is_dense.any():
            dense = to_dense(values if is_dense.all() else values[:, is_dense])
            self._parts.append(_make_dense_part(dense, dtype))
        if not is_dense.all():
            rare = _select_columns(values, ~is_dense).astype(dtype, copy=False)
            self._parts.append(_make_part(rare, _sum_sparse_minima))
            self.tile_rows = sparse_tile_rows

    def compute_tile(self, tile: slice, others: slice) -> Array:
        distances = self._parts[0](tile, others)
        for part in self._parts[1:]:
            distances += part(tile, others)
        return distances


def _choose_dtype(cells: Array, totals: Array) -> np.dtype[Any]:
    """Return the smallest type that is exact for a sum of minima, which is at most a row total."""
    dtype = np.min_scalar_type(int(min(totals.max(), 2**32)))
    if dtype.itemsize <= 4 and all((part.astype(dtype) == part).all() for part in (totals, cells)):
        return dtype
    return np.dtype(float)


def _choose_dense_columns(values: Chunk, dtype: np.dtype[Any], tile_rows: int) -> Array:
    """Return the mask of columns that are faster dense: all, if the rest save too little time."""
    n, m = values.shape
    dense_cost = (
        _BROADCAST_CELL_COST if dtype.itemsize <= _MAX_BROADCAST_BYTES else _SCIPY_CELL_COST
    )
    sparse_costs = _SPARSE_CELL_COST * ((values > 0).sum(axis=0, dtype=np.int32) / n) ** 2
    pair_cost = np.minimum(sparse_costs, dense_cost).sum() + _SPARSE_PAIR_COST
    # A tile computes the pairs within itself twice.
    pair_cost = pair_cost * (1 + tile_rows / n) + 2 * _SPARSE_TILE_COST / (tile_rows * n)
    return np.asarray((sparse_costs > dense_cost) | (pair_cost > dense_cost * m))


def _select_columns(values: Chunk, mask: Array) -> SparseRows:
    """SciPy's own conversion of a dense array is several times slower."""
    if not isinstance(values, np.ndarray):
        return values[:, mask]
    (n, m), indices = values.shape, np.flatnonzero((values != 0) & mask)
    pointers = np.searchsorted(indices, m * np.arange(n + 1))
    index_dtype = sparse.get_index_dtype(maxval=max(m, len(indices)))
    structure = (indices % m).astype(index_dtype), pointers.astype(index_dtype)
    return sparse.csr_array((values.take(indices), *structure), (n, m))


def _make_dense_part(values: Array, dtype: np.dtype[Any]) -> TileFunction:
    if dtype.itemsize <= _MAX_BROADCAST_BYTES:
        return _make_part(values.astype(dtype, order="F"), _sum_dense_minima)
    rows = np.ascontiguousarray(values)
    return lambda tile, others: cdist(rows[tile], rows[others], "cityblock")


def _make_part[Rows: (Array, SparseRows)](
    values: Rows, sum_minima: Callable[[Rows, Rows], Array]
) -> TileFunction:
    row_totals = np.asarray(values.sum(axis=1), float)

    def compute_tile(tile: slice, others: slice) -> Array:
        totals = row_totals[tile, None] + row_totals[others]
        distances = totals - 2.0 * sum_minima(values[tile], values[others])
        if values.dtype == float:
            np.putmask(distances, distances < ROUNDING * totals, 0)
        return np.asarray(distances)

    return compute_tile


def _sum_dense_minima(first: Array, second: Array) -> Array:
    sums = np.zeros((len(first), len(second)), first.dtype)
    step = max(1, CHUNK_CELLS // sums.size)
    for start in range(0, first.shape[1], step):
        columns = slice(start, start + step)
        minima = np.minimum(first.T[columns, :, None], second.T[columns, None], order="C")
        sums += minima.sum(axis=0, dtype=sums.dtype)
    return sums


def _sum_sparse_minima(first: SparseRows, second: SparseRows) -> Array:
    """Gather the column of `second` for each non-zero of `first`, and add their minima by row."""
    columns = second.T.tocsr()
    sizes = np.diff(columns.indptr)[first.indices]
    sums = np.empty((first.shape[0], second.shape[0]), first.dtype)
    # The allocator would release, and fault in again, batches that are much larger than the tile.
    batch_bytes = int(np.clip(16 * sums.size, *_SPARSE_BATCH_BYTES))
    step = max(1, batch_bytes * len(sums) // (1 + int(sizes.sum()) * sums.itemsize))
    for start in range(0, len(sums), step):
        pointers, batch = first.indptr[start : start + step + 1], sums[start : start + step]
        cells = slice(pointers[0], pointers[-1])
        minima = columns[first.indices[cells]]
        np.minimum(minima.data, first.data[cells].repeat(sizes[cells]), out=minima.data)
        by_row = minima.data, minima.indices, minima.indptr[pointers - pointers[0]]
        sparse.csr_array(by_row, batch.shape).toarray(out=batch)  # which sums duplicate entries
    return sums

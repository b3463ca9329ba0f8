"""Process a matrix one chunk of rows at a time: in a loop, on threads, or on Dask.

A `Matrix` is a float64 ndarray, a csr_array, or a Dask array whose chunks are whole rows of
either kind. A `Chunk` is an ndarray or a csr_array. Code that accesses a matrix only through this
module runs on all three, and needs memory for a few chunks only.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, reduce
from itertools import chain, pairwise, starmap
from typing import Any, TypeIs

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from ordinate._typing import Array, Chunk, DaskArray, Matrix

CHUNK_CELLS = 2**20


def is_dask(matrix: object) -> TypeIs[DaskArray]:
    """Return whether `matrix` is a Dask collection, without importing Dask."""
    return hasattr(matrix, "__dask_graph__")


def to_dense(matrix: Matrix) -> Array:
    """Return all of `matrix` as an ndarray in local memory."""
    if is_dask(matrix):
        return stack_chunks(to_dense, matrix)
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def get_stored_values(chunk: Chunk) -> Array:
    """Return all cells of a dense chunk, or the non-zeros of a sparse one."""
    return np.asarray(chunk.data if sparse.issparse(chunk) else chunk)


def map_cells(chunk: Chunk, function: Callable[[Array], Array]) -> Chunk:
    """Apply `function`, which must map 0 to 0, to every cell."""
    if sparse.issparse(chunk):
        return sparse.csr_array((function(chunk.data), chunk.indices, chunk.indptr), chunk.shape)
    return function(chunk)


def map_chunks[T](
    function: Callable[..., T], matrix: Matrix, *per_row: Any, rows: int | None = None
) -> Iterator[T]:
    """Yield `function(chunk, *parts)` for each chunk, in order.

    `parts` are the chunk's rows of each array in `per_row`; a None stays None. A chunk has
    `rows` rows, by default enough for about a million stored cells. On Dask, `function` is sent
    to the workers with its closure, and every chunk's result is gathered.
    """
    if is_dask(matrix):

        def map_partition(partition: Chunk, *parts: Any) -> list[T]:
            return list(starmap(function, _iterate_chunks(partition, parts, rows)))

        yield from chain.from_iterable(
            _import_dask_backend().compute_partitions(map_partition, matrix, per_row)
        )
    elif len(_compute_edges(matrix, rows)) == 2 or (threads := get_thread_count()) == 1:
        yield from starmap(function, _iterate_chunks(matrix, per_row, rows))
    else:
        with limit_blas_threads(), ThreadPoolExecutor(threads) as pool:
            pending: deque[Future[T]] = deque()
            for arguments in _iterate_chunks(matrix, per_row, rows):
                pending.append(pool.submit(function, *arguments))
                if len(pending) > 2 * threads:  # bounds the memory of finished results
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)


def sum_chunks[T](
    function: Callable[..., T], matrix: Matrix, *per_row: Any, rows: int | None = None
) -> T:
    """Return the sum over chunks of a number, an array, a list or a plain tuple of them.

    None adds nothing. Lists concatenate in row order, so one pass can both sum and collect.
    On Dask only the sum leaves the cluster.
    """
    if not is_dask(matrix):
        return reduce(add_results, map_chunks(function, matrix, *per_row, rows=rows))

    def sum_partition(partition: Chunk, *parts: Any) -> T:
        return reduce(add_results, starmap(function, _iterate_chunks(partition, parts, rows)))

    total: T = _import_dask_backend().compute_partitions(
        sum_partition, matrix, per_row, add_results
    )[0]
    return total


def stack_chunks(
    function: Callable[..., Array], matrix: Matrix, *per_row: Any, rows: int | None = None
) -> Array:
    """Return the chunks' results, concatenated along the first axis."""
    return np.concatenate(list(map_chunks(function, matrix, *per_row, rows=rows)))


def map_matrix(function: Callable[..., Chunk], matrix: Matrix, *per_row: Any) -> Matrix:
    """Return a matrix of the same shape and format. `function` must keep the sparsity pattern."""
    if is_dask(matrix):
        lazy: Matrix = _import_dask_backend().map_partitions(function, matrix, per_row)
        return lazy
    cells, start = np.empty(matrix.data.shape if sparse.issparse(matrix) else matrix.shape), 0
    for part in map(get_stored_values, map_chunks(function, matrix, *per_row)):
        cells[start : start + len(part)] = part
        start += len(part)
    return map_cells(matrix, lambda _: cells)


def persist_row_data(matrix: Matrix, per_row: Array) -> Any:
    """Return `per_row` for use in many passes over `matrix`. On Dask it is sent only once."""
    return _import_dask_backend().persist_rows(matrix, per_row) if is_dask(matrix) else per_row


def scale_rows(chunk: Chunk, factors: Array) -> Chunk:
    """Multiply row i by `factors[i]`."""
    if sparse.issparse(chunk):
        return map_cells(chunk, lambda cells: cells * factors.repeat(np.diff(chunk.indptr)))
    return chunk * factors[:, None]


def scale_columns(chunk: Chunk, factors: Array) -> Chunk:
    """Multiply column j by `factors[j]`."""
    if sparse.issparse(chunk):
        return map_cells(chunk, lambda cells: cells * factors[chunk.indices])
    return chunk * factors


def compute_margins(matrix: Matrix) -> tuple[Array, Array]:
    """Return the row totals and column totals."""
    row_totals, column_totals = sum_chunks(
        lambda chunk: ([chunk.sum(axis=1)], chunk.sum(axis=0)), matrix
    )
    return np.concatenate(row_totals), column_totals


def take_rows(matrix: Matrix, index: Array) -> Chunk:
    """Return the rows at the distinct indices `index`, in that order, in local memory."""
    if not is_dask(matrix):
        return matrix[index]
    is_requested = np.zeros(matrix.shape[0], bool)
    is_requested[index] = True
    parts = list(map_chunks(lambda chunk, keep: chunk[keep], matrix, is_requested))
    return stack_rows(parts)[np.argsort(np.argsort(index))]


def stack_rows(parts: Sequence[Any]) -> Chunk:
    """Concatenate the rows of chunks that are all dense or all sparse."""
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.vstack(parts)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Run BLAS on one thread. On small matrices more gain little, and spin on a busy machine."""
    with _get_blas_controller().limit(limits=1):
        yield


def get_thread_count() -> int:
    """Return BLAS's thread limit, so that OMP_NUM_THREADS and threadpoolctl apply to chunks too."""
    return int(
        min((library.num_threads for library in _get_blas_controller().lib_controllers), default=1)
    )


@cache
def _get_blas_controller() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _import_dask_backend() -> Any:
    from ordinate.parallel import dask_backend  # Dask is an extra

    return dask_backend


def _iterate_chunks(matrix: Chunk, per_row: Sequence[Any], rows: int | None) -> Iterator[list[Any]]:
    """Yield each chunk, followed by its rows of each array in `per_row`."""
    for span in starmap(slice, pairwise(_compute_edges(matrix, rows))):
        yield [
            _slice_rows(matrix, span),
            *(None if part is None else part[span] for part in per_row),
        ]


def _compute_edges(matrix: Chunk, rows: int | None) -> list[int]:
    n = matrix.shape[0]
    count = -(-n // rows) if rows else -(-matrix.size // CHUNK_CELLS)
    count = max(1, min(count, n))
    return [n * index // count for index in range(count + 1)]


def _slice_rows(matrix: Chunk, span: slice) -> Chunk:
    if span.stop - span.start == matrix.shape[0]:
        return matrix
    if not sparse.issparse(matrix):
        return matrix[span]
    indptr = matrix.indptr[span.start : span.stop + 1]
    cells = slice(indptr[0], indptr[-1])
    # SciPy copies a short view of a long array, even to transpose it; a buffer hides the long one.
    data, indices = (np.asarray(memoryview(part[cells])) for part in (matrix.data, matrix.indices))
    shape = len(indptr) - 1, matrix.shape[1]
    return sparse.csr_array((data, indices, indptr - indptr[0]), shape)


def add_results(left: Any, right: Any) -> Any:
    """Add two results of `sum_chunks`: tuples element by element, with None as the identity."""
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, tuple):
        return tuple(map(add_results, left, right, strict=True))
    return left + right

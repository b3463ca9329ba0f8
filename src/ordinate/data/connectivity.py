"""Connected components of the bipartite graph whose edges are the non-zero cells."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ordinate._typing import Array, Chunk, Matrix
from ordinate.parallel.chunks import is_dask, map_chunks, stack_chunks, take_rows

_SAMPLE_ROWS = 1000
_SEARCH_DEPTH = 4


def label_column_components(matrix: Matrix, is_nonempty: Array) -> Array:
    """Return the component index of each column, or -1 where `is_nonempty` is False."""
    row_count = matrix.shape[0]
    if row_count <= _SAMPLE_ROWS and not is_dask(matrix):
        sample = matrix
    else:
        sample = take_rows(matrix, np.arange(0, row_count, -(-row_count // _SAMPLE_ROWS)))
    if _is_connected_within_depth(sample, is_nonempty):
        return np.where(is_nonempty, 0, -1)
    roots = _find_roots(sample)
    is_outside = is_nonempty & (roots != np.bincount(roots[is_nonempty], minlength=1).argmax())
    if row_count > _SAMPLE_ROWS and is_outside.any():
        # Only rows with a non-zero outside the sample's largest component can merge components.
        def find_outside_roots(chunk: Chunk) -> Array:
            return _find_roots(chunk[np.flatnonzero((chunk[:, is_outside] != 0).sum(axis=1))])

        for chunk_roots in map_chunks(find_outside_roots, matrix):
            roots = _merge_roots(roots, chunk_roots)
    components = np.full(len(is_nonempty), -1)
    components[is_nonempty] = np.unique(roots[is_nonempty], return_inverse=True)[1]
    return components


def label_row_components(matrix: Matrix, column_components: Array) -> Array:
    """Return the component index of each row, or -1 for an empty row."""

    def label_chunk(chunk: Chunk) -> Array:
        pattern = sparse.csr_array(chunk != 0)
        components, is_nonempty = np.full(chunk.shape[0], -1), np.diff(pattern.indptr) > 0
        first_columns = pattern.indices[pattern.indptr[:-1][is_nonempty]]
        components[is_nonempty] = column_components[first_columns]
        return components

    return stack_chunks(label_chunk, matrix)


def _is_connected_within_depth(chunk: Chunk, is_nonempty: Array) -> bool:
    """A depth-limited breadth-first search: the usual case, and faster than building a graph."""
    is_reached = np.arange(len(is_nonempty)) == is_nonempty.argmax()
    for _ in range(_SEARCH_DEPTH):
        is_reached = chunk.T @ (chunk @ is_reached.astype(float) != 0).astype(float) != 0
        if (is_reached == is_nonempty).all():
            return True
    return False


def _find_roots(chunk: Chunk) -> Array:
    """Return, for each column, the first column of its component within `chunk`."""
    pattern = sparse.csr_array(chunk != 0)
    n, m = pattern.shape
    indptr = np.concatenate([np.zeros(m, pattern.indptr.dtype), pattern.indptr])
    graph = sparse.csr_array((pattern.data, pattern.indices, indptr), (m + n, m + n))
    return _get_first_indices(connected_components(graph, directed=False)[1][:m])


def _merge_roots(left: Array, right: Array) -> Array:
    graph = sparse.coo_array((np.ones(len(left)), (left, right)), (len(left), len(left)))
    return _get_first_indices(connected_components(graph, directed=False)[1][left])


def _get_first_indices(labels: Array) -> Array:
    _, first_indices, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(first_indices[inverse])

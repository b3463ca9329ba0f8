"""A canonical order of rows and columns, which depends only on their contents."""

import numpy as np
import pandas as pd

from ordinate._typing import Array, Chunk, Matrix
from ordinate.parallel.chunks import map_cells, stack_chunks, sum_chunks


def compute_canonical_order(
    values: Matrix, rows: pd.Index, columns: pd.Index
) -> tuple[Array, Array]:
    """Sort each side by a hash of its cells and of the other side's hashes, and then by label.

    The hashes are integers small enough for their sums to be exact in floating point, so
    the order of summation cannot change them.
    """

    def sum_column_hashes(chunk: Chunk) -> Array:
        cells = map_cells(chunk, _hash_numbers)
        return np.asarray(cells.T @ _hash_numbers(cells @ column_keys))

    column_keys = np.ones(len(columns))
    for _ in range(2):
        column_sums = sum_chunks(sum_column_hashes, values)
        column_keys = _hash_numbers(column_sums)
    row_sums = stack_chunks(lambda chunk: map_cells(chunk, _hash_numbers) @ column_keys, values)
    return _argsort_keys(row_sums, rows), _argsort_keys(column_sums, columns)


def _hash_numbers(numbers: Array) -> Array:
    """Hash each number to an integer from 1 to 4096; 0 maps to 0."""
    bits = np.ascontiguousarray(numbers, float).view(np.uint64)
    mixed = bits >> np.uint64(32)
    mixed ^= bits
    mixed *= np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing
    mixed >>= np.uint64(52)
    return np.asarray((mixed.astype(np.uint16) + 1) * (numbers != 0), float)


def _argsort_keys(keys: Array, labels: pd.Index) -> Array:
    if len(np.unique(keys)) == len(keys):
        return np.argsort(keys)
    by_label = labels.argsort() if labels.dtype.kind in "iuf" else labels.map(str).argsort()
    return np.asarray(by_label[np.argsort(keys[by_label], kind="stable")])

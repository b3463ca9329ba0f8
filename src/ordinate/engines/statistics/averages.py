"""Weighted averaging between the rows and the columns of a table."""

import numpy as np

from ordinate._typing import Array, Chunk, Matrix
from ordinate.parallel.chunks import stack_chunks, sum_chunks


def compute_column_averages(cells: Matrix, x: Array, weights: Array) -> Array:
    """Return each column's mean of `x` (n, k). One with no weight gets the overall mean."""
    centre = np.average(x, axis=0, weights=weights)
    terms = weights[:, None] * np.column_stack([x - centre, np.ones(len(x))])
    sums = sum_chunks(lambda chunk, part: np.asarray(chunk.T @ part), cells, terms)
    return np.asarray(centre + sums[:, :-1] / np.where(sums[:, -1:] > 0, sums[:, -1:], 1))


def compute_row_averages(cells: Matrix, u: Array) -> Array:
    """Return each row's mean of `u` (m, k). No row may be empty."""

    def average_chunk(chunk: Chunk) -> Array:
        return np.asarray(chunk @ u / chunk.sum(axis=1)[:, None])

    return stack_chunks(average_chunk, cells)

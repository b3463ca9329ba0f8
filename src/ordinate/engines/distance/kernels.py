"""The pairwise computations to which every metric reduces."""

from typing import Protocol

import numpy as np
from scipy import sparse

from ordinate._typing import Array, Chunk
from ordinate.engines.distance.manhattan import ROUNDING, ManhattanKernel
from ordinate.parallel.chunks import CHUNK_CELLS, map_cells, map_chunks, to_dense
from ordinate.progress import show_progress

_MAX_TILE_BYTES = 2**27
_MIN_RELATIVE_SQUARE = 1e-4  # of |a|^2 + |b|^2, below which the Gram formula loses 4 digits


class Kernel(Protocol):
    """Distances between the rows of one matrix, a tile of `tile_rows` rows at a time."""

    values: Chunk
    tile_rows: int

    def compute_tile(self, tile: slice, others: slice) -> Array:
        """Return the distances from the rows `tile` to the rows `others`."""


class BrayCurtisKernel(ManhattanKernel):
    """sum(|a - b|) / sum(a + b)."""

    def compute_tile(self, tile: slice, others: slice) -> Array:
        distances = super().compute_tile(tile, others)
        distances /= self.totals[tile, None] + (self.totals[others] + np.finfo(float).tiny)
        np.putmask(distances, distances > 1 - ROUNDING, 1)  # rows that share no column tie exactly
        return distances


class JaccardKernel(BrayCurtisKernel):
    """2 B / (1 + B), where B is the Bray-Curtis distance."""

    def compute_tile(self, tile: slice, others: slice) -> Array:
        distances = super().compute_tile(tile, others)
        return np.asarray(2 * distances / (1 + distances))


class EuclideanKernel:
    """|a - b|, from |a|^2 + |b|^2 - 2 a'b. If `centre_rows`, each row less its mean."""

    def __init__(self, values: Chunk, centre_rows: bool = False) -> None:
        # A shift by the column minima limits cancellation, and keeps integers and zeros.
        self.values: Chunk = values if sparse.issparse(values) else values - values.min(axis=0)
        self.centre_rows, column_count = centre_rows, values.shape[1]
        self.squares = np.asarray(map_cells(self.values, np.square).sum(axis=1))
        self.scaled_sums = np.asarray(self.values.sum(axis=1)) / np.sqrt(column_count)
        self.tile_rows = max(1, min(256, _MAX_TILE_BYTES // (8 * column_count)))

    def compute_tile(self, tile: slice, others: slice) -> Array:
        first, second = to_dense(self.values[tile]), self.values[others]
        scale = self.squares[tile, None] + self.squares[others]
        squares = scale - 2 * (second @ first.T).T
        if self.centre_rows:
            squares -= (self.scaled_sums[tile, None] - self.scaled_sums[others]) ** 2
        inexact = np.argwhere(squares < _MIN_RELATIVE_SQUARE * scale)
        for pairs in np.array_split(inexact, 1 + len(inexact) * first.shape[1] // CHUNK_CELLS):
            differences = first[pairs[:, 0]] - to_dense(second[pairs[:, 1]])
            if self.centre_rows:
                differences -= differences.mean(axis=1, keepdims=True)
            squares[*pairs.T] = np.einsum("ij,ij->i", differences, differences)
        return np.asarray(np.sqrt(squares, out=squares))


def compute_condensed(kernel: Kernel) -> Array:
    """Return the condensed distances between all rows."""
    n = kernel.values.shape[0]
    condensed = np.empty(n * (n - 1) // 2)

    def fill_tile(_: Chunk, rows: Array) -> int:
        start = int(rows[0])
        first = stop = start * (2 * n - start - 1) // 2
        distances = kernel.compute_tile(slice(start, start + len(rows)), slice(start, n))
        for column, row in enumerate(distances, 1):
            condensed[stop : (stop := stop + len(row) - column)] = row[column:]
        return int(stop - first)

    with show_progress("Computing distances", total=len(condensed)) as stage:
        for pair_count in map_chunks(fill_tile, kernel.values, np.arange(n), rows=kernel.tile_rows):
            stage.advance(pair_count)
    return condensed

"""A weighted and centred table as an implicit operator, so that a sparse one stays sparse."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ordinate._typing import Array, Chunk, Matrix
from ordinate.engines.linalg import settings
from ordinate.parallel.chunks import (
    is_dask,
    map_cells,
    persist_row_data,
    scale_rows,
    stack_chunks,
    sum_chunks,
)


@dataclass(frozen=True, eq=False)
class CentredOperator:
    """Q = diag(row_scale) matrix diag(column_scale) - left right', with few columns in `left`.

    `gram` is Q'Q, if it has been formed for use by several solvers. No fit keeps it.
    """

    matrix: Matrix
    row_scale: Array
    column_scale: Array
    left: Array
    right: Array
    gram: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_scale), len(self.column_scale)

    def subtract_low_rank(self, left: Array, right: Array) -> Self:
        """Return Q - left right'."""
        left, right = np.hstack([self.left, left]), np.hstack([self.right, right])
        return replace(self, left=left, right=right, gram=None)

    def transpose(self) -> CentredOperator:
        """Return Q', for a matrix in this process's memory."""
        assert not is_dask(self.matrix)
        matrix = self.matrix.T.tocsr() if sparse.issparse(self.matrix) else self.matrix.T
        return CentredOperator(matrix, self.column_scale, self.row_scale, self.right, self.left)

    def matmat(self, vectors: Array) -> Array:
        """Return Q @ vectors."""
        scaled = self.column_scale[:, None] * vectors
        result = stack_chunks(lambda chunk: multiply(chunk, scaled), self.matrix)
        result *= self.row_scale[:, None]
        result -= self.left.dot(self.right.T @ vectors)
        return result

    def rmatmat(self, vectors: Array) -> Array:
        """Return Q' @ vectors."""
        result = sum_chunks(_multiply_transposed, self.matrix, self.row_scale[:, None] * vectors)
        correction = self.right @ (self.left.T @ vectors)
        return np.asarray(self.column_scale[:, None] * result - correction)

    def sum_levels(self, codes: Array, weights: Array, level_count: int) -> Array:
        """Return the weighted sum of the rows of Q in each level, of shape (level_count, m).

        Row i belongs to every level in `codes[i]`; `codes` has shape (n, k).
        """

        def sum_chunk(chunk: Chunk, codes: Array, weights: Array) -> Array:
            starts = np.arange(len(codes) + 1) * codes.shape[1]
            cells = np.repeat(weights, codes.shape[1]), codes.ravel(), starts
            sums = sparse.csc_array(cells, (level_count, len(codes))) @ chunk
            return np.asarray(sums.toarray() if sparse.issparse(sums) else sums)

        sums = sum_chunks(sum_chunk, self.matrix, codes, weights * self.row_scale)
        sums *= self.column_scale
        sums -= sum_chunk(self.left, codes, weights).dot(self.right.T)
        return sums

    def make_gram_operator(self) -> Callable[[Array], Array]:
        """Return vectors -> Q'Q @ vectors, which takes one pass and transfers no per-row array."""
        row_data = self.row_scale[:, None], self.left
        per_row = [persist_row_data(self.matrix, values) for values in row_data]

        def apply_gram(vectors: Array) -> Array:
            scaled, coefficients = self.column_scale[:, None] * vectors, self.right.T @ vectors

            def apply_to_chunk(chunk: Chunk, scale: Array, left: Array) -> tuple[Array, Array]:
                result = scale * multiply(chunk, scaled) - left.dot(coefficients)
                return _multiply_transposed(chunk, scale * result), left.T @ result

            total, correction = sum_chunks(apply_to_chunk, self.matrix, *per_row)
            return np.asarray(self.column_scale[:, None] * total - self.right.dot(correction))

        return apply_gram

    def compute_gram(self) -> Array:
        """Return Q'Q."""

        def sum_products(chunk: Chunk, scale: Array, left: Array) -> tuple[Array, Array]:
            is_uniform = scale.min() == scale.max()  # then the chunk need not be copied
            factor, chunk = (scale[0], chunk) if is_uniform else (1.0, scale_rows(chunk, scale))
            square = _compute_chunk_gram(chunk)
            square *= factor**2
            return square, _multiply_transposed(chunk, factor * left)

        # Large chunks keep BLAS busy, and the sum of their m x m results cheap.
        rows = max(4 * self.shape[1], settings.GRAM_CHUNK_CELLS // self.shape[1])
        gram, cross = sum_chunks(sum_products, self.matrix, self.row_scale, self.left, rows=rows)
        gram *= self.column_scale
        gram *= self.column_scale[:, None]
        half = self.column_scale[:, None] * cross - self.right @ (self.left.T @ self.left) / 2
        gram -= np.hstack([half, self.right]) @ np.hstack([self.right, half]).T
        return gram

    def compute_row_squares(self) -> Array:
        """Return the sum of squares of each row of Q."""
        weights, right = self.column_scale**2, self.column_scale[:, None] * self.right
        overlap = self.right.T @ self.right

        def sum_squares(chunk: Chunk, scale: Array, left: Array) -> Array:
            correction = left * (left @ overlap - 2 * scale[:, None] * (chunk @ right))
            squares = map_cells(chunk, np.square) @ weights
            return np.asarray(scale**2 * squares + correction.sum(axis=1))

        return np.maximum(stack_chunks(sum_squares, self.matrix, self.row_scale, self.left), 0)

    def compute_column_squares(self) -> Array:
        """Return the sum of squares of each column of Q."""

        def sum_squares(chunk: Chunk, scale: Array, left: Array) -> tuple[Array, Array]:
            cross = _multiply_transposed(chunk, scale[:, None] * left)
            return scale**2 @ map_cells(chunk, np.square), cross

        squares, cross = sum_chunks(sum_squares, self.matrix, self.row_scale, self.left)
        overlap = self.right @ (self.left.T @ self.left)
        correction = self.right * (overlap - 2 * self.column_scale[:, None] * cross)
        return np.asarray(np.maximum(self.column_scale**2 * squares + correction.sum(axis=1), 0))

    def compute_low_rank_squares(self) -> float:
        """Return the sum of squares of left right'; rounding errors grow with it."""
        return float(((self.left.T @ self.left) * (self.right.T @ self.right)).sum())


def multiply(chunk: Chunk | sparse.csc_array, vectors: Array) -> Array:
    """Return chunk @ vectors. For a few vectors, the matrix-vector kernels are much faster."""
    if 0 < vectors.shape[1] <= settings.MAX_MATVEC_COUNT:
        return np.array([chunk @ vector for vector in vectors.T]).T
    return np.asarray(chunk @ vectors)


def _compute_chunk_gram(chunk: Chunk) -> Array:
    """Return chunk' chunk. For small integers it is exact in float32, in half the time."""
    if not sparse.issparse(chunk) and not (chunk[0] % 1).any():
        with np.errstate(invalid="ignore"):
            counts = chunk.astype(np.int16)
        if (counts == chunk).all():
            single = counts.astype(np.float32)
            square = single.T @ single
            if square.diagonal().max() < 2**24:  # no partial sum is larger than the diagonal
                return np.asarray(square, float)
    gram = chunk.T @ chunk
    return np.asarray(gram.toarray() if sparse.issparse(gram) else gram)


def _multiply_transposed(chunk: Chunk, vectors: Array) -> Array:
    """Return chunk' @ vectors, with the operands in the order that BLAS runs fastest."""
    if sparse.issparse(chunk) or vectors.shape[1] <= settings.MAX_MATVEC_COUNT:
        return multiply(chunk.T, vectors)
    return np.asarray(vectors.T @ chunk).T

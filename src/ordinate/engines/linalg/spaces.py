"""PCA and CA differ only in how they centre and weight the table, which a `Space` records."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ordinate._typing import Array, Chunk, Matrix
from ordinate.engines.linalg import settings
from ordinate.engines.linalg.centred import CentredOperator
from ordinate.engines.linalg.eigensolvers import compute_singular_triplets
from ordinate.parallel.chunks import compute_margins, map_cells, map_matrix, sum_chunks

_EPSILON = float(np.finfo(float).eps)


class Axes(NamedTuple):
    """Axes in standard coordinates; null axes are left out, so there may be none.

    Rows have weighted mean 0 and variance 1 (over n - 1 in PCA). So have CA's columns, while
    PCA's are loadings of unit length. The eigenvalues are `singular ** 2`.
    """

    singular: Array  # (k,)
    rows: Array  # (n, k)
    columns: Array  # (m, k)
    total_inertia: float

    def first(self, count: int) -> Axes:
        return Axes(self.singular[:count], self.rows[:, :count], self.columns[:, :count], self[3])

    def rotate(self, rotation: Array) -> Axes:
        return self._replace(rows=self.rows @ rotation, columns=self.columns @ rotation)


@dataclass(frozen=True, eq=False)
class Space(ABC):
    """A centred table Q, whose singular vectors are standard coordinates times root masses."""

    q: CentredOperator
    row_masses: Array
    column_masses: Array
    column_inertia: Array
    cutoff: float  # singular values below this are rounding error

    @property
    def total_inertia(self) -> float:
        total = float(self.column_inertia.sum())
        return total if total > self.cutoff**2 else 0.0

    def axes(self, n_axes: int) -> Axes:
        """Return the leading axes, and any more that tie with the last of them."""
        return self.make_axes(*compute_singular_triplets(self.q, n_axes, self.cutoff))

    def make_axes(self, singular: Array, u: Array, v: Array) -> Axes:
        rows = u * compute_inverse_root(self.row_masses)
        columns = v * compute_inverse_root(self.column_masses)
        total = max(self.total_inertia, float(singular @ singular)) if len(singular) else 0.0
        return Axes(singular, rows, columns, total)

    @abstractmethod
    def embed_rows(self, matrix: Matrix, offsets: Array | None) -> CentredOperator:
        """Centre and weight new rows, so that their product with V is principal coordinates."""

    @abstractmethod
    def embed_columns(self, matrix: Matrix, offsets: Array | None) -> CentredOperator:
        """Centre and weight new columns, so that their product with U is principal coordinates."""


@dataclass(frozen=True, eq=False)
class ProfileSpace(Space):
    """CA's space: profiles, with chi-square distances."""

    def embed_rows(self, matrix: Matrix, offsets: Array | None) -> CentredOperator:
        totals, root = compute_margins(matrix)[0], np.sqrt(self.column_masses)
        ones = np.ones((len(totals), 1))
        return CentredOperator(matrix, 1 / totals, 1 / root, ones, root[:, None])

    def embed_columns(self, matrix: Matrix, offsets: Array | None) -> CentredOperator:
        totals, root = compute_margins(matrix)[1], np.sqrt(self.row_masses)
        ones = np.ones((len(totals), 1))
        return CentredOperator(matrix, 1 / root, 1 / totals, root[:, None], ones)


@dataclass(frozen=True, eq=False)
class EuclideanSpace(Space):
    """PCA's space: deviations from the column means."""

    means: Array
    scale: bool

    def embed_rows(self, matrix: Matrix, offsets: Array | None) -> CentredOperator:
        ones, factors = np.ones((matrix.shape[0], 1)), self.q.column_scale
        q = CentredOperator(matrix, ones[:, 0], factors, ones, (factors * self.means)[:, None])
        return q if offsets is None else q.subtract_low_rank(offsets[:, None], factors[:, None])

    def embed_columns(self, matrix: Matrix, offsets: Array | None) -> CentredOperator:
        return build_pca_space(matrix, self.scale, offsets).q


def compute_ca_axes(matrix: Matrix, n_axes: int) -> Axes:
    """Return at most `n_axes` axes of CA. Empty rows and columns score 0."""
    return build_ca_space(matrix).axes(n_axes).first(n_axes)


def compute_pca_axes(matrix: Matrix, n_axes: int, scale: bool = False) -> Axes:
    """Return at most `n_axes` axes of PCA, with columns at unit variance if `scale`."""
    return build_pca_space(matrix, scale).axes(n_axes).first(n_axes)


def build_ca_space(matrix: Matrix, totals: tuple[Array, Array] | None = None) -> ProfileSpace:
    """Q = (P - r c') / sqrt(r c'), for proportions P with margins r and c."""
    row_totals, column_totals = totals or compute_margins(matrix)
    total = row_totals.sum() or 1.0
    r, c = row_totals / total, column_totals / total
    scales = compute_inverse_root(row_totals)[:, 0], compute_inverse_root(column_totals)[:, 0]
    q = CentredOperator(matrix, *scales, np.sqrt(r)[:, None], np.sqrt(c)[:, None])
    return ProfileSpace(q, r, c, q.compute_column_squares(), settings.MIN_SINGULAR_VALUE)


def build_pca_space(
    matrix: Matrix, scale: bool = False, offsets: Array | None = None
) -> EuclideanSpace:
    """Q = (Y - column means) / sqrt(n - 1), where Y is `matrix` minus an offset for each row."""
    n, m = matrix.shape
    matrix, shift, means, squares = _shift_large_means(matrix)
    masses = np.full(n, 1 / max(n - 1, 1))
    root = np.sqrt(masses)
    q = CentredOperator(matrix, root, np.ones(m), root[:, None], means[:, None])
    centre, variances = shift + means, np.maximum(squares - n * means**2, 0) * masses[0]
    rounding_error = 4 * _EPSILON * abs(centre)
    if offsets is not None:
        q = q.subtract_low_rank((root * (offsets - offsets.mean()))[:, None], np.ones((m, 1)))
        centre, variances = centre - offsets.mean(), q.compute_column_squares()
        rounding_error = rounding_error + 1e-7 * offsets.std()
    varies = variances > rounding_error**2
    factors = varies * (compute_inverse_root(variances)[:, 0] if scale else 1.0)
    q = replace(q, column_scale=factors, right=q.right * factors[:, None])
    inertia = variances * factors**2
    cutoff = np.linalg.norm(4 * _EPSILON * centre * factors)
    cutoff += settings.MIN_SINGULAR_VALUE * np.sqrt(inertia.sum())
    return EuclideanSpace(q, masses, np.ones(m), inertia, float(cutoff), centre, scale)


def compute_inverse_root(weights: Array) -> Array:
    """Return 1 / sqrt(weights) as a column, with 0 for a weight of 0."""
    return np.asarray(1 / np.sqrt(np.where(weights > 0, weights, np.inf)))[:, None]


def _shift_large_means(matrix: Matrix) -> tuple[Matrix, Array, Array, Array]:
    """Return the matrix minus a shift, the shift, and the new column means and sums of squares.

    Implicit centring loses precision where a column's mean is far above its SD. Such a column
    has no zeros, so its stored cells can be shifted even in a sparse table.
    """

    def sum_moments(chunk: Chunk) -> tuple[Array, Array]:
        ones = np.ones(chunk.shape[0])
        if sparse.issparse(chunk):
            return ones @ chunk, ones @ map_cells(chunk, np.square)
        return ones @ chunk, np.einsum("ij,ij->j", chunk, chunk)

    n = matrix.shape[0]
    sums, squares = sum_chunks(sum_moments, matrix)
    needs_shift = sums**2 > n * squares * (1 - settings.MIN_RELATIVE_VARIANCE)
    if needs_shift.any():
        needs_shift &= sum_chunks(lambda chunk: (chunk != 0).sum(axis=0), matrix) == n
    shift = needs_shift * sums / n
    if needs_shift.any():
        matrix = map_matrix(partial(_subtract_shift, shift), matrix)
        sums, squares = sum_chunks(sum_moments, matrix)
    return matrix, shift, sums / n, squares


def _subtract_shift(shift: Array, chunk: Chunk) -> Chunk:
    return map_cells(
        chunk, lambda y: y - (shift[chunk.indices] if sparse.issparse(chunk) else shift)
    )

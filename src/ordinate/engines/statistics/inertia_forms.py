"""A response as a quadratic form G: the unit vector v of row weights explains the inertia v'Gv.

G is QQ' for a centred table Q, or Gower's matrix for distances. Regression and its tests need
nothing else, so CCA, RDA, dbRDA and PERMANOVA share them.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from ordinate._typing import Array
from ordinate.engines.distance.gower import GowerMatrix
from ordinate.engines.linalg.spaces import Space
from ordinate.engines.statistics.permutations import BATCH_CELLS

_VECTORS_PER_PRODUCT = 384  # fewer leave a product with G bound by memory; more overflow the cache
_SCREENING_PANEL_ROWS = 2048


class InertiaForm(ABC):
    """G, of shape (n, n).

    Vectors are the rows of an array. They include the root masses, and exclude the intercept.
    """

    row_masses: Array
    total_inertia: float
    dtype: DTypeLike = np.float64

    @property
    def approximation(self) -> InertiaForm:
        """A form that may be faster, and has about 6 correct digits."""
        return self

    @abstractmethod
    def count_cells(self, vector_count: int, level_count: int) -> int:
        """Return the `cell_count` that batches permutations with these counts efficiently."""

    @abstractmethod
    def compute_inertia(self, vectors: Array) -> Array:
        """Return v'Gv for each row of `vectors` (k, n)."""

    @abstractmethod
    def compute_products(self, vectors: Array) -> Array:
        """Return V G V', of shape (b, p, p), for `vectors` of shape (b, p, n)."""

    @abstractmethod
    def compute_level_inertia(self, codes: Array, level_masses: Array) -> Array:
        """Return the inertia between levels, from `codes` (b, n) and `level_masses` (b, levels)."""


class TableForm(InertiaForm):
    """G = QQ', for the centred table of a `Space`."""

    def __init__(self, space: Space) -> None:
        self.q, self.row_masses, self.total_inertia = space.q, space.row_masses, space.total_inertia

    def count_cells(self, vector_count: int, level_count: int) -> int:
        n, m = self.q.shape
        return max(vector_count * max(n, m), 8 * n, level_count * m)

    def compute_inertia(self, vectors: Array) -> Array:
        fitted = self.q.rmatmat(vectors.T)
        return np.asarray(np.einsum("ij,ij->j", fitted, fitted))

    def compute_products(self, vectors: Array) -> Array:
        flat = vectors.reshape(-1, vectors.shape[2])
        fitted = self.q.rmatmat(flat.T).T.reshape(*vectors.shape[:2], -1)
        return np.asarray(fitted @ fitted.mT)

    def compute_level_inertia(self, codes: Array, level_masses: Array) -> Array:
        levels = codes.T + level_masses.shape[1] * np.arange(len(codes))
        sums = self.q.sum_levels(levels, np.sqrt(self.row_masses), level_masses.size)
        squares = np.einsum("ij,ij->i", sums, sums).reshape(level_masses.shape)
        return np.asarray((squares / level_masses).sum(axis=1))


class DistanceForm(InertiaForm):
    """Gower's centred matrix of `condensed` distances. It may have negative eigenvalues."""

    def __init__(self, condensed: Array, gower: GowerMatrix | None = None) -> None:
        self.condensed, self.gower = condensed, gower or GowerMatrix(condensed)
        self.dtype = self.gower.dtype
        self.row_masses, self.total_inertia = np.ones(self.gower.size), self.gower.trace

    @cached_property
    def approximation(self) -> InertiaForm:
        if not 1e-20 < self.total_inertia < 1e20:
            return self
        gower = GowerMatrix(self.condensed, np.float32, _SCREENING_PANEL_ROWS)
        return DistanceForm(self.condensed, gower)

    def count_cells(self, vector_count: int, level_count: int) -> int:
        return vector_count * BATCH_CELLS // _VECTORS_PER_PRODUCT

    def compute_inertia(self, vectors: Array) -> Array:
        return self.gower.compute_quadratic_forms(vectors)

    def compute_products(self, vectors: Array) -> Array:
        products = self.gower.multiply_triangle(vectors.reshape(-1, vectors.shape[2]))
        half = vectors @ products.reshape(vectors.shape).mT
        return np.asarray(half + half.mT)

    def compute_level_inertia(self, codes: Array, level_masses: Array) -> Array:
        """The total, less the sum over levels of (squared distances within it) / (its size)."""
        n, stop, within = self.gower.size, 0, np.zeros(len(codes))
        by_row = np.ascontiguousarray(codes.T, np.min_scalar_type(codes.max()))
        sizes = np.take_along_axis(level_masses, codes, axis=1).T
        for row in range(n - 1):
            squares = self.condensed[stop : (stop := stop + n - 1 - row)].astype(self.dtype) ** 2
            within += squares @ (by_row[row + 1 :] == by_row[row]).astype(self.dtype) / sizes[row]
        return np.asarray(self.total_inertia - within)

"""Gower's centred matrix, G = J A J, with A = -D^2 / 2 and J = I - 11'/n."""

from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import get_blas_funcs
from scipy.spatial.distance import num_obs_y

from ordinate._typing import Array


class GowerMatrix:
    """G as an operator. It stores the upper triangle of A, so it needs half the memory of G.

    Parameters
    ----------
    condensed
        The distances, of shape (n (n - 1) / 2,).
    dtype
        The precision of the storage and products. float32 is twice as fast, to about 6 digits.
    panel_rows
        The rows in each stored panel. `matmat` is fastest with few, `multiply_triangle` with many.
    """

    def __init__(
        self, condensed: Array, dtype: DTypeLike = np.float64, panel_rows: int = 128
    ) -> None:
        self.size, self.dtype = num_obs_y(condensed), np.dtype(dtype)
        self.trace = float(condensed @ condensed / self.size)
        # A = U + U'. The panel at `start` is U[start : start + panel_rows, start:].
        self._panels: list[tuple[slice, Array]] = []
        stop = 0
        for start in range(0, self.size, panel_rows):
            width = self.size - start
            panel = np.zeros((min(panel_rows, width), width), dtype)
            for column, row in enumerate(panel, 1):
                row[column:] = condensed[stop : (stop := stop + width - column)]
            panel *= panel
            panel *= -0.5
            self._panels.append((slice(start, start + len(panel)), panel))

    @cached_property
    def diagonal(self) -> Array:
        """The squared distance of each row from the centroid, of shape (n,)."""
        means = self._multiply_uncentred(np.ones((self.size, 1), self.dtype))[:, 0] / self.size
        return np.asarray(means.mean() - 2 * means)

    def matmat(self, vectors: Array) -> Array:
        """Return G @ vectors, for `vectors` of shape (n, k)."""
        product = self._multiply_uncentred(vectors - vectors.mean(axis=0))
        return np.asarray(product - product.mean(axis=0))

    def multiply_triangle(self, vectors: Array) -> Array:
        """Return V U' for the rows V of `vectors` (k, n), at half the cost of `matmat`.

        If each row sums to 0, then V G V' = V U V' + V U' V'.
        """
        vectors = np.asarray(vectors, self.dtype)
        product, trmm = vectors.copy(), get_blas_funcs("trmm", dtype=self.dtype)
        for rows, triangle in self._triangles:
            part = product[:, rows].T
            part[:] = trmm(1, triangle.T, part, lower=True, trans_a=True, overwrite_b=True)
        for rows, panel in self._panels[:-1]:
            product[:, rows] += vectors[:, rows.stop :] @ panel[:, len(panel) :].T
        return product

    def compute_quadratic_forms(self, vectors: Array) -> Array:
        """Return v'Gv for each row v of `vectors` (k, n), which must sum to 0."""
        return np.asarray(2 * np.vecdot(vectors, self.multiply_triangle(vectors)), float)

    def to_dense(self) -> Array:
        """Return G, of shape (n, n)."""
        dense = np.zeros((self.size, self.size), self.dtype)
        for rows, panel in self._panels:
            dense[rows, rows.start :] += panel
            dense[rows.start :, rows] += panel.T
        dense += self.diagonal / 2
        dense += self.diagonal[:, None] / 2
        return dense

    @cached_property
    def _triangles(self) -> list[tuple[slice, Array]]:
        """The diagonal blocks of U, which BLAS needs contiguous."""
        return [(rows, np.ascontiguousarray(part[:, : len(part)])) for rows, part in self._panels]

    def _multiply_uncentred(self, vectors: Array) -> Array:
        product = np.zeros(vectors.shape, self.dtype)
        for rows, panel in self._panels:
            product[rows] += panel @ vectors[rows.start :]
            product[rows.start :] += panel.T @ vectors[rows]
        return product

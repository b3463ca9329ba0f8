"""Weighted regression of a centred table on predictors.

A basis is an (n, p) array with orthonormal columns in the space of Q, where each row is multiplied
by the root of its mass.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ordinate._typing import Array
from ordinate.engines.linalg import settings
from ordinate.engines.linalg.spaces import Axes, Space


class Regression(NamedTuple):
    """root masses * (predictors - means)[:, kept] = basis @ r_factor."""

    basis: Array
    r_factor: Array
    means: Array
    kept: Array  # a mask: false where a predictor is aliased with earlier ones

    def compute_coordinates(self, predictors: Array) -> Array:
        """Express rows in the basis, without root masses. Trailing predictors may be omitted."""
        count = predictors.shape[1]
        centred = (predictors - self.means[:count])[:, self.kept[:count]]
        r_factor = self.r_factor[: centred.shape[1], : centred.shape[1]]
        return np.asarray(linalg.solve_triangular(r_factor, centred.T, trans="T").T)

    def compute_vif(self) -> Array:
        """Return the variance inflation factor of each predictor that was kept."""
        inverse = np.linalg.inv(self.r_factor / np.linalg.norm(self.r_factor, axis=0))
        return np.asarray((inverse**2).sum(axis=1))


def fit_regression(predictors: Array, masses: Array) -> Regression:
    """Compute the weighted QR decomposition of `predictors` (n, p), skipping aliased columns."""
    means, root = masses @ predictors / masses.sum(), np.sqrt(masses)
    weighted = root * (predictors - means).T
    basis = np.empty((1 + len(means), len(root)))
    basis[0], used = root / np.linalg.norm(root), 1
    kept = np.zeros(len(means), bool)
    for index, column in enumerate(weighted):
        residual = column
        for _ in range(2):  # a second pass removes the rounding error of the first
            residual = residual - (basis[:used] @ residual) @ basis[:used]
        norm = np.linalg.norm(residual)
        if norm > settings.ALIAS_TOLERANCE * np.linalg.norm(column) + 1e-14 * abs(means[index]):
            basis[used], used, kept[index] = residual / norm, used + 1, True
    return Regression(basis[1:used].T, np.triu(basis[1:used] @ weighted[kept].T), means, kept)


def compute_constrained_axes(space: Space, conditions: Array, fitted: Array) -> Axes:
    """Return the axes of `fitted` = Q' basis, with WA row scores residualized on `conditions`."""
    v, singular, _ = np.linalg.svd(fitted, full_matrices=False)
    is_nonzero = singular > space.cutoff
    sums = space.q.matmat(v[:, is_nonzero] / singular[is_nonzero])
    sums -= conditions @ (conditions.T @ sums)
    return space.make_axes(singular[is_nonzero], sums, v[:, is_nonzero])

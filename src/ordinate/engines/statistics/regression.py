"""Weighted regression on polynomials, which shows that one axis is a curve of others.

Weights sum to 1, and are equal by default. Points and targets have one row for each observation.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from ordinate._typing import Array, Chunk
from ordinate.engines.statistics.ranks import compute_ranks
from ordinate.parallel.chunks import map_cells


class RSquared(NamedTuple):
    """The proportion of each target's variance that a regression explains."""

    explained: Array
    term_count: int  # besides the constant
    row_count: int

    @property
    def degrees_of_freedom(self) -> int:
        return self.row_count - 1 - self.term_count

    @property
    def adjusted(self) -> Array:
        """Adjusted R2; 0 for a saturated regression."""
        if self.degrees_of_freedom < 1:
            return np.zeros_like(self.explained)
        return np.asarray(1 - (1 - self.explained) * (self.row_count - 1) / self.degrees_of_freedom)

    @property
    def p_values(self) -> Array:
        if self.degrees_of_freedom < 1 or not self.term_count:
            return np.ones_like(self.explained)
        shapes = self.degrees_of_freedom / 2, self.term_count / 2
        return np.asarray(betainc(*shapes, 1 - self.explained))


def regress_columns(targets: Array, terms: Array, weights: Array | None = None) -> RSquared:
    """Regress each column of `targets` (n, k) on `terms` (n, p) and a constant."""
    return next(_regress_nested(targets, terms, [terms.shape[1]], weights))


def regress_polynomials(
    targets: Array, points: Array, degrees: range, weights: Array | None = None
) -> list[RSquared]:
    """Regress each column of `targets` on a polynomial in `points` (n, d) of each degree."""
    counts = [comb(degree + points.shape[1], degree) - 1 for degree in degrees]
    terms = make_polynomial_terms(points, degrees[-1])
    return list(_regress_nested(targets, terms, counts, weights))


def make_polynomial_terms(points: Array, degree: int) -> Array:
    """Return every product of 1 to `degree` standardized coordinates of `points` (n, d)."""
    coordinates = standardize(points).T
    terms: dict[tuple[int, ...], Array] = {(): np.ones(len(points))}
    for power in range(1, degree + 1):
        for factors in combinations_with_replacement(range(len(coordinates)), power):
            terms[factors] = terms[factors[:-1]] * coordinates[factors[-1]]
    return np.column_stack(list(terms.values()))[:, 1:]


def select_degree(row_count: int, axis_count: int) -> int:
    """Return a degree that can follow a bell-shaped curve, with at least 3 rows for each term."""
    sufficient = (1, 6, 4, 3, 3)[axis_count]
    degrees = range(2, sufficient + 1)
    feasible = (k for k in degrees if 3 * (comb(k + axis_count, k) - 1) <= row_count)
    return max(feasible, default=min(2, sufficient))


def make_smooth_basis(points: Array) -> Array:
    """Return orthonormal polynomials in the ranks of `points` (n, d), without the constant."""
    if not points.size:
        return points
    return orthonormalize(
        make_polynomial_terms(compute_ranks(points), select_degree(*points.shape))
    )


def compute_smooth_variances(cells: Chunk, points: Array) -> tuple[Array, Array]:
    """Return each column's variance that smooth curves explain, adjusted; and its total."""
    n = len(points)
    basis = make_smooth_basis(points) / n
    squares = map_cells(cells, np.square).sum(axis=0) / n
    total = np.maximum(squares - (cells.sum(axis=0) / n) ** 2, 0)
    fitted = (np.asarray(cells.T @ basis) ** 2).sum(axis=1)
    freedom = n - 1 - basis.shape[1]
    null_mean = (total - fitted) * basis.shape[1] / freedom if freedom else 0
    return np.minimum(fitted - null_mean, total), total


def orthonormalize(terms: Array, weights: Array | None = None) -> Array:
    """Return uncorrelated terms of mean 0 and variance 1 that span `terms`."""
    weights = _resolve_weights(weights, len(terms))
    terms = standardize(terms, weights)
    return np.asarray(terms @ _compute_whitening(terms.T @ (weights[:, None] * terms)))


def standardize(values: Array, weights: Array | None = None) -> Array:
    """Return the columns with mean 0 and variance 1. A constant column becomes 0."""
    weights = _resolve_weights(weights, len(values))
    centred = values - weights @ values
    sds = np.sqrt(weights @ centred**2)
    varies = sds > 1e-10 * abs(values).max(axis=0, initial=0)
    return np.asarray(centred / np.where(varies, sds, np.inf))


def _regress_nested(
    targets: Array, terms: Array, counts: list[int], weights: Array | None
) -> Iterator[RSquared]:
    """Yield the regression on the first of `terms`, for each of their `counts`."""
    weights = _resolve_weights(weights, len(targets))
    terms = standardize(terms, weights)
    gram, products = terms.T * weights @ terms, terms.T * weights @ standardize(targets, weights)
    for count in counts:
        projections = _compute_whitening(gram[:count, :count]).T @ products[:count]
        yield RSquared(np.minimum((projections**2).sum(axis=0), 1), len(projections), len(weights))


def _compute_whitening(gram: Array) -> Array:
    variances, vectors = np.linalg.eigh(gram)
    is_kept = variances > 1e-10
    return np.asarray(vectors[:, is_kept] / np.sqrt(variances[is_kept]))


def _resolve_weights(weights: Array | None, row_count: int) -> Array:
    return np.full(row_count, 1 / row_count) if weights is None else weights

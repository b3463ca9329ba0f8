"""Distances to the centroids of a factor's levels, and the test of their means (Anderson 2006).

A centroid lies closer to the rows that define it, more so in a small level, and their distances
from it are correlated. Permuting the distances would therefore reject too often. Instead the
levels are permuted, and the distances are derived anew.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.statistics.inertia_forms import DistanceForm
from ordinate.engines.statistics.permutations import PermutationScheme, make_identity_permutation

MIN_LEVEL_SIZE = 3  # in a smaller level, all rows are equally far from the centroid
_MAX_DENSE_LEVELS = 12  # with more, summing the pairs within levels beats a matrix product


class DispersionTest(NamedTuple):
    """The one-way analysis of variance of the rows' `distances` to their centroids."""

    distances: Array
    between: float  # sums of squares
    within: float
    p_value: float


def run_dispersion_test(
    form: DistanceForm, codes: Array, scheme: PermutationScheme
) -> DispersionTest:
    """Test the levels of `codes` (n,), which are numbered from 0."""
    level_sizes, n = np.bincount(codes), len(codes)
    level_count = len(level_sizes)
    # Squares are negative only if the distances are not Euclidean.
    squares = np.maximum(_compute_squares(form, codes[None], level_sizes)[0], 0)
    compute_squares: Callable[[Array, Array], Array] = partial(_compute_squares, form)
    cell_count = form.count_cells(level_count if level_count <= _MAX_DENSE_LEVELS else 4, 0)
    if not scheme.has_groups and level_sizes.min() >= MIN_LEVEL_SIZE:
        compute_squares, cell_count = _make_jackknife(squares, codes), 8 * n

    def compute_sums_of_squares(indices: Array) -> tuple[Array, Array]:
        bins = codes.take(indices)
        bins += level_count * np.arange(len(indices))[:, None]
        sizes = np.bincount(bins.ravel())
        distances = compute_squares(bins, sizes)
        np.sqrt(distances.clip(0, out=distances), out=distances)
        distances -= distances.mean(axis=1, keepdims=True)
        between = np.bincount(bins.ravel(), distances.ravel()) ** 2 / sizes
        return between.reshape(-1, level_count).sum(axis=1), np.vecdot(distances, distances)

    def compute_r2(indices: Array) -> Array:
        between, total = compute_sums_of_squares(indices)
        return np.asarray(between / np.maximum(total, 1e-12 * form.total_inertia))

    (between,), (total,) = compute_sums_of_squares(make_identity_permutation(n))
    scheme = scheme.invert().with_predictors(codes[:, None])
    (p_value,) = scheme.compute_p_values([compute_r2], cell_count)
    return DispersionTest(np.sqrt(squares), between, max(total - between, 0), p_value)


def _compute_squares(form: DistanceForm, bins: Array, sizes: Array) -> Array:
    """Return squared distances to the centroids of `bins` (b, n), which number all b x levels."""
    n, stop = bins.shape[1], 0
    if len(sizes) <= _MAX_DENSE_LEVELS * len(bins):
        averaging, rows = np.zeros((n, len(sizes))), np.arange(n)
        averaging[rows, bins] = 1 / sizes[bins]
        parts = form.gower.diagonal - 2 * form.gower.matmat(averaging)[rows, bins]
    else:
        sums, by_row = np.zeros(bins.shape[::-1]), np.ascontiguousarray(bins.T, np.int32)
        for row in range(n - 1):
            later, batch = np.nonzero(by_row[row + 1 :] == by_row[row])
            squares = form.condensed[stop + later] ** 2
            sums[row] += np.bincount(batch, squares, len(bins))
            sums[row + 1 + later, batch] += squares
            stop += n - 1 - row
        # The mean squared distance to the level's rows, less the level's mean of G_jj.
        parts = sums.T / sizes[bins] - _average_levels(form.gower.diagonal, bins, sizes)
    return np.asarray(parts + _average_levels(form.gower.diagonal - parts, bins, sizes) / 2)


def _average_levels(values: Array, bins: Array, sizes: Array) -> Array:
    sums = np.bincount(bins.ravel(), np.broadcast_to(values, bins.shape).ravel())
    return np.asarray((sums / sizes)[bins])


def _make_jackknife(squares: Array, codes: Array) -> Callable[[Array, Array], Array]:
    """Return a function that derives squared distances in permuted levels, in O(n).

    In a level of k rows, centring shrinks the mean square by (k - 1) / k and the deviations from
    it by (k - 2) / k. Undoing that gives jackknife pseudo-values, which are exchangeable for
    independent rows, whatever the levels' locations. The observed levels give `squares` back.
    """

    def compute_factors(sizes: Array) -> tuple[Array, Array]:
        return 1 - 1 / sizes, 1 - 2 / sizes

    sizes = np.bincount(codes)
    means, (bias, shrinkage) = np.bincount(codes, squares) / sizes, compute_factors(sizes)
    pseudo_values = (means / bias)[codes] + (squares - means[codes]) / shrinkage[codes]

    def compute_squares(bins: Array, sizes: Array) -> Array:
        bias, shrinkage = compute_factors(sizes)
        means = np.bincount(bins.ravel(), np.tile(pseudo_values, len(bins))) / sizes
        result = shrinkage.take(bins)
        result *= pseudo_values
        result += (means * (bias - shrinkage)).take(bins)
        return np.asarray(result)

    return compute_squares

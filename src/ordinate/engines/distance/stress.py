"""Kruskal's stress-1, with the primary treatment of ties, and its gradient."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import pdist, squareform

from ordinate._typing import Array

_TIE_TOLERANCE = 1e-12  # relative; dissimilarities this close differ by rounding only
_TINY = 1e-150


class MonotoneFit(NamedTuple):
    """The pairs' condensed indices, distances and disparities, in ascending dissimilarity."""

    pairs: Array
    distances: Array
    disparities: Array

    def restore_order(self, values: Array) -> Array:
        """Return `values`, which follow `pairs`, in condensed order."""
        condensed = np.empty_like(values)
        condensed[self.pairs] = values
        return condensed


def compute_dense_ranks(dissimilarities: Array) -> Array:
    """Return the rank of each dissimilarity among the distinct ones, from 0."""
    order = np.argsort(dissimilarities)
    ascending, ranks = dissimilarities[order], np.zeros(len(order), np.int64)
    ranks[order[1:]] = np.cumsum(np.diff(ascending) > _TIE_TOLERANCE * ascending[1:])
    return ranks


class Stress:
    """S = sqrt(sum((d - disparity)^2) / sum(d^2)), for dissimilarities with these dense `ranks`.

    The disparities are the monotone regression of the distances d on the ranks. Tied pairs are
    first sorted by d, so that they need not have equal disparities.
    """

    def __init__(self, ranks: Array) -> None:
        self._pairs = np.argsort(ranks, kind="stable")
        sizes = np.bincount(ranks)
        self._tied = np.flatnonzero(np.repeat(sizes > 1, sizes))
        self._tied_pairs, sizes = self._pairs[self._tied], sizes[sizes > 1]
        # Sorting integers is several times faster than argsort. The high bits of a key hold the
        # distance, scaled into a range that belongs to its tie; the low bits hold its index.
        self._index_bits = len(self._tied).bit_length()
        widths = sizes << (62 - 2 * self._index_bits)
        offsets = np.repeat(np.cumsum(widths) - widths, sizes)
        self._key_bases = offsets << self._index_bits | np.arange(len(offsets))
        self._key_widths = np.repeat(0.99 * widths, sizes)

    def fit_monotone(self, points: Array) -> MonotoneFit:
        """Return the monotone regression for `points`, of shape (n, k)."""
        distances, pairs = pdist(points), self._pairs.copy()
        tied = distances.take(self._tied_pairs)
        tied *= 1 / tied.max(initial=_TINY)
        tied *= self._key_widths
        keys = tied.astype(np.int64)
        keys <<= self._index_bits
        keys += self._key_bases
        keys.sort()
        keys &= (1 << self._index_bits) - 1
        pairs[self._tied] = self._tied_pairs.take(keys)
        distances = distances.take(pairs)
        return MonotoneFit(pairs, distances, isotonic_regression(distances).x)

    def evaluate(self, points: Array) -> tuple[float, Array]:
        """Return S and its gradient. The disparities are optimal, so they count as constants."""
        fit = self.fit_monotone(points)
        residuals, total = fit.distances - fit.disparities, fit.distances @ fit.distances
        squared = residuals @ residuals / total
        weights = squareform(fit.restore_order(residuals / (fit.distances + _TINY) - squared))
        gradient = weights.sum(axis=1)[:, None] * points - weights @ points
        stress = float(np.sqrt(squared))
        return stress, gradient / (total * stress + _TINY)

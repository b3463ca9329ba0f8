"""Detrending by segments and non-linear rescaling (Hill and Gauch 1980).

Rows are always at the weighted averages of their columns: z = P v, for the row profiles P.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from ordinate._typing import Array, Matrix
from ordinate.engines.linalg import settings
from ordinate.engines.linalg.centred import multiply
from ordinate.engines.linalg.eigensolvers import store_gram
from ordinate.engines.linalg.lanczos import Operator, run_lanczos
from ordinate.engines.linalg.spaces import Axes, Space, compute_inverse_root
from ordinate.parallel.chunks import compute_margins, map_cells, stack_chunks, sum_chunks

_SEGMENTS = settings.DETRENDING_SEGMENTS
_WINDOWS = np.tri(_SEGMENTS + 2, _SEGMENTS) - np.tri(_SEGMENTS + 2, _SEGMENTS, -3)


def compute_downweights(matrix: Matrix) -> Array:
    """Return column weights, which are below 1 for columns of low effective frequency."""
    squares = sum_chunks(lambda chunk: map_cells(chunk, np.square).sum(axis=0), matrix)
    frequencies = compute_margins(matrix)[1] ** 2 / squares
    return np.asarray(np.minimum(1, settings.DOWNWEIGHT_RATIO * frequencies / frequencies.max()))


def prepare_space(space: Space, n_axes: int) -> Space:
    """Return `space` with Q'Q formed, if that is accurate and speeds up `n_axes` axes."""
    if space.total_inertia < settings.MIN_GRAM_INERTIA:
        return space
    return replace(space, q=store_gram(space.q, settings.LANCZOS_STEPS_PER_AXIS * n_axes))


def compute_detrended_axis(space: Space, previous_axes: list[Array]) -> Axes:
    """Return CA's leading axis with the rows detrended against `previous_axes`, and any tied one.

    Detrending multiplies the weighted row scores by I - E C E'. E has a column for each segment of
    each axis, which holds the root masses of its rows.
    """
    q, root = space.q, np.sqrt(space.row_masses)
    segments = np.array([_assign_segments(axis - axis.min(), _SEGMENTS) for axis in previous_axes])
    segments += _SEGMENTS * np.arange(len(segments))[:, None]
    smoother = _compose_smoothers(segments, space.row_masses)  # C

    def apply_gram(vectors: Array) -> Array:
        rows = q.matmat(vectors)
        for scores in rows.T:
            weights = np.tile(root * scores, len(segments))
            means = smoother @ np.bincount(segments.ravel(), weights, len(smoother))
            scores -= root * means[segments].sum(axis=0)
        return q.rmatmat(rows)

    operator: Operator = apply_gram
    if q.gram is not None:
        sums = q.sum_levels(segments.T, root, len(smoother))  # E'Q
        operator = partial(multiply, q.gram - sums.T @ (smoother @ sums))
    cutoff = np.sqrt(settings.MIN_DETRENDED_EIGENVALUE * space.total_inertia)
    result = run_lanczos(operator, q.shape[1], 2, 2, cutoff)
    assert result is not None
    values, vectors = result
    selected = (values >= values[0] * (1 - settings.TIE_TOLERANCE)) & (values > cutoff**2)
    singular, v = np.sqrt(values[selected]), vectors[:, selected]
    return space.make_axes(singular, q.matmat(v) / singular, v)


def _compose_smoothers(segments: Array, masses: Array) -> Array:
    """Return C for detrending in the order 1, 2, 1 or 1, 2, 3, 2, 1, which makes it symmetric.

    The trend along one axis is the mean of the three windows of three segments that hold a row.
    """
    axes, size = range(len(segments)), _SEGMENTS * len(segments)
    pairs = (segments[:, None] * size + segments).ravel()
    overlaps = np.bincount(pairs, np.tile(masses, len(axes) ** 2), size**2).reshape(size, size)
    composed, identity = np.zeros((size, size)), np.eye(size)
    for axis in (*axes, *axes[-2::-1]):
        rows = slice(axis * _SEGMENTS, (axis + 1) * _SEGMENTS)
        scaled = compute_inverse_root(_WINDOWS @ overlaps.diagonal()[rows]) * _WINDOWS
        composed[rows] += scaled.T @ scaled / 3 @ (identity[rows] - overlaps[rows] @ composed)
    return composed


@dataclass(frozen=True, eq=False)
class Profiles:
    """The rows of a table, each divided by its total."""

    matrix: Matrix
    totals: Array

    def average(self, scores: Array) -> Array:
        """Return P v, with an axis in each column."""
        sums = stack_chunks(lambda chunk: multiply(chunk, scores), self.matrix)
        return np.asarray(sums / self.totals[:, None])

    def rescale(self, v: Array) -> tuple[Array, Array]:
        """Return row and column scores in SD units, rescaled to a constant rate of turnover."""
        for _ in range(settings.RESCALING_ITERATIONS):
            z, v, variances = self._convert_to_sd_units(v)
            length = z.max()
            count = int(settings.SEGMENTS_PER_SD * length) + 1
            count = int(np.clip(count, *settings.RESCALING_SEGMENT_RANGE))
            widths = (0.2 / length + self._compute_local_variance(z, variances, count)) ** -0.5
            widths *= length / widths.sum()
            coordinate = v * count / length
            segment = coordinate.clip(0, count - 1).astype(int)
            v = (np.cumsum(widths) - widths)[segment] + (coordinate - segment) * widths[segment]
        return self._convert_to_sd_units(v)[:2]

    def _convert_to_sd_units(self, v: Array) -> tuple[Array, Array, Array]:
        """Return row scores from 0, column scores, and their variance within each row."""
        z, squares = self.average(np.array([v, v**2]).T).T
        variances, origin = squares - z**2, z.min()
        variances[variances <= 1e-12 * squares] = 0
        z -= origin
        unit = self._compute_local_variance(z, variances, settings.VARIANCE_SEGMENTS).mean() ** 0.5
        return z / unit, (v - origin) / unit, variances / unit**2

    def _compute_local_variance(self, z: Array, variances: Array, count: int) -> Array:
        segments = _assign_segments(z, count)
        sums = np.bincount(segments, variances, count)
        sizes = np.bincount(segments, self._degrees_of_freedom, count)
        return np.asarray(_smooth(sums) / _smooth(sizes))

    @cached_property
    def _degrees_of_freedom(self) -> Array:
        """The bias factor of each within-row variance: 1 - sum of squared proportions."""
        squares = stack_chunks(lambda chunk: map_cells(chunk, np.square).sum(axis=1), self.matrix)
        return np.asarray(1 - np.minimum(squares / self.totals**2, 0.9999))


def _assign_segments(z: Array, count: int) -> Array:
    """Bin scores that start at 0. The offset makes the bin of a score on a boundary stable."""
    return np.asarray(np.minimum((z * (count / z.max()) + 5e-9).astype(int), count - 1))


def _smooth(values: Array) -> Array:
    """Filter with (1, 2, 1) / 4 until three consecutive passes began with no empty segment."""
    streak, kernel = 0, _make_filter(len(values))
    while streak < 3 and np.count_nonzero(values):
        streak = streak + 1 if np.count_nonzero(values[2:]) == len(values) - 2 else 0
        values = kernel.dot(values)
    return values


@cache
def _make_filter(size: int) -> Array:
    """Return the filter (1, 2, 1) / 4 as a matrix, with edge padding."""
    padded = np.pad(np.eye(size), [(1, 1), (0, 0)], "edge")
    return np.asarray((padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4)

"""Smoothers of scatter plots."""

import numpy as np
from scipy.special import softmax

from ordinate._typing import Array

MAX_UNSMOOTHED_POINTS = 12
_GRID_SIZE = 60


def compute_trend(x: Array, y: Array) -> tuple[Array, Array]:
    """Return a grid along `x` (n,), and the local mean of each column of `y` (n,) or (n, k) on it.

    The smoother is local linear regression on the ranks of `x`, which resists outliers and uneven
    spacing. Up to `MAX_UNSMOOTHED_POINTS` points are returned sorted, without smoothing.
    """
    points = np.column_stack([x, y])[np.argsort(x, kind="stable")]
    if len(x) > MAX_UNSMOOTHED_POINTS:
        offsets = np.linspace(0, 1, len(x)) - np.linspace(0, 1, _GRID_SIZE)[:, None]
        weights = np.exp(-0.5 * (offsets / (0.15 * len(x) ** -0.22)) ** 2)
        first, second = ((weights * offsets**power).sum(axis=1, keepdims=True) for power in (1, 2))
        weights *= second - offsets * first
        smoothed = weights @ points / weights.sum(axis=1, keepdims=True)
        points = smoothed.clip(points.min(0), points.max(0))
    return points[:, 0], points[:, 1:]


def compute_circular_trend(degrees: Array, y: Array) -> tuple[Array, Array]:
    """Return a grid from 0 to 360, and the mean of `y` (n, k) on it under a von Mises kernel."""
    grid, concentration = np.linspace(0, 360, _GRID_SIZE + 1), 4 * len(degrees) ** 0.4
    log_weights = concentration * np.cos(np.radians(grid[:, None] - degrees))
    return grid, softmax(log_weights, axis=1) @ y


def fit_arch(positions: Array, scores: Array) -> tuple[Array, Array]:
    """Return the curve that `scores` (n, 2) follow along `positions`, and column 2's residuals.

    With too few points to smooth, the curve is a parabola in the first column.
    """
    x, y = scores.T
    if len(x) > MAX_UNSMOOTHED_POINTS:
        grid, curve = compute_trend(positions, scores)
        return curve, y - np.interp(positions, grid, curve[:, 1])
    grid = np.linspace(x.min(), x.max(), _GRID_SIZE)
    parabola = np.linalg.lstsq(np.vander(x, 3), y)[0]
    return np.column_stack([grid, np.polyval(parabola, grid)]), y - np.polyval(parabola, x)

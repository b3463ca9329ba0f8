"""A smooth surface over a plane, and the normal ellipse of a set of points."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.spatial.distance import cdist
from scipy.special import xlogy

from ordinate._typing import Array

_MAX_KNOTS = 30
_DF_INFLATION = 1.4  # plain generalized cross-validation often undersmooths a small sample


class Surface(NamedTuple):
    """`predict` maps points (k, 2) to values (k,). `df` includes 3 for the plane."""

    predict: Callable[[Array], Array]
    r_squared: float
    df: float


def fit_surface(points: Array, values: Array) -> Surface:
    """Fit a thin-plate regression spline of `values` (n,) on `points` (n, 2).

    The penalty minimizes the generalized cross-validation score. A plane is not penalized.
    """
    centre, scale = points.mean(axis=0), np.ptp(points, axis=0).max()
    knots = _select_knots((points - centre) / scale)
    # Coefficients in this basis are orthogonal to planes, and have the identity as their penalty.
    constraint = null_space(np.c_[np.ones(len(knots)), knots].T)
    energies, rotation = np.linalg.eigh(constraint.T @ _evaluate_kernel(knots, knots) @ constraint)
    whitening = constraint @ rotation / np.sqrt(np.maximum(energies, 1e-12))

    def compute_bases(new_points: Array) -> tuple[Array, Array]:
        x = (new_points - centre) / scale
        return np.c_[np.ones(len(x)), x], _evaluate_kernel(x, knots) @ whitening

    plane, radial = compute_bases(points)
    to_plane = np.linalg.pinv(plane)
    u, singular, vt = np.linalg.svd(radial - plane @ (to_plane @ radial), full_matrices=False)
    residuals = values - plane @ (to_plane @ values)
    projections, penalties = u.T @ residuals, len(values) * np.logspace(3, -8, 45)
    shrinkage = singular**2 / (singular**2 + penalties[:, None])
    errors = residuals @ residuals - (shrinkage * (2 - shrinkage)) @ projections**2
    df = 3 + shrinkage.sum(axis=1)
    best = np.argmin(errors / np.maximum(len(values) - _DF_INFLATION * df, 1e-9) ** 2)
    weights = vt.T @ (singular / (singular**2 + penalties[best]) * projections)
    coefficients = np.r_[to_plane @ (values - radial @ weights), weights]
    return Surface(
        lambda new_points: np.hstack(compute_bases(new_points)) @ coefficients,
        float(1 - errors[best] / (len(values) * values.var())),
        float(df[best]),
    )


def compute_ellipse(points: Array, level: float) -> Array:
    """Return the contour (100, 2) that holds `level` of a normal fitted to `points` (n, 2)."""
    variances, directions = np.linalg.eigh(np.cov(points.T))
    radii = np.sqrt(-2 * np.log1p(-level) * variances.clip(0))  # the chi-square quantile, on 2 df
    angles = np.linspace(0, 2 * np.pi, 100)
    contour = (np.c_[np.cos(angles), np.sin(angles)] * radii) @ directions.T
    return np.asarray(points.mean(axis=0) + contour)


def _select_knots(points: Array) -> Array:
    """Add the point farthest from the knots so far, which does not depend on the row order."""
    knots, distances = list[Array](), np.linalg.norm(points, axis=1)
    while len(knots) < _MAX_KNOTS and distances.max() > 1e-6:
        knots.append(points[distances.argmax()])
        distances = cdist(points, np.array(knots)).min(axis=1)
    return np.array(knots)


def _evaluate_kernel(points: Array, knots: Array) -> Array:
    squares = cdist(points, knots, "sqeuclidean")
    return np.asarray(xlogy(squares, squares))

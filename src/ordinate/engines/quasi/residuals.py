"""What a fit's residuals hold: errors in the shape of its responses, or one more gradient."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from ordinate._typing import Array
from ordinate.engines.newton import solve_newton_step
from ordinate.engines.quasi import settings
from ordinate.engines.quasi.decomposition import compute_left_vectors
from ordinate.engines.quasi.likelihoods import WorkingModel
from ordinate.engines.quasi.model import MIN_LOG_WEIGHT
from ordinate.engines.statistics.ranks import compute_ranks
from ordinate.engines.statistics.regression import make_smooth_basis, select_degree
from ordinate.parallel.chunks import limit_blas_threads


class _Residuals(NamedTuple):
    """Each cell's prediction, and the derivatives of the likelihood in its eta: (B, n, m)."""

    means: Array
    scores: Array
    weights: Array
    scales: Array  # the standard deviations of `scores`, bounded below
    curves: Array  # (B, n, q): an orthonormal basis of smooth functions of the positions

    def remove_curves(self, values: Array) -> Array:
        """An error in the shape of the responses is no gradient."""
        return np.asarray(values - self.curves @ (self.curves.mT @ values))

    def compute_axes(self, count: int) -> Array:
        return compute_left_vectors(self.remove_curves(self.scores / self.scales), count)


@limit_blas_threads()
def smooth_responses(model: WorkingModel) -> Array:
    """Return the predictions, corrected by the residuals of rows with nearby positions."""
    means, x = model.predict_cells(), model.positions
    if not x.size:
        return means
    squares = (x * x).sum(axis=2, keepdims=True) / 2
    narrowing = min(settings.SMOOTHING_ROWS / x.shape[1], 1) ** (1 / 3)
    bandwidth = settings.SMOOTHING_BANDWIDTH * narrowing
    log_kernel = (x @ x.mT - squares - squares.mT) / (bandwidth**2 * x.shape[2])
    kernel = np.exp(np.maximum(log_kernel, MIN_LOG_WEIGHT, out=log_kernel), out=log_kernel)
    kernel *= 1 - np.eye(x.shape[1], dtype=np.float32)
    weights = model.masks * model.precisions
    scores = kernel @ (weights * (model.values - means))
    information = kernel @ (weights * model.compute_unit_variances(means))
    return model.shift_predictions(means, scores / (information + settings.SMOOTHING_PRECISION))


@limit_blas_threads()
def fit_factor(model: WorkingModel) -> tuple[Array, Array]:
    """Return row scores u (B, n, 1), and the predictions with u v' added to eta.

    The fit is variational, with u ~ N(0, 1) and an estimated variance of v, which falls to 0 if
    the residuals are noise.
    """
    # In proportions a row's depth shows in its zeros, and would pass for the first gradient.
    richness = np.sign(model.training_values).sum(axis=2, keepdims=True)
    points = model.positions if model.space.nodes.size else richness
    residuals = _compute_residuals(model, slice(None), points)
    scores, weights, u = residuals.scores, residuals.weights, residuals.compute_axes(1)
    u_squares, prior = u * u + 1e-12, np.float32(settings.FACTOR_VARIANCE)
    for _ in range(settings.FACTOR_ITERATIONS):
        scale = u_squares.mean(axis=1, keepdims=True)
        v_variances = 1 / (weights.mT @ u_squares / scale + 1 / prior)
        v = v_variances * (scores.mT @ u) / np.sqrt(scale)
        effective_count = (1 - v_variances / prior).sum(axis=1, keepdims=True)
        prior = ((v * v).sum(axis=1, keepdims=True) + 0.01) / (effective_count + 1)  # MacKay
        u_variances = 1 / (weights @ (v * v + v_variances) + 1)
        u = residuals.remove_curves(u_variances * (scores @ v))
        u_squares = u * u + u_variances
        prior *= u_squares.mean(axis=1, keepdims=True)
    return u, model.shift_predictions(residuals.means, u @ v.mT)


@limit_blas_threads()
def compute_replication(model: WorkingModel, is_first_half: Array, axis_count: int) -> float:
    """Return how well the residuals' first axes in one half of the columns recur in the other.

    It is their least canonical correlation, adjusted for chance. The other half has spare axes,
    since gradients of like strength come in any order.
    """
    spare, n = settings.SPARE_AXIS_COUNT, len(model.values)
    halves = (
        _compute_residuals(model, x, model.positions) for x in (is_first_half, ~is_first_half)
    )
    first, second = (np.linalg.qr(x.compute_axes(axis_count + spare)[0])[0] for x in halves)
    products = first.T @ second
    squares = [np.linalg.svdvals(x[:axis_count]).min() ** 2 for x in (products, products.T)]
    null_mean = min((1 + spare) / n, 0.9)
    return float(np.clip((np.mean(squares) - null_mean) / (1 - null_mean), 0, 1) ** 0.5)


def _compute_residuals(model: WorkingModel, columns: Array | slice, points: Array) -> _Residuals:
    """Take these `columns`, with the curves of `points` (B, n, d)."""
    means, masks = model.predict_cells()[..., columns], model.masks[..., columns]
    variances, precisions = model.compute_unit_variances(means), model.precisions[..., columns]
    scales = np.sqrt((variances + 0.1 * variances.mean()) * precisions)
    limits, weights = settings.MAX_RESIDUAL * scales, masks * variances * precisions
    scores = masks * np.clip((model.values[:, columns] - means) * precisions, -limits, limits)
    positions, (batch_size, n, _) = model.positions, means.shape

    # An error in a row's position is no gradient either: regress on the columns' optima.
    optima = means.mT @ positions / (means.sum(axis=1)[..., None] + 1e-9)
    design, size = np.insert(optima, 0, 1, axis=2), 1 + optima.shape[2]
    products = (design[..., None] * design[:, :, None]).reshape(batch_size, -1, size**2)
    information = (weights @ products).reshape(-1, size, size) + 1e-3 * np.eye(size)
    errors = solve_newton_step((scores @ design).reshape(-1, size), information)
    scores -= weights * (errors.astype(np.float32).reshape(batch_size, n, size) @ design.mT)

    bases = [_make_curve_basis(x.astype(float)) for x in points]
    width = max(basis.shape[1] for basis in bases)
    padded = [np.pad(basis, ((0, 0), (0, width - basis.shape[1]))) for basis in bases]
    return _Residuals(means, scores, weights, scales, np.array(padded, np.float32))


def _make_curve_basis(x: Array) -> Array:
    """Return orthonormal polynomials in the ranks of `x`. One gradient gets a higher degree."""
    n, dimension = x.shape
    if dimension != 1:
        return np.asarray(np.insert(make_smooth_basis(x), 0, 1, axis=1) / n**0.5)
    degree = np.clip(n // settings.ROWS_PER_DEGREE, select_degree(n, 1), settings.MAX_CURVE_DEGREE)
    return np.linalg.qr(legvander(2 * compute_ranks(x)[:, 0] / n - 1, degree))[0]

"""Initial positions of the rows, and the initial parameters that go with them."""

import numpy as np
from scipy import special

from ordinate._typing import Array, Chunk
from ordinate.engines.linalg import compute_ca_axes, compute_pca_axes
from ordinate.engines.marginal import settings
from ordinate.engines.marginal.model import ModelData, RowChunk
from ordinate.engines.marginal.modes import RowModel
from ordinate.engines.marginal.parameters import ParameterLayout, ResponseParameters
from ordinate.engines.statistics.ranks import compute_ranks
from ordinate.parallel.chunks import map_cells, map_matrix, stack_chunks, sum_chunks


def make_default_starts(data: ModelData, d: int) -> list[Array]:
    """Return positions from CA and PCA, and for one gradient, the same with its ends unfolded."""
    n, values, is_signed = data.shape[0], data.values, data.family.is_signed
    if not is_signed:
        values = map_matrix(lambda chunk: map_cells(chunk, np.sqrt), values)
    ca = pca = _pad_axes(compute_pca_axes(values, d + 1).rows, d + 1)
    later = []
    if not is_signed:
        axes = compute_ca_axes(values, d + 2)
        ca = _pad_axes(axes.rows, d + 2)
        # An axis this strong may only separate a few rows, and leave the gradient to a later one.
        later = [ca[:, k + 1 :][:, :d] for k in np.flatnonzero(axes.singular[:2] > 0.95)]
    if d > 1:
        without_arch = np.delete(ca[:, : d + 1], 1, axis=1)
        return [ca[:, :d], without_arch, *([pca[:, 1:]] if is_signed else later)]
    # Where optima cluster, rows at both ends have low totals, and CA and PCA fold them together.
    # So take only the sign from an axis, and the distance from the rank of the row total.
    distance = n + 1.5 - compute_ranks(stack_chunks(lambda chunk: chunk.sum(axis=1), values))
    unfolded = [np.sign(axis) * distance for axis in (ca[:, 0], pca[:, 1])]
    return [x[:, None] for x in (ca[:, 0], *unfolded, pca[:, 0], pca[:, 1])] + later


def compute_residual_axis(data: ModelData, parameters: ResponseParameters, z: Array) -> Array:
    """Return the first principal component of the residuals of the most abundant columns."""
    abundant = np.argsort(-abs(data.margins[1]), kind="stable")[:500]
    model, limit = RowModel(data.family, parameters), settings.MAX_POLYNOMIAL_POSITION

    def compute_pearson_residuals(chunk: RowChunk, z: Array) -> Array:
        _, residuals, weights = model.differentiate_cells(chunk, z)
        return np.asarray(residuals[:, abundant] / np.sqrt(weights[:, abundant] + 0.05)).clip(-4, 4)

    residuals = data.stack_dense(compute_pearson_residuals, z)
    # A misspecified curve leaves a pattern too, which is not a new gradient.
    x = np.clip(z[:, : parameters.axis_count], -limit, limit)
    basis = np.hstack([np.ones((len(z), 1)), z, x**2, x**3, x**4])
    residuals -= basis @ np.linalg.lstsq(basis, residuals)[0]
    return _pad_axes(compute_pca_axes(residuals, 1).rows, 1)


def compute_normal_scores(x: Array) -> Array:
    """Return uncorrelated standard normal coordinates in the rank order of `x`."""
    return whiten_positions(special.ndtri((compute_ranks(x) - 0.5) / len(x)))


def whiten_positions(x: Array) -> Array:
    centred = x - x.mean(axis=0)
    variances, vectors = np.linalg.eigh(centred.T @ centred / len(x))
    return np.asarray(centred @ (vectors / np.sqrt(np.maximum(variances, 1e-6))) @ vectors.T)


def initialize_parameters(
    data: ModelData, x: Array, use_row_effects: bool, covariate_effects: Array | None = None
) -> tuple[ResponseParameters, Array]:
    """Return parameters from the columns' moments at standard positions `x`, and coordinates."""
    n, m = data.shape
    covariate_count = 0 if covariate_effects is None else covariate_effects.shape[1]
    layout = ParameterLayout(x.shape[1], data.family.nuisance_count, covariate_count)
    row_effect_sd = settings.INITIAL_ROW_EFFECT_SD if use_row_effects else None
    parameters = ResponseParameters(np.zeros((m, layout.size)), layout, row_effect_sd)
    if covariate_effects is not None:
        parameters.covariate_effects[:] = covariate_effects
    design = parameters.make_design(x)

    def sum_design(power: float) -> Array:
        def sum_chunk(chunk: Chunk, part: Array) -> Array:
            return np.asarray(map_cells(chunk, lambda y: y**power).T @ part)

        return sum_chunks(sum_chunk, data.values, design)

    if data.family.link.is_linear:
        _fit_least_squares(data, parameters, design, sum_design(1))
    else:  # one overdispersed cell would make a curve so narrow that the first steps diverge
        _match_moments(data, parameters, sum_design(0.5 if data.family.equidispersed else 1))
    return parameters, np.hstack([x, np.zeros((n, int(use_row_effects)))])


def _match_moments(data: ModelData, parameters: ResponseParameters, sums: Array) -> None:
    """Under normal positions, a column's counts lie normally in x, with precision 1 + curvature."""
    layout, totals = parameters.layout, sums[:, :1] + 1e-3
    means = sums[:, layout.slopes] / totals
    variances = np.maximum(-2 * sums[:, layout.curvatures] / totals - means**2, 0)
    # A column that is rare, or all in one row, gives a poor estimate of its own variance.
    weights = np.minimum(totals, 20) / (np.minimum(totals, 20) + 10)
    pooled = (weights * variances).sum(axis=0) / weights.sum()
    variances = np.clip(weights * variances + (1 - weights) * pooled, 0.02, 0.85)
    parameters.curvatures[:], parameters.slopes[:] = 1 / variances - 1, means / variances
    level = data.family.link.apply((data.margins[1] + 0.05) / (data.column_trials + 0.2))
    if data.offset is not None:
        level = level - np.log(np.exp(data.offset - data.offset.max()).mean(axis=0))
        level -= data.offset.max()
    parameters.intercepts[:] = level - 0.5 * (np.log(variances) + means**2 / variances).sum(axis=1)
    parameters.nuisance.T[:] = data.family.initial_nuisance


def _fit_least_squares(
    data: ModelData, parameters: ResponseParameters, design: Array, sums: Array
) -> None:
    n, size = design.shape
    if data.offset is not None:
        sums = sums - data.offset.T @ design
    parameters.coefficients[:] = np.linalg.solve(design.T @ design + 1e-6 * np.eye(size), sums.T).T
    squares = sum_chunks(lambda chunk: (chunk * chunk).sum(axis=0), data.values)
    variance = np.maximum(squares / n - (sums[:, 0] / n) ** 2, 0) + 1e-6
    unexplained = (squares - (parameters.coefficients * sums).sum(axis=1)) / n
    parameters.nuisance[:] = -np.log(np.clip(unexplained, 0.1 * variance, variance))
    minimum = 0.1 * np.sqrt(variance)[:, None] + abs(parameters.slopes) / 4
    parameters.intercepts[:] += 0.5 * np.maximum(minimum - parameters.curvatures, 0).sum(axis=1)
    np.maximum(parameters.curvatures, minimum, out=parameters.curvatures)


def compute_principal_directions(data: ModelData, x: Array) -> Array:
    """Return the rotation that aligns the axes with the columns' mean ellipse."""

    def sum_moments(chunk: Chunk, part: Array) -> tuple[Array, Array, Array]:
        roots = map_cells(chunk, np.sqrt)
        products = (part[:, :, None] * part[:, None, :]).reshape(len(part), -1)
        return roots.sum(axis=0)[:, None], roots.T @ part, roots.T @ products

    totals, first, second = sum_chunks(sum_moments, data.values, x)
    between = (first / (totals + 1e-9)).T @ first
    return np.linalg.eigh(second.sum(axis=0).reshape(between.shape) - between)[1]


def _pad_axes(scores: Array, count: int) -> Array:
    return np.hstack([scores, np.zeros((len(scores), count - scores.shape[1]))])

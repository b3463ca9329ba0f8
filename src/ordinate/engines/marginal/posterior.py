"""The posterior of each row's coordinates, given the parameters."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from ordinate._typing import Array
from ordinate.engines.marginal.evaluator import PosteriorEvaluator
from ordinate.engines.marginal.latent_prior import LatentPrior
from ordinate.engines.marginal.model import ModelData, RowChunk
from ordinate.engines.marginal.modes import RowModel
from ordinate.engines.marginal.nodes import Grid, Quadrature
from ordinate.engines.marginal.parameters import ResponseParameters
from ordinate.engines.marginal.quadrature import (
    make_coarse_quadrature,
    relocate_modes,
    select_quadrature,
)
from ordinate.engines.marginal.settings import REPORTING, QuadratureSettings


class RowPosterior(NamedTuple):
    """A row with few counts may fit either end of a gradient. Its mean then has low density, so
    its cells are evaluated at `modal_z`, the mean of the likelier end. Otherwise that is `z`."""

    z: Array  # (n, D)
    modal_z: Array  # (n, D)
    covariance: Array  # (n, D, D)
    row_log_likelihoods: Array  # (n,), without the family's constant
    log_likelihood: float


def compute_posterior(
    data: ModelData,
    parameters: ResponseParameters,
    prior: LatentPrior,
    is_fixed: bool,
    accuracy: QuadratureSettings = REPORTING,
) -> RowPosterior:
    """Return the rows' posteriors, or if `is_fixed`, their modes.

    The result depends on the arguments alone, so a fitted row gets the same position again.
    """
    z, model = (
        compute_coarse_coordinates(data, parameters, prior),
        RowModel(data.family, parameters),
    )
    if is_fixed:
        nodes = relocate_modes(data, model, make_coarse_quadrature(data, prior, z).fix_positions())
    else:
        nodes = select_quadrature(data, parameters, prior, z, accuracy)
    return summarize_rows(data, parameters, nodes)


def compute_coarse_coordinates(
    data: ModelData, parameters: ResponseParameters, prior: LatentPrior
) -> Array:
    """Return the rows' coordinates on a coarse grid, which needs no initial values."""
    z = np.zeros((data.shape[0], parameters.coordinate_count))
    if 0 < prior.known_axis_count == parameters.axis_count:
        return prior.align_start(z)
    nodes = make_coarse_quadrature(data, prior, z)._replace(is_adaptive=np.zeros(len(z), bool))
    return summarize_rows(data, parameters, nodes).modal_z


def draw_coordinates(
    data: ModelData,
    parameters: ResponseParameters,
    prior: LatentPrior,
    rows: RowPosterior,
    uniforms: Array,
) -> Array:
    """Return a draw from each row's posterior. Under the model, residuals about it are independent,
    as are those about the true coordinates, while those about an estimate are not."""
    if parameters.coordinate_count == 0:
        return rows.z
    nodes = select_quadrature(data, parameters, prior, rows.z, REPORTING)
    evaluator = PosteriorEvaluator.create(data, RowModel(data.family, parameters), nodes)

    def draw_nodes(chunk: RowChunk, prior: LatentPrior, uniforms: Array) -> Array:
        cumulative = evaluator.evaluate_on_grid(chunk, prior)[0].cumsum(axis=1)
        return np.asarray(evaluator.grid.z[(cumulative[:, :-1] < uniforms[:, :1]).sum(axis=1)])

    on_grid = np.concatenate(data.map_chunks(draw_nodes, prior, uniforms, width=len(nodes.grid.z)))
    root = np.linalg.cholesky(rows.covariance + 1e-14 * np.eye(parameters.coordinate_count))
    normal = rows.z + (root @ special.ndtri(uniforms)[..., None])[..., 0]
    return np.where(nodes.is_adaptive[:, None], normal, on_grid)


def summarize_rows(
    data: ModelData, parameters: ResponseParameters, nodes: Quadrature
) -> RowPosterior:
    """Return the rows' posteriors at these `nodes`."""
    model = RowModel(data.family, parameters)
    evaluator = PosteriorEvaluator.create(data, model, nodes, None if nodes.uses_grid else [])
    summarize = partial(_summarize_chunk, evaluator)
    parts = data.map_chunks(summarize, *nodes.per_row, width=nodes.estimate_row_width(data))
    z, modal_z, covariance, log_likelihood = map(np.concatenate, zip(*parts, strict=True))
    constant, _ = data.compute_constant(model.parameters.nuisance)
    return RowPosterior(z, modal_z, covariance, log_likelihood, log_likelihood.sum() + constant)


def _summarize_chunk(
    evaluator: PosteriorEvaluator, chunk: RowChunk, prior: LatentPrior, is_adaptive: Array, z: Array
) -> tuple[Array, ...]:
    (n, size), on_grid = z.shape, ~is_adaptive
    mean, modal_z = np.empty((2, n, size))
    covariance, log_likelihood = np.empty((n, size, size)), np.empty(n)
    if on_grid.any():
        shared = chunk if on_grid.all() else chunk.take_rows(on_grid)
        weights, log_likelihood[on_grid] = evaluator.evaluate_on_grid(shared, prior[on_grid])
        moments = _compute_grid_moments(evaluator.grid, weights)
        mean[on_grid], modal_z[on_grid], covariance[on_grid] = moments
    for posterior in evaluator.evaluate_adaptively(chunk, prior, is_adaptive, z):
        indices, weights = posterior.indices, posterior.weights[:, None]
        mean[indices] = modal_z[indices] = centre = (weights @ posterior.z)[:, 0]
        log_likelihood[indices] = posterior.log_likelihood
        if evaluator.order > 1:
            deviations = posterior.z - centre[:, None]
            covariance[indices] = (deviations.mT * weights) @ deviations
        else:
            laplace = evaluator.model.expand_posterior(posterior.batch, prior[indices], centre)
            covariance[indices] = np.linalg.inv(laplace.precision)
            log_likelihood[indices] -= prior[indices].compute_log_density(posterior.z)[:, 0]
    return mean, modal_z, covariance, log_likelihood


def _compute_grid_moments(grid: Grid, weights: Array) -> tuple[Array, Array, Array]:
    """Return each row's mean, the mean of its likelier mode, and its covariance."""
    z, n, size, mean = grid.z, len(weights), grid.z.shape[1], weights @ grid.z
    squares = weights @ (z[:, :, None] * z[:, None]).reshape(len(z), -1)
    covariance = squares.reshape(n, size, size) - mean[:, :, None] * mean[:, None]
    # A row that the grid does not resolve is uniform within a grid cell.
    variances = covariance.reshape(n, -1)[:, :: size + 1]
    np.maximum(variances, grid.spacing**2 / 12, out=variances)

    modal_z, rows = mean.copy(), np.flatnonzero(variances.max(axis=1, initial=0) > 0.5)
    if len(rows):
        best = weights[rows].argmax(axis=1)
        nearest = ((z * z).sum(axis=1) - 2 * mean[rows] @ z.T).argmin(axis=1)
        is_bimodal = weights[rows, nearest] < 0.1 * weights[rows, best]
        rows, direction = rows[is_bimodal], (z[best] - mean[rows])[is_bimodal]
        half = weights[rows] * (direction @ z.T >= (direction * mean[rows]).sum(axis=1)[:, None])
        modal_z[rows] = half @ z / half.sum(axis=1, keepdims=True)
    return mean, modal_z, covariance

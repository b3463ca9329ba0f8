"""Selection of the nodes: the spacing of the grid, and the rows that need adaptive nodes."""

from functools import partial

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal import settings
from ordinate.engines.marginal.evaluator import PosteriorEvaluator
from ordinate.engines.marginal.latent_prior import LatentPrior
from ordinate.engines.marginal.model import ModelData, RowChunk
from ordinate.engines.marginal.modes import RowModel
from ordinate.engines.marginal.nodes import (
    Quadrature,
    estimate_grid_size,
    make_grid,
    make_hermite_rule,
)
from ordinate.engines.marginal.parameters import ResponseParameters


def make_coarse_quadrature(data: ModelData, prior: LatentPrior, z: Array) -> Quadrature:
    """Return nodes for the first iterations from the coordinates `z`."""
    size = z.shape[1]
    spacing, radius = settings.COARSE_GRIDS[size]
    is_adaptive = np.full(len(z), not data.can_share_grid or prior.known_axis_count > 0)
    return Quadrature(make_grid((spacing,) * size, radius), prior, is_adaptive, z)


def select_quadrature(
    data: ModelData,
    parameters: ResponseParameters,
    prior: LatentPrior,
    z: Array,
    accuracy: settings.QuadratureSettings = settings.FITTING,
) -> Quadrature:
    """Return the cheapest nodes that resolve each row's posterior, which lies near `z`."""
    (n, m), size, model = data.shape, parameters.coordinate_count, RowModel(data.family, parameters)
    if size == 0 or 0 < prior.known_axis_count == parameters.axis_count:
        return make_coarse_quadrature(data, prior, z)._replace(order=accuracy.order[size])
    order, max_spacing = accuracy.order[size], accuracy.max_spacing[size]
    if n * m * order**size > settings.MAX_RULE_CELLS:  # so many cells make posteriors near normal
        order = settings.FITTING.order[size]
    radius = max(accuracy.radius - 0.3 * (size - 1), float(abs(z).max()) + 0.7)
    radius = min(radius, 9.0) // 0.25 / 4  # rounded, so that cached grids are reused

    if n * m > settings.MAX_DENSE_CELLS and data.can_share_grid:
        sample = np.argsort(z[:, 0])[np.linspace(0, n - 1, min(n, 200)).astype(int)]
        sds = _compute_posterior_sds(data.take_rows(sample), model, prior[sample], z[sample])
        spacing = np.minimum(np.quantile(accuracy.relative_spacing * sds, 0.1, axis=0), max_spacing)
        _coarsen_spacing(data, spacing, radius, parameters.axis_count, accuracy.min_node_count)
        return Quadrature(make_grid(tuple(spacing), radius), prior, np.zeros(n, bool), z, order)

    sds = _compute_posterior_sds(data, model, prior, z)
    required = np.minimum(accuracy.relative_spacing * sds, max_spacing)
    median = np.sort(required, axis=0)[n // 2]
    max_scales = (required / median).min(axis=1)  # the grid resolves a row up to this scale
    scales = np.append(np.sort(max_scales)[np.linspace(0, n - 1, 12).astype(int)], np.inf)
    spacings = np.minimum(scales[:, None] * median, max_spacing)
    unresolved = (spacings[:, None] > required * (1 + 1e-9)).any(axis=2) | (not data.can_share_grid)
    sizes = np.array([estimate_grid_size(spacing, radius) for spacing in spacings])
    rule_size = len(make_hermite_rule(size, order)[1])
    costs = _estimate_nanoseconds(data, sizes, rule_size, unresolved.sum(axis=1))
    costs[:-1][sizes[:-1] * m * _count_strata(data) > settings.MAX_NODE_CELLS] = np.inf
    best = int((costs <= max(costs.min(), accuracy.budget_nanoseconds)).argmax())
    grid = make_grid(tuple(spacings[best]), radius)
    return relocate_modes(data, model, Quadrature(grid, prior, unresolved[best], z, order))


def relocate_modes(data: ModelData, model: RowModel, quadrature: Quadrature) -> Quadrature:
    """Move each row that has adaptive nodes to a higher mode, if the grid shows one."""
    if not quadrature.is_adaptive.any():
        return quadrature
    relocate = partial(_find_highest_modes, PosteriorEvaluator.create(data, model, quadrature))
    width = data.shape[1] + len(quadrature.grid.z)
    parts = data.map_chunks(relocate, *quadrature.per_row, width=width)
    return quadrature._replace(z=np.concatenate(parts))


def _find_highest_modes(
    evaluator: PosteriorEvaluator, chunk: RowChunk, prior: LatentPrior, is_adaptive: Array, z: Array
) -> Array:
    z, grid = z.copy(), evaluator.grid
    find_modes = partial(evaluator.model.find_modes, tolerance=settings.MODE_TOLERANCE)
    for indices, batch in chunk.split_dense(np.flatnonzero(is_adaptive), chunk.values.shape[1]):
        local = find_modes(batch, prior[indices], z[indices])
        z[indices] = local.z
        best_node = grid.z[evaluator.evaluate_on_grid(batch, prior[indices])[0].argmax(axis=1)]
        distant = np.flatnonzero((abs(best_node - local.z) > 1.5 * grid.spacing).any(axis=1))
        if len(distant):
            other = find_modes(
                batch.take_rows(distant), prior[indices[distant]], best_node[distant]
            )
            is_higher = other.log_posterior > local.log_posterior[distant]
            z[indices[distant[is_higher]]] = other.z[is_higher]
    return z


def _coarsen_spacing(
    data: ModelData, spacing: Array, radius: float, d: int, min_nodes: int
) -> None:
    """Widen `spacing` in place until the grid of a large table fits in time and memory."""
    node_cost = _estimate_nanoseconds(data, np.ones(1), 0, np.zeros(1))[0]
    limit = max(float(settings.LARGE_TABLE_NANOSECONDS / node_cost), min_nodes)
    limit = min(limit, settings.LARGE_TABLE_MAX_NODES, settings.MAX_NODE_CELLS / data.shape[1])
    limit = max(limit / _count_strata(data), min(limit, min_nodes))
    # Row effects are coarsened first, since positions hardly depend on them.
    spacing[d:] = np.minimum(spacing[d:] * max(estimate_grid_size(spacing, radius) / limit, 1), 1)
    spacing[:d] *= max(estimate_grid_size(spacing, radius) / limit, 1) ** (1 / max(d, 1))


def _compute_posterior_sds(data: ModelData, model: RowModel, prior: LatentPrior, z: Array) -> Array:
    """Return the posterior SD of each row in each coordinate, given the others."""
    precisions = data.stack_dense(lambda *parts: model.expand_posterior(*parts).precision, prior, z)
    return np.asarray(precisions.diagonal(0, 1, 2) ** -0.5)


def _count_strata(data: ModelData) -> int:
    return 1 if data.strata is None else int(data.strata.indices.max()) + 1


def _estimate_nanoseconds(
    data: ModelData, grid_size: Array, rule_size: int, adaptive_count: Array
) -> Array:
    """Return the approximate cost of a pass."""
    (n, m), cell_cost, product_cost = data.shape, data.family.cell_nanoseconds, 0.0
    if data.family.statistics or data.trials is not None:
        product_cost = min(1.5 * data.nonzero_count / n, 0.15 * m)
    if data.is_factorized and data.covariates is not None:
        product_cost = 0.3 * m
    node_cost = 1.5 * m * cell_cost * _count_strata(data)
    shared = grid_size * ((n - adaptive_count) * (8 + product_cost) + node_cost)
    adaptive = adaptive_count * m * (rule_size + 2) * cell_cost + 6e5 * (adaptive_count > 0)
    return np.asarray(shared + adaptive)

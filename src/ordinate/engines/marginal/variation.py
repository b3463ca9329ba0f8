"""The partition of each column's deviance among covariates, gradients and groups."""

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal.column_tests import ColumnModels
from ordinate.engines.marginal.deviance import compute_column_deviances
from ordinate.engines.marginal.estimate import MarginalEstimate
from ordinate.engines.marginal.model import ModelData, RowChunk
from ordinate.engines.marginal.modes import RowModel
from ordinate.engines.statistics.grouped_errors import sum_groups


def partition_deviance(data: ModelData, estimate: MarginalEstimate, groups: Array | None) -> Array:
    """Return the proportions (m, 4) for covariates, gradients, groups and the residual.

    Covariates and gradients each get the mean of what they remove when entered first and last.
    """
    parameters, models = estimate.parameters, ColumnModels.create(data, estimate)
    layout = parameters.layout
    axes, covariates = layout.axis_indices.ravel(), layout.indices[layout.covariates]
    full = models.fit_columns()
    without_axes, without_covariates, null = (
        2 * np.maximum(full.objective - models.fit_columns(fixed).objective, 0)
        for fixed in (axes, covariates, np.append(axes, covariates))
    )
    refitted = parameters.with_values(parameters.values.copy())
    refitted.values[:, layout.linear] = full.coefficients
    z = estimate.rows.modal_z
    remaining, by_groups = compute_column_deviances(data, refitted, z), np.zeros(len(null))
    if groups is not None:
        excess = _compute_group_excess(data, RowModel(data.family, refitted), z, groups)
        by_groups = np.clip(excess, 0, remaining)
    by_covariates = np.clip((null - without_axes + without_covariates) / 2, 0, null)
    by_covariates *= bool(len(covariates))
    by_axes = (null - by_covariates) * bool(len(axes))
    parts = np.column_stack([by_covariates, by_axes, by_groups, remaining - by_groups + 1e-300])
    return np.asarray(parts / parts.sum(axis=1, keepdims=True))


def _compute_group_excess(data: ModelData, model: RowModel, z: Array, groups: Array) -> Array:
    """Return the score statistic for group intercepts, less its value for independent rows."""
    group_count = int(groups.max()) + 1

    def sum_chunk(chunk: RowChunk, z: Array, groups: Array) -> tuple[Array, ...]:
        _, residuals, weights = model.differentiate_cells(chunk, z)
        parts = residuals, residuals**2, np.maximum(weights, 0)
        return tuple(sum_groups(part, groups, group_count) for part in parts)

    sums, squares, weights = data.sum_dense(sum_chunk, z, groups)
    return np.asarray(((sums**2 - squares) / (weights + 1e-9)).sum(axis=0))

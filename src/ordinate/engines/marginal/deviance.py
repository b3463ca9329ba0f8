"""The deviance at the rows' estimated coordinates."""

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal.column_regression import ColumnRegression
from ordinate.engines.marginal.model import ModelData, RowChunk
from ordinate.engines.marginal.parameters import ParameterLayout, ResponseParameters


def compute_column_deviances(data: ModelData, parameters: ResponseParameters, z: Array) -> Array:
    """Return twice the log-likelihood that a saturated model adds, at the fitted dispersions."""
    family = data.family

    def sum_chunk(chunk: RowChunk, z: Array) -> Array:
        y, trials = chunk.dense_values, chunk.trials_or_one
        offset = parameters.compute_offset(chunk.offset, chunk.covariates)
        saturated = family.compute_saturated_eta(y, trials, parameters.nuisance)
        maximum, fitted = (
            family.compute_kernel(y, eta, trials, parameters.nuisance)
            for eta in (saturated, parameters.compute_eta(z, offset))
        )
        return np.asarray((maximum - fitted).sum(axis=0))

    return np.maximum(2 * data.sum_dense(sum_chunk, z), 0)


def compute_null_deviance(data: ModelData, parameters: ResponseParameters, z: Array) -> float:
    """Return the deviance of the best flat curves, with the same row effects and dispersions."""
    link, r = data.family.link, z[:, parameters.axis_count :]
    layout = ParameterLayout(0, parameters.layout.nuisance_count, data.covariate_count)
    values = np.delete(parameters.values, parameters.layout.axis_indices.ravel(), axis=1)
    null = ResponseParameters(values, layout, parameters.row_effect_sd)
    null.intercepts[:] = link.apply(data.rescaled.margins[1] / (data.column_trials + 1e-9))
    if data.offset is not None:
        null.intercepts[:] -= data.offset.mean(axis=0)
    design = null.extend_design(np.ones((len(z), 1)), data.covariates)
    row_offset = r.sum(axis=1, keepdims=True) * (null.row_effect_sd or 0.0)
    regression, start = (
        ColumnRegression(data, null.nuisance, design, row_offset),
        values[:, layout.linear],
    )
    start[:] = regression.fit_columns(start, start, np.full_like(start, 1e-9), 1e-7).coefficients
    return float(compute_column_deviances(data, null, r).sum())

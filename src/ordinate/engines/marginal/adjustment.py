"""The table with the covariates' effects removed, from which starts are computed."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ordinate._typing import Array, Chunk, Matrix
from ordinate.engines.marginal import settings
from ordinate.engines.marginal.column_regression import ColumnRegression
from ordinate.engines.marginal.model import ModelData
from ordinate.families import FAMILIES
from ordinate.parallel import chunks


def adjust_for_covariates(data: ModelData) -> tuple[ModelData, Array]:
    """Return data without covariates, and their effects (m, q) in a model with no gradient."""
    (n, m), covariates = data.shape, data.covariates
    if covariates is None:
        return data, np.zeros((m, 0))
    family = data.family if data.family.is_signed else FAMILIES["poisson"]
    design = np.hstack([np.ones((n, 1)), covariates])
    regression = ColumnRegression(
        replace(data, family=family), np.zeros((1, m)), design, np.zeros((n, 1))
    )
    start, precision = np.zeros((2, m, design.shape[1]))
    start[:, 0] = family.link.apply(data.margins[1] / (data.column_trials + 1e-9))
    precision[:, 1:] = 1
    tolerance = settings.ROUND_TOLERANCE[0]
    effects = regression.fit_columns(start, start, precision, tolerance).coefficients[:, 1:]
    values = remove_effects(data, effects)
    if not family.is_signed:  # presences must not sum to more than the rows
        factors = np.minimum(data.margins[1] / (chunks.compute_margins(values)[1] + 1e-300), 1)
        values = chunks.map_matrix(lambda chunk: chunks.scale_columns(chunk, factors), values)
    return replace(data, values=values, covariates=None), effects


def remove_effects(data: ModelData, effects: Array) -> Matrix:
    """Return the cells divided by exp(covariates @ effects.T), or if signed, less that product."""
    if data.covariates is None:
        return data.values
    if data.family.is_signed:
        return np.asarray(chunks.to_dense(data.values) - data.covariates @ effects.T)

    def divide_cells(chunk: Chunk, covariates: Array) -> Chunk:
        if not isinstance(chunk, sparse.csr_array):
            return np.asarray(chunk * np.exp(-covariates @ effects.T))
        rows = covariates.repeat(np.diff(chunk.indptr), axis=0)
        return chunks.map_cells(
            chunk, lambda y: y * np.exp(-np.vecdot(rows, effects[chunk.indices]))
        )

    return chunks.map_matrix(divide_cells, data.values, data.covariates)

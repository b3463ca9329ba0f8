"""Tests of one term in each column, from regressions on the rows' estimated coordinates.

The regressions do not shrink the columns towards each other, as the fit does: a shrunk estimate has
neither the level of a test nor the coverage of an interval.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ordinate._typing import Array
from ordinate.engines.marginal import settings
from ordinate.engines.marginal.column_regression import ColumnFits, ColumnRegression, compute_eta
from ordinate.engines.marginal.estimate import MarginalEstimate
from ordinate.engines.marginal.model import ModelData, RowChunk
from ordinate.engines.marginal.modes import RowModel, differentiate_eta
from ordinate.engines.newton import compute_information
from ordinate.engines.statistics.grouped_errors import (
    GroupSums,
    compute_grouped_variances,
    sum_groups,
)


class ColumnTests(NamedTuple):
    """The k coefficients of a term in each column, and their joint test."""

    effects: Array  # (m, k)
    errors: Array  # (m, k)
    df: Array  # (m, k), of Student's t
    p_values: Array  # (m,)


class ColumnModels(NamedTuple):
    """Regressions on the design of the `linear` parameters, under a prior that only bounds them."""

    regression: ColumnRegression
    centres: Array
    precision: Array

    @classmethod
    def create(cls, data: ModelData, estimate: MarginalEstimate) -> ColumnModels:
        parameters, z = estimate.parameters, estimate.rows.modal_z
        design = parameters.extend_design(parameters.make_design(z), data.covariates)
        r = z[:, parameters.axis_count :].sum(axis=1, keepdims=True)
        row_offset = r * (parameters.row_effect_sd or 0.0)
        centres = parameters.values[:, parameters.layout.linear]
        variances = np.full((len(centres), 1), settings.WEAK_PRIOR_SD**2)
        if data.family.link.is_linear:
            variances *= data.family.compute_variance(centres[:, 0], parameters.nuisance)[:, None]
        regression = ColumnRegression(data, parameters.nuisance, design, row_offset)
        return cls(regression, centres, 1 / (variances + centres**2))

    def fit_columns(self, fixed: Array | None = None, values: Array | float = 0.0) -> ColumnFits:
        """Fit each column, with the coefficients at the indices `fixed` held at `values`."""
        centres, precision = self.centres.copy(), self.precision.copy()
        if fixed is not None:
            centres[:, fixed], precision[:, fixed] = values, 1e12
        return self.regression.fit_columns(centres, centres, precision, settings.TEST_TOLERANCE)


def run_column_tests(
    data: ModelData,
    estimate: MarginalEstimate,
    tested: Array,
    groups: Array | None,
    is_relative: bool,
) -> ColumnTests:
    """Test the parameters at the indices `tested`, against 0 or, if `is_relative`, their mean.

    The likelihood ratio is divided by the factor by which the groups and the errors in the
    coordinates inflate the variances (Rao and Scott's first-order correction).
    """
    models = ColumnModels.create(data, estimate)
    full = models.fit_columns()
    covariance = np.linalg.inv(full.hessian)
    effects, naive = full.coefficients[:, tested], covariance.diagonal(0, 1, 2)[:, tested]
    variances, df = naive, np.full_like(naive, settings.MAX_DEGREES_OF_FREEDOM)
    if groups is not None:
        inflation, df = _compute_group_inflation(models, full.coefficients, tested, groups)
        variances = naive * inflation
    shifts = _propagate_coordinate_errors(data, estimate, models.regression.design, tested)
    shifts = covariance[:, tested] @ shifts
    typical, shared = np.zeros(len(tested)), np.zeros(len(tested))
    if is_relative:
        typical, weights = _compute_typical_effects(effects, variances)
        shifts -= np.einsum("jk,jks->ks", weights, shifts)
        shared = (weights**2 * variances).sum(axis=0)
    variances = variances + shared + (shifts**2).sum(axis=2) * variances / naive

    gain = np.maximum(full.objective - models.fit_columns(tested, typical).objective, 0)
    statistic = 2 * gain / (variances / naive).sum(axis=1)
    p_values = special.fdtrc(len(tested), df.mean(axis=1), statistic)
    return ColumnTests(effects - typical, np.sqrt(variances), df, p_values)


def _compute_typical_effects(effects: Array, variances: Array) -> tuple[Array, Array]:
    """Return a mean over columns that ignores those that differ from it, and its weights."""
    variances = variances + np.median(variances, axis=0)  # so that no column decides alone
    typical = np.quantile(effects, 0.5, axis=0, weights=variances**-0.5, method="inverted_cdf")
    for _ in range(3):
        weights = np.exp(-np.minimum((effects - typical) ** 2 / variances / 8, 100)) / variances
        weights /= weights.sum(axis=0)
        typical = (weights * effects).sum(axis=0)
    return typical, weights


def _compute_group_inflation(
    models: ColumnModels, coefficients: Array, tested: Array, groups: Array
) -> tuple[Array, Array]:
    """Return the factors (m, k) by which the groups inflate the variances, and their df.

    The weights are expected ones: observed weights grow with the residuals, and hide large ones.
    """
    (data, nuisance, design, row_offset), _, prior = models
    family, group_count = data.family, int(groups.max()) + 1

    def compute_cells(chunk: RowChunk, design: Array, offset: Array) -> tuple[Array, Array]:
        eta = compute_eta(chunk, design, offset, coefficients)
        variances = family.compute_variance(eta, nuisance) + 1e-300
        weights = chunk.trials_or_one * family.differentiate_mean(eta, nuisance) ** 2 / variances
        return differentiate_eta(family, chunk, eta, nuisance, sum_axis=0).residuals, weights

    def sum_information(chunk: RowChunk, design: Array, offset: Array) -> Array:
        return compute_information(compute_cells(chunk, design, offset)[1].T, design)

    def sum_scores(
        chunk: RowChunk, design: Array, offset: Array, groups: Array
    ) -> tuple[Array, ...]:
        residuals, weights = compute_cells(chunk, design, offset)
        influence, weights = np.tensordot(design, covariance[:, tested], (1, 2)), weights[..., None]
        parts = weights * design[:, None], residuals[..., None] * influence, weights * influence**2
        return tuple(sum_groups(part, groups, group_count) for part in (residuals, *parts))

    information = data.sum_dense(sum_information, design, row_offset)
    covariance = np.linalg.inv(information + prior[:, None] * np.eye(design.shape[1]))
    sums = GroupSums(*data.sum_dense(sum_scores, design, row_offset, groups))
    variances, df = compute_grouped_variances(sums, covariance, tested)
    return variances / covariance.diagonal(0, 1, 2)[:, tested], df


def _propagate_coordinate_errors(
    data: ModelData, estimate: MarginalEstimate, design: Array, tested: Array
) -> Array:
    """Return a root (m, p, s) of the covariance that errors in the coordinates add to the scores.

    Independent errors average out. What matters is a shift of the coordinates along the tested
    columns of `design`, which the coefficients of all columns can absorb together.
    """
    parameters, z = estimate.parameters, estimate.rows.modal_z
    (m, p), (n, size) = (len(parameters.values), design.shape[1]), z.shape
    if size == 0 or n * m > settings.MAX_DENSE_CELLS:  # the shifts are then negligible
        return np.zeros((m, p, 0))
    others = np.delete(design, tested, axis=1)
    contrasts = design[:, tested] - others @ np.linalg.lstsq(others, design[:, tested])[0]
    linear = design[:, : 1 + parameters.axis_count]
    basis = np.linalg.qr((contrasts[:, :, None] * linear[:, None]).reshape(n, -1))[0]
    model, loadings = RowModel(data.family, parameters), parameters.make_loadings()

    def sum_chunk(chunk: RowChunk, z: Array, design: Array, basis: Array) -> tuple[Array, ...]:
        weights = np.maximum(model.differentiate_cells(chunk, z).weights, 0)
        gradients = loadings @ parameters.compute_design_jacobian(z)  # (n, m, D)
        weighted = weights[..., None] * gradients
        precision = weighted.mT @ gradients + np.eye(size)
        return (
            compute_information(weights.T, design),
            np.tensordot(weighted, design[:, :, None] * basis[:, None], (0, 0)),
            np.tensordot(precision, basis[:, :, None] * basis[:, None], (0, 0)),
        )

    information, cross, precision = data.sum_dense(sum_chunk, z, design, basis)
    cross = cross.swapaxes(1, 2).reshape(m, p, -1)
    precision = precision.swapaxes(1, 2).reshape(cross.shape[2], -1)
    block, prior = parameters.layout.linear, estimate.column_prior
    jacobian = parameters.compute_shape_jacobian()[:, block, block]
    information += (jacobian.mT * prior.compute_precision()[:, None, block]) @ jacobian
    precision -= np.tensordot(cross, np.linalg.solve(information, cross), ((0, 1), (0, 1)))
    values, vectors = np.linalg.eigh(precision)
    return np.asarray(cross @ (vectors / np.sqrt(np.maximum(values, 1))))

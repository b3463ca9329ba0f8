"""The covariances of the parameters and of the positions, each allowing for the other's errors."""

from typing import NamedTuple, cast

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal.estimate import MarginalEstimate
from ordinate.engines.marginal.latent_prior import StandardNormalPrior
from ordinate.engines.marginal.model import ModelData, RowChunk
from ordinate.engines.marginal.modes import RowModel
from ordinate.engines.marginal.regression_prior import RegressionPrior
from ordinate.engines.newton import compute_information
from ordinate.engines.statistics.grouped_errors import count_between_df, sum_groups


class CoefficientCovariances(NamedTuple):
    per_column: Array  # (m, coefficient_count, coefficient_count)
    shared: Array  # an error that all columns have in common, and that moves no row


def compute_covariances(data: ModelData, estimate: MarginalEstimate) -> CoefficientCovariances:
    """Return the covariances of each column's intercept, slopes and curvatures."""
    parameters, prior, rows = estimate.parameters, estimate.column_prior, estimate.rows
    model, loadings = RowModel(data.family, parameters), parameters.make_loadings()
    d, layout = parameters.axis_count, parameters.layout
    block, curvatures = layout.linear, layout.curvatures

    def sum_information(chunk: RowChunk, z: Array, covariance: Array) -> Array:
        weights = model.differentiate_cells(chunk, z).weights
        gradients = loadings @ parameters.compute_design_jacobian(z)  # of eta in z: (n, m, D)
        # Louis's identity: a cell loses the proportion of its information that locates its row.
        leverage = weights * ((gradients @ covariance) * gradients).sum(axis=2)
        observed = weights * np.maximum(1 - leverage, 0.1 / (1 + leverage))
        design = parameters.extend_design(parameters.make_design(z), chunk.covariates)
        return compute_information(observed.T, design)

    observed = data.sum_dense(sum_information, rows.modal_z, rows.covariance)
    jacobian = parameters.compute_shape_jacobian()[:, block, block]
    precision = prior.compute_precision()[:, None, block] / 2  # halved, as the scales are estimates
    per_column = _invert_matrices(observed + (jacobian.mT * precision) @ jacobian)
    shared = np.zeros((layout.coefficient_count,) * 2)
    if prior.has_equal_tolerances and d:
        # Curvatures are held fixed in each column, and the error of their common value is shared.
        pooled = 1 / (1 / per_column.diagonal(0, 1, 2)[:, curvatures]).sum(axis=0)
        precision[..., curvatures] = 1e4 * parameters.curvatures[0] ** 2 / pooled
        per_column = _invert_matrices(observed + (jacobian.mT * precision) @ jacobian)
        shared[curvatures, curvatures] = np.diag(pooled)
    if (sd := parameters.row_effect_sd) is not None:
        # The row effects of a sample have a random trend, which the curves absorb.
        design = parameters.make_design(rows.z[:, :d])
        variance = sd**2 * (rows.z[:, d].var() + rows.covariance[:, d, d].mean())
        shared += variance * np.linalg.pinv(design.T @ design)
    return CoefficientCovariances(per_column[:, layout.coefficients, layout.coefficients], shared)


def compute_position_variances(
    data: ModelData, estimate: MarginalEstimate, per_column: Array
) -> Array:
    """Return each row's posterior variance (n, d), plus what the coefficients' errors add."""
    parameters, rows, d = estimate.parameters, estimate.rows, estimate.parameters.axis_count
    model, loadings = RowModel(data.family, parameters), parameters.make_loadings()
    flattened = per_column.reshape(len(per_column), -1)

    def compute_variances(chunk: RowChunk, z: Array, covariance: Array) -> Array:
        weights, design = (
            model.differentiate_cells(chunk, z).weights,
            parameters.make_design(z[:, :d]),
        )
        eta_variances = (design[:, :, None] * design[:, None]).reshape(len(z), -1) @ flattened.T
        # An error in a cell's eta shifts its row by weight * covariance @ gradient.
        shifts = loadings @ parameters.compute_design_jacobian(z) @ covariance * weights[..., None]
        added = np.einsum("ij,ijk->ik", eta_variances, shifts * shifts)
        return np.asarray(covariance.diagonal(0, 1, 2) + np.clip(added, 0, 1))

    return data.stack_dense(compute_variances, rows.modal_z, rows.covariance)[:, :d]


def compute_predictor_variances(data: ModelData, estimate: MarginalEstimate) -> tuple[Array, Array]:
    """Return the variances (k, d) of the predictors' coefficients, and their degrees of freedom.

    A row's cells measure its position with an error, which adds to the residual variance.
    """
    prior, model = (
        cast("RegressionPrior", estimate.latent_prior),
        RowModel(data.family, estimate.parameters),
    )
    design, groups, (n, size) = prior.design, prior.groups, prior.design.shape

    def compute_variances(chunk: RowChunk, z: Array) -> Array:
        precision = model.expand_posterior(chunk, StandardNormalPrior(), z).precision
        return np.asarray(np.linalg.inv(precision).diagonal(0, 1, 2))

    cell_precisions = np.maximum(
        1 / data.stack_dense(compute_variances, estimate.rows.modal_z) - 1, 0
    )
    df, between_df = np.full(size - 1, n - size), 1
    if groups is not None:
        between_df = max(count_between_df(design[:, 1:], groups), 1)
    variances = []
    for axis, residual_variance in enumerate(prior.model.residual_variance * n / (n - size)):
        weights = cell_precisions[:, axis] / (1 + residual_variance * cell_precisions[:, axis])
        information = (design.T * weights) @ design
        if groups is not None:
            sums = sum_groups(design * weights[:, None], groups, group_count := groups.max() + 1)
            # Maximum likelihood omits the degrees of freedom that the coefficients use.
            between = prior.model.group_variance[axis] * group_count / between_df
            information -= (sums.T * between / (1 + between * sums[:, 0])) @ sums
        variances.append(_invert_matrices(information[None])[0].diagonal()[1:])
    if groups is not None:
        is_between = [
            count_between_df(column[:, None], groups) < groups.max() for column in design.T[1:]
        ]
        df = np.where(is_between, between_df, max(n - size - between_df, 1))
    return np.column_stack(variances), df


def _invert_matrices(matrices: Array) -> Array:
    """A direction whose information is 0, or negative by rounding, gets a very large variance."""
    scale = np.sqrt(abs(matrices.diagonal(0, 1, 2)) + 1e-100)[:, :, None]
    values, vectors = np.linalg.eigh(matrices / scale / scale.mT)
    vectors /= scale * np.sqrt(np.maximum(values, 1e-14))[:, None]
    return np.asarray(vectors @ vectors.mT)

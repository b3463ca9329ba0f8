"""The unimodal model, with a known value as a prior on its row's position on the first gradient.

A row's proportions are scaled to a total that depends on them alone: a multiple of its effective
number of columns. So depth does not matter, and a diverse row is the more informative. That total
is the row's exposure in a Poisson fit, which keeps every row on the shared grid.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self, cast

import numpy as np
from scipy import special

from ordinate._typing import Array, Chunk
from ordinate.engines.calibration.training import (
    Prediction,
    TrainingSet,
    compute_profiles,
    fit_line,
)
from ordinate.engines.linalg import compute_ca_axes
from ordinate.engines.marginal import em, initialization
from ordinate.engines.marginal.column_prior import ColumnPrior
from ordinate.engines.marginal.identifiability import Standardization
from ordinate.engines.marginal.latent_prior import NormalPrior
from ordinate.engines.marginal.model import ModelData
from ordinate.engines.marginal.nodes import Quadrature, make_grid
from ordinate.engines.marginal.parameters import ResponseParameters
from ordinate.engines.marginal.settings import MAX_POLYNOMIAL_POSITION
from ordinate.families import FAMILIES
from ordinate.parallel.chunks import map_cells, scale_rows, stack_rows

COUNTS_PER_COLUMN = 2.0  # times the Hill number of order 1/2
POSITION_SD = 0.15  # of a known row about the position that its value implies
SPACING, RADIUS = (0.15, 0.5, 0.8), 3.6  # of the grid, in SDs
ROUNDS, ROUND_ITERATIONS = 3, 4  # the column prior is updated between rounds
MAX_COLUMNS = 1000  # the most frequent are used


@dataclass(frozen=True, eq=False)
class KnownValuePrior(NormalPrior):
    """A known row's mean is linear in its value, and any other row is standard normal.

    The line is estimated, since a few known values give neither the mean nor the SD of all rows.
    """

    values: Array  # (n,): standardized, and NaN if unknown
    error_variances: Array  # (n,)

    @classmethod
    def from_positions(cls, values: Array, error_variances: Array, x: Array) -> Self:
        is_known = np.isfinite(values)
        weights = 1 / (POSITION_SD**2 + error_variances[is_known])
        intercept, slope = fit_line(values[is_known], x[is_known, 0], weights)
        means = np.where(is_known, intercept + slope * values, 0)
        variances = np.where(is_known, POSITION_SD**2 + slope**2 * error_variances, 1)
        return cls(means[:, None], variances[:, None], values, error_variances)

    def __getitem__(self, rows: Array | slice) -> Self:
        prior = super().__getitem__(rows)
        return replace(prior, values=self.values[rows], error_variances=self.error_variances[rows])

    def update(
        self, parameters: ResponseParameters, moments: Array, z: Array
    ) -> tuple[Self, Standardization]:
        standardization = Standardization.from_moments(parameters, moments)
        x = standardization.transform_coordinates(parameters, z)
        return self.from_positions(self.values, self.error_variances, x), standardization


class UnimodalModel(NamedTuple):
    """Response curves on the log scale, and the value that each node of a grid stands for."""

    coefficients: Array  # (used columns, p)
    design: Array  # (G, p)
    log_totals: Array  # (G,): of the curves at each node
    log_prior: Array  # (G,)
    node_values: Array  # (G,)
    is_used: Array

    def predict(self, proportions: Chunk) -> Prediction:
        """Return the posterior mean and variance, given each row's total."""
        counts = _compute_pseudo_counts(proportions, self.is_used)
        log_likelihood = counts @ self.coefficients @ self.design.T
        log_likelihood -= np.outer(counts.sum(axis=1), self.log_totals)
        weights = special.softmax(log_likelihood + self.log_prior, axis=1)
        means = weights @ self.node_values
        return Prediction(means, (weights * (self.node_values - means[:, None]) ** 2).sum(axis=1))


def fit_unimodal(training: TrainingSet, axis_count: int) -> UnimodalModel:
    """Fit the curves to known and unlabelled rows together, on `axis_count` gradients."""
    known, values, variances, unlabelled = training
    proportions = stack_rows([known, unlabelled])
    frequencies = map_cells(proportions, np.sign).sum(axis=0)
    is_used = frequencies > 0
    is_used[np.argsort(-frequencies, kind="stable")[MAX_COLUMNS:]] = False
    counts, scale = _compute_pseudo_counts(proportions, is_used), values.std() or 1.0
    padding = 0, unlabelled.shape[0]
    parameters = _fit_curves(
        ModelData(counts, FAMILIES["poisson"], counts.sum(axis=1)[:, None]),
        np.pad((values - values.mean()) / scale, padding, constant_values=np.nan),
        np.pad(variances / scale**2, padding),
        axis_count,
    )
    z = make_grid((SPACING[0] / 2, *SPACING[1:axis_count]), RADIUS).z
    design, coefficients = parameters.make_design(z), parameters.make_loadings()
    log_totals, log_prior = special.logsumexp(design @ coefficients.T, axis=1), -(z * z).sum(1) / 2
    model = UnimodalModel(coefficients, design, log_totals, log_prior, z[:, 0], is_used)
    return model._replace(node_values=_fit_node_values(model, training, proportions))


def _fit_node_values(model: UnimodalModel, training: TrainingSet, all_rows: Chunk) -> Array:
    """Regress the known values on the positions that their rows get without them, as new rows do.

    The values may be linear in position, or in rank, as dates are if rows accrued at a steady rate.
    The two regressions are averaged by their likelihoods.
    """
    known, values, variances, _ = training
    x, positions = model.node_values, np.sort(model.predict(all_rows).estimates)
    ranks = np.interp(x, positions, np.linspace(0, 1, len(positions)))
    weights = 1 / (variances + (POSITION_SD * (values.std() or 1)) ** 2)
    fitted, squares = [], []
    for node_scores in (x, ranks):
        scores = model._replace(node_values=node_scores).predict(known).estimates
        intercept, slope = fit_line(scores, values, weights)
        fitted.append(intercept + slope * node_scores)
        squares.append(weights @ (values - intercept - slope * scores) ** 2 + 1e-12)
    return np.asarray(
        special.softmax(-0.5 * (len(values) - 2) * np.log(squares)) @ np.array(fitted)
    )


def _compute_pseudo_counts(proportions: Chunk, is_used: Array) -> Chunk:
    profiles = compute_profiles(proportions, is_used)
    return scale_rows(map_cells(profiles, np.square), COUNTS_PER_COLUMN * profiles.sum(axis=1) ** 2)


def _fit_curves(
    data: ModelData, values: Array, error_variances: Array, axis_count: int
) -> ResponseParameters:
    """Run a fixed number of EM iterations: the start is close, and each fold needs a fit."""
    x = _make_start(cast("Chunk", data.values), values, axis_count)
    parameters = initialization.initialize_parameters(data, x, False, np.zeros((data.shape[1], 0)))[
        0
    ]
    prior = KnownValuePrior.from_positions(values, error_variances, x)
    nodes = Quadrature(make_grid(SPACING[:axis_count], RADIUS), prior, np.zeros(len(x), bool), x)
    iterate = em.run_em_iteration(
        data, parameters, ColumnPrior.from_start(parameters, False), nodes
    )
    for index in range(ROUNDS):
        iterate = em.run_em(
            data,
            em.update_column_prior(data, iterate) if index else iterate,
            tolerance=0,
            max_iterations=ROUND_ITERATIONS,
            on_iteration=lambda: None,
        ).iterate
    return iterate.standardization.transform_parameters(iterate.parameters)


def _make_start(counts: Chunk, values: Array, axis_count: int) -> Array:
    """Return the known values, extended to the other rows by regression on the axes of CA.

    Further gradients start as the principal components of what a cubic in the first leaves.
    """
    is_known, has_counts = np.isfinite(values), counts.sum(axis=1) > 0
    axes = compute_ca_axes(map_cells(counts[has_counts], np.sqrt), axis_count + 4)
    scores, singular = np.zeros((len(values), axis_count + 4)), np.zeros(axis_count + 4)
    count = len(axes.singular)
    scores[has_counts, :count], singular[:count] = axes.rows, axes.singular
    # The ridge favours the leading axes, which matters when few rows are known.
    design = scores * singular**2 / np.arange(1, axis_count + 5)
    design -= design[is_known].mean(axis=0)
    gram = design[is_known].T @ design[is_known]
    gram += (0.1 * gram.trace() / is_known.sum() + 1e-12) * np.eye(len(gram))
    estimates = design @ np.linalg.solve(gram, design[is_known].T @ values[is_known])
    x = initialization.whiten_positions(np.where(is_known, values, estimates)[:, None])
    x = x.clip(-MAX_POLYNOMIAL_POSITION, MAX_POLYNOMIAL_POSITION)
    residuals, basis = scores * singular, x ** np.arange(4)
    residuals -= basis @ np.linalg.lstsq(basis, residuals)[0]
    others = np.linalg.svd(residuals, full_matrices=False)[0][:, : axis_count - 1] * len(x) ** 0.5
    return np.hstack([x, others.clip(-MAX_POLYNOMIAL_POSITION, MAX_POLYNOMIAL_POSITION)])

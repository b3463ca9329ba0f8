"""Weighted averaging, and WA-PLS (ter Braak and Juggins 1993)."""

from typing import Literal, NamedTuple

import numpy as np

from ordinate._typing import Array, Chunk
from ordinate.engines.calibration.training import (
    Prediction,
    TrainingSet,
    divide_or_zero,
    find_used_columns,
    fit_line,
)
from ordinate.engines.transforms import TRANSFORMS
from ordinate.parallel.chunks import map_cells

type AveragingTransform = Literal["proportions", "hellinger"]
type Deshrinking = Literal["inverse", "classical"]


class AveragingModel(NamedTuple):
    """A row's estimate is the mean of `coefficients`, weighted by its cells times `weights`."""

    transform: AveragingTransform
    coefficients: Array  # (m,)
    weights: Array  # (m,): 0 for a column that did not occur
    mean: float

    @property
    def is_used(self) -> Array:
        return self.weights > 0

    def predict(self, proportions: Chunk) -> Prediction:
        cells = _transform_cells(proportions, self.transform)
        deviations = cells @ (self.weights * (self.coefficients - self.mean))
        estimates = self.mean + divide_or_zero(deviations, cells @ self.weights)
        return Prediction(estimates, np.ones(len(estimates)))


def compute_optima(training: TrainingSet, transform: AveragingTransform) -> tuple[Array, Array]:
    """Return each column's weighted mean and SD of the values, or NaN if it has too few rows.

    The SD is corrected by the effective number of occurrences, Hill's N2.
    """
    cells, mean = _transform_cells(training.proportions, transform), training.values.mean()
    totals, centred = cells.sum(axis=0), training.values - mean
    with np.errstate(divide="ignore", invalid="ignore"):
        optima = cells.T @ centred / totals
        variances = np.maximum(cells.T @ centred**2 / totals - optima**2, 0)
        correction = 1 - map_cells(cells, np.square).sum(axis=0) / totals**2
        return optima + mean, np.sqrt(np.where(correction > 1e-9, variances / correction, np.nan))


def fit_weighted_averaging(
    training: TrainingSet,
    transform: AveragingTransform = "proportions",
    deshrinking: Deshrinking = "inverse",
    downweight_tolerances: bool = False,
) -> AveragingModel:
    optima, tolerances = compute_optima(training, transform)
    values, weights = training.values, 1.0 * np.isfinite(optima)
    # A column found at one value has no tolerance of its own, and would take all the weight.
    if downweight_tolerances and (is_valid := tolerances > 1e-6 * values.std()).any():
        weights /= np.where(is_valid, tolerances, tolerances[is_valid].mean()) ** 2
    model = AveragingModel(transform, np.nan_to_num(optima), weights, float(values.mean()))
    averages = model.predict(training.proportions).estimates
    slope = fit_line(averages, values)[1]
    if deshrinking == "classical" and slope:
        slope = 1 / fit_line(values, averages)[1]
    return model._replace(coefficients=model.mean + slope * (model.coefficients - averages.mean()))


def fit_wapls(
    training: TrainingSet, transform: AveragingTransform, component_count: int
) -> AveragingModel:
    """Each component is the two-way weighted average of the residuals of the earlier ones."""
    cells, values = _transform_cells(training.proportions, transform), training.values
    row_totals, column_totals = cells.sum(axis=1), cells.sum(axis=0)
    mean = float(np.average(values, weights=row_totals))
    residuals, coefficients = values - mean, np.full(cells.shape[1], mean)
    min_norm = 1e-10 * np.sqrt(row_totals @ residuals**2)
    components: list[tuple[Array, Array]] = []  # row scores are orthonormal under `row_totals`
    for _ in range(component_count):
        loadings = divide_or_zero(cells.T @ residuals, column_totals)
        scores = cells @ loadings / row_totals
        for earlier_scores, earlier_loadings in components:
            projection = row_totals @ (scores * earlier_scores)
            scores = scores - projection * earlier_scores
            loadings = loadings - projection * earlier_loadings
        if (norm := np.sqrt(row_totals @ scores**2)) <= min_norm:
            break
        components.append((scores / norm, loadings / norm))
        slope = row_totals @ (residuals * scores) / norm**2
        residuals, coefficients = residuals - slope * scores, coefficients + slope * loadings
    return AveragingModel(transform, coefficients, 1.0 * find_used_columns(cells), mean)


def _transform_cells(proportions: Chunk, transform: AveragingTransform) -> Chunk:
    return map_cells(proportions, TRANSFORMS[transform].function)

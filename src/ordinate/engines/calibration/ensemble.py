"""Cross-validation of several models, and their weighted mean."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize

from ordinate._typing import Array, Chunk
from ordinate.engines.calibration.training import (
    CalibrationModel,
    Prediction,
    TrainingSet,
    divide_or_zero,
)
from ordinate.parallel.chunks import stack_chunks

BOOTSTRAP_COUNT = 50
MIN_WEIGHT = 0.02  # a model with less is dropped
DISTANCE_CELLS = 2**21  # new rows times known rows, in one chunk

type ModelFitter = Callable[[TrainingSet], CalibrationModel]


class Ensemble(NamedTuple):
    models: tuple[CalibrationModel, ...]
    weights: Array
    mean_uncertainties: Array  # of each model, over held-out rows

    @property
    def is_used(self) -> Array:
        return np.asarray(np.any([model.is_used for model in self.models], axis=0))

    def predict(self, proportions: Chunk) -> Prediction:
        """Return estimates, and their errors relative to that of a typical row."""
        predictions = np.array([model.predict(proportions) for model in self.models]).T
        return combine_predictions(predictions, self.weights, self.mean_uncertainties)


class CrossValidation(NamedTuple):
    ensemble: Ensemble  # fitted to all rows
    weights: Array  # (k,): of every model that was tried
    estimates: Array  # (n, k): by each model, of each row while it was held out
    combined: Prediction  # with weights that were chosen without the row's fold


def assign_folds(values: Array, groups: Array, fold_count: int) -> Array:
    """Deal the `groups`, numbered from 0, to folds in order of their mean value."""
    means = np.bincount(groups, values) / np.bincount(groups)
    return np.asarray(np.argsort(np.argsort(means, kind="stable"))[groups] % fold_count)


def get_chunk_rows(known_count: int) -> int:
    """Return how many rows to predict at a time. The unimodal model has about 1,000 nodes."""
    return max(DISTANCE_CELLS // max(known_count, 1000), 16)


def cross_validate(
    training: TrainingSet,
    fitters: Sequence[ModelFitter],
    folds: Array,
    on_fold: Callable[[int], object],
) -> CrossValidation:
    """Predict each fold from the others, and fit the combination that predicts best."""
    values, held_out = training.values, [folds == fold for fold in np.unique(folds)]
    predictions = np.empty((len(values), 2, len(fitters)))
    for fold, is_test in enumerate(held_out):
        on_fold(fold)
        subset, test = training.take_rows(~is_test), training.proportions[is_test]
        for index, fit in enumerate(fitters):
            predictions[is_test, :, index] = predict_in_chunks(fit(subset), test, len(values))
    residuals, mean_uncertainties = predictions[:, 0] - values[:, None], predictions[:, 1].mean(0)
    # A row with an imprecise value says less about which model is right.
    typical_variance = (residuals**2).mean(axis=0).min() or 1.0
    residuals /= np.sqrt(typical_variance + training.variances)[:, None]
    combined = np.empty((2, len(values)))
    for is_test in held_out:
        weights = compute_stacking_weights(residuals[~is_test])
        combined[:, is_test] = combine_predictions(
            predictions[is_test], weights, mean_uncertainties
        )
    weights = compute_stacking_weights(residuals)
    kept = np.flatnonzero(weights)
    models = tuple(fitters[index](training) for index in kept.tolist())
    ensemble = Ensemble(models, weights[kept], mean_uncertainties[kept])
    return CrossValidation(ensemble, weights, predictions[:, 0], Prediction(*combined))


def compute_stacking_weights(residuals: Array) -> Array:
    """Return weights >= 0 that sum to 1 and minimize the squares of `residuals @ weights`.

    They are averaged over Bayesian bootstrap samples, so that a few rows cannot decide them.
    """
    (n, k), scale = residuals.shape, np.linalg.norm(residuals) or 1.0
    weights, target = np.zeros(k), np.append(np.zeros(n), 1)
    for row_weights in np.random.default_rng(0).exponential(size=(BOOTSTRAP_COUNT, n, 1)):
        # The last row fixes the length of the solution, and does not change its direction.
        matrix = np.vstack([residuals * np.sqrt(row_weights) / scale, np.ones(k)])
        solution = optimize.nnls(matrix, target)[0]
        weights += solution / solution.sum()
    weights[weights < MIN_WEIGHT * BOOTSTRAP_COUNT] = 0
    return np.asarray(weights / weights.sum())


def combine_predictions(
    predictions: Array, weights: Array, mean_uncertainties: Array
) -> Prediction:
    """Average `predictions` (n, 2, k). Half of the error variance is common to all rows."""
    relative = divide_or_zero(predictions[:, 1], mean_uncertainties) @ weights
    return Prediction(predictions[:, 0] @ weights, np.sqrt((1 + relative) / 2))


def predict_in_chunks(model: CalibrationModel, proportions: Chunk, known_count: int) -> Array:
    """Return the estimate and the uncertainty of each row, of shape (rows, 2)."""
    rows = get_chunk_rows(known_count)
    return stack_chunks(lambda chunk: np.transpose(model.predict(chunk)), proportions, rows=rows)

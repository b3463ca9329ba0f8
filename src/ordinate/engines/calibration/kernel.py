"""Kernel ridge regression on Hellinger distances: a Gaussian process with a Matérn 3/2 kernel."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ordinate._typing import Array, Chunk
from ordinate.engines.calibration.analogues import ReferenceRows
from ordinate.engines.calibration.training import Prediction, TrainingSet, select_evenly
from ordinate.parallel.chunks import sum_chunks

LENGTH_SCALES = (0.35, 0.7, 1.4, 2.8)  # in mean distances between rows
PENALTIES = np.logspace(-4, 1, 16)  # noise variance over signal variance
MAX_TUNING_ROWS = 400
MAX_REFERENCE_ROWS = 2500  # beyond this the kernel is expanded on a subset, and cost is linear in n


class KernelModel(NamedTuple):
    reference: ReferenceRows
    length_scale: float
    weights: Array  # one for each reference row
    mean: float

    @property
    def is_used(self) -> Array:
        return self.reference.is_used

    def predict(self, proportions: Chunk) -> Prediction:
        squares = self.reference.compute_squared_distances(proportions)
        kernel = _evaluate_kernel(squares, self.length_scale)
        return Prediction(self.mean + kernel @ self.weights, squares.min(axis=1))


def fit_kernel(training: TrainingSet) -> KernelModel:
    proportions, values, variances, _ = training
    tuning = training.take_rows(select_evenly(values, MAX_TUNING_ROWS))
    length_scale, penalty, signal_variance = _select_hyperparameters(tuning)
    # The selected penalty includes the mean error of the known values. Give each row its own.
    penalties = variances / signal_variance
    penalties += max(penalty - penalties.mean(), 0.1 * penalty)

    basis = proportions[select_evenly(values, MAX_REFERENCE_ROWS)]
    reference, mean = ReferenceRows.from_proportions(basis), float(values.mean())

    def compute_kernel(chunk: Chunk) -> Array:
        return _evaluate_kernel(reference.compute_squared_distances(chunk), length_scale)

    def sum_normal_equations(chunk: Chunk, y: Array, sds: Array) -> tuple[Array, Array]:
        design = compute_kernel(chunk) / sds[:, None]
        return design.T @ design, design.T @ (y / sds)

    matrix, right_side = compute_kernel(basis), values - mean
    if len(values) > MAX_REFERENCE_ROWS:  # the subset of regressors
        parts = right_side, np.sqrt(penalties)
        gram, right_side = sum_chunks(sum_normal_equations, proportions, *parts, rows=4096)
        matrix += gram
        penalties = 1e-11 * matrix.diagonal()
    matrix.flat[:: len(matrix) + 1] += penalties
    weights = linalg.cho_solve(linalg.cho_factor(matrix, overwrite_a=True), right_side)
    return KernelModel(reference, length_scale, weights, mean)


def _select_hyperparameters(training: TrainingSet) -> tuple[float, float, float]:
    """Return the length scale and penalty of least leave-one-out error, and the signal variance."""
    reference = ReferenceRows.from_proportions(training.proportions)
    squares = reference.compute_squared_distances(training.proportions)
    y, candidates = training.values - training.values.mean(), []
    for length_scale in np.multiply(LENGTH_SCALES, np.sqrt(squares).mean() or 1):
        eigenvalues, vectors = np.linalg.eigh(_evaluate_kernel(squares, length_scale))
        inverses = 1 / (eigenvalues + PENALTIES[:, None])
        weights = (inverses * (y @ vectors)) @ vectors.T
        errors = ((weights / (inverses @ (vectors**2).T)) ** 2).mean(axis=1)
        best = errors.argmin()
        signal_variance = weights[best] @ y / len(y) or 1.0
        candidates.append((errors[best], float(length_scale), PENALTIES[best], signal_variance))
    return min(candidates)[1:]


def _evaluate_kernel(squared_distances: Array, length_scale: float) -> Array:
    scaled = np.sqrt(squared_distances * (3 / length_scale**2))
    return np.asarray((1 + scaled) * np.exp(-scaled))

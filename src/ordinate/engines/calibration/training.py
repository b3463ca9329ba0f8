"""What every model learns from, and what it returns."""

from typing import NamedTuple, Protocol

import numpy as np

from ordinate._typing import Array, Chunk
from ordinate.engines.transforms import TRANSFORMS


class TrainingSet(NamedTuple):
    """Rows as proportions, in an order that does not depend on the input's."""

    proportions: Chunk  # (n, m)
    values: Array  # (n,)
    variances: Array  # (n,): of the errors in `values`
    unlabelled: Chunk  # rows whose value is unknown

    def take_rows(self, indices: Array) -> TrainingSet:
        return TrainingSet(
            self.proportions[indices],
            self.values[indices],
            self.variances[indices],
            self.unlabelled,
        )


class Prediction(NamedTuple):
    estimates: Array
    uncertainty: Array  # grows with a row's squared error; its scale is arbitrary


class CalibrationModel(Protocol):
    @property
    def is_used(self) -> Array:
        """The mask (m,) of the columns that occurred in training."""

    def predict(self, proportions: Chunk, /) -> Prediction:
        """Estimate each row from the used columns. A row that has none gets a neutral estimate."""


def find_used_columns(proportions: Chunk) -> Array:
    return np.asarray(proportions.sum(axis=0) > 0)


def compute_profiles(proportions: Chunk, is_used: Array) -> Chunk:
    """Return the square roots of each row's proportions among the used columns."""
    return TRANSFORMS["hellinger"].apply(proportions[:, is_used], None)


def divide_or_zero(numerator: Array, denominator: Array | float) -> Array:
    return np.asarray(numerator / np.where(denominator == 0, np.inf, denominator))


def fit_line(x: Array, y: Array, weights: Array | None = None) -> tuple[float, float]:
    """Return the intercept and slope of `y` on `x`. The slope is 0 if `x` is constant."""
    x_mean, y_mean = np.average([x, y], axis=1, weights=weights)
    covariance, variance = np.average((x - x_mean) * [y - y_mean, x - x_mean], 1, weights)
    slope = 0.0 if np.ptp(x) <= 1e-12 * abs(x).max() else float(covariance / variance)
    return float(y_mean - slope * x_mean), slope


def select_evenly(values: Array, max_count: int) -> Array:
    """Return the sorted indices of at most `max_count` rows, evenly spaced in rank."""
    ranks = np.linspace(0, len(values) - 1, min(len(values), max_count)).round().astype(int)
    return np.sort(np.argsort(values, kind="stable")[ranks])

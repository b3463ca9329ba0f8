"""The rows for which a calibration holds, and the width of its intervals."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ordinate._typing import Array, Chunk
from ordinate.engines.calibration.analogues import ReferenceRows
from ordinate.engines.calibration.averaging import AveragingModel, fit_weighted_averaging
from ordinate.engines.calibration.ensemble import get_chunk_rows
from ordinate.engines.calibration.training import TrainingSet
from ordinate.parallel.chunks import stack_chunks

DISTANCE_QUANTILE = 0.99
MAX_DISTANCE = 2**0.5 - 1e-6  # rows that share no column are farther apart


class TrainingDomain(NamedTuple):
    """Analogues and kernels pull every estimate inside the known range. So a row is also beyond
    that range if its weighted average is beyond those of all known rows."""

    reference: ReferenceRows
    max_distance: float
    averaging: AveragingModel
    average_range: tuple[float, float]
    value_range: tuple[float, float]

    @classmethod
    def from_training(cls, training: TrainingSet, folds: Array, estimates: Array) -> TrainingDomain:
        """The range includes the known rows' own `estimates`, so that no known row is flagged."""
        proportions, values = training[:2]
        reference = ReferenceRows.from_proportions(proportions)

        def find_held_out_squares(chunk: Chunk, chunk_folds: Array) -> Array:
            squares = reference.compute_squared_distances(chunk)
            return np.asarray(squares.min(axis=1, initial=2, where=chunk_folds[:, None] != folds))

        squares = stack_chunks(
            find_held_out_squares, proportions, folds, rows=get_chunk_rows(len(values))
        )
        max_distance = np.quantile(np.sqrt(squares), DISTANCE_QUANTILE, method="weibull")
        averaging = fit_weighted_averaging(training)
        averages = averaging.predict(proportions).estimates
        ranges = map(_compute_range, (averages, np.append(values, estimates)))
        return cls(reference, min(float(max_distance), MAX_DISTANCE), averaging, *ranges)

    def locate_rows(self, proportions: Chunk, estimates: Array) -> tuple[Array, Array]:
        """Return the distance to the nearest known row, and whether a row is outside the domain.

        A row's proportions sum to less than 1 if it has other columns, which add to its distance.
        """
        shared = np.sqrt(proportions @ (1.0 * self.reference.is_used))
        affinities = 1 - self.reference.compute_squared_distances(proportions).min(axis=1) / 2
        distances = np.sqrt((2 - 2 * shared * affinities).round(12).clip(0))
        averages = self.averaging.predict(proportions).estimates
        is_beyond = averages != averages.clip(*self.average_range)
        is_beyond |= estimates != estimates.clip(*self.value_range)
        return distances, is_beyond | (distances > self.max_distance + 1e-9)


def compute_error_quantile(residuals: Array, level: float) -> float:
    """Return the absolute error that a proportion `level` of new rows stay within.

    It is the conformal quantile of the held-out `residuals`, or Student's if they are too few.
    """
    if level * (len(residuals) + 1) <= len(residuals):
        return float(np.quantile(abs(residuals), level, method="weibull"))
    student = special.stdtrit(len(residuals) - 1, 0.5 + level / 2) * np.sqrt((residuals**2).mean())
    return float(max(student, abs(residuals).max()))


def _compute_range(values: Array) -> tuple[float, float]:
    margin = 1e-9 * np.ptp(values) + 1e-13 * abs(values).max()  # for rounding
    return float(values.min() - margin), float(values.max() + margin)

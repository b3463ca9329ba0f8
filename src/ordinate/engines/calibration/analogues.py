"""The modern analogue technique: the mean value of the nearest rows by Hellinger distance."""

from typing import NamedTuple, cast

import numpy as np

from ordinate._typing import Array, Chunk
from ordinate.engines.calibration.training import (
    Prediction,
    TrainingSet,
    compute_profiles,
    find_used_columns,
)
from ordinate.parallel.chunks import to_dense


class ReferenceRows(NamedTuple):
    """The square roots of known rows' proportions, which have unit length."""

    profiles: Chunk  # (n, used columns)
    is_used: Array  # (m,)

    @classmethod
    def from_proportions(cls, proportions: Chunk) -> ReferenceRows:
        is_used = find_used_columns(proportions)
        return cls(compute_profiles(proportions, is_used), is_used)

    def compute_squared_distances(self, proportions: Chunk) -> Array:
        """Return the squared Hellinger (squared chord) distances to each reference row, 0 to 2."""
        products = compute_profiles(proportions, self.is_used) @ self.profiles.T
        squares = to_dense(cast("Chunk", products))
        squares *= -2
        squares += 2
        # Rounding keeps ties tied, whatever the storage and the order of summation.
        return np.asarray(squares.round(12, out=squares).clip(0, out=squares))


class AnalogueModel(NamedTuple):
    reference: ReferenceRows
    values: Array  # (n,)
    analogue_count: int

    @property
    def is_used(self) -> Array:
        return self.reference.is_used

    def predict(self, proportions: Chunk) -> Prediction:
        """Rows that tie for the last rank share its weight, so their order does not matter."""
        squares, count = self.reference.compute_squared_distances(proportions), self.analogue_count
        last = np.partition(squares, count - 1, axis=1)[:, count - 1 : count]
        is_nearer, is_tied = squares < last, squares == last
        tied_weight = (count - is_nearer.sum(axis=1)) / is_tied.sum(axis=1)
        totals = is_nearer @ self.values + tied_weight * (is_tied @ self.values)
        return Prediction(totals / count, squares.min(axis=1))


def fit_analogues(training: TrainingSet, analogue_count: int) -> AnalogueModel:
    reference = ReferenceRows.from_proportions(training.proportions)
    return AnalogueModel(reference, training.values, min(analogue_count, len(training.values)))

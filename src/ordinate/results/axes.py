"""Labelled scores, and the names and signs of axes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._typing import Array


class Scores(NamedTuple):
    """Row and column scores in one named scaling."""

    rows: pd.DataFrame
    columns: pd.DataFrame
    scaling: str


def make_axis_names(axis_count: int) -> list[str]:
    return [f"axis{number}" for number in range(1, axis_count + 1)]


def make_axis_frame(values: Array, labels: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(values, index=labels, columns=make_axis_names(values.shape[1]), copy=True)


def make_axis_series(values: Array, name: str) -> pd.Series:
    return pd.Series(values, index=make_axis_names(len(values)), name=name, dtype=float, copy=True)


def compute_axis_signs(column_scores: Array, labels: pd.Index) -> Array:
    """Return the signs that make the score farthest from 0 positive on each axis."""
    extremes = [scores[find_farthest_index(abs(scores), labels)] for scores in column_scores.T]
    return np.where(np.less(extremes, 0), -1.0, 1.0)


def find_farthest_index(distances: Array, labels: pd.Index) -> int:
    """Return the index of the largest of `distances`. Ties go to the first label as text."""
    tied = np.flatnonzero(distances >= (1 - 1e-6) * distances.max()).tolist()
    return int(min(tied, key=lambda index: str(labels[index])))

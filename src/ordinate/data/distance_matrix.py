"""The distances between all pairs of rows."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array, Chunk
from ordinate._validation import import_extra
from ordinate.data.convert import TableLike
from ordinate.data.labels import check_unique, convert_to_text, get_label_indices
from ordinate.data.table import Table
from ordinate.exceptions import TableError

_CHUNK_ROWS = 64
_SYMMETRY_TOLERANCE = 1e-6  # relative to the largest distance; allows float32 rounding


@runtime_checkable
class SkbioDistanceMatrix(Protocol):
    """A `skbio.DistanceMatrix`."""

    @property
    def ids(self) -> Any: ...
    def condensed_form(self) -> Any: ...


type DistancesLike = DistanceMatrix | SkbioDistanceMatrix | TableLike


class DistanceRecipe(NamedTuple):
    """All that is needed to measure new rows in the same way.

    `reference` is the table that supplies column totals and maxima. For UniFrac, `branches` of
    shape (n_columns, n_branches) has the length of each branch on a column's path to the root.
    """

    reference: Table
    metric: str
    transform: str | None
    pseudocount: float = 0
    branches: Chunk | None = None


@dataclass(frozen=True, eq=False, repr=False)
class DistanceMatrix:
    """Symmetric, non-negative distances between labelled rows. Each pair is stored once.

    Create one with `compute_distances`, `read_distances` or `as_distances`, which validate it.

    Attributes
    ----------
    condensed
        The float64 upper triangle, of shape (n (n - 1) / 2,), in the order of SciPy's `pdist`.
    rows
        The n row labels.
    notes
        What has been dropped, converted or inferred so far.
    table
        The validated table of these rows; None for imported distances.
    recipe
        How the distances were computed; None for imported distances.
    source
        The file that was read, which no output may replace; or None.
    """

    condensed: Array
    rows: pd.Index
    notes: tuple[str, ...] = ()
    table: Table | None = None
    recipe: DistanceRecipe | None = None
    source: Path | None = None

    @property
    def metric(self) -> str | None:
        """The `metric` of `compute_distances`, or None for imported distances."""
        return None if self.recipe is None else self.recipe.metric

    @property
    def transform(self) -> str | None:
        """The `transform` of `compute_distances`, if any."""
        return None if self.recipe is None else self.recipe.transform

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the square matrix, (n, n)."""
        return len(self.rows), len(self.rows)

    def to_numpy(self) -> Array:
        """Return the square matrix, of shape (n, n)."""
        return np.asarray(squareform(self.condensed, "tomatrix"))

    def to_frame(self) -> pd.DataFrame:
        """Return the square matrix, labelled on both sides."""
        return pd.DataFrame(self.to_numpy(), self.rows, self.rows, copy=False)

    def to_skbio(self) -> Any:
        """Return a `skbio.DistanceMatrix`, with labels as text. Needs `ordinate[skbio]`."""
        return import_extra("skbio", "skbio").DistanceMatrix(
            self.to_numpy(), [*map(str, self.rows)]
        )

    def take(self, rows: Array) -> Self:
        """Return the distances among `rows`, which are distinct indices or a boolean mask."""
        indices = np.arange(len(self.rows))[rows]
        if np.array_equal(indices, np.arange(len(self.rows))):
            return self
        condensed, table = self.take_condensed(indices), self.table and self.table.take(indices)
        return replace(self, condensed=condensed, rows=self.rows[indices], table=table)

    def take_condensed(self, indices: Array) -> Array:
        """Return the condensed distances among the rows at the distinct `indices`."""
        offsets = indices * (2 * len(self.rows) - indices - 3) // 2 - 1  # (i, j > i) is j further
        condensed, stop = np.empty(len(indices) * (len(indices) - 1) // 2), 0
        for start in range(0, len(indices), _CHUNK_ROWS):
            first, second = np.s_[start : start + _CHUNK_ROWS, None], np.s_[start:]
            low, high = offsets[first] + indices[second], offsets[second] + indices[first]
            pairs = np.where(indices[first] < indices[second], low, high)
            pairs = pairs[~np.tri(*pairs.shape, dtype=np.bool_)]
            condensed[stop : (stop := stop + len(pairs))] = self.condensed[pairs]
        return condensed

    def __repr__(self) -> str:
        size = f"{format_count(len(self.rows), 'row')} ({format_list(self.rows, 3)})"
        title = f"Distances between {size}" + (f", by {self.metric}" if self.metric else "")
        return "\n".join([title, *(f"Note: {note}" for note in self.notes)])


def as_distances(data: DistancesLike) -> DistanceMatrix:
    """Convert distances that were computed elsewhere to a validated `DistanceMatrix`.

    Parameters
    ----------
    data
        A `skbio.DistanceMatrix`, an array of shape (n, n), or a DataFrame with the same n labels
        on both sides, in any order.

    Returns
    -------
    DistanceMatrix

    Raises
    ------
    TableError
        If `data` is not square and symmetric, its diagonal is not 0, or a distance is negative,
        missing or infinite.
    """
    if isinstance(data, DistanceMatrix):
        return data
    if isinstance(data, SkbioDistanceMatrix):
        distances = DistanceMatrix(np.asarray(data.condensed_form(), float), pd.Index(data.ids))
    else:
        distances = _convert_square(data.to_frame() if isinstance(data, Table) else data)
    condensed = distances.condensed
    if len(distances.rows) < 2:
        raise TableError(f"Distances need at least 2 rows; got {len(distances.rows)}.")
    if not (condensed.min() >= 0 and condensed.max() < np.inf):
        square = distances.to_numpy()
        row, column = np.argwhere(~(np.isfinite(square) & (square >= 0)))[0].tolist()
        raise TableError(
            f"The distance between {distances.rows[row]} and {distances.rows[column]} is "
            f"{square[row, column]:g}. Distances must be finite and >= 0. Correct it."
        )
    return distances


def is_distance_matrix(data: object) -> bool:
    """Return whether `data` is a distance object, or a labelled square that is hollow symmetric."""
    if isinstance(data, Table) and data.shape[0] == data.shape[1] and not data.as_is:
        data = data.to_frame() if _has_equal_labels(data.rows, data.columns) else None
    if not isinstance(data, pd.DataFrame):
        return isinstance(data, DistanceMatrix | SkbioDistanceMatrix)
    if not _has_equal_labels(data.index, data.columns):
        return False
    values = data.to_numpy()
    return (
        values.dtype.kind in "iuf" and not values.diagonal().any() and not _find_asymmetry(values)
    )


def _has_equal_labels(rows: pd.Index, columns: pd.Index) -> bool:
    return len(rows) == len(columns) and convert_to_text(rows).equals(convert_to_text(columns))


def _find_asymmetry(values: Array) -> tuple[int, int] | None:
    tolerance = _SYMMETRY_TOLERANCE * values.max(initial=0, where=np.isfinite(values))
    for row in range(len(values)):  # one row at a time, to need no second matrix
        is_equal = np.isclose(values[row, row:], values[row:, row], 0, tolerance, equal_nan=True)
        if not is_equal.all():
            return row, row + int(is_equal.argmin())
    return None


def _convert_square(data: Any) -> DistanceMatrix:
    try:
        values = np.asarray(data, float)
    except (TypeError, ValueError) as error:
        raise TableError(
            f"Distances must be numbers, with any row ids in the index: {error}."
        ) from None
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise TableError(
            f"A distance matrix must be square; got shape {values.shape}. "
            "For a table of counts, use compute_distances."
        )
    rows: pd.Index = pd.RangeIndex(len(values))
    if isinstance(data, pd.DataFrame):
        rows = data.index
        check_unique(rows, "row")
        check_unique(data.columns, "column")
        indices = get_label_indices(rows, data.columns)
        if (indices < 0).any():
            raise TableError(
                "A distance matrix needs the same labels on both sides, but no column is named "
                f"{format_list(rows[indices < 0])}."
            )
        values = values if (np.diff(indices) > 0).all() else values[:, indices]
    if (pair := _find_asymmetry(values)) is not None:
        row, column = pair
        raise TableError(
            f"A distance matrix must be symmetric, but from {rows[row]} to {rows[column]} it has "
            f"{values[row, column]:g}, and in reverse {values[column, row]:g}. Correct one of them."
        )
    condensed = np.asarray(squareform(values, "tovector", checks=False))
    is_nonzero = ~(abs(values.diagonal()) <= _SYMMETRY_TOLERANCE * condensed.max(initial=0))
    if is_nonzero.any() and not np.isnan(condensed).any():
        row = int(is_nonzero.argmax())
        raise TableError(
            f"The distance from {rows[row]} to itself is {values[row, row]:g}, and must be 0. "
            "If these are similarities, convert them to distances first."
        )
    return DistanceMatrix(condensed, rows)

"""What the results of PCoA and NMDS share."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ordinate._typing import Array, Chunk
from ordinate.data import TableLike
from ordinate.data.distance_matrix import DistanceMatrix
from ordinate.data.labels import get_argument_indices
from ordinate.data.naming import get_nouns
from ordinate.engines.distance.metrics import METRICS
from ordinate.engines.transforms import apply_transform
from ordinate.exceptions import TableError
from ordinate.methods.distance.distances import measure_new_rows
from ordinate.parallel.chunks import map_cells, sum_chunks
from ordinate.results.axes import make_axis_frame
from ordinate.results.ordination import Ordination, TableOrdination


def describe_distances(distances: DistanceMatrix) -> str:
    """Return such as "20 sites, from Bray-Curtis distances"."""
    metric, transform = distances.metric, distances.transform
    rows = get_nouns(distances.table).format_rows(len(distances.rows))
    name = METRICS[metric].display_name if metric else "imported"
    suffix = f" after the {transform} transform" if transform else ""
    return f"{rows}, from {name} distances{suffix}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DistanceOrdination(Ordination):
    """Rows at `points`, of shape (n_rows, n_axes), whose distances represent `distances`."""

    distances: DistanceMatrix
    points: Array

    @property
    def row_scores(self) -> pd.DataFrame:
        return make_axis_frame(self.points, self.distances.rows)

    def project(self, distances: pd.DataFrame) -> pd.DataFrame:
        """Position new rows on the fitted axes, from their distances to the fitted rows.

        Parameters
        ----------
        distances : DataFrame of shape (n_new_rows, n_rows)
            With a column for each fitted row, matched by label.

        Returns
        -------
        DataFrame of shape (n_new_rows, n_axes)

        Raises
        ------
        TableError
            If a fitted row has no column, or a distance is not a finite number >= 0.
        """
        frame = pd.DataFrame(distances)
        frame = frame.iloc[:, get_argument_indices("distances", self.distances.rows, frame.columns)]
        values = frame.apply(pd.to_numeric, errors="coerce").to_numpy(float)
        if not (is_valid := (np.isfinite(values) & (values >= 0)).all(axis=1)).all():
            label = frame.index[~is_valid][0]
            raise TableError(f"`distances` must hold finite numbers >= 0; row {label} does not.")
        return make_axis_frame(self._project_distances(values), frame.index)

    @abstractmethod
    def _project_distances(self, distances: Array) -> Array:
        """Return the positions (r, k) of rows at these `distances` (r, n) from the fitted rows."""

    def _flip_axes(self, signs: Array) -> Self:
        return replace(self, points=self.points * signs)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TableDistanceOrdination(DistanceOrdination, TableOrdination):
    """A `DistanceOrdination` whose table is known, so that it has column scores and `transform`.

    In the scaling "averages", a column is at the weighted average of its rows. In "expanded",
    these averages are stretched to the rows' weighted variance, as vegan's `metaMDS` does.
    """

    scalings = ("averages", "expanded")

    def transform(self, new_rows: TableLike) -> pd.DataFrame:
        """Project new rows, with the fitted metric and transform.

        Parameters
        ----------
        new_rows : table-like of shape (n_new_rows, n_columns)
            Columns are matched by label.

        Returns
        -------
        DataFrame of shape (n_new_rows, n_axes)

        Raises
        ------
        TableError
            If `new_rows` lacks a fitted column, or has a row of zeros.
        """
        labels, distances = measure_new_rows(self.distances, new_rows)
        return make_axis_frame(self._project_distances(distances), labels)

    def _compute_scores(self, scaling: str) -> tuple[Array, Array]:
        return self.points, self._column_points[scaling]

    @cached_property
    def _column_points(self) -> dict[str, Array]:
        """The columns in each scaling."""

        def sum_weights(chunk: Chunk, points: Array) -> tuple[Array, Array, list[Array]]:
            weights = map_cells(chunk, abs)  # a negative cell, in Euclidean data, repels its column
            return chunk.T @ points, weights.sum(axis=0), [weights.sum(axis=1)]

        cells = apply_transform(self.table.values, self.distances.transform)
        sums, column_totals, row_totals = sum_chunks(sum_weights, cells, self.points)
        columns = sums / np.where(column_totals > 0, column_totals, np.inf)[:, None]
        centre, variances = _compute_moments(columns, column_totals)
        targets = _compute_moments(self.points, np.concatenate(row_totals))[1]
        factors = np.sqrt(targets / np.where(variances > 1e-20 * targets, variances, np.inf))
        return {"averages": columns, "expanded": centre + (columns - centre) * factors}


def _compute_moments(points: Array, weights: Array) -> tuple[Array, Array]:
    mean = np.average(points, 0, weights)
    return mean, np.average((points - mean) ** 2, 0, weights)

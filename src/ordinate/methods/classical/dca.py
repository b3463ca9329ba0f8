"""Detrended correspondence analysis."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ordinate._typing import Array, Matrix
from ordinate._validation import check_integer
from ordinate.data import TableLike, validate_new_rows, validate_table
from ordinate.engines.linalg.detrending import (
    Profiles,
    compute_detrended_axis,
    compute_downweights,
    prepare_space,
)
from ordinate.engines.linalg.regression import fit_regression
from ordinate.engines.linalg.spaces import Axes, build_ca_space
from ordinate.engines.transforms import CountTransformName, apply_transform, check_transform
from ordinate.methods.classical.eigen import (
    EigenFit,
    compute_orientation,
    compute_profile_axes,
    describe_missing_axes,
)
from ordinate.parallel.chunks import compute_margins, map_matrix, scale_columns
from ordinate.results.axes import make_axis_frame, make_axis_series
from ordinate.results.calls import record_call


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DCAFit(EigenFit):
    """The result of `dca`. In "sd" scaling rows run from 0; "centred" subtracts `origin`."""

    method = "dca"
    title = "Detrended correspondence analysis"
    scalings = ("sd", "centred")

    row_masses: Array
    column_factors: Array | None
    detrended_values: Array
    added_inertia: Array

    @property
    def row_weights(self) -> Array:
        return self.row_masses.copy()

    @property
    def axis_lengths(self) -> pd.Series:
        """The range of the rows in SD units. Rows 4 apart share almost no columns."""
        return make_axis_series(np.ptp(self.axes.rows, axis=0), "length")

    @property
    def origin(self) -> pd.Series:
        """The weighted mean of the rows on each axis."""
        return make_axis_series(self.row_masses @ self.axes.rows, "origin")

    @property
    def decorana_values(self) -> pd.Series:
        """The eigenvalues before rescaling, which Hill's program DECORANA prints."""
        return make_axis_series(self.detrended_values, "eigenvalue")

    @property
    def additive_eigenvalues(self) -> pd.Series:
        """The inertia that each axis adds to those before it."""
        return make_axis_series(self.added_inertia, "eigenvalue")

    @property
    def explained(self) -> pd.Series:
        """`additive_eigenvalues` as proportions of the total inertia; `eigenvalues` overlap."""
        return make_axis_series(self.added_inertia / self.total_inertia, "explained")

    @property
    def downweights(self) -> pd.Series:
        """What each column was multiplied by: 1 unless `downweight` lowered it."""
        factors = 1.0 if self.column_factors is None else self.column_factors
        return pd.Series(factors, self.table.columns, name="weight", copy=True)

    def transform(self, new_rows: TableLike, scaling: str | None = None) -> pd.DataFrame:
        """Project new rows to the weighted averages of their columns.

        Parameters
        ----------
        new_rows : table-like of shape (n_new_rows, n_columns)
            Columns are matched by label.
        scaling : str, optional
            One of `scalings`; by default the first.

        Returns
        -------
        DataFrame of shape (n_new_rows, n_axes)

        Raises
        ------
        TableError
            If `new_rows` lacks a fitted column, or `scaling` is unknown.
        """
        table = validate_new_rows(new_rows, self.table)
        cells = apply_transform(table.values, self.transformation, fitted=self.table.values)
        cells = _weight_columns(cells, self.column_factors)
        columns = self._compute_scores(self._resolve_scaling(scaling))[1]
        profiles = Profiles(cells, compute_margins(cells)[0])
        return make_axis_frame(profiles.average(columns), table.rows)

    def _compute_scores(self, scaling: str) -> tuple[Array, Array]:
        shift = self.row_masses @ self.axes.rows if scaling == "centred" else 0
        return self.axes.rows - shift, self.axes.columns - shift

    def _flip_axes(self, signs: Array) -> Self:
        rows, columns = self.axes.rows * signs, self.axes.columns * signs
        minima = rows.min(axis=0)
        return replace(self, axes=self.axes._replace(rows=rows - minima, columns=columns - minima))

    def _format_axis_table(self) -> pd.DataFrame:
        lengths = self.axis_lengths.map("{:.2f}".format)
        return super()._format_axis_table().assign(**{"length in SD": lengths})


@record_call
def dca(
    table: TableLike,
    downweight: bool = False,
    *,
    n_axes: int = 4,
    transform: CountTransformName | None = None,
) -> DCAFit:
    """Fit detrended correspondence analysis (Hill and Gauch 1980), as vegan's `decorana` does.

    It removes CA's arch by detrending in 26 segments, and rescales each axis to standard
    deviations of turnover.

    Parameters
    ----------
    table : table-like of shape (n_rows, n_columns)
        A `Table`, DataFrame, NumPy or sparse array, AnnData or biom table.
    downweight : bool, default False
        Whether to reduce the weights of rare columns.
    n_axes : int, default 4
        The maximum number of axes.
    transform : str, optional
        "log1p", "sqrt", "presence", "proportions", "hellinger", "chord" or "wisconsin".
        Applied to the cells before the fit, and to new rows.

    Returns
    -------
    DCAFit
        With `row_scores`, `column_scores`, `eigenvalues`, `axis_lengths` and `transform`.

    Raises
    ------
    TableError
        If an argument is invalid, or `table` has missing or negative values.
    """
    check_integer("n_axes", n_axes)
    check_transform(transform, counts=True)
    table = validate_table(table)
    cells = apply_transform(table.values, transform)
    factors = compute_downweights(cells) if downweight else None
    cells = _weight_columns(cells, factors)
    totals = table.margins if cells is table.values else compute_margins(cells)
    space, profiles = (
        prepare_space(build_ca_space(cells, totals), n_axes),
        Profiles(cells, totals[0]),
    )

    notes, values, rows, columns = list(table.notes), [], list[Array](), []
    while len(rows) < min(n_axes, min(table.shape) - 1):
        axis = (
            compute_detrended_axis(space, rows) if rows else compute_profile_axes(space, table, 1)
        )
        if not len(axis.singular):
            break
        direction = compute_orientation(axis, table.columns)[:, 0]
        scores, averages = axis.columns @ direction, axis.rows * axis.singular @ direction
        values.append(axis.singular[0] ** 2)
        if space.row_masses @ averages**2 < (1 - 1e-9) * (space.column_masses @ scores**2):
            averages, scores = profiles.rescale(scores)
        else:
            notes.append(
                f"Axis {len(values)} only separates blocks that share no columns. It is not "
                "rescaled, and its length is not in SD units."
            )
        rows.append(averages - averages.min())
        columns.append(scores - averages.min())

    z, v = np.reshape(rows, (-1, table.shape[0])).T, np.reshape(columns, (-1, table.shape[1])).T
    origin = space.row_masses @ z
    shrinkage = (space.row_masses @ (z - origin) ** 2) / (space.column_masses @ (v - origin) ** 2)
    basis, _, _, kept = fit_regression(v, space.column_masses)
    added = np.zeros(len(rows))
    added[kept] = (space.q.matmat(basis) ** 2).sum(axis=0)
    return DCAFit(
        table=table,
        notes=(*notes, *describe_missing_axes(len(rows), n_axes)),
        axes=Axes(np.sqrt(shrinkage), z, v, space.total_inertia),
        transformation=transform,
        row_masses=space.row_masses,
        column_factors=factors,
        detrended_values=np.array(values),
        added_inertia=added,
    )


def _weight_columns(cells: Matrix, factors: Array | None) -> Matrix:
    if factors is None:
        return cells
    return map_matrix(lambda chunk: scale_columns(chunk, factors), cells)

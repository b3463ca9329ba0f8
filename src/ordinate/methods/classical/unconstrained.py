"""What PCA and CA add to the shared result: the rows' diagnostics and supplementary points."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.data import Table, TableLike, as_table, validate_new_rows
from ordinate.data.labels import Labels, Side, make_label_mask
from ordinate.engines.linalg.spaces import ProfileSpace
from ordinate.engines.transforms import apply_transform, compute_row_offsets
from ordinate.exceptions import TableError
from ordinate.methods.classical.eigen import SvdFit
from ordinate.results.axes import Scores, make_axis_frame


class SupplementaryPoints(NamedTuple):
    """Rows or columns that were excluded from the fit, in standard coordinates."""

    labels: pd.Index
    standard: Array
    squared_distances: Array


class TableSplit(NamedTuple):
    """A table, and masks of its supplementary rows and columns."""

    full_table: Table
    rows: Array
    columns: Array

    @property
    def active(self) -> Table:
        rows, columns = (~mask if mask.any() else None for mask in (self.rows, self.columns))
        return self.full_table.take(rows, columns)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UnconstrainedFit(SvdFit):
    """A fitted PCA or CA."""

    extra_rows: SupplementaryPoints | None = None
    extra_columns: SupplementaryPoints | None = None

    @property
    def row_contributions(self) -> pd.DataFrame:
        """Each row's proportion of each axis's inertia; an axis sums to 1."""
        return make_axis_frame(self.space.row_masses[:, None] * self.axes.rows**2, self.table.rows)

    @property
    def row_cos2(self) -> pd.DataFrame:
        """The proportion of each row's inertia that lies along each axis."""
        distances = self._row_inertia / self.space.row_masses
        return make_axis_frame(self._compute_cos2(self.axes.rows, distances), self.table.rows)

    @property
    def row_inertia(self) -> pd.Series:
        """Each row's part of the total inertia."""
        return pd.Series(self._row_inertia, self.table.rows, name="inertia", copy=True)

    @property
    def column_inertia(self) -> pd.Series:
        """Each column's part of the total inertia."""
        return pd.Series(self.space.column_inertia, self.table.columns, name="inertia", copy=True)

    @property
    def supplementary_row_cos2(self) -> pd.DataFrame:
        """As `row_cos2`, for the supplementary rows."""
        labels, standard, distances = self._get_or_empty(self.extra_rows)
        return make_axis_frame(self._compute_cos2(standard, distances), labels)

    @property
    def supplementary_column_cos2(self) -> pd.DataFrame:
        """As `column_cos2`, for the supplementary columns."""
        labels, standard, distances = self._get_or_empty(self.extra_columns)
        return make_axis_frame(self._compute_cos2(standard, distances), labels)

    def supplementary_scores(self, scaling: str | None = None) -> Scores:
        """Return the supplementary rows and columns, in the form and scaling of `scores`."""
        sides = self._get_or_empty(self.extra_rows), self._get_or_empty(self.extra_columns)
        rows, columns = (
            make_axis_frame(side.standard * factors, side.labels)
            for side, factors in zip(sides, self._get_scaling_factors(scaling), strict=True)
        )
        return Scores(rows, columns, self._resolve_scaling(scaling))

    def transform(self, new_rows: TableLike, scaling: str | None = None) -> pd.DataFrame:
        """Project new rows, with the fitted transform, centre and weights.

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
        table, points = self._embed_rows(new_rows)
        return self._scale_rows(self._project_rows(points), scaling, table.rows)

    @cached_property
    def _row_inertia(self) -> Array:
        return self.space.q.compute_row_squares()

    def _get_or_empty(self, points: SupplementaryPoints | None) -> SupplementaryPoints:
        empty = np.empty((0, len(self.axes.singular)))
        return points or SupplementaryPoints(pd.Index([]), empty, np.empty(0))

    def _flip_axes(self, signs: Array) -> Self:
        rows, columns = (
            side and side._replace(standard=side.standard * signs)
            for side in (self.extra_rows, self.extra_columns)
        )
        return replace(super()._flip_axes(signs), extra_rows=rows, extra_columns=columns)

    def _add_supplementary(self, split: TableSplit) -> Self:
        fit = self
        if split.rows.any():
            columns = split.full_table.columns.get_indexer(self.table.columns)
            fit = fit._add_rows(split.full_table.take(split.rows, columns))
        if split.columns.any():
            rows = split.full_table.rows.get_indexer(fit.table.rows)
            fit = fit._add_columns(split.full_table.take(rows, split.columns))
        return fit

    def _add_rows(self, table: Table) -> Self:
        table, points = self._embed_rows(table)
        standard = self._project_rows(points)
        projected = SupplementaryPoints(table.rows, standard, points.compute_row_squares())
        note = f"Supplementary rows, which did not shape the axes: {format_list(table.rows)}."
        return replace(self, extra_rows=projected, notes=(*self.notes, note))

    def _add_columns(self, table: Table) -> Self:
        is_ca, name = isinstance(self.space, ProfileSpace), self.transformation
        table = validate_new_rows(table, table, counts=is_ca or bool(name), keep_empty_rows=True)
        if is_ca and len(empty := table.columns[table.margins[1] == 0]):
            raise TableError(
                f"supplementary_columns {format_list(empty)} are empty in the fitted rows, so they "
                "have no profile to project. Remove them."
            )
        cells = apply_transform(table.values, name, self.table.values)
        points = self.space.embed_columns(cells, compute_row_offsets(self.space.q.matrix, name))
        u = np.sqrt(self.space.row_masses)[:, None] * self.axes.rows
        standard = points.rmatmat(u / self.axes.singular)
        projected = SupplementaryPoints(table.columns, standard, points.compute_column_squares())
        note = f"Supplementary columns, which did not shape the axes: {format_list(table.columns)}."
        return replace(self, extra_columns=projected, notes=(*self.notes, note))


def split_table(data: TableLike, rows: Labels, columns: Labels) -> TableSplit:
    """Find the supplementary `rows` and `columns` by label. Raises `TableError` if none remain."""
    table = as_table(data)
    row_mask = _make_supplementary_mask(table.rows, rows, "row")
    return TableSplit(table, row_mask, _make_supplementary_mask(table.columns, columns, "column"))


def _make_supplementary_mask(labels: pd.Index, requested: Labels, side: Side) -> Array:
    if (mask := make_label_mask(requested, labels, side)).all():
        raise TableError(f"supplementary_{side}s names all the {side}s. Leave some to fit.")
    return mask

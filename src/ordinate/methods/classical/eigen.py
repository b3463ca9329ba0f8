"""The results that PCA, CA, DCA, CCA and RDA share."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array
from ordinate.data import Table, TableLike, validate_new_rows
from ordinate.data.naming import get_nouns
from ordinate.engines.linalg import build_ca_space, build_pca_space
from ordinate.engines.linalg.centred import CentredOperator
from ordinate.engines.linalg.settings import TIE_TOLERANCE
from ordinate.engines.linalg.spaces import Axes, ProfileSpace, Space
from ordinate.engines.transforms import apply_transform, compute_row_offsets
from ordinate.methods.classical.scalings import compute_scaling_factors
from ordinate.results.axes import find_farthest_index, make_axis_frame, make_axis_series
from ordinate.results.exports import Spectrum
from ordinate.results.ordination import TableOrdination


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EigenFit(TableOrdination):
    """An ordination whose axes have eigenvalues."""

    title: ClassVar[str]

    axes: Axes
    transformation: str | None  # the `transform` argument of the fit

    @property
    def eigenvalues(self) -> pd.Series:
        """The inertia (in PCA and RDA, the variance) along each axis."""
        return make_axis_series(self.axes.singular**2, "eigenvalue")

    @property
    def total_inertia(self) -> float:
        """The inertia of the whole table, however few axes were kept."""
        return self.axes.total_inertia

    @property
    def explained(self) -> pd.Series:
        """Each axis's proportion, from 0 to 1, of the total inertia."""
        return make_axis_series(self.axes.singular**2 / self.total_inertia, "explained")

    def summary(self) -> str:
        n, m = self.table.shape
        suffix = f", after the {self.transformation} transform" if self.transformation else ""
        nouns = get_nouns(self.table)
        size = f"{nouns.format_rows(n)} and {nouns.format_columns(m)}"
        lines = [f"{self.title} of {size}{suffix}", *self._format_details()]
        if len(self.axes.singular):
            lines.append(self._format_axis_table().T.to_string())
            lines.append(f"Scores are in {self.scalings[0]} scaling.")
        return "\n".join(lines)

    def _get_eigenvalues(self) -> Spectrum:
        return self.eigenvalues, self.explained

    def _format_details(self) -> list[str]:
        return [f"Total inertia {self.total_inertia:.6g}"]

    def _format_axis_table(self) -> pd.DataFrame:
        eigenvalues = self.eigenvalues.map("{:.4g}".format)
        explained = self.explained.map("{:.2%}".format)
        return pd.DataFrame({"eigenvalue": eigenvalues, "share of total inertia": explained})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SvdFit(EigenFit):
    """Axes that are singular vectors, kept in standard coordinates and scaled on request."""

    space: Space

    @property
    def row_weights(self) -> Array:
        return np.asarray(self.space.row_masses / self.space.row_masses.sum())

    @property
    def column_weights(self) -> Array:
        """The weights, summing to 1, that the method gives to columns."""
        return np.asarray(self.space.column_masses / self.space.column_masses.sum())

    @property
    def column_contributions(self) -> pd.DataFrame:
        """Each column's proportion of each axis's inertia; an axis sums to 1."""
        contributions = self.space.column_masses[:, None] * self.axes.columns**2
        return make_axis_frame(contributions, self.table.columns)

    @property
    def column_cos2(self) -> pd.DataFrame:
        """The proportion of each column's inertia that lies along each axis."""
        distances = self.space.column_inertia / self.space.column_masses
        return make_axis_frame(self._compute_cos2(self.axes.columns, distances), self.table.columns)

    def _compute_cos2(self, standard: Array, squared_distances: Array) -> Array:
        """A point at the centre has no direction, and gets 0."""
        squares = (standard * self.axes.singular) ** 2
        totals = np.maximum(squared_distances, squares.sum(axis=1))
        return np.asarray(
            squares / np.where(totals > self.space.cutoff**2, totals, np.inf)[:, None]
        )

    def _get_scaling_factors(self, scaling: str | None) -> tuple[Array, Array]:
        scaling = self._resolve_scaling(scaling)
        return compute_scaling_factors(scaling, self.axes.singular, self.space)

    def _scale_rows(self, standard: Array, scaling: str | None, labels: pd.Index) -> pd.DataFrame:
        return make_axis_frame(standard * self._get_scaling_factors(scaling)[0], labels)

    def _compute_scores(self, scaling: str) -> tuple[Array, Array]:
        rows, columns = self._get_scaling_factors(scaling)
        return self.axes.rows * rows, self.axes.columns * columns

    def _flip_axes(self, signs: Array) -> Self:
        return replace(self, axes=self.axes.rotate(np.diag(signs)))

    def _embed_rows(self, data: TableLike) -> tuple[Table, CentredOperator]:
        is_euclidean = not isinstance(self.space, ProfileSpace)
        counts = not is_euclidean or self.transformation is not None
        table = validate_new_rows(data, self.table, counts=counts, keep_empty_rows=is_euclidean)
        cells = apply_transform(table.values, self.transformation, fitted=self.table.values)
        return table, self.space.embed_rows(cells, compute_row_offsets(cells, self.transformation))

    def _project_rows(self, points: CentredOperator) -> Array:
        """Return the standard coordinates of embedded rows."""
        v = np.sqrt(self.space.column_masses)[:, None] * self.axes.columns
        return points.matmat(v / self.axes.singular)


def make_profile_space(table: Table, transform: str | None) -> ProfileSpace:
    """Return the space of CA and CCA."""
    totals = None if transform else table.margins
    return build_ca_space(apply_transform(table.values, transform), totals)


def compute_profile_axes(space: Space, table: Table, n_axes: int) -> Axes:
    """Return `space.axes(n_axes)` for the CA of `table`, in closed form if it is very disconnected.

    With k components, k - 1 eigenvalues are 1, which is slow to discover by iteration. Axis j then
    contrasts the j-th lightest component with all heavier ones, as `compute_orientation` would.
    """
    if (components := table.column_components).max() <= n_axes:
        return space.axes(n_axes)
    masses = np.bincount(components, space.column_masses)
    by_label = components[np.argsort(np.asarray(table.columns.map(str), str))]
    first_labels = np.unique(by_label, return_index=True)[1]
    order = np.lexsort([first_labels, masses.astype(np.float32)])  # ties, despite rounding
    masses, ranks, axes = masses[order], np.argsort(order)[components, None], np.arange(n_axes + 1)
    later_masses = np.cumsum(masses[::-1])[::-1][axes + 1]
    v = (ranks == axes) / masses[axes] - (ranks > axes) / later_masses
    v *= np.sqrt(space.column_masses)[:, None]
    v /= np.linalg.norm(v, axis=0)
    return space.make_axes(np.ones(n_axes + 1), space.q.matmat(v), v)


def make_euclidean_space(
    table: Table, transform: str | None, scale: bool
) -> tuple[Space, list[str]]:
    """Return the space of PCA and RDA, and a note on any constant columns."""
    cells = apply_transform(table.values, transform)
    space = build_pca_space(cells, scale, compute_row_offsets(cells, transform))
    if not space.column_inertia.all():
        constant = table.columns[space.column_inertia == 0]
        return space, [f"Columns that do not vary score 0 on every axis: {format_list(constant)}."]
    return space, []


def orient_axes(axes: Axes, labels: pd.Index, n_axes: int) -> tuple[Axes, list[str]]:
    """Return the first `n_axes` under the sign rule, and notes on any missing or tied axes."""
    notes = describe_missing_axes(len(axes.singular), n_axes)
    for group in _group_tied_axes(axes.singular):
        if len(group) > 1 and group[0] < n_axes:
            notes.append(
                f"Axes {format_list(group + 1)} have equal eigenvalues, so any rotation of them "
                "is as good as the one shown."
            )
    return axes.rotate(compute_orientation(axes, labels)).first(n_axes), notes


def describe_missing_axes(axis_count: int, requested: int) -> list[str]:
    """Return a note if `axis_count` is below `requested`."""
    if not axis_count and requested:
        return ["The table has no axes: its rows do not differ in any way that this method sees."]
    available = format_count(axis_count, "axis", "axes")
    note = f"The table has only {available} of the {requested} requested."
    return [note] if axis_count < requested else []


def compute_orientation(axes: Axes, labels: pd.Index) -> Array:
    """Return the rotation that points each axis at its farthest column.

    For an axis with its own eigenvalue this only picks a sign. Among tied axes it also picks the
    directions, which would otherwise depend on the order of the table.
    """
    rotation = np.zeros((len(axes.singular),) * 2)
    for group in _group_tied_axes(axes.singular):
        points = axes.columns[:, group]
        for axis in group:
            lengths = np.linalg.norm(points, axis=1)
            column = find_farthest_index(lengths, labels)
            rotation[group, axis] = direction = points[column] / lengths[column]
            points = points - np.outer(points @ direction, direction)
    return rotation


def _group_tied_axes(singular: Array) -> list[Array]:
    starts = np.flatnonzero(singular[1:] < singular[:-1] * (1 - TIE_TOLERANCE / 2)) + 1
    return [np.arange(*span) for span in pairwise([0, *starts, len(singular)])]

"""The scores, axis titles and metadata of any ordination or analysis, in one form."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate._validation import check_integer
from ordinate.analysis import Analysis
from ordinate.data import Table, as_table, join_metadata
from ordinate.data.naming import Nouns, get_column_names, get_nouns
from ordinate.exceptions import TableError
from ordinate.methods.registry import COMPARED_METHODS, METHODS, MethodInfo
from ordinate.plot.data.text import (
    LabelSelection,
    capitalize_first,
    find_label_indices,
    truncate_label,
)
from ordinate.results.ordination import Ordination, get_row_scores
from ordinate.results.protocols import HasColumnScores, HasContributions, HasEigenvalues

type Plottable = Ordination | Analysis | pd.DataFrame
type Variable = Hashable | pd.Series

BLOCKS_REMARK = " Positions compare only within a block."


class EmptyPlotError(Exception):
    """A valid result has nothing to draw. The figure shows the message instead."""


class PlotScores(NamedTuple):
    """Row and column scores on shared axes. `columns` is empty if the result has no such scores."""

    rows: pd.DataFrame
    columns: pd.DataFrame
    axis_titles: list[str]
    remark: str
    table: Table | None
    metadata: pd.DataFrame | None

    @property
    def nouns(self) -> Nouns:
        """What to call the rows and the columns."""
        return get_nouns(
            as_table(self.rows) if self.table is None and self.rows.size else self.table
        )

    def get_column_names(self, labels: pd.Index) -> pd.Index:
        """Return the display name of each of the column `labels`."""
        return labels if self.table is None else get_column_names(self.table, labels)

    def get_table(self) -> Table:
        """Return the fitted table, or raise `TableError` if the ordination has none."""
        if self.table is None:
            raise TableError("`result` has no table; pass an ordination of one, such as od.ca.")
        return self.table

    def get_axis_index(self, axis: int, empty_message: str = "") -> int:
        """Validate the axis number `axis`. With no axes, any `empty_message` is shown instead."""
        if empty_message and not self.axis_titles:
            raise EmptyPlotError(empty_message)
        check_integer("axis", axis, maximum=len(self.axis_titles))
        return int(axis) - 1

    def get_metadata(self, metadata: pd.DataFrame | None = None) -> pd.DataFrame:
        """Return `metadata`, or the result's own, in the order of `rows`. Infinity is missing."""
        table = as_table(self.rows) if self.table is None else self.table
        if metadata is None:
            metadata = table.row_metadata if self.metadata is None else self.metadata
        if metadata is None:
            return pd.DataFrame(index=table.rows)
        if not metadata.index.equals(table.rows):
            metadata = join_metadata(table, metadata)[0]
        return metadata.infer_objects().replace([np.inf, -np.inf], np.nan)

    def get_variable(self, variable: Variable, metadata: pd.DataFrame | None = None) -> pd.Series:
        """Return a column of `get_metadata(metadata)`, or a Series in the same form."""
        if isinstance(variable, pd.Series):
            values = self.get_metadata(variable.to_frame()).iloc[:, 0]
            values.name = variable.name
            return values
        if not isinstance(variable, Hashable):
            kind = type(variable).__name__
            raise TableError(f"Expected a metadata column name or a Series by row id; got {kind}.")
        if variable not in (metadata := self.get_metadata(metadata)).columns:
            names = format_list(metadata.columns, 20) or "none, so pass metadata="
            raise TableError(f"`metadata` has no column {variable}; available: {names}.")
        return metadata[variable]


def get_plot_scores(result: Plottable, scaling: str | None = None) -> PlotScores:
    """Return the scores of an ordination in `scaling`, or an analysis's gradients and optima."""
    if not isinstance(result, Analysis | pd.DataFrame):
        check_result_type(result, Ordination, "a method, such as od.ca, or a DataFrame of scores")
    table, metadata = None, None
    if not isinstance(result, pd.DataFrame):
        table, metadata = getattr(result, "table", None), getattr(result, "metadata", None)
    nouns = get_nouns(table)
    if isinstance(result, HasColumnScores):
        rows, columns, scaling = result.scores(scaling)
        remark = f"Scaling: {scaling}."
    elif scaling is not None:
        raise TableError(f"scaling={scaling!r} does not apply: `result` has only one scaling.")
    elif isinstance(result, Analysis):
        rows, columns = result.gradients, result.optima
        name = COMPARED_METHODS[result.method].inline_name
        remark = f"{capitalize_first(nouns.rows)} are positioned by {name}, "
        remark += f"and {nouns.columns} at their optima."
        remark += BLOCKS_REMARK * bool(result.diagnosis.blocks)
    else:
        rows = (
            as_table(result).to_frame() if isinstance(result, pd.DataFrame) else result.row_scores
        )
        columns, remark = rows.iloc[:0], ""
    if isinstance(result, HasEigenvalues) and not (info := get_method_info(result)).axis_unit:
        remark += f" Percentages are of the total {info.inertia_name}."
    return PlotScores(rows, columns, format_axis_titles(result), remark, table, metadata)


def get_method_info(result: Plottable) -> MethodInfo:
    """Return the registry's entry for an ordination, and a neutral one for any other scores."""
    return METHODS[result.method if isinstance(result, Ordination) else "external"]


def check_result_type(result: object, expected: type, source: str) -> None:
    """Raise `TableError` unless `result` is an `expected`, which the call `source` returns."""
    if not isinstance(result, expected):
        raise TableError(f"Expected the result of {source}; got {type(result).__name__}.")


def format_axis_titles(result: Plottable) -> list[str]:
    """Return the title of each axis, with its unit or its explained proportion."""
    if isinstance(result, pd.DataFrame):
        return [
            f"Axis {name + 1}" if isinstance(name, int) else truncate_label(name, 45)
            for name in result
        ]
    numbers = range(1, get_row_scores(result).shape[1] + 1)
    if isinstance(result, Analysis):
        count = result.n_gradients
        return [f"Gradient {n}" if n <= count else f"Axis {n} (no gradient)" for n in numbers]
    info = METHODS[result.method]
    name = info.axis_name or f"{info.display_name} axis"
    if not info.axis_unit and isinstance(result, HasEigenvalues):
        return [f"{name} {n} ({result.explained.iloc[n - 1]:.1%})" for n in numbers]
    return [f"{name} {n}" + f" ({info.axis_unit})" * bool(info.axis_unit) for n in numbers]


def rank_columns(result: Plottable, axis_indices: list[int]) -> Array:
    """Return the column indices, in descending order of their contribution to these axes."""
    if isinstance(result, HasContributions) and isinstance(result, HasEigenvalues):
        inertia = result.column_contributions.to_numpy() * result.eigenvalues.to_numpy()
        return np.argsort(-inertia[:, axis_indices].sum(axis=1), kind="stable")
    scores = get_plot_scores(result)
    rows, columns = (frame.to_numpy()[:, axis_indices] for frame in (scores.rows, scores.columns))
    offsets = np.clip(columns, rows.min(axis=0), rows.max(axis=0)) - rows.mean(axis=0)
    weights = scores.table.sizes[1] if scores.table is not None and len(columns) else 1
    order = np.argsort(-weights * (offsets**2).sum(axis=1), kind="stable")
    if not isinstance(result, Analysis):
        return order
    defining = result.defining_columns
    labels = defining.index[defining["gradient"].isin(scores.rows.columns[axis_indices])]
    return pd.unique(np.append(scores.columns.index.get_indexer(labels), order))


def select_columns(
    result: Plottable, requested: LabelSelection | None, axis_index: int, max_count: int
) -> Array:
    """Return the indices of `requested`, or of `max_count` top columns, sorted along an axis."""
    scores = get_plot_scores(result)
    rows, columns = (frame.to_numpy()[:, axis_index] for frame in (scores.rows, scores.columns))
    if requested is None:
        ranked = rank_columns(result, [axis_index])
        terciles = np.quantile(rows, [1 / 3, 2 / 3]).searchsorted(columns[ranked])
        rank_in_tercile = pd.Series(terciles).groupby(terciles).cumcount().to_numpy()
        selected = ranked[np.argsort(rank_in_tercile, kind="stable")[:max_count]]
    elif not len(selected := find_label_indices("columns", requested, scores.columns.index)[0]):
        raise TableError("`columns` is empty; pass at least one column label, or omit it.")
    return selected[np.argsort(columns[selected], kind="stable")]

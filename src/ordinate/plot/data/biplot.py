"""The points, labels and arrows of a biplot."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.analysis import Analysis
from ordinate.exceptions import TableError
from ordinate.methods.posthoc import EnvFit
from ordinate.plot.data.predictors import PredictorData, compute_arrow_scale, get_predictors
from ordinate.plot.data.sampling import describe_sample
from ordinate.plot.data.scores import (
    EmptyPlotError,
    PlotScores,
    Plottable,
    get_method_info,
    get_plot_scores,
    rank_columns,
)
from ordinate.plot.data.text import LabelSelection, find_label_indices, truncate_label
from ordinate.results.protocols import HasEigenvalues, HasPredictors, HasSupplementaryScores

type PointKinds = Literal["both", "rows", "columns"]
type RowScoreKind = Literal["wa", "lc"]

_DEFAULT_COLUMN_LABELS, _DEFAULT_ROW_LABELS = 45, 30


class PointLayer(NamedTuple):
    """The rows or the columns of a biplot.

    `required` indexes the points that must be labelled, and `optional` those that are labelled
    where space allows, by priority. `total_count` includes points outside the frame.
    """

    points: pd.DataFrame
    required: Array
    optional: Array
    total_count: int


class BiplotData(NamedTuple):
    """A biplot of one or two axes. `supplementary` is keyed by "rows" and "columns"."""

    scores: PlotScores
    rows: PointLayer
    columns: PointLayer
    predictors: PredictorData
    supplementary: dict[str, pd.DataFrame]
    axis_titles: list[str]
    is_linear: bool
    is_centred: bool
    remarks: list[str]


def compute_biplot(
    result: Plottable,
    axes: Sequence[int] | int | None,
    scaling: str | None,
    show: PointKinds,
    labels: LabelSelection,
    max_labels: int | None,
    envfit: EnvFit | None,
    row_scores: RowScoreKind,
) -> BiplotData:
    """Return the data of `plot.biplot`."""
    check_choice("show", show, get_args(PointKinds.__value__))
    if envfit is not None and scaling is None and not isinstance(result, Analysis):
        scaling = envfit.scaling
    scores = _select_row_scores(result, scaling, row_scores)
    if not (axis_count := len(scores.axis_titles)):
        raise EmptyPlotError("This fit has no axes to draw.")
    numbers = [1, 2][:axis_count] if axes is None else np.atleast_1d(axes).tolist()
    if len(indices := [scores.get_axis_index(number) for number in numbers]) not in (1, 2):
        raise TableError(f"`axes` must be one or two axis numbers, such as (1, 2); got {axes!r}.")
    axis_names = list(scores.rows.columns[indices])
    nouns, predictors = scores.nouns, get_predictors(result, scaling, envfit, axis_names)

    row_points, column_points = scores.rows[axis_names], scores.columns[axis_names]
    required = find_label_indices("labels", labels, row_points.index, column_points.index)
    outermost = np.argsort(-(row_points.to_numpy() ** 2).sum(axis=1))
    limits = (
        (_DEFAULT_ROW_LABELS, _DEFAULT_COLUMN_LABELS) if max_labels is None else [max_labels] * 2
    )
    outermost = outermost if len(outermost) <= limits[0] else outermost[:0]
    top_columns = rank_columns(result, indices)[: max(limits[1], 0)]
    rows = _make_layer(row_points, required[0], outermost, show != "columns")
    columns = _make_layer(column_points, required[1], top_columns, show != "rows")
    remarks = [scores.remark, *describe_sample(rows.total_count, nouns.rows)]
    remarks += ["There is only one axis."] * (axis_count == 1)
    deviations = scores.rows.to_numpy().std(axis=0)
    flat_axes = [index + 1 for index in indices if deviations[index] < 0.05 * deviations.max()]
    remarks += [f"The {nouns.rows} hardly differ on axis {axis}." for axis in flat_axes]

    info, column_scale = get_method_info(result), 1.0
    if info.is_linear and show == "both":
        column_scale = compute_arrow_scale(columns.points, rows.points)
        columns = columns._replace(points=columns.points * column_scale)
        remarks += [f"Scores of {nouns.columns} are multiplied by {column_scale:g}."] * (
            column_scale != 1
        )
    elif not isinstance(result, HasEigenvalues) and show == "both" and columns.total_count:
        columns, outliers = _exclude_outliers(columns, rows.points.to_numpy())
        names = format_list(
            [truncate_label(label) for label in scores.get_column_names(outliers)], 3
        )
        remark = f"Beyond the frame: {nouns.format_columns(len(outliers))} ({names})."
        remarks += [remark] * bool(len(outliers))
    offsets = pd.concat([rows.points, columns.points]) - predictors.centre
    arrow_scale = compute_arrow_scale(predictors.arrows, offsets)
    predictors = predictors._replace(arrows=predictors.arrows * arrow_scale)
    remarks += [f"Arrows are multiplied by {arrow_scale:g}."] * (arrow_scale != 1)

    extra = {}
    if isinstance(result, HasSupplementaryScores) and len(indices) == 2:
        extra_rows, extra_columns, _ = result.supplementary_scores(scaling)
        extra = {"rows": extra_rows, "columns": extra_columns * column_scale}
    kinds = [kind for kind, frame in extra.items() if len(frame) and show in ("both", kind)]
    extra = {kind: extra[kind][axis_names] for kind in kinds}
    titles = [scores.axis_titles[index] for index in indices]
    flags = info.is_linear, info.is_centred or scaling == "centred"
    return BiplotData(scores, rows, columns, predictors, extra, titles, *flags, remarks)


def _select_row_scores(result: Plottable, scaling: str | None, kind: RowScoreKind) -> PlotScores:
    check_choice("row_scores", kind, get_args(RowScoreKind.__value__))
    scores = get_plot_scores(result, scaling)
    if not isinstance(result, HasPredictors):
        if kind == "lc":
            raise TableError("row_scores='lc' needs a constrained fit, such as od.cca or od.rda.")
        return scores
    rows = result.lc_scores(scaling) if kind == "lc" else scores.rows
    is_named = kind == "lc" or isinstance(result, HasEigenvalues)  # a model's are not averages
    remark = scores.remark + f" Points are {kind.upper()} scores." * is_named
    return scores._replace(rows=rows, remark=remark)


def _make_layer(points: pd.DataFrame, required: Array, optional: Array, show: bool) -> PointLayer:
    shown = slice(None if show else 0)
    return PointLayer(points.iloc[shown], required[shown], optional[shown], len(points) * show)


def _exclude_outliers(columns: PointLayer, rows: Array) -> tuple[PointLayer, pd.Index]:
    """A model gives a monotone column a distant optimum, which would dominate the axis limits."""
    points, low, high = columns.points.to_numpy(), rows.min(axis=0), rows.max(axis=0)
    excess = np.maximum(low - points, points - high).max(axis=1)
    median_distance = np.median(abs(points - (low + high) / 2).max(axis=1))
    is_kept = excess <= max(0.5 * (high - low).max(), 2 * median_distance)
    is_kept[columns.required] = True
    new_indices = np.cumsum(is_kept) - 1
    optional = new_indices[columns.optional[is_kept[columns.optional]]]
    kept = PointLayer(columns.points[is_kept], new_indices[columns.required], optional, len(points))
    return kept, columns.points.index[~is_kept]

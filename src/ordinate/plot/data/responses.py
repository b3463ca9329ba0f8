"""Response curves and optima of columns, and the order of rows, along one axis."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate.analysis import Analysis
from ordinate.data.naming import Nouns, get_nouns
from ordinate.engines.statistics.smoothing import MAX_UNSMOOTHED_POINTS, compute_trend
from ordinate.exceptions import TableError
from ordinate.methods.posthoc import response_curves
from ordinate.methods.rc import RCFit
from ordinate.methods.unimodal import UnimodalFit
from ordinate.parallel.chunks import take_rows, to_dense
from ordinate.plot.data.sampling import describe_sample, sample_indices
from ordinate.plot.data.scores import (
    BLOCKS_REMARK,
    Plottable,
    check_result_type,
    get_plot_scores,
    select_columns,
)
from ordinate.plot.data.text import LabelSelection

_MAX_RESPONSE_ROWS, _MAX_ORDER_ROWS = 2_000, 300


class ResponseData(NamedTuple):
    """The `responses` of `column_labels` in the rows that index `positions`."""

    positions: pd.Series
    column_labels: pd.Index
    responses: response_curves.ResponseCurves
    axis_title: str
    remarks: list[str]
    nouns: Nouns


class IntervalData(NamedTuple):
    """`intervals` has the columns `position`, `lower` and `upper`; `row_range` spans the rows."""

    intervals: pd.DataFrame
    row_range: tuple[float, float]
    axis_title: str
    remarks: list[str]


def compute_responses(result: Plottable, columns: LabelSelection | None, axis: int) -> ResponseData:
    """Return the data of `plot.response_curves`."""
    scores = get_plot_scores(result)
    index = scores.get_axis_index(axis, "This fit has no axis to draw responses along.")
    table, fit, fit_index = scores.get_table(), result, index
    if isinstance(result, Analysis) and result.method_axes:
        fit, fit_index = result.fits[result.method], result.method_axes[index] - 1
        if columns is None and isinstance(fit, UnimodalFit) and fit.table.shape != table.shape:
            return compute_responses(fit, None, fit_index + 1)  # the model was fitted to a subset
    selected = select_columns(result, columns, index, 9)
    labels, rows = table.columns[selected], sample_indices(table.shape[0], _MAX_RESPONSE_ROWS)
    positions = scores.rows.iloc[rows, index]
    x, values = positions.to_numpy(), to_dense(take_rows(table.values, rows)[:, selected])
    is_smoothed = len(x) > MAX_UNSMOOTHED_POINTS
    if isinstance(fit, UnimodalFit) and labels.isin(fit.table.columns).all():
        is_fitted = positions.index.isin(fit.table.rows)
        positions = positions[is_fitted]
        observed = pd.DataFrame(values[is_fitted], positions.index, labels)
        reference = sample_indices(len(fit.table.rows), 40 if fit.n_axes > 1 else 1)
        responses = response_curves.compute_model_responses(fit, fit_index, observed, reference)
        remark = "Curves: the unimodal model"
        remark += ", averaged over other gradients." if fit.n_axes > 1 else "."
    elif isinstance(fit, RCFit) and fit.table.shape == table.shape and not is_smoothed:
        totals = table.margins[0][:, None]
        curves = compute_trend(x, fit.fitted().to_numpy()[:, selected] / totals)
        responses = response_curves.ResponseCurves(values / totals, *curves, "row_proportion")
        remark = "Lines: the RC model."
    else:
        row_totals = table.margins[0][rows] if table.statistics.minimum >= 0 else None
        responses = response_curves.compute_smoothed_responses(x, values, row_totals)
        remark = "Curves: local linear regression." if is_smoothed else "Lines join the points."
    remarks = [remark, *describe_sample(table.shape[0], scores.nouns.rows, len(positions))]
    names, title = scores.get_column_names(labels), scores.axis_titles[index]
    return ResponseData(positions, names, responses, title, remarks, scores.nouns)


def compute_optima(result: Plottable, columns: LabelSelection | None, axis: int) -> IntervalData:
    """Return the data of `plot.optima`. `intervals` also has the boolean column `peaked`."""
    fit = result.fits.get("unimodal") if isinstance(result, Analysis) else result
    if not isinstance(fit, UnimodalFit):
        raise TableError("`result` has no tolerances; pass the result of od.unimodal.")
    scores = get_plot_scores(fit)
    index = scores.get_axis_index(axis)
    selected = select_columns(fit, columns, index, 50)
    frames = scores.columns, fit.tolerances, fit.peaked_by_axis
    optima, tolerances, peaked = (frame.iloc[selected, index] for frame in frames)
    bounds = {"lower": optima - tolerances, "upper": optima + tolerances}
    intervals = pd.DataFrame({"position": optima, **bounds, "peaked": peaked})
    intervals.index, nouns = scores.get_column_names(intervals.index), scores.nouns
    subset = f" {len(selected)} of the {len(scores.columns):,} {nouns.columns} are drawn."
    remark = f"Shaded: the range of the {nouns.rows}." + subset * (
        len(selected) < len(scores.columns)
    )
    rows = scores.rows.to_numpy()[:, index]
    return IntervalData(intervals, (rows.min(), rows.max()), scores.axis_titles[index], [remark])


def compute_order(analysis: Analysis) -> IntervalData:
    """Return the data of `plot.order`."""
    check_result_type(analysis, Analysis, "od.analyze")
    row_count, x = len(analysis.order), analysis.order["position"]
    shown = analysis.order.iloc[:: int(np.ceil(row_count / _MAX_ORDER_ROWS))]
    remark = "Bars are 95% intervals." + BLOCKS_REMARK * bool(analysis.diagnosis.blocks)
    if len(shown) < row_count:
        total = get_nouns(analysis.table).format_rows(row_count)
        remark += f" {len(shown)} of the {total} are drawn, evenly spaced in rank."
    title = get_plot_scores(analysis).axis_titles[0]
    return IntervalData(shown, (x.min(), x.max()), title, [remark])

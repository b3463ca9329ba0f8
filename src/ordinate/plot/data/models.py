"""The fitted values and residuals of a likelihood model."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.analysis import Analysis
from ordinate.engines.statistics.model_checks import compute_calibration, compute_normal_quantiles
from ordinate.engines.statistics.smoothing import MAX_UNSMOOTHED_POINTS, compute_trend
from ordinate.exceptions import TableError
from ordinate.methods.rc import RCFit
from ordinate.methods.unimodal import UnimodalFit
from ordinate.plot.data.sampling import describe_sample, sample_indices
from ordinate.plot.data.scores import Plottable, format_axis_titles

_MAX_CELLS = 30_000


class FittedData(NamedTuple):
    """(fitted, observed) `points`. For presence they are bins, with `intervals` (2, n_bins)."""

    points: Array
    intervals: Array | None
    remarks: list[str]


class ResidualData(NamedTuple):
    """(position, residual) `points` with their `trend`, and normal Q-Q points."""

    points: Array
    trend: tuple[Array, Array] | None
    quantiles: Array
    axis_titles: tuple[str, str]
    remarks: list[str]


def compute_fitted(result: Plottable) -> FittedData:
    """Return the data of `plot.fitted_against_observed`."""
    fit = _get_model(result)
    cells, remarks = _sample_cells(fit, with_residuals=False)
    points, intervals = cells[["fitted", "observed"]].to_numpy(), None
    if isinstance(fit, UnimodalFit) and fit.distribution.is_binary:
        points, intervals = compute_calibration(*points.T)
        remarks.append("Bars: 95% intervals of the proportion under the model.")
    remarks.insert(0, f"Deviance explained: {fit.deviance_explained:.1%}.")
    return FittedData(points, intervals, remarks)


def compute_residuals(result: Plottable) -> ResidualData:
    """Return the data of `plot.residuals`."""
    fit = _get_model(result)
    cells, remarks = _sample_cells(fit, with_residuals=True)
    x, y, x_title = cells["fitted"].to_numpy(), cells["residual"].to_numpy(), "Fitted"
    if not fit.row_scores.empty:
        x = fit.row_scores["axis1"].loc[cells["row"]].to_numpy()
        x_title = format_axis_titles(fit)[0]
    trend = compute_trend(x, y) if len(np.unique(x)) > MAX_UNSMOOTHED_POINTS else None
    titles = x_title, f"{'Pearson' if isinstance(fit, RCFit) else 'Quantile'} residual"
    return ResidualData(np.c_[x, y], trend, compute_normal_quantiles(y), titles, remarks)


def _get_model(result: Plottable) -> RCFit | UnimodalFit:
    if isinstance(result, Analysis):
        uses_rc = result.method == "rc" or "unimodal" not in result.fits
        result = result.fits["rc" if uses_rc else "unimodal"]
    if not isinstance(result, RCFit | UnimodalFit):
        raise TableError("`result` has no fitted values; pass od.rc, od.unimodal or od.analyze.")
    return result


def _sample_cells(fit: RCFit | UnimodalFit, with_residuals: bool) -> tuple[pd.DataFrame, list[str]]:
    """Return up to `_MAX_CELLS` unmasked cells, and a remark if they are a sample."""
    if isinstance(fit, RCFit):
        cells = fit.fitted_against_observed()
        remarks = describe_sample(len(cells), "cells", _MAX_CELLS)
        return cells.iloc[sample_indices(len(cells), _MAX_CELLS)], remarks
    n, m = fit.table.shape
    shown = np.divmod(sample_indices(n * m, _MAX_CELLS), m)
    columns = {
        "row": fit.table.rows[shown[0]],
        "fitted": fit.fitted().to_numpy()[shown],
        "observed": fit.table.to_frame().to_numpy()[shown],
        "residual": fit.residuals().to_numpy()[shown] if with_residuals else np.nan,
    }
    is_unmasked = fit.cell_trials[shown] > 0
    return pd.DataFrame(columns)[is_unmasked], describe_sample(n * m, "cells", _MAX_CELLS)

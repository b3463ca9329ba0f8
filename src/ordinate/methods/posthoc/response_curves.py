"""The responses of columns along one axis, from a model or from a smoother."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.engines.statistics.smoothing import compute_trend
from ordinate.methods.unimodal import UnimodalFit

type Quantity = Literal["value", "adjusted", "presence", "row_proportion", "trial_proportion"]


class ResponseCurves(NamedTuple):
    """Observed `values` (n_rows, k) and `curves` (n_grid, k) on `grid`, both of one `quantity`."""

    values: Array
    grid: Array
    curves: Array
    quantity: Quantity


def compute_model_responses(
    fit: UnimodalFit, axis_index: int, observed: pd.DataFrame, reference_rows: Array
) -> ResponseCurves:
    """Return the model's curves, and `observed` adjusted for row effects, offsets and trials.

    `observed` is a subset of the fitted table. The curves are averaged over the positions that
    the rows with indices `reference_rows` have on the other axes.
    """
    positions, values = fit.row_scores.to_numpy(), observed.to_numpy()
    grid = np.linspace(positions[:, axis_index].min(), positions[:, axis_index].max(), 80)
    is_varied = np.arange(fit.n_axes) == axis_index
    transects = (np.where(is_varied, grid[:, None], row) for row in positions[reference_rows])
    curves = np.mean([fit.predict(x)[observed.columns].to_numpy() for x in transects], axis=0)

    rows = fit.table.rows.get_indexer(observed.index)
    cells = np.ix_(rows, fit.table.columns.get_indexer(observed.columns))
    family, offsets, trials = fit.distribution, fit.cell_offsets[cells], fit.cell_trials[cells]
    values = family.link.remove_offset(values, offsets)
    quantity: Quantity = "adjusted" if offsets.any() and not family.is_ordinal else "value"
    if family.is_binary:
        values, quantity = observed.to_numpy() > 0, "presence"
    elif family.accepts_trials:
        quantity = "trial_proportion"
    return ResponseCurves(values / np.where(trials > 0, trials, np.nan), grid, curves, quantity)


def compute_smoothed_responses(x: Array, values: Array, row_totals: Array | None) -> ResponseCurves:
    """Smooth `values` (n, k) along `x` (n,), as proportions of `row_totals` unless binary."""
    quantity: Quantity = "presence" if np.isin(values, (0, 1)).all() else "value"
    if quantity == "value" and row_totals is not None:
        values = values / np.where(row_totals > 0, row_totals, 1)[:, None]
        quantity = "row_proportion"
    return ResponseCurves(values, *compute_trend(x, values), quantity)

"""A position for every row and column, from a fit of only some of them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ordinate._typing import Array, Chunk
from ordinate.data import Table
from ordinate.data.labels import get_label_indices
from ordinate.diagnosis.assembly import get_block_indices
from ordinate.diagnosis.contingency.sampling import estimate_sample_size
from ordinate.diagnosis.estimate import StructureEstimate
from ordinate.engines.linalg import compute_ca_axes
from ordinate.engines.statistics.averages import compute_column_averages, compute_row_averages
from ordinate.engines.statistics.ranks import compute_ranks
from ordinate.methods.unimodal import UnimodalFit
from ordinate.parallel.chunks import map_cells, stack_chunks
from ordinate.results.axes import compute_axis_signs, make_axis_frame
from ordinate.results.ordination import Ordination
from ordinate.results.protocols import SupportsTransform

_BATCH_ROWS = 20_000


class TablePositions(NamedTuple):
    gradients: pd.DataFrame
    optima: pd.DataFrame
    order: pd.DataFrame


def compute_positions(
    estimate: StructureEstimate, fit: Ordination, axes: tuple[int, ...]
) -> TablePositions:
    """Return the rows and columns on these `axes` of `fit`, which are numbered from 1."""
    table, subset, indices = estimate.table, estimate.subset, np.array(axes, int) - 1
    x = np.zeros((len(table.rows), max(len(axes), 1)))
    x[:, : len(axes)] = project_all_rows(estimate, fit).to_numpy()[:, indices]
    if estimate.options.constraints is None:
        centre, scale = x[subset.rows].mean(axis=0), x[subset.rows].std(axis=0)
        for rows, columns in subset.components[1:]:
            x[rows] = centre + scale * _order_component(table, rows, columns, x.shape[1])
    optima = _compute_expanded_averages(table, x)
    margin = ndtri(0.975) * _compute_standard_errors(estimate, x[:, 0], optima[:, 0])
    bounds = x[:, :1] + np.outer(margin, [-1, 1])
    if isinstance(fit, UnimodalFit):
        columns = get_label_indices(fit.table.columns, table.columns)
        optima[columns[columns >= 0]] = fit.optima.to_numpy()[columns >= 0][:, indices]
        intervals = fit.row_intervals()[[f"axis{axes[0]}_lower", f"axis{axes[0]}_upper"]]
        bounds[get_label_indices(fit.table.rows, table.rows)] = intervals.to_numpy()
    lower, upper = np.minimum(bounds[:, 0], x[:, 0]), np.maximum(bounds[:, 1], x[:, 0])
    order = _make_order(table.rows, get_block_indices(estimate) + 1, x[:, 0], lower, upper)
    return TablePositions(
        make_axis_frame(x, table.rows), make_axis_frame(optima, table.columns), order
    )


def project_all_rows(estimate: StructureEstimate, fit: Ordination) -> pd.DataFrame:
    """Return `fit.row_scores` with the other rows projected. Other blocks are at the centre."""
    table, subset, scores = estimate.table, estimate.subset, fit.row_scores
    if len(scores) == len(table.rows):
        return scores
    x, is_known = np.tile(scores.mean().to_numpy(), (len(table.rows), 1)), np.zeros(len(table.rows))
    fitted = get_label_indices(scores.index, table.rows)
    x[fitted], is_known[fitted] = scores.to_numpy(), 1
    others = np.setdiff1d(subset.components[0][0], fitted) if scores.size else fitted[:0]
    for start in range(0, len(others) if isinstance(fit, SupportsTransform) else 0, _BATCH_ROWS):
        rows = others[start : start + _BATCH_ROWS]
        batch = subset.take_rows(table, rows)
        if (is_filled := batch.margins[0] > 0).any():
            rows = rows[is_filled]
            x[rows], is_known[rows] = _transform_rows(estimate, fit, batch.take(is_filled), rows), 1
    if len(remaining := others[is_known[others] == 0]):  # these hold none of the fit's columns
        averages = compute_column_averages(table.values, x, is_known)
        x[remaining] = compute_row_averages(table.values, averages)[remaining]
    return make_axis_frame(x, table.rows)


def _transform_rows(estimate: StructureEstimate, fit: object, batch: Table, rows: Array) -> Array:
    metadata = estimate.options.metadata
    if isinstance(fit, UnimodalFit) and metadata is not None and estimate.options.covariates:
        return fit.transform(batch, metadata=metadata.iloc[rows]).to_numpy()
    assert isinstance(fit, SupportsTransform)
    return fit.transform(batch).to_numpy()


def _order_component(table: Table, rows: Array, columns: Array, axis_count: int) -> Array:
    """A smaller component has only its own CA axis, in standard units."""
    x = np.zeros((len(rows), axis_count))
    if min(len(rows), len(columns)) > 1:
        component = table.take(rows, columns)
        axes = compute_ca_axes(component.values, 1)
        x[:, : len(axes.singular)] = axes.rows * compute_axis_signs(axes.columns, component.columns)
    return x


def _compute_expanded_averages(table: Table, x: Array) -> Array:
    """Return each column's mean position, expanded until rows are averages of their columns."""
    weights, column_totals = table.margins[0] / table.margins[0].sum(), table.margins[1]
    centre = weights @ x
    deviations = compute_column_averages(table.values, x, np.ones(len(x))) - centre
    between = column_totals @ deviations**2 / column_totals.sum()
    shrinkage = np.clip(between / (weights @ (x - centre) ** 2 + 1e-300), 1e-6, 1)
    return np.asarray(centre + deviations / shrinkage)


def _compute_standard_errors(estimate: StructureEstimate, x: Array, optima: Array) -> Array:
    """Return those of each row's weighted average of the `optima`.

    In a cross-classification each count is one draw. Elsewhere counts are overdispersed, so each
    column is one draw, and a row's variance is shrunk towards that of the table.
    """

    def sum_squares(chunk: Chunk) -> Array:
        return np.asarray(map_cells(chunk, np.square).sum(axis=1))

    table, totals = estimate.table, estimate.table.margins[0]
    u = optima - np.average(optima, weights=table.margins[1])
    means, squares = compute_row_averages(table.values, np.column_stack([u, u**2])).T
    variances = np.maximum(squares - means**2, 0)
    if estimate.model is None:
        fitted = estimate.subset.table
        draws = totals * estimate_sample_size(fitted) / fitted.margins[0].sum()
    else:
        draws = totals**2 / stack_chunks(sum_squares, table.values)
    errors = np.sqrt((draws * variances + 2 * variances.mean()) / (draws + 1) / draws)
    return np.asarray(np.minimum(errors, np.ptp(x)))


def _make_order(ids: pd.Index, blocks: Array, x: Array, lower: Array, upper: Array) -> pd.DataFrame:
    """Sort within blocks. A row's ranks are those of the rows that its interval covers."""
    levels = compute_ranks(x)
    has_ties = len(np.unique(levels)) < len(levels)
    by_label = np.asarray(ids.map(str).argsort()) if has_ties else np.arange(len(x))
    order = by_label[np.lexsort((levels[by_label], blocks[by_label]))]
    span = 2 * (max(upper.max(), 0) - min(lower.min(), 0)) + 1  # keeps the blocks apart
    keys, low, high = ((values + span * blocks)[order] for values in (x, lower, upper))
    ranks, tolerance, keys = np.arange(1, len(x) + 1), 1e-9 * span, np.sort(keys)
    columns = {
        "rank": ranks,
        "rank_lower": np.minimum(np.searchsorted(keys, low - tolerance) + 1, ranks),
        "rank_upper": np.maximum(np.searchsorted(keys, high + tolerance), ranks),
        "position": x[order],
        "lower": lower[order],
        "upper": upper[order],
        "block": blocks[order],
    }
    return pd.DataFrame(columns, ids[order])

"""Tests of a CA axis: against multinomial noise, and against the table's own weakest axes."""

import numpy as np

from ordinate._typing import Array
from ordinate.data import Table
from ordinate.engines.linalg import Axes
from ordinate.engines.statistics import tracy_widom
from ordinate.parallel.chunks import to_dense

_FLIPPED_CELLS = 400_000  # the null distribution of a large table is narrow, and needs few draws


def compute_axis_p_value(statistic: float, row_count: int, column_count: int) -> float:
    """Test total count times inertia as the largest root of a Wishart matrix."""
    if min(row_count, column_count) < 2:
        return 1.0
    scaled = tracy_widom.scale_largest_root(statistic, row_count - 1, column_count - 1)
    return tracy_widom.compute_tracy_widom_p_value((scaled - tracy_widom.MEAN) / tracy_widom.SD)


def compute_floor_p_value(table: Table, axes: Axes, index: int) -> float:
    """Test the ratio of axis `index` to the weakest axes, by flipping the residuals' signs."""
    rows, columns = table.compute_canonical_order()
    cells = to_dense(table.values)[np.ix_(rows, columns)] / table.margins[0].sum()
    row_roots, column_roots = np.sqrt(cells.sum(1))[:, None], np.sqrt(cells.sum(0))[:, None]
    u = row_roots * np.insert(axes.rows[rows, :index], 0, 1, axis=1)
    v = column_roots * np.insert(axes.columns[columns, :index], 0, 1, axis=1)
    rank = min(table.shape) - 1 - index

    def remove_axes(cells: Array) -> Array:
        cells = cells - u @ (u.T @ cells)
        return np.asarray(cells - cells @ v @ v.T)

    def compute_log_ratio(cells: Array) -> Array:
        inertia = np.linalg.svdvals(cells)[..., :rank] ** 2 + 1e-30
        return np.asarray(np.log(inertia[..., 0] / inertia[..., rank // 2 :].mean(axis=-1)))

    residuals = remove_axes(cells / row_roots / column_roots.T)
    draw_count = int(np.clip(_FLIPPED_CELLS / cells.size, 12, 100))
    bits = np.random.default_rng(0).integers(2, size=(draw_count, *cells.shape), dtype=np.int8)
    null = compute_log_ratio(remove_axes(residuals * (2 * bits - 1)))
    sd = null.std() * (1 + 2 / draw_count) + 1e-6  # few draws understate it
    z = float((compute_log_ratio(residuals) - null.mean()) / sd)
    return tracy_widom.compute_tracy_widom_p_value(z)

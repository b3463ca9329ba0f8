"""The table itself, with rows and columns sorted along an axis."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure

from ordinate._typing import Array
from ordinate.plot import panels, style
from ordinate.plot.data import sorted_tables
from ordinate.plot.data.scores import Plottable
from ordinate.plot.data.sorted_tables import MAX_TICK_LABELS, CellScale, SortedTableData
from ordinate.plot.data.text import LabelSelection, capitalize_first, truncate_label
from ordinate.plot.scatter import Tooltips, draw_colour_bar

_MAX_CELL_TOOLTIPS = 1_200
_BLUES = ListedColormap(colormaps["YlGnBu"](np.linspace(0.16, 1, 256)))


@panels.plot_function
def heatmap(
    result: Plottable,
    *,
    axis: int = 1,
    cells: CellScale = "auto",
    footnote: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Draw the sorted table, in which a gradient is a diagonal band. Zeros are white.

    A large table is pooled in bands of neighbouring rows or columns, and is never made dense.

    Parameters
    ----------
    result : Ordination or Analysis
    axis : int, default 1
        The axis number, from 1.
    cells : {"auto", "values", "relative", "ratio"}, default "auto"
        "relative" divides each column by its maximum. "ratio" is observed over expected under
        independence. "auto" is "ratio" for a table with few zeros, else "relative" if the columns
        are too many to label, else "values".
    footnote : bool, default True
        Whether to print remarks under the figure.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    Figure

    Raises
    ------
    TableError
        If `axis` or `cells` is invalid, `result` has no table, or "ratio" meets negative values.
    """
    data = sorted_tables.compute_heatmap(result, axis, cells)
    row_count, column_count = data.values.shape
    height = np.clip(2 + 0.13 * row_count, 3.4, 6.8) if row_count <= MAX_TICK_LABELS else 5.5
    ax = panels.create_panel(ax, height)
    _draw_cells(ax, data)
    _label_bands(ax, data, np.arange(column_count))
    ax.spines[:].set(visible=True, color=style.FAINT)
    if data.remarks:
        panels.Footnote(ax, data.remarks)
    elif len(nonzero := np.argwhere(data.values)) <= _MAX_CELL_TOOLTIPS:
        Tooltips(ax, nonzero[:, ::-1], _format_cells(data, data.values, ".7g"))
    return panels.get_figure(ax)


@panels.plot_function
def battleship(
    result: Plottable,
    columns: LabelSelection | None = None,
    *,
    axis: int = 1,
    footnote: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Draw Ford's seriation diagram: the width of a bar is a column's proportion of its row.

    Parameters
    ----------
    result : Ordination or Analysis
    columns : label or iterable of labels, optional
        By default all, or the 24 that contribute most to the axis, with the largest column of
        each row of which those hold less than a quarter.
    axis : int, default 1
        The axis number, from 1.
    footnote : bool, default True
        Whether to print remarks under the figure.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    Figure

    Raises
    ------
    TableError
        If `axis` or a column is unknown, or the table is absent or has negative values.
    """
    data = sorted_tables.compute_battleship(result, columns, axis)
    row_count, maxima, (i, j) = len(data.scaled), data.scaled.max(axis=0), np.nonzero(data.scaled)
    widths = np.maximum(maxima, 0.4 * maxima.mean()) + 0.12 * maxima.mean()
    centres = np.cumsum(widths) - widths / 2
    corners = np.array([(-0.5, -0.42), (0.5, -0.42), (0.5, 0.42), (-0.5, 0.42)])
    points, sizes = np.c_[centres[j], i], np.c_[data.scaled[i, j], np.ones(len(i))]
    ax = panels.create_panel(ax, np.clip(1.9 + 0.13 * row_count, 3, 7.2))
    ax.vlines(centres, -0.5, row_count - 0.5, color=style.FAINT, linewidth=0.5, zorder=0)
    bars = list(points[:, None] + sizes[:, None] * corners)
    ax.add_collection(PolyCollection(bars, color=style.BLUE, linewidths=0.3))
    _draw_scale_bar(ax, float(f"{maxima.max() / 2:.1g}"), widths.sum(), data.nouns.row)
    ax.set(xlim=(0, widths.sum()), ylim=(row_count - 0.5, -0.5))
    ax.spines[:].set_visible(False)
    _label_bands(ax, data, centres)
    panels.Footnote(ax, data.remarks)
    Tooltips(ax, points, _format_cells(data, data.scaled, ".1%"))
    return panels.get_figure(ax)


def _draw_cells(ax: Axes, data: SortedTableData) -> None:
    """Draw the image of a heat map, with a colour bar unless it has a single colour."""
    values, maximum = data.scaled, abs(data.scaled).max()
    title = "Mean value" if data.rows.is_pooled or data.columns.is_pooled else "Value"
    title = "Proportion of the maximum" if data.scale == "relative" else title
    colormap, norm, bar_options = colormaps["RdBu"], Normalize(-maximum, maximum), dict[str, Any]()
    if data.scale == "ratio":
        limit = float(f"{np.exp(abs(np.log(values[values > 0])).max()).clip(1.1, 8):.2g}")
        values, norm = values.clip(1 / limit, limit), LogNorm(1 / limit, limit)
        title = "Observed / expected"
        bar_options = {"ticks": [1 / limit, 1, limit], "format": "{x:.2g}"}
    elif values.min() >= 0:
        values, minimum = np.ma.masked_equal(values, 0), values[values > 0].min()
        colormap, norm = _BLUES, Normalize(0, maximum)
        if minimum == maximum:
            colormap, title = ListedColormap([style.BLUE]), ""
        elif data.scale == "values" and maximum > 30 * minimum:
            ticks = 10.0 ** np.arange(np.ceil(np.log10(minimum)), np.log10(maximum) + 1e-9)
            norm, bar_options = LogNorm(minimum, maximum), {"ticks": ticks, "format": "{x:,g}"}
    image = ax.imshow(values, colormap, norm, aspect="auto", interpolation="none")
    if title:
        draw_colour_bar(ax, image, title, **bar_options)


def _format_cells(data: SortedTableData, values: Array, spec: str) -> pd.Index:
    rows, columns, cells = data.rows.labels, data.columns.labels, np.argwhere(values).tolist()
    return pd.Index([f"{rows[i]}, {columns[j]}: {values[i, j]:{spec}}" for i, j in cells])


def _label_bands(ax: Axes, data: SortedTableData, column_centres: Array) -> None:
    """Label each band, in a font that fits the axis. Too many get only an axis title."""
    order = data.axis_title.split(" (")[0]
    order = order if order[:2].isupper() else order.lower()
    for axis, noun, bands, ticks, length in (
        (ax.yaxis, data.nouns.rows, data.rows, np.arange(len(data.values)), 420),
        (ax.xaxis, data.nouns.columns, data.columns, column_centres, 350),
    ):
        axis.set_tick_params(length=0)
        if bands.is_pooled or len(ticks) > MAX_TICK_LABELS:
            axis.set_ticks([])
            axis.set_label_text(f"{bands.sizes.sum():,} {noun}, by {order}")
        else:
            labels = [truncate_label(label, 22) for label in bands.labels]
            is_rotated = axis is ax.xaxis and sum(len(label) + 2 for label in labels) > 45
            size = min(8, length / len(ticks))
            axis.set_ticks(ticks, labels, size=size, rotation=90 * is_rotated, **style.PLAIN_TEXT)
            axis.set_label_text(f"{capitalize_first(noun)}, by {order}")


def _draw_scale_bar(ax: Axes, proportion: float, right: float, noun: str) -> None:
    x, y, transform = [right - proportion, right], [1.025] * 2, ax.get_xaxis_transform()
    ax.plot(x, y, lw=4, c=style.INK, solid_capstyle="butt", transform=transform, clip_on=False)
    label = f"{100 * proportion:g}% of the {noun}\N{NO-BREAK SPACE}\N{NO-BREAK SPACE}"
    ax.text(x[0], y[0], label, ha="right", va="center", size=8, transform=transform)

"""Row positions against a measured variable, or against another ordination."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ordinate.data.variables import convert_to_numbers
from ordinate.methods.posthoc import Procrustes
from ordinate.plot import panels, style
from ordinate.plot.data.comparison import compute_against, compute_procrustes
from ordinate.plot.data.sampling import DENSE_POINT_COUNT
from ordinate.plot.data.scores import Plottable, Variable
from ordinate.plot.data.text import truncate_label
from ordinate.plot.labels import LabelLayer
from ordinate.plot.scatter import draw_scatter, make_legend_entry


@panels.plot_function
def against(
    result: Plottable,
    variable: Variable,
    metadata: pd.DataFrame | None = None,
    *,
    axis: int = 1,
    footnote: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Draw a variable against the row positions on one axis. Groups are sorted by their medians.

    Parameters
    ----------
    result : Ordination or Analysis
    variable : hashable or Series
        A column of `metadata`, or a Series indexed by row id.
    metadata : DataFrame, optional
        Joined by row id. By default, the metadata of `result` or of its table.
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
        If `axis` or `variable` is unknown, or `variable` has only missing values.
    """
    x, values, medians, axis_title, remarks = compute_against(result, variable, metadata, axis)
    if medians is not None:
        levels = np.arange(len(medians))
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(x))
        ax = panels.create_panel(ax, np.clip(1.2 + 0.3 * len(levels), 2.2, 6.5))
        y = medians.index.get_indexer(pd.Index(values)) + jitter
        draw_scatter(ax, np.column_stack([x, y]), values.index)
        ax.vlines(medians, levels - 0.35, levels + 0.35, color=style.INK, linewidth=1.5, zorder=4)
        ax.set_yticks(levels, map(truncate_label, medians.index), **style.PLAIN_TEXT)
        ax.set_title(truncate_label(values.name or "", 45), size=9, **style.PLAIN_TEXT)
    else:
        ax = panels.create_panel(ax, 3)
        draw_scatter(ax, np.c_[x, convert_to_numbers(values.name, values)], values.index)
        ax.set_ylabel(truncate_label(values.name or "", 32), **style.PLAIN_TEXT)
        if values.dtype.kind == "M":
            panels.set_date_ticks(ax.yaxis)
    ax.set_xlabel(axis_title)
    if remarks:
        panels.Footnote(ax, remarks)
    return panels.get_figure(ax)


@panels.plot_function
def procrustes(
    result: Procrustes, *, max_labels: int = 8, footnote: bool = True, ax: Axes | None = None
) -> Figure:
    """Join each row of the target to its position in the rotated ordination.

    With one axis, the rotated positions are drawn against those of the target.

    Parameters
    ----------
    result : Procrustes
    max_labels : int, default 8
        How many rows are labelled, by descending residual.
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
        If `result` does not come from `ordinate.procrustes`.
    """
    data = compute_procrustes(result)
    target, rotated, labels = data.target.to_numpy(), data.rotated.to_numpy(), data.target.index
    ax = panels.create_panel(ax, 5)
    layer = LabelLayer(ax, data.remarks)
    if target.shape[1] == 1:
        target = np.hstack([target, rotated])
        ax.axline((0, 0), slope=1, color=style.PALE, linewidth=0.8)
        ax.set(xlabel="Target", ylabel="Rotated")
    else:
        segments = LineCollection(list(np.stack([target, rotated], 1)), colors=style.PALE, lw=0.7)
        segments.set(alpha=min(30 / len(labels) ** 0.6, 1))
        ax.add_collection(segments).set_rasterized(len(labels) > DENSE_POINT_COUNT)
        draw_scatter(ax, rotated, labels, style.VERMILION, "^")
        layer.avoid_points(rotated)
        ax.set(xlabel="Axis 1 of the target", ylabel="Axis 2 of the target")
        entries = ("Target", style.BLUE, "o"), ("Rotated", style.VERMILION, "^")
        panels.draw_legend(ax, [make_legend_entry(*entry) for entry in entries])
    draw_scatter(ax, target, labels)
    layer.avoid_points(target)
    worst = np.argsort(-data.residuals)[: max(max_labels, 0)]
    layer.add_labels(target[worst], labels[worst], "rows", required=False, color=style.BLUE)
    layer.set_total("rows", len(result.target))
    ax.margins(0.08)
    panels.set_equal_aspect(ax)
    return panels.get_figure(ax)

"""Cycles, clusters, and the held-out gain of each gradient."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ordinate._typing import Array
from ordinate.analysis import Analysis
from ordinate.diagnosis import Diagnosis
from ordinate.plot import overlays, panels, style
from ordinate.plot.data import structures
from ordinate.plot.data.overlays import compute_outlines
from ordinate.plot.data.scores import EmptyPlotError
from ordinate.plot.data.text import truncate_label
from ordinate.plot.labels import LabelLayer
from ordinate.plot.scatter import ColourMapping, draw_scatter, make_legend_entry


@panels.plot_function
def cycle(analysis: Analysis, *, footnote: bool = True, ax: Axes | None = None) -> Figure:
    """Draw the rows of a cycle, beside the responses of the columns that mark each part of it.

    Parameters
    ----------
    analysis : Analysis
        With the `structure` "cycle".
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
        If `analysis` found no cycle.
    """
    data = structures.compute_cycle(analysis)
    left, right = panels.create_grid(ax, 3.3, [(0, 0), (0, 1)])
    colours = ColourMapping(data.labels, is_angle=True)
    _draw_rows(left, data, colours)
    colours.draw_guide(left)
    layer = LabelLayer(right)
    for index, (name, curve) in enumerate(data.profiles.items()):
        relative, colour = curve / curve.max(), style.PALETTE[index]
        right.plot(relative.index, relative, color=colour, linewidth=1.2)
        layer.avoid_points(np.c_[relative.index, relative])
        peak = np.array([[relative.idxmax(), 1.0]])
        layer.add_labels(peak, [truncate_label(name, 18)], "", True, color=colour, style="italic")
    right.set(xlabel="Angle (°)", xticks=range(0, 361, 90), xlim=(0, 360))
    right.set(ylabel="Relative abundance", yticks=[0, 0.5, 1], ylim=(0, 1.3))
    remark = (
        "Curves are smoothed proportions, each divided by its maximum. The origin is arbitrary."
    )
    panels.Footnote(left, [remark, *data.remarks], last=right)
    return panels.get_figure(left)


@panels.plot_function
def clusters(analysis: Analysis, *, footnote: bool = True, ax: Axes | None = None) -> Figure:
    """Draw the rows by cluster, beside the columns that distinguish each cluster.

    Parameters
    ----------
    analysis : Analysis
        With the `structure` "clusters".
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
        If `analysis` found no clusters.
    """
    data = structures.compute_clusters(analysis)
    left, right = panels.create_grid(ax, 3.8, [(0, 0), (0, 1)])
    colours = ColourMapping(data.labels)
    outlines = compute_outlines(points := _draw_rows(left, data, colours), data.labels, "hull")[0]
    overlays.draw_outlines(left, layer := LabelLayer(left), outlines, colours)
    layer.avoid_points(points)
    for level, centre, _ in outlines:
        layer.add_labels(centre[None], [level], "", True, weight="bold", size=9)
    relative, y = data.profiles / data.profiles.max(), np.arange(data.profiles.shape[1])
    for x, (level, profile) in enumerate(relative.iterrows()):
        colour = colours.get_level_colour(level)
        right.scatter(np.full(len(y), x), y, 70 * profile, colour, linewidths=0)
    right.set_xticks(range(len(relative)), map(str, relative.index))
    names = [truncate_label(name, 22) for name in relative]
    right.set_yticks(y, names, size=7, style="italic", **style.PLAIN_TEXT)
    right.set(xlabel="Cluster", xlim=(-0.6, len(relative) - 0.4), ylim=(len(y) - 0.4, -0.6))
    right.tick_params(length=0)
    column = data.scores.nouns.column
    remark = f"Right: areas are mean proportions, relative to the largest of each {column}."
    panels.Footnote(left, [remark, *data.remarks], last=right)
    return panels.get_figure(left)


@panels.plot_function
def gains(result: Analysis | Diagnosis, *, footnote: bool = True, ax: Axes | None = None) -> Figure:
    """Draw how much each further gradient improves the prediction of held-out cells.

    Parameters
    ----------
    result : Analysis or Diagnosis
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
        If `result` comes from neither `analyze` nor `diagnose`.
    """
    if (steps := structures.get_gains(result)).empty:
        raise EmptyPlotError("No cells of this table were held out.")
    ax, is_counted = panels.create_panel(ax, 2.7), steps["counted"].to_numpy(bool)
    ax.axhline(0, color=style.GREY, linewidth=0.7)
    ax.bar(
        steps.index,
        steps["gain"],
        0.6,
        color=np.where(is_counted, style.BLUE, style.FAINT).tolist(),
    )
    ax.vlines(steps.index, steps["gain_lower"], steps["gain_upper"], color=style.INK, linewidth=1)
    ax.set(xlabel="Gradient", ylabel="Held-out deviance removed", xticks=steps.index)
    ax.set_xlim(0.4, max(len(steps), 3) + 0.6)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    entries = ("counted", style.BLUE), ("not counted", style.FAINT)
    panels.draw_legend(ax, [make_legend_entry(*entry, "s") for entry in entries])
    panels.Footnote(ax, ["Lines are 90% intervals."])
    return panels.get_figure(ax)


def _draw_rows(ax: Axes, data: structures.StructureData, colours: ColourMapping) -> Array:
    """Draw the rows on the first two axes, and return the points. One axis is stacked by rank."""
    rows, titles = data.scores.rows, data.scores.axis_titles
    if len(titles) > 1:
        panels.set_equal_aspect(ax)
    points = np.c_[rows, rows["axis1"].rank()][:, :2]
    draw_scatter(ax, points, rows.index, colours, size=4.8)
    ax.set(xlabel=titles[0], ylabel=[*titles, "Rank on the axis"][1])
    return points

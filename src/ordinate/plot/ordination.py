"""Rows and columns on the axes of an ordination."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ordinate._typing import Array
from ordinate.exceptions import TableError
from ordinate.methods.posthoc import EnvFit
from ordinate.plot import overlays, panels, style
from ordinate.plot.data.biplot import (
    BiplotData,
    PointKinds,
    PointLayer,
    RowScoreKind,
    compute_biplot,
)
from ordinate.plot.data.overlays import Outline, compute_outlines, compute_paths, compute_surface
from ordinate.plot.data.scores import Plottable, Variable
from ordinate.plot.data.text import LabelSelection, capitalize_first
from ordinate.plot.labels import MAX_OBSTACLES, LabelLayer
from ordinate.plot.scatter import ColourMapping, draw_scatter, make_legend_entry


@panels.plot_function
def biplot(
    result: Plottable,
    color: Variable = None,
    metadata: pd.DataFrame | None = None,
    *,
    axes: Sequence[int] | int | None = None,
    scaling: str | None = None,
    show: PointKinds = "both",
    labels: LabelSelection = (),
    max_labels: int | None = None,
    envfit: EnvFit | None = None,
    row_scores: RowScoreKind = "wa",
    group: Variable = None,
    outline: Outline | None = None,
    path: Variable = None,
    surface: Variable = None,
    footnote: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Draw rows and columns with equal units on both axes.

    CCA and RDA get arrows and centroids for their predictors. A single axis is drawn from left to
    right, with the points stacked by rank.

    Parameters
    ----------
    result : Ordination, Analysis or DataFrame
        A DataFrame holds the row scores of another program, with a column for each axis.
    color : hashable or Series, optional
        A column of `metadata`, or a Series indexed by row id, by which rows are coloured.
    metadata : DataFrame, optional
        Joined by row id. By default, the metadata of `result` or of its table.
    axes : int or sequence of int, optional
        One or two axis numbers, from 1. By default the first two, or the only one.
    scaling : str, optional
        One of `result.scalings`. By default that of `envfit`, or of `result.row_scores`.
    show : {"both", "rows", "columns"}, default "both"
    labels : label or iterable of labels, default ()
        Rows and columns that must be labelled.
    max_labels : int, optional
        How many more columns are labelled where space allows, by descending contribution. Rows
        are also labelled if there are at most this many. By default 45 columns and 30 rows.
    envfit : EnvFit, optional
        Variables fitted to `result`, to draw as arrows and centroids.
    row_scores : {"wa", "lc"}, default "wa"
        Of a constrained fit: the scores from the counts, or those from the predictors.
    group : hashable or Series, optional
        The groups of `outline` and `path`. By default `color`, if that is a factor.
    outline : {"ellipse", "hull", "spider"}, optional
        Each group's 95% normal ellipse, its convex hull, or lines to its centroid.
    path : hashable or Series, optional
        A time or depth. Arrows join the rows of each group in its order.
    surface : hashable or Series, optional
        A numeric variable, drawn as the contours of a thin-plate spline.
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
        If an axis, label, scaling or variable is unknown, `envfit` has other axes or scaling,
        or `outline`, `path` or `surface` has an unsuitable variable or only one axis.
    """
    data = compute_biplot(result, axes, scaling, show, labels, max_labels, envfit, row_scores)
    color_values, groups, times, heights = (
        None if variable is None else data.scores.get_variable(variable, metadata)
        for variable in (color, group, path, surface)
    )
    colours = None if color_values is None else ColourMapping(color_values)
    rows, columns = data.rows.points.to_numpy(), data.columns.points.to_numpy()
    ax = panels.create_panel(ax, _compute_height(np.vstack([rows, columns])))
    ax.set_xlabel(data.axis_titles[0])
    ax.margins(0.09)
    if is_planar := len(data.axis_titles) == 2:
        ax.set_ylabel(data.axis_titles[1])
        panels.set_equal_aspect(ax)
        for draw_line in (ax.axvline, ax.axhline) * data.is_centred:
            draw_line(0, color=style.FAINT, linewidth=0.6, zorder=0)
    else:
        rows, columns = _stack_by_rank(rows, 0), _stack_by_rank(columns, 1.15 * (show == "both"))
        ax.set(yticks=[], ylabel="Rank on the axis")
        ax.spines["left"].set_visible(False)

    layer, nouns = LabelLayer(ax, data.remarks), data.scores.nouns
    if outline is not None or times is not None or heights is not None:
        _draw_overlays(ax, layer, data, colours, groups, outline, times, heights)
    entries = overlays.draw_predictors(ax, layer, data.predictors)
    if len(columns):
        entries.insert(0, _draw_columns(ax, layer, data, columns, has_coloured_rows=bool(colours)))
    if len(rows):
        size, min_size = 4.2 if len(data.predictors.levels) else 5.5, 1.0 if is_planar else 3.5
        labels = data.rows.points.index
        draw_scatter(ax, rows, labels, colours or style.BLUE, size=size, min_size=min_size)
        text_colour = style.INK if colours else style.BLUE
        _label_points(layer, nouns.rows, rows, data.rows, labels, color=text_colour, size=7)
        if colours:
            colours.draw_guide(ax)
        colour = style.GREY if colours else style.BLUE
        entries.insert(0, make_legend_entry(capitalize_first(nouns.rows), colour))
    for kind, frame in data.supplementary.items():
        points, marker = frame.to_numpy(), "o" if kind == "rows" else "^"
        ax.plot(*points.T, marker, color=style.GREEN, zorder=4, mfc="white", mew=1)
        layer.add_labels(points[:30], frame.index[:30], "", required=False, color=style.GREEN)
        label = f"Supplementary {getattr(nouns, kind)}"
        entries.append(make_legend_entry(label, style.GREEN, marker, mfc="white", mew=1))
    layer.set_total(nouns.rows, data.rows.total_count)
    layer.set_total(nouns.columns, data.columns.total_count)
    if len(entries) > 1:
        panels.draw_legend(ax, entries)
    return panels.get_figure(ax)


def _compute_height(points: Array) -> float:
    if points.shape[1] == 1:
        return float(np.clip(2.2 + 0.06 * len(points), 3, 4.6))
    x_range, y_range = np.ptp(points, axis=0)
    return float(np.clip(1 + 5 * y_range / (x_range or 1), 3.8, 6))


def _stack_by_rank(points: Array, bottom: float) -> Array:
    """Add a y coordinate that rises with rank, so that points on one axis do not overlap."""
    ranks = points[:, 0].argsort(kind="stable").argsort()
    return np.column_stack([points, bottom + (ranks + 0.5) / len(ranks)])


def _draw_columns(
    ax: Axes, layer: LabelLayer, data: BiplotData, points: Array, has_coloured_rows: bool
) -> panels.LegendEntry:
    """Labels have the colour of the crosses, which no row has."""
    colour, text_colour = style.VERMILION, style.RUST
    if has_coloured_rows:
        colour, text_colour = style.GREY if len(points) < MAX_OBSTACLES else style.PALE, "#555555"
    is_planar, noun = len(data.axis_titles) == 2, data.scores.nouns.columns
    names = data.scores.get_column_names(data.columns.points.index)
    draw_scatter(ax, points, names, colour, "+", 4.5, 1.0 if is_planar else 3.5)
    if data.is_linear and is_planar:
        tips = points[np.r_[data.columns.required, data.columns.optional]]
        overlays.draw_arrows(ax, 0 * tips, tips, "-", color=colour, alpha=0.3, lw=0.6, zorder=2.6)
    _label_points(
        layer, noun, points, data.columns, names, color=text_colour, style="italic", size=7
    )
    return make_legend_entry(capitalize_first(noun), colour, "+")


def _draw_overlays(
    ax: Axes,
    layer: LabelLayer,
    data: BiplotData,
    colours: ColourMapping | None,
    groups: pd.Series | None,
    outline: Outline | None,
    times: pd.Series | None,
    heights: pd.Series | None,
) -> None:
    if len(data.axis_titles) < 2:
        raise TableError("`outline`, `path` and `surface` need two axes; fit a larger n_axes=.")
    points = data.scores.rows[data.rows.points.columns].to_numpy()
    if colours and colours.scale is None and (groups is None or groups.equals(colours.values)):
        groups = colours.values
    else:
        colours = None  # the colours do not identify the groups
    if heights is not None:
        overlays.draw_surface(ax, surface := compute_surface(points, heights))
        layer.add_remark(surface.remark)
    if outline is not None:
        outlines, remark = compute_outlines(points, groups, outline)
        overlays.draw_outlines(ax, layer, outlines, colours)
        layer.add_remark(remark)
    if times is not None:
        paths, remark = compute_paths(points, times, groups)
        overlays.draw_paths(ax, paths, colours)
        layer.add_remark(remark)


def _label_points(
    layer: LabelLayer, kind: str, xy: Array, data: PointLayer, names: pd.Index, **font: Any
) -> None:
    layer.avoid_points(xy)
    optional = data.optional[~np.isin(data.optional, data.required)]
    for indices, required in ((data.required, True), (optional, False)):
        layer.add_labels(xy[indices], names[indices], kind, required, **font)

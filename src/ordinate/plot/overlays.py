"""What a biplot draws besides its points: variables, outlines, paths and a surface."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import FancyArrowPatch

from ordinate._typing import Array
from ordinate.data.variables import format_level
from ordinate.plot import style
from ordinate.plot.data.overlays import GroupLines, SurfaceData
from ordinate.plot.data.predictors import PredictorData
from ordinate.plot.data.text import truncate_label
from ordinate.plot.labels import LabelLayer
from ordinate.plot.panels import LegendEntry
from ordinate.plot.scatter import ColourMapping, Tooltips, make_legend_entry

_MAX_PATH_ARROWS = 120
_CENTROID_MARKERS = (
    ("D", style.INK),
    ("s", "white"),
    ("^", style.INK),
    ("v", "white"),
    ("P", style.INK),
)


def draw_predictors(ax: Axes, layer: LabelLayer, data: PredictorData) -> list[LegendEntry]:
    """Draw arrows and centroids. A centroid has its level as label; its marker shows the factor."""
    tips = data.arrows.to_numpy() + data.centre
    starts, centroids = np.tile(data.centre, (len(tips), 1)), data.centroids.to_numpy()
    if len(data.centre) == 1:  # each variable gets its own y, below the rows
        y = -0.12 * np.arange(1, len(tips) + len(centroids) + 1)
        starts, tips = (np.column_stack([x, y[: len(tips)]]) for x in (starts, tips))
        centroids = np.column_stack([centroids, y[len(tips) :]])
    draw_arrows(ax, starts, tips, "-|>", color=style.INK, linewidth=1.0, zorder=4)
    layer.avoid_segments(starts, tips)
    layer.add_labels(tips, data.arrows.index, "variables", required=True, weight="bold")
    layer.add_labels(centroids, data.levels, "variables", required=True, size=7)
    layer.set_total("variables", len(tips) + len(centroids))
    Tooltips(ax, np.vstack([tips, centroids]), data.arrows.index.append(data.centroids.index))
    entries = []
    for factor, (marker, fill) in zip(dict.fromkeys(data.factors), cycle(_CENTROID_MARKERS)):
        options: dict[str, Any] = {"mfc": fill, "mew": 0.8, "ms": 4.2 if marker in "Ds" else 5.2}
        points = centroids[np.array(data.factors) == factor]
        ax.plot(*points.T, marker, color=style.INK, zorder=5, **options)
        entries.append(make_legend_entry(truncate_label(factor, 14), style.INK, marker, **options))
    return entries


def draw_arrows(ax: Axes, starts: Array, tips: Array, arrow_style: str, **options: Any) -> None:
    """Draw an arrow from each of `starts` to each of `tips`, both (n, 2)."""
    options |= {"arrowstyle": arrow_style, "mutation_scale": 10, "shrinkA": 0, "shrinkB": 0}
    for start, tip in zip(starts, tips, strict=True):
        ax.add_artist(FancyArrowPatch(start, tip, **options)).set_in_layout(False)
    ax.update_datalim(tips)


def draw_outlines(
    ax: Axes, layer: LabelLayer, outlines: list[GroupLines], colours: ColourMapping | None
) -> None:
    """Draw each group's lines in its colour. Without `colours`, label the groups instead."""
    for level, centre, lines in outlines:
        colour = colours.get_level_colour(level) if colours else style.GREY
        is_closed = len(lines) == 1 and len(lines[0]) > 2
        width, alpha = (1.0, 0.9) if is_closed else (0.6, 0.55)
        ax.add_collection(LineCollection(lines, colors=colour, lw=width, alpha=alpha, zorder=1.5))
        if is_closed:
            ax.fill(*lines[0].T, color=colour, alpha=0.07, linewidth=0, zorder=1)
        if not colours:
            layer.add_labels(centre[None], [format_level(level)], "", True, weight="bold")


def draw_paths(ax: Axes, paths: list[GroupLines], colours: ColourMapping | None) -> None:
    """Draw each path with arrowheads, or with only a final one if the steps are many."""
    step_count = sum(len(lines[0]) for _, _, lines in paths)
    for level, _, (line,) in paths:
        colour = colours.get_level_colour(level) if colours else style.GREY
        ax.plot(*line.T, color=colour, linewidth=0.7, zorder=2)
        steps = line if step_count <= _MAX_PATH_ARROWS else line[-2:]
        middles = 0.4 * steps[:-1] + 0.6 * steps[1:]  # a head at the end would lie under a point
        draw_arrows(ax, steps[:-1], middles, "-|>", color=colour, linewidth=0, zorder=2)


def draw_surface(ax: Axes, surface: SurfaceData) -> None:
    """Draw labelled contours."""
    options: dict[str, Any] = {"colors": "#4D4D4D", "linewidths": 0.6, "linestyles": "solid"}
    contours = ax.contour(surface.x, surface.y, surface.values, 7, zorder=1.2, **options)
    contours.sticky_edges.x[:] = contours.sticky_edges.y[:] = []
    ax.clabel(contours, fontsize=6.5, fmt="%g", inline_spacing=14)

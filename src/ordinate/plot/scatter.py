"""Scatter plots of any size, coloured by a numeric variable or a factor."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ordinate._formatting import format_count
from ordinate._typing import Array
from ordinate.data.variables import convert_to_numbers, format_level, get_factor_levels, is_factor
from ordinate.plot import style
from ordinate.plot.data.sampling import DENSE_POINT_COUNT, MAX_POINTS, sample_indices
from ordinate.plot.data.text import truncate_label
from ordinate.plot.panels import LegendEntry, draw_legend, set_date_ticks

_COLOUR_COUNT = 7  # the eighth, yellow, has too little contrast for markers


class Tooltips(Artist):
    """The label of each point of a panel. It draws nothing; the report shows labels on hover."""

    def __init__(self, ax: Axes, points: Array, labels: pd.Index) -> None:
        super().__init__()
        self.points, self.labels = points, labels
        self.set_in_layout(False)
        ax.add_artist(self)


class ColourMapping:
    """The colour and marker index of each row, from its value in `values`."""

    def __init__(self, values: pd.Series, is_angle: bool = False) -> None:
        self.values, self.is_known = values, values.notna().to_numpy()
        self.markers = np.zeros(len(values), int)
        self.colours = np.tile(to_rgba_array(style.PALE), (len(values), 1))
        self.scale: ScalarMappable | None = None
        self.entries: list[LegendEntry] = []
        self._level_colours: dict[Hashable, str] = {}
        if is_factor(values) or values.nunique() < 3:
            self._map_levels(values[self.is_known])
        else:
            numbers = convert_to_numbers(values.name, values[self.is_known])
            self.scale = ScalarMappable(Normalize(numbers.min(), numbers.max()), style.SEQUENTIAL)
            if is_angle:
                self.scale = ScalarMappable(Normalize(0, 360), style.CYCLIC)
            self.colours[self.is_known] = self.scale.to_rgba(numbers)

    def get_level_colour(self, level: Hashable) -> str:
        """Return the colour of the rows that have the value `level`."""
        return self._level_colours.get(level, style.PALE)

    def draw_guide(self, ax: Axes) -> None:
        """Draw the legend or the colour bar beside `ax`."""
        title = truncate_label("" if self.values.name is None else self.values.name, 22)
        has_missing = not self.is_known.all()
        if self.scale is None:
            missing = [make_legend_entry("no value", style.PALE)] * has_missing
            draw_legend(ax, self.entries + missing, title)
        else:
            bar = draw_colour_bar(ax, self.scale, title + "\n(grey: no value)" * has_missing)
            if self.values.dtype.kind == "M":
                set_date_ticks(bar.ax.yaxis)

    def _map_levels(self, values: pd.Series) -> None:
        sizes = values.value_counts()
        sizes = sizes[sizes > 0]
        is_dense = len(self.values) > DENSE_POINT_COUNT  # markers are too small to differ in shape
        largest = sizes.index[: _COLOUR_COUNT * (1 if is_dense else 2)]
        levels = get_factor_levels(values[values.isin(largest)])
        codes = pd.Index(levels).get_indexer(pd.Index(self.values))
        for code, level in enumerate(levels):
            colour, marker = style.PALETTE[code % _COLOUR_COUNT], 0 if is_dense else code % 8
            self.colours[codes == code], self.markers[codes == code] = to_rgba_array(colour), marker
            self._level_colours[level] = colour
            label = truncate_label(format_level(level), 22)
            self.entries.append(make_legend_entry(label, colour, style.MARKERS[marker]))
        if other_count := len(sizes) - len(levels):
            self.entries.append(make_legend_entry(format_count(other_count, "other"), style.PALE))


def draw_scatter(
    ax: Axes,
    points: Array,
    labels: pd.Index | None = None,
    colour: ColourMapping | str = style.BLUE,
    marker: str = "o",
    size: float = 5.5,
    min_size: float = 1.0,
) -> None:
    """Draw `points` (n, 2). Their opacity falls as n grows, and their `size` to `min_size`."""
    shown = sample_indices(len(points), MAX_POINTS)
    density = max(len(shown) / 100, 1)
    size, has_outline = max(size * density**-0.25, min_size), density < 4 and marker != "+"
    options: dict[str, Any] = {
        "alpha": max(0.95 * density**-0.15, 0.3),
        "rasterized": len(shown) * len(ax.figure.axes) ** 0.8 > DENSE_POINT_COUNT,
        "zorder": 3 - len(shown) / MAX_POINTS / 2,  # a small scatter lies over a large one
    }
    edge = 0.8 * density**-0.15 if marker == "+" else 0.4 * has_outline
    if isinstance(colour, str):  # one Line2D is many times faster than a collection
        outline = "white" if has_outline else colour
        ax.plot(*points[shown].T, marker, color=colour, ms=size, mew=edge, mec=outline, **options)
    else:
        for code in np.unique(markers := colour.markers[shown]):
            group = shown[markers == code]
            options |= {"c": colour.colours[group], "marker": style.MARKERS[code]}
            x, y = points[group].T
            ax.scatter(x, y, s=size**2, linewidths=edge, edgecolors="white", **options)
    if labels is not None:
        Tooltips(ax, points[shown], labels[shown])


def make_legend_entry(label: str, colour: str, marker: str = "o", **options: Any) -> LegendEntry:
    """Return a legend handle with `label`. `options` are properties of `Line2D`."""
    options = {"linestyle": "", "ms": 5, **options}
    return Line2D([], [], color=colour, marker=marker, **options), label


def draw_colour_bar(ax: Axes, scale: ScalarMappable, title: str, **options: Any) -> Colorbar:
    """Draw a narrow colour bar beside `ax`. `options` are passed to `Figure.colorbar`."""
    options = {"ticks": MaxNLocator(4, steps=[1, 2, 5, 10]), **options}
    bar = ax.figure.colorbar(scale, cax=ax.inset_axes((1.03, 0.25, 0.025, 0.5)), **options)
    bar.set_label(title, size=8.5)
    bar.ax.spines["outline"].set_visible(False)
    bar.minorticks_off()
    return bar

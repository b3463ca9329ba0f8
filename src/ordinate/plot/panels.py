"""Panels and their scales, legends and footnotes."""

from collections.abc import Callable, Sequence
from functools import wraps
from textwrap import fill
from typing import Any, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Annotation
from matplotlib.ticker import FixedLocator, MaxNLocator
from matplotlib.transforms import Bbox

from ordinate.exceptions import TableError
from ordinate.plot import style
from ordinate.plot.data.scores import EmptyPlotError

type LegendEntry = tuple[Artist, str]


def plot_function[**P](draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Decorate `draw` to run in the style, and to show the message of an `EmptyPlotError`.

    It also applies the keyword `footnote`, which `draw` only has to declare.
    """

    @wraps(draw)
    @style.apply_style()
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> Figure:
        ax = cast(Axes | None, kwargs.get("ax"))
        earlier = [] if ax is None else get_figure(ax).findobj(Footnote)
        try:
            figure = draw(*args, **kwargs)
        except EmptyPlotError as error:
            return draw_message(create_panel(ax, 0.8), str(error))
        if not kwargs.get("footnote", True):
            for footnote in {*figure.findobj(Footnote)} - {*earlier}:
                footnote.set_visible(False)
        return figure

    return wrapper


def create_panel(ax: Axes | None, height: float, width: float = style.WIDTH) -> Axes:
    """Return `ax`, or if it is None the axes of a new figure of `width` by `height` inches."""
    return _limit_ticks(style.create_figure(width, height).add_subplot() if ax is None else ax)


def create_grid(ax: Axes | None, height: float, cells: Sequence[tuple[int, int]]) -> list[Axes]:
    """Return a panel at each (row, column) of a grid that replaces `ax` or fills a new figure."""
    row_count, column_count = np.max(cells, axis=0) + 1
    if ax is None:
        parent: Any = style.create_figure(style.WIDTH, height)
        grid = parent.add_gridspec(row_count, column_count)
    elif len(cells) == 1:
        return [_limit_ticks(ax)]
    elif (spec := ax.get_subplotspec()) is None:
        raise TableError("`ax` is divided into panels, so it must come from subplots().")
    else:
        parent, grid = ax.figure, spec.subgridspec(row_count, column_count)
        ax.set_visible(False)
    return [_limit_ticks(parent.add_subplot(grid[cell]), 5) for cell in cells]


def get_figure(ax: Axes) -> Figure:
    """Return the root figure of `ax`, which may be in a subfigure."""
    return ax.figure.figure


def set_equal_aspect(ax: Axes) -> None:
    """Give both axes the same unit, by adjusting the limits unless other panels share them."""
    groups = ax.get_shared_x_axes(), ax.get_shared_y_axes()
    is_shared = any(len(group.get_siblings(ax)) > 1 for group in groups)
    ax.set_aspect("equal", adjustable="box" if is_shared else "datalim")


def set_date_ticks(axis: Axis) -> None:
    """Format the values of `axis` as days since 1970."""
    locator = AutoDateLocator()  # type: ignore[no-untyped-call]
    formatter = ConciseDateFormatter(locator)  # type: ignore[no-untyped-call]
    axis.set(major_locator=locator, major_formatter=formatter)


def set_sqrt_scale(ax: Axes, axis_names: str, maximum: float, max_ticks: int) -> None:
    """Put "x", "y" or "xy" on a square-root scale, which stabilizes the variance of counts."""
    ticks = [0.0]
    for tick in np.outer(10 ** (np.floor(np.log10(maximum)) + np.arange(-2, 1)), [1, 2, 5]).flat:
        if tick**0.5 - ticks[-1] ** 0.5 > maximum**0.5 / (max_ticks + 1):
            ticks.append(tick)
    functions = (lambda x: np.sign(x) * np.sqrt(abs(x)), lambda x: x * abs(x))
    for name in axis_names:
        ax.set(**{f"{name}lim": (-0.002 * maximum, 1.1 * maximum)})
        getattr(ax, f"set_{name}scale")("function", functions=functions)
        getattr(ax, f"{name}axis").set(major_locator=FixedLocator(ticks), major_formatter="{x:,g}")


class Footnote(Annotation):
    """Remarks under the x axis of `ax`, wrapped to the width from panel `first` to `last`."""

    def __init__(
        self, ax: Axes, remarks: Sequence[str], first: Axes | None = None, last: Axes | None = None
    ) -> None:
        first, last, self._panel = first or ax, last or ax, ax
        self._line_length = max(int(19 * (last.bbox.x1 - first.bbox.x0) / ax.figure.dpi), 30)
        anchor: Any = (first.transAxes, ax.xaxis.label)
        super().__init__("", (0, 0), (0, -5), anchor, "offset points", clip_on=False)
        self.set(va="top", size=7.5, color=style.GREY, zorder=10)
        self.set_remarks(remarks)
        ax.add_artist(self)

    def set_remarks(self, remarks: Sequence[str]) -> None:
        self.set_text(fill(" ".join(remarks).strip(), self._line_length))

    def get_tightbbox(self, renderer: RendererBase | None = None) -> Bbox:
        """Report only the height to the layout; the width would displace the next panel."""
        box, left = self.get_window_extent(renderer), self._panel.bbox.x0
        return Bbox.from_extents(left, box.y0, left + 1, box.y1)


def draw_legend(ax: Axes, entries: Sequence[LegendEntry], title: str | None = None) -> None:
    """Draw a legend beside `ax` if it has a `title`, else in one row above it."""
    options: dict[str, Any] = {
        "loc": "lower right",
        "ncols": min(len(entries), 6),
        "borderaxespad": 0.1,
    }
    if title is not None:
        options = {"loc": "upper left", "title": title, "alignment": "left", "borderaxespad": 0.5}
    options |= {"handlelength": 1.3, "handletextpad": 0.4, "columnspacing": 1.1, "borderpad": 0.2}
    options |= {"bbox_to_anchor": (1, 1), "fontsize": 8, "title_fontsize": 8.5}
    handles, labels = zip(*entries, strict=True)
    ax.add_artist(Legend(ax, handles, labels, **options)).set_clip_on(False)


def draw_message(ax: Axes, message: str) -> Figure:
    """Replace the content of `ax` with `message`, and return its figure."""
    ax.text(0.5, 0.5, message, ha="center", va="center", color=style.GREY, transform=ax.transAxes)
    ax.set_axis_off()
    return get_figure(ax)


def _limit_ticks(ax: Axes, max_intervals: int = 7) -> Axes:
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(max_intervals, steps=[1, 2, 5, 10]))
    return ax

"""Response curves and optima of columns, and the order of rows, along one axis."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ordinate.analysis import Analysis
from ordinate.data.naming import get_nouns
from ordinate.plot import panels, style
from ordinate.plot.data import responses
from ordinate.plot.data.scores import Plottable
from ordinate.plot.data.text import LabelSelection, truncate_label
from ordinate.plot.scatter import Tooltips, draw_scatter, make_legend_entry

_MAX_INTERVAL_LABELS = 70
_QUANTITY_TITLES = {
    "value": "Value",
    "adjusted": "Value at typical sampling depth",
    "presence": "Presence",
    "row_proportion": "Proportion of the {row} total",
    "trial_proportion": "Proportion of the trials",
}


@panels.plot_function
def response_curves(
    result: Plottable,
    columns: LabelSelection | None = None,
    *,
    axis: int = 1,
    footnote: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Draw a panel for each column, with its values along an axis and its response curve.

    The curves are those of the unimodal or RC model. Other methods get a local linear regression.

    Parameters
    ----------
    result : Ordination or Analysis
    columns : label or iterable of labels, optional
        By default nine: those that contribute most within each third of the axis.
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
        If `axis` or a column is unknown, or `result` has no table.
    """
    data = responses.compute_responses(result, columns, axis)
    (values, grid, curves, quantity), x = data.responses, data.positions.to_numpy()
    count = len(data.column_labels)
    grid_width = 2 if count in (2, 4) else 3
    cells = [divmod(index, grid_width) for index in range(count)]
    last_row = cells[-1][0]
    subplots = panels.create_grid(ax, 1 + 1.35 * (last_row + 1) if count > 1 else 3.4, cells)
    uses_sqrt = bool(np.nanmin(values) >= 0 and np.nanmax(values) > 1)
    for index, (panel, y, curve) in enumerate(zip(subplots, values.T, curves.T, strict=True)):
        if quantity == "presence":
            y = y + np.random.default_rng(0).uniform(-0.03, 0.03, len(y))
            panel.set(yticks=[0, 0.5, 1], ylim=(-0.1, 1.1))
        known = ~np.isnan(y)
        draw_scatter(panel, np.c_[x, y][known], data.positions.index[known], style.GREY, size=4.2)
        panel.plot(grid, curve, color=style.BLUE, zorder=4)
        if quantity in ("row_proportion", "trial_proportion"):
            panel.update_datalim([(x[0], 0)])
        if uses_sqrt:
            panels.set_sqrt_scale(panel, "y", max(y[known].max(), curve.max(), 1e-9), 4)
        title = truncate_label(data.column_labels[index], 72 // grid_width)
        panel.set_title(title, size=8.5, style="italic", pad=3, **style.PLAIN_TEXT)
        if index + grid_width < count:
            panel.tick_params(labelbottom=False)
    bottom = subplots[last_row * grid_width :]
    middle = bottom[(len(bottom) - 1) // 2]
    middle.set_xlabel(data.axis_title)
    subplots[last_row // 2 * grid_width].set_ylabel(
        _QUANTITY_TITLES[quantity].format(row=data.nouns.row)
    )
    data.remarks[0] += " Square-root scales." * uses_sqrt
    panels.Footnote(middle, data.remarks, bottom[0], subplots[:grid_width][-1])
    return panels.get_figure(middle)


@panels.plot_function
def optima(
    result: Plottable,
    columns: LabelSelection | None = None,
    *,
    axis: int = 1,
    footnote: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Draw each column's optimum in the unimodal model, with one tolerance on either side.

    Parameters
    ----------
    result : UnimodalFit or Analysis
    columns : label or iterable of labels, optional
        By default all, or the 50 that contribute most to the axis.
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
        If `axis` or a column is unknown, or `result` has no unimodal model.
    """
    data = responses.compute_optima(result, columns, axis)
    ax, (low, high) = draw_intervals(ax, data), data.row_range
    x, monotone = data.intervals["position"].to_numpy(), np.flatnonzero(~data.intervals["peaked"])
    ax.plot(x[monotone], monotone, "o", color=style.BLUE, mfc="white", zorder=4)
    ax.axvspan(low, high, color="#F2F2F2", linewidth=0, zorder=0)
    ax.set_xlim(min(low, x.min()) - 1, max(high, x.max()) + 1)
    entries = [
        make_legend_entry("Optimum", style.BLUE),
        make_legend_entry("± tolerance", style.SKY, "", linestyle="-"),
        make_legend_entry("No peak in range", style.BLUE, mfc="white"),
    ]
    panels.draw_legend(ax, entries if len(monotone) else entries[:2])
    return panels.get_figure(ax)


@panels.plot_function
def order(analysis: Analysis, *, footnote: bool = True, ax: Axes | None = None) -> Figure:
    """Draw the rows in order along the first gradient, with 95% intervals.

    Parameters
    ----------
    analysis : Analysis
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
        If `analysis` does not come from `analyze`.
    """
    data = responses.compute_order(analysis)
    ax = draw_intervals(ax, data)
    if len(data.intervals) > _MAX_INTERVAL_LABELS:
        ax.set_ylabel(f"{get_nouns(analysis.table).format_rows(len(analysis.order))}, by rank")
    return panels.get_figure(ax)


def draw_intervals(ax: Axes | None, data: responses.IntervalData) -> Axes:
    """Draw a dot and a bar for each interval, from top to bottom, and return the axes."""
    x, lower, upper = data.intervals[["position", "lower", "upper"]].to_numpy().T
    count, y, is_labelled = len(x), np.arange(len(x)), len(x) <= _MAX_INTERVAL_LABELS
    ax = panels.create_panel(ax, np.clip(1.2 + 0.125 * count, 2.2, 7.5) if is_labelled else 5)
    ax.hlines(y, lower, upper, color=style.SKY, linewidth=min(1.8, 200 / count))
    ax.plot(x, y, "o", color=style.BLUE, ms=np.clip(280 / count, 1.5, 4.5), zorder=3)
    Tooltips(ax, np.column_stack([x, y]), data.intervals.index)
    labels = [truncate_label(label) for label in data.intervals.index] if is_labelled else []
    ax.set_yticks(y[: len(labels)], labels, size=min(8, 450 / count), **style.PLAIN_TEXT)
    ax.set(ylim=(count - 0.3, -0.7), xlabel=data.axis_title)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    panels.Footnote(ax, data.remarks)
    return ax

"""The effects of covariates and predictors in the unimodal model."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ordinate.methods.unimodal import ConcurrentFit, UnimodalFit
from ordinate.plot import panels, style
from ordinate.plot.data import effects
from ordinate.plot.data.responses import IntervalData
from ordinate.plot.data.text import LabelSelection, truncate_label
from ordinate.plot.responses import draw_intervals
from ordinate.plot.scatter import make_legend_entry

_PART_COLOURS = {
    "covariates": style.ORANGE,
    "gradients": style.BLUE,
    "groups": style.PURPLE,
    "residual": style.FAINT,
}


@panels.plot_function
def column_tests(
    tests: pd.DataFrame,
    columns: LabelSelection | None = None,
    *,
    alpha: float = 0.05,
    footnote: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Draw a term's effect on each column, with its interval.

    Parameters
    ----------
    tests : DataFrame
        The result of `fit.test_columns(term)`.
    columns : label or iterable of labels, optional
        By default all, or the 50 with the smallest p.
    alpha : float, default 0.05
        The false discovery rate. Columns with a larger `q_value` have open points.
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
        If `tests` is another frame, or a column is unknown.
    """
    return _draw_effects(ax, effects.compute_column_effects(tests, columns, alpha), "q", alpha)


@panels.plot_function
def predictor_effects(
    fit: ConcurrentFit, *, axis: int = 1, footnote: bool = True, ax: Axes | None = None
) -> Figure:
    """Draw the standardized coefficients of the predictors on one gradient, with 95% intervals.

    Parameters
    ----------
    fit : ConcurrentFit
        The result of `unimodal(table, predictors=...)`.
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
        If `fit` has no predictors, or no such `axis`.
    """
    return _draw_effects(ax, effects.compute_predictor_effects(fit, axis), "p", 0.05)


@panels.plot_function
def column_partition(
    fit: UnimodalFit,
    columns: LabelSelection | None = None,
    *,
    footnote: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Draw the proportions of each column's variation that covariates, gradients and groups have.

    Parameters
    ----------
    fit : UnimodalFit
    columns : label or iterable of labels, optional
        By default all, or the 50 with the largest totals.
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
        If `fit` is not a unimodal model, or a column is unknown.
    """
    proportions, remarks = effects.compute_partition(fit, columns)
    count, entries = len(proportions), list[panels.LegendEntry]()
    ax, y = panels.create_panel(ax, np.clip(1.2 + 0.125 * count, 2.2, 7.5)), np.arange(count)
    starts = proportions.cumsum(axis=1) - proportions
    for name in proportions.columns:
        ax.barh(y, proportions[name], left=starts[name], color=_PART_COLOURS[name])
        entries.append(make_legend_entry(name.capitalize(), _PART_COLOURS[name], "s"))
    labels = [truncate_label(label) for label in proportions.index]
    ax.set_yticks(y, labels, size=min(8, 450 / max(count, 1)), **style.PLAIN_TEXT)
    ax.set(xlim=(0, 1), ylim=(count - 0.3, -0.7), xlabel="Proportion of the deviance")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    panels.draw_legend(ax, entries)
    panels.Footnote(ax, remarks)
    return panels.get_figure(ax)


def _draw_effects(ax: Axes | None, data: IntervalData, measure: str, alpha: float) -> Figure:
    ax, others = draw_intervals(ax, data), np.flatnonzero(~data.intervals["significant"])
    x = data.intervals["position"].to_numpy()
    ax.plot(x[others], others, "o", color=style.BLUE, mfc="white", zorder=4)
    ax.axvline(0, color=style.GREY, linewidth=0.8, zorder=1)
    entries = [
        make_legend_entry(f"{measure} ≤ {alpha:g}", style.BLUE),
        make_legend_entry(f"{measure} > {alpha:g}", style.BLUE, mfc="white"),
    ]
    panels.draw_legend(ax, entries)
    return panels.get_figure(ax)

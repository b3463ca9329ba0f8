"""Goodness of fit of a likelihood model."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ordinate.exceptions import TableError
from ordinate.methods.rc import RCFit
from ordinate.plot import panels, style
from ordinate.plot.data.models import compute_fitted, compute_residuals
from ordinate.plot.data.scores import Plottable, check_result_type
from ordinate.plot.scatter import draw_scatter


@panels.plot_function
def fitted_against_observed(
    result: Plottable, *, footnote: bool = True, ax: Axes | None = None
) -> Figure:
    """Draw each cell's observed value against its fitted one; a perfect fit is on the diagonal.

    Presence is drawn as the proportion of occupied cells, in bins of fitted probability.

    Parameters
    ----------
    result : RCFit, UnimodalFit or Analysis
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
        If `result` has no fitted values.
    """
    points, intervals, remarks = compute_fitted(result)
    ax = panels.create_panel(ax, 4.4, 4.4)
    ax.set(xlabel="Fitted", ylabel="Observed", aspect="equal")
    if intervals is not None:
        ax.vlines(points[:, 0], *intervals, color=style.PALE)
        ax.set(xlabel="Fitted probability", ylabel="Proportion present")
    draw_scatter(ax, points)
    limits = np.array([min(points.min(), 0), points.max()])
    ax.plot(limits, limits, color=style.GREY, linewidth=0.8, zorder=4)
    if intervals is None and limits[0] == 0 < limits[1]:
        panels.set_sqrt_scale(ax, "xy", limits[1], 6)
        remarks.append("Both scales are square roots.")
    panels.Footnote(ax, remarks)
    return panels.get_figure(ax)


@panels.plot_function
def residuals(result: Plottable, *, footnote: bool = True, ax: Axes | None = None) -> Figure:
    """Draw residuals along the first axis, and against normal quantiles.

    The unimodal model has quantile residuals, which are standard normal if it holds. RC has
    Pearson residuals, which are normal only for large counts.

    Parameters
    ----------
    result : RCFit, UnimodalFit or Analysis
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
        If `result` has no fitted values.
    """
    data = compute_residuals(result)
    left, right = panels.create_grid(ax, 3, [(0, 0), (0, 1)])
    draw_scatter(left, data.points, size=4.5)
    left.axhline(0, color=style.GREY, linewidth=0.8, zorder=4)
    if data.trend is not None:
        left.plot(*data.trend, color=style.VERMILION, zorder=5)
    left.set(xlabel=data.axis_titles[0], ylabel=data.axis_titles[1])
    draw_scatter(right, data.quantiles, size=4.5)
    right.axline((0, 0), slope=1, color=style.GREY, linewidth=0.8, zorder=4)
    right.set(xlabel="Normal quantile", ylabel="Sorted residual")
    if data.remarks:
        panels.Footnote(left, data.remarks, last=right)
    return panels.get_figure(left)


@panels.plot_function
def link_profile(fit: RCFit, *, footnote: bool = True, ax: Axes | None = None) -> Figure:
    """Draw the deviance at each power of the link.

    Parameters
    ----------
    fit : RCFit
        The result of `rc(table, link="auto")`.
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
        If `fit` is not an RC model with an estimated link.
    """
    check_result_type(fit, RCFit, 'od.rc(table, link="auto")')
    if (profile := fit.link_profile) is None or (interval := fit.link_interval) is None:
        raise TableError(f'`fit` has the fixed link={fit.link:g}; refit with link="auto".')
    profile, (low, high) = profile[np.isfinite(profile["deviance"])].sort_values("power"), interval
    ax = panels.create_panel(ax, 3.4)
    ax.axvspan(low, high, color=style.SKY, alpha=0.25, linewidth=0)
    for power, name in ((0, "log (RC)"), (1, "linear (CA)")):
        ax.axvline(power, color=style.PALE, linewidth=0.7, linestyle="--", zorder=1)
        ax.text(power, 1.01, name, ha="center", va="bottom", transform=ax.get_xaxis_transform())
    ax.plot(profile["power"], profile["deviance"], color=style.BLUE)
    ax.plot(fit.link, fit.deviance, "o", color=style.BLUE, mec="white", ms=7)
    remark = f"Dot: the estimated power, {fit.link:.2f}."
    remark += f" Shaded: 95% interval, {low:.2f} to {high:.2f}."
    if profile["deviance"].max() > 20 * profile["deviance"].min():
        panels.set_sqrt_scale(ax, "y", profile["deviance"].max(), 6)
        remark += " The deviance is on a square-root scale."
    ax.set(xlabel="Power of the link", ylabel="Deviance")
    panels.Footnote(ax, [remark])
    return panels.get_figure(ax)

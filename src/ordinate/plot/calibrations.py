"""Figures of a calibration."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ordinate.methods.calibration import Calibration
from ordinate.plot import panels, style
from ordinate.plot.data.calibration import compute_profile
from ordinate.plot.data.sampling import DENSE_POINT_COUNT, describe_sample
from ordinate.plot.data.scores import check_result_type
from ordinate.plot.data.text import truncate_label
from ordinate.plot.scatter import draw_scatter, make_legend_entry

MAX_LABELLED_ROWS = 60


@panels.plot_function
def calibration(result: Calibration, *, ax: Axes | None = None) -> Figure:
    """Draw each known row's cross-validated estimate against its known value.

    Parameters
    ----------
    result : Calibration
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    Figure

    Raises
    ------
    TableError
        If `result` is not a calibration.
    """
    check_result_type(result, Calibration, "od.calibrate")
    points, name = (
        result.held_out[["known", "estimate"]].to_numpy(),
        truncate_label(result.variable),
    )
    ax = panels.create_panel(ax, 4.4, 4.4)
    ax.set(xlabel=f"Known {name}", ylabel=f"Estimated {name}", aspect="equal")
    ax.plot(*[[points.min(), points.max()]] * 2, color=style.GREY, linewidth=0.8)
    draw_scatter(ax, points, result.held_out.index)
    remark = f"Each row is estimated without its fold. RMSEP {result.rmsep:.3g}."
    panels.Footnote(ax, [remark, *describe_sample(len(points), "rows")])
    return panels.get_figure(ax)


@panels.plot_function
def estimates(
    result: Calibration | pd.DataFrame, along: pd.Series | None = None, *, ax: Axes | None = None
) -> Figure:
    """Draw estimates with their intervals, down a core or in rank order.

    Parameters
    ----------
    result : Calibration or DataFrame
        A calibration, for its own rows; or the result of its `predict`.
    along : Series, optional
        A depth or an age for each row id, which increases downwards. By default, the rank.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    Figure

    Raises
    ------
    TableError
        If `result` is of another type, or `along` lacks a number for a row.
    """
    frame, heights, value_title, height_title, remarks = compute_profile(result, along)
    is_labelled = along is None and len(frame) <= MAX_LABELLED_ROWS
    ax = panels.create_panel(ax, max(4.5, (1.2 + 0.11 * len(frame)) * is_labelled))
    ax.set(xlabel=value_title, ylabel="" if is_labelled else height_title)
    ax.invert_yaxis()
    if is_labelled:
        ax.set_yticks(heights, [*map(truncate_label, frame.index)], size=7, **style.PLAIN_TEXT)
        ax.set_ylim(len(frame) + 1, 0)
    is_dense = len(frame) > DENSE_POINT_COUNT
    ax.hlines(heights, frame["lower"], frame["upper"], style.PALE, lw=0.8, rasterized=is_dense)
    if along is not None:
        ax.plot(frame["estimate"], heights, color=style.BLUE, linewidth=0.7)
    is_flagged, entries = frame["is_extrapolated"].to_numpy(bool), []
    for label, column, mask, colour, marker in (
        ("estimate", "estimate", ~is_flagged, style.BLUE, "o"),
        ("extrapolated", "estimate", is_flagged, style.VERMILION, "^"),
        ("known", "known", frame["known"].notna().to_numpy(), style.INK, "+"),
    ):
        if mask.any():
            points = np.column_stack([frame[column], heights])[mask]
            draw_scatter(ax, points, frame.index[mask], colour, marker)
            entries.append(make_legend_entry(label, colour, marker))
    panels.draw_legend(ax, entries)
    panels.Footnote(ax, remarks)
    return panels.get_figure(ax)

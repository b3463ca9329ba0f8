"""The axes of a method, with the verdict on each."""

from itertools import combinations
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ordinate.analysis import Analysis
from ordinate.diagnosis import Diagnosis
from ordinate.methods.registry import COMPARED_METHODS
from ordinate.plot import panels, style
from ordinate.plot.data import verdicts
from ordinate.plot.data.scores import Plottable, Variable, get_plot_scores
from ordinate.plot.data.text import sanitize_label
from ordinate.plot.labels import MAX_OBSTACLES
from ordinate.plot.scatter import ColourMapping, draw_scatter

_BAR_STYLES: dict[str, dict[str, Any]] = {
    "gradient": {"facecolor": style.BLUE},
    "artefact": {"facecolor": "#FBE3D0", "edgecolor": style.VERMILION, "hatch": "////"},
    "noise": {"facecolor": style.FAINT},
}
_TEXT_COLOURS = {"gradient": style.BLUE, "artefact": style.RUST, "noise": style.GREY}


@panels.plot_function
def horseshoe(
    analysis: Analysis,
    color: Variable = None,
    *,
    method: str | None = None,
    footnote: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Draw a method's arch, beside the same rows along the straightened gradient.

    Parameters
    ----------
    analysis : Analysis
    color : hashable or Series, optional
        A metadata column, or a Series indexed by row id. By default the rank on the gradient.
    method : str, optional
        A key of `analysis.fits`. By default "ca", or "pca" if only PCA has an arch.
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
        If `analysis` does not come from `analyze`, or `color` or `method` is unknown.
    """
    data = verdicts.compute_horseshoe(analysis, method)
    axes, labels, gradient_count = data.axes, data.axes.scores.index, analysis.n_gradients
    subplots = panels.create_grid(ax, 3.3, [(0, 0), (0, 1)][: 1 + bool(gradient_count)])
    left, right, name = subplots[0], subplots[-1], f"{axes.method_name} axis {data.arch_axis}"
    colours = _map_colours(analysis, color, pd.Series(data.gradient, labels))
    x, y = sorted([data.base_axis - 1, data.arch_axis - 1])
    points, is_base_horizontal = axes.scores.to_numpy()[:, [x, y]], data.base_axis < data.arch_axis
    draw_scatter(left, points, labels, colours)
    panels.set_equal_aspect(left)
    left.set(xlabel=axes.axis_titles[x], ylabel=axes.axis_titles[y])
    verdict = _format_verdict(axes.verdicts, data.arch_axis, 30)
    left.set_title(f"{name}: {verdict}", size=9, **style.PLAIN_TEXT)
    if is_base_horizontal and data.is_reversed:
        left.invert_xaxis()  # signs are arbitrary, so both panels run in the same direction
    if data.curve is not None:
        curve = data.curve if is_base_horizontal else data.curve[:, ::-1]
        left.plot(*curve.T, color=style.GREY, lw=1, zorder=2 if len(points) < MAX_OBSTACLES else 4)
    if gradient_count > 1:
        draw_scatter(right, axes.positions[:, :2], labels, colours)
        panels.set_equal_aspect(right)
        right.set_ylabel("Gradient 2")
    elif gradient_count:
        draw_scatter(right, np.column_stack([data.gradient, data.residuals]), labels, colours)
        right.axhline(0, color=style.GREY, linewidth=1, zorder=2)
        limit = max(0.6 * np.ptp(points, axis=0).max(), 1.1 * abs(data.residuals).max())
        right.set(ylim=(-limit, limit), ylabel=f"Residual of {name}")
    if gradient_count:
        role = "Recommended" if data.curve is None else "Straightened"
        right.set_title(f"{role}: {COMPARED_METHODS[analysis.method].inline_name}", size=9)
        right.set_xlabel("Gradient 1")
    if color is not None and isinstance(colours, ColourMapping):
        colours.draw_guide(right)
    panels.Footnote(left, axes.remarks, last=right)
    return panels.get_figure(left)


@panels.plot_function
def axis_matrix(
    analysis: Analysis,
    color: Variable = None,
    *,
    method: str = "ca",
    n_axes: int = 4,
    footnote: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Draw each pair of a method's first axes, with their verdicts. Artefacts appear as curves.

    Parameters
    ----------
    analysis : Analysis
    color : hashable or Series, optional
        A metadata column, or a Series indexed by row id. By default the rank on the gradient.
    method : str, default "ca"
        A key of `analysis.fits`.
    n_axes : int, default 4
        The maximum number of axes; at least two are drawn.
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
        If `analysis` does not come from `analyze`, or `color` or `method` is unknown.
    """
    data = verdicts.compute_axis_matrix(analysis, method, n_axes)
    colours = _map_colours(analysis, color, pd.Series(data.positions[:, 0], data.scores.index))
    last, pairs = len(data.verdicts) - 1, list(combinations(range(len(data.verdicts)), 2))
    subplots = panels.create_grid(ax, min(2.6 + 1.4 * last, 5.6), [(y - 1, x) for x, y in pairs])
    for panel, (x, y) in zip(subplots, pairs, strict=True):
        draw_scatter(panel, data.scores.to_numpy()[:, [x, y]], data.scores.index, colours, size=4.5)
        panel.set(xticks=[], yticks=[])
        panel.spines[:].set(visible=True, color=style.FAINT)
        panels.set_equal_aspect(panel)
        for index, axis in [(x, panel.xaxis)] * (y == last) + [(y, panel.yaxis)] * (x == 0):
            title = f"{data.method_name} axis {index + 1}"
            verdict = _format_verdict(data.verdicts, index + 1, 24)
            axis.set_label_text(f"{title}\n{verdict}", **style.PLAIN_TEXT)
            axis.label.set(size=8, color=_TEXT_COLOURS[data.verdicts["verdict"].iloc[index]])
    if color is not None and isinstance(colours, ColourMapping):
        colours.draw_guide(subplots[-1])
    panels.Footnote(subplots[last - 1], data.remarks, last=subplots[-1])
    return panels.get_figure(subplots[0])


@panels.plot_function
def scree(
    result: Plottable,
    diagnosis: Diagnosis | None = None,
    *,
    footnote: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Draw the size of each axis, marked with its verdict.

    Parameters
    ----------
    result : Ordination or Analysis
        An RC model, or an ordination with eigenvalues. Of an analysis, CA and PCA are drawn.
    diagnosis : Diagnosis, optional
        The verdicts on the axes of an ordination. An analysis has its own.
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
        If `result` has neither eigenvalues nor association parameters.
    """
    fits = verdicts.compute_scree(result, diagnosis)
    subplots = panels.create_grid(ax, 2.7, [(0, column) for column in range(len(fits))])
    for panel, (method, sizes, is_proportion, axis_verdicts) in zip(subplots, fits, strict=True):
        if sizes.empty:
            panels.draw_message(panel, f"{method.display_name} has no axes.")
            continue
        numbers = np.arange(1, len(sizes) + 1)
        bars = panel.bar(numbers, sizes, 0.72, color=style.GREY, linewidth=0)
        for bar, verdict in zip(bars, axis_verdicts, strict=False):
            bar.set(**_BAR_STYLES[verdict])
        panel.set(xlabel=f"{method.display_name} axis", xlim=(0.4, max(len(sizes), 3) + 0.6))
        panel.set_xticks(numbers[:: -(-len(numbers) // 12)])
        panel.set_ylabel("Association (phi)")
        if is_proportion:
            panel.set_ylabel(f"Proportion of total {method.inertia_name}")
            panel.yaxis.set_major_formatter(lambda proportion, _: f"{100 * proportion:g}%")
    if shown := [name for name in _BAR_STYLES if any(name in fit.verdicts for fit in fits)]:
        entries = [(Patch(linewidth=0, **_BAR_STYLES[name]), name) for name in shown]
        panels.draw_legend(subplots[-1], entries)
    return panels.get_figure(subplots[0])


def _format_verdict(axis_verdicts: pd.DataFrame, axis: int, line_length: int) -> str:
    verdict, description = (axis_verdicts[name][axis] for name in ("verdict", "description"))
    text = "noise" if verdict == "noise" else sanitize_label(description.split(", ")[0])
    text = text.replace("axis ", "axis\N{NO-BREAK SPACE}")
    return fill(text, line_length, max_lines=2, placeholder="…")


def _map_colours(analysis: Analysis, color: Variable, gradient: pd.Series) -> ColourMapping | str:
    if color is not None:
        return ColourMapping(get_plot_scores(analysis).get_variable(color).loc[gradient.index])
    return ColourMapping(gradient.rank()) if analysis.n_gradients else style.BLUE

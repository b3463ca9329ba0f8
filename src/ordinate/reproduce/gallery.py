"""The gallery of "Diabolic horseshoes"."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ordinate._formatting import format_count
from ordinate._typing import Array
from ordinate.engines.linalg import compute_ca_axes
from ordinate.methods.rc import rc
from ordinate.plot import style
from ordinate.reproduce.horseshoes import TWO_GRADIENTS, GalleryEntry
from ordinate.simulate import bivariate
from ordinate.theory import canonical_functions

_PANELS = (("ca", 2), ("ca", 3), ("rc", 2), ("rc", 3))
_SYMBOLS = {"ca": "\N{GREEK SMALL LETTER RHO}", "rc": "\N{GREEK SMALL LETTER PHI}"}
_BINNED: dict[str, Any] = {"color": style.INK, "linewidth": 0.9}
_UNCUT: dict[str, Any] = {"color": style.GREY, "linewidth": 0.9, "linestyle": "--"}


@style.apply_style()
def draw_gallery(entries: Sequence[GalleryEntry], title: str) -> Figure:
    """For each table, a row of panels: two further axes of CA and of RC against the base axis."""
    figure = style.create_figure(9, 0.8 + 1.65 * len(entries))
    grid = figure.subplots(len(entries), len(_PANELS), squeeze=False)
    for entry, panels in zip(entries, grid, strict=True):
        for (method, degree), panel in zip(_PANELS, panels, strict=True):
            _draw_pattern(panel, entry, method, degree)
        panels[0].annotate(
            entry.case.title + ("\nrotated" if entry.case.base else ""),
            (0, 0.5),
            (-42, 0),
            xycoords="axes fraction",
            textcoords="offset points",
            rotation=90,
            ha="right",
            va="center",
            multialignment="center",
            weight="bold",
            size=8.5,
        )
    legend: dict[str, dict[str, Any]] = {
        "CA row scores": {"color": style.METHOD_COLOURS["ca"], "marker": "o", "linestyle": ""},
        "RC row scores": {"color": style.METHOD_COLOURS["rc"], "marker": "o", "linestyle": ""},
        "orthonormal polynomial of the base axis": _BINNED,
        "canonical function before cutting": _UNCUT,
    }
    handles = [Line2D([], [], label=label, **line_style) for label, line_style in legend.items()]
    caption = (
        f"Above each panel: the vertical axis's singular value {_SYMBOLS['ca']} or association "
        f"{_SYMBOLS['rc']}, and its R² on a quadratic or cubic in the base axis."
    )
    figure.legend(handles=handles, loc="outside lower center", ncols=4, title=caption)
    figure.align_ylabels()
    figure.suptitle(title)
    return figure


def _draw_pattern(panel: Axes, entry: GalleryEntry, method: str, degree: int) -> None:
    pattern, name = entry.patterns[method], method.upper()
    axis, count = pattern.get_axis(degree), len(pattern.strengths)
    if axis is None:
        reason = f"No CA axis {degree}:\nexact with {format_count(count, 'axis', 'axes')}"
        if method == "rc":
            reason = f"RC({count + 1}) has no\nfinite estimate"
        panel.text(0.5, 0.5, reason, ha="center", va="center", color=style.GREY)
        panel.set(xticks=[], yticks=[])
        panel.spines[:].set_visible(False)
        return
    base, scores = pattern.scores[:, pattern.base], pattern.scores[:, axis]
    grid = np.linspace(base.min(), base.max(), 200)
    panel.plot(grid, pattern.fit_polynomial(degree)(grid), **_BINNED)
    panel.plot(base, scores, "o", color=style.METHOD_COLOURS[method], mec="white", mew=0.4, ms=5.5)
    panel.margins(0.07, 0.12)
    if method == "ca":
        panel.set(xlim=panel.get_xlim(), ylim=panel.get_ylim())
        case, edges = entry.case, np.asarray(entry.table.row_metadata)
        x = np.linspace(max(edges.min(), -20), min(edges.max(), 20), 1000)
        uncut = canonical_functions(case.distribution, x, **case.parameters).to_numpy()
        monotone = slice(len(x) // 2 if case.distribution == "cosine" else None)
        panel.plot(uncut[monotone, pattern.base], uncut[monotone, axis], zorder=1, **_UNCUT)
    x_label, y_label = (
        f"{_SYMBOLS[method]} = {pattern.strengths[k]:#.2g}" for k in (pattern.base, axis)
    )
    panel.set_title(f"{y_label},  R² = {pattern.compute_r_squared(degree):.3f}", size=8.5)
    panel.set_xlabel(f"{name} axis {pattern.base + 1} ({x_label})", size=8, labelpad=1)
    panel.set_ylabel(f"{name} axis {axis + 1}", size=8, labelpad=1)
    panel.locator_params(nbins=5, steps=[1, 2, 5], integer=True)


@style.apply_style()
def draw_cuts_figure(by_classes: pd.DataFrame) -> Figure:
    """How finer cuts lift the arch of a strong gradient above a second, real one."""
    figure = style.create_figure(9, 6.8)
    panels = figure.subplot_mosaic("aaa;...;bcd", height_ratios=(1, 0.02, 1.05))
    strong, weak = TWO_GRADIENTS
    curves = {
        "gradient1": ("gradient 1", strong, style.BLUE, "o-"),
        "gradient2": ("gradient 2", weak, style.GREEN, "o-"),
        "arch_of_gradient1": ("arch of gradient 1", strong**2, style.VERMILION, "s--"),
        "product_of_gradients": ("product of the two", strong * weak, style.PURPLE, "s--"),
    }
    top, last = panels["a"], by_classes.index[-1]
    for column, (label, limit, colour, line) in curves.items():
        top.plot(by_classes[column], line, color=colour, markersize=3.5, linewidth=1.2)
        text = f"{label} (limit {limit:.2f})"
        top.text(last + 0.4, by_classes[column].iloc[-1], text, color=colour, va="center")
    top.set(xlim=(2.5, last + 5.6), xticks=by_classes.index, ylabel="CA singular value")
    top.spines["bottom"].set_bounds(2.5, last)
    top.set_xlabel("Classes on each coordinate", x=0.4)
    swap = (by_classes["arch_of_gradient1"] > by_classes["gradient2"]).idxmax()
    top.set_title(f"a  From {swap} classes on, an artefact outranks the second gradient")

    coarse, fine = (bivariate("normal", rho=TWO_GRADIENTS, classes=count) for count in (4, 10))
    coarse_ca, fine_ca = (compute_ca_axes(table.values, 2).rows for table in (coarse, fine))
    fine_rc = rc(fine, 2).row_scores.to_numpy()
    _draw_grid(panels["b"], coarse_ca, "ca", "b  CA, 4 classes: both gradients")
    _draw_grid(panels["c"], fine_ca, "ca", "c  CA, 10 classes: a horseshoe")
    _draw_grid(panels["d"], fine_rc, "rc", "d  RC, 10 classes: both gradients")
    figure.suptitle(f"Two independent normal gradients, with correlations {strong} and {weak}")
    figure.supxlabel(
        "Points are rows of the table, and lines join neighbouring classes. In c, ten rows share "
        "each point."
    )
    return figure


def _draw_grid(panel: Axes, scores: Array, method: str, title: str) -> None:
    """Rows that are the cells of a square grid, joined along both of its directions."""
    side = round(np.sqrt(len(scores)))
    x, y = (scores / scores.std(axis=0)).T.reshape(2, side, side)
    y = y * np.sign(y[0, 0])  # horseshoes open upwards
    panel.plot(x, y, x.T, y.T, color=style.FAINT, linewidth=0.9)
    panel.plot(x, y, "o", color=style.METHOD_COLOURS[method], markersize=3.5)
    panel.set(xlim=(-2.2, 2.2), ylim=(-2.2, 2.2), aspect=1, xlabel="Axis 1", ylabel="Axis 2")
    panel.locator_params(nbins=5, integer=True)
    panel.set_title(title)

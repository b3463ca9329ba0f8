"""The association in cross-classifications, with its uncertainty."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from ordinate.methods.posthoc.ellipses import ConfidenceEllipses
from ordinate.methods.rc import AssociationErrors, AssociationFit
from ordinate.plot import panels, style
from ordinate.plot.data.associations import compute_layer_strengths
from ordinate.plot.data.scores import check_result_type
from ordinate.plot.ordination import biplot


@panels.plot_function
def layer_association(
    fit: AssociationFit,
    *,
    level: float = 0.95,
    errors: AssociationErrors | None = None,
    sort: bool = False,
    footnote: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Draw the strength of association in each layer, with confidence intervals.

    Parameters
    ----------
    fit : AssociationFit
        The result of `unidiff`, or of `rc` or `loglinear` with layers.
    level : float, default 0.95
    errors : AssociationErrors, optional
        The result of `fit.standard_errors`. By default, the asymptotic ones.
    sort : bool, default False
        Put the strongest layer first.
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
        If `fit` has no measure of association.
    """
    data = compute_layer_strengths(fit, level, errors, sort)
    indices = np.arange(len(data.labels))
    ax = panels.create_panel(ax, 1.3 + 0.27 * len(indices))
    ax.axvline(0, color=style.PALE, linewidth=0.7, zorder=1)
    if data.intervals is not None:
        ax.hlines(indices, *data.intervals.T, color=style.BLUE)
    ax.plot(data.estimates, indices, "o", color=style.BLUE, mec="white", ms=7)
    ax.set_yticks(indices, data.labels, **style.PLAIN_TEXT)
    ax.set(xlabel=data.axis_title, ylim=(len(indices) - 0.4, -0.6))
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    panels.Footnote(ax, data.remarks)
    return panels.get_figure(ax)


@panels.plot_function
def ellipses(
    result: ConfidenceEllipses, *, footnote: bool = True, ax: Axes | None = None
) -> Figure:
    """Draw the biplot of a CA or RC fit, with a confidence ellipse around each point.

    Parameters
    ----------
    result : ConfidenceEllipses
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
        If `result` is not the result of `confidence_ellipses`.
    """
    check_result_type(result, ConfidenceEllipses, "od.confidence_ellipses(fit)")
    ax = panels.create_panel(ax, 4.8)
    for frame, colour in ((result.rows, style.BLUE), (result.columns, style.VERMILION)):
        for x, y, major, minor, angle in frame.to_numpy():
            shape = Ellipse((x, y), 2 * major, 2 * minor, angle=angle, linewidth=0.7, zorder=1)
            shape.set(facecolor=(colour, 0.08), edgecolor=(colour, 0.6))
            ax.add_patch(shape)
    ax.set_title(f"{100 * result.level:g}% bootstrap ellipses")
    return biplot(result.fit, axes=result.axes, scaling=result.scaling, footnote=footnote, ax=ax)

"""Figures of ordinations of distances."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ordinate.methods.distance.nmds import NMDSFit
from ordinate.plot import panels, style
from ordinate.plot.data.shepard import compute_shepard
from ordinate.plot.scatter import draw_scatter


@panels.plot_function
def shepard(result: NMDSFit, *, ax: Axes | None = None) -> Figure:
    """Draw each pair's distance in an NMDS against its observed dissimilarity.

    The scatter about the line is the stress. A few long steps show a degenerate solution.

    Parameters
    ----------
    result : NMDSFit
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    Figure

    Raises
    ------
    TableError
        If `result` does not come from `ordinate.nmds`.
    """
    data = compute_shepard(result)
    ax = panels.create_panel(ax, 4)
    draw_scatter(ax, data.points, size=4.5)
    ax.step(*data.steps.T, where="post", color=style.VERMILION, linewidth=1.4, zorder=4)
    ax.set(xlabel=data.x_title, ylabel="Distance in the ordination")
    panels.Footnote(ax, data.remarks)
    return panels.get_figure(ax)

"""The Venn diagram of a variation partition."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ordinate.methods.constrained import VariationPartition
from ordinate.plot import panels, style
from ordinate.plot.data.partition import compute_partition
from ordinate.plot.data.text import truncate_label


@panels.plot_function
def partition(result: VariationPartition, *, ax: Axes | None = None) -> Figure:
    """Draw the adjusted R2 that each set of predictors explains alone, and with the others.

    Parameters
    ----------
    result : VariationPartition
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    Figure

    Raises
    ------
    TableError
        If `result` does not come from `ordinate.partition_variation`.
    """
    outlines, names, fractions, remarks = compute_partition(result)
    ax = panels.create_panel(ax, 3.3 if len(names) == 2 else 4.3, 5)
    centred: dict[str, Any] = {"ha": "center", "va": "center"} | style.PLAIN_TEXT
    for outline, (name, (x, y)), colour in zip(
        outlines, names.iterrows(), style.PALETTE, strict=False
    ):
        ax.fill(*outline.T, color=colour, alpha=0.13, linewidth=0)
        ax.plot(*outline.T, color=colour, linewidth=1)
        ax.text(x, y, truncate_label(name, 20), color=colour, weight="bold", size=9, **centred)
    for x, y, text in fractions.itertuples(index=False):
        ax.text(x, y, text, color=style.INK, size=8 if len(names) == 4 else 10, **centred)
    ax.update_datalim(names.to_numpy())
    ax.set(xticks=[], yticks=[], aspect="equal", frame_on=False)
    panels.Footnote(ax, remarks)
    return panels.get_figure(ax)

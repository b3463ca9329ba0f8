"""Read back what a figure shows."""

import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg

from ordinate.plot.labels import LabelLayer
from ordinate.plot.panels import Footnote
from ordinate.plot.scatter import Tooltips


def render_figure(figure):
    """Draw `figure` outside the package style, as a user's window does."""
    FigureCanvasAgg(figure).draw()
    return figure


def get_labels(figure):
    """Return the visible point labels."""
    texts = (text for layer in figure.findobj(LabelLayer) for text in layer.get_children())
    return [text for text in texts if text.get_visible()]


def get_footnote(figure):
    return " ".join(" ".join(note.get_text() for note in figure.findobj(Footnote)).split())


def get_points(figure):
    """Return the x and y of each point of a figure or panel, indexed by label."""
    return pd.concat(
        [pd.DataFrame(group.points, group.labels) for group in figure.findobj(Tooltips)]
    )

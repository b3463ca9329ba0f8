"""The style that all figures share.

Draw inside `with apply_style():`, or in a function decorated with `@apply_style()`, which leaves
the user's own matplotlib settings as they were. `create_figure` needs no display and no pyplot, so
nothing has to be closed afterwards.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

# Okabe and Ito's colours stay apart under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, YELLOW = "#CC79A7", "#56B4E9", "#F0E442"
RUST = "#A84400"  # vermilion, dark enough for text
INK, GREY, PALE, FAINT = "#222222", "#707070", "#B0B0B0", "#D4D4D4"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK, YELLOW)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")  # so that groups differ in grey print too
SEQUENTIAL = "viridis"
CYCLIC = LinearSegmentedColormap.from_list("cyclic", [BLUE, GREEN, ORANGE, VERMILION, PURPLE, BLUE])
METHOD_COLOURS = {"ca": BLUE, "pca": VERMILION, "unimodal": GREEN, "rc": ORANGE, "dca": PURPLE}
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # also without the style
WIDTH = 6.0  # inches: the text width of a page

# DejaVu Sans ships with matplotlib, so figures look alike everywhere. It lacks the scripts of Asia.
_ASIAN_FONTS = {
    *("Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai", "WenQuanYi Zen Hei"),
    *("Arial Unicode MS", "Leelawadee UI", "Malgun Gothic", "Microsoft YaHei", "Nirmala UI"),
}

STYLE: dict[Any, Any] = {
    "axes.edgecolor": GREY,
    "axes.facecolor": "white",
    "axes.grid": False,
    "axes.labelcolor": INK,
    "axes.labelsize": 9,
    "axes.linewidth": 0.7,
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.07,
    "figure.facecolor": "white",
    "figure.labelsize": 9,
    "figure.titlesize": 11,
    "font.family": ["DejaVu Sans", *sorted(_ASIAN_FONTS & {*get_font_names()}), "sans-serif"],
    "font.sans-serif": ["DejaVu Sans", "Verdana"],  # of one width, for viewers of an SVG
    "font.size": 9,
    "image.cmap": SEQUENTIAL,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "savefig.dpi": 200,
    "savefig.facecolor": "white",
    "svg.fonttype": "none",
    "svg.hashsalt": "ordinate",  # the same figure gives the same file
    "svg.image_inline": True,
    "text.color": INK,
    "text.parse_math": False,  # a user's label with dollar signs is text
    "text.usetex": False,
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.labelsize": 8 for axis in "xy"},
    **{f"{axis}tick.major.size": 3 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.7 for axis in "xy"},
}


@contextmanager
def apply_style() -> Iterator[None]:
    """Apply the style for the duration of a `with` block or a decorated call."""
    with rc_context(STYLE):
        yield


class StyledFigure(Figure):
    """A figure that is saved in the style, and shows itself in a notebook without pyplot."""

    def savefig(self, *args: Any, **options: Any) -> None:
        with apply_style():
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := BytesIO(), format="png", dpi=120)
        return buffer.getvalue()


def create_figure(width: float = WIDTH, height: float = 4.5) -> Figure:
    """Return an empty figure of `width` by `height` inches, with constrained layout."""
    return StyledFigure(figsize=(width, height), layout="constrained")


def save_figure(figure: Figure, path: Path) -> Path:
    """Write `figure` in the format of the suffix of `path`, and return `path`."""
    figure.savefig(path)
    return path

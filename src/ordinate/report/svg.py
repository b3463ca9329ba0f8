"""A figure as SVG that is valid as a file or inline in HTML, with tooltips on its points."""

import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.plot.data.text import truncate_label
from ordinate.plot.scatter import Tooltips
from ordinate.plot.style import apply_style

_SVG, _XLINK = "http://www.w3.org/2000/svg", "http://www.w3.org/1999/xlink"
_DOTS_PER_INCH = (170, 110, 70, 45)  # of rasterized scatter plots
_DRAWING_BYTES, _TOOLTIP_BYTES = 250_000, 80_000
_MERGE_DISTANCE = 2.0  # in points; closer markers share a tooltip


def render_svg(figure: Figure, name: str) -> str:
    """Return `figure` as SVG whose ids start with `name`, so that figures can share a page."""
    for resolution in _DOTS_PER_INCH:
        if len(drawing := _draw_svg(figure, resolution)) <= _DRAWING_BYTES:
            break
    root = fromstring(drawing)
    root[:] = [child for child in root if child.tag != f"{{{_SVG}}}metadata"]
    for element in root.iter():
        _normalize_element(element, name)
    root.attrib |= {"xmlns": _SVG, "xmlns:xlink": _XLINK}
    root.append(_make_tooltip_layer(figure))
    return tostring(root, "unicode")


def render_image(figure: Figure, max_bytes: int) -> str:
    """Return `figure` as an HTML image, at the highest resolution that fits in `max_bytes`."""
    for resolution in _DOTS_PER_INCH:
        with _ignore_missing_glyphs():
            figure.savefig(image := BytesIO(), format="webp", dpi=resolution)
        if len(data := b64encode(image.getvalue()).decode()) <= max_bytes:
            break
    return f'<img alt="" src="data:image/webp;base64,{data}">'


@contextmanager
def _ignore_missing_glyphs() -> Iterator[None]:
    """In SVG, text stays text, so the reader's own fonts supply them."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _draw_svg(figure: Figure, resolution: int) -> bytes:
    figure.set_dpi(resolution)
    canvas: Any = FigureCanvasSVG(figure)
    with apply_style(), _ignore_missing_glyphs():
        canvas.print_svg(drawing := BytesIO())  # savefig would draw it twice
    return drawing.getvalue()


def _normalize_element(element: Element, prefix: str) -> None:
    """Prefix ids, and strip namespaces, since HTML supports only the default one and xlink."""
    element.tag, element.tail = element.tag.removeprefix(f"{{{_SVG}}}"), None
    attributes = element.attrib
    if (element_id := attributes.pop("id", None)) and element.tag != "g":
        attributes["id"] = f"{prefix}-{element_id}"
    if target := attributes.pop(f"{{{_XLINK}}}href", None):
        attributes["xlink:href"] = target.replace("#", f"#{prefix}-")
    for key in attributes.keys() & {"clip-path", "style"}:
        attributes[key] = attributes[key].replace("url(#", f"url(#{prefix}-")


def _make_tooltip_layer(figure: Figure) -> Element:
    """Put an invisible circle with a title over each point, up to `_TOOLTIP_BYTES`."""
    layer = Element("g", {"class": "names", "fill": "none", "pointer-events": "all"})
    groups = [group for group in figure.findobj(Tooltips) if len(group.points)]
    total = sum(len(group.points) for group in groups)
    for group in groups:
        budget = _TOOLTIP_BYTES * (0.5 * len(group.points) / total + 0.5 / len(groups))
        fractions = (group.get_transform() - figure.transFigure).transform(group.points)
        points = (fractions * (1, -1) + (0, 1)) * figure.get_size_inches() * 72
        for members in _group_points(points):
            text = format_list([truncate_label(label, 90) for label in group.labels[members[:4]]])
            text += f", and {len(members) - 4:,} more" * (len(members) > 4)
            if (budget := budget - 60 - len(text.encode()) - 4 * sum(map(text.count, "<>&"))) < 0:
                break
            x, y = points[members[0]]
            circle = SubElement(layer, "circle", cx=f"{x:.1f}", cy=f"{y:.1f}", r="3.5")
            SubElement(circle, "title").text = text
    return layer


def _group_points(points: Array) -> list[Array]:
    """Group the indices of coincident points, with those in sparse regions first."""
    cells = np.round(points / _MERGE_DISTANCE) @ (1, 1e5)
    regions = np.round(points / (8 * _MERGE_DISTANCE)) @ (1, 1e5)
    _, region, sizes = np.unique(regions, return_inverse=True, return_counts=True)
    order = np.lexsort((cells, sizes[region]))
    return np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)

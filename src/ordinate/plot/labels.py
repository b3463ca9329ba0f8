"""Point labels that avoid each other and the points.

The layout is computed on every draw, so it survives resizing and zooming. Boxes are
(left, bottom, right, top), in typographic points.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.text import Text
from matplotlib.transforms import IdentityTransform
from matplotlib.typing import ColorType

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.plot.data.text import truncate_label
from ordinate.plot.panels import Footnote

MAX_OBSTACLES = 400  # labels cover a larger set of points instead of avoiding it
_MARKER_RADIUS = 2.6
_NEAR_GAPS = (4.5, 11, 17, 24, 32, 42, 54, 68)  # from point to label; the first has no leader line
_FAR_GAPS = (85, 105, 130, 170, 220)  # for required labels only
_CLEARANCE = 2.5  # a label nearer than this to another marker would seem to name it
_ANGLES = np.radians(np.add.outer([0, 90, 35, -35, 15, -15, 55, -55, 72, -72], [0, 180]).ravel())
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_BACKGROUND = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.6}


class LabelLayer(Artist):
    """The labels of panel `ax`, and a footnote of `remarks` that also counts hidden labels."""

    zorder = 6

    def __init__(self, ax: Axes, remarks: Sequence[str] = ()) -> None:
        super().__init__()
        self._ax, self._remarks, self._footnote = ax, list(remarks), Footnote(ax, remarks)
        self._labels: list[tuple[Text, Array, str, bool]] = []  # text, point, kind, is required
        self._obstacles, self._is_dense = [np.empty((0, 2))], False
        self._totals: dict[str, int] = {}
        self.set_in_layout(False)
        ax.add_artist(self)

    def avoid_points(self, points: Array) -> None:
        """Keep labels off `points` (n, 2)."""
        if len(points) > MAX_OBSTACLES:
            self._is_dense = True
        else:
            self._obstacles.append(points)

    def avoid_segments(self, starts: Array, ends: Array) -> None:
        """Keep labels off the segments from `starts` to `ends`, both (n, 2)."""
        self._obstacles.append(np.linspace(starts, ends, 40, axis=1).reshape(-1, 2))

    def add_labels(
        self, points: Array, labels: Iterable[object], kind: str, required: bool, **options: Any
    ) -> None:
        """Label `points` (n, 2). Required labels are laid out first, then the others in order."""
        options.setdefault("size", 7.5)
        for point, label in zip(points, labels, strict=True):
            text = Text(text=truncate_label(label), ha="center", va="center", **options)
            text.set(figure=self._ax.figure, transform=IdentityTransform())
            self._labels.append((text, point, kind, required))
        self._obstacles.append(points)

    def add_remark(self, remark: str) -> None:
        """Append a sentence to the footnote."""
        self._remarks.append(remark)

    def set_total(self, kind: str, total: int) -> None:
        """Report in the footnote how many of the `total` labels of `kind` are hidden."""
        self._totals[kind] = total
        # A provisional count reserves space in the figure's layout.
        self._update_footnote(Counter({kind: total // 2 for kind, total in self._totals.items()}))

    def get_children(self) -> list[Artist]:
        return [text for text, *_ in self._labels]

    def draw(self, renderer: RendererBase) -> None:
        if not self.get_visible():
            return
        unit, to_pixels = np.asarray(renderer.points_to_pixels(1.0)), self._ax.transData.transform
        frame = np.array(self._ax.bbox.extents) / unit
        layout = _LabelLayout(frame, to_pixels(np.concatenate(self._obstacles)) / unit)
        shown_counts, line_colours = Counter[str](), list[ColorType]()
        for text, point, kind, required in sorted(self._labels, key=lambda label: not label[3]):
            font = text.get_fontproperties()
            width = renderer.get_text_width_height_descent(text.get_text(), font, False)[0]
            size = np.array([width / unit + 2, 1.2 * font.get_size()])
            centre = layout.allocate_box(to_pixels(point) / unit, size, required)
            text.set_visible(centre is not None)
            if centre is not None:
                text.set(position=centre * unit, bbox=_BACKGROUND if self._is_dense else None)
                shown_counts[kind] += 1
                line_colours += [text.get_color()] * (len(layout.leader_lines) - len(line_colours))
        segments = [segment * unit for segment in layout.leader_lines]
        lines = LineCollection(segments, colors=line_colours, linewidths=0.35, alpha=0.7)
        lines.set(figure=self._ax.figure, transform=IdentityTransform())
        for artist in (lines, *self.get_children()):
            artist.draw(renderer)
        self._update_footnote(shown_counts)

    def _update_footnote(self, shown_counts: Counter[str]) -> None:
        hidden = [
            f"{total - shown_counts[kind]:,} of " * bool(shown_counts[kind]) + f"{total:,} {kind}"
            for kind, total in self._totals.items()
            if shown_counts[kind] < total
        ]
        remark = f"Labels hidden: {format_list(hidden)}." * bool(hidden)
        self._footnote.set_remarks([*self._remarks, remark])


class _LabelLayout:
    """The boxes allocated so far within a frame."""

    def __init__(self, frame: Array, points: Array) -> None:
        self.frame, self.points = frame, np.unique(points, axis=0)
        self.line_boxes = np.empty((0, 4))
        self.allocated = np.empty((0, 4))
        self.leader_lines: list[Array] = []

    def allocate_box(self, point: Array, size: Array, required: bool) -> Array | None:
        """Return the centre of the nearest free box. A required one may be far or cover points."""
        if (point < self.frame[:2]).any() or (point > self.frame[2:]).any():
            return None
        boxes, lines, costs = self._rate_candidates(point, size, _NEAR_GAPS[:2], required)
        if costs.min() > _NEAR_GAPS[2]:  # a farther box may cost less
            gaps = _NEAR_GAPS + _FAR_GAPS * required
            boxes, lines, costs = self._rate_candidates(point, size, gaps, required)
        if np.isinf(costs[best := costs.argmin()]):
            return None
        self.allocated = np.vstack([self.allocated, boxes[best]])
        if np.linalg.norm(lines[best, -1] - point) > _NEAR_GAPS[0] + 1:
            self.leader_lines.append(lines[best, [0, -1]])
            self.line_boxes = np.vstack([self.line_boxes, _make_boxes(lines[best], 0.5)])
        return np.asarray((boxes[best, :2] + boxes[best, 2:]) / 2)

    def _rate_candidates(
        self, point: Array, size: Array, distances: Sequence[float], required: bool
    ) -> tuple[Array, Array, Array]:
        """Return the box, the leader line and the cost of each direction at each distance."""
        gaps = np.repeat(distances, len(_DIRECTIONS))
        directions = np.resize(_DIRECTIONS, (len(gaps), 2))
        starts, ends = point + _MARKER_RADIUS * directions, point + gaps[:, None] * directions
        boxes = _make_boxes(ends + size / 2 * np.clip(2 * directions, -1, 1), size / 2)
        lines, has_line = np.linspace(starts, ends, 14, axis=1), gaps > _NEAR_GAPS[0]
        offsets = abs(self.points - point).max(axis=1)
        others = self.points[(offsets > 0.5) & (offsets < gaps.max() + size.max() + 10)]
        covered = _count_overlaps(boxes, _make_boxes(others, _MARKER_RADIUS))
        covered += _count_overlaps(boxes, self.line_boxes)
        adjacent = _count_overlaps(boxes, _make_boxes(others, _MARKER_RADIUS + _CLEARANCE)) > 0
        crosses = _count_overlaps(_make_boxes(lines, 0.3), self.allocated).any(axis=1) & has_line
        is_inside = (boxes[:, :2] >= self.frame[:2]) & (boxes[:, 2:] <= self.frame[2:])
        is_free = is_inside.all(axis=1) & (_count_overlaps(boxes, self.allocated) == 0)
        is_free &= (has_line | ~adjacent) & (required | ((covered == 0) & ~crosses))
        costs = gaps + 10 * adjacent + 60 * np.sqrt(covered) + 60 * crosses
        return boxes, lines, np.where(is_free, costs, np.inf)


def _make_boxes(centres: Array, half_size: Array | float) -> Array:
    return np.concatenate([centres - half_size, centres + half_size], axis=-1)


def _count_overlaps(boxes: Array, others: Array) -> Array:
    left, bottom, right, top = np.moveaxis(boxes, -1, 0)[..., None]
    overlaps_x = (left < others[:, 2]) & (right > others[:, 0])
    return np.asarray((overlaps_x & (bottom < others[:, 3]) & (top > others[:, 1])).sum(axis=-1))

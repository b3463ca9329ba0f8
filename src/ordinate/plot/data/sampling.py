"""Seeded samples of points that are too many to draw."""

import numpy as np

from ordinate._typing import Array

MAX_POINTS = 100_000  # more would only overplot
MAX_PANEL_ROWS = 10_000  # in a small panel
DENSE_POINT_COUNT = 1_000  # a larger scatter is shuffled, and rasterized within a PDF or SVG


def sample_indices(count: int, max_count: int) -> Array:
    """Return up to `max_count` of `count` indices; many are shuffled, so no group hides another."""
    if count <= min(max_count, DENSE_POINT_COUNT):
        return np.arange(count)
    return np.random.default_rng(0).choice(count, min(count, max_count), replace=False)


def describe_sample(count: int, noun: str, max_count: int = MAX_POINTS) -> list[str]:
    """Return a remark if only `max_count` of the `count` items are drawn, else an empty list."""
    remark = f"A seeded sample of {max_count:,} of the {count:,} {noun} is drawn."
    return [remark] * (count > max_count)

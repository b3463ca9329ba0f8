"""Which tables are cross-classifications, and how many individuals they are taken to hold."""

import numpy as np
from scipy.special import chdtri

from ordinate.data import Table
from ordinate.data.cells import is_integer_valued
from ordinate.data.sample_size import UNKNOWN_SAMPLE_SIZE, get_effective_sample_size
from ordinate.diagnosis import settings
from ordinate.engines.linalg import build_ca_space
from ordinate.notes import Note
from ordinate.parallel.chunks import to_dense

ASSUMED_ROW_SIZE = 100  # as if each row were in percent
EXACT_SIZE = 1e6  # for probabilities with no noise
_BOUND_SIGNIFICANCE = 1e-4


def is_cross_classification(table: Table) -> bool:
    """Whether `table` is tiny; or is full, and small or almost free of noise."""
    (n, m), cells = table.shape, to_dense(table.values)
    if min(n, m) < 3 or ((n < 6 or m < 4) and max(n, m) <= settings.MAX_NARROW_TABLE_CLASSES):
        return True
    is_full = np.mean(cells == 0) <= 0.1
    if np.median(cells) < 5 and not (is_full and not is_integer_valued(cells)):
        return False
    if max(n, m) <= settings.MAX_CLASSES and is_full:
        return True
    axes = build_ca_space(cells).axes(min(min(n, m) // 3, settings.MAX_SPECTRUM_AXES))
    return bool(axes.singular @ axes.singular >= 0.97 * axes.total_inertia)


def is_sample_size_known(table: Table) -> bool:
    return get_effective_sample_size(table) is not None


def estimate_sample_size(table: Table) -> float:
    """Return the effective sample size, or one that does not depend on the unit of the cells.

    That is `ASSUMED_ROW_SIZE` for each row, or more if the table has too little noise for so few:
    N times the inertia beyond k axes is at least about chi-square, which bounds N from below.
    """
    if (size := get_effective_sample_size(table)) is not None:
        return size
    cells = to_dense(table.values)
    for image in (cells.T, cells[::-1, ::-1]):  # noise would break an exact symmetry
        if image.shape == cells.shape and np.allclose(image, cells, rtol=1e-7, atol=0):
            return EXACT_SIZE
    (n, m), axes = table.shape, build_ca_space(table.values).axes(settings.MAX_SPECTRUM_AXES)
    removed = np.arange(1, min(n - 2, m - 2, len(axes.singular), settings.MAX_SPECTRUM_AXES) + 1)
    residuals = axes.total_inertia - np.cumsum(axes.singular**2)[removed - 1]
    quantiles = chdtri((n - 1 - removed) * (m - 1 - removed), 1 - _BOUND_SIGNIFICANCE)
    bound = (quantiles / residuals.clip(1e-30)).max(initial=0)
    return float(max(ASSUMED_ROW_SIZE * n, min(bound, EXACT_SIZE)))


def has_noise_floor(table: Table) -> bool:
    """Whether the table has enough cells and axes to estimate its own level of noise."""
    n, m = table.shape
    return min(n, m) >= 5 and (n - 1) * (m - 1) >= 24


def describe_assumptions(table: Table, gradient_count: int) -> tuple[str, ...]:
    if not is_sample_size_known(table):
        text = (
            "The cells are not integers, so they do not give the number of individuals, and there "
            f"are no p-values. The verdict assumes {estimate_sample_size(table):,.0f}. Give the "
            "counts, or sample_size=."
        )
        return (Note(text, UNKNOWN_SAMPLE_SIZE.code),)
    if table.sample_size is not None:
        return ()
    return (
        "So small a table cannot show its own noise, so the counts were taken to be of independent "
        "individuals, as in a survey. If they are overdispersed, as in most field samples, noise "
        "may pass for a gradient.",
    ) * bool(gradient_count and not has_noise_floor(table))

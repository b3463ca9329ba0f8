"""The Tracy-Widom law of the largest root of a real Wishart matrix."""

import numpy as np
from scipy.special import gammaincc

MEAN, SD, _GAMMA_SHAPE = -1.2065, 1.268, 46.446


def scale_largest_root(root: float, row_count: int, column_count: int) -> float:
    """Centre and scale the largest `root` of X'X, where X has standard normal cells."""
    sizes = np.sqrt(np.array([row_count, column_count]) - 0.5)
    return float((root - sizes.sum() ** 2) / (sizes.sum() * (1 / sizes).sum() ** (1 / 3)))


def compute_tracy_widom_p_value(z: float) -> float:
    """Return the upper tail at `z` SDs above the mean, by a gamma approximation."""
    return float(gammaincc(_GAMMA_SHAPE, max(_GAMMA_SHAPE + z * _GAMMA_SHAPE**0.5, 0)))

"""Reference values against which a model's fitted values and residuals are checked."""

import numpy as np
from scipy.special import ndtri

from ordinate._typing import Array


def compute_calibration(fitted: Array, observed: Array) -> tuple[Array, Array]:
    """Bin binary outcomes `observed` (n,) by tenths of their `fitted` (n,) probability.

    Returns
    -------
    means : array of shape (n_bins, 2)
        The mean fitted probability and the observed proportion in each non-empty bin.
    intervals : array of shape (2, n_bins)
        The 95% normal interval of that proportion under the model.
    """
    bins = np.unique(np.floor(10 * fitted.clip(0, 0.999)), return_inverse=True)[1]
    sizes = np.bincount(bins)
    expected, actual = (np.bincount(bins, values) / sizes for values in (fitted, observed))
    margins = 1.96 * np.sqrt(expected * (1 - expected) / sizes)
    return np.c_[expected, actual], np.clip([expected - margins, expected + margins], 0, 1)


def compute_normal_quantiles(values: Array) -> Array:
    """Return the normal Q-Q points of `values` (n,): theoretical, then sample quantiles, (n, 2)."""
    return np.column_stack([ndtri((np.arange(len(values)) + 0.5) / len(values)), np.sort(values)])

"""The rigid model: equal tolerances and free row effects, which is RC on cube roots of the cells.

It cannot wind one gradient through several, so its positions hardly depend on the start.
"""

from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.joint.screening import run_batched_starts
from ordinate.engines.quasi import settings
from ordinate.engines.quasi.decomposition import compute_ca_scores
from ordinate.engines.statistics.regression import standardize
from ordinate.parallel.chunks import limit_blas_threads


class BilinearFit(NamedTuple):
    """A row's log means are `intercepts` + `slopes` @ x + a constant, where x has covariance I."""

    intercepts: Array  # (m,)
    slopes: Array  # (m, d)


@limit_blas_threads()
def fit_bilinear(cells: Array, dimension: int) -> BilinearFit:
    """Fit `dimension` gradients to `cells` (n, m), by alternating steps from the axes of CA."""
    roots = np.cbrt(cells / (cells.max() or 1), dtype=np.float32)
    roots *= np.count_nonzero(roots) / (roots.sum() or 1)
    baseline, axes = compute_ca_scores(roots[None], np.ones_like(roots)[None], dimension + 1)
    axes = np.insert(standardize(axes[0].astype(float)).clip(-3, 3), 0, 0, axis=1)
    starts = [axes[:, :-1], np.delete(axes, 2, axis=1)][:dimension]  # the second skips an arch
    ridge = settings.BILINEAR_DISPERSION * (np.arange(dimension + 1) > 0)
    rows, columns = run_batched_starts(
        roots, baseline[0], ridge, np.array(starts), settings.BILINEAR_ITERATIONS
    )[0]
    centre, slopes = rows[:, 1:].mean(axis=0), columns[:, 1:]
    deviations = rows[:, 1:] - centre
    variances, rotation = np.linalg.eigh(deviations.T @ deviations / len(rows))
    sds = np.sqrt(variances.clip(1e-12))
    intercepts = np.log(baseline[0].sum(axis=0)) + columns[:, 0] + slopes @ centre
    return BilinearFit(intercepts, slopes @ rotation * sds)

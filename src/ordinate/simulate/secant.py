"""The generalised hyperbolic secant distribution, the one Meixner class that SciPy lacks."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, loggamma

from ordinate._typing import Array


class Secant:
    """Density 2^(t-2) |Gamma((t + i w) / 2)|^2 / (pi Gamma(t)), with mean 0 and variance t.

    The methods are named as in scipy.stats. They interpolate the log of the lower tail, which
    keeps small probabilities accurate; the upper tail is its mirror image.
    """

    def __init__(self, t: float) -> None:
        from scipy.interpolate import CubicHermiteSpline

        def compute_density(w: Array) -> Array:
            constant = (t - 2) * np.log(2) - np.log(np.pi) - gammaln(t)
            return np.asarray(np.exp(constant + 2 * loggamma((t + 1j * w) / 2).real))

        peak_width, max_abs_w = min(t, np.sqrt(t)), 60 + 15 * np.sqrt(t)
        grid = peak_width * np.sinh(np.linspace(-np.arcsinh(max_abs_w / peak_width), 0, 2000))
        nodes, weights = np.polynomial.legendre.leggauss(4)
        half = np.diff(grid) / 2
        tail = np.cumsum(
            half * (compute_density(grid[1:, None] + half[:, None] * (nodes - 1)) @ weights)
        )
        self._grid, self._log_tail = grid[1:], np.log(0.5 * tail / tail[-1])
        slope = compute_density(self._grid) / tail
        self._forward = CubicHermiteSpline(self._grid, self._log_tail, slope)
        self._inverse = CubicHermiteSpline(self._log_tail, self._grid, 1 / slope)

    def cdf(self, w: ArrayLike) -> Array:
        w = np.asarray(w)
        tail = np.exp(self._forward(np.maximum(-abs(w), self._grid[0]))) * np.isfinite(w)
        return np.asarray(np.where(w < 0, tail, 1 - tail))

    def sf(self, w: ArrayLike) -> Array:
        return self.cdf(-np.asarray(w))

    def ppf(self, p: ArrayLike) -> Array:
        p = np.asarray(p)
        tail = np.maximum(np.minimum(p, 1 - p), np.exp(self._log_tail[0]))
        return np.asarray(np.sign(0.5 - p) * self._inverse(np.log(tail)))

    def isf(self, p: ArrayLike) -> Array:
        return -self.ppf(p)

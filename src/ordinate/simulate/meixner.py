"""Pairs with a part in common: X = W1 + W2 and Y = W2 + W3, all three in one Meixner class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ordinate._typing import Array
from ordinate.simulate.secant import Secant

DISCRETE_CLASSES = ("poisson", "negative_binomial", "binomial")
MEIXNER_CLASSES = ("normal", "gamma", "hyperbolic_secant", *DISCRETE_CLASSES)


@dataclass(frozen=True)
class Meixner:
    """`t` holds the additive parameters of W1, W2 and W3. With `sign` -1, Y is reflected.

    Here and in `Lancaster`, `side` is 0 for X and 1 for Y, and class i is (edges[i], edges[i + 1]].
    """

    name: str
    t: tuple[float, float, float]
    p: float = 0.5
    sign: int = 1

    def get_margin_size(self, side: int) -> float:
        """The additive parameter of a margin."""
        return self.t[1] + self.t[2 * side]

    def get_support(self, side: int) -> tuple[float, float]:
        """The outer edges of the first and the last class."""
        if self.name in DISCRETE_CLASSES:
            return -1, self.get_margin_size(side) if self.name == "binomial" else np.inf
        return 0 if self.name == "gamma" else -np.inf, np.inf

    def compute_quantile_cuts(self, side: int, classes: int | None) -> Array:
        """Cuts for classes of equal probability, or for single counts where those cover it."""
        classes = classes or int(min(10, np.ptp(self.get_support(side))))
        margin = self._make_distribution(self.get_margin_size(side))
        quantiles: Array = margin.ppf(np.arange(1, classes) / classes)
        if self.name not in DISCRETE_CLASSES:
            return quantiles
        steps = np.arange(classes - 1.0)
        if quantiles[-1] <= steps[-1]:
            return steps
        # Quantiles of counts can coincide, so move them apart.
        shifts = np.maximum.accumulate(quantiles - steps)
        return np.asarray(steps + np.minimum(shifts, self.get_support(side)[1] - classes + 1))

    def compute_probabilities(self, x_edges: Array, y_edges: Array) -> Array:
        """The probability of each cell. Given W2, X and Y are independent."""
        y_edges = (self.sign * y_edges)[:: self.sign]
        first, third = self._make_distribution(self.t[0]), self._make_distribution(self.t[2])
        # The integrand has kinks where W2 meets an edge, and is steepest where W2 plus the median
        # of the other part does.
        breaks = [x_edges, y_edges, x_edges - first.ppf(0.5), y_edges - third.ppf(0.5)]
        common, weights = self._build_common_quadrature(np.concatenate(breaks))
        x_probabilities = _compute_class_probabilities(first, x_edges[:, None] - common)
        y_probabilities = _compute_class_probabilities(third, y_edges[:, None] - common)
        return np.asarray((x_probabilities * weights) @ y_probabilities[:: self.sign].T)

    def _build_common_quadrature(self, breaks: Array) -> tuple[Array, Array]:
        """Nodes and weights for an expectation over W2."""
        if self.t[1] == 0:
            return np.zeros(1), np.ones(1)
        law = self._make_distribution(self.t[1])
        if self.name in DISCRETE_CLASSES:
            last = min(self.t[1] if self.name == "binomial" else np.inf, 2 * law.isf(1e-15) + 10)
            counts = np.arange(last + 1)
            return counts, law.pmf(counts)
        # Each half is measured from its own end, or the upper tail would be lost to rounding.
        lower, lower_weights = _build_tanh_sinh_rule(law.cdf(breaks))
        upper, upper_weights = _build_tanh_sinh_rule(law.sf(breaks))
        return np.r_[law.ppf(lower), law.isf(upper)], np.r_[lower_weights, upper_weights]

    def _make_distribution(self, t: float) -> Any:
        from scipy import stats

        match self.name:
            case "normal":
                return stats.norm(scale=np.sqrt(t))
            case "gamma":
                return stats.gamma(t)
            case "poisson":
                return stats.poisson(t)
            case "negative_binomial":
                return stats.nbinom(t, self.p)
            case "binomial":
                return stats.binom(int(t), self.p)
        return Secant(t)


def _compute_class_probabilities(law: Any, edges: Array) -> Array:
    below, above = law.cdf(edges), law.sf(edges)
    nearer_tail = np.where(below[1:] < 0.5, np.diff(below, axis=0), -np.diff(above, axis=0))
    return np.asarray(np.maximum(nearer_tail, 0))


def _build_tanh_sinh_rule(breaks: Array) -> tuple[Array, Array]:
    """Return a quadrature on (0, 1/2), with nodes dense near `breaks` to resolve kinks there."""
    far_tail = np.logspace(-30, -3, 10)
    ends = np.unique(np.r_[0, far_tail, breaks[(breaks > 1e-280) & (breaks < 0.5)], 0.5])
    steps = np.linspace(-3.1, 3.1, 121)
    nodes = 1 / (1 + np.exp(-np.pi * np.sinh(steps)))
    weights = np.cosh(steps) * nodes * nodes[::-1]
    widths = np.diff(ends)[:, None]
    return (ends[:-1, None] + widths * nodes).ravel(), (widths * weights / weights.sum()).ravel()

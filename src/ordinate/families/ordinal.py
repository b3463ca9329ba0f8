"""The proportional-odds model for ordered classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import special

from ordinate._typing import Array
from ordinate.families.base import CellCounts, Exposure, Family, Term, sum_column_products
from ordinate.families.binary import compute_softplus
from ordinate.families.links import LogitLink, compute_bounded_exp


@dataclass(eq=False)
class Ordinal(Family):
    """P(y > classes[k]) = logistic(eta - c_k), with c_0 = 0. Only the order of `classes` matters.

    The nuisances are the logs of the gaps c_k - c_(k-1). A class's probability factorizes as

        logistic(eta - c_(k-1)) * logistic(c_k - eta) * (1 - exp(c_(k-1) - c_k))

    so each cut-point has one softplus term, to which the classes on both sides are exposed.
    """

    classes: tuple[float, ...] = (0.0, 1.0, 2.0, 3.0, 4.0)  # increasing, and >= 0
    initial_log_gaps: tuple[float, ...] = ()

    name, display_name, link = "ordinal", "ordinal", LogitLink()
    is_count, is_ordinal = False, True

    def __post_init__(self) -> None:
        self.statistics = tuple(partial(_indicate_at_least, value) for value in self.classes[1:])
        self.nuisance_count, self.cell_nanoseconds = len(self.classes) - 2, 15 * len(self.classes)
        self.initial_nuisance = self.initial_log_gaps or 0.0

    @classmethod
    def from_frequencies(cls, classes: Array, frequencies: Array) -> Self:
        """Return the family for these increasing `classes`, with initial gaps that match them."""
        logits = special.logit(frequencies.cumsum()[:-1] / frequencies.sum())
        # Variation in eta narrows the gaps between marginal logits, typically by this factor.
        return cls(tuple(classes.tolist()), tuple(np.log(1.4 * np.diff(logits)).tolist()))

    def compute_cut_points(self, nuisance: Array) -> Array:
        """Return the cut-points, of shape (n_classes - 1, n_columns)."""
        cut_points = np.zeros((self.nuisance_count + 1, *nuisance.shape[1:]))
        np.exp(nuisance[: self.nuisance_count]).cumsum(axis=0, out=cut_points[1:])
        return cut_points

    def compute_terms(self, eta: Array, nuisance: Array) -> Sequence[Term]:
        odds, factors = compute_bounded_exp(eta), np.exp(-self.compute_cut_points(nuisance))
        linear = Term(-eta, np.broadcast_to(-1.0, eta.shape), np.broadcast_to(0.0, eta.shape))
        return [*(compute_softplus(odds * factor, eta) for factor in factors), linear]

    def compute_slope(self, nuisance: Array) -> float:
        return 0.0

    def compute_exposures(
        self, statistics: Sequence[Exposure], trials: Exposure, nuisance: Array
    ) -> Sequence[Exposure]:
        at_least = [trials, *statistics]
        pairs = zip(at_least, at_least[2:], strict=False)
        return [*(lower - upper for lower, upper in pairs), at_least[-2], at_least[1]]

    def compute_constant(self, y: Array, trials: Array, nuisance: Array) -> Array:
        cut_points = self.compute_cut_points(nuisance)
        constants = np.zeros((len(self.classes), *cut_points.shape[1:]))
        constants[1:] -= cut_points
        constants[1:-1] += np.log(-np.expm1(-np.exp(nuisance[: self.nuisance_count])))
        return self._take_by_class(constants, y)

    def sum_constants(self, cells: CellCounts, nuisance: Array) -> tuple[float, Array]:
        """The constant is linear in the classes' frequencies, so it needs no differences."""
        gaps, m = np.exp(nuisance[: self.nuisance_count]), nuisance.shape[1]
        keys = self._get_class_indices(cells.values) * m + cells.column_indices
        counts = np.bincount(keys, cells.frequencies, len(self.classes) * m).reshape(-1, m)
        within, above = counts[1:-1], counts[:1:-1].cumsum(axis=0)[::-1] * gaps
        complement = -np.expm1(-gaps)
        ratio = gaps * (1 - complement) / complement
        derivatives = np.array([within * ratio, within * ratio * (1 - gaps - ratio)]) - above
        return float((within * np.log(complement) - above).sum()), derivatives

    def compute_nuisance_derivatives(
        self,
        eta: Array,
        terms: Sequence[Term],
        statistics: Sequence[Array],
        trials: Array,
        nuisance: Array,
    ) -> Array:
        derivatives = np.zeros((2, *nuisance.shape))
        exposures = self.compute_exposures(statistics, trials, nuisance)
        for index in range(1, self.nuisance_count + 1):  # a gap moves every cut-point above it
            exposure, term = np.asarray(exposures[index]), terms[index]
            derivatives[0, :index] += sum_column_products(exposure, term.first)
            derivatives[1, :index] += sum_column_products(exposure, term.second)
        gaps = np.exp(nuisance)
        first = gaps * derivatives[0]
        return np.array([first, first - gaps * gaps * derivatives[1]])

    def compute_mean(self, eta: Array, nuisance: Array) -> Array:
        return self._compute_expectation(np.array(self.classes), eta, nuisance)

    def compute_variance(self, eta: Array, nuisance: Array) -> Array:
        values = np.array(self.classes) - self.classes[0]
        mean, square = (self._compute_expectation(values**k, eta, nuisance) for k in (1, 2))
        return np.asarray(np.maximum(square - mean * mean, 0))

    def compute_cdf(self, y: Array, eta: Array, trials: Exposure, nuisance: Array) -> Array:
        upper = self._take_by_class(self._compute_bounds(nuisance)[1:], y)
        return np.where(y < self.classes[0], 0, special.expit(upper - eta))

    def compute_probability_below(
        self, y: Array, eta: Array, trials: Exposure, nuisance: Array
    ) -> Array:
        return self.compute_cdf(np.nextafter(y, -np.inf), eta, trials, nuisance)

    def draw_values(
        self, rng: np.random.Generator, eta: Array, trials: Exposure, nuisance: Array
    ) -> Array:
        latent = rng.logistic(eta)
        indices = sum(latent > cut_point for cut_point in self.compute_cut_points(nuisance))
        return np.asarray(np.take(self.classes, indices))

    def compute_parameters(self, nuisance: Array) -> dict[str, Array]:
        names = (f"{lower:.12g}|{upper:.12g}" for lower, upper in pairwise(self.classes))
        return dict(zip(names, self.compute_cut_points(nuisance), strict=True))

    def compute_saturated_eta(self, y: Array, trials: Exposure, nuisance: Array) -> Array:
        bounds = self._compute_bounds(nuisance)
        return self._take_by_class(np.clip((bounds[:-1] + bounds[1:]) / 2, -40, bounds[-2] + 40), y)

    def rescale_cells(self, y: Array) -> Array:
        return self._get_class_indices(y) / (len(self.classes) - 1)

    def _compute_bounds(self, nuisance: Array) -> Array:
        cut_points = self.compute_cut_points(nuisance)
        return np.concatenate([cut_points[:1] - np.inf, cut_points, cut_points[:1] + np.inf])

    def _compute_expectation(self, values: Array, eta: Array, nuisance: Array) -> Array:
        steps = zip(np.diff(values), self.compute_cut_points(nuisance), strict=True)
        return np.asarray(values[0] + sum(step * special.expit(eta - cut) for step, cut in steps))

    def _get_class_indices(self, y: Array) -> Array:
        return np.asarray(np.searchsorted(self.classes[1:], y, side="right"))

    def _take_by_class(self, values: Array, y: Array) -> Array:
        """Return for each cell the element of `values` (n_classes, n_columns) for its class."""
        return np.asarray(values[self._get_class_indices(y), np.arange(values.shape[1])])


def _indicate_at_least(threshold: float, y: Array) -> Array:
    return (y >= threshold).astype(float)

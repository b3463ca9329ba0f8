"""Families for measurements."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from ordinate._typing import Array
from ordinate.families.base import Exposure, Family, Term, sum_column_products
from ordinate.families.links import IdentityLink


class Gaussian(Family):
    """The nuisance is the log precision."""

    name, display_name, link = "gaussian", "Gaussian", IdentityLink()
    statistics = (np.asarray,)  # y, for the derivatives in the nuisance
    nuisance_count, is_signed, is_count = 1, True, False

    def compute_terms(self, eta: Array, nuisance: Array) -> Sequence[Term]:
        precision = self.compute_slope(nuisance)
        first = precision * eta
        return [Term(0.5 * first * eta, first, np.broadcast_to(precision, eta.shape))]

    def compute_constant(self, y: Array, trials: Array, nuisance: Array) -> Array:
        return np.asarray(0.5 * (nuisance[0] - np.log(2 * np.pi) - y * y * np.exp(nuisance[0])))

    def compute_variance(self, eta: Array, nuisance: Array) -> Array:
        return np.broadcast_to(np.exp(-nuisance[0]), eta.shape)

    def compute_cdf(self, y: Array, eta: Array, trials: Exposure, nuisance: Array) -> Array:
        return np.asarray(special.ndtr((y - eta) * np.exp(nuisance[0] / 2)))

    def draw_values(
        self, rng: np.random.Generator, eta: Array, trials: Exposure, nuisance: Array
    ) -> Array:
        return np.asarray(rng.normal(eta, np.exp(-nuisance[0] / 2)))

    def compute_slope(self, nuisance: Array) -> Array:
        return np.asarray(np.exp(nuisance[0]))

    def compute_exposures(
        self, statistics: Sequence[Exposure], trials: Exposure, nuisance: Array
    ) -> Sequence[Exposure]:
        return [trials]

    def compute_nuisance_derivatives(
        self,
        eta: Array,
        terms: Sequence[Term],
        statistics: Sequence[Array],
        trials: Array,
        nuisance: Array,
    ) -> Array:
        kernel = sum_column_products(statistics[0], terms[0].first)
        return np.tile(kernel - sum_column_products(trials, terms[0].value), (2, 1, 1))

    def compute_dispersion(self, nuisance: Array, unit: float) -> Array:
        return np.asarray(unit**2 / np.exp(nuisance[0]))

    def compute_quantile_residuals(
        self, y: Array, eta: Array, trials: Exposure, nuisance: Array, uniforms: Array
    ) -> Array:
        return np.asarray((y - eta) * np.exp(nuisance[0] / 2))

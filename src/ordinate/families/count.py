"""Families for counts."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from ordinate._typing import Array
from ordinate.families.base import Exposure, Family, Term, sum_column_products
from ordinate.families.links import LogLink, extend_linearly


class Poisson(Family):
    """The variance equals the mean."""

    name, display_name, link = "poisson", "Poisson", LogLink()
    cell_nanoseconds = 10

    def compute_terms(self, eta: Array, nuisance: Array) -> Sequence[Term]:
        mean = self.link.invert(eta)
        return [Term(extend_linearly(mean, eta, mean), mean, mean)]

    def compute_constant(self, y: Array, trials: Array, nuisance: Array) -> Array:
        return np.asarray(-special.gammaln(y + 1))

    def compute_variance(self, eta: Array, nuisance: Array) -> Array:
        return self.link.invert(eta)

    def compute_cdf(self, y: Array, eta: Array, trials: Exposure, nuisance: Array) -> Array:
        return np.asarray(special.gammaincc(y + 1, self.link.invert(eta)))

    def draw_values(
        self, rng: np.random.Generator, eta: Array, trials: Exposure, nuisance: Array
    ) -> Array:
        return rng.poisson(self.link.invert(eta))


class NegativeBinomial(Family):
    """The variance is mean + mean^2 / size. The nuisance is the log size."""

    name, display_name, link = "negative_binomial", "negative binomial", LogLink()
    statistics = (np.asarray,)  # y, with theta = -A / size
    nuisance_count, initial_nuisance, equidispersed = 1, 0.5, Poisson()

    def compute_terms(self, eta: Array, nuisance: Array) -> Sequence[Term]:
        mean = self.link.invert(eta)
        inflation = mean * np.exp(-nuisance[0])
        inflation += 1
        cumulant = np.log(inflation)
        cumulant *= np.exp(nuisance[0])
        first = np.divide(mean, inflation, out=mean)
        second = np.divide(first, inflation, out=inflation)
        return [Term(extend_linearly(cumulant, eta, first), first, second)]

    def compute_constant(self, y: Array, trials: Array, nuisance: Array) -> Array:
        # log Gamma(y + size) / (Gamma(size) y!), by the beta function so that no digits cancel
        size = np.exp(nuisance[0])
        return np.asarray(-special.betaln(y + 1, size) - np.log(y + size) - y * nuisance[0])

    def compute_variance(self, eta: Array, nuisance: Array) -> Array:
        mean = self.link.invert(eta)
        return np.asarray(mean + mean * mean * np.exp(-nuisance[0]))

    def compute_cdf(self, y: Array, eta: Array, trials: Exposure, nuisance: Array) -> Array:
        size = np.exp(nuisance[0])
        return np.asarray(special.betainc(size, y + 1, size / (size + self.link.invert(eta))))

    def draw_values(
        self, rng: np.random.Generator, eta: Array, trials: Exposure, nuisance: Array
    ) -> Array:
        scale = self.link.invert(eta) * np.exp(-nuisance[0])
        return np.asarray(rng.poisson(rng.gamma(np.exp(nuisance[0]), scale)))

    def compute_exposures(
        self, statistics: Sequence[Exposure], trials: Exposure, nuisance: Array
    ) -> Sequence[Exposure]:
        return [statistics[0] * np.exp(-nuisance[0]) + trials]

    def compute_nuisance_derivatives(
        self,
        eta: Array,
        terms: Sequence[Term],
        statistics: Sequence[Array],
        trials: Array,
        nuisance: Array,
    ) -> Array:
        value, first, second = (sum_column_products(trials, part) for part in terms[0])
        y_first, y_second = (
            np.exp(-nuisance) * sum_column_products(statistics[0], part) for part in terms[0][1:]
        )
        return np.array([first - value + y_first, 2 * first - value - second - y_second])

    def compute_dispersion(self, nuisance: Array, unit: float) -> Array:
        return np.asarray(np.exp(nuisance[0]))

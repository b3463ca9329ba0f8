"""The negative binomial with additional zeros."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from ordinate._typing import Array
from ordinate.families.base import Exposure, Family, Term, sum_column_products
from ordinate.families.count import NegativeBinomial
from ordinate.families.links import LogLink

_COUNTS = NegativeBinomial()


class ZeroInflatedNegativeBinomial(Family):
    """A cell is negative binomial with probability q, and otherwise 0, whatever its mean.

    The nuisances are the log size and logit(q). The terms are the negative binomial's, for the
    positive cells, and -log P(y = 0), for the others.
    """

    name, link = "zero_inflated_negative_binomial", LogLink()
    display_name = "zero-inflated negative binomial"
    statistics = (np.asarray, np.sign)  # y and y > 0
    nuisance_count, initial_nuisance, cell_nanoseconds = 2, (0.5, 1.5), 50

    def compute_terms(self, eta: Array, nuisance: Array) -> Sequence[Term]:
        [count] = _COUNTS.compute_terms(eta, nuisance)
        probability, weight = self._split_zeros(count, nuisance)
        first = weight * count.first
        second = weight * count.second - first * (count.first - first)
        # The mixture is not log-concave where a zero is surprising, and solvers need weights >= 0.
        # The negative part moves to the positive cells, so that the expected weight is unchanged.
        exposure = 1 - probability + self.compute_mean(eta, nuisance) * np.exp(-nuisance[0])
        moved = probability * np.minimum(second, 0) / np.maximum(exposure, 1e-9)
        return [
            count._replace(second=np.maximum(count.second + moved, 0)),
            Term(-np.log(probability), first, np.maximum(second, 0)),
        ]

    def compute_exposures(
        self, statistics: Sequence[Exposure], trials: Exposure, nuisance: Array
    ) -> Sequence[Exposure]:
        presences = statistics[1]
        return [*_COUNTS.compute_exposures(statistics, presences, nuisance), trials - presences]

    def compute_constant(self, y: Array, trials: Array, nuisance: Array) -> Array:
        constant = _COUNTS.compute_constant(y, trials, nuisance) + special.log_expit(nuisance[1])
        return np.asarray(np.where(y > 0, constant, 0))

    def compute_nuisance_derivatives(
        self,
        eta: Array,
        terms: Sequence[Term],
        statistics: Sequence[Array],
        trials: Array,
        nuisance: Array,
    ) -> Array:
        count, presences = terms[0], statistics[1]
        count = count._replace(second=count.first * (1 - count.first * np.exp(-nuisance[0])))
        zeros, weight = trials - presences, self._split_zeros(count, nuisance)[1]
        count_zeros = zeros * weight
        mixing, size_score = count_zeros * (1 - weight), count.first - count.value
        # Louis's identity: the complete data's derivatives, plus the variance of their score.
        size = _COUNTS.compute_nuisance_derivatives(
            eta, [count], statistics, presences + count_zeros, nuisance[:1]
        )[:, 0]
        size[1] += sum_column_products(mixing * size_score, size_score)
        q, zero_count = special.expit(nuisance[1]), zeros.sum(axis=0)
        first = count_zeros.sum(axis=0) - q * zero_count
        return np.stack([size, [first, mixing.sum(axis=0) - q * (1 - q) * zero_count]], axis=1)

    def compute_mean(self, eta: Array, nuisance: Array) -> Array:
        return np.asarray(special.expit(nuisance[1]) * self.link.invert(eta))

    def compute_variance(self, eta: Array, nuisance: Array) -> Array:
        q, variance = special.expit(nuisance[1]), _COUNTS.compute_variance(eta, nuisance)
        return np.asarray(q * (variance + (1 - q) * self.link.invert(eta) ** 2))

    def compute_cdf(self, y: Array, eta: Array, trials: Exposure, nuisance: Array) -> Array:
        q = special.expit(nuisance[1])
        return np.asarray(1 - q + q * _COUNTS.compute_cdf(y, eta, trials, nuisance))

    def draw_values(
        self, rng: np.random.Generator, eta: Array, trials: Exposure, nuisance: Array
    ) -> Array:
        counts = _COUNTS.draw_values(rng, eta, trials, nuisance)
        return np.asarray(counts * (rng.random(counts.shape) < special.expit(nuisance[1])))

    def compute_dispersion(self, nuisance: Array, unit: float) -> Array:
        return _COUNTS.compute_dispersion(nuisance, unit)

    def compute_parameters(self, nuisance: Array) -> dict[str, Array]:
        return {"zero_inflation": special.expit(-nuisance[1])}

    def _split_zeros(self, count: Term, nuisance: Array) -> tuple[Array, Array]:
        """Return P(y = 0), and the proportion of it that is the negative binomial's."""
        from_counts = np.exp(-np.minimum(count.value, 200)) * special.expit(nuisance[1])
        probability = from_counts + special.expit(-nuisance[1])
        return probability, from_counts / probability

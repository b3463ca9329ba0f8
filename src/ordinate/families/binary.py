"""Families for presences, and for successes in a number of trials."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from ordinate._typing import Array
from ordinate.families.base import Exposure, Family, Term
from ordinate.families.links import LogitLink, compute_bounded_exp, extend_linearly


class Binomial(Family):
    """Successes in a known number of trials."""

    name, display_name, link = "binomial", "binomial", LogitLink()
    is_bounded, accepts_trials, range_remedy = True, True, "Give trials="

    def compute_terms(self, eta: Array, nuisance: Array) -> Sequence[Term]:
        return [compute_softplus(compute_bounded_exp(eta), eta)]

    def compute_constant(self, y: Array, trials: Array, nuisance: Array) -> Array:
        return np.asarray(-special.betaln(y + 1, trials - y + 1) - np.log1p(trials))

    def compute_variance(self, eta: Array, nuisance: Array) -> Array:
        return self.link.differentiate_inverse(self.link.invert(eta))

    def compute_cdf(self, y: Array, eta: Array, trials: Exposure, nuisance: Array) -> Array:
        below = special.betainc(np.maximum(trials - y, 1e-9), y + 1, 1 - self.link.invert(eta))
        return np.where(y >= trials, 1.0, below)

    def draw_values(
        self, rng: np.random.Generator, eta: Array, trials: Exposure, nuisance: Array
    ) -> Array:
        return rng.binomial(np.asarray(trials, int), self.link.invert(eta))


class Bernoulli(Binomial):
    """Presence or absence."""

    name, display_name = "bernoulli", "Bernoulli"
    is_binary, accepts_trials, range_remedy = True, False, "Pass table > 0"


def compute_softplus(odds: Array, eta: Array) -> Term:
    """Return log(1 + odds), where `odds` is a multiple of exp(eta) and is overwritten."""
    total = odds + 1
    mean = np.divide(odds, total, out=odds)
    return Term(extend_linearly(np.log(total), eta, mean), mean, np.divide(mean, total, out=total))

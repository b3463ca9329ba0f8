"""The distributions that SciPy lacks, from their definitions, with the interface of its own."""

from types import SimpleNamespace

import numpy as np
from scipy import special, stats


def make_ordinal(family, eta, nuisance):
    classes = np.array(family.classes)
    cut_points = np.vstack([0 * nuisance[:1], np.exp(nuisance).cumsum(axis=0)]).T
    cumulative = stats.logistic.cdf(cut_points - eta[..., None])
    probabilities = np.diff(cumulative, prepend=0, append=1)
    return SimpleNamespace(
        logpmf=lambda y: np.log((probabilities * (y[..., None] == classes)).sum(axis=-1) + 1e-300),
        cdf=lambda y: (probabilities * (y[..., None] >= classes)).sum(axis=-1),
        mean=lambda: probabilities @ classes,
        var=lambda: probabilities @ classes**2 - (probabilities @ classes) ** 2,
    )


def make_tweedie(family, eta, nuisance, count_limit=80):
    """The sum of a Poisson number of gamma amounts. `logpmf` is the log density above 0."""
    power, mean, dispersion = family.power, np.exp(eta), np.exp(-nuisance[0])
    rate, shape = mean ** (2 - power) / dispersion / (2 - power), (2 - power) / (power - 1)
    scale = dispersion * (power - 1) * mean ** (power - 1)
    counts = np.arange(1, count_limit).reshape(-1, *[1] * eta.ndim)
    log_weights, amounts = stats.poisson.logpmf(counts, rate), stats.gamma(shape * counts, 0, scale)

    def compute_log_density(y):
        terms = log_weights + amounts.logpdf(np.where(y > 0, y, 1))
        return np.where(y > 0, special.logsumexp(terms, axis=0), -rate)

    return SimpleNamespace(
        logpmf=compute_log_density,
        cdf=lambda y: np.exp(-rate) + (np.exp(log_weights) * amounts.cdf(y)).sum(axis=0),
        mean=lambda: rate * shape * scale,
        var=lambda: rate * shape * (1 + shape) * scale**2,
    )


def make_zero_inflated(family, eta, nuisance):
    size, q = np.exp(nuisance[0]), special.expit(nuisance[1])
    counts = stats.nbinom(size, size / (size + np.exp(eta)))
    return SimpleNamespace(
        logpmf=lambda y: np.log(q * counts.pmf(y) + (1 - q) * (y == 0) + 1e-300),
        cdf=lambda y: 1 - q + q * counts.cdf(y),
        mean=lambda: q * counts.mean(),
        var=lambda: q * (counts.var() + counts.mean() ** 2) - (q * counts.mean()) ** 2,
    )


REFERENCES = {
    "ordinal": make_ordinal,
    "tweedie": make_tweedie,
    "zero_inflated_negative_binomial": make_zero_inflated,
}

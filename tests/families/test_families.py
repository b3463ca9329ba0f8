"""Each family against SciPy's distributions and numerical derivatives."""

from typing import get_args

import numpy as np
import pytest
from families.references import REFERENCES
from numpy.testing import assert_allclose
from scipy import special, stats

from ordinate.families import FAMILIES, FamilyName
from ordinate.families.base import CellCounts, sum_weighted
from ordinate.families.tweedie import Tweedie

NUISANCE = np.array([[0.3, 1.5], [0.8, -0.2], [-0.5, 0.1]])
ETA = np.array([[-1.0, 0.2], [0.7, 2.0], [1.5, -3.0]])
STEP = 1e-4
ZERO_INFLATED = "zero_inflated_negative_binomial"


@pytest.fixture(params=FAMILIES)
def family(request):
    return FAMILIES[request.param]


@pytest.fixture
def nuisance(family):
    return NUISANCE[: max(family.nuisance_count, 1)]


def make_cells(family):
    """Return values and trials."""
    y = np.array([[0.0, 1], [1, 1], [1, 0]]) * (1 if family.is_binary else 3)
    if family.is_ordinal:
        y = np.array([[0.0, 1], [2, 3], [4, 0]])
    return y, np.full(y.shape, 5.0 if family.accepts_trials else 1.0)


def make_reference(family, trials):
    size = np.exp(NUISANCE[0])
    if family.name in REFERENCES:
        return REFERENCES[family.name](family, ETA, NUISANCE)
    return {
        "gaussian": stats.norm(ETA, size**-0.5),
        "poisson": stats.poisson(np.exp(ETA)),
        "negative_binomial": stats.nbinom(size, size / (size + np.exp(ETA))),
        "bernoulli": stats.bernoulli(special.expit(ETA)),
        "binomial": stats.binom(trials.astype(int), special.expit(ETA)),
    }[family.name]


def compute_log_density(family, eta):
    y, trials = make_cells(family)
    kernel = family.compute_kernel(y, eta, trials, NUISANCE)
    return kernel + family.compute_constant(y, trials, NUISANCE)


def test_the_literal_lists_the_registry():
    assert get_args(FamilyName.__value__) == tuple(FAMILIES)


def test_density_moments_and_distribution_function(family):
    y, trials = make_cells(family)
    reference = make_reference(family, trials)
    expected = reference.logpdf(y) if family.is_signed else reference.logpmf(y)
    assert_allclose(compute_log_density(family, ETA), expected, rtol=1e-6)
    assert_allclose(trials * family.compute_mean(ETA, NUISANCE), reference.mean())
    assert_allclose(trials * family.compute_variance(ETA, NUISANCE), reference.var())
    assert_allclose(family.compute_cdf(y, ETA, trials, NUISANCE), reference.cdf(y))


def test_draws_have_standard_normal_quantile_residuals(family):
    rng, eta, trials = np.random.default_rng(0), np.tile(ETA, (2000, 1)), make_cells(family)[1][0]
    y = family.draw_values(rng, eta, trials, NUISANCE)
    residuals = family.compute_quantile_residuals(y, eta, trials, NUISANCE, rng.random(y.shape))
    assert stats.kstest(residuals.ravel(), "norm").pvalue > 1e-4


def test_link(family):
    link, mean = family.link, family.link.invert(ETA)
    assert_allclose(link.apply(mean), ETA)
    expected = (link.invert(ETA + STEP) - link.invert(ETA - STEP)) / (2 * STEP)
    assert_allclose(link.differentiate_inverse(mean), expected, rtol=1e-6)


def test_derivatives_in_eta(family):
    terms = (family.compute_terms(ETA + shift, NUISANCE) for shift in (-STEP, 0, STEP))
    for below, centre, above in zip(*terms, strict=True):
        assert_allclose(centre.first, (above.value - below.value) / (2 * STEP), rtol=1e-6)
        second = (above.first - below.first) / (2 * STEP)
        if family.name != ZERO_INFLATED:
            assert_allclose(centre.second, second, rtol=1e-6)


def test_zero_inflated_weights_are_not_negative_and_average_to_the_fisher_information():
    family, y = FAMILIES[ZERO_INFLATED], np.arange(400.0)[:, None, None]
    probabilities = np.exp(REFERENCES[ZERO_INFLATED](family, ETA, NUISANCE).logpmf(y))
    below, above = (family.compute_kernel(y, ETA + x, 1.0, NUISANCE) for x in (-STEP, STEP))
    exposures = family.compute_linear_form(y, 1.0, NUISANCE)[1]
    weights = sum_weighted(exposures, [term.second for term in family.compute_terms(ETA, NUISANCE)])
    expected = (probabilities * ((above - below) / (2 * STEP)) ** 2).sum(axis=0)
    assert weights.min() >= 0
    assert_allclose((probabilities * weights).sum(axis=0), expected, rtol=1e-6)


def test_derivatives_in_the_nuisance(family, nuisance):
    y, trials = make_cells(family)
    shifts = np.eye(len(nuisance))[..., None]
    below, centre, above = (
        np.array(
            [family.compute_kernel(y, ETA, trials, nuisance + step * x).sum(0) for x in shifts]
        )
        for step in (-STEP, 0, STEP)
    )
    terms, statistics = family.compute_terms(ETA, nuisance), [t(y) for t in family.statistics]
    first, second = family.compute_nuisance_derivatives(ETA, terms, statistics, trials, nuisance)
    assert_allclose(first, (above - below) / (2 * STEP), atol=1e-6)
    assert_allclose(second, (above + below - 2 * centre) / STEP**2, atol=1e-5)


@pytest.mark.parametrize("eta", [-1e6, 1e6])
def test_an_extreme_eta_does_not_raise_the_likelihood(family, eta):
    assert (compute_log_density(family, np.full(ETA.shape, eta)) < 1e-6).all()


@pytest.mark.parametrize("power", [1.1, 1.3, 1.5, 1.75, 1.9])
@pytest.mark.parametrize("log_precision", [-3.0, 0, 4])
def test_the_tweedie_series_matches_a_direct_sum(power, log_precision):
    family, nuisance = Tweedie(power), np.array([[log_precision]])
    y = np.array([[0, 1e-9, 0.01, 0.3, 1, 2.7, 40, 300]]).T
    eta = np.log(1.1 * y + 0.02)
    reference = REFERENCES["tweedie"](family, eta, nuisance, count_limit=20_000)
    actual = family.compute_kernel(y, eta, 1.0, nuisance) + family.compute_constant(y, 1, nuisance)
    assert_allclose(actual, reference.logpmf(y), atol=1e-5)
    assert_allclose(family.compute_cdf(y, eta, 1.0, nuisance), reference.cdf(y), atol=1e-7)


def test_the_saturated_eta_maximizes_the_likelihood(family):
    y, trials = make_cells(family)
    eta = family.compute_saturated_eta(y, trials, NUISANCE)
    below, centre, above = (
        family.compute_kernel(y, eta + x, trials, NUISANCE) for x in (-0.1, 0, 0.1)
    )
    assert (centre >= np.maximum(below, above) - 1e-9).all()


def test_the_sum_of_constants_and_its_derivatives(family, nuisance):
    y, trials = make_cells(family)
    cells = CellCounts(np.tile([0, 1], 3), y.ravel(), trials.ravel(), np.full(6, 2.0))
    shifts = np.eye(len(nuisance))[..., None]
    below, centre, above = (
        np.array([2 * family.compute_constant(y, trials, nuisance + h * x).sum(0) for x in shifts])
        for h in (-STEP, 0, STEP)
    )
    total, (first, second) = family.sum_constants(cells, nuisance)
    assert total == pytest.approx(centre[0].sum())
    assert_allclose(first, (above - below) / (2 * STEP), atol=1e-3)
    assert_allclose(second, (above + below - 2 * centre) / STEP**2, atol=1e-2)

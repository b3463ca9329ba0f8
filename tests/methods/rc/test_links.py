"""Goodman's power family, and the choice of the power."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import bundled

import ordinate as od

pytestmark = pytest.mark.filterwarnings("error::ordinate.OrdinateWarning")


@pytest.mark.parametrize(
    ("distribution", "options", "power", "deviance", "linear"),
    [
        ("normal", {"rho": 0.5}, -0.090, 26.6, 34853),
        ("normal", {"rho": 0.8}, -0.066, 267.6, 305131),
        ("poisson", {}, -0.121, 19.9, 50380),
        ("hyperbolic_secant", {}, -0.560, 23.8, 46537),
        ("gamma", {}, -1.274, 85.3, 50647),
        ("negative_binomial", {}, -1.589, 349.5, 60774),
        ("fgm", {}, 1, 0, 0),
    ],
)
def test_known_powers_of_binned_distributions(distribution, options, power, deviance, linear):
    table = od.simulate.bivariate(distribution, **options)
    fit = od.rc(table, link="auto")
    assert fit.link == pytest.approx(power, abs=0.002)
    assert fit.deviance == pytest.approx(deviance, abs=0.06)
    assert fit.df_residual == 8 * 8 - 1
    assert od.rc(table, link="linear").deviance == pytest.approx(linear, abs=0.6)


@pytest.mark.parametrize("distribution", ["legendre", "cosine"])
def test_the_linear_link_is_ca_where_ca_is_exact(distribution):
    table = od.simulate.bivariate(distribution)
    fit, ca = od.rc(table, 2, "auto"), od.ca(table, 2)
    assert fit.link == pytest.approx(1, abs=1e-3)
    assert_allclose(fit.association**2, ca.eigenvalues, rtol=1e-4)
    assert_allclose(fit.aligned(ca).row_scores, ca.scores("standard").rows, atol=1e-4)


@pytest.mark.parametrize("power", [-1.5, -0.3, 0.5])
def test_scores_and_association_reconstruct_the_fit(power):
    fit = od.rc(bundled("mental_health"), 2, power)
    theta = fit.row_scores * fit.association @ fit.column_scores.T
    remainder = np.log(fit.fitted()) - np.log1p(power * theta) / power
    assert_allclose(np.diff(np.diff(remainder), axis=0), 0, atol=1e-9)  # only main effects remain


def test_a_power_near_zero_is_the_log_link():
    near, log = (od.rc(bundled("caith"), link=link) for link in (1e-6, "log"))
    assert_allclose(near.row_scores, log.row_scores, atol=1e-5)


def test_the_interval_ends_where_the_deviance_has_risen_by_the_threshold():
    table = od.simulate.bivariate("gamma")
    fit = od.rc(table, link="auto")
    excesses = [od.rc(table, link=end).deviance - fit.deviance for end in fit.link_interval]
    assert_allclose(excesses, 3.841 * fit.deviance / fit.df_residual, rtol=0.02)
    assert fit.link_profile.power.iloc[[0, -1]].tolist() == [-2, 2]


def test_intervals_cover_the_true_power():
    tables = (
        od.simulate.bivariate("fgm", classes=5, total=50_000, sample=True, seed=s)
        for s in range(12)
    )
    intervals = np.array([od.rc(table, link="auto").link_interval for table in tables])
    assert ((intervals[:, 0] < 1) & (intervals[:, 1] > 1)).sum() >= 10
    assert np.diff(intervals).max() < 1


@pytest.mark.parametrize(("name", "n_axes"), [("mental_health", 1), ("dune", 1), ("caith", 3)])
def test_the_log_link_is_kept_if_the_power_is_not_identified(name, n_axes):
    fit = od.rc(bundled(name), n_axes, "auto")
    assert fit.link == 0
    assert fit.link_interval[0] < 0 < fit.link_interval[1]
    assert "the log link is kept" in fit.notes[-1]


@pytest.mark.parametrize("options", [{}, {"diagonal": True}])
def test_zeros_make_a_positive_power_unreliable(options):
    with pytest.warns(od.OrdinateWarning, match="unreliable"):
        fit = od.rc(od.simulate.bivariate("binomial"), link="linear", **options)
    assert fit.converged
    assert (fit.fitted() > 0).all(axis=None)


def test_deviance_by_link_and_number_of_axes():
    result = od.link_table(od.simulate.bivariate("fgm"), 2, ["log", "linear"])
    assert_allclose(result, [[93143.38, 1790.33, 56.13], [93143.38, 0, 0]], atol=0.01)
    assert result.index.tolist() == [0, 1]

"""The fit against brute-force integration, the likelihood equations and the RC model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import ordinate as od
from ordinate.notes import find_note


def compute_log_density(fit, y, means, trials=1):
    if fit.family == "gaussian":
        return stats.norm.logpdf(y, means, np.sqrt(fit.dispersion.to_numpy()))
    if fit.family == "negative_binomial":
        size = fit.dispersion.to_numpy()
        return stats.nbinom.logpmf(y, size, size / (size + means))
    if fit.family == "poisson":
        return special.xlogy(y, means) - means - special.gammaln(y + 1)
    return stats.binom.logpmf(y, trials, means)


def integrate_numerically(fit, step, trials=1, offset=0.0, observed=True):
    """Sum each row's likelihood over an even grid of its coordinates."""
    row_effect_sd = fit.estimate.parameters.row_effect_sd
    size = fit.n_axes + (row_effect_sd is not None)
    z = np.stack(np.meshgrid(*[np.arange(-5, 5, step)] * size), axis=-1).reshape(-1, size)
    means = fit.predict(z[:, : fit.n_axes]).to_numpy() * np.exp((row_effect_sd or 0) * z[:, -1:])
    prior = stats.norm.logpdf(z).sum(axis=1) + size * np.log(step)
    y = fit.table.values
    rows = zip(y, offset + 0 * y, observed + 0 * y, strict=True)
    return sum(
        special.logsumexp(
            compute_log_density(fit, row, means * np.exp(shift), trials) @ weights + prior
        )
        for row, shift, weights in rows
    )


@pytest.mark.parametrize("family", ["gaussian", "poisson", "negative_binomial", "bernoulli"])
def test_log_likelihood_of_each_family(family):
    table = od.simulate.coenocline(60, 15, family=family, seed=1).table
    fit = od.unimodal(table, family=family, row_effects=False)
    assert fit.log_likelihood == pytest.approx(integrate_numerically(fit, 0.02), abs=0.01)


def test_log_likelihood_with_trials():
    table = od.simulate.coenocline(60, 15, family="binomial", trials=12).table
    fit = od.unimodal(table, trials=12, row_effects=False)
    assert fit.family == "binomial"
    assert fit.log_likelihood == pytest.approx(
        integrate_numerically(fit, 0.02, trials=12), abs=0.01
    )


def test_log_likelihood_where_counts_in_the_thousands_make_posteriors_narrow():
    table = od.simulate.coenocline(50, 12, peaks=(7.0, 9.0)).table
    fit = od.unimodal(table, family="poisson", row_effects=False)
    assert fit.log_likelihood == pytest.approx(integrate_numerically(fit, 0.001), abs=0.01)


@pytest.mark.parametrize(("n_axes", "effort"), [(2, 0.0), (1, 0.6)])
def test_log_likelihood_in_two_coordinates(n_axes, effort):
    table = od.simulate.coenocline(40, 15, n_axes, effort=effort, seed=2).table
    fit = od.unimodal(table, n_axes, "poisson", row_effects=effort > 0)
    assert fit.log_likelihood == pytest.approx(integrate_numerically(fit, 0.08), abs=0.05)


def test_log_likelihood_with_an_offset_and_a_mask():
    truth = od.simulate.coenocline(60, 15, effort=0.7, seed=3)
    mask = np.random.default_rng(0).random(truth.table.shape) < 0.2
    offset = truth.row_effects - truth.row_effects.mean()
    fit = od.unimodal(truth.table, 1, "poisson", row_effects=False, offset=offset, mask=mask)
    expected = integrate_numerically(fit, 0.02, offset=offset.to_numpy()[:, None], observed=~mask)
    assert fit.log_likelihood == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("tolerances", ["varying", "equal"])
@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
def test_fixed_positions_solve_the_likelihood_equations(family, tolerances):
    truth = od.simulate.coenocline(
        60, 14, family=family, positions="uniform", optima=(-1.5, 1.5), trials=30, peaks=(2.0, 3.0)
    )
    trials = 30 if family == "binomial" else None
    fit = od.unimodal(truth.table, 1, family, "fixed", tolerances, False, trials=trials)
    assert fit.converged
    assert find_note(fit.notes, "penalized") is None
    x, u = fit.row_scores.to_numpy(), fit.optima.to_numpy().T
    b, residuals = fit.tolerances.to_numpy().T ** -2.0, fit.table.values - fit.fitted().to_numpy()
    if family == "gaussian":
        residuals /= fit.dispersion.to_numpy()
    scores = residuals * (x - u) * b
    assert_allclose(scores.sum(axis=1), 0, atol=0.01)  # in the positions
    assert_allclose(scores.sum(axis=0), 0, atol=0.01)  # in the optima
    assert_allclose(residuals.sum(axis=0), 0, atol=0.01)  # in the peaks
    assert_allclose([x.mean(), x.std()], [0, 1], atol=1e-4)


@pytest.mark.parametrize("n_axes", [1, 2])
def test_equal_tolerances_with_free_row_effects_are_the_rc_model(n_axes):
    table = od.simulate.coenocline(
        40, 15, n_axes, peaks=(3.0, 4.0), tolerances=1.2, effort=0.4
    ).table
    actual = od.unimodal(table, n_axes, "poisson", "fixed", "equal", row_effects=True)
    expected = od.rc(table, n_axes, penalty=0)
    assert actual.deviance == pytest.approx(expected.deviance, abs=1e-4)
    assert actual.log_likelihood == pytest.approx(expected.log_likelihood, abs=1e-4)
    assert_allclose(actual.fitted(), expected.fitted(), rtol=2e-3)


def test_fixed_positions_stay_finite_where_no_estimate_exists():
    fit = od.unimodal(od.datasets.load("munsingen"), positions="fixed")
    assert find_note(fit.notes, "penalized")
    assert abs(fit.row_scores.to_numpy()).max() < 4

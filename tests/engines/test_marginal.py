"""The E step against finite differences and brute force, and the grid against adaptive nodes."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special, stats

import ordinate as od
from ordinate.engines.marginal import settings
from ordinate.engines.marginal.e_step import run_e_step
from ordinate.engines.marginal.em import run_em_iteration
from ordinate.engines.marginal.estimate import MarginalEstimate
from ordinate.engines.marginal.latent_prior import (
    AnchoredPrior,
    KnownPositions,
    NormalPrior,
    StandardNormalPrior,
)
from ordinate.engines.marginal.model import ModelData
from ordinate.engines.marginal.model_selection import SelectionOptions, select_model
from ordinate.engines.marginal.multistart import MarginalSolver
from ordinate.engines.marginal.nodes import Quadrature, make_grid
from ordinate.engines.marginal.parameters import ParameterLayout, ResponseParameters
from ordinate.engines.marginal.posterior import compute_posterior
from ordinate.engines.marginal.quadrature import select_quadrature
from ordinate.engines.marginal.row_effect_score import estimate_row_effect_gain
from ordinate.families import FAMILIES
from ordinate.families.base import Term, sum_column_products
from ordinate.families.count import Poisson
from ordinate.simulate import coenocline

ROW_COUNT, COLUMN_COUNT = 12, 40


class TiltedPoisson(Poisson):
    """p(y) is proportional to exp(y eta + a (y == 1) + b (y == 2)) / y!, with nuisance (a, b).

    It has the two statistics and two nuisances that no family in the registry has.
    """

    name, nuisance_count = "tilted", 2
    statistics = (lambda y: 1.0 * (y == 1), lambda y: 1.0 * (y == 2))

    def compute_probabilities(self, eta, nuisance):
        y = np.arange(60).reshape(-1, 1, 1)
        logits = y * eta - special.gammaln(y + 1)
        logits[1:3] += nuisance[:, None]
        return y, special.logsumexp(logits, axis=0), special.softmax(logits, axis=0)

    def compute_terms(self, eta, nuisance):
        y, cumulant, probabilities = self.compute_probabilities(eta, nuisance)
        mean, zeros = (y * probabilities).sum(axis=0), np.zeros_like(eta)
        variance = ((y - mean) ** 2 * probabilities).sum(axis=0)
        return [Term(cumulant, mean, variance), *(Term(zeros - a, zeros, zeros) for a in nuisance)]

    def compute_nuisance_derivatives(self, eta, terms, statistics, trials, nuisance):
        probabilities = self.compute_probabilities(eta, nuisance)[2][1:3]
        expected = np.array([sum_column_products(trials, p) for p in probabilities])
        return np.array([np.sum(statistics, axis=1) - expected, -expected])


@pytest.fixture(params=[*FAMILIES.values(), TiltedPoisson()], ids=lambda family: family.name)
def family(request):
    return request.param


@pytest.fixture(autouse=True)
def allow_small_strata(monkeypatch):
    monkeypatch.setattr(settings, "MIN_STRATUM_ROWS", 4)


def simulate_model(
    family,
    axis_count=1,
    row_effect_sd=None,
    masked=False,
    column_count=COLUMN_COUNT,
    covariates=None,
):
    """Return data, the parameters that generated them, and the true coordinates."""
    rng, covariate_count = np.random.default_rng(0), 0 if covariates is None else 2
    layout = ParameterLayout(axis_count, family.nuisance_count, covariate_count)
    values = rng.uniform(0.2, 0.8, (column_count, layout.size))
    parameters = ResponseParameters(values, layout, row_effect_sd)
    parameters.slopes[:] = rng.uniform(-1, 1, parameters.slopes.shape)
    z = rng.normal(0, 0.7, (ROW_COUNT, parameters.coordinate_count))
    trials = np.full((ROW_COUNT, 1), 6.0) if family.accepts_trials else None
    offset = None
    if covariates == "factor":
        covariates, offset = np.eye(3)[np.arange(ROW_COUNT) % 3, 1:], np.full((ROW_COUNT, 1), 0.2)
    elif covariates == "numeric":
        covariates, offset = (rng.normal(0, 0.3, (ROW_COUNT, size)) for size in (2, column_count))
    eta = parameters.compute_eta(z, parameters.compute_offset(offset, covariates))
    y = family.draw_values(rng, eta, 6 if trials is not None else 1, parameters.nuisance)
    if masked:
        trials = (rng.random(y.shape) > 0.2) * (1.0 if trials is None else trials)
        y = y * (trials > 0)
    return ModelData(y.astype(float), family, trials, offset, covariates), parameters, z


def make_quadrature(z, spacing, is_adaptive=False, prior=None):
    grid, is_adaptive = make_grid((spacing,) * z.shape[1], 6.0), np.resize(is_adaptive, len(z))
    return Quadrature(grid, prior or StandardNormalPrior(), is_adaptive, z, order=15)


@pytest.mark.parametrize(
    "design",
    [{}, {"masked": True}, {"axis_count": 2}, {"row_effect_sd": 0.4}, {"covariates": "factor"}],
    ids=str,
)
def test_score_matches_finite_differences(family, design):
    data, parameters, z = simulate_model(family, **design)
    quadrature, step = make_quadrature(z, 1.0), 1e-5  # the identity holds on any fixed grid
    score = run_e_step(data, parameters, quadrature).score
    for index in range(parameters.layout.size):
        direction = np.zeros_like(score)
        direction[:, index] = np.random.default_rng(index).normal(size=COLUMN_COUNT)
        below, above = (
            run_e_step(data, parameters.with_values(values), quadrature).log_likelihood
            for values in (
                parameters.values - step * direction,
                parameters.values + step * direction,
            )
        )
        expected = (above - below) / (2 * step)
        # The score in a nuisance differentiates the family's constant with a step of 0.01.
        tolerance = 1e-5 if index < parameters.layout.linear.stop else 5e-3
        assert np.vdot(score, direction) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("design", [{}, {"masked": True}, {"covariates": "factor"}], ids=str)
@pytest.mark.parametrize("is_adaptive", [True, [True, False]], ids=["all", "half"])
def test_adaptive_nodes_match_the_shared_grid(family, is_adaptive, design):
    data, parameters, z = simulate_model(family, column_count=200, **design)
    expected = run_e_step(data, parameters, make_quadrature(z, 0.04))
    actual = run_e_step(data, parameters, make_quadrature(z, 0.04, is_adaptive))
    for name in ("log_likelihood", "score", "information", "moments"):
        assert_allclose(getattr(actual, name), getattr(expected, name), atol=2e-3, err_msg=name)


@pytest.mark.parametrize("covariates", [None, "factor"])
def test_sparse_chunks_match_one_dense_chunk(family, covariates, monkeypatch):
    data, parameters, z = simulate_model(family, covariates=covariates)
    data, z = data.take_rows(np.arange(96) % ROW_COUNT), np.tile(z, (8, 1))
    quadrature = make_quadrature(z, 0.2, np.arange(96) % 20 == 0, NormalPrior(z[::-1], 0.5 + z * z))
    expected = run_e_step(data, parameters, quadrature)
    monkeypatch.setattr(settings, "THREAD_CELL_RANGE", (1, 1))
    actual = run_e_step(replace(data, values=sparse.csr_array(data.values)), parameters, quadrature)
    for actual_part, expected_part in zip(actual, expected, strict=True):
        assert_allclose(actual_part, expected_part, atol=1e-4)


@pytest.mark.parametrize("is_adaptive", [False, True])
def test_a_prior_for_each_row_matches_brute_force(is_adaptive):
    data, parameters, z = simulate_model(FAMILIES["poisson"])
    means, x = np.linspace(-2, 2, ROW_COUNT)[:, None], np.arange(-6, 6, 0.01)
    rates = np.exp(parameters.compute_eta(x[:, None]))
    joint = stats.poisson.logpmf(data.values[:, None], rates).sum(axis=2) + stats.norm.logpdf(
        x, means, (1 + means**2) ** -0.5
    )
    expected = special.logsumexp(joint, axis=1, b=0.01).sum()
    quadrature = make_quadrature(z, 0.05, is_adaptive, NormalPrior(means, 1 / (1 + means**2)))
    assert run_e_step(data, parameters, quadrature).log_likelihood == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize("is_adaptive", [False, True])
def test_poisson_with_numeric_covariates_and_offsets_matches_brute_force(is_adaptive):
    data, parameters, z = simulate_model(FAMILIES["poisson"], covariates="numeric")
    x, offset = (
        np.arange(-6, 6, 0.01),
        data.offset + data.covariates @ parameters.covariate_effects.T,
    )
    rates = np.exp(parameters.compute_eta(x[:, None]) + offset[:, None])
    joint = stats.poisson.logpmf(data.values[:, None], rates).sum(axis=2) + stats.norm.logpdf(x)
    means = np.einsum("ig,igj->ij", special.softmax(joint, axis=1), rates)
    actual = run_e_step(data, parameters, make_quadrature(z, 0.05, is_adaptive))
    assert actual.log_likelihood == pytest.approx(special.logsumexp(joint, axis=1, b=0.01).sum())
    expected = (data.values - means).T @ data.covariates
    assert_allclose(actual.score[:, parameters.layout.covariates], expected, atol=1e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_anchored_prior_fixes_the_first_gradient_through_a_sampled_fit(sign, monkeypatch):
    monkeypatch.setattr(settings, "SAMPLE_ROW_RANGE", (80, 80))
    monkeypatch.setattr(settings, "SAMPLE_NONZEROS_PER_COLUMN", 0)
    truth = coenocline(200, 30, 2, seed=1)
    x = sign * truth.positions.loc[truth.table.rows].to_numpy()[:, 1:]
    is_known = np.arange(len(x))[:, None] % 2 == 0
    prior = AnchoredPrior(x * is_known, np.where(is_known, 0.01, 1.0))
    data = ModelData(truth.table.values, FAMILIES["poisson"])
    solver = MarginalSolver(data, prior, False, 500, lambda: None)
    options = SelectionOptions(2, None, False, None)
    selected = select_model(solver, options, *map(np.arange, data.shape))
    estimate = MarginalEstimate.from_em_result(data, selected.result)
    assert selected.sample_row_count == 80
    errors = (estimate.rows.z[:, :1] - x) / estimate.rows.covariance[:, :1, 0] ** 0.5
    assert errors[~is_known].std() == pytest.approx(1, abs=0.35)


def test_known_positions_leave_an_integral_over_the_row_effect():
    fit = od.unimodal(coenocline(40, 15, effort=0.5).table, 1, "poisson", row_effects=True)
    y, parameters, x = fit.data.values, fit.estimate.parameters, fit.row_scores.to_numpy()
    rows = compute_posterior(fit.data, parameters, KnownPositions(x, np.full(x.shape, 1e-8)), False)
    nodes, step = np.linspace(-7, 7, 1401, retstep=True)
    means = np.exp([parameters.compute_eta(np.insert(x, 1, r, axis=1)) for r in nodes])
    joint = stats.poisson.logpmf(y, means).sum(axis=2) + stats.norm.logpdf(nodes)[:, None]
    expected = (special.logsumexp(joint, axis=0) + np.log(step)).sum()
    assert rows.log_likelihood == pytest.approx(expected, abs=0.01)
    np.testing.assert_allclose(rows.z[:, :1], x, atol=1e-4)


@pytest.mark.parametrize("effort", [0, 0.15])
def test_the_score_test_approximates_the_gain_of_row_effects(effort):
    table = coenocline(150, 30, effort=effort).table
    reduced, full = (od.unimodal(table, 1, "poisson", row_effects=x) for x in (False, True))
    data, (parameters, prior, latent_prior, rows, *_) = reduced.data, reduced.estimate
    quadrature = select_quadrature(data, parameters, latent_prior, rows.z)
    gain = estimate_row_effect_gain(data, run_em_iteration(data, parameters, prior, quadrature))
    assert gain == pytest.approx(full.log_likelihood - reduced.log_likelihood, rel=0.3, abs=1)

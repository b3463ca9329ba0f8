"""The ordinal, Tweedie and zero-inflated families, through `unimodal`."""

import numpy as np
import pandas as pd
import pytest
from families.references import REFERENCES
from numpy.testing import assert_allclose
from scipy import sparse, special, stats

import ordinate as od

ZERO_INFLATED = "zero_inflated_negative_binomial"
COVER = np.array([0, 0.1, 2.5, 15, 62.5])


def simulate_truth(family, **arguments):
    return od.simulate.coenocline(120, 20, 1, family, peaks=(2, 3), **arguments)


def fit_table(table, family, **arguments):
    return od.unimodal(table, 1, family, row_effects=False, **arguments)


@pytest.fixture(scope="module", params=REFERENCES)
def case(request):
    """Return the truth, its table in other units or with other class values, and the fit."""
    truth = simulate_truth(request.param, power=1.3, dispersion=1.5)
    frame = truth.table.to_frame()
    if request.param == "ordinal":
        frame = frame.map(lambda index: COVER[int(index)])
    elif request.param == "tweedie":
        frame = frame * 1000
    return truth, frame, fit_table(frame, request.param)


def test_the_log_likelihood_matches_brute_force_integration(case):
    _, frame, fit = case
    x, parameters = np.linspace(-5, 5, 141), fit.estimate.parameters
    eta = parameters.compute_eta(x[:, None]) + np.log(fit.unit)
    nuisance = -np.log(fit.dispersion.to_numpy())[None] if fit.unit != 1 else parameters.nuisance
    arguments = {"count_limit": 35} if fit.unit != 1 else {}
    reference = REFERENCES[fit.family](fit.distribution, eta, nuisance, **arguments)
    kernels = np.array([reference.logpmf(row).sum(axis=1) for row in frame.to_numpy()])
    expected = special.logsumexp(kernels + stats.norm.logpdf(x), axis=1, b=x[1] - x[0]).sum()
    assert fit.log_likelihood == pytest.approx(expected, abs=0.01)


def test_the_truth_is_recovered(case):
    truth, _, fit = case
    fit = fit.aligned(truth.positions)
    assert fit.converged
    assert fit.row_scores["axis1"].corr(truth.positions["axis1"]) > 0.95
    optima = (truth.optima - truth.positions.mean()) / truth.positions.std()
    assert 0.5 < ((fit.optima - optima) / fit.standard_errors().optima).std().item() < 1.6
    expected, tolerance = {"ordinal": ([0, 1, 2, 3], 0.3), "tweedie": (1.3, 0.05)}.get(
        fit.family, (0.25, 0.08)
    )
    assert_allclose(fit.family_parameters.mean(), expected, atol=tolerance)


def test_residuals_are_standard_normal(case):
    fit = case[2]
    assert stats.kstest(fit.residuals().to_numpy().ravel(), "norm").pvalue > 0.001
    assert 0.2 < fit.deviance_explained < 0.95
    assert np.isfinite(fit.residuals("pearson")).all(axis=None)


def test_fitted_values_and_draws_are_in_the_units_of_the_table(case):
    _, frame, fit = case
    total = fit.fitted().sum(axis=None)
    assert total == pytest.approx(frame.sum(axis=None), rel=0.05)
    draws = np.array([fit.simulate(seed) for seed in range(30)])
    assert draws.sum() / 30 == pytest.approx(total, rel=0.03)
    assert fit.family != "ordinal" or set(draws.ravel()) == set(COVER)
    assert (fit.standard_errors().maxima / fit.maxima).median() == pytest.approx(0.17, abs=0.12)


def test_transform_gives_the_fitted_positions(case):
    _, frame, fit = case
    assert_allclose(fit.transform(frame[:9]), fit.row_scores[:9], atol=2e-3)


def test_a_sparse_table_in_the_original_units_gives_the_same_fit(case):
    truth, frame, fit = case
    table = od.Table(sparse.csr_array(truth.table.values), *frame.axes)
    assert_allclose(fit_table(table, fit.family).row_scores, fit.row_scores, atol=1e-5)


def test_masked_cells_have_no_effect(case):
    _, frame, fit = case
    frame, mask = frame[:60], np.random.default_rng(0).random((60, 20)) < 0.1
    first, second = (fit_table(x, fit.family, mask=mask) for x in (frame, frame.mask(mask, 7)))
    assert_allclose(first.row_scores, second.aligned(first).row_scores, atol=0.05)
    assert (second.residuals().isna() == mask).all(axis=None)


def test_the_response_curves_are_drawn_in_the_units_of_the_table(case):
    _, frame, fit = case
    axes = od.plot.response_curves(fit, columns=["species1"]).axes[0]
    height = max(np.max(line.get_ydata()) for line in axes.lines if line.get_linestyle() == "-")
    assert height == pytest.approx(fit.predict(fit.row_scores)["species1"].max(), rel=0.05)
    assert height < frame["species1"].max()


def test_classes_need_not_include_zero_and_two_classes_are_bernoulli():
    presences = simulate_truth("bernoulli").table.to_frame()
    actual, expected = fit_table(1 + 4 * presences, "ordinal"), fit_table(presences, "bernoulli")
    assert actual.log_likelihood == pytest.approx(expected.log_likelihood, abs=0.05)
    assert_allclose(actual.fitted(), 1 + 4 * expected.fitted(), atol=0.02)


def test_an_unseen_class_in_new_rows_is_read_as_the_class_below():
    frame = 2 * simulate_truth("ordinal").table.to_frame()
    fit = fit_table(frame, "ordinal")
    with pytest.warns(od.OrdinateWarning, match="not among the fit's classes: 9"):
        assert_allclose(fit.transform(frame.replace(8, 9)), fit.row_scores, atol=1e-9)


@pytest.mark.parametrize(
    ("family", "cells", "message"),
    [
        ("ordinal", np.arange(30).reshape(6, 5), "2 to 20 distinct values.*Bin the cells"),
        ("ordinal", np.full((4, 4), 3), "the table has 1: 3"),
        ("ordinal", [[1, -1], [2, 0], [1, 1]], "negative"),
        ("tweedie", [[1, -1], [2, 0], [1, 1]], "negative"),
        (ZERO_INFLATED, [[1, 0.5], [2, 0], [1, 1]], "is 0.5.*family='tweedie'"),
    ],
)
def test_unsuitable_cells_are_explained(family, cells, message):
    with pytest.raises(od.TableError, match=message):
        od.unimodal(pd.DataFrame(cells), family=family)


@pytest.mark.parametrize("family", [*REFERENCES, "poisson", "negative_binomial"])
def test_auto_selects_the_family_that_generated_the_table(family):
    fit = fit_table(simulate_truth(family, power=1.7, zero_inflation=0.35).table, "auto")
    assert fit.family == family
    assert any("held-out" in note for note in fit.notes) == (family in REFERENCES)


@pytest.mark.filterwarnings("ignore:The cells are codes")
def test_cover_codes_are_ordinal(tmp_path):
    codes = simulate_truth("ordinal").table.to_frame().map(lambda index: "0r+23"[int(index)])
    codes.to_csv(tmp_path / "releves.csv")
    table = od.read_table(tmp_path / "releves.csv", codes="percent")
    fit = fit_table(table, "auto")
    assert fit.family == "ordinal"
    assert fit.family_parameters.shape == (20, 4)
    assert fit_table(table, "auto", offset="totals").family != "ordinal"

"""Each method of calibration against an independent computation, or the simulated truth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from support import bundled

import ordinate as od
from ordinate.engines.calibration import kernel
from ordinate.engines.calibration.domain import compute_error_quantile
from ordinate.engines.calibration.ensemble import compute_stacking_weights

pytestmark = pytest.mark.filterwarnings("ignore::ordinate.OrdinateWarning")

SPIDER, WATER = bundled("spider"), bundled("spider_env")["WaterCon"]
PROPORTIONS = SPIDER.div(SPIDER.sum(axis=1), axis=0)


def simulate_rows(seed, n_rows=80, **options):
    truth = od.simulate.coenocline(n_rows, 30, positions="uniform", seed=seed, **options)
    return truth.table.to_frame(), (500 + 60 * truth.positions.iloc[:, 0]).rename("date")


def compute_rmse(calibration, expected):
    errors = calibration.estimates["estimate"] - expected
    return np.sqrt((errors.drop(calibration.held_out.index) ** 2).mean())


@pytest.mark.parametrize("deshrinking", ["inverse", "classical"])
@pytest.mark.parametrize("downweight", [False, True])
def test_weighted_averaging_matches_its_definition(deshrinking, downweight):
    options = {"deshrinking": deshrinking, "downweight_tolerances": downweight}
    actual = od.calibrate(SPIDER, WATER, "WaterCon", "wa", **options)
    optima = PROPORTIONS.apply(lambda column: np.average(WATER, weights=column))
    variances = PROPORTIONS.apply(lambda column: np.cov(WATER, aweights=column).item())
    weights = PROPORTIONS / (variances if downweight else 1)
    averages = weights @ optima / weights.sum(axis=1)
    if deshrinking == "inverse":
        expected = np.polyval(np.polyfit(averages, WATER, 1), averages)
    else:
        slope, intercept = np.polyfit(WATER, averages, 1)
        expected = (averages - intercept) / slope
    assert_allclose(actual.optima, optima)
    assert_allclose(actual.tolerances**2, variances)
    assert_allclose(actual.estimates["estimate"], expected)


def test_wapls_is_regression_on_a_krylov_space():
    y, totals = PROPORTIONS.to_numpy(), PROPORTIONS.sum().to_numpy()
    averaging, centred = y / totals @ y.T, WATER.to_numpy() - WATER.mean()
    basis = np.transpose([np.linalg.matrix_power(averaging, k) @ centred for k in (1, 2, 3)])
    expected = WATER.mean() + basis @ np.linalg.lstsq(basis, centred)[0]
    actual = od.calibrate(SPIDER, WATER, "WaterCon", "wapls", n_components=3)
    assert_allclose(actual.estimates["estimate"], expected)


def test_analogues_of_held_out_rows_match_brute_force():
    actual = od.calibrate(SPIDER, WATER, "WaterCon", "analogues", n_analogues=3, folds=28)
    distances = cdist(PROPORTIONS**0.5, PROPORTIONS**0.5)
    expected = WATER.to_numpy()[distances.argsort(axis=1)[:, 1:4]].mean(axis=1)
    assert_allclose(actual.held_out["estimate"], expected)
    assert actual.rmsep == pytest.approx(np.sqrt(np.mean((expected - WATER) ** 2)))


def test_kernel_on_a_subset_of_rows_is_nearly_as_accurate(monkeypatch):
    table, dates = simulate_rows(0, 200)
    exact = compute_rmse(od.calibrate(table, dates[:120], "date", "kernel", folds=2), dates)
    monkeypatch.setattr(kernel, "MAX_REFERENCE_ROWS", 50)
    subset = compute_rmse(od.calibrate(table, dates[:120], "date", "kernel", folds=2), dates)
    assert exact < 0.2 * dates.std()
    assert exact != subset < 1.5 * exact


def test_undated_rows_help_the_unimodal_model():
    together, alone = [], []
    for seed in range(4):
        table, dates = simulate_rows(seed, 120, family="bernoulli", tolerances=(0.25, 0.5))
        together.append(
            compute_rmse(od.calibrate(table, dates[:8], "date", "unimodal", folds=2), dates)
        )
        separate = od.calibrate(table[:8], dates, "date", "unimodal", folds=2).predict(table[8:])
        alone.append(np.sqrt(((separate["estimate"] - dates) ** 2).mean()))
    assert np.mean(together) < 0.85 * np.mean(alone)


def test_unimodal_model_follows_the_weaker_gradient_if_that_is_the_known_one():
    truth = od.simulate.coenocline(160, 40, 2, positions="uniform", seed=1)
    second = truth.positions.iloc[:, 1].rename("ph")
    assert (
        compute_rmse(od.calibrate(truth.table, second[:80], "ph", "unimodal", folds=2), second)
        < 0.5
    )


@pytest.mark.parametrize("method", ["unimodal", "kernel"])
def test_imprecise_values_count_for_less(method):
    table, dates = simulate_rows(2)
    sds = np.resize([2.0, 100.0], 40)
    noisy = dates[:40] + sds * np.random.default_rng(0).standard_normal(40)
    half_widths = sds * 3**0.5
    metadata = noisy.to_frame().assign(sd=sds, first=noisy - half_widths, last=noisy + half_widths)
    ignored = od.calibrate(table, metadata, "date", method, folds=2)
    with_errors = od.calibrate(table, metadata, "date", method, error="sd", folds=2)
    with_ranges = od.calibrate(table, metadata, ("first", "last"), method, folds=2)
    assert compute_rmse(with_errors, dates) < 0.7 * compute_rmse(ignored, dates)
    assert_allclose(with_ranges.estimates["estimate"], with_errors.estimates["estimate"], 1e-6)


def test_default_is_accurate_and_its_intervals_cover():
    table, dates = simulate_rows(3, 600, family="negative_binomial")
    calibration = od.calibrate(table[:200], dates, "date", folds=5)
    actual, expected = calibration.predict(table[200:], 0.9), dates[200:]
    assert 0.82 < expected.between(actual["lower"], actual["upper"]).mean() < 0.97
    assert 0.75 < (actual["estimate"] - expected).std() / calibration.rmsep < 1.3
    assert actual["is_extrapolated"].mean() < 0.15
    comparison = calibration.cross_validation
    assert comparison["weight"].sum() == pytest.approx(1)
    assert calibration.rmsep < 1.1 * comparison["rmsep"].min()


def test_groups_expose_an_error_that_replicates_hide():
    table, _ = simulate_rows(4, 20)
    sites = np.arange(20).repeat(4)
    noise = np.random.default_rng(0).standard_normal(20)
    replicates = table.iloc[sites].reset_index(drop=True)
    metadata = pd.DataFrame({"noise": noise[sites], "site": sites})
    assert od.calibrate(replicates, metadata, "noise", "kernel").rmsep < 0.1
    grouped = od.calibrate(replicates, metadata, "noise", "kernel", groups="site")
    assert grouped.rmsep > 0.7 * noise.std()
    assert (grouped.held_out["fold"].groupby(sites).nunique() == 1).all()


def test_stacking_weights_are_inverse_variances_for_independent_errors():
    residuals = np.random.default_rng(0).standard_normal((3000, 3)) * [1, 2, 50]
    assert_allclose(compute_stacking_weights(residuals), [0.8, 0.2, 0], atol=0.04)


@pytest.mark.parametrize("count", [6, 40])
def test_error_quantile_has_its_coverage(count):
    errors = np.random.default_rng(0).standard_normal((3000, count + 1))
    is_covered = [abs(row[0]) <= compute_error_quantile(row[1:], 0.95) for row in errors]
    assert 0.93 < np.mean(is_covered) < 0.975

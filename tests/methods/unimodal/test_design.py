"""Covariates, predictors and groups, against simulated truth and closed forms."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats

import ordinate as od
from ordinate.engines.statistics.grouped_errors import (
    GroupSums,
    compute_grouped_variances,
    sum_groups,
)
from ordinate.notes import find_note
from ordinate.plot import effects

pytestmark = pytest.mark.filterwarnings("ignore:The data support")


def fit_truth(truth, n_axes=1, **options):
    options = {"family": truth.family, "row_effects": False, **options}
    return od.unimodal(truth.table, n_axes, metadata=truth.metadata, **options)


@pytest.fixture(scope="module")
def truth():
    return od.simulate.coenocline(120, 30, covariates="x1 + batch", covariate_sd=1.0)


@pytest.fixture(scope="module")
def fit(truth):
    return fit_truth(truth, covariates="x1 + batch")


@pytest.mark.parametrize("covariates", ["batch", "x1"])
@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "gaussian", "ordinal"])
def test_the_gradient_and_the_coefficients_are_recovered(family, covariates):
    truth = od.simulate.coenocline(150, 30, family=family, covariates=covariates, covariate_sd=1.2)
    fit = fit_truth(truth, covariates=covariates)
    assert abs(fit.row_scores.axis1.corr(truth.positions.axis1)) > 0.95
    assert fit.covariate_coefficients.corrwith(truth.covariate_coefficients).min() > 0.85


@pytest.mark.parametrize("storage", ["sparse", "dask"])
@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_storage_changes_no_coefficient_and_no_test(truth, family, storage):
    values, metadata = truth.table.values, truth.metadata.reset_index(drop=True)
    stored = sparse.csr_array(values)
    if storage == "dask":
        stored = pytest.importorskip("dask.array").from_array(values, chunks=(60, -1))
    options = {"metadata": metadata, "covariates": "batch", "row_effects": False}
    actual, expected = (od.unimodal(table, 1, family, **options) for table in (stored, values))
    assert_allclose(actual.covariate_coefficients, expected.covariate_coefficients, atol=1e-4)
    assert_allclose(*(fit.test_columns("batch").effect for fit in (actual, expected)), atol=1e-3)


def test_an_offset_applies_without_a_gradient():
    rng = np.random.default_rng(0)
    effort = rng.uniform(1, 20, 40)
    y = rng.poisson(np.outer(effort, [1, 3, 9]))
    fit = od.unimodal(y, 0, "poisson", row_effects=False, offset=np.log(effort))
    assert_allclose(fit.fitted(), np.outer(effort / effort.sum(), y.sum(axis=0)), rtol=0.01)


def test_two_treatments_without_a_gradient_give_the_closed_form():
    metadata = pd.DataFrame({"treatment": ["a", "b"] * 30})
    y = np.random.default_rng(0).poisson(np.tile([[5, 8, 20], [5, 10, 12]], (30, 1)))
    fit = od.unimodal(y, 0, "poisson", row_effects=False, metadata=metadata, covariates="treatment")
    tests, a, b = fit.test_columns("treatment"), y[::2].sum(axis=0), y[1::2].sum(axis=0)
    assert_allclose(tests.effect, np.log(b / a), atol=2e-3)
    assert_allclose(tests.upper - tests.effect, 1.96 * np.sqrt(1 / a + 1 / b), rtol=2e-3)
    expected = stats.power_divergence([a, b], lambda_="log-likelihood").pvalue
    assert_allclose(np.log(tests.p_value), np.log(expected), rtol=0.01, atol=0.01)
    assert_allclose(tests.q_value, stats.false_discovery_control(tests.p_value))


def test_balanced_groups_give_the_t_test_of_their_means():
    groups, rng = np.arange(40) // 5, np.random.default_rng(0)
    design = np.column_stack([np.ones(40), groups % 2])
    y = rng.normal(size=(40, 1)) + 2 * rng.normal(size=(8, 1))[groups]
    covariance, residuals = (
        np.linalg.inv(design.T @ design),
        y - design @ np.linalg.lstsq(design, y)[0],
    )
    influence = (design @ covariance)[:, None, 1:]
    parts = residuals, design[:, None], residuals[..., None] * influence, influence**2
    sums = GroupSums(*(sum_groups(part, groups, 8) for part in parts))
    variances, df = compute_grouped_variances(sums, covariance[None], np.array([1]))
    means = y.reshape(8, 5).mean(axis=1)
    expected = stats.linregress(np.arange(8) % 2, means).stderr ** 2
    assert (variances.item(), df.item()) == pytest.approx((expected, 6), rel=1e-4)


def test_groups_remove_false_discoveries_of_a_treatment_of_whole_groups():
    truth = od.simulate.coenocline(132, 100, n_groups=12, group_sd=0.7)
    naive, grouped = (
        fit_truth(truth, family="negative_binomial", covariates="treatment", groups=groups)
        for groups in (None, "group")
    )
    assert (naive.test_columns("treatment").p_value < 0.05).mean() > 0.25
    assert (grouped.test_columns("treatment").p_value < 0.05).mean() < 0.13
    assert grouped.partition_columns().groups.mean() > 0.1


def test_effects_are_relative_to_the_typical_column_under_row_effects(truth):
    plain = od.simulate.coenocline(120, 30, effort=0.3).table.to_frame()
    metadata = truth.metadata.set_axis(plain.index)
    kept = np.where(metadata.treatment == "treated", 0.4, 1)[:, None]
    thinned = pd.DataFrame(np.random.default_rng(0).binomial(plain.astype(int), kept), plain.index)
    fit = od.unimodal(thinned, row_effects=True, metadata=metadata, covariates="treatment")
    tests = fit.test_columns("treatment")
    assert abs(tests.effect.median()) < 0.15
    assert (tests.q_value < 0.05).sum() <= 2
    assert "typical column" in tests.attrs["notes"][0]


def test_only_responding_columns_respond_to_the_gradient():
    table = od.simulate.coenocline(100, 20).table.to_frame()
    flat = pd.DataFrame(np.random.default_rng(0).poisson(3, (100, 20)), table.index).add_prefix("f")
    p_values = od.unimodal(table.join(flat), row_effects=False).test_columns("axis1").p_value
    assert (p_values[table.columns] < 1e-3).all()
    assert (p_values[flat.columns] > 1e-3).all()


def test_the_partition_follows_the_true_effects(truth, fit):
    partition = fit.partition_columns()
    assert_allclose(partition.sum(axis=1), 1)
    assert not partition.groups.any()
    assert partition.covariates.corr((truth.covariate_coefficients**2).sum(axis=1)) > 0.5


def test_transform_and_predict_use_the_covariates(truth, fit):
    table = truth.table.to_frame().loc[fit.table.rows, fit.table.columns]
    assert_allclose(fit.transform(table), fit.row_scores, atol=1e-6)
    renamed, metadata = (frame.rename(index="new {}".format) for frame in (table, truth.metadata))
    assert_allclose(fit.transform(renamed, metadata=metadata[::-1]), fit.row_scores, atol=1e-6)
    with pytest.raises(od.TableError, match="metadata="):
        fit.transform(table + 1)
    predicted = fit.predict(fit.row_scores, metadata=truth.metadata.loc[table.index])
    assert_allclose(predicted.drop(fit.ambiguous_rows), fit.fitted().drop(fit.ambiguous_rows))


def test_predictors_give_the_regression_of_the_true_positions():
    truth = od.simulate.coenocline(200, 40, predictors="x1 + batch")
    x = truth.positions.axis1 / truth.positions.axis1.std(ddof=0)
    fit = fit_truth(truth, predictors="x1 + batch").aligned(x)
    dummies = pd.get_dummies(truth.metadata[["x1", "batch"]], drop_first=True, dtype=float)
    design = np.column_stack([np.ones(200), dummies])
    expected, (residual_squares,) = np.linalg.lstsq(design, x)[:2]
    errors = np.sqrt(np.linalg.inv(design.T @ design).diagonal() * residual_squares / 196)[1:]
    intervals = fit.predictor_intervals()
    assert list(fit.predictor_coefficients.index) == ["x1", "batchB", "batchC"]
    assert_allclose(intervals.estimate, expected[1:], atol=0.06)
    assert_allclose(intervals.upper - intervals.estimate, 1.97 * errors, rtol=0.1)
    assert fit.predictor_r2.item() == pytest.approx(1 - residual_squares / 200, abs=0.03)
    assert fit.arrows().axis1["x1"] == pytest.approx(x.corr(truth.metadata.x1), abs=0.03)
    assert_allclose(fit.predict(metadata=truth.metadata).sum(), fit.table.margins[1], rtol=0.25)
    assert len(effects.predictor_effects(fit).axes[0].get_yticklabels()) == 3


def test_groups_widen_the_interval_of_a_predictor_of_whole_groups():
    truth = od.simulate.coenocline(132, 30, n_groups=12, group_correlation=0.7, group_sd=0)
    naive, grouped = (
        fit_truth(truth, predictors="treatment", groups=groups).predictor_intervals().iloc[0]
        for groups in (None, "group")
    )
    x = truth.positions.axis1 / truth.positions.axis1.std(ddof=0)
    means = x.groupby([truth.metadata.treatment, truth.metadata.group]).mean()
    expected = np.ptp(stats.ttest_ind(means["treated"], means["control"]).confidence_interval())
    assert grouped.upper - grouped.lower == pytest.approx(expected, rel=0.15)
    assert naive.upper - naive.lower < expected / 2


def test_aliased_and_confounded_terms_are_named():
    truth = od.simulate.coenocline(60, 15, n_groups=4)
    with pytest.warns(od.OrdinateWarning, match="aliased|cannot be told"):
        fit = fit_truth(truth, covariates="x1 + I(2 * x1) + treatment + group", groups="group")
    assert len(find_note(fit.notes, "aliased").values["labels"]) == 2
    assert find_note(fit.notes, "confounded").values["terms"] == ("treatment", "group")
    with pytest.raises(od.TableError, match="confounded"):
        fit.test_columns("treatment")
    assert fit.test_columns("x1").p_value.between(0, 1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": ["x1"]}, "must be a formula"),
        ({"covariates": "I(0 * x1)"}, "can be estimated"),
        ({"covariates": "factor(x1)"}, "too many"),
        ({"predictors": "x1 + Condition(x2)"}, "covariates="),
        ({"predictors": "x1", "positions": "fixed"}, "positions='random'"),
        ({"groups": "plot"}, "groups='plot'"),
    ],
)
def test_an_invalid_design_is_named(truth, options, message):
    with pytest.raises(od.TableError, match=message):
        fit_truth(truth, **options)


def test_an_unknown_term_lists_the_known_ones(fit):
    with pytest.raises(od.TableError, match="x1, batch and axis1"):
        fit.test_columns("x2")


def test_figures_draw_each_column(fit):
    tests = fit.test_columns("x1")
    ax = effects.column_tests(tests).axes[0]
    assert_allclose(ax.lines[0].get_xdata(), tests.effect.sort_values(ascending=False))
    widths = [bar.get_width() for bar in effects.column_partition(fit).axes[0].patches]
    assert sum(widths) == pytest.approx(len(tests))


def test_the_command_gives_the_tests_of_the_library():
    arguments = "--example dune --covariates A1 --predictors Use --groups Management --json"
    command = [sys.executable, "-m", "ordinate", "fit", "unimodal", *arguments.split()]
    output = subprocess.run([*command, "--test-columns", "A1"], capture_output=True, check=True)
    content, dune = json.loads(output.stdout), od.datasets.load("dune")
    fit = od.unimodal(dune, covariates="A1", predictors="Use", groups="Management")
    assert_allclose(pd.DataFrame(content["column_tests"]).p_value, fit.test_columns("A1").p_value)
    assert_allclose(
        pd.DataFrame(content["predictor_intervals"]).lower, fit.predictor_intervals().lower
    )

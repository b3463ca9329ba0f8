"""Simulated study designs, and the families that are drawn cell by cell."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import ordinate as od

coenocline = od.simulate.coenocline
STUDY = {"covariates": "treatment + x1", "predictors": "x2", "n_groups": 50, "effort": 0.3}


@pytest.mark.parametrize(
    "family", ["poisson", "binomial", "ordinal", "tweedie", "zero_inflated_negative_binomial"]
)
def test_cells_have_the_expected_means_in_dense_and_sparse_tables(family):
    truth, stored = (coenocline(4000, 6, 1, family, **STUDY, sparse=x) for x in (False, True))
    assert_allclose(stored.table.to_frame(), truth.table.to_frame())
    errors = (truth.table.to_frame() - truth.expected()).groupby(truth.metadata["treatment"])
    assert (abs(errors.mean()) < 4.5 * errors.sem()).all(axis=None)


def test_the_reported_truth_generates_the_table():
    truth = coenocline(100, 5, 1, "gaussian", noise=0, **STUDY)
    metadata, positions = truth.metadata, truth.positions.to_numpy()
    design = pd.DataFrame({"treatmenttreated": metadata.treatment == "treated", "x1": metadata.x1})
    expected = (design - design.mean()).astype(float) @ truth.covariate_coefficients.T
    expected += truth.group_effects.loc[metadata["group"]].to_numpy() + truth.peaks.to_numpy()
    expected -= 0.5 * ((positions - truth.optima.T.to_numpy()) / truth.tolerances.T.to_numpy()) ** 2
    assert_allclose(truth.table.to_frame(), expected.add(truth.row_effects, axis=0))


def test_groups_have_one_treatment_numbered_visits_and_correlated_positions():
    truth = coenocline(4000, 2, n_groups=2000, group_correlation=0.7)
    groups = truth.metadata.groupby("group")
    assert (groups["treatment"].nunique() == 1).all()
    assert list(truth.metadata["visit"]) == [1, 2] * 2000
    pairs = truth.positions.to_numpy().reshape(-1, 2)
    assert_allclose(np.cov(pairs.T), [[1, 0.7], [0.7, 1]], atol=0.12)


def test_predictors_explain_the_requested_variance():
    truth = coenocline(5000, 2, 2, predictors="x1 + x2", predictor_r2=0.8)
    means = truth.metadata[["x1", "x2"]] @ truth.predictor_coefficients
    assert_allclose(means.var(ddof=0), 0.8)
    assert_allclose((truth.positions - means).var(), 0.2, atol=0.02)


def test_given_metadata_and_coefficients_are_used():
    metadata = pd.DataFrame({"dose": [0.0, 1, 2, 5], "plot": list("aabb")}, list("wxyz"))
    coefficients = pd.DataFrame({"dose": [2.0, -1]}, ["species2", "species1"])
    truth = coenocline(
        n_columns=2, n_axes=0, peaks=0, metadata=metadata, groups="plot", group_sd=0,
        covariates="dose", covariate_coefficients=coefficients,
    )  # fmt: skip
    assert list(truth.table.rows) == list("wxyz")
    assert_allclose(np.log(truth.expected()), np.outer([-2, -1, 0, 3], [-1, 2]), atol=1e-12)


def test_each_family_takes_its_parameters():
    def draw_cells(family, **arguments):
        return coenocline(40_000, 1, 0, family, peaks=1, **arguments).table.values

    classes = draw_cells("ordinal", cut_points=(0, 0.5, 3))
    assert_allclose((classes > [0, 1, 2]).mean(axis=0), special.expit([1, 0.5, -2]), atol=0.01)
    variance = draw_cells("tweedie", power=1.2, dispersion=0.5).var()
    assert variance == pytest.approx(0.5 * np.e**1.2, rel=0.05)
    counts = draw_cells("zero_inflated_negative_binomial", zero_inflation=0.4, dispersion=1)
    assert (counts == 0).mean() == pytest.approx(0.4 + 0.6 / (1 + np.e), abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"family": "tweedie", "power": 2}, "`power` must be above 1"),
        ({"family": "ordinal", "cut_points": (0, 2, 1)}, "increasing from 0"),
        ({"zero_inflation": 1}, "`zero_inflation` must be"),
        ({"covariates": "pH"}, "not a column"),
        ({"covariate_coefficients": 1}, "needs a formula with terms in covariates="),
        ({"covariates": "batch", "covariate_coefficients": [1, 2, 3]}, r"shape \(40, 2\)"),
        ({"covariates": "x1", "covariate_sd": 50}, "on the log scale"),
        ({"predictors": "x1", "positions": [0, 1, 2]}, "cannot be an array"),
        ({"n_groups": 101}, "at most n_rows=100"),
        ({"n_groups": 5, "group_correlation": 2}, "from 0 to 1"),
        ({"groups": "plot"}, "groups"),
        ({"n_rows": 3, "metadata": pd.DataFrame({"a": [1, 2]})}, "`n_rows` rows"),
    ],
)
def test_invalid_arguments_are_named(arguments, message):
    with pytest.raises(od.TableError, match=message):
        coenocline(**arguments)

"""Standard errors, and the scores of new rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import bundled, clean, reference

import ordinate as od

pytestmark = pytest.mark.filterwarnings("error::ordinate.OrdinateWarning")


@pytest.mark.parametrize("weights", ["marginal", "uniform"])
@pytest.mark.parametrize("name", ["caith", "mental_health"])
def test_errors_match_gnm_and_logmult(name, weights):
    fit, stored = od.rc(bundled(name), weights=weights), reference(name, "rc1")
    for method in ("asymptotic", "jackknife"):
        actual, expected = fit.standard_errors(method), stored[f"{method}_se"][weights]
        assert_allclose(actual.rows.axis1, np.ravel(expected["rows"]), rtol=1e-3)
        assert_allclose(actual.columns.axis1, np.ravel(expected["cols"]), rtol=1e-3)
    assert_allclose(actual.association, expected["phi"], rtol=1e-3)


@pytest.mark.parametrize(
    "options", [{"n_axes": 2}, {"link": -0.5}, {"diagonal": True, "symmetric": True}], ids=str
)
def test_the_three_methods_agree_on_large_counts(options):
    table = od.simulate.bivariate("gamma", classes=5, sample=True)
    fit = od.rc(table, weights="uniform", **options)
    asymptotic = np.vstack(fit.standard_errors()[:3])
    assert_allclose(np.vstack(fit.standard_errors("jackknife")[:3]), asymptotic, rtol=0.1)
    assert_allclose(np.vstack(fit.standard_errors("bootstrap")[:3]), asymptotic, rtol=0.25)


def test_errors_reject_non_integer_counts_and_fits_without_axes():
    with pytest.raises(od.TableError, match="sample_size="):
        od.rc(clean() / 7).standard_errors("bootstrap")
    with pytest.raises(od.TableError, match="no axes"):
        od.rc(clean(), 0).standard_errors()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("spider", {}),
        ("spider", {"link": -1}),
        ("dune", {"n_axes": 2}),
        ("dune", {"link": -0.5}),
        ("caith", {"link": 0.5, "weights": "uniform"}),
        ("occupational_status", {"diagonal": True}),
    ],
    ids=str,
)
def test_fitted_rows_project_to_their_scores(name, options):
    table = bundled(name)
    fit = od.rc(table, **options)
    assert_allclose(fit.transform(table.iloc[:, ::-1]), fit.row_scores, atol=1e-5)
    assert_allclose(fit.transform(table.iloc[[2]]), fit.row_scores.iloc[[2]], atol=1e-5)


def test_a_new_row_is_projected_by_its_profile():
    fit = od.rc(clean())
    halfway = np.sqrt(fit.fitted().loc["S3"] * fit.fitted().loc["S4"]).rename("new")
    expected = fit.row_scores.axis1[["S3", "S4"]].mean()
    assert fit.transform(50 * halfway).axis1["new"] == pytest.approx(expected)


def test_a_row_with_only_the_outermost_column_stays_finite():
    fit = od.rc(clean())
    row = pd.Series(0, clean().columns, name="edge")
    row[fit.column_scores.axis1.idxmax()] = 4
    with pytest.warns(od.OrdinateWarning, match="edge diverges"):
        score = fit.transform(row).axis1["edge"]
    assert fit.row_scores.axis1.median() < score < 10

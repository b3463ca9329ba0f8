"""The log link against R's logmult and gnm, and against closed forms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import bundled, clean, reference, signs

import ordinate as od

pytestmark = pytest.mark.filterwarnings("error::ordinate.OrdinateWarning")

SMALL = ("caith", "mental_health", "occupational_status")
FINITE = [*((name, n_axes) for name in SMALL for n_axes in (1, 2)), ("spider", 1)]


def assert_same_axes(fit, expected):
    flip = signs(fit.row_scores, expected["rows"])
    assert_allclose(fit.association, expected["phi"], atol=1e-4)
    assert_allclose(fit.row_scores * flip, expected["rows"], atol=1e-4)
    assert_allclose(fit.column_scores * flip, expected["cols"], atol=1e-4)


@pytest.mark.parametrize("weights", ["marginal", "uniform", "none"])
@pytest.mark.parametrize(("name", "n_axes"), FINITE)
def test_the_best_known_fit_is_reached(name, n_axes, weights):
    fit, expected = od.rc(bundled(name), n_axes, weights=weights), reference(name, f"rc{n_axes}")
    assert (fit.converged, fit.penalty, fit.df_residual) == (True, 0, expected["df"])
    assert fit.deviance == pytest.approx(expected["deviance"], abs=1e-6)
    assert fit.pearson == pytest.approx(expected["pearson"], rel=1e-4)
    assert fit.log_likelihood == pytest.approx(expected["loglik"])
    assert_allclose(fit.fitted(), np.exp(expected["log_fitted"]), atol=1e-3)
    assert_same_axes(fit, expected["weighting"][weights])


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_hard_optima_do_not_depend_on_the_seed(seed):
    for name, n_axes, best in (("spider", 1, 987.146), ("occupational_status", 2, 49.890)):
        assert od.rc(bundled(name), n_axes, seed=seed).deviance == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("kind", ["heterogeneous", "homogeneous"])
def test_a_fitted_diagonal(kind):
    table = bundled("occupational_status")
    expected = reference("occupational_status", "rc1_diagonal")[kind]
    fit = od.rc(table.iloc[:, ::-1], diagonal=True, symmetric=kind == "homogeneous")
    assert (fit.deviance, fit.df_residual) == pytest.approx((expected["deviance"], expected["df"]))
    assert_allclose(np.log(fit.fitted()[table.columns]), expected["log_fitted"], atol=1e-4)
    assert_same_axes(fit, expected | {"cols": expected["cols"][::-1]})


def test_sides_with_their_own_labels_are_paired_in_order():
    table = bundled("occupational_status")
    fit = od.rc(table.add_prefix("son "), diagonal=True, symmetric=True)
    assert fit.deviance == pytest.approx(od.rc(table, diagonal=True, symmetric=True).deviance)
    assert "paired in their order" in fit.notes[0]


def test_measures_of_fit_follow_their_definitions():
    table = bundled("caith")
    fit = od.rc(table)
    counts, fitted = table.to_numpy(), fit.fitted().to_numpy()
    log_likelihood = stats.poisson.logpmf(counts, fitted).sum()
    assert fit.aic == pytest.approx(2 * (20 - 6) - 2 * log_likelihood)
    assert fit.bic == pytest.approx(np.log(counts.sum()) * (20 - 6) - 2 * log_likelihood)
    assert fit.dissimilarity == pytest.approx(abs(counts - fitted).sum() / counts.sum() / 2)
    null = reference("caith", "rc1")["independence"]["deviance"]
    assert fit.deviance_explained == pytest.approx(1 - fit.deviance / null)
    cell = fit.fitted_against_observed().set_index(["row", "column"]).loc[("light", "dark")]
    assert (cell.observed, cell.fitted) == (counts[1, 3], fitted[1, 3])


def test_the_analysis_of_association():
    result = od.association_table(bundled("caith"), 5)
    expected = [
        reference("caith", "rc1")["independence"],
        *(reference("caith", m) for m in ("rc1", "rc2")),
    ]
    assert_allclose(result.deviance, [*(record["deviance"] for record in expected), 0], atol=1e-6)
    assert result.df_residual.tolist() == [12, 6, 2, 0]
    assert result.df_drop.tolist()[1:] == [6, 4, 2]
    assert result.p_value[2] == pytest.approx(stats.chi2.sf(expected[2]["deviance"], 2))
    assert np.isnan(result.p_value[3])


@pytest.mark.parametrize(
    ("distribution", "options", "deviances", "phi"),
    [
        ("normal", {"rho": 0.5}, (193.08, 2.70, 0.07), 0.6204),
        ("normal", {"rho": 0.8}, (630.55, 1.92, 0.04), 1.9148),
        ("poisson", {}, (378.87, 11.62, 0.76), 0.6564),
        ("gamma", {}, (10502.05, 1411.11, 226.70), 0.6053),
        ("negative_binomial", {}, (14093.79, 2938.80, 823.30), 0.6245),
        ("binomial", {}, (3356.48, 561.11), 0.6661),
        ("hyperbolic_secant", {}, (4067.86, 208.72, 8.84), 0.6158),
        ("fgm", {}, (1790.33, 56.13, 1.58), 0.3191),
        ("legendre", {"alpha": (0.3, 0.15)}, (13285.36, 782.08, 6.45), 0.3191),
        ("legendre", {"alpha": (0.15, 0.3)}, (20618.51, 1501.94, 626.57), 0.2946),
        ("cosine", {"alpha": (0.3, 0.15)}, (15506.90, 470.19, 8.50), 0.3142),
        ("cosine", {"alpha": (0.15, 0.3)}, (20920.76, 1073.51, 498.21), 0.3008),
    ],
)
def test_known_deviances_of_binned_distributions(distribution, options, deviances, phi):
    table = od.simulate.bivariate(distribution, **options)
    fits = [od.rc(table, n_axes + 1) for n_axes in range(len(deviances))]
    assert_allclose([fit.deviance for fit in fits], deviances, atol=0.015)
    assert fits[0].association.iloc[0] == pytest.approx(phi, abs=5e-5)


def test_known_deviances_of_two_gradients():
    fgm = od.simulate.bivariate("fgm", alpha=(0.6, 0.3), classes=4)
    result = od.association_table(od.as_table(fgm, sample_size=1e6), 4).deviance[1:]
    assert_allclose(result, [9317.01, 501.05, 161.02, 16.38], atol=0.005)
    normal = od.simulate.bivariate("normal", rho=(0.8, 0.5), classes=4)
    result = od.association_table(od.as_table(normal, sample_size=1e6), 3).deviance[1:]
    assert_allclose(result, [210293.6, 1403.5, 449.0], atol=0.05)
    assert_allclose(od.rc(normal, 2).association, [1.3774, 0.5191], atol=5e-5)


def test_the_normal_density_has_one_axis():
    x, rho = np.linspace(-8, 8, 65), 0.5
    density = np.exp(-(x[:, None] ** 2 - 2 * rho * np.outer(x, x) + x**2) / (2 * (1 - rho**2)))
    fit = od.rc(1e4 * density)
    assert fit.association.iloc[0] == pytest.approx(rho / (1 - rho**2))
    assert_allclose(fit.row_scores.axis1 * np.sign(fit.row_scores.axis1.iloc[-1]), x, atol=1e-4)


def test_structural_zeros_are_left_out():
    table = od.simulate.bivariate("binomial").to_frame()
    mask = table == 0
    by_label, by_index = od.rc(table, mask=mask.iloc[::-1]), od.rc(table, 2, mask=mask.to_numpy())
    assert (by_label.deviance, by_index.deviance) == pytest.approx((1290.29, 16.49), abs=0.01)
    assert by_label.df_residual == 7 * 7 - 20
    assert ((by_label.fitted() == 0) == mask).all(axis=None)
    assert len(by_label.fitted_against_observed()) == 81 - 20


def test_a_masked_count_has_no_influence():
    table, mask = bundled("caith"), np.zeros((4, 5), bool)
    mask[1, 2] = True
    fit, other = od.rc(table, mask=mask), od.rc(table + 1000 * mask, mask=mask)
    assert_allclose(fit.row_scores, other.row_scores, atol=1e-8)
    assert "The mask hides 1 cell" in fit.notes[0]


def test_a_row_with_too_few_cells_is_named():
    mask = np.zeros((4, 5), bool)
    mask[1, 1:] = True
    with pytest.warns(od.OrdinateWarning, match="too few cells to identify the scores of light,"):
        od.rc(bundled("caith"), mask=mask)


def test_row_totals_do_not_change_scores():
    shallow = np.array([[5, 3, 2], [2, 6, 2], [2, 3, 5]])
    scores = od.rc(np.vstack([shallow, 100 * shallow])).row_scores.to_numpy()
    assert_allclose(scores[:3], scores[3:], atol=1e-6)


@pytest.mark.parametrize("link", ["log", "linear", -1])
def test_only_the_axes_that_exist_are_returned(link):
    two_columns = od.rc([[5, 1], [3, 3], [1, 6]], 3, link)
    assert two_columns.row_scores.shape == (3, 1)
    assert "1 axis, not the 3 requested" in two_columns.notes[-1]
    independent = od.rc(np.outer([1, 2, 5], [3, 4, 9]), 2, link)
    assert independent.row_scores.shape == (3, 0)
    assert (independent.deviance, independent.converged) == (0, True)


def test_scalings_factorize_the_association():
    fit = od.rc(clean())
    for scaling in fit.scalings[1:]:
        rows, columns, _ = fit.scores(scaling)
        remainder = np.log(fit.fitted()) - rows @ columns.T
        assert_allclose(
            np.diff(np.diff(remainder), axis=0), 0, atol=1e-8
        )  # only main effects remain


def test_a_large_table_is_searched_on_a_subsample_and_converges_to_the_maximum():
    rng = np.random.default_rng(0)
    x, u = rng.normal(size=(800, 2)), rng.normal(size=(350, 2))
    means = np.exp(rng.normal(1, 0.5, 350) + x * [0.6, 0.3] @ u.T)
    counts = pd.DataFrame(rng.poisson(means))
    fit = od.rc(counts, 2)
    residuals = counts - fit.fitted()
    assert abs(residuals @ fit.column_scores).max(axis=None) < 1e-9 * counts.sum().sum()
    assert abs(residuals.T @ fit.row_scores).max(axis=None) < 1e-9 * counts.sum().sum()
    assert fit.log_likelihood > stats.poisson.logpmf(counts, means).sum()


def test_new_rows_take_any_scaling():
    fit = od.rc(bundled("caith"), 2)
    for scaling in fit.scalings:
        assert_allclose(fit.transform(fit.table, scaling), fit.scores(scaling).rows, atol=1e-6)

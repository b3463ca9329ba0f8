import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordinate as od
from ordinate.reproduce import published_tables
from ordinate.theory import gradient_axis, kooijman, limit_scores


def compute_gaussian_pca(u, b=1.0, **options):
    return limit_scores("pca", "gaussian", optima=u, tolerances=(2 * b) ** -0.5, peaks=0, **options)


def test_the_proposition_both_axes_are_linear_in_the_optima():
    rng = np.random.default_rng(0)
    u, x, b = rng.normal(0.5, 1, 12), rng.exponential(size=40), 2.0
    limit = compute_gaussian_pca(u, b, positions=x, n_axes=12)
    assert_allclose(limit.correlations[:2], 1)
    assert_allclose(limit.eigenvalues[2:], 1)  # nothing but noise is left
    (s2x, cx), (_, vx) = np.cov(x, x**2, bias=True)
    for w, eigenvalue in zip(limit.scores.to_numpy().T[:2], limit.eigenvalues, strict=False):
        c1, c2 = vx * w.sum() - 2 * cx * u @ w, 4 * s2x * u @ w - 2 * cx * w.sum()
        assert_allclose((eigenvalue - 1) * w, b**2 * (c1 + c2 * u))


def test_with_unequal_tolerances_only_scores_over_curvatures_are_linear():
    u, b = np.linspace(-1, 2, 9), np.random.default_rng(0).uniform(1, 4, 9)
    limit = compute_gaussian_pca(u, b)
    assert limit.correlations.max() < 0.99
    assert abs(np.corrcoef(limit.scores["axis1"] / b, u)[0, 1]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("k", "eigenvalues", "correlations"),
    [(1, [63, 45.0889], [np.nan, 1]), (2, [177.3556, 63], [1, np.nan])],
)
def test_the_corollary_one_axis_is_the_optima_and_one_is_constant(k, eigenvalues, correlations):
    limit = compute_gaussian_pca(np.linspace(-k, k, 31))
    assert_allclose(limit.eigenvalues, eigenvalues, atol=5e-5)
    assert_allclose(limit.correlations, correlations)


@pytest.mark.parametrize(("k", "axis"), [(1.1858, 2), (1.1859, 1)])
def test_the_axes_swap_where_the_corollary_says(k, axis):
    u = np.linspace(-k, k, 31)
    assert gradient_axis(u).axis == axis
    assert compute_gaussian_pca(u).scores.std().idxmax() == f"axis{axis}"


@pytest.mark.parametrize("seed", range(12))
def test_off_centre_the_rule_names_the_axis_with_more_of_the_gradient(seed):
    rng = np.random.default_rng(seed)
    u = rng.normal(rng.uniform(-1, 2), rng.uniform(0.5, 2), 15)
    x = rng.exponential(size=30) if seed % 2 else None
    assert (
        compute_gaussian_pca(u, positions=x).scores.std().idxmax()
        == f"axis{gradient_axis(u, x).axis}"
    )


def test_the_rule_predicts_the_better_axis_wherever_a_published_one_is_good():
    settings = published_tables().query("pca1 >= 50 or pca2 >= 50")
    assert len(settings) > 40
    for s in settings.itertuples():
        u, x = np.linspace(s.u_lo, s.u_hi, 31), np.linspace(s.x_lo, s.x_hi, 41)
        assert gradient_axis(u, x).axis == (1 if s.pca1 > s.pca2 else 2)


def test_the_rule_takes_frames_and_refuses_what_has_no_gradient():
    u, x = pd.DataFrame(np.linspace(-0.6, 0.6, 31)), pd.DataFrame(np.linspace(-1, 1, 41))
    assert_allclose(gradient_axis(u, x), [1, 0.128, 0.070], atol=5e-4)
    with pytest.raises(od.TableError, match="all equal"):
        gradient_axis(u, [1, 1])


def test_kooijman_is_exact_for_equal_tolerances_in_any_order():
    truth = od.simulate.coenocline(20, 9, optima=np.linspace(-1, 3, 9), tolerances=0.7, effort=1)
    logs = np.log(truth.expected())
    for result in (kooijman(logs), kooijman(logs.iloc[::-1, ::-1])):
        assert result.explained == pytest.approx(1)
        assert result.optima.corr(truth.optima["axis1"]) == pytest.approx(1)
        assert result.positions.corr(truth.positions["axis1"]) == pytest.approx(1)


def test_kooijman_is_inexact_for_unequal_tolerances():
    truth = od.simulate.coenocline(family="gaussian", noise=0)
    result = kooijman(truth.table)
    assert result.explained < 0.99
    assert abs(result.optima.corr(truth.optima["axis1"])) < 0.99


def test_kooijman_refuses_an_additive_table():
    with pytest.raises(od.TableError, match="no gradient"):
        kooijman(np.add.outer([0.1, 0.7, 1.3], [0.3, 1.1, 2.9, 4.7]))

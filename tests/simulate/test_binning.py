import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

import ordinate as od
from ordinate.simulate import bivariate
from ordinate.simulate.secant import Secant


def compute_probabilities(distribution, **options):
    return bivariate(distribution, total=1, **options).values


@pytest.mark.parametrize("rho", [-0.9999, -0.6, 0, 0.3, 0.99])
def test_normal_quadrants_follow_sheppards_formula(rho):
    assert compute_probabilities("normal", rho=rho, cuts=[0])[0, 0] == pytest.approx(
        0.25 + np.arcsin(rho) / (2 * np.pi), abs=1e-11
    )


def test_uneven_normal_cells_are_accurate_far_into_the_tails():
    rows, columns = [-7.5, -7, 0.2, 7, 7.5], [-7, -6, 1, 1.1]
    cells = compute_probabilities("normal", rho=-0.5, cuts=(rows, columns))
    density = stats.multivariate_normal(cov=[[1, -0.5], [-0.5, 1]]).pdf
    for i, j in [(1, 1), (4, 1), (4, 3)]:
        box = *rows[i - 1 : i + 1], *columns[j - 1 : j + 1]
        exact = integrate.dblquad(lambda y, x: density([x, y]), *box, epsabs=0)[0]
        assert cells[i, j] == pytest.approx(exact, rel=1e-6, abs=0)


@pytest.mark.parametrize("t", [(1, 2, 3), (0.1, 0.2, 0.3), (300, 500, 40)])
@pytest.mark.parametrize("distribution", ["normal", "gamma", "hyperbolic_secant"])
def test_continuous_classes_are_equally_likely(distribution, t):
    cells = compute_probabilities(distribution, t=t, classes=(5, 8))
    assert_allclose(cells.sum(axis=1), 1 / 5, atol=1e-7)
    assert_allclose(cells.sum(axis=0), 1 / 8, atol=1e-7)


@pytest.mark.parametrize(
    ("distribution", "options", "law"),
    [
        ("gamma", {}, stats.gamma),
        ("poisson", {}, stats.poisson),
        ("negative_binomial", {"p": 0.4}, lambda t: stats.nbinom(t, 0.4)),
        ("binomial", {"p": 0.6}, lambda t: stats.binom(t, 0.6)),
    ],
)
def test_meixner_cells_match_sums_of_draws(distribution, options, law):
    rng = np.random.default_rng(0)
    w1, w2, w3 = (law(t).rvs(200_000, random_state=rng) for t in (1, 3, 2))
    cuts = [1, 2.5, 3], [2, 4]
    observed = np.zeros((4, 3))
    np.add.at(
        observed, (np.searchsorted(cuts[0], w1 + w2), np.searchsorted(cuts[1], w2 + w3)), 5e-6
    )
    assert_allclose(
        compute_probabilities(distribution, t=(1, 3, 2), cuts=cuts, **options), observed, atol=3e-3
    )


def test_the_secant_law_with_t_1_is_scipys():
    w, expected = np.array([-30, -3, -0.1, 0, 2]), stats.hypsecant(scale=2 / np.pi)
    assert_allclose(Secant(1).cdf(w), expected.cdf(w), rtol=1e-7)
    assert_allclose(Secant(1).ppf(expected.cdf(w)), w, atol=1e-7)


def test_counts_get_a_class_each_unless_they_are_large():
    assert_allclose(
        compute_probabilities("poisson").sum(axis=1)[:9], stats.poisson(4).pmf(range(9))
    )
    assert_allclose(compute_probabilities("poisson", t=500).sum(axis=1), 0.1, atol=0.015)
    assert compute_probabilities("binomial", t=8, p=0.97).sum(axis=1).min() > 0


def test_the_binomial_table_has_exact_structural_zeros():
    x, y = np.indices((9, 9))
    assert_array_equal(compute_probabilities("binomial") == 0, abs(x - y) > 4)


def test_fgm_cells_for_any_cuts():
    table = bivariate("fgm", alpha=-0.7, cuts=([-0.9, 0.1], [-0.5, 0, 0.8]), total=1)
    (r, m), (c, n) = (
        ((edges.upper - edges.lower) / 2, edges.mean(axis=1))
        for edges in (table.row_metadata, table.column_metadata)
    )
    assert_allclose(r, [0.05, 0.5, 0.45])
    assert_allclose(table.values, np.outer(r, c) * (1 - 0.7 * np.outer(m, n)))


def test_several_coordinates_make_a_grid():
    table = bivariate("fgm", alpha=(0.6, -0.3), classes=2, total=16)
    assert list(table.rows) == ["x1_1", "x1_2", "x2_1", "x2_2"]
    assert table.row_metadata.loc["x1_2"].tolist() == [-1, 0, 0, 1]
    assert table.to_frame().loc["x1_2", "y1_1"] == pytest.approx(1 + 0.6 / 4 + 0.3 / 4)


def test_a_sample_is_a_seeded_multinomial():
    counts = bivariate("gamma", total=50_000, sample=True, seed=2).values
    assert_array_equal(counts, bivariate("gamma", total=50_000, sample=True, seed=2).values)
    assert_array_equal(counts % 1, 0)
    assert (
        0.001
        < stats.chisquare(counts, 50_000 * compute_probabilities("gamma"), axis=None).pvalue
        < 0.999
    )


@pytest.mark.parametrize("distribution", ["legendre", "cosine"])
def test_lancasters_examples_are_refused_just_where_the_density_is_negative(distribution):
    x = np.linspace(-1, 1, 201)
    f1, f2 = np.sqrt(3) * x, np.sqrt(5) * (3 * x**2 - 1) / 2
    if distribution == "cosine":
        f1, f2 = np.sqrt(2) * np.cos(np.pi * x), np.sqrt(2) * np.cos(2 * np.pi * x)
    for a1, a2 in np.random.default_rng(0).uniform(-1, 1, (300, 2)) * [0.8, 0.6]:
        if (1 + a1 * np.outer(f1, f1) + a2 * np.outer(f2, f2)).min() < 0:
            with pytest.raises(od.TableError, match="gives no density"):
                bivariate(distribution, alpha=(a1, a2))
        else:
            assert compute_probabilities(distribution, alpha=(a1, a2)).min() > 0


@pytest.mark.parametrize(
    ("distribution", "options", "message"),
    [
        ("cauchy", {}, "'hyperbolic_secant'"),
        ("normal", {"rho": 1}, "no density"),
        ("normal", {"rho": 0.5, "t": 2}, "either rho or t"),
        ("fgm", {"rho": 0.5}, "takes alpha"),
        ("fgm", {"alpha": (0.6, -0.5)}, "no density"),
        ("gamma", {"t": 0}, "no density"),
        ("gamma", {"t": (1, 2)}, "or three"),
        ("binomial", {"t": 2.5}, "integer numbers"),
        ("binomial", {"classes": 12}, "at most 9"),
        ("negative_binomial", {"p": 1}, "no density"),
        ("legendre", {"alpha": 0.3}, "two coefficients"),
        ("cosine", {"cuts": [0, 0.7]}, "-0.5 to 0.5"),
        ("poisson", {"cuts": [1.2, 1.7]}, "empty"),
        ("normal", {"cuts": [1, 0]}, "increasing"),
        ("normal", {"cuts": [0], "classes": 3}, "not both"),
        ("normal", {"classes": 1}, ">= 2"),
        ("normal", {"rho": [0.5] * 5}, "fewer classes"),
        ("normal", {"total": 0}, "> 0"),
        ("normal", {"total": 10.5, "sample": True}, "an integer"),
    ],
)
def test_bad_arguments_are_named(distribution, options, message):
    with pytest.raises(od.TableError, match=message):
        bivariate(distribution, **options)

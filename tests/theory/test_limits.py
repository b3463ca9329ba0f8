from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import signs

import ordinate as od
from ordinate.theory import limit_matrix, limit_scores

A, B, U = np.array([0.5, 1, 2]), np.array([1, 2, 0.5]), np.array([-1, 0.5, 1])


def make_species(a, b, u):
    return {"peaks": a, "tolerances": (2 * b) ** -0.5, "optima": u}


def make_spaced_species(*ranges):
    return make_species(*(np.linspace(*ends, 31) for ends in ranges))


@pytest.mark.parametrize(
    ("family", "upper_triangle"),
    [
        ("gaussian", [7, 0, -1, 13, 4, 2.5]),
        ("poisson", [1.031731, -0.372278, -1.235270, 2.094044, 1.910178, 10.098076]),
        ("bernoulli", [0.220195, -0.033022, -0.027963, 0.239473, 0.048026, 0.205607]),
    ],
)
def test_known_covariances(family, upper_triangle):
    sigma = limit_matrix("pca", family, **make_species(A, B, U)).to_numpy()
    assert_allclose(sigma[np.triu_indices(3)], upper_triangle, atol=6e-7)


@pytest.mark.parametrize("b", [B, 7 * B, 2000 * B])
def test_the_poisson_closed_form_holds_for_narrow_curves_too(b):
    s = np.exp(A - b * U**2 / (1 + 2 * b)) / np.sqrt(1 + 2 * b)
    c, h = 1 + 2 * np.add.outer(b, b), np.add.outer(b * U, b * U)
    products = np.exp(np.add.outer(A - b * U**2, A - b * U**2) + 2 * h**2 / c) / np.sqrt(c)
    exact = np.diag(s) + products - np.outer(s, s)
    assert_allclose(limit_matrix("pca", "poisson", **make_species(A, b, U)), exact, atol=1e-11)


def test_the_gaussian_closed_form_holds_for_skewed_positions():
    x = np.random.default_rng(0).exponential(size=50)
    (s2x, cx), (_, vx) = np.cov(x, x**2, bias=True)
    shared = vx - 2 * cx * np.add.outer(U, U) + 4 * s2x * np.outer(U, U)
    sigma = limit_matrix("pca", "gaussian", **make_species(A, B, U), positions=x, noise=3)
    assert_allclose(sigma, 9 * np.eye(3) + np.outer(B, B) * shared)


@pytest.mark.parametrize(
    ("family", "law", "max_count"),
    [("poisson", stats.poisson, 35), ("bernoulli", stats.bernoulli, 1)],
)
def test_the_ca_matrix_against_a_sum_over_all_rows(family, law, max_count):
    x, model = [-1.2, 0.1, 0.9], make_species(A, B, U)
    rows = np.array(list(product(range(max_count + 1), repeat=3)))[1:]
    means = od.simulate.coenocline(family=family, positions=x, **model).expected().to_numpy()
    probabilities = np.mean([law.pmf(rows, mean).prod(axis=1) for mean in means], axis=0)
    exact = (rows.T * probabilities / rows.sum(axis=1)) @ rows
    assert_allclose(limit_matrix("ca", family, **model, positions=x), exact, atol=1e-10)


def test_gaussian_limits_of_figure_1():
    model = make_spaced_species((30, 32.25), (1, 4), (0, 0.4))
    pca, ca = (limit_scores(method, "gaussian", **model) for method in ("pca", "ca"))
    assert_allclose(pca.correlations, [0.9989, 0.9216], atol=5e-5)
    assert ca.correlations["axis1"] == pytest.approx(0.997, abs=1e-3)


@pytest.mark.parametrize(
    ("family", "pca", "ca", "eigenvalue"),
    [
        ("poisson", [0.7990, 0.0239], 0.9905, 0.728623),
        ("bernoulli", [0.8782, 0.0065], 0.9951, 0.594545),
    ],
)
def test_neither_method_is_consistent_in_figure_1(family, pca, ca, eigenvalue):
    model = make_spaced_species((0.5, 2), (1, 2.5), (-2, 2))
    assert_allclose(limit_scores("pca", family, **model).correlations, pca, atol=5e-5)
    limit = limit_scores("ca", family, **model)
    assert limit.correlations["axis1"] == pytest.approx(ca, abs=5e-5)
    assert limit.eigenvalues["axis1"] == pytest.approx(eigenvalue, abs=5e-7)


@pytest.mark.parametrize("family", ["poisson", "bernoulli"])
@pytest.mark.parametrize("method", ["pca", "ca"])
def test_a_long_table_approaches_the_limit(method, family):
    model = make_spaced_species((0.5, 2), (1, 2.5), (-2, 2))
    limit = limit_scores(method, family, **model, n_axes=1)
    fit = getattr(od, method)(od.simulate.coenocline(30_000, family=family, **model).table, 1)
    actual, expected = (
        (scores / np.linalg.norm(scores)).to_numpy() for scores in (fit.column_scores, limit.scores)
    )
    assert_allclose(fit.eigenvalues, limit.eigenvalues, rtol=0.02)
    assert_allclose(actual * signs(actual, expected), expected, atol=0.01)


def test_reciprocal_averaging_gives_ca():
    table = od.simulate.coenocline(60, 20, positions="uniform").table
    counts, (row_totals, column_totals) = table.values, table.margins
    v = np.arange(20.0)
    for _ in range(200):
        v -= column_totals @ v / column_totals.sum()
        shrinkage = np.sqrt(column_totals @ v**2 / column_totals.sum())
        v /= shrinkage
        z = counts @ v / row_totals
        v = z @ counts / column_totals
    fit = od.ca(table, 1)
    assert fit.eigenvalues["axis1"] == pytest.approx(shrinkage)
    assert abs(np.corrcoef(fit.row_scores["axis1"], z)[0, 1]) == pytest.approx(1, abs=1e-12)
    assert abs(np.corrcoef(fit.column_scores["axis1"], v)[0, 1]) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(
    ("method", "family", "changes", "message"),
    [
        ("dca", "poisson", {}, "'pca', 'ca'"),
        ("ca", "binomial", {}, "'bernoulli'"),
        ("pca", "poisson", {"peaks": (1, 2)}, "one number, or 3"),
        ("pca", "poisson", {"tolerances": 0}, "> 0"),
        ("pca", "poisson", {"optima": np.zeros((3, 2))}, "one gradient"),
        ("ca", "gaussian", {"peaks": -20}, "positive mean for species1"),
    ],
)
def test_bad_arguments_are_named(method, family, changes, message):
    with pytest.raises(od.TableError, match=message):
        limit_scores(method, family, **make_species(A, B, U) | changes)

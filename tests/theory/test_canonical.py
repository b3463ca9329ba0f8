import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import eval_hermitenorm, factorial

import ordinate as od
from ordinate.engines.linalg import compute_ca_axes
from ordinate.simulate import bivariate
from ordinate.theory import canonical_correlations, canonical_functions


def test_the_normal_has_mehlers_expansion():
    x, degrees = np.linspace(-3, 3, 7), np.arange(1, 5)
    hermite = eval_hermitenorm(degrees, x[:, None]) / np.sqrt(factorial(degrees))
    assert_allclose(canonical_correlations("normal", rho=-0.8), 0.8**degrees)
    assert_allclose(canonical_functions("normal", x, rho=-0.8), hermite, atol=1e-12)
    columns = canonical_functions("normal", x, margin="columns", rho=-0.8)
    assert_allclose(columns, hermite * (-1) ** degrees, atol=1e-12)


@pytest.mark.parametrize(
    ("distribution", "parameters", "cuts", "tolerance"),
    [
        ("poisson", {"t": (1, 2, 3)}, np.arange(40), 1e-9),
        ("negative_binomial", {"t": (1, 2, 3), "p": 0.6}, np.arange(70), 1e-9),
        ("binomial", {"t": (3, 2, 3), "p": 0.3}, np.arange(5), 1e-9),
        ("normal", {"t": (1, 2, 3)}, np.linspace(-13, 13, 70), 0.02),
        ("gamma", {"t": (3, 4, 5)}, np.linspace(0.6, 45, 75), 0.02),
        ("hyperbolic_secant", {"t": (3, 4, 5)}, np.linspace(-25, 25, 90), 0.02),
        ("fgm", {"alpha": -0.9}, np.linspace(-1, 1, 201)[1:-1], 1e-3),
        ("legendre", {"alpha": (0.15, 0.3)}, np.linspace(-1, 1, 201)[1:-1], 1e-3),
        ("cosine", {"alpha": (0.3, -0.15)}, np.linspace(-0.5, 0.5, 201)[1:-1], 1e-3),
    ],
)
def test_ca_of_a_fine_table_finds_the_expansion(distribution, parameters, cuts, tolerance):
    table = bivariate(distribution, cuts=cuts, total=1, **parameters)
    rho = canonical_correlations(distribution, 3, **parameters)
    assert_allclose(compute_ca_axes(table.values, 3).singular, rho, atol=tolerance)

    step = cuts[1] - cuts[0]
    points = np.r_[cuts, cuts[-1] + step] - (0 if cuts.dtype == int else step / 2)
    p, q = (
        canonical_functions(distribution, points, 3, margin, **parameters).to_numpy()
        for margin in ("rows", "columns")
    )
    assert_allclose(p.T @ table.values @ q, np.diag(rho), atol=tolerance)
    for functions, weights in zip((p, q), table.margins, strict=True):
        assert_allclose((functions.T * weights) @ functions, np.eye(len(rho)), atol=2 * tolerance)


def test_independent_normal_pairs_multiply_and_fgm_pairs_do_not():
    assert_allclose(
        canonical_correlations("normal", 6, rho=(0.8, 0.5)), [0.8, 0.64, 0.512, 0.5, 0.4096, 0.4]
    )
    functions = canonical_functions("normal", [[2, 3]], 6, rho=(0.8, 0.5))
    assert_allclose(functions[["axis1", "axis4", "axis6"]], [[2, 3, 6]])
    assert_allclose(canonical_correlations("fgm", alpha=(0.3, 0.6)), [0.2, 0.1])
    assert_allclose(canonical_functions("fgm", [[0.5, 1]], alpha=(0.3, 0.6)) ** 2, [[3, 0.75]])
    assert canonical_correlations("normal", rho=0).empty
    with pytest.raises(od.TableError, match=r"shape \(n_points, 2\)"):
        canonical_functions("normal", [1, 2], rho=(0.8, 0.5))


@pytest.mark.parametrize(
    ("distribution", "options", "singular"),
    [
        ("fgm", {"alpha": (0.6, 0.3), "classes": 4}, [0.1875, 0.09375]),
        ("normal", {"rho": (0.8, 0.5), "classes": 4}, [0.7287, 0.4391, 0.3651, 0.3200]),
        ("legendre", {"alpha": (0.2, 0.205)}, [0.2 * 0.99, 0.205 * 0.99 * 0.96]),
        ("cosine", {"classes": 8}, [0.3, 0.15] * np.sinc([1 / 8, 2 / 8]) ** 2),
    ],
)
def test_known_singular_values_of_coarse_tables(distribution, options, singular):
    assert_allclose(
        compute_ca_axes(bivariate(distribution, **options).values, 4).singular, singular, atol=5e-5
    )

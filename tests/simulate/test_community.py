import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.special import expit

import ordinate as od
from ordinate.simulate import coenocline

LAWS = {
    "poisson": lambda mean: stats.poisson(mean),
    "negative_binomial": lambda mean: stats.nbinom(0.7, 0.7 / (0.7 + mean)),
    "bernoulli": lambda mean: stats.bernoulli(mean),
    "binomial": lambda mean: stats.binom(6, mean / 6),
}


@pytest.mark.parametrize("family", LAWS)
def test_rare_and_common_columns_follow_their_law(family):
    peaks = np.array([-5, -3.5, -1.7, 0, 2, 6])
    truth = coenocline(60_000, None, 0, family, peaks=peaks, dispersion=0.7, trials=6)
    for counts, mean in zip(truth.table.values.T, truth.expected().iloc[0], strict=True):
        law = LAWS[family](mean)
        cuts = np.unique(law.ppf([1e-3, *np.linspace(0.05, 0.95, 10), 0.999]))
        cuts = cuts[law.sf(cuts) > 0]
        observed = np.bincount(np.searchsorted(cuts, counts), minlength=len(cuts) + 1)
        expected = len(counts) * np.diff(np.r_[0, law.cdf(cuts), 1])
        assert stats.chisquare(observed, expected).pvalue > 1e-3


@pytest.mark.parametrize("family", LAWS)
def test_a_sparse_table_has_the_right_totals_everywhere(family):
    options = {"tolerances": (0.1, 0.3), "effort": 0.7, "skew": 0.5, "dispersion": 0.7, "trials": 6}
    truth = coenocline(1500, 2500, 2, family, sparse=True, **options)
    counts, means = truth.table.values, truth.expected().to_numpy()
    assert isinstance(counts, sparse.csr_array)
    assert counts.has_canonical_format
    assert counts.data.min() == 1
    excess = {"poisson": 0, "negative_binomial": 1 / 0.7, "bernoulli": -1, "binomial": -1 / 6}
    variances = means + excess[family] * means**2
    for axis in (0, 1):
        z = (counts.sum(axis) - means.sum(axis)) / np.sqrt(variances.sum(axis))
        z = z[means.sum(axis) > 3]
        assert abs(z.mean()) < 0.1
        assert z.std() == pytest.approx(1, abs=0.07)


def test_sparse_and_dense_are_the_same_table():
    tables = [coenocline(700, 5000, tolerances=0.05, sparse=flag).table for flag in (True, False)]
    assert_array_equal(tables[0].values.toarray(), tables[1].values)


@pytest.mark.parametrize("n_axes", [0, 1, 2, 3, 5])
@pytest.mark.parametrize(
    ("family", "inverse"),
    [("gaussian", np.asarray), ("poisson", np.exp), ("binomial", lambda eta: 10 * expit(eta))],
)
def test_the_means_follow_from_the_truth(family, inverse, n_axes):
    truth = coenocline(9, 5, n_axes, family, effort=0.5)
    x, u, t = (frame.to_numpy() for frame in (truth.positions, truth.optima, truth.tolerances))
    eta = truth.peaks.to_numpy() - ((x[:, None] - u) ** 2 / (2 * t**2)).sum(axis=2)
    assert list(truth.positions) == [f"axis{k + 1}" for k in range(n_axes)]
    assert_allclose(truth.expected(), inverse(eta + truth.row_effects.to_numpy()[:, None]))
    assert_allclose(truth.expected(truth.positions), inverse(eta))


def test_gaussian_noise_and_effort_are_standard_deviations():
    truth = coenocline(3000, family="gaussian", noise=3, effort=0.4)
    assert (truth.table.values - truth.expected().to_numpy()).std() == pytest.approx(3, rel=0.01)
    assert truth.row_effects.std() == pytest.approx(0.4, rel=0.05)


def test_skew_keeps_the_peak_and_stretches_one_side():
    truth = coenocline(family="gaussian", optima=0, tolerances=1, peaks=3, skew=1)
    left, top, right = truth.expected([-1, 0, 1]).to_numpy()
    assert_allclose(top, 3)
    assert set(zip(3 - left, 3 - right, strict=True)) == {(2, 0.125), (0.125, 2)}


@pytest.mark.parametrize(
    ("layout", "kurtosis"), [("normal", 0), ("uniform", -1.2), ("clustered", -1.2)]
)
def test_positions_are_standardised(layout, kurtosis):
    x = coenocline(20_000, 1, 2, positions=layout).positions
    assert_allclose(x.T @ x / len(x), np.eye(2), atol=0.03)
    assert_allclose(x.kurt(), kurtosis, atol=0.1)
    assert ((x.abs() < 0.05).mean(axis=None) < 0.022) == (layout == "clustered")


def test_default_ranges():
    truth = coenocline(1, 5000, 2)
    ends = pd.concat([truth.optima, truth.tolerances, truth.peaks], axis=1).to_numpy()
    assert_allclose(ends.min(axis=0), [-2, -2, 0.5, 0.75, 0.5], atol=0.01)
    assert_allclose(ends.max(axis=0), [2, 2, 1.1, 1.65, 2.5], atol=0.01)


def test_each_gradient_can_have_its_own_range():
    optima = coenocline(1, 5000, 2, optima=[(0, 1), (-3, -2)]).optima
    assert_allclose(optima.agg(["min", "max"]), [[0, -3], [1, -2]], atol=0.01)
    with pytest.raises(od.TableError, match="one for each gradient"):
        coenocline(n_axes=1, optima=[(0, 1), (-3, -2)])


def test_arrays_set_the_sizes_and_empty_rows_and_columns_are_kept():
    truth = coenocline(positions=[0, 1, 50], optima=[0, 1, -50, 0.5], peaks=3)
    assert_array_equal(truth.table.margins[0] > 0, [True, True, False])
    assert_array_equal(truth.table.margins[1] > 0, [True, True, False, True])
    truth = coenocline(optima=np.zeros((3, 2)), tolerances=[1, 2, 3])
    assert_array_equal(truth.tolerances, [[1, 1], [2, 2], [3, 3]])


def test_a_seed_gives_one_table_and_options_do_not_change_other_parameters():
    first = pickle.loads(pickle.dumps(coenocline(seed=3)))
    assert repr(first) == "A simulated poisson table of 100 rows and 40 columns, with 1 gradient"
    assert_array_equal(first.table.values, coenocline(seed=3).table.values)
    assert (first.table.values != coenocline(seed=4).table.values).any()
    assert first.optima.equals(coenocline(500, family="bernoulli", effort=1, seed=3).optima)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "normal"}, "'gaussian'"),
        ({"n_rows": 0}, "`n_rows`.*got 0"),
        ({"n_axes": 1.5}, "`n_axes`.*got 1.5"),
        ({"positions": "grid"}, "'clustered'"),
        ({"n_rows": 5, "positions": [1, 2, 3]}, r"shape \(5, 1\)"),
        ({"optima": (2, -2)}, "low, high"),
        ({"optima": [0, 1, np.nan]}, "finite"),
        ({"optima": [0, 1, 2], "peaks": [1, 2, 3, 4]}, "`peaks` must be .* of shape"),
        ({"tolerances": (0, 1)}, "`tolerances` must be > 0"),
        ({"peaks": 100}, "log scale"),
        ({"effort": -1}, "`effort`.*got -1"),
        ({"seed": -1}, "`seed`.*got -1"),
        ({"family": "gaussian", "sparse": True}, "sparse=True is not supported"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(od.TableError, match=message):
        coenocline(**options)


@pytest.mark.parametrize(
    "value", [object(), {"a": 1}, ["a", "b"], [[1], [1, 2]], 1j, np.ones((2, 2, 2))]
)
@pytest.mark.parametrize(
    "function",
    [
        coenocline,
        coenocline().expected,
        partial(od.theory.gradient_axis, [0, 1, 2]),
        partial(od.theory.limit_scores, "ca", "poisson", optima=[0, 1, 2], tolerances=1, peaks=1),
    ],
)
def test_positions_of_the_wrong_type_are_named(function, value):
    with pytest.raises(od.TableError, match="`positions`"):
        function(positions=value)

"""Reproducibility of the search, and the report of divergent estimates."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import bundled, clean, reference
from threadpoolctl import threadpool_limits

import ordinate as od

pytestmark = pytest.mark.filterwarnings("error::ordinate.OrdinateWarning")

CORNER = pd.DataFrame([[10, 5], [5, 0]], ["a", "b"], ["x", "y"])


def fit_divergent(table, n_axes=1):
    with pytest.warns(od.OrdinateWarning, match="estimate does not exist"):
        return od.rc(table, n_axes, penalty=0)


@pytest.mark.parametrize("name", od.datasets.names())
def test_defaults_are_finite_and_do_not_warn(name):
    fits = [od.rc(bundled(name), n_axes) for n_axes in range(4)]
    assert all(fit.converged and np.isfinite(fit.row_scores).all(axis=None) for fit in fits)
    assert all((np.diff(fit.history) <= 0).all() for fit in fits)
    assert (np.diff([fit.deviance for fit in fits]) < 0).all()
    assert od.rc(bundled(name), link="auto").deviance <= fits[1].deviance


def test_an_empty_corner_has_no_estimate():
    fit = fit_divergent(CORNER)
    assert not fit.converged
    assert fit.runaway_cells == [("b", "y")]
    assert "Not converged" in fit.summary()
    assert "(b, y)" in fit.notes[-1]


@pytest.mark.parametrize("link", ["log", -1])
def test_a_divergent_fit_is_penalized_by_default(link):
    fit = od.rc(CORNER, link=link)
    assert fit.converged
    assert fit.penalty > 0
    assert fit.fitted().loc["b", "y"] > 0.01
    assert "penalized" in fit.summary()
    assert "(b, y)" in fit.notes[-1]


@pytest.mark.parametrize(("name", "n_axes"), [("dune", 1), ("dune", 2), ("spider", 2)])
def test_field_tables_diverge_in_empty_cells(name, n_axes):
    table = bundled(name)
    fit = fit_divergent(table, n_axes)
    assert not fit.converged
    assert {table.loc[cell] for cell in fit.runaway_cells} == {0}
    assert fit.deviance < 1.07 * reference(name, f"rc{n_axes}")["deviance_upper_bound"]
    assert od.rc(table, n_axes).penalty > 0


def test_a_penalized_fit_solves_its_equations():
    table, penalty = bundled("dune"), 2.0
    fit = od.rc(table, 2, weights="none", penalty=penalty)
    rows, columns, _ = fit.scores("symmetric")
    residuals = table - fit.fitted()
    assert_allclose(residuals.sum(), 0, atol=1e-6)
    assert_allclose(residuals @ columns, penalty * rows, atol=1e-6)
    assert_allclose(residuals.T @ rows, penalty * columns, atol=1e-6)


def test_fits_are_deterministic_and_keep_the_global_random_state():
    state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    first, second = (fit_divergent(clean(), 2) for _ in range(2))
    assert first.deviance <= 1.711867
    assert first.row_scores.equals(second.row_scores)
    assert f"{first.starts_at_best} of {first.starts} starts" in first.summary()
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002


@pytest.mark.parametrize(("name", "link"), [("munsingen", "log"), ("caith", "auto")])
def test_order_and_storage_do_not_matter(name, link):
    table = bundled(name)
    fit = od.rc(table, 2, link)
    shuffled = table.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    stored = od.Table(sparse.csr_array(shuffled.astype(float)), shuffled.index, shuffled.columns)
    for other in (od.rc(shuffled, 2, link), od.rc(stored, 2, link)):
        assert_allclose(other.row_scores.loc[table.index], fit.row_scores, atol=1e-9)
        assert_allclose(other.column_scores.loc[table.columns], fit.column_scores, atol=1e-9)


def test_threads_do_not_matter():
    table = od.simulate.coenocline(1000, 300, tolerances=2, seed=1).table
    fits = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            fits.append(od.rc(table))
    assert_allclose(fits[0].row_scores, fits[1].row_scores, atol=1e-8)


@pytest.mark.parametrize("unit", [1e6, 1e-6])
@pytest.mark.parametrize("n_axes", [1, 2])
def test_the_unit_of_the_counts_does_not_matter(unit, n_axes):
    fit, scaled = od.rc(clean(), n_axes), od.rc(clean() * unit, n_axes)
    assert scaled.converged
    assert_allclose(scaled.row_scores, fit.row_scores, atol=1e-6)


def test_an_iteration_limit_is_reported():
    with pytest.warns(od.OrdinateWarning, match="not converged.*max_iterations=1"):
        fit = od.rc(clean(), max_iterations=1)
    assert not fit.converged
    assert "Not converged" in fit.summary()


def test_a_disconnected_table_warns_and_stays_finite():
    with pytest.warns(od.OrdinateWarning, match="disconnected"):
        fit = od.rc([[5, 2, 0, 0], [1, 6, 0, 0], [0, 0, 4, 1], [0, 0, 2, 7]])
    assert fit.converged
    assert fit.penalty > 0


def test_a_fit_survives_pickling():
    fit = od.rc(bundled("caith"), link="auto")
    copy = pickle.loads(pickle.dumps(fit))
    assert repr(copy) == repr(fit)
    assert copy.transform(bundled("caith")).equals(fit.transform(bundled("caith")))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_axes": -1}, "`n_axes`.*got -1"),
        ({"link": "logit"}, "`link`.*got 'logit'"),
        ({"link": float("nan")}, "`link`.*got nan"),
        ({"weights": "equal"}, "`weights`.*got 'equal'"),
        ({"penalty": -1}, "`penalty`.*got -1"),
        ({"starts": 0}, "`starts`.*got 0"),
        ({"diagonal": True}, "same labels"),
        ({"symmetric": True, "link": "linear"}, "needs link='log'"),
        ({"mask": np.zeros((2, 2))}, "8 x 6"),
        ({"mask": np.ones((8, 6))}, "nothing is left"),
        ({"mask": (clean() < 0).rename(index={"S3": "T"})}, "S3"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(od.TableError, match=message):
        od.rc(clean(), **options)


@pytest.mark.parametrize("value", [object(), "text", [1, 2], {"a": 1}, 1j, np.ones((2, 2, 2))])
@pytest.mark.parametrize("name", list(inspect.signature(od.rc).parameters)[1:])
def test_an_argument_of_the_wrong_type_is_named(name, value):
    with pytest.raises(od.TableError, match=f"`{name}`"):
        od.rc(clean(), **{name: value})


def test_a_table_too_large_for_memory_is_refused_at_once():
    band = sparse.eye_array(20_000) + sparse.eye_array(20_000, k=1)
    with pytest.raises(od.TableError, match="would need about 44 GB"):
        od.rc(band)


def test_both_signs_of_a_symmetric_axis_are_tried():
    rng = np.random.default_rng(18)
    scores = rng.normal(size=(8, 2)) * [0.7, 0.45]
    table = rng.poisson(50 * np.exp(scores @ scores.T + np.eye(8)))
    fit, best = (od.rc(table, 2, diagonal=True, symmetric=True, starts=n) for n in (None, 40))
    assert fit.penalty == 0
    assert fit.deviance == pytest.approx(best.deviance)


def test_screening_finds_optima_that_the_deterministic_starts_miss():
    objectives = []
    for seed in range(12):
        table = od.simulate.coenocline(
            25, 15, 2, "negative_binomial", dispersion=0.4, peaks=(2, 5), seed=seed
        ).table
        objectives.append([od.rc(table, penalty=0.3, starts=n).history[-1] for n in (2, None, 30)])
    deterministic, default, exhaustive = np.transpose(objectives)
    assert (deterministic > exhaustive * 1.0001).any()
    assert_allclose(default, exhaustive, rtol=1e-4)


def test_symmetric_mobility_models_reach_their_finite_maxima():
    models = od.association_table(bundled("occupational_status"), diagonal=True, symmetric=True)
    assert models.p_value.notna().all()
    assert_allclose(models.deviance[2:], [25.523, 23.012], atol=1e-3)

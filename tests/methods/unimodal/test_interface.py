"""What a user can do with a fit, and what they are told."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import sparse, stats

import ordinate as od


@pytest.fixture(scope="module")
def table():
    return od.simulate.coenocline(60, 20, family="negative_binomial", seed=4).table.to_frame()


@pytest.fixture(scope="module")
def fit(table):
    return od.unimodal(table)


@pytest.mark.parametrize("options", [{}, {"n_axes": 2}, {"positions": "fixed"}], ids=str)
@pytest.mark.filterwarnings("ignore::ordinate.exceptions.OrdinateWarning")
def test_order_and_storage_do_not_matter(options):
    table = od.datasets.load("spider").to_frame()
    shuffled = table.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)
    shuffled = od.Table(sparse.csr_array(shuffled.to_numpy()), shuffled.index, shuffled.columns)
    expected, actual = od.unimodal(table, **options), od.unimodal(shuffled, **options)
    assert_allclose(expected.row_scores, actual.row_scores.loc[table.index], atol=1e-7)
    assert_allclose(expected.optima, actual.optima.loc[table.columns], atol=1e-7)
    assert_allclose(
        expected.residuals(), actual.residuals().loc[table.index, table.columns], atol=1e-5
    )


def test_fitted_values_follow_the_formula(fit):
    x, (u, t) = (
        fit.row_scores.to_numpy(),
        (part.to_numpy().T for part in (fit.optima, fit.tolerances)),
    )
    formula = fit.maxima.to_numpy() * np.exp(-((x - u) ** 2) / (2 * t**2))
    assert_allclose(fit.fitted(), formula)
    assert_frame_equal(fit.predict(fit.row_scores), fit.fitted())


def test_deviance_and_criteria(table):
    fit = od.unimodal(table, family="poisson", row_effects=False)
    saturated, fitted, flat = (
        stats.poisson.logpmf(table, means).sum() for means in (table, fit.fitted(), table.mean())
    )
    assert fit.deviance == pytest.approx(2 * (saturated - fitted))
    assert fit.deviance_explained == pytest.approx(1 - (saturated - fitted) / (saturated - flat))
    assert fit.aic == pytest.approx(2 * 60 - 2 * fit.log_likelihood)
    assert fit.bic == pytest.approx(np.log(60) * 60 - 2 * fit.log_likelihood)
    assert od.unimodal(table, 0, "poisson", row_effects=False).log_likelihood == pytest.approx(
        flat, abs=1
    )


def test_transform_places_fitted_rows_where_they_were(table, fit):
    assert_allclose(fit.transform(table.iloc[:, ::-1]), fit.row_scores, atol=1e-9)
    assert_allclose(fit.transform(table.iloc[[7]]), fit.row_scores.iloc[[7]], atol=1e-4)


def test_new_rows_need_their_own_offsets(table):
    offset = pd.Series(np.linspace(0, 1, 60), table.index)
    fit = od.unimodal(table, offset=offset)
    assert_allclose(fit.transform(table[:5], offset=offset), fit.row_scores[:5], atol=1e-4)
    with pytest.raises(od.TableError, match="offset="):
        fit.transform(table[:5])


def test_simulated_tables_have_the_fitted_means(fit):
    mean = sum(fit.simulate(seed) for seed in range(200)) / 200
    assert_allclose(mean.sum(), fit.fitted().sum(), rtol=0.08)
    assert_frame_equal(fit.simulate(3), fit.simulate(3))
    assert not fit.simulate(3).equals(fit.simulate(4))


@pytest.mark.parametrize("family", ["auto", "gaussian"])
def test_units_of_measurement_do_not_matter(table, family):
    small, tiny = (od.unimodal(table * unit, family=family) for unit in (0.01, 1e-7))
    assert_allclose(small.row_scores, tiny.row_scores, atol=1e-5)
    assert_allclose(small.fitted(), tiny.fitted() * 1e5, rtol=1e-4, atol=1e-8)
    assert small.fitted().sum().sum() == pytest.approx(0.01 * table.sum().sum(), rel=0.05)


def test_masked_cells_are_ignored(table):
    mask = pd.DataFrame(np.random.default_rng(0).random(table.shape) < 0.1, *table.axes)
    expected, actual = od.unimodal(table, mask=mask), od.unimodal(table.mask(mask, 500), mask=mask)
    assert_allclose(expected.row_scores, actual.row_scores, atol=1e-6)
    assert_frame_equal(expected.residuals().isna(), mask)


def test_an_empty_row_stays_unless_there_are_row_effects(table):
    table = pd.concat([table, pd.DataFrame(0.0, ["bare"], table.columns)])
    assert od.unimodal(table, row_effects=False).fitted().loc["bare"].sum() < 5
    fit = od.unimodal(table, row_effects=True)
    assert "bare" not in fit.row_scores.index
    assert any("bare" in note for note in fit.notes)


def test_a_smaller_fit_is_extended():
    table = od.simulate.coenocline(100, 30, 2).table
    extended, direct = od.unimodal(table, 2, start=od.unimodal(table)), od.unimodal(table, 2)
    assert extended.log_likelihood == pytest.approx(direct.log_likelihood, abs=2)


def test_alignment_flips_every_result(fit):
    flipped = fit.aligned(-fit.row_scores)
    assert_allclose(flipped.optima, -fit.optima)
    assert_allclose(flipped.fitted(), fit.fitted())
    assert_allclose(flipped.row_intervals().axis1_lower, -fit.row_intervals().axis1_upper)


def test_a_fit_that_reaches_max_iterations_warns(table):
    with pytest.warns(od.OrdinateWarning, match="did not converge"):
        fit = od.unimodal(table, max_iterations=1)
    assert not fit.converged
    assert "NOT CONVERGED" in fit.summary()


@pytest.mark.parametrize("positions", ["low", {"x": 1}, [[1], [2, 3]], object(), None, [[1, 2]]])
def test_predict_names_invalid_positions(fit, positions):
    with pytest.raises(od.TableError, match="`positions`"):
        fit.predict(positions)


def test_progress(table, capsys):
    messages = []
    od.unimodal(table, progress=messages.append)
    od.unimodal(table, progress=False)
    assert "step 1," in messages[0]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "bernoulli"}, r"row \w+, column \w+ is \d+.*table > 0"),
        ({"family": "binomial"}, "Give trials="),
        ({"trials": 2}, "more successes than trials"),
        ({"family": "poisson", "trials": 99}, "family='binomial'"),
        ({"offset": np.arange(59)}, "each of the 60 rows"),
        ({"offset": np.arange(60) * 100}, "logarithm"),
        ({"offset": pd.Series({"elsewhere": 1.0})}, "has no value"),
        ({"offset": "total"}, "totals"),
        ({"mask": np.full((60, 20), 2)}, "True in the cells"),
        ({"start": "ca"}, "`start` must be.*got str"),
        ({"start": 3}, "`start` must be.*got int"),
        ({"start": object()}, "`start` must be.*got object"),
        ({"max_iterations": 0}, "`max_iterations`"),
        ({"n_axes": 4}, "from 0 to 3"),
        ({"family": "normal"}, "'gaussian'"),
    ],
)
def test_bad_arguments_are_named(table, options, message):
    with pytest.raises(od.TableError, match=message):
        od.unimodal(table, **options)


def test_sample_size_sets_the_number_of_individuals(table, fit):
    total = table.sum(axis=None)
    actual = od.unimodal(od.as_table(table / total, sample_size=total), family=fit.family)
    assert_allclose(actual.row_scores, fit.row_scores, atol=1e-6)
    smaller = od.unimodal(od.as_table(table, sample_size=total / 2.5))
    assert smaller.unit == pytest.approx(2.5)
    assert smaller.distribution.is_count

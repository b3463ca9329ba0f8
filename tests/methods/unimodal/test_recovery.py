"""The fit against simulated truth."""

import numpy as np
import pandas as pd
import pytest

import ordinate as od
from ordinate.notes import find_note
from ordinate.reproduce.design import draw_table, published_tables


def compute_recovery(fit, truth):
    """The root of the mean R2 of the true coordinates on the estimated ones."""
    x = truth.positions.loc[fit.table.rows].to_numpy()
    design = np.column_stack([np.ones(len(x)), fit.row_scores])
    return np.sqrt(np.mean(1 - np.linalg.lstsq(design, x)[1] / len(x) / x.var(axis=0)))


def align_truth(fit, truth):
    """The true positions and optima in the fit's location, scale and sign."""
    x, u = truth.positions.axis1[fit.table.rows], truth.optima.axis1[fit.table.columns]
    factor = np.sign(x.corr(fit.row_scores.axis1)) / x.std(ddof=0)
    return (x - x.mean()) * factor, (u - x.mean()) * factor


@pytest.mark.parametrize(
    ("family", "n_axes", "min_recovery"),
    [
        ("gaussian", 1, 0.99),
        ("poisson", 1, 0.99),
        ("negative_binomial", 1, 0.98),
        ("bernoulli", 1, 0.95),
        ("gaussian", 2, 0.98),
        ("negative_binomial", 2, 0.95),
        ("poisson", 3, 0.93),
    ],
)
def test_finds_the_family_and_the_gradients(family, n_axes, min_recovery):
    truth = od.simulate.coenocline(150, 50, n_axes, family)
    fit = od.unimodal(truth.table, n_axes)
    assert (fit.family, fit.converged, fit.row_effects) == (family, True, None)
    assert compute_recovery(fit, truth) > min_recovery
    assert find_note(fit.notes, "family")


def test_every_iteration_raises_the_objective():
    fit = od.unimodal(od.datasets.load("spider"), positions="fixed")
    assert len(fit.history) > 3
    assert (np.diff(fit.history) > 0).all()


def test_recovers_tolerances_maxima_and_dispersions():
    sizes = np.resize([1.0, 6.0], 20)
    truth = od.simulate.coenocline(
        1500, 20, family="negative_binomial", optima=(-1.5, 1.5), peaks=(2.0, 3.0), dispersion=sizes
    )
    fit = od.unimodal(truth.table)
    np.testing.assert_allclose(fit.tolerances, truth.tolerances, rtol=0.15)
    np.testing.assert_allclose(fit.maxima, np.exp(truth.peaks), rtol=0.2)
    np.testing.assert_allclose(fit.dispersion, sizes, rtol=0.3)


def test_uneven_effort_gets_row_effects_with_no_trend():
    truth = od.simulate.coenocline(200, 30, effort=0.7)
    fit = od.unimodal(truth.table)
    assert fit.row_effects.corr(truth.row_effects) > 0.93
    x = fit.row_scores.axis1
    assert abs(np.polyfit(x, fit.row_effects, 2)).max() < 0.03
    assert (fit.optima.axis1 - align_truth(fit, truth)[1]).abs().median() < 0.1


def test_an_offset_replaces_row_effects():
    truth = od.simulate.coenocline(120, 30, effort=0.7)
    fit = od.unimodal(truth.table, offset=truth.row_effects.iloc[::-1] + 9)
    assert fit.row_effects is None
    assert compute_recovery(fit, truth) > 0.98
    assert "relative abundance" in repr(od.unimodal(truth.table, offset="totals"))


@pytest.mark.parametrize(
    "design", [{"peaks": (-0.5, 1.0)}, {"peaks": (7.0, 9.0)}, {"effort": 0.6}], ids=str
)
def test_intervals_cover_the_truth(design):
    rows, columns = [], []
    for seed in range(10):
        truth = od.simulate.coenocline(120, 30, seed=seed, **design)
        fit = od.unimodal(truth.table, family="poisson", row_effects="effort" in design)
        x, u = align_truth(fit, truth)
        rows += list(x.between(*(bounds for _, bounds in fit.row_intervals().items())))
        columns += list(u.between(*(bounds for _, bounds in fit.column_intervals().items())))
    assert 0.90 <= np.mean(rows) <= 0.98
    assert 0.90 <= np.mean(columns) <= 0.98


def test_unfolds_a_gradient_whose_optima_cluster():
    tables = published_tables().query("family == 'poisson' and u_hi - u_lo < 0.5")
    agreement = []
    for seed, setting in enumerate(tables.itertuples()):
        truth = draw_table(setting, seed)
        agreement.append(abs(od.unimodal(truth.table).optima.axis1.corr(truth.optima.axis1)))
    assert np.mean(agreement) > 0.75  # CA has 0.55


def test_the_error_of_the_optima_falls_with_more_rows():
    errors = []
    for n_rows in (100, 5000):  # the second is searched on a sample
        truth = od.simulate.coenocline(n_rows, 31, optima=np.linspace(-2, 2, 31))
        fit = od.unimodal(truth.table, family="poisson", row_effects=False)
        errors.append((fit.optima.axis1 - align_truth(fit, truth)[1]).std())
    assert errors[1] < errors[0] / 4
    assert find_note(fit.notes, "sampled_rows")


def test_the_row_sample_represents_all_rows():
    """Rows with low totals lie at the gradient's ends. A sample of those alone is biased."""
    truth = od.simulate.coenocline(5000, optima=np.linspace(-2, 2, 1000), tolerances=0.55)
    fit = od.unimodal(truth.table, family="poisson", row_effects=False)
    assert find_note(fit.notes, "sampled_rows")
    gain = fit.history[-1] - fit.history[0]
    assert gain < 3 * (3000 / 2) * (5000 / 500 - 1)  # 3,000 parameters, estimated from 500 rows


def test_a_start_with_outliers_ends_no_worse_than_the_default():
    table = od.simulate.coenocline(60, 25, 2, "bernoulli").table
    fit = od.unimodal(table, 2)
    spike = np.where(np.arange(len(fit.row_scores)) == 0, 1, 1e-6) * fit.row_scores.axis2
    again = od.unimodal(table, 2, start=fit.row_scores.assign(axis2=spike))
    assert again.log_likelihood == pytest.approx(fit.log_likelihood, abs=5)


def test_a_redundant_gradient_comes_second_and_leaves_the_row_effects():
    truth = od.simulate.coenocline(80, 200, family="negative_binomial", effort=1.5, peaks=(2, 5))
    with pytest.warns(od.OrdinateWarning, match="axis 2"):
        fit = od.unimodal(truth.table, 2)
    assert fit.row_effects is not None
    assert abs(fit.row_scores.axis1.corr(truth.positions.axis1)) > 0.95


@pytest.mark.parametrize("factor", [0.01, 33.3, 1000])
def test_units_do_not_matter(factor):
    table = od.simulate.coenocline(60, 20, peaks=(0, 2)).table.to_frame()
    plain, scaled = od.unimodal(table), od.unimodal(table * factor)
    assert np.allclose(scaled.row_scores, plain.row_scores, atol=1e-5)
    assert np.allclose(scaled.maxima, plain.maxima * factor, rtol=1e-4)


def test_monotone_and_flat_columns_are_flagged_and_stay_finite():
    truth = od.simulate.coenocline(200, 25, optima=(-1.2, 1.2))
    rng, x = np.random.default_rng(0), truth.positions.axis1
    table = truth.table.to_frame().assign(
        rising=rng.poisson(np.exp(1 + 0.9 * x)),
        falling=rng.poisson(np.exp(1 - 0.6 * x)),
        flat=rng.poisson(4, len(x)),
        hollow=rng.poisson(np.exp(0.3 * x**2)),
    )
    fit = od.unimodal(table)
    assert list(table.columns[~fit.peaked]) == ["rising", "falling", "flat", "hollow"]
    assert fit.optima.axis1.abs().max() <= fit.row_scores.axis1.abs().max() + 2
    assert fit.optima.axis1["rising"] * fit.optima.axis1["falling"] < -4


def test_warns_when_an_axis_has_no_support():
    table = od.simulate.coenocline(80, 25).table
    with pytest.warns(od.OrdinateWarning, match="support 1 gradient"):
        od.unimodal(table, 2)


def test_residuals_are_normal_and_only_true_partners_correlate():
    truth = od.simulate.coenocline(400, 12, optima=(-1.0, 1.0), peaks=(1.5, 2.5))
    fit = od.unimodal(truth.table)
    residuals = fit.residuals().to_numpy()
    assert abs(residuals.mean()) < 0.03
    assert residuals.std() == pytest.approx(1, abs=0.03)
    assert fit.residual_correlations().adjusted_p_value.min() > 1e-3

    shared = np.random.default_rng(1).gamma(3, 1 / 3, (400, 1))
    partners = np.random.default_rng(2).poisson(truth.expected().to_numpy()[:, :2] * shared)
    table = truth.table.to_frame().join(pd.DataFrame(partners, truth.table.rows, ["a", "b"]))
    pairs = od.unimodal(table).residual_correlations("holm").query("significant")
    assert pairs[["first", "second"]].to_numpy().tolist() == [["a", "b"]]
    assert pairs.correlation.iloc[0] > 0.2

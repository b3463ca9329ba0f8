"""Robust positions, where maximum likelihood would wind or bend a gradient."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from support import bundled

import ordinate as od
from ordinate.engines.quasi.projection import RowProjector
from ordinate.methods.unimodal.fitting import FitOptions
from ordinate.methods.unimodal.robust import SupportedGradients, fit_robustly
from ordinate.notes import find_note


@pytest.fixture(scope="module")
def plane():
    """Two gradients, of which the first is the longer."""
    return od.simulate.coenocline(150, 40, 2, tolerances=[(0.6, 0.9), (1.1, 1.4)], peaks=(2, 4))


@pytest.fixture(scope="module")
def line(plane):
    return od.unimodal(plane.table)


def test_one_axis_is_not_wound_through_two_gradients(plane, line):
    assert find_note(line.notes, "robust_positions").values == {"dimension": 2}
    assert abs(line.row_scores.axis1.corr(plane.positions.axis1)) > 0.95
    assert abs(line.row_scores.axis1.corr(plane.positions.axis2)) < 0.25


def test_transform_repeats_the_fit_at_any_scale(plane, line):
    frame = plane.table.to_frame()
    for rows in (frame, 100 * frame.div(frame.sum(axis=1), axis=0)):
        pd.testing.assert_frame_equal(line.transform(rows), line.row_scores, atol=1e-3)
    thinned = pd.DataFrame(np.random.default_rng(0).binomial(frame.astype(int), 0.2), *frame.axes)
    errors = line.transform(thinned[thinned.any(axis=1)]).axis1 - line.row_scores.axis1
    assert abs(errors.mean()) < 0.1  # fewer counts add noise, but no shift
    assert errors.std() < 0.5


def test_reversal_reaches_transform_and_the_curves(plane, line):
    reversed_fit = line.aligned(-line.row_scores)
    pd.testing.assert_frame_equal(reversed_fit.transform(plane.table), -line.row_scores, atol=1e-3)
    pd.testing.assert_frame_equal(reversed_fit.fitted(), line.fitted())
    assert np.isfinite(reversed_fit.residuals()).all(axis=None)


def test_a_long_gradient_is_not_bent_by_a_spare_axis():
    with pytest.warns(od.OrdinateWarning, match="support"):
        fit = od.unimodal(bundled("munsingen"), 2)
    order = bundled("munsingen_env").hodson_order
    assert abs(fit.row_scores.axis1.corr(order, method="spearman")) > 0.94


@pytest.mark.parametrize("options", [{"n_axes": 2}, {"family": "poisson"}])
def test_an_adequate_or_named_model_is_maximum_likelihood(plane, options):
    assert find_note(od.unimodal(plane.table, **options).notes, "robust_positions") is None


@pytest.mark.parametrize("seed", range(3))
def test_curves_stay_finite_on_few_rows_of_heavy_reads(seed):
    """Each column has nearly all its reads in one group, so its moments give a narrow curve."""
    rng = np.random.default_rng(seed)
    means = np.exp(rng.normal(-1, 5, (8, 300)).clip(max=13)).repeat(3, axis=0)
    cells = rng.poisson(means * rng.lognormal(0, 1, means.shape) + 0.3)
    supported = SupportedGradients(pd.DataFrame(np.zeros((24, 3))), has_correlated_residuals=True)
    fit = fit_robustly(cells, FitOptions(3, compare_families=False), supported)
    flat = od.unimodal(fit.table, 0, "negative_binomial")
    assert fit.log_likelihood > flat.log_likelihood
    assert np.isfinite(fit.fitted()).all(axis=None)


def test_clustered_optima_in_few_rows_keep_maximum_likelihood():
    """There CA fails, so it is no reference for a straight gradient."""
    optima, tolerances = np.linspace(-0.2, 0.2, 15), np.linspace(0.45, 0.7, 15)
    for seed in range(3):
        truth = od.simulate.coenocline(36, optima=optima, tolerances=tolerances, seed=seed)
        assert find_note(od.unimodal(truth.table).notes, "robust_positions") is None


def test_sparse_rows_get_enough_columns():
    truth = od.simulate.coenocline(500, 1500, tolerances=(0.4, 0.6), peaks=(-4, -2))
    reference = od.ca(truth.table, 1)  # which uses every column
    cells, x = reference.table.values, truth.positions.axis1[reference.table.rows]
    positions = RowProjector.from_rows(cells, 1, np.arange(cells.shape[1])).project_rows(cells)[0]
    actual, expected = (abs(spearmanr(x, y).statistic) for y in (positions, reference.row_scores))
    assert actual > expected - 0.01

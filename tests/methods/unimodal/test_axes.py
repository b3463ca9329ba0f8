"""Axes that the likelihood fixes only weakly, and new rows at another depth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordinate as od


@pytest.mark.parametrize("steepness", [10, 1000])
def test_nested_presences_keep_their_gradient(steepness):
    rng = np.random.default_rng(2)
    x = rng.random(60)
    fit = od.unimodal(rng.logistic(size=(60, 40)) < steepness * (x[:, None] - rng.random(40)))
    assert abs(fit.row_scores.axis1.corr(pd.Series(x), method="spearman")) > 0.95
    assert fit.deviance_explained > 0.4


def test_presences_with_uneven_effort_keep_their_row_effects():
    truth = od.simulate.coenocline(100, 40, family="bernoulli", effort=1.5)
    fit = od.unimodal(truth.table)
    assert fit.row_effects.corr(truth.row_effects) > 0.7
    assert abs(fit.row_scores.axis1.corr(truth.positions.axis1)) > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_circular_responses_give_the_principal_axes(seed):
    optima = np.random.default_rng(seed).uniform(-1, 1, (40, 2)) * [2.2, 1.2]
    truth = od.simulate.coenocline(120, optima=optima, tolerances=1.0, effort=0.5, seed=seed)
    fit = od.unimodal(truth.table, 2, "poisson", tolerances="equal", row_effects=True)
    rda = od.rda(fit.table, fit.row_scores, "axis1 + axis2", transform="hellinger")
    assert fit.row_scores.corrwith(rda.lc_scores()).abs().min() > 0.98


def test_crossed_ellipses_keep_the_axes_of_the_likelihood():
    rng = np.random.default_rng(0)
    optima = rng.uniform(-1.5, 1.5, (40, 1)) + rng.normal(0, 0.5, (40, 2))  # along the diagonal
    truth = od.simulate.coenocline(
        150, optima=optima, tolerances=np.tile([[0.6, 2], [2, 0.6]], (20, 1))
    )
    scores = od.unimodal(truth.table, 2, "poisson", row_effects=False).row_scores
    # The principal axes would have a correlation of about 0.7 with each gradient.
    assert all(truth.positions.corrwith(scores[axis]).abs().max() > 0.85 for axis in scores)


@pytest.mark.parametrize("row_effects", [False, True])
@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_transform_does_not_mistake_depth_for_position(family, row_effects):
    truth = od.simulate.coenocline(120, 40, family=family, peaks=(2.5, 4), effort=0.2 * row_effects)
    table = truth.table.to_frame()
    fit, new = od.unimodal(table[:80], 1, family, row_effects=row_effects), table[80:]
    assert_allclose(fit.transform(table[:80]), fit.row_scores, atol=1e-6)
    proportions = new.div(new.sum(axis=1), axis=0)
    thinned = new * 0 + np.random.default_rng(0).binomial(new.astype(int), 0.2)
    for rows in (thinned, proportions, 100 * proportions, (1e6 * proportions).round()):
        assert (fit.transform(rows) - fit.transform(new)).abs().median().item() < 0.1

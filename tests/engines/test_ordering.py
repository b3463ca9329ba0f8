"""Expectation propagation and the graph of order constraints."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ordinate.engines.marginal.latent_prior import StandardNormalPrior
from ordinate.engines.ordering.graph import OrderGraph
from ordinate.engines.ordering.propagation import propagate_order
from ordinate.engines.ordering.refit import TiltedPrior


@pytest.mark.parametrize("edges", [[(0, 1), (1, 2), (2, 3)], [(0, 1), (0, 2), (1, 3), (2, 3)]])
def test_moments_match_rejection_sampling(edges):
    means, sds, edges = np.array([0.3, 0, 0.5, 0.4]), np.array([0.5, 1, 0.3, 0.6]), np.array(edges)
    draws = np.random.default_rng(0).normal(means, sds, (400_000, 4))
    draws = draws[(draws[:, edges[:, 0]] < draws[:, edges[:, 1]]).all(axis=1)]
    graph = OrderGraph.from_edges(edges, 4, 4)
    precisions, shifts = propagate_order(graph, np.array([sds**-2, means * sds**-2]))
    assert_allclose(shifts / precisions, draws.mean(axis=0), atol=0.02)
    assert_allclose(precisions**-0.5, draws.std(axis=0), atol=0.02)


def test_precise_positions_in_the_wrong_order_meet_at_their_mean():
    graph = OrderGraph.from_edges(np.array([(0, 1), (1, 2)]), 3, 3)
    precisions, shifts = propagate_order(graph, 1e6 * np.array([[1, 1, 1], [3, 1, -1]]))
    assert_allclose(shifts / precisions, 1, atol=0.01)


def test_enforced_order_obeys_every_edge():
    rng = np.random.default_rng(0)
    edges = rng.permutation(30)[np.sort([rng.choice(30, 2, replace=False) for _ in range(60)])]
    values = OrderGraph.from_edges(edges, 30, 30).enforce_order(rng.standard_normal(30))
    assert (np.diff(values[edges]) > 0).all()


def test_tilted_prior_has_the_derivatives_of_its_density():
    prior = TiltedPrior(StandardNormalPrior(), np.array([3.0]), np.array([-2.0]))
    z, steps = np.array([[0.4, -0.7]]), 1e-3 * np.eye(2)
    below, centre, above = (prior.compute_log_density((z + k * steps)[None]) for k in (-1, 0, 1))
    gradient, curvature = prior.compute_derivatives(z)
    assert_allclose(gradient, (above - below) / 2e-3)
    assert_allclose(curvature, (2 * centre - above - below) / 1e-6, 1e-6)

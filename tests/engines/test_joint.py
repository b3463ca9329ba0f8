"""The joint fit's derivatives and steps, against differences and a direct solve."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ordinate.engines.joint.model import JointData, JointModel, JointParameters
from ordinate.engines.joint.newton_step import build_hessian, compute_derivatives, solve_step


def make_problem(n, m, power, penalty):
    rng = np.random.default_rng(0)
    cells = JointData.from_counts(1.0 * rng.poisson(4, (n, m)), rng.random((n, m)) > 0.1)
    params = JointParameters(*(rng.normal(0, 0.1, (size, 3)) for size in (n, m)))
    return JointModel(cells, power).with_penalty(penalty), params


@pytest.mark.parametrize("penalty", [0, 3])
@pytest.mark.parametrize("power", [0, -1.5, 1])
def test_derivatives_match_finite_differences(power, penalty):
    model, params = make_problem(5, 4, power, penalty)
    state, gradient, hessian = compute_derivatives(model, params), [], []
    for unit in np.eye(27):
        step = JointParameters(*np.split(unit.reshape(9, 3), [5]))
        forward, backward = (
            compute_derivatives(model, params.add_step(step, h)) for h in (1e-6, -1e-6)
        )
        gradient.append((forward.objective - backward.objective) / 4e-6)
        hessian.append(
            (np.vstack(backward.negative_gradient) - np.vstack(forward.negative_gradient)).ravel()
            / 2e-6
        )
    assert_allclose(-np.vstack(state.negative_gradient).ravel(), gradient, atol=1e-6)
    assert_allclose(build_hessian(model, state, 0), hessian, atol=1e-6)


@pytest.mark.parametrize("power", [0, -0.5])
def test_conjugate_gradients_reach_the_predicted_decrease_of_the_exact_step(power):
    model, params = make_problem(60, 30, power, 30)
    state = compute_derivatives(model, params)
    negative_gradient = np.vstack(state.negative_gradient).ravel()
    exact = negative_gradient @ np.linalg.solve(build_hessian(model, state, 20), negative_gradient)
    assert negative_gradient @ np.vstack(solve_step(model, state, 20)).ravel() == pytest.approx(
        exact, rel=0.01
    )


@pytest.mark.parametrize("damping", [0, 1e3, 1e6])
def test_a_rank_deficient_block_is_invertible_at_any_damping(damping):
    model, params = make_problem(60, 30, 0, 0)
    params.columns[0, 1:] = 8, -4
    params.rows[0] = -798, 100, 0  # only the first cell of this row has a positive fitted value
    model = JointModel(JointData.from_counts(model.data.counts))
    state = compute_derivatives(model, params)
    assert np.linalg.matrix_rank(state.blocks[0]) == 1
    assert np.linalg.cond(build_hessian(model, state, damping)[:3, :3]) < 1e14

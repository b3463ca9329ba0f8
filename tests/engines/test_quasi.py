"""The working model's parts, against simulated truth."""

import numpy as np
import pytest

import ordinate as od
from ordinate.engines.quasi.bilinear import fit_bilinear
from ordinate.engines.quasi.cross_validation import Shape
from ordinate.engines.quasi.gain import Gain, GradientTest
from ordinate.engines.quasi.preparation import prepare_sample


def simulate_sample(n_axes, seed):
    """Return the cross-validation of a table, and its true positions. Axis 2 is the shorter."""
    tolerances = [(0.6, 0.9), (1.6, 2.0)][:n_axes]
    truth = od.simulate.coenocline(120, 50, n_axes, tolerances=tolerances, peaks=(2, 4), seed=seed)
    return prepare_sample(truth.table.values).validation, truth.positions.to_numpy()


@pytest.mark.parametrize("seed", range(3))
def test_the_factor_is_the_gradient_that_was_left_out(seed):
    validation, truth = simulate_sample(2, seed)
    positions = validation.get_positions(Shape("factor", 2))
    assert abs(np.corrcoef(positions[:, 1], truth[:, 1])[0, 1]) > 0.7
    assert validation.compute_gain(Shape("gradients", 1), Shape("factor", 2)).p_value < 0.01
    assert validation.compute_replication(1) > 0.6


@pytest.mark.parametrize("seed", range(3))
def test_the_factor_of_noise_gains_nothing(seed):
    validation, _ = simulate_sample(1, seed)
    assert abs(validation.compute_gain(Shape("gradients", 1), Shape("factor", 2)).estimate) < 0.003
    assert validation.compute_replication(0) > 0.9
    assert validation.compute_replication(1) < 0.4


def test_the_first_significant_gain_decides():
    refit, factor, noise = Gain(0.2, 0.05), Gain(0.05, 0.005), Gain(-0.02, 0.01)
    assert GradientTest((refit, factor)).gain is refit
    assert GradientTest((noise, factor)).gain is factor
    assert GradientTest((refit, factor)).is_unanimous
    assert not GradientTest((noise, factor)).is_unanimous
    rejected = GradientTest((noise, Gain(0.001, 0.01)))
    assert (rejected.is_counted, rejected.gain.estimate) == (False, 0.001)


def test_the_rigid_model_recovers_the_optima_under_equal_tolerances():
    truth = od.simulate.coenocline(300, 40, 2, tolerances=1.0, peaks=(3, 5), effort=0.5)
    design = np.insert(fit_bilinear(truth.table.values, 2).slopes, 0, 1, axis=1)
    optima = truth.optima.to_numpy()
    residuals = optima - design @ np.linalg.lstsq(design, optima)[0]
    assert (residuals.var(axis=0) / optima.var(axis=0)).max() < 0.05

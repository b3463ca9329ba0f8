from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from drawing import get_footnote, get_points, render_figure
from scipy import stats

import ordinate as od
from ordinate.engines.statistics.model_checks import compute_calibration
from ordinate.engines.statistics.smoothing import compute_trend, fit_arch
from ordinate.methods.references import REFERENCES
from ordinate.methods.registry import METHODS, MethodInfo
from ordinate.plot.data.explorer import _collect_methods
from ordinate.results.ordination import Ordination

SCORES = pd.DataFrame({"axis1": [-1.0, 0, 1, 2], "axis2": [1.0, -1, 0, 1]}, list("abcd"))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RowsOnly(Ordination):
    """An ordination with no table, column scores or eigenvalues."""

    method = "rows_only"
    row_scores = SCORES

    def summary(self):
        return ""

    def _flip_axes(self, signs):
        return self


def test_a_new_method_with_only_row_scores_needs_one_registry_entry(monkeypatch):
    monkeypatch.setitem(METHODS, "rows_only", MethodInfo("XYZ", "a test", axis_unit="m"))
    fit, metadata = RowsOnly(notes=()), pd.DataFrame({"pH": [7.5, 6, 5, 4]}, list("dcba"))
    figure = render_figure(od.plot.biplot(fit, "pH", metadata))
    np.testing.assert_array_equal(get_points(figure), SCORES)
    assert figure.axes[0].get_xlabel() == "XYZ axis 1 (m)"
    assert "column" not in get_footnote(figure)
    assert list(get_points(od.plot.against(fit, "pH", metadata))[1]) == [4, 5, 6, 7.5]
    for draw in (od.plot.heatmap, od.plot.battleship, od.plot.response_curves):
        with pytest.raises(od.TableError, match="has no table"):
            draw(fit)


def test_every_citation_has_a_reference():
    assert set() < {key for info in METHODS.values() for key in info.citations} <= set(REFERENCES)


def test_the_trend_reproduces_a_straight_line():
    x = np.random.default_rng(0).permutation(50) / 10
    grid, curve = compute_trend(x, 3 - 2 * x)
    np.testing.assert_allclose(grid, np.linspace(0, 4.9, len(grid)), atol=1e-9)
    np.testing.assert_allclose(curve[:, 0], 3 - 2 * grid, atol=1e-9)


def test_a_small_parabolic_arch_has_no_residuals():
    x = np.linspace(-1, 2, 7)
    curve, residuals = fit_arch(x, np.column_stack([x, x**2]))
    np.testing.assert_allclose(curve[:, 1], curve[:, 0] ** 2, atol=1e-12)
    np.testing.assert_allclose(residuals, 0, atol=1e-12)


def test_calibration_intervals_match_the_binomial_distribution():
    fitted, observed = np.repeat([0.25, 0.65], 400), np.tile([1.0, 0], 400)
    means, intervals = compute_calibration(fitted, observed)
    np.testing.assert_allclose(means, [[0.25, 0.5], [0.65, 0.5]])
    expected = np.divide(stats.binom.interval(0.95, 400, [0.25, 0.65]), 400)
    np.testing.assert_allclose(intervals, expected, atol=1 / 400)


def test_the_explorer_calls_only_the_close_gradient_weak():
    analysis = od.analyze(od.simulate.coenocline(60, 25, 2, peaks=(2, 4)).table)
    steps = analysis.diagnosis.steps.assign(close=[False, True, False])
    weak = replace(analysis, diagnosis=replace(analysis.diagnosis, strength="weak", steps=steps))
    verdicts = _collect_methods(weak, None, None)[0].verdicts
    assert verdicts == [("gradient", ""), ("gradient", "weak evidence")]

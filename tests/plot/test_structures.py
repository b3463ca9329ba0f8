import numpy as np
import pytest
from drawing import get_points, render_figure

import ordinate as od
from ordinate.engines.statistics.smoothing import compute_circular_trend
from ordinate.plot.data.structures import compute_clusters


def test_the_circular_trend_joins_up_and_peaks_where_the_data_do():
    degrees = np.arange(0, 360, 3.0)
    grid, curve = compute_circular_trend(degrees, np.cos(np.radians(degrees - 348))[:, None])
    assert curve[0] == pytest.approx(curve[-1])
    assert grid[curve.argmax()] == 348


def test_the_report_of_a_cycle_draws_it_and_writes_its_angles(tmp_path):
    rng = np.random.default_rng(0)
    offsets = rng.uniform(0, 2 * np.pi, (60, 1)) - np.linspace(0, 2 * np.pi, 24, endpoint=False)
    analysis = od.analyze(rng.poisson(3 * np.exp(2 * np.cos(offsets))))
    points = get_points(render_figure(od.plot.cycle(analysis)))
    np.testing.assert_allclose(points, analysis.gradients)
    od.write_report(analysis, tmp_path)
    assert {"cycle", "gains"} <= {path.stem for path in tmp_path.glob("figures/*")}
    np.testing.assert_allclose(od.read_metadata(tmp_path / "angles.csv").squeeze(), analysis.angles)
    bars = od.plot.gains(analysis).axes[0].patches
    np.testing.assert_allclose([bar.get_height() for bar in bars], analysis.diagnosis.steps["gain"])
    with pytest.raises(od.TableError, match="has no clusters"):
        od.plot.clusters(analysis)


def test_the_columns_shown_for_a_cluster_are_its_indicators():
    means = 1 + 9 * np.kron(np.eye(3), np.ones((15, 6)))
    counts = np.random.default_rng(0).poisson(np.hstack([means, np.full((45, 6), 5)]))
    analysis = od.analyze(counts)
    profiles = compute_clusters(analysis).profiles
    assert sorted(profiles) == list(range(18))
    for column, cluster in profiles.idxmax().items():
        assert analysis.clusters[15 * (column // 6)] == cluster
    assert len(get_points(render_figure(od.plot.clusters(analysis)))) == 45

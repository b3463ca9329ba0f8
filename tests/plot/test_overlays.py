from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from drawing import get_footnote, get_labels, get_points, render_figure
from matplotlib.path import Path

import ordinate as od
from ordinate.engines.statistics.surfaces import compute_ellipse, fit_surface
from ordinate.plot.data.overlays import compute_outlines, compute_paths, compute_surface
from ordinate.plot.data.sorted_tables import compute_battleship
from ordinate.plot.panels import Footnote

DUNE, MEADOWS = od.datasets.load("dune"), od.datasets.metadata("dune")
SQUARE = np.array([[0.0, 0], [2, 0], [2, 2], [0, 2], [1, 1]])


def test_an_ellipse_holds_its_level_of_a_normal_sample():
    points = np.random.default_rng(0).multivariate_normal([3, 1], [[4, 1.5], [1.5, 1]], 20_000)
    coverage = Path(compute_ellipse(points, 0.95)).contains_points(points).mean()
    assert coverage == pytest.approx(0.95, abs=0.007)


def test_a_surface_reproduces_a_plane_and_recovers_a_noisy_dome():
    rng = np.random.default_rng(0)
    points, grid = rng.uniform(-2, 2, (300, 2)), rng.uniform(-1.5, 1.5, (200, 2))
    np.testing.assert_allclose(fit_surface(points, points @ [2, -1]).predict(grid), grid @ [2, -1])
    dome = fit_surface(points, -(points**2).sum(axis=1) + rng.normal(0, 0.5, 300))
    assert np.std(dome.predict(grid) + (grid**2).sum(axis=1)) < 0.25
    assert fit_surface(points, rng.normal(size=300)).r_squared < 0.15


def test_a_surface_is_not_extrapolated():
    points = np.array([[0, 0], [1, 0], [0, 1], [0.2, 0.2], [0.5, 0.1], [0.1, 0.6]])
    surface = compute_surface(points, pd.Series(points[:, 0]))
    assert np.isnan(surface.values[-1, -1])
    assert surface.values[10, 30] == pytest.approx(surface.x[30])


def test_hulls_and_spiders_follow_the_groups():
    points, groups = np.vstack([SQUARE, [[9, 9]]]), pd.Series([*"aaaaa", None])
    [hull], _ = compute_outlines(points, groups, "hull")
    assert {*map(tuple, hull.lines[0])} == {*map(tuple, SQUARE[:4])}
    [spider], _ = compute_outlines(points, groups, "spider")
    np.testing.assert_array_equal(spider.lines, [[[1, 1], point] for point in SQUARE])


def test_a_path_follows_time_within_each_group_and_averages_ties():
    times, groups = pd.Series([3, 1, 1, 5, 2]), pd.Series([*"aaabb"])
    (first, second), remark = compute_paths(SQUARE, times, groups)
    np.testing.assert_array_equal(first.lines[0], [[2, 1], [0, 0]])
    np.testing.assert_array_equal(second.lines[0], [[1, 1], [0, 2]])
    assert "mean of equal values" in remark


@pytest.mark.parametrize("outline", ["ellipse", "hull", "spider"])
def test_overlays_are_drawn_on_another_programs_scores(outline):
    scores = od.ca(DUNE).row_scores.add_prefix("$MDS ")
    options = {"group": "Management", "outline": outline, "surface": "A1", "path": "Moisture"}
    figure = render_figure(od.plot.biplot(scores, None, MEADOWS, **options))
    np.testing.assert_allclose(get_points(figure), scores.iloc[:, :2])
    assert figure.axes[0].get_xlabel() == "$MDS axis1"
    assert {*MEADOWS["Management"]} <= {text.get_text() for text in get_labels(figure)}
    assert "Contours: A1" in get_footnote(figure)


def test_lc_scores_replace_the_wa_scores():
    fit = od.cca(DUNE, MEADOWS, "A1 + Moisture")
    figure = od.plot.biplot(fit, row_scores="lc")
    np.testing.assert_allclose(get_points(figure).loc[DUNE.rows], fit.lc_scores())
    assert "LC scores" in get_footnote(figure)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outline": "hull"}, "needs groups"),
        ({"outline": "box", "color": "Use"}, "`outline` must be one of"),
        ({"surface": "Use"}, "must be numeric"),
        ({"path": "Use"}, "has no order"),
        ({"surface": "A1", "axes": 1}, "need two axes"),
        ({"row_scores": "lc"}, "needs a constrained fit"),
    ],
)
def test_unsuitable_overlays_are_rejected(options, message):
    with pytest.raises(od.TableError, match=message):
        od.plot.biplot(od.ca(DUNE), **options)


def test_only_the_footnote_of_the_panel_that_asks_is_hidden():
    figure = od.plot.style.create_figure()
    for ax, footnote in zip(figure.subplots(1, 2), (True, False), strict=True):
        od.plot.biplot(od.ca(DUNE), footnote=footnote, ax=ax)
    assert [note.get_visible() for note in figure.findobj(Footnote)] == [True, False]


def test_a_label_without_a_leader_line_is_nearest_to_its_own_point():
    figure = render_figure(od.plot.biplot(od.ca(DUNE)))
    points = get_points(figure)
    pixels, adjacent_count = figure.axes[0].transData.transform(points), 0
    for text in get_labels(figure):
        box = text.get_window_extent()
        gaps = np.hypot(*np.maximum(np.maximum(box.min - pixels, pixels - box.max), 0).T)
        if (own_gap := gaps[points.index.get_loc(text.get_text())]) < 8 * figure.dpi / 72:
            adjacent_count += 1
            assert own_gap <= gaps.min() + figure.dpi / 72
    assert adjacent_count > 10


def test_no_row_of_a_ford_diagram_is_empty():
    data = compute_battleship(od.ca(od.datasets.load("munsingen")), None, 1)
    assert data.scaled.shape[0] == 59
    assert data.scaled.any(axis=1).all()


def test_figures_use_the_tables_nouns_and_taxonomy():
    lineages = [f"k__Bacteria; f__Family{n}; g__{'Genus' * (n % 2)}" for n in range(30)]
    counts = DUNE.to_frame().set_axis([f"OTU{n}" for n in range(30)], axis=1)
    table = od.as_table(counts).with_nouns("mice", "taxa")
    table = replace(table, column_metadata=pd.DataFrame({"Taxon": lineages}))
    figure = render_figure(od.plot.biplot(od.ca(table), labels=["OTU0", "OTU1"], max_labels=0))
    assert {text.get_text() for text in get_labels(figure)} == {"Family0 (OTU0)", "Genus (OTU1)"}
    assert "20 mice and 28 of 30 taxa" in get_footnote(figure)

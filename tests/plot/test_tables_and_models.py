import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from drawing import get_footnote, get_points, render_figure
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy import sparse
from support import clean

import ordinate as od

SITES = [f"S{n}" for n in range(1, 9)]


@pytest.fixture(scope="module")
def spiders():
    return od.unimodal(od.datasets.load("spider"))


@pytest.fixture(scope="module")
def graves():
    return od.analyze(od.datasets.load("munsingen"))


def get_ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_the_heat_map_restores_a_shuffled_table():
    shuffled = clean().sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    ax = render_figure(od.plot.heatmap(od.ca(shuffled), cells="values")).axes[0]
    rows, columns = get_ticks(ax.yaxis), get_ticks(ax.xaxis)
    assert rows in (SITES, SITES[::-1])
    np.testing.assert_array_equal(ax.images[0].get_array().filled(0), clean().loc[rows, columns])


def test_a_dense_table_is_shown_as_ratios_to_independence():
    table = od.datasets.load("mental_health").to_frame()
    ax = render_figure(od.plot.heatmap(od.ca(table))).axes[0]
    ratios = table * table.sum().sum() / np.outer(table.sum(axis=1), table.sum())
    expected = ratios.loc[get_ticks(ax.yaxis), get_ticks(ax.xaxis)]
    np.testing.assert_allclose(ax.images[0].get_array(), expected, rtol=0.03)


def test_a_large_sparse_table_is_pooled_into_means():
    rng = np.random.default_rng(0)
    means = np.exp(-((np.linspace(0, 6, 720)[:, None] - np.linspace(0, 6, 480)) ** 2))
    counts = rng.poisson(means)
    fit = od.ca(sparse.csr_array(counts), 1)
    figure = render_figure(od.plot.heatmap(fit, cells="values"))
    order = np.ix_(fit.row_scores["axis1"].argsort(), fit.column_scores["axis1"].argsort())
    pooled = counts[order].reshape(240, 3, 240, 2).mean(axis=(1, 3))
    np.testing.assert_allclose(figure.axes[0].images[0].get_array().filled(0), pooled)
    assert "720 rows are pooled in bands of 3" in get_footnote(figure)


def test_battleship_bars_are_proportions_of_their_row():
    ax = render_figure(od.plot.battleship(od.ca(clean()))).axes[0]
    proportions = (
        clean().div(clean().sum(axis=1), axis=0).loc[get_ticks(ax.yaxis), get_ticks(ax.xaxis)]
    )
    widths = [np.ptp(bar.vertices[:, 0]) for bar in ax.collections[1].get_paths()]
    np.testing.assert_allclose(widths, proportions.to_numpy()[proportions > 0])


def test_response_curves_are_gaussian_curves_over_the_counts(spiders):
    ax = render_figure(od.plot.response_curves(spiders, "Pardpull")).axes[0]
    points, curve = ax.lines
    np.testing.assert_array_equal(points.get_xdata(), spiders.row_scores["axis1"])
    x, y = curve.get_data()
    optimum, tolerance = (
        each.loc["Pardpull", "axis1"] for each in (spiders.optima, spiders.tolerances)
    )
    expected = spiders.maxima["Pardpull"] * np.exp(-0.5 * ((x - optimum) / tolerance) ** 2)
    np.testing.assert_allclose(y, expected, rtol=1e-6)


def test_offsets_are_removed_from_the_points():
    table = od.datasets.load("spider").to_frame()
    depths = pd.Series(np.tile([1, 10], 14), table.index)
    fit = od.unimodal(table.mul(depths, axis=0), offset=np.log(depths), row_effects=False)
    ax = od.plot.response_curves(fit, "Trocterr").axes[0]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), table["Trocterr"] * np.sqrt(10))
    assert ax.get_ylabel() == "Value at typical sampling depth"


def test_optima_are_sorted_with_a_tolerance_on_either_side(spiders):
    ax = render_figure(od.plot.optima(spiders)).axes[0]
    optima = spiders.optima["axis1"].sort_values()
    assert get_ticks(ax.yaxis) == list(optima.index)
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(ends[:, 1] - optima, spiders.tolerances["axis1"][optima.index])


def test_an_exact_fit_lies_on_the_diagonal_with_no_residuals():
    scores = np.linspace(-1, 1, 5)
    fit = od.rc(100 * np.exp(np.outer(scores, scores)))
    x, y = render_figure(od.plot.fitted_against_observed(fit)).axes[0].lines[0].get_data()
    np.testing.assert_allclose(x, y, rtol=1e-5)
    assert len(x) == 25
    assert abs(render_figure(od.plot.residuals(fit)).axes[0].lines[0].get_ydata()).max() < 1e-3


def test_masked_cells_are_not_drawn():
    mask = np.eye(8, 6, dtype=bool)
    figure = od.plot.fitted_against_observed(od.unimodal(clean(), mask=mask))
    np.testing.assert_array_equal(figure.axes[0].lines[0].get_ydata(), clean().to_numpy()[~mask])


def test_presence_is_compared_in_bins_of_fitted_probability(graves):
    ax = render_figure(od.plot.fitted_against_observed(graves)).axes[0]
    probabilities, proportions = ax.lines[0].get_data()
    assert len(probabilities) <= 10
    assert np.corrcoef(probabilities, proportions)[0, 1] > 0.9


def test_the_link_profile_is_lowest_at_the_link_that_made_the_table():
    scores = np.linspace(-1, 1, 6)
    table = 5000 * (1 + 0.8 * np.outer(scores, scores))
    powers, deviances = (
        render_figure(od.plot.link_profile(od.rc(table, link="auto"))).axes[0].lines[2].get_data()
    )
    assert powers[deviances.argmin()] == pytest.approx(1, abs=0.02)
    with pytest.raises(od.TableError, match='link="auto"'):
        od.plot.link_profile(od.rc(table))


def test_the_horseshoe_is_straightened(graves):
    left, right = render_figure(od.plot.horseshoe(graves)).axes
    assert "an arch of" in left.get_title("left")
    arch, straight = get_points(left), get_points(right)
    np.testing.assert_allclose(arch, graves.fits["ca"].row_scores.iloc[:, :2])
    np.testing.assert_allclose(straight[0], graves.gradients["axis1"])
    assert straight[1].std() < 0.4 * arch[1].std()


def test_both_panels_of_the_horseshoe_have_the_same_direction_with_two_gradients():
    rng = np.random.default_rng(0)
    offsets = (rng.uniform(-1, 1, (80, 1, 2)) - rng.uniform(-1, 1, (30, 2))) * [2, 1.2]
    analysis = od.analyze(rng.poisson(20 * np.exp(-(offsets**2).sum(axis=2))))
    assert analysis.n_gradients == 2
    for sign in (1, -1):
        left, right = od.plot.horseshoe(replace(analysis, gradients=sign * analysis.gradients)).axes
        correlation = get_points(left)[0].corr(get_points(right)[0])
        assert left.xaxis_inverted() == (correlation < 0)


def test_a_column_beyond_the_frame_is_named():
    mobility = od.analyze(od.datasets.load("occupational_status"))
    optima = mobility.optima.copy()
    optima.loc[:] = 0.0
    optima.loc["3"] = 50.0
    figure = render_figure(od.plot.biplot(replace(mobility, optima=optima)))
    assert "Beyond the frame: 1 column (3)." in get_footnote(figure)


def test_scree_bars_and_axis_titles_carry_the_verdicts(graves):
    verdicts = graves.diagnosis.axes.query("method == 'ca'")
    bars = render_figure(od.plot.scree(graves)).axes[0].patches
    np.testing.assert_allclose([bar.get_height() for bar in bars], graves.fits["ca"].explained)
    assert [bool(bar.get_hatch()) for bar in bars] == list(verdicts["verdict"] == "artefact")
    panels = render_figure(od.plot.axis_matrix(graves, n_axes=3)).axes
    assert len(panels) == 3
    assert panels[0].get_ylabel().startswith("CA axis 2\nan arch")


def test_the_order_has_the_analysis_intervals(graves):
    ax = render_figure(od.plot.order(graves)).axes[0]
    assert get_ticks(ax.yaxis) == list(graves.order.index)
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(ends, graves.order[["lower", "upper"]])


def test_a_figure_of_several_panels_keeps_within_the_users_axes(graves):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert render_figure(od.plot.scree(graves, ax=right)) is figure
    assert len(figure.axes) == 4
    assert all(ax.bbox.x0 > left.bbox.x1 for ax in figure.axes[2:])


def test_dollar_signs_are_text_even_when_the_user_draws():
    table = clean().rename(index="$\\{}$".format, columns="$\\{}$".format)
    fit = od.ca(table)
    for draw in (
        od.plot.biplot,
        od.plot.heatmap,
        od.plot.battleship,
        partial(od.plot.response_curves, columns=table.columns[0]),
        partial(od.plot.against, variable=table.iloc[:, 0]),
        partial(od.plot.against, variable=table.iloc[:, 0].map("$\\x{}$".format)),
    ):
        figure = render_figure(draw(fit, ax=Figure(figsize=(7, 7)).subplots()))
        texts = [text for text in figure.findobj(Text) if "$" in text.get_text()]
        assert texts
        assert not any(text.get_parse_math() for text in texts)


def test_only_results_can_be_drawn():
    for name in od.plot.__all__:
        with pytest.raises(od.TableError, match=r"od\.|analysis|the result of"):
            getattr(od.plot, name)(od.as_table(clean()), *["pH"] * (name == "against"))


def test_matplotlib_is_left_as_it_was():
    script = """
import io, sys, matplotlib, ordinate as od
before = dict(dict.items(matplotlib.rcParams))
figure = od.plot.biplot(od.ca(od.datasets.load("dune")))
figure.savefig(io.BytesIO(), format="pdf")
assert figure._repr_png_().startswith(b"\\x89PNG")
assert dict(dict.items(matplotlib.rcParams)) == before and "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)

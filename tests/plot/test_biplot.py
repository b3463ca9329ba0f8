from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from drawing import get_footnote, get_labels, get_points, render_figure
from matplotlib.figure import Figure
from support import clean

import ordinate as od

DUNE, MEADOWS = od.datasets.load("dune"), od.datasets.metadata("dune")


@pytest.fixture(scope="module")
def dense_fit():
    """200 columns with long names, of which the first five lie at one point."""
    rng = np.random.default_rng(0)
    means = 9 * np.exp(-((np.linspace(-2, 2, 60)[:, None] - rng.uniform(-2, 2, 200)) ** 2))
    counts = rng.poisson(means + 0.05)
    counts[:, :5] = counts[:, :1]
    return od.ca(pd.DataFrame(counts, columns=[f"Longinomen specificum {j}" for j in range(200)]))


def get_units(ax):
    """The pixels in one unit of x, and of y."""
    return np.diff(ax.transData.transform([(0, 0), (1, 1)]), axis=0)[0]


@pytest.mark.parametrize("scaling", ["standard", "principal", "hill"])
def test_points_are_the_scores_in_the_scaling_that_is_stated(scaling):
    fit = od.ca(clean())
    figure = render_figure(od.plot.biplot(fit, scaling=scaling))
    rows, columns, _ = fit.scores(scaling)
    expected = pd.concat([rows, columns]).iloc[:, :2]
    np.testing.assert_allclose(get_points(figure).loc[expected.index], expected)
    assert f"Scaling: {scaling}." in get_footnote(figure)
    assert figure.axes[0].get_xlabel() == "CA axis 1 (58.7%)"


@pytest.mark.parametrize("shared", [False, True])
def test_units_are_equal_in_the_users_own_panels(shared):
    figure = Figure(figsize=(9, 3))
    ax = figure.subplots(1, 2, sharex=shared, sharey=shared)[1]
    assert render_figure(od.plot.biplot(od.ca(DUNE), ax=ax)) is figure
    x_unit, y_unit = get_units(ax)
    assert x_unit == pytest.approx(y_unit, rel=0.006)


@pytest.mark.parametrize("inches", [(6, 6), (3.5, 3.5), (10, 5)])
def test_labels_never_collide_and_the_hidden_are_counted(dense_fit, inches):
    figure = od.plot.biplot(dense_fit)
    figure.set_size_inches(inches)
    shown = get_labels(render_figure(figure))
    frame = figure.axes[0].bbox.padded(1)
    boxes = [text.get_window_extent().padded(-0.5) for text in shown]
    assert len(shown) >= 3
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(frame.contains(*box.min) and frame.contains(*box.max) for box in boxes)
    assert f"Labels hidden: 60 rows and {200 - len(shown)} of 200 columns." in get_footnote(figure)
    inertia = (dense_fit.column_contributions * dense_fit.eigenvalues).iloc[:, :2].sum(axis=1)
    assert {text.get_text() for text in shown} <= set(inertia.nlargest(45).index)


def test_any_label_can_be_requested_even_among_points_that_coincide(dense_fit):
    requested = [*dense_fit.table.columns[:5], 17]
    shown = get_labels(render_figure(od.plot.biplot(dense_fit, labels=requested, max_labels=0)))
    assert {text.get_text() for text in shown} == set(map(str, requested))
    boxes = [text.get_window_extent().padded(-0.5) for text in shown]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_one_axis_is_drawn_and_none_is_explained():
    fit = od.ca(pd.DataFrame([[5, 1], [3, 3], [1, 6]], list("abc"), list("xy")))
    figure = render_figure(od.plot.biplot(fit))
    np.testing.assert_allclose(get_points(figure).loc[list("abc"), 0], fit.row_scores["axis1"])
    assert "only one axis" in get_footnote(figure)
    assert len(get_labels(figure)) == 5
    empty = render_figure(od.plot.biplot(od.ca([[2, 4, 8], [4, 8, 16], [10, 20, 40]])))
    assert "no axes" in empty.axes[0].texts[0].get_text()


def test_colours_follow_row_ids_not_positions():
    fit = od.ca(DUNE)
    ax = render_figure(od.plot.biplot(fit, "Management", MEADOWS.iloc[::-1])).axes[0]
    groups = dict(list(fit.row_scores.iloc[:, :2].groupby(MEADOWS["Management"])))
    for collection, scores in zip(ax.collections, groups.values(), strict=True):
        np.testing.assert_allclose(collection.get_offsets(), scores)
    assert len({tuple(collection.get_facecolor()[0]) for collection in ax.collections}) == 4


@pytest.mark.parametrize(
    "values",
    [
        [np.nan, np.inf, *range(18)],
        pd.array([None, *range(19)], "Int64"),
        pd.date_range("2020-01-01", periods=20, freq="MS"),
        [f"_$site{n}$" for n in range(20)],
        pd.Categorical([None, "b", "a", "a"] * 5, ["b", "unused", "a"]),
        [True, False] * 10,
        [7] * 20,
    ],
)
def test_every_kind_of_variable_can_colour_the_rows_or_be_drawn_against_them(values):
    fit, variable = od.ca(DUNE), pd.Series(values, DUNE.rows, name="$\\v$")
    ax = render_figure(od.plot.biplot(fit, variable, max_labels=0)).axes[0]
    assert sum(len(collection.get_offsets()) for collection in ax.collections) == 20
    known = variable.replace(np.inf, np.nan).notna().sum()
    assert len(get_points(render_figure(od.plot.against(fit, variable)))) == known


def test_a_triplot_has_the_arrows_and_centroids_of_the_fit():
    fit = od.cca(DUNE, MEADOWS, "A1 + Management")
    figure = render_figure(od.plot.biplot(fit))
    factor = float(
        get_footnote(figure).split("Arrows are multiplied by ")[1].split(". ")[0].strip(".")
    )
    np.testing.assert_allclose(get_points(figure).loc["A1"], factor * fit.arrows().loc["A1"][:2])
    centroids = fit.centroids().iloc[:, :2]
    np.testing.assert_allclose(get_points(figure).loc[centroids.index], centroids)
    assert {"A1", *MEADOWS["Management"]} <= {text.get_text() for text in get_labels(figure)}


def test_envfit_arrows_start_at_the_centre_of_a_dca():
    fit = od.dca(DUNE)
    fitted = od.envfit(fit, MEADOWS, ["Moisture"], permutations=0)
    figure = render_figure(od.plot.biplot(fit, envfit=fitted))
    arrow = get_points(figure).loc["Moisture"].to_numpy() - fit.origin.to_numpy()[:2]
    np.testing.assert_allclose(arrow / np.hypot(*arrow), fitted.vectors.iloc[0, :2])
    with pytest.raises(od.TableError, match="scaling='centred'"):
        od.plot.biplot(fit, envfit=fitted, scaling="centred")


def test_procrustes_joins_each_rows_two_positions():
    result = od.procrustes(od.ca(DUNE), od.pca(DUNE), permutations=0)
    figure = render_figure(od.plot.procrustes(result, max_labels=2))
    lengths = [np.hypot(*(b - a)) for a, b in figure.axes[0].collections[0].get_segments()]
    np.testing.assert_allclose(lengths, result.residuals)
    assert {text.get_text() for text in get_labels(figure)} == set(
        result.residuals.nlargest(2).index
    )


def test_a_large_scatter_is_rasterized_within_a_vector_file(tmp_path):
    fit = od.pca(np.random.default_rng(0).normal(size=(120_000, 4)), 2)
    figure = od.plot.biplot(fit)
    figure.savefig(tmp_path / "scatter.svg")
    assert (tmp_path / "scatter.svg").stat().st_size < 1.5e6
    assert "100,000 of the 120,000 rows" in get_footnote(figure)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": ["Poa", "Nonesuch"]}, "Nonesuch"),
        ({"axes": (1, 9)}, "`axis` must be .* got 9"),
        ({"axes": (1, 2, 3)}, "one or two axis numbers"),
        ({"color": "pH"}, "(?i)metadata"),
        ({"color": "pH", "metadata": clean()}, "no column pH"),
        ({"color": [1, 2]}, "Series"),
        ({"scaling": 2}, "`scaling` must be one of"),
    ],
)
def test_invalid_arguments_are_named(options, message):
    with pytest.raises(od.TableError, match=message):
        od.plot.biplot(od.ca(clean()), **options)

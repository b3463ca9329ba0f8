"""Verdicts on tables of sites, against simulated truth and the classic traps."""

import numpy as np
import pandas as pd
import pytest
from support import clean

import ordinate as od


def get_axes(diagnosis, method):
    return diagnosis.axes[diagnosis.axes.method == method].set_index("axis")


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "bernoulli"])
@pytest.mark.parametrize("n_axes", [0, 1, 2])
def test_counts_gradients_despite_skew_and_effort(n_axes, family):
    truth = od.simulate.coenocline(120, 50, n_axes, family, peaks=(1, 3), effort=0.4, skew=0.3)
    diagnosis = od.diagnose(truth.table)
    assert diagnosis.n_gradients == n_axes
    assert (get_axes(diagnosis, "ca").verdict == "gradient").sum() == n_axes
    assert diagnosis.steps.counted.tolist() == [True] * n_axes + [False]


@pytest.mark.parametrize(("n_axes", "expected"), [(3, 3), (5, 4)])
def test_three_gradients_and_more(n_axes, expected):
    truth = od.simulate.coenocline(120, 50, n_axes, tolerances=(1.5, 2), peaks=(3, 4))
    assert od.diagnose(truth.table, truth.positions).n_gradients == expected


def test_nested_presences_have_a_gradient_of_richness():
    rng = np.random.default_rng(0)
    x = rng.random(60)
    analysis = od.analyze(rng.logistic(size=(60, 50)) < 10 * (x[:, None] - rng.random(50)))
    assert analysis.n_gradients == 1
    assert abs(analysis.gradients.axis1.corr(pd.Series(x), method="spearman")) > 0.95
    assert "nested" in str(analysis)


@pytest.mark.parametrize("n_rows", [300, 1000])
def test_flat_topped_responses_are_one_gradient(n_rows):
    rng = np.random.default_rng(1)
    inside = rng.uniform(0.05, 0.3, 50) - abs(rng.random((n_rows, 1)) - rng.random(50))
    means = rng.lognormal(2.5, 1, 50) / (1 + np.exp(-50 * inside))
    assert od.diagnose(rng.poisson(means)).n_gradients == 1


def test_shares_of_uneven_samples_gain_no_gradient():
    counts = od.simulate.coenocline(80, 200, 2, "negative_binomial", effort=1.3).table.to_frame()
    assert od.diagnose(counts.div(counts.sum(axis=1), axis=0).dropna()).n_gradients == 2


def test_few_rows_are_not_overfitted():
    assert (
        od.diagnose(od.simulate.coenocline(10, 200, 1, "negative_binomial").table).n_gradients == 1
    )


def test_arch_of_one_gradient():
    diagnosis = od.diagnose(clean())
    arch = get_axes(diagnosis, "ca").loc[2]
    assert diagnosis.n_gradients == 1
    assert (arch.verdict, arch.pattern, arch.base_axis) == ("artefact", "horseshoe", 1)
    assert arch.explained == pytest.approx(0.996, abs=0.002)
    assert "curl" in get_axes(diagnosis, "pca").description[1]


@pytest.mark.parametrize("peak", [30, 10])
def test_a_grid_has_no_arch(peak):
    points = np.array([(u, v) for u in (-1, 0, 1) for v in (-1, 0, 1)])
    du, dv = (points[:, None] - points).T
    diagnosis = od.diagnose(np.round(peak * np.exp(-(du**2) / 1.5 - dv**2 / 2)))
    assert diagnosis.n_gradients == 2
    assert get_axes(diagnosis, "ca").verdict[:2].tolist() == ["gradient", "gradient"]


def test_one_odd_row_takes_an_axis():
    table = clean().assign(Rara=0)
    table.loc["S9"] = (table.columns == "Poa") + 9 * (table.columns == "Rara")
    diagnosis = od.diagnose(table)
    axes = get_axes(diagnosis, "ca")
    assert (diagnosis.n_gradients, axes.pattern[1], axes.verdict[2]) == (1, "one row", "gradient")
    assert axes.explained[1] == pytest.approx(0.966, abs=0.001)
    assert "S9" in axes.description[1]
    assert "Rara" in axes.description[1]


def test_depth_becomes_an_axis():
    shallow = np.array([[5, 3, 2], [2, 6, 2], [2, 3, 5]])
    table = np.vstack([shallow, 100 * shallow])
    first = od.diagnose(table, od.pca(table, transform="log1p")).axes.iloc[0]
    assert (first.verdict, first.pattern) == ("artefact", "row totals")


def test_an_axis_too_many_is_no_gradient():
    with pytest.warns(od.OrdinateWarning):
        fit = od.unimodal(clean(), 2)
    verdicts = od.diagnose(clean(), fit).axes.verdict.tolist()
    assert verdicts[0] == "gradient"
    assert "gradient" not in verdicts[1:]


def test_a_seriation_of_presences():
    band = abs(np.subtract.outer(range(12), range(12))) <= 1
    assert od.diagnose(band).n_gradients == 1


def test_scores_from_another_program():
    truth = od.simulate.coenocline(150, 40, effort=0.8, seed=3)
    x, rng = truth.positions.axis1, np.random.default_rng(0)
    scores = pd.DataFrame(
        {
            "bent": x**2,
            "straight": 10 - 3 * x,
            "random": rng.normal(size=150),
            "depth": np.log1p(truth.table.margins[0]),
            "constant": 1.0,
        }
    )
    axes = get_axes(od.diagnose(truth.table, scores.sample(frac=1, random_state=0)), "external")
    assert axes.verdict.tolist() == ["artefact", "gradient", "noise", "artefact", "noise"]
    assert axes.pattern.dropna().tolist() == ["rotated horseshoe", "row totals"]
    assert od.diagnose(truth.table, scores.to_numpy()).axes.verdict.tolist() == list(axes.verdict)


def test_unmatched_ids_of_scores_are_named():
    scores = od.ca(clean()).row_scores.rename(index={"S2": "s2"})
    with pytest.warns(od.OrdinateWarning, match="lack 1 row of the table: S2"):
        assert "no row to match: s2" in str(od.diagnose(clean(), scores))


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (pd.DataFrame({"x": range(8)}), "no ids on the scores"),
        (np.ones((5, 2)), "5 rows, but the table has 8"),
        (pd.DataFrame({"x": [1, np.nan] * 4}, clean().index), "S2"),
    ],
)
def test_unusable_scores(scores, message):
    with pytest.raises(od.TableError, match=message):
        od.diagnose(clean(), scores)


@pytest.mark.parametrize("method", [od.cca, od.rda])
def test_a_constrained_fit_can_be_judged(method):
    dune = od.datasets.load("dune")
    diagnosis = od.diagnose(dune, method(dune, None, "Moisture"))
    assert f"{method.__name__.upper()} axis 1: gradient" in repr(diagnosis)


@pytest.mark.parametrize("seed", range(3))
def test_reads_of_independent_taxa_hold_no_gradient(seed):
    rng = np.random.default_rng(seed)
    amounts = rng.lognormal(0, 1.5, 20) * rng.lognormal(0, 1, (60, 20))
    reads = rng.multinomial(5000, amounts / amounts.sum(axis=1, keepdims=True))
    assert od.diagnose(reads).n_gradients == 0


@pytest.mark.parametrize("n_axes", [0, 1])
def test_percentages_of_uneven_totals_gain_no_gradient(n_axes):
    counts = od.simulate.coenocline(80, 40, n_axes, peaks=(0.5, 3.5), effort=1.5).table.to_frame()
    assert od.diagnose(100 * counts.div(counts.sum(axis=1), axis=0)).n_gradients == n_axes


def test_totals_that_swallow_a_gradient_are_related_to_the_metadata():
    rng = np.random.default_rng(0)
    area = rng.normal(size=60)
    counts = rng.poisson(np.exp(area[:, None] + rng.normal(1, 1, 25)))
    analysis = od.analyze(counts, pd.DataFrame({"area": area, "other": rng.normal(size=60)}))
    assert analysis.n_gradients == 0
    assert "totals" in analysis.headline
    assert analysis.paragraphs[-1].startswith(
        "The totals are associated with area (Spearman's rho 0.9"
    )


def test_an_axis_that_mostly_runs_one_way_is_not_called_an_arch():
    truth = od.simulate.coenocline(100, 40, positions="uniform")
    x = truth.positions["axis1"]
    scores = pd.DataFrame({"a": x, "b": x**2, "c": 2 * x - x**2})
    descriptions = od.diagnose(truth.table, scores).axes.description.tolist()
    assert descriptions[1:] == ["an arch of axis 1", "a monotone function of axis 1"]

"""Verdicts on cross-classifications, whose canonical functions are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ordinate as od
from ordinate.diagnosis.contingency.noise_floor import compute_axis_p_value
from ordinate.reproduce.horseshoes import MEIXNER_CASES, UNIFORM_CASES


def get_axes(diagnosis, method):
    return diagnosis.axes[diagnosis.axes.method == method].set_index("axis")


@pytest.mark.parametrize("sample", [False, True], ids=["exact", "sampled"])
@pytest.mark.parametrize("case", MEIXNER_CASES + UNIFORM_CASES, ids=lambda case: case.title)
def test_one_gradient_and_its_arch(case, sample):
    table = od.simulate.bivariate(case.distribution, sample=sample, **case.parameters)
    diagnosis = od.diagnose(table)
    base, arch = case.base + 1, 2 - case.base
    assert diagnosis.n_gradients == 1
    for method in ("ca", "rc"):
        axes = get_axes(diagnosis, method)
        assert axes.index[axes.verdict == "gradient"].tolist() == [base]
        if (case.distribution, method) == ("fgm", "ca") or (sample and method == "rc"):
            continue  # there is no such axis, or it is within the noise
        assert axes.loc[arch, ["verdict", "base_axis", "degree"]].tolist() == ["artefact", base, 2]
        assert axes.pattern[arch] == ("rotated horseshoe" if case.base else "horseshoe")
        fit = getattr(od, method)(table, 3)
        x, y = (fit.row_scores[f"axis{axis}"] for axis in (base, arch))
        residuals = y - np.polyval(np.polyfit(x, y, 2, w=fit.row_weights**0.5), x)
        r2 = 1 - fit.row_weights @ residuals**2 / np.cov(y, aweights=fit.row_weights, ddof=0)
        assert axes.explained[arch] == pytest.approx(r2, abs=1e-3)
        assert r2 > 0.9


@pytest.mark.parametrize(("name", "method"), [("normal", "ca"), ("gamma", "rc"), ("fgm", "rc")])
def test_guttman_effects(name, method):
    third = get_axes(od.diagnose(od.simulate.bivariate(name)), method).loc[3]
    assert (third.verdict, third.pattern, third.degree) == ("artefact", "Guttman effect", 3)


def test_rc_permutes_a_rotated_table():
    table = od.simulate.bivariate("legendre", alpha=(0.15, 0.3))
    axes = get_axes(od.diagnose(table, od.rc(table, 4)), "rc")
    assert axes.degree.fillna(1).tolist() == [2, 1, 3, 4]
    assert axes.pattern[3] == "permuted Guttman effect"


@pytest.mark.parametrize(("classes", "second", "arch"), [(10, 3, 2), (4, 2, 3)])
def test_two_normal_pairs(classes, second, arch):
    diagnosis = od.diagnose(od.simulate.bivariate("normal", rho=(0.8, 0.5), classes=classes))
    axes = get_axes(diagnosis, "ca")
    assert diagnosis.n_gradients == 2
    assert axes.index[axes.verdict == "gradient"].tolist() == [1, second]
    assert axes.loc[arch, ["pattern", "base_axis"]].tolist() == ["horseshoe", 1]
    assert axes.loc[4, ["pattern", "base_axis", "second_axis"]].tolist() == ["product", 1, second]


def test_rc_multiplies_two_fgm_pairs():
    diagnosis = od.diagnose(od.simulate.bivariate("fgm", alpha=(0.6, 0.3), classes=4))
    assert diagnosis.n_gradients == 2
    assert get_axes(diagnosis, "rc").pattern[3] == "product"


def test_detectable_is_not_enough():
    diagnosis = od.diagnose(od.simulate.bivariate("fgm", alpha=(0.8, 0.1), classes=4))
    assert diagnosis.n_gradients == 1
    assert diagnosis.steps.loc[2, ["detectable", "counted"]].tolist() == [True, False]
    assert diagnosis.steps["size"][2] == pytest.approx(1 / 64)


@pytest.mark.parametrize("shape", [(4, 5), (10, 8)])
def test_chance_of_an_axis_matches_simulation(shape):
    noise = np.random.default_rng(0).standard_normal((20_000, shape[0] - 1, shape[1] - 1))
    roots = np.linalg.svd(noise, compute_uv=False)[:, 0] ** 2
    for chance in (0.1, 0.01):
        ours = compute_axis_p_value(np.quantile(roots, 1 - chance), *shape)
        assert ours == pytest.approx(chance, rel=0.3)


def add_labels(counts):
    labels = [f"class{number}" for number in range(len(counts))]
    return pd.DataFrame(counts, labels, labels)


def test_inheritance_is_no_gradient():
    plain = od.simulate.bivariate("normal", classes=9, total=20_000).values
    counts = np.random.default_rng(1).poisson(
        plain + np.diag([900, 100, 50, 1200, 0, 80, 700, 60, 300])
    )
    assert not od.diagnose(counts).notes  # without labels there is no diagonal to know of
    analysis = od.analyze(add_labels(counts).iloc[:, ::-1])
    assert (analysis.n_gradients, analysis.method) == (1, "rc")
    assert abs(analysis.gradients.axis1.corr(pd.Series(range(9), analysis.table.rows))) > 0.97
    assert any("diagonal" in note for note in analysis.notes)
    assert "diagonal" in get_axes(analysis.diagnosis, "ca").pattern.tolist()


def test_inheritance_where_a_class_is_missing_or_closed():
    plain = od.simulate.bivariate("normal", classes=9, total=20_000).values
    counts = add_labels(np.random.default_rng(1).poisson(plain + np.diag([900, 100, 1200] * 3)))
    closed = counts.copy()
    closed.iloc[4] = 500 * np.eye(9, dtype=int)[4]
    for table in (counts.iloc[:, 1:], closed):
        analysis = od.analyze(table)
        assert (analysis.n_gradients, analysis.method) == (1, "rc")


def test_numbered_rows_and_columns_have_no_diagonal():
    table = od.simulate.coenocline(40, 36).table.to_frame()
    table.index, table.columns = range(1, 41), range(1, 37)
    assert od.diagnose(table).n_gradients == 1


def test_inheritance_alone():
    counts = np.random.default_rng(2).poisson(40 + 200 * np.eye(7))
    assert od.diagnose(add_labels(counts)).n_gradients == 0


@pytest.mark.parametrize("name", ["normal", "gamma", "legendre"])
def test_no_diagonal_where_the_gradient_explains_it(name):
    diagnosis = od.diagnose(add_labels(od.simulate.bivariate(name).values))
    assert diagnosis.n_gradients == 1
    assert not any("diagonal" in note for note in diagnosis.notes)


@pytest.mark.parametrize("n_axes", [0, 1])
@pytest.mark.parametrize("shape", [(12, 8), (10, 10), (5, 30)])
def test_overdispersion_in_a_few_sites_is_no_gradient(shape, n_axes):
    apart = np.linspace(-1, 1, shape[0])[:, None] - np.linspace(-1, 1, shape[1])
    means = 200 * np.exp(-1.5 * n_axes * apart**2)
    tables = np.random.default_rng(0).negative_binomial(5, 5 / (5 + means), (4, *shape))
    shares = tables / tables.sum(axis=2, keepdims=True)
    assert [od.diagnose(table).n_gradients for table in (*tables, *shares)] == [n_axes] * 8


def test_a_long_gradient_through_few_classes_is_found_by_its_arch():
    steps = np.linspace(-1, 1, 6)
    counts = np.random.default_rng(0).poisson(200 * np.exp(-4 * (steps[:, None] - steps) ** 2))
    assert od.diagnose(counts).n_gradients == 1


def test_the_unit_of_shares_does_not_decide_the_verdict():
    counts = od.datasets.load("caith").to_frame()
    shares = counts.div(counts.sum(axis=1), axis=0)
    for table in (shares, shares.round(4), 100 * shares):
        diagnosis = od.diagnose(table)
        assert diagnosis.n_gradients == 1
        assert diagnosis.strength != "strong"
        assert "Give the counts" in diagnosis.notes[-1]


@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        ("normal", {"rho": 0.9, "classes": (2, 30)}, 1),
        ("legendre", {"alpha": (0.15, 0.3), "classes": (4, 10)}, 1),
        ("normal", {"rho": (0.7, 0.7), "classes": 3}, 2),
        ("normal", {"rho": (0.6, 0.5, 0.4), "classes": 2}, 3),
    ],
)
def test_strong_later_axes_are_not_taken_for_overdispersion(name, parameters, expected):
    table = od.simulate.bivariate(name, **parameters).to_frame()
    for seed in range(4):
        shuffled = table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
        assert od.diagnose(shuffled).n_gradients == expected


def test_percentages_of_noise_hold_no_gradient():
    for counts in np.random.default_rng(0).multinomial(1000, [0.3, 0.25, 0.25, 0.2], (5, 5)):
        assert od.diagnose(counts / 10).n_gradients == 0


def test_a_sparse_cross_classification_gets_the_verdict_of_a_dense_one():
    counts = od.simulate.bivariate("normal").values
    assert repr(od.analyze(sparse.csr_array(counts))) == repr(od.analyze(counts))

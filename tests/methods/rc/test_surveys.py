"""Inference from weighted, stratified and clustered records, and from tables of proportions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import kstest
from support import bundled

import ordinate as od


def simulate_records(seed, size=1200, association=0.4):
    """Clusters differ in their cell probabilities."""
    rng = np.random.default_rng(seed)
    scores, clusters = np.array([-1, 0, 1]), np.arange(size) % 60
    probabilities = rng.dirichlet(3 * np.exp(association * np.outer(scores, scores)).ravel(), 60)
    cells = rng.multinomial(1, probabilities[clusters]).argmax(axis=1)
    return pd.DataFrame(
        {
            "cohort": rng.integers(1, 3, size),
            "origin": cells // 3 + 1,
            "destination": cells % 3 + 1,
            "weight": rng.lognormal(0, 0.6, size),
            "stratum": clusters % 4,
            "psu": clusters // 4,
        }
    )


RECORDS = simulate_records(0)


def read_pooled(records, **options):
    return od.read_layers(records.assign(cohort=1), "cohort", **options)["1"]


def test_a_constant_multiple_of_the_weights_changes_nothing():
    tables = [od.read_layers(RECORDS.assign(weight=RECORDS.weight * k), "cohort") for k in (1, 977)]
    for compute in (
        lambda layers: od.association_table(layers).astype(float),
        lambda layers: od.association_table(layers["1"], 1).astype(float),
        lambda layers: od.unidiff(layers).association_intervals(),
        lambda layers: od.rc(layers["1"]).standard_errors("bootstrap", replicates=10).rows,
    ):
        assert_allclose(*map(compute, tables), rtol=1e-4, atol=1e-9)
    assert_allclose(od.rc(tables[1]["1"]).fitted(), 977 * od.rc(tables[0]["1"]).fitted(), 1e-6)


def test_equal_weights_are_counts():
    weighted = read_pooled(RECORDS.assign(weight=250.5), strata=False, clusters=False)
    counts = pd.crosstab(RECORDS.origin, RECORDS.destination)
    frames = (od.association_table(table, 1).astype(float) for table in (weighted, counts))
    assert_allclose(*frames, rtol=1e-6, atol=1e-9)


def test_the_error_of_a_log_odds_ratio_is_that_of_taylor_linearization():
    records = RECORDS[(RECORDS.origin != 2) & (RECORDS.destination != 2)]
    totals = records.groupby(["origin", "destination"]).weight.transform("sum")
    influence = records.weight / totals * np.where(records.origin == records.destination, 1, -1)
    by_cluster = influence.groupby([records.stratum, records.psu]).sum().groupby("stratum")
    expected = np.sqrt((by_cluster.var() * by_cluster.size()).sum())
    table = read_pooled(records)
    uniform = od.loglinear(table, "uniform_association").standard_errors()
    assert uniform.association.item() == pytest.approx(expected, 1e-5)
    phi = od.rc(table, weights="uniform").standard_errors().association.item()
    assert 4 * phi == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("method", ["jackknife", "bootstrap"])
def test_resampling_clusters_agrees_with_the_sandwich(method):
    fit = od.loglinear(od.read_layers(RECORDS, "cohort"), "uniform_association")
    assert_allclose(
        fit.standard_errors(method).association, fit.standard_errors().association, 0.15
    )


def test_copies_within_a_cluster_add_no_information():
    original = RECORDS.assign(psu=np.arange(len(RECORDS)), stratum=0)
    once, thrice = (read_pooled(pd.concat([original] * copies)) for copies in (1, 3))
    assert thrice.sample_size == pytest.approx(once.sample_size, 0.01)
    assert np.log(od.rc(thrice).p_value) == pytest.approx(np.log(od.rc(once).p_value), 1e-6)


def test_null_p_values_are_uniform_when_weights_depend_on_the_row():
    rng, size, p_values = np.random.default_rng(0), 600, []
    for _ in range(60):
        origin = rng.choice(3, size, p=[0.8, 0.12, 0.08])
        columns = {"origin": origin, "destination": rng.integers(3, size=size)}
        table = read_pooled(pd.DataFrame(columns | {"weight": np.array([1, 1, 8])[origin]}))
        p_values.append(od.loglinear(table).p_value)
    assert kstest(p_values, "uniform").pvalue > 0.001


def test_proportions_need_a_sample_size():
    counts = bundled("mental_health")
    proportions = counts / counts.sum(axis=None)
    with pytest.warns(od.OrdinateWarning, match="sample_size="):
        assert od.association_table(proportions, 1)[["p_value", "bic"]].isna().all(axis=None)
    table = od.as_table(proportions, sample_size=counts.sum(axis=None))
    assert_allclose(
        *(od.association_table(each, 1).astype(float) for each in (table, counts)), atol=1e-7
    )
    assert_allclose(
        *(od.rc(each).standard_errors("jackknife").rows for each in (table, counts)), 1e-5
    )
    assert table.take(np.arange(2)).sample_size == pytest.approx(counts[:2].sum(axis=None))


def test_records_follow_their_table():
    table = read_pooled(RECORDS)
    subset = table.transpose().take(np.array([2, 0]))
    expected = read_pooled(RECORDS[RECORDS.destination != 2])
    assert subset.sample_size == pytest.approx(expected.sample_size)
    assert od.rc(subset, 0).p_value == pytest.approx(od.rc(expected, 0).p_value)


@pytest.mark.parametrize("fit_table", [od.ca, od.rc])
def test_ellipses_have_the_spread_of_the_points_in_new_samples(fit_table):
    counts = 3 * bundled("caith")
    result = od.confidence_ellipses(fit_table(counts, 2), 0.8, scaling="symmetric", replicates=150)
    ellipses, rng, is_inside = (
        pd.concat([result.rows, result.columns]),
        np.random.default_rng(1),
        [],
    )
    centres, total = ellipses[["x", "y"]].to_numpy(), int(counts.sum(axis=None))
    for cells in rng.multinomial(total, np.ravel(counts) / total, 30):
        points = np.vstack(fit_table(cells.reshape(counts.shape), 2).scores("symmetric")[:2])
        left, _, right = np.linalg.svd(points.T @ centres)
        offsets = (
            (points @ left @ right - centres)
            @ [1, 1j]
            / np.exp(1j * np.radians(ellipses.angle.to_numpy()))
        )
        is_inside.append(
            np.hypot(
                offsets.real / ellipses.semi_major.to_numpy(),
                offsets.imag / ellipses.semi_minor.to_numpy(),
            )
            < 1
        )
    assert np.mean(is_inside) == pytest.approx(0.8, abs=0.12)
    assert len(od.plot.ellipses(result).axes[0].patches) == len(ellipses)


def test_asymptotic_errors_of_a_long_table_are_those_of_its_transpose():
    rng = np.random.default_rng(0)
    counts = rng.poisson(20 * np.exp(0.4 * np.outer(rng.normal(size=150), rng.normal(size=6))))
    long, wide = od.rc(counts).standard_errors(), od.rc(counts.T).standard_errors()
    assert_allclose(long.rows, wide.columns, 1e-4)


def test_the_figure_shows_each_layer_with_its_interval():
    fit = od.unidiff(od.datasets.load_layers())
    ax = od.plot.layer_association(fit, sort=True).axes[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["F", "EW", "S"]
    expected = fit.association_intervals().loc[["F", "EW", "S"], ["lower", "upper"]]
    assert_allclose(np.array(ax.collections[0].get_segments())[..., 0], expected)

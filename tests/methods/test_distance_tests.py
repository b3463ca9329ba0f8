"""PERMANOVA, PERMDISP, dbRDA, variation partitioning and forward selection."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import squareform
from scipy.stats import f_oneway, kstest
from support import bundled, reference, signs

import ordinate as od
from ordinate.engines.distance.gower import GowerMatrix
from ordinate.engines.statistics.inertia_forms import DistanceForm
from ordinate.methods.constrained import (
    dbrda,
    pairwise_permanova,
    partition_variation,
    permanova,
    permdisp,
    select_terms,
)
from ordinate.methods.distance import compute_distances, pcoa

NAMES = ["dune", "spider"]
DUNE, ENV = bundled("dune"), bundled("dune_env")


def load_case(name):
    return bundled(name), bundled(f"{name}_env").iloc[::-1], reference(name, "distance_tests")


def assert_close(actual, expected):
    assert_allclose(np.asarray(actual, float), np.asarray(expected, float), rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("name", NAMES)
def test_permanova_matches_adonis2(name):
    table, env, expected = load_case(name)
    for formula, tables in expected["permanova"].items():
        for by, stored in tables.items():
            by = None if by == "model" else by
            actual = permanova(table, env, formula, by, permutations=expected["permutations"])
            for column in ("df", "inertia", "r2", "F"):
                assert_close(actual[column], stored[column])
            if by is None:  # with conditions, vegan permutes other residuals
                assert_close(actual["p_value"], stored["p_value"])


def test_permanova_is_invariant_to_row_order_and_input_type():
    expected = permanova(DUNE, ENV, "A1 + Use")
    shuffled = compute_distances(DUNE.sample(frac=1, random_state=0))
    for data in (shuffled, shuffled.to_frame()):
        assert_close(permanova(data, ENV, "A1 + Use"), expected)


def test_low_precision_screening_keeps_ties():
    env = pd.DataFrame({"side": list("aaaaaabbbbbb")})
    presences = np.random.default_rng(0).integers(2, size=(12, 3))
    actual = permanova(presences, env, "side", metric="euclidean")
    assert actual["p_value"].iloc[0] == od.rda(presences, env, "side").anova()["p_value"].iloc[0]


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-5)])
@pytest.mark.parametrize("panel_rows", [1, 7, 2048])
def test_quadratic_forms_equal_those_of_the_dense_matrix(dtype, tolerance, panel_rows):
    rng = np.random.default_rng(0)
    condensed, vectors = rng.random(30 * 29 // 2), rng.normal(size=(5, 30))
    vectors -= vectors.mean(axis=1, keepdims=True)
    expected = vectors @ (squareform(condensed) ** 2 / -2) @ vectors.T
    form = DistanceForm(condensed, GowerMatrix(condensed, dtype, panel_rows))
    assert_allclose(form.compute_inertia(vectors), expected.diagonal(), atol=tolerance)
    assert_allclose(form.compute_products(vectors[None])[0], expected, atol=tolerance)


def test_stored_draws_change_no_p_value(monkeypatch):
    rng = np.random.default_rng(0)
    counts = rng.poisson(3, (300, 10))
    env = pd.DataFrame({"use": rng.choice(list("abc"), 300), "x": rng.random(300)})
    actual = permanova(counts, env, "use + x", permutations=99)
    monkeypatch.setattr("ordinate.engines.statistics.permutations._MAX_STORED_CELLS", 0)
    pd.testing.assert_frame_equal(actual, permanova(counts, env, "use + x", permutations=99))


def test_permdisp_matches_betadisper():
    expected, actual = load_case("dune")[2]["permdisp"], permdisp(DUNE, ENV, "Management")
    assert_close(actual["inertia"], expected["inertia"])
    assert_close(actual["F"].iloc[0], expected["F"])
    assert_close([*actual.attrs["distances"].values()], expected["distances"])
    beside = permanova(DUNE, ENV, "A1 + Management")["dispersion_p_value"]
    assert_close(beside, [np.nan, actual["p_value"].iloc[0], np.nan])


def test_permdisp_is_uniform_for_small_unequal_levels_that_differ_in_location():
    rng, env = np.random.default_rng(0), pd.DataFrame({"use": np.repeat(list("abc"), [4, 6, 14])})
    tables = (rng.normal(size=(24, 60)) + (env == "a").to_numpy() for _ in range(150))
    tests = (permdisp(y, env, "use", metric="euclidean", permutations=99) for y in tables)
    assert kstest([test["p_value"].iloc[0] for test in tests], "uniform").pvalue > 0.001


def test_permanova_notes_unequal_dispersion():
    env = pd.DataFrame({"use": np.repeat(list("ab"), [8, 22])})
    values = np.random.default_rng(0).normal(size=(30, 10)) * np.where(env == "a", 4, 1)
    table = permanova(values, env, "use", metric="euclidean")
    assert table.loc["use", "dispersion_p_value"] < 0.01
    assert "unequal_dispersion" in [getattr(note, "code", "") for note in table.attrs["notes"]]


@pytest.mark.parametrize("level_count", [4, 15])
def test_permdisp_with_small_levels_equals_relabelling(level_count):
    rng, codes = np.random.default_rng(0), np.maximum(np.arange(40) // 2 + level_count - 20, 0)
    values, indices = rng.normal(size=(40, 5)), rng.permuted(np.tile(range(40), (49, 1)), axis=1)

    def compute_f(rows):
        frame = pd.DataFrame(values[rows])
        distances = np.linalg.norm(frame - frame.groupby(codes).transform("mean"), axis=1)
        return f_oneway(*(distances[codes == code] for code in range(level_count))).statistic

    env, null = pd.DataFrame({"use": codes}), np.array([*map(compute_f, indices)])
    actual = permdisp(values, env, "use", metric="euclidean", permutations=indices).iloc[0]
    assert_close(actual["F"], compute_f(range(40)))
    assert actual["p_value"] == (1 + np.sum(null >= actual["F"])) / 50


def test_pairwise_tests_equal_tests_of_subsets():
    table = pairwise_permanova(DUNE, ENV, "Management", conditions="A1")
    pair = DUNE[ENV.Management.isin(["HF", "NM"])]
    expected = permanova(pair, ENV, "Management + Condition(A1)").iloc[0]
    assert_close(table.loc["HF vs NM", expected.index], expected)
    ordered = table.sort_values("p_value")
    holm = (ordered["p_value"] * [6, 5, 4, 3, 2, 1]).cummax().clip(upper=1)
    assert_close(ordered["adjusted_p_value"], holm)
    table = pairwise_permanova(DUNE, ENV, "Use", correction="bonferroni")
    assert_close(table["adjusted_p_value"], (3 * table["p_value"]).clip(upper=1))
    table = pairwise_permanova(DUNE, ENV, "Use", correction="fdr").sort_values("p_value")
    assert_close(table["adjusted_p_value"], (table["p_value"] * [3, 1.5, 1])[::-1].cummin()[::-1])


@pytest.mark.parametrize("name", NAMES)
def test_dbrda_matches_vegan(name):
    table, env, expected = load_case(name)
    for formula, stored in expected["dbrda"].items():
        fit = pickle.loads(pickle.dumps(dbrda(table, env, formula)))
        assert_close(fit.eigenvalues, [value for value in stored["eigenvalues"] if value > 0])
        assert_close(fit.inertia, stored["inertia"])
        assert_close([fit.r2, fit.adjusted_r2], stored["r2"])
        assert_close(fit.anova("term", 0)["F"], stored["F"])
        axis_signs = signs(fit.row_scores.iloc[:, :2], stored["wa"])
        for key, scores in {"wa": fit.row_scores, "lc": fit.lc_scores()}.items():
            assert_close((scores / np.sqrt(fit.eigenvalues)).iloc[:, :2] * axis_signs, stored[key])
        correlations = fit.arrows() / np.sqrt(fit.explained)
        assert_close(correlations.iloc[:, :2] * axis_signs, stored["biplot"])
        assert_close(fit.predict(env.loc[table.index]), fit.lc_scores())


def test_euclidean_dbrda_is_rda():
    formula, table = "A1 + Management + Condition(Moisture)", DUNE.rename(index="{:0>2}".format)
    env = ENV.set_axis(table.index)
    expected = od.rda(table, env, formula)
    actual = dbrda(table, env, formula, metric="euclidean").aligned(expected)
    assert_close(actual.row_scores, expected.row_scores)
    assert_close(actual.centroids(), expected.centroids())
    assert_close(actual.arrows(), expected.arrows())
    permutations = reference("dune", "distance_tests")["permutations"]
    for by in ("margin", "axis"):
        first, second = (
            fit.anova(by, permutations)[["F", "p_value"]] for fit in (actual, expected)
        )
        assert_close(first, second)


def test_dbrda_projects_rows_and_exports():
    fit = dbrda(DUNE, ENV, "A1 + Management")
    assert_close(fit.transform(DUNE[:3]), fit.row_scores[:3])
    assert_close(fit.to_skbio().sample_constraints, fit.lc_scores())
    imported = dbrda(fit.distances.to_frame(), ENV, "A1 + Management")
    assert_close(imported.to_skbio().biplot_scores, fit.arrows())
    assert f"adjusted R2 {fit.adjusted_r2:.4f}" in repr(imported)


def test_posthoc_methods_need_no_table():
    with_table, imported = pcoa(DUNE), pcoa(compute_distances(DUNE).to_frame())
    for source in (imported, imported.to_skbio()):
        expected, actual = (od.envfit(fit, ENV, permutations=0) for fit in (with_table, source))
        assert_close(actual.vectors, expected.vectors)
        assert_close(od.procrustes(with_table, source).correlation, 1)
    assert_close(od.weighted_averages(DUNE, imported), with_table.column_scores)
    with pytest.raises(od.TableError, match="no table"):
        od.weighted_averages(imported)


# The index of each of our fractions among vegan's, which have another order.
VEGAN_ORDER = {
    2: [0, 1, 2, 3],
    3: [0, 1, 2, 3, 5, 4, 6, 7],
    4: [0, 1, 2, 3, 4, 6, 7, 5, 8, 9, 11, 10, 13, 12, 14, 15],
}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("method", "options"),
    [("rda", {"transform": "hellinger"}), ("dbrda", {"metric": "bray_curtis"})],
)
def test_partition_matches_varpart(name, method, options):
    table, env, expected = load_case(name)
    for count, stored in enumerate(expected["partition"][method], 2):
        result = partition_variation(
            table, env, expected["sets"][:count], permutations=0, **options
        )
        assert result.method == method
        assert_close(result.fractions["adjusted_r2"], np.take(stored, VEGAN_ORDER[count]))


def test_unique_fractions_are_partial_models():
    result = partition_variation(DUNE, ENV, {"soil": "A1 + Moisture", "use": "Use"}, method="cca")
    fit = od.cca(DUNE, ENV, "Use + Condition(A1 + Moisture)")
    expected = [fit.adjusted_r2, *fit.anova().loc["Model", ["df", "F", "p_value"]]]
    assert_close(result.fractions.loc["use"], expected)
    assert "soil & use" in repr(result)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("method", ["rda", "cca", "dbrda"])
def test_selection_matches_ordir2step(name, method):
    table, env, expected = load_case(name)
    stored, transform = expected["selection"][method], "hellinger" if method == "rda" else None
    # vegan's test of a step is not its partial test, and the two lie on either side of 0.05 once.
    result = select_terms(table, env, ".", method=method, transform=transform, alpha=0.1)
    assert list(result.terms) == stored["terms"]
    assert_close(result.steps["F"][:-1], stored["F"][:-1])
    tolerance = 0.01 if method == "cca" else 1e-8  # both estimate CCA's by permutation
    assert_allclose(result.steps["adjusted_r2"], stored["adjusted_r2"], rtol=0, atol=tolerance)
    assert_close(result.fit.adjusted_r2, result.steps["adjusted_r2"].iloc[-2])


def test_selection_keeps_conditions_and_quotes_names():
    env = ENV.rename(columns={"Moisture": "2019"})
    result = select_terms(DUNE, env, "`2019` * Management + Condition(A1)", permutations=0)
    assert result.formula == "Management + `2019` + `2019`:Management + Condition(A1)"
    assert result.fit.inertia["conditional"] > 0


def test_selection_stops_if_the_full_model_is_not_significant():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 8)), DUNE.index).add_prefix("x")
    result = select_terms(DUNE, noise, ".")
    assert (result.terms, result.fit) == ((), None)
    assert "the full model" in result.notes[-1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: permanova(DUNE, ENV, "A1", "axis"), "`by` must be one of"),
        (lambda: permanova(DUNE, ENV, "1"), "no term to test"),
        (lambda: permanova(np.ones((20, 3)), ENV.reset_index(drop=True), "A1"), "All distances"),
        (lambda: permdisp(DUNE, ENV, "Depth"), "variable='Depth'"),
        (lambda: permdisp(DUNE, ENV.assign(Id=ENV.index), "Id"), "needs two levels"),
        (lambda: pairwise_permanova(DUNE, ENV, "Use", blocks="Use"), "groups='Use'"),
        (lambda: partition_variation(DUNE, ENV, "A1"), "2 to 4"),
        (lambda: partition_variation(DUNE, ENV, ["A1", "Use + Condition(A1)"]), "no Condition"),
        (lambda: select_terms(compute_distances(DUNE), ENV, ".", method="cca"), "needs a table"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(od.TableError, match=message):
        call()

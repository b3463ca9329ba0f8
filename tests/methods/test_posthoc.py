"""envfit, procrustes and weighted_averages."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import bundled, reference

import ordinate as od

NAMES = ["dune", "spider"]
DUNE, ENV = bundled("dune"), bundled("dune_env")


def assert_close(actual, expected):
    assert_allclose(np.asarray(actual, float), np.asarray(expected, float), rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("method", ["pca", "ca"])
def test_envfit_matches_vegan_with_the_true_weighted_r2(name, method):
    expected, table, env = reference(name, "envfit")[method], bundled(name), bundled(f"{name}_env")
    sites = np.array(expected["ordination_sites"])
    fit = getattr(od, method)(table).aligned(pd.DataFrame(sites, table.index))
    result = od.envfit(fit, env.iloc[::-1], scaling="species", permutations=0)
    vectors = result.vectors.loc[expected["vectors"]["labels"]]
    assert_close(vectors[["axis1", "axis2"]], expected["vectors"]["arrows"])
    root, x = np.sqrt(fit.row_weights)[:, None], env[vectors.index].to_numpy()
    x = root * (x - fit.row_weights @ x)
    assert_close(vectors["r2"], 1 - np.linalg.lstsq(root * sites, x)[1] / (x**2).sum(axis=0))
    if method == "pca":
        assert_close(vectors["r2"], expected["vectors"]["r2"])
    assert len(result.factors) == {"dune": 2, "spider": 0}[name]
    if name == "dune":
        factors = expected["factors"]
        assert_close(result.factors.loc[factors["labels"], "r2"], factors["r2"])
        assert_close(result.centroids.loc[factors["centroid_labels"]], factors["centroids"])


def test_envfit_p_values_follow_the_f_test_for_normal_data():
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(rng.normal(size=(60, 2)))
    vectors = od.envfit(scores, pd.DataFrame(rng.normal(size=(60, 6))), permutations=3999).vectors
    assert_allclose(vectors["p_value"], (1 - vectors["r2"]) ** (57 / 2), atol=0.03)


def test_p_values_do_not_depend_on_row_order():
    fit, shuffled = od.ca(DUNE), od.ca(DUNE.sample(frac=1, random_state=0))
    for first, second in [(fit, shuffled), (fit.row_scores, shuffled.row_scores)]:
        one, two = (od.envfit(source, ENV, blocks="Use") for source in (first, second))
        assert_close(one.vectors, two.vectors)
        assert_close(one.factors, two.factors)
        assert np.isnan(one.factors.loc["Use", "p_value"])
        tests = [od.procrustes(source, ENV[["A1"]]).p_value for source in (first, second)]
        assert tests[0] == tests[1]


def test_envfit_notes_excluded_variables():
    env = ENV.assign(A1=ENV.A1.mask(ENV.index == "3"), Flat=1, Code="p" + ENV.index)
    scores = od.ca(DUNE, 2).row_scores
    result = pickle.loads(pickle.dumps(od.envfit(scores, env)))
    assert_close(result.vectors.loc["A1"], od.envfit(scores.drop("3"), ENV, "A1").vectors.loc["A1"])
    assert all(message in repr(result) for message in ["without rows 3", "out Flat", "out Code"])
    with pytest.raises(od.TableError, match="Depth"):
        od.envfit(scores, env, ["Depth"])


@pytest.mark.parametrize("name", NAMES)
def test_procrustes_matches_vegan(name):
    expected = reference(name, "procrustes")
    x, y = (pd.DataFrame(expected[key], expected["row_labels"]) for key in "XY")
    cases = {"default": {}, "unscaled": {"scale": False}, "symmetric": {"symmetric": True}}
    for key, options in cases.items():
        result, stored = od.procrustes(x, y.iloc[::-1], permutations=99, **options), expected[key]
        assert_close(result.sum_of_squares, stored["ss"])
        assert_close(result.rotated, stored["Yrot"])
        for part in ["scale", "rotation", "translation", "residuals"]:
            assert_close(getattr(result, part), stored[part])
        assert_close(result.correlation, expected["protest_correlation"])
        assert result.p_value == 0.01


def test_procrustes_matches_rows_by_id():
    scores = od.ca(DUNE, 2).row_scores
    result = od.procrustes(od.ca(DUNE), 3 * scores.iloc[2:, ::-1] + 1)
    assert_close([result.correlation, result.scale], [1, 1 / 3])
    assert "1 and 2" in repr(result)
    with pytest.raises(od.TableError, match="same ids"):
        od.procrustes(scores, scores.rename(index="x{}".format))


@pytest.mark.parametrize("name", NAMES)
def test_weighted_averages_match_vegan(name):
    expected = reference(name, "wascores")
    table, env = bundled(name), bundled(f"{name}_env")[expected["variables"]].iloc[::-1]
    averages = od.weighted_averages(table, env)
    assert_close(averages, expected["wa"])
    assert_close(list(averages.attrs["shrinkage"].values()), expected["shrinkage"])
    assert_close(od.weighted_averages(table, env, expand=True), expected["wa_expanded"])


def test_averages_of_ca_rows_are_its_columns_shrunk_by_the_eigenvalue():
    fit = od.ca(DUNE)
    assert_close(od.weighted_averages(fit), fit.column_scores * fit.eigenvalues)


def test_averages_skip_missing_values_with_a_warning():
    with pytest.warns(od.OrdinateWarning, match="rows 3"):
        averages = od.weighted_averages(DUNE, ENV.A1.mask(ENV.index == "3"), expand=True)
    assert_close(averages, od.weighted_averages(DUNE.drop("3"), ENV.A1, expand=True))


def test_text_among_numbers_is_named():
    env = ENV.assign(A1=ENV.A1.astype(str).mask(ENV.index == "3", "n.d."))
    message = "Left out A1: it holds numbers, but also n.d. in rows 3"
    result = od.envfit(od.ca(DUNE), env, permutations=0)
    assert list(result.factors.index) == ["Management", "Use"]
    assert message in repr(result)
    with pytest.warns(od.OrdinateWarning, match=message):
        od.weighted_averages(DUNE, env)


def test_default_indices_are_not_matched_with_ids_from_one():
    fit = od.ca(DUNE)
    unlabelled = fit.row_scores.reset_index(drop=True)
    for call in (
        lambda: od.procrustes(fit, unlabelled),
        lambda: od.envfit(unlabelled, ENV),
        lambda: od.diagnose(DUNE, unlabelled),
        lambda: fit.aligned(unlabelled),
        lambda: od.analyze(DUNE.to_numpy(), ENV),
    ):
        with pytest.raises(od.TableError, match="never matched by position"):
            call()
    assert od.procrustes(unlabelled[:15], unlabelled[3:]).correlation == pytest.approx(1)
    assert od.procrustes(od.ca(DUNE.to_numpy()), unlabelled, n_axes=2).correlation == pytest.approx(
        1
    )


@pytest.mark.parametrize("values", ["A1", ["A1"], [], 5, object(), len, np.ones((20, 2, 2))])
def test_values_of_the_wrong_type_raise(values):
    with pytest.raises(od.TableError, match="`values` must be a fit, or a DataFrame"):
        od.weighted_averages(DUNE, values)


@pytest.mark.parametrize("variables", [5, True, object(), [["A1"]], np.ones((2, 2))])
def test_variables_of_the_wrong_type_raise(variables):
    with pytest.raises(od.TableError, match="`variables` must be a column name"):
        od.envfit(od.ca(DUNE), ENV, variables)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"permutations": -1}, "`permutations` must be an integer >= 0"),
        ({"blocks": "Depth"}, "blocks='Depth'"),
        ({"blocks": [0, 1]}, "each of the 20 fitted rows"),
        ({"blocks": range(20)}, "differs in every row"),
        ({"blocks": ENV.Use.drop("3")}, "no value for rows 3"),
    ],
)
def test_invalid_permutation_options_raise(options, message):
    with pytest.raises(od.TableError, match=message):
        od.envfit(od.ca(DUNE), ENV, **options)

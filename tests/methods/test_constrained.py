import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import bundled, reference, signs

import ordinate as od

MODELS = [("dune", "simple"), ("dune", "factor"), ("dune", "partial"), ("spider", "simple")]
VEGAN = {"1": "sites", "2": "species", "3": "symmetric"}
DUNE, ENV = bundled("dune"), bundled("dune_env")


def assert_close(actual, expected):
    assert_allclose(np.asarray(actual, float), np.asarray(expected, float), rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("method", ["cca", "rda"])
@pytest.mark.parametrize(("name", "model"), MODELS)
def test_matches_vegan(name, model, method):
    expected, table, env = (
        reference(name, f"{method}_{model}"),
        bundled(name),
        bundled(f"{name}_env"),
    )
    fit = getattr(od, method)(table, env.iloc[::-1], expected["formula"])
    assert_close(fit.eigenvalues, expected["eigenvalues_constrained"])
    assert_close(fit.residual_eigenvalues(1000), expected["eigenvalues_unconstrained"])
    assert_close(fit.inertia, [expected["inertia"][part] for part in fit.inertia.index])
    assert_close(fit.vif, [expected["vif"][label] for label in fit.vif.index])
    correlations = expected["species_env_correlation"]
    assert_close(fit.species_environment_correlation[: len(correlations)], correlations)
    assert_close(fit.r2, expected["r2"])
    assert fit.adjusted_r2 == pytest.approx(
        expected["adj_r2"], abs=0.02 if method == "cca" else 1e-8
    )
    assert list(fit.arrows().index) == expected["biplot_labels"]
    assert list(fit.centroids().index) == expected["centroid_labels"]
    for number, stored in expected["scaling"].items():
        scaling = VEGAN[number]
        rows, columns, _ = fit.scores(scaling)
        axis_signs = signs(rows.iloc[:, :4], stored["wa"])
        actual = {"wa": rows, "species": columns, "lc": fit.lc_scores(scaling)}
        actual |= {"biplot": fit.arrows(scaling), "centroids": fit.centroids(scaling)}
        for key, scores in actual.items():
            if len(scores):
                assert_close(scores.iloc[:, :4] * axis_signs, stored[key])
        rows, columns, _ = fit.residual_scores(scaling)
        axis_signs = signs(rows, stored["residual_sites"])
        assert_close(rows * axis_signs, stored["residual_sites"])
        assert_close(columns * axis_signs, stored["residual_species"])
    for by, key in {None: "overall", "term": "terms", "margin": "margin", "axis": "axis"}.items():
        anova, stored = fit.anova(by, permutations=999), expected["anova"][key]
        assert list(anova["df"]) == stored["df"]
        assert_close(anova["inertia"], stored["inertia"])
        comparable_count = (
            1 if by == "axis" else -1
        )  # vegan's F for later axes is another statistic
        assert_close(anova["F"][:comparable_count], stored["F"][:comparable_count])
        # On the arcsine scale, an estimate from n permutations has variance 1 / (4 n).
        p_values = np.array(
            [anova["p_value"][:comparable_count], stored["p_199"][:comparable_count]], float
        )
        assert_allclose(*np.arcsin(np.sqrt(p_values)), atol=4 * np.sqrt(1 / 800 + 1 / 4000))
    assert_close(fit.transform(table, metadata=env), fit.row_scores)
    assert_close(fit.predict(env.loc[table.index[:3]]), fit.lc_scores()[:3])


def test_order_storage_and_pickling_change_nothing():
    formula = "A1 + Management + Condition(Moisture)"
    shuffled = DUNE.sample(frac=1, random_state=1).iloc[:, ::-1]
    other = od.cca(
        od.Table(sparse.csr_array(shuffled.to_numpy(float)), *shuffled.axes), ENV, formula
    )
    fit, other = od.cca(DUNE, ENV, formula), pickle.loads(pickle.dumps(other))
    assert_close(other.lc_scores().loc[DUNE.index], fit.lc_scores())
    assert_close(other.adjusted_r2, fit.adjusted_r2)
    for by, blocks in [("term", None), ("axis", "Use")]:
        assert_close(other.anova(by, 199, blocks), fit.anova(by, 199, blocks))
    assert not fit.anova("term", seed=1).equals(fit.anova("term", seed=2))


@pytest.mark.parametrize(
    ("formula", "labels"),
    [
        ("A1 * Use", "A1 UseHaypastu UsePasture A1:UseHaypastu A1:UsePasture"),
        ("A1:Use", "A1:UseHayfield A1:UseHaypastu A1:UsePasture"),
        ("Use / A1", "UseHaypastu UsePasture UseHayfield:A1 UseHaypastu:A1 UsePasture:A1"),
        ("Y ~ factor(Moisture)", "factor(Moisture)2 factor(Moisture)4 factor(Moisture)5"),
        (
            "(A1 + Moisture + Manure)^2 - Manure:A1 - Moisture:Manure",
            "A1 Moisture Manure A1:Moisture",
        ),
        ("A1:Manure + A1:Use", "A1:Manure A1:UseHaypastu A1:UsePasture"),
        ("A1:Use + Condition (A1:Manure)", "A1:UseHayfield A1:UseHaypastu A1:UsePasture"),
        ("log (A1) + I(Manure^(1/3))", "log(A1) I(Manure^(1/3))"),
        ("~ . - Management - Use", "A1 Moisture Manure"),
        ("A1:Manure + log(A1) + I(A1^2)", "log(A1) I(A1^2) A1:Manure"),
    ],
)
def test_formulas_expand_as_in_r(formula, labels):
    assert list(od.cca(DUNE, ENV, formula).arrows().index) == labels.split()


def test_functions_and_unusual_names_give_the_columns_they_describe():
    env = pd.DataFrame({"Soil depth (cm)": ENV.A1, "Soil": ENV.Moisture, "2": ENV.Manure})
    fit = od.rda(DUNE, env, "log(Soil depth (cm)) + I(-Soil^2 / 2 + 1):`2`")
    manual = pd.DataFrame({"a": np.log(ENV.A1), "b": (1 - ENV.Moisture**2 / 2) * ENV.Manure})
    assert_close(fit.arrows(), od.rda(DUNE, manual, "a + b").arrows())


def test_poly_and_scale_match_r():
    fit = od.cca(DUNE, ENV, "poly(A1, 3) + scale(log(A1)):Use + poly(log(A1), 1)")
    assert_close(fit.eigenvalues[:3], [0.3044549558257, 0.1571018469551, 0.0878980543723])
    assert list(fit.arrows().index[2:4]) == ["poly(A1, 3)3", "poly(log(A1), 1)"]
    arrows = od.rda(DUNE, ENV, "poly(A1, 3)").arrows()["axis1"].to_numpy()
    assert_close(
        arrows / arrows[0],
        np.array([0.87939090414, -0.45283671189, 0.147005272285]) / 0.87939090414,
    )


def test_polynomials_project_new_rows_as_plain_powers_do():
    new = pd.DataFrame({"A1": [1.0, 20.0]})
    orthogonal, plain = (od.cca(DUNE, ENV, formula) for formula in ("poly(A1, 2)", "A1 + I(A1^2)"))
    assert_close(orthogonal.predict(new), plain.predict(new))


def test_names_and_formulas_are_never_run(tmp_path):
    code = f"open({str(tmp_path / 'made')!r}, 'w')"
    env = ENV[["A1"]].set_axis([code], axis=1)
    for formula in (".", code, f"log(`{code}`)"):
        assert od.cca(DUNE, env, formula).r2 > 0
    with pytest.raises(od.TableError, match="open"):
        od.cca(DUNE, ENV, f"I({code})")
    assert not list(tmp_path.iterdir())


def test_aliased_terms_are_dropped_and_named():
    fit = od.cca(DUNE, ENV.assign(Twice=2 * ENV.A1 + 1, Flat=0.1), "A1 + Twice + Flat + Manure")
    assert fit.aliased == ("Twice", "Flat")
    assert "Twice and Flat" in repr(fit)
    assert_close(fit.eigenvalues, od.cca(DUNE, ENV, "A1 + Manure").eigenvalues)
    assert list(fit.anova("term", 9)["df"]) == [1, 0, 0, 1, 17]
    assert od.cca(DUNE, ENV, "Condition(A1)").residual_scores().rows.shape == (20, 2)


def test_a_saturated_model_warns_and_cannot_be_tested():
    with pytest.warns(od.OrdinateWarning, match="exactly"):
        fit = od.rda(DUNE, ENV.assign(Plot="p" + ENV.index), "Plot")
    with pytest.raises(od.TableError, match="fewer terms"):
        fit.anova()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("moisture", "Did you mean 'Moisture'"),
        ("Gappy", "'Gappy' for rows 3"),
        ("Dirty", "n.d. in rows 3"),
        ("log(Manure)", r"log\(Manure\) must be a finite number"),
        ("log(Use)", "Use must be a finite number"),
        ("A1 +", "cannot be parsed"),
        ("A1 Manure", "cannot be parsed"),
        ("log(A1:Manure)", "cannot be computed"),
        ("poly(A1, 1.5)", "integer >= 1; got 1.5"),
        ("poly(Moisture, 4)", "the rows have 4"),
    ],
)
def test_bad_formulas_and_values_are_named(formula, message):
    third = ENV.index == "3"
    env = ENV.assign(Gappy=ENV.A1.mask(third), Dirty=ENV.A1.astype(str).mask(third, "n.d."))
    with pytest.raises(od.TableError, match=message):
        od.cca(DUNE, env, formula)


def test_a_partial_fit_requires_the_conditions_of_new_rows():
    fit = od.cca(DUNE, ENV, "A1 + Condition(Use)")
    with pytest.raises(od.TableError, match="Use"):
        fit.transform(DUNE)
    assert_close(fit.transform(DUNE[:2], metadata=ENV[["Use"]]), fit.row_scores[:2])
    with pytest.raises(od.TableError, match="Lawn"):
        fit.predict(ENV.assign(Use="Lawn"))


def test_rows_are_permuted_only_within_blocks():
    fit = od.cca(DUNE, ENV, "Management")
    assert fit.anova().loc["Model", "p_value"] < 0.02
    with pytest.raises(od.TableError, match="Management is constant within each level"):
        fit.anova(blocks=ENV.Management[::-1])


@pytest.mark.parametrize("method", [od.cca, od.rda])
def test_p_values_are_uniform_with_a_condition_and_uneven_totals(method):
    rng, p_values = np.random.default_rng(5), []
    for _ in range(150):
        z, row_effects = rng.normal(size=30), np.exp(rng.normal(0, 1, (30, 1)))
        means = 8 * (1 + 0.2 * np.outer(z, rng.uniform(-1, 1, 10)))
        counts = rng.poisson(row_effects * means * rng.gamma(2, 0.5, (30, 10)))
        env = pd.DataFrame({"z": z, "x": z + rng.normal(size=30)})
        p_values.append(method(counts, env, "x + Condition(z)").anova(None, 99).iloc[0, -1])
    # Kolmogorov's distance from the uniform, at its 1% critical value.
    assert abs(np.sort(p_values) - (np.arange(150) + 0.5) / 150).max() < 1.63 / np.sqrt(150)


def test_a_power_can_be_a_fraction():
    manual = od.cca(DUNE, ENV.assign(Root=ENV.A1 ** (-1 / 3)), "Root")
    assert_close(od.cca(DUNE, ENV, "I(A1^(-1 / 3))").arrows(), manual.arrows())


@pytest.mark.parametrize("method", [od.cca, od.rda])
def test_inertia_is_partitioned_where_no_axis_is_constrained(method):
    total, _, explained, residual = method(DUNE, ENV, "A1").inertia
    fit = method(DUNE, ENV.assign(Twice=2 * ENV.A1), "Twice + Condition(A1)")
    assert_close(fit.inertia, [total, explained, 0, residual])

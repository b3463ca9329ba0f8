"""Blocks, groups, series, explicit permutations and enumeration, in every test."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.stats import f_oneway, kstest
from support import bundled

import ordinate as od
from ordinate.engines.linalg.regression import fit_regression
from ordinate.engines.linalg.spaces import build_ca_space
from ordinate.engines.statistics.inertia_forms import DistanceForm, TableForm
from ordinate.engines.statistics.permuted_regression import make_added_inertia
from ordinate.methods.constrained import permanova, permdisp
from ordinate.methods.distance import compute_distances
from ordinate.methods.permutation_options import PermutationOptions

DUNE, ENV = bundled("dune"), bundled("dune_env")


def simulate_repeated_study(rng, unit_count=12):
    """Units with 2 to 5 visits. The counts depend on unit and week, but not on treatment."""
    sizes = rng.integers(2, 6, unit_count)
    units = np.repeat(np.arange(unit_count), sizes)
    weeks = np.concatenate([rng.permutation(5)[:size] for size in sizes])
    treatments = rng.permutation(np.resize(list("ab"), unit_count))
    env = pd.DataFrame({"unit": units, "week": weeks, "treatment": treatments[units]})
    effects = rng.normal(size=(unit_count, 8))[units] + rng.normal(size=(5, 8))[weeks]
    return 1 + rng.poisson(np.exp(1 + effects / 2)), env


def draw_permutations(metadata, **options):
    scheme = PermutationOptions(**options).make_scheme(metadata, np.arange(len(metadata))[::-1])
    return scheme.evaluate(lambda indices: indices, 1)


TESTS = {
    "cca": lambda y, env, **options: od.cca(y, env, "treatment").anova(**options),
    "permanova": lambda y, env, **options: permanova(
        y, env, "treatment", metric="chord", **options
    ),
    "permdisp": lambda y, env, **options: permdisp(y, env, "treatment", metric="chord", **options),
    "envfit": lambda y, env, **options: od.envfit(od.pca(y), env, "treatment", **options).factors,
}


@pytest.mark.parametrize("name", TESTS)
def test_p_values_are_uniform_by_groups_of_unequal_size(name):
    rng = np.random.default_rng(1)
    studies = (simulate_repeated_study(rng) for _ in range(80))
    tests = (TESTS[name](y, env, groups="unit", permutations=99) for y, env in studies)
    assert kstest([test["p_value"].iloc[0] for test in tests], "uniform").pvalue > 0.001


def test_an_interaction_permutes_the_treatment_of_whole_groups():
    counts, env = simulate_repeated_study(np.random.default_rng(2), unit_count=6)
    formula = "treatment + treatment:week + Condition(week)"

    def compute_f(treated):
        relabelled = env.assign(treatment=env["unit"].isin(treated))
        return od.rda(counts, relabelled, formula).anova(permutations=0)["F"].iloc[0]

    table = od.rda(counts, env, formula).anova(groups="unit")
    null = np.array([*map(compute_f, combinations(range(6), 3))])
    assert table["p_value"].iloc[0] == np.mean(null >= table["F"].iloc[0] - 1e-9)


@pytest.mark.parametrize("name", TESTS)
def test_an_untestable_term_names_the_scheme_that_can_test_it(name):
    counts, env = simulate_repeated_study(np.random.default_rng(0))
    with pytest.raises(od.TableError, match="Test it with groups='unit'"):
        TESTS[name](counts, env, blocks="unit")
    with pytest.raises(od.TableError, match="Test it with blocks='unit'"):
        TESTS[name](counts, env.assign(treatment=env["week"] > 2), groups="unit")


def test_the_groups_themselves_cannot_be_tested_by_groups():
    with pytest.raises(od.TableError, match="No permutation"):
        od.rda(DUNE, ENV, "Management").anova(groups="Management")


def test_few_arrangements_are_enumerated():
    values = np.random.default_rng(0).normal(size=(9, 1))
    env = pd.DataFrame({"side": list("aaaabbbbb")})
    splits = [np.isin(range(9), chosen) for chosen in combinations(range(9), 4)]
    null = np.array([f_oneway(values[mask], values[~mask]).statistic for mask in splits])
    expected, table = np.mean(null >= null[0]), od.rda(values, env, "side").anova()
    assert table["p_value"].iloc[0] == expected
    assert table.attrs["notes"][0].values == {"count": 126}
    assert od.envfit(pd.DataFrame(values), env).factors["p_value"].iloc[0] == expected


def test_enumeration_within_blocks_gives_each_permutation_once():
    env = pd.DataFrame({"block": list("abababc")})
    permutations = draw_permutations(env, blocks="block")
    assert len(np.unique(permutations, axis=0)) == len(permutations) == 36
    assert (env["block"].to_numpy()[permutations] == env["block"].to_numpy()).all()


@pytest.mark.parametrize(("size", "expected_count"), [(999, 35), (20, 20)])
def test_series_shift_cyclically_within_blocks(size, expected_count):
    env = pd.DataFrame({"length": [5] * 5 + [7] * 7, "time": [*range(5), *range(7)]})
    env = env.sample(frac=1, random_state=0)
    permutations = draw_permutations(env, permutations=size, blocks="length", series="time")
    length, time = env.to_numpy().T
    shifts = pd.DataFrame(((time[permutations] - time) % length).T)
    assert (length[permutations] == length).all()
    assert (shifts.groupby(length).nunique() == 1).all(axis=None)
    assert len(permutations) == expected_count
    assert len(np.unique(permutations, axis=0)) >= min(size / 2, 35)


def test_groups_stay_whole_and_within_blocks():
    units = np.repeat(np.arange(12), np.arange(12) % 3 + 1)
    env = pd.DataFrame({"unit": units, "block": units // 6})
    donors = pd.DataFrame(units[draw_permutations(env, groups="unit", blocks="block")].T)
    assert (donors.groupby(units).nunique() == 1).all(axis=None)
    assert (donors.nunique() == 12).all()
    assert (donors // 6).eq(env["block"], axis=0).all(axis=None)


def test_procrustes_exchanges_whole_groups():
    rng, env = np.random.default_rng(0), pd.DataFrame({"unit": np.repeat(range(4), 5)})
    scores = pd.DataFrame(rng.normal(size=(20, 2)))
    result = od.procrustes(scores, scores, metadata=env, groups="unit")
    assert result.p_value == 1 / 24
    with pytest.raises(od.TableError, match="equal size"):
        od.procrustes(scores, scores, groups=np.repeat(range(4), [2, 4, 6, 8]))


def test_explicit_permutations_reorder_the_table():
    indices = np.random.default_rng(0).permuted(np.tile(range(20), (19, 1)), axis=1)
    fit = od.rda(DUNE, ENV, "Use")
    null = [od.rda(DUNE.iloc[rows].set_axis(DUNE.index), ENV, "Use").r2 for rows in indices]
    by_id = pd.DataFrame(DUNE.index.to_numpy()[indices], columns=DUNE.index).iloc[:, ::-1]
    for permutations in (indices, indices.tolist(), by_id):
        p_value = fit.anova(permutations=permutations)["p_value"].iloc[0]
        assert p_value == (1 + np.sum(np.array(null) >= fit.r2)) / 20


@pytest.mark.parametrize("storage", ["dense", "sparse", "distances"])
@pytest.mark.parametrize(("condition_count", "extra_count"), [(0, 0), (2, 0), (0, 1), (2, 3)])
def test_sums_by_level_equal_least_squares(storage, condition_count, extra_count):
    rng, codes = np.random.default_rng(0), np.arange(90) % 30
    counts = rng.poisson(np.exp(rng.normal(1, 1, (90, 1))), (90, 12)) + 1.0
    if storage == "distances":
        form = DistanceForm(compute_distances(counts, transform="proportions").condensed)
    else:
        form = TableForm(
            build_ca_space(sparse.csr_array(counts) if storage == "sparse" else counts)
        )
    numeric, root = rng.normal(size=(90, condition_count + extra_count)), np.sqrt(form.row_masses)
    basis = fit_regression(np.hstack([numeric, np.eye(30)[codes]]), form.row_masses).basis
    conditions, tested = np.hsplit(basis, [condition_count])
    indices = np.array([np.arange(90), rng.permutation(90), rng.permutation(90)])
    expected = []
    for rows in indices:
        predictors = np.hstack([conditions / root[:, None], (tested / root[:, None])[rows]])
        added = fit_regression(predictors, form.row_masses).basis[:, condition_count:]
        expected.append(form.compute_inertia(added.T).sum())
    absorbed, dense = (
        make_added_inertia(form.row_masses, conditions, tested, factors)
        for factors in ([codes], [])
    )
    assert absorbed.vector_count < dense.vector_count
    for statistic in (absorbed, dense):
        assert_allclose(statistic.compute(form, indices), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "Management", "blocks": "Use"}, "lies in several"),
        ({"groups": [1] * 20}, "no two units"),
        ({"groups": ENV.Use.drop("3")}, "no value for rows 3"),
        ({"series": "Use"}, "must hold numbers"),
        ({"series": "Moisture"}, "repeated values"),
        ({"series": "A1", "groups": "Use"}, "blocks='Use'"),
        ({"permutations": [list(range(1, 21))]}, "Subtract 1"),
        ({"permutations": [[0] * 20]}, "once each"),
        ({"permutations": [[0, 1]]}, "shape"),
        ({"permutations": [list(range(20))], "blocks": "Use"}, "cannot restrict"),
    ],
)
def test_invalid_schemes_raise(options, message):
    with pytest.raises(od.TableError, match=message):
        od.rda(DUNE, ENV, "A1").anova(**options)

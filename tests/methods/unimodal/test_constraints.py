"""`constraints=` of the unimodal model."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from support import clean

import ordinate as od

pytestmark = pytest.mark.filterwarnings("ignore:The cells contradict")


def simulate_graves(seed):
    truth = od.simulate.coenocline(60, 20, family="bernoulli", positions="uniform", seed=seed)
    return truth.table, truth.positions.iloc[:, 0].sort_values()


def fit_positions(table, constraints, **options):
    options = {"row_effects": False} | options
    return od.unimodal(table, constraints=constraints, **options).row_scores["axis1"]


def test_true_pairs_improve_the_order_and_are_never_broken():
    errors = []
    for seed in range(3):
        table, dates = simulate_graves(seed)
        pairs = list(zip(dates.index[:-4], dates.index[4:], strict=True))
        free, actual = fit_positions(table, None), fit_positions(table, pairs)
        assert all(actual[earlier] < actual[later] for earlier, later in pairs)
        errors.append([1 - abs(free.corr(dates, "spearman")), 1 - actual.corr(dates, "spearman")])
    assert np.mean(errors, axis=0) @ [-0.6, 1] < 0


@pytest.mark.parametrize(("name", "sign"), [("phase", 1), ("-phase", -1), ("depth", -1)])
def test_variable_orders_its_levels_and_sets_the_direction(name, sign):
    table, dates = simulate_graves(0)
    metadata = pd.DataFrame({"phase": dates // 0.5, "depth": -dates})[::2]
    actual = sign * fit_positions(table, name, metadata=metadata)
    levels = actual.groupby(metadata["phase"]).agg(["min", "max"])
    assert (levels["max"] < levels["min"].shift(-1, fill_value=np.inf)).all()
    assert actual.corr(dates) > 0.9


def test_false_pair_is_obeyed_and_listed():
    table, dates = simulate_graves(0)
    ids = dates.index
    pairs = [(ids[5], ids[55]), (ids[8], ids[50]), (ids[2], ids[58]), (ids[45], ids[15])]
    with pytest.warns(od.OrdinateWarning, match=f"{ids[45]} before {ids[15]}"):
        fit = od.unimodal(table, constraints=pairs)
    assert fit.row_scores["axis1"][ids[45]] < fit.row_scores["axis1"][ids[15]]
    assert fit.contradicted_constraints[["earlier", "later"]].to_numpy().tolist() == [[*pairs[3]]]


def test_gradient_that_agrees_with_the_constraints_comes_first():
    truth = od.simulate.coenocline(80, 30, 2, positions="uniform", seed=0)
    second = truth.positions.iloc[:, 1]
    assert fit_positions(truth.table, second[:30], n_axes=2)[30:].corr(second) > 0.8


def test_order_passes_through_a_row_that_is_dropped():
    table = clean()
    first, *_, last = fit_positions(table, None).sort_values().index
    table.loc["layer"] = 0
    actual = fit_positions(table, [(last, "layer"), ("layer", first)], row_effects=True)
    assert "layer" not in actual
    assert actual[last] < actual[first]


@pytest.mark.parametrize("text", ["{a},{b}\n{b},{c}\n", "Later,Earlier\n{b},{a}\n{c},{b}\n"])
def test_file_gives_the_same_fit_as_its_pairs(tmp_path, text):
    a, b, c = clean().index[:3]
    (path := tmp_path / "pairs.csv").write_text(text.format(a=a, b=b, c=c))
    expected = od.unimodal(clean(), constraints=[(a, b), (b, c)])
    assert_frame_equal(od.unimodal(clean(), constraints=path).row_scores, expected.row_scores)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ([("a", "b"), ("b", "c"), ("c", "a"), ("a", "d")], r"(\w) before \w before \w before \1\."),
        ([("a", "a")], "a before a"),
        ([("a", "z")], "lacks: 'z'"),
        (["ab", "cd"], "must hold pairs"),
        ([("a", "b", "c")], "must hold pairs"),
        ("depth", "neither a file nor a column"),
    ],
)
def test_invalid_constraints_are_named(constraints, message):
    with pytest.raises(od.TableError, match=message):
        od.unimodal(clean().set_axis(list("abcdefgh")), constraints=constraints)

"""The design matrix, apart from any method that uses it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordinate as od
from ordinate.formula import build_design_matrix, format_term

REFERENCE = json.loads(Path(__file__).with_name("model_matrices.json").read_text())
METADATA = pd.DataFrame({"x": [1.0, 2, 3, 6], "f": list("abca"), 2019: [0, 1, 1, 0]})


def test_columns_are_labelled_and_assigned_to_terms():
    design = build_design_matrix("x * f + Condition(`2019`)", METADATA)
    assert list(design.labels) == ["2019", "x", "fb", "fc", "x:fb", "x:fc"]
    assert list(design.term_indices) == [0, 1, 2, 2, 3, 3]
    assert list(design.is_condition) == [True] + 5 * [False]
    assert list(map(format_term, design.formula.terms)) == ["x", "f", "x:f"]
    expected = [[0, 1, 0, 0, 0, 0], [1, 2, 1, 0, 2, 0], [1, 3, 0, 1, 0, 3], [0, 6, 0, 0, 0, 0]]
    assert_allclose(design.values, expected)


def test_new_rows_use_the_fitted_levels_and_scale():
    encoder = build_design_matrix("scale(x) + f", METADATA).encoder
    new_rows = pd.DataFrame({"x": [10.0], "f": ["c"]})
    assert_allclose(encoder.encode(new_rows).values, [[7 / METADATA["x"].std(), 0, 1]])
    with pytest.raises(od.TableError, match="level d"):
        encoder.encode(new_rows.assign(f="d"))


@pytest.mark.parametrize("case", REFERENCE["cases"], ids=lambda case: case["formula"])
def test_fitted_and_new_rows_match_r(case):
    design = build_design_matrix(case["formula"], pd.DataFrame(REFERENCE["fitted_rows"]))
    new_rows = design.encoder.encode(pd.DataFrame(REFERENCE["new_rows"]))
    assert list(design.labels) == case["labels"]
    assert list(design.term_indices) == case["term_indices"]
    actual = np.vstack([design.values, new_rows.values])
    assert_allclose(actual, case["values"], rtol=1e-7, atol=1e-9)


def test_a_column_may_have_the_name_of_a_function_or_contain_operators():
    metadata = pd.DataFrame({"c": [1, 2], "log": [3, 4], "Depth (m)": [5, 6], "a>b": [7, 8]})
    design = build_design_matrix("I(c %in% c(2, 5)) + log(log) + Depth (m) + a>b", metadata)
    assert_allclose(design.values, [[0, np.log(3), 5, 7], [1, np.log(4), 6, 8]])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x > 2", r"outside I\(\)"),
        ("I(f > 'a')", "f must be a finite number"),
        ("I(x + 'a')", "cannot be computed"),
        ("I(log(x - 2) > 0)", r"log\(x - 2\) must be a finite number"),
        ("log(x, 1)", r"log\(x, 1\) must be a finite number"),
        ("sqrt(x, 2)", r"sqrt\(\) takes x"),
        ("I(ns(x, 2))", "cannot be computed"),
        ("I(x %in% `2019`)", "cannot be computed"),
        ("poly(x, order = 2)", "takes x, degree, raw"),
        ("poly(x, degree = x)", "not columns"),
        ("poly(x, 1e9, raw = TRUE)", "distinct values"),
        ("bs(x, df = 2)", "integer >= 3; got 2"),
        ("ns(x, 4)", r"ns\(x, 4\) needs at least 5 distinct values"),
        ("ns(x, knots = 6)", "strictly between 1 and 6"),
        ("ns(x, Boundary.knots = 3)", "must be 2 numbers"),
        ("I(__import__('os'))", "is not known"),
        ("I(x.real)", "not a column"),
        ("I(x[0])", "cannot be parsed"),
        ("I(x = 2)", "cannot be parsed"),
        ("(" * 5000 + "x", "cannot be parsed"),
        ("", "cannot be parsed"),
    ],
    ids=lambda text: text[:30],
)
def test_invalid_formulas_are_explained(formula, message):
    with pytest.raises(od.TableError, match=message):
        build_design_matrix(formula, METADATA)

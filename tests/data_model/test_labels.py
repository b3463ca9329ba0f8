"""Alignment of per-row and per-cell arguments with a table."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ordinate as od
from ordinate.data.labels import align_argument

FRAME = pd.DataFrame(np.arange(12.0).reshape(4, 3), [1, 2, 3, 4], list("abc"))
INPUT_TABLE = od.as_table(FRAME)
TABLE = INPUT_TABLE.take(np.array([3, 0]), np.array([2, 0]))


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        (FRAME.iloc[::-1, ::-1].rename(index=str), [[11, 9], [2, 0]]),
        (FRAME.to_numpy(), [[11, 9], [2, 0]]),
        (sparse.csr_array(FRAME), [[11, 9], [2, 0]]),
        (pd.Series([5, 6, np.nan, 7], [1, 4, 9, 9]), [[6], [5]]),
        ([1, 2, 3, 4], [[4], [1]]),
        (2, [[2], [2]]),
    ],
)
def test_labelled_arguments_match_by_label_and_arrays_by_input_order(argument, expected):
    assert align_argument("offset", argument, TABLE, INPUT_TABLE).tolist() == expected


def test_scores_keep_their_columns():
    scores = FRAME.set_axis(["x", "y", "z"], axis=1)
    actual = align_argument("start", scores, TABLE, INPUT_TABLE, match_columns=False)
    assert actual.tolist() == [[9, 10, 11], [0, 1, 2]]


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        (object(), "non-numeric object"),
        ([1, 2], r"shape \(2,\)"),
        (np.ones((4, 3, 2)), "shape"),
        (FRAME.drop(columns="c"), "for c"),
        (FRAME.rename(index={2: 1}), "for 1"),
        (FRAME.replace(9, np.nan), "in row 4"),
    ],
)
def test_an_invalid_argument_is_named(argument, message):
    with pytest.raises(od.TableError, match=f"`offset`.*{message}"):
        align_argument("offset", argument, TABLE, INPUT_TABLE)

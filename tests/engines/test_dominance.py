import numpy as np

from ordinate.engines.statistics.dominance import find_dominant_rows

ROWS = np.array([[0.7, *[0.06] * 5], [*[0.05] * 5, 0.75], [0.9, *[0.02] * 5]]).T
COLUMNS = np.array([[1.0, 0.0], [0.3, 0.7], [0.5, 0.5]]).T


def test_the_dominant_row_and_column_of_each_axis_are_found():
    assert find_dominant_rows(ROWS, COLUMNS) == [(1, 5, 0.75, 1), (2, 0, 0.9, None)]
    assert [result.column for result in find_dominant_rows(ROWS)] == [None, None]


def test_no_row_dominates_a_table_of_five_rows():
    assert find_dominant_rows(np.eye(5)) == []

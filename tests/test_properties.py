"""What holds for every method on every table."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from support import METHODS, clean

import ordinate as od

pytestmark = pytest.mark.filterwarnings("ignore::ordinate.OrdinateWarning")
methods = pytest.mark.parametrize("name", METHODS)

SHAPES = st.tuples(st.integers(1, 7), st.integers(1, 7))
EXTREMES = st.sampled_from([0, 0, 0, 1, 1, 0.5, 1e-9, 1e6, 1e15, 1e50])
ANY_CELLS = st.one_of(
    arrays(float, SHAPES, elements=cells, fill=st.nothing())
    for cells in (st.integers(0, 1), st.integers(0, 9), EXTREMES, st.floats())
)


def limit_examples(count):
    return settings(max_examples=count, deadline=None, derandomize=True, database=None)


def is_regular(cells):
    """Return whether `cells` are ordinary counts, which no method may refuse."""
    are_counts = np.isin(cells, range(100)).all()
    if min(cells.shape) < 4 or not are_counts or (cells > 0).mean() < 0.7:
        return False
    return np.linalg.matrix_rank(cells) == min(cells.shape) and not np.array_equal(cells, cells.T)


def make_frame(cells):
    n, m = cells.shape
    return pd.DataFrame(cells, [f"S{i}" for i in range(n)], [f"T{j}" for j in range(m)])


@methods
@given(ANY_CELLS)
@example(clean().to_numpy(float))
@limit_examples(30)
def test_any_table_gives_a_finite_result_or_a_table_error(name, cells):
    try:
        fit = METHODS[name](make_frame(cells))
    except od.TableError:
        assert not is_regular(cells)
        return
    assert np.isfinite(fit.row_scores.to_numpy()).all()
    assert np.isfinite(fit.column_scores.to_numpy()).all()
    assert " nan" not in repr(fit).lower()


@given(ANY_CELLS)
@example(clean().to_numpy(float))
@limit_examples(12)
def test_any_table_gives_a_finite_verdict_or_a_table_error(cells):
    try:
        analysis = od.analyze(make_frame(cells))
    except od.TableError:
        assert not is_regular(cells)
        return
    assert np.isfinite(analysis.gradients["axis1"]).all()
    assert " nan" not in repr(analysis).lower()


@methods
@given(st.integers(0, 10**6), st.sampled_from(["poisson", "bernoulli"]), st.booleans())
@limit_examples(6)
def test_neither_order_nor_storage_changes_a_result(name, seed, family, as_sparse):
    table = od.simulate.coenocline(14, 10, family=family, seed=seed).table.to_frame()
    shuffled = table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    if as_sparse:
        shuffled = od.Table(sparse.csr_array(shuffled.to_numpy()), *shuffled.axes)
    # EM stops within a few thousandths of an SD of its maximum, and rounding decides where.
    tolerance = 5e-3 if name == "unimodal" else 1e-6
    for actual, expected in zip(
        *(METHODS[name](t).scores()[:2] for t in (shuffled, table)), strict=True
    ):
        pd.testing.assert_frame_equal(actual.loc[expected.index], expected, atol=tolerance)

"""New rows, flags, storage and invalid arguments of a calibration."""

from dataclasses import replace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import sparse
from support import bundled

import ordinate as od
from ordinate.methods.calibration import inputs

SPIDER, SITES = bundled("spider"), bundled("spider_env")


@pytest.fixture(scope="module")
def calibration():
    return od.calibrate(SPIDER, SITES[:20], "WaterCon", folds=3)


def test_depth_and_column_order_do_not_matter(calibration):
    rescaled = SPIDER.iloc[:, ::-1].mul(np.geomspace(1e-3, 1e3, 28), axis=0)
    assert_frame_equal(calibration.predict(rescaled), calibration.estimates)


def test_fit_does_not_depend_on_order_or_storage(calibration, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_DENSE_CELLS", 0)
    actual = od.calibrate(SPIDER.iloc[::-1, ::-1], SITES[:20], "WaterCon", folds=3)
    assert_frame_equal(actual.estimates[::-1], calibration.estimates, atol=1e-4)


@pytest.mark.parametrize("convert", [sparse.csr_array, lambda x: da.from_array(x, (10, -1))])
def test_sparse_and_lazy_rows_give_the_same_estimates(calibration, convert):
    table = od.as_table(SPIDER)
    actual = calibration.predict(replace(table, values=convert(table.values)))
    assert_frame_equal(actual, calibration.estimates)


def test_unknown_columns_are_reported_and_missing_ones_are_zero(calibration):
    rows = SPIDER[:3].loc[:, SPIDER[:3].any()]
    actual = calibration.predict(rows.assign(other=rows.sum(axis=1) * [0, 1 / 99, 9]))
    assert_allclose(actual["estimate"], calibration.estimates["estimate"][:3])
    assert_allclose(actual["unknown_proportion"], [0, 0.01, 0.9])
    assert_allclose(actual["nearest_distance"] ** 2, 2 - 2 * np.sqrt([1, 0.99, 0.1]), atol=1e-9)
    assert actual["is_extrapolated"].iloc[2]


def test_row_without_known_columns_has_no_estimate(calibration):
    rows = pd.DataFrame({SPIDER.columns[0]: [0, 0, 1], "other": [5, 0, 0]}, ["a", "b", "c"])
    with pytest.warns(od.OrdinateWarning, match="a and b"):
        actual = calibration.predict(rows)
    assert actual["estimate"].isna().tolist() == [True, True, False]
    assert actual["is_extrapolated"][:2].all()


@pytest.mark.parametrize("method", ["analogues", "kernel", "wa", "unimodal"])
def test_rows_beyond_the_known_range_are_flagged(method):
    truth = od.simulate.coenocline(150, 40, positions="uniform", seed=0)
    x = truth.positions.iloc[:, 0].rename("x")
    flags = od.calibrate(truth.table, x[x < 0.5], "x", method, folds=3).estimates["is_extrapolated"]
    assert flags[x > 0.9].all()
    assert flags[x.between(-1.3, 0.1)].mean() < 0.05


def test_variable_that_cannot_be_predicted_warns():
    values = pd.Series(np.arange(12.0), name="x")
    with pytest.warns(od.OrdinateWarning, match="no better than the mean"):
        od.calibrate(np.tile([[1, 2, 4], [4, 2, 1]], (6, 1)), values // 2, "x", folds=6)


@pytest.mark.filterwarnings("ignore::ordinate.OrdinateWarning")
@pytest.mark.parametrize("cells", [np.eye(5), np.ones((5, 1)), np.ones((5, 3))])
def test_degenerate_tables_give_finite_estimates(cells):
    actual = od.calibrate(od.as_table(cells, as_is=True), pd.Series([1, 1, 1, 2.0], name="x"), "x")
    assert np.isfinite(actual.estimates[["estimate", "lower", "upper"]][:4]).all(axis=None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variable": "pH"}, "`variable` must name one column.*got 'pH'"),
        ({"variable": "text"}, "text must be a finite number"),
        ({"variable": "few"}, "at least 4 rows"),
        ({"variable": "constant"}, "1 distinct value"),
        ({"variable": ("WaterCon", "few")}, "only one end"),
        ({"error": "few"}, "standard deviation >= 0"),
        ({"error": -1}, "`error` must be"),
        ({"groups": "few"}, "is missing in rows"),
        ({"groups": "constant"}, "1 group"),
        ({"method": "mlrc"}, "`method` must be one of"),
    ],
)
def test_invalid_arguments_are_named(arguments, message):
    metadata = SITES.assign(text="a", few=SITES["WaterCon"][:3], constant=1)
    with pytest.raises(od.TableError, match=message):
        od.calibrate(SPIDER, metadata, **{"variable": "WaterCon"} | arguments)


def test_new_rows_without_a_matching_column_are_refused(calibration):
    with pytest.raises(od.TableError, match="transposed"):
        calibration.predict(SPIDER.T)

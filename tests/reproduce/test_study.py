import numpy as np
from numpy.testing import assert_allclose

from ordinate.reproduce import draw_table, published_tables, recompute_tables
from ordinate.reproduce.study import compute_deviations


def test_a_fifth_of_the_published_settings_are_matched_to_their_noise():
    tables = recompute_tables(200, unimodal_draws=0, settings=published_tables().iloc[::5])
    assert compute_deviations(tables).mean() <= 1.8
    assert compute_deviations(tables).max() <= 14


def test_a_draw_shuffles_equally_spaced_peaks_and_curvatures():
    truth = draw_table(published_tables().iloc[8], seed=1)
    curvatures = 1 / (2 * truth.tolerances["axis1"] ** 2)
    assert truth.table.shape == (41, 31)
    assert_allclose(np.sort(curvatures), np.linspace(1, 7, 31))
    assert_allclose(np.sort(truth.peaks), np.linspace(0.5, 1.25, 31))
    assert (
        abs(np.corrcoef([curvatures, truth.peaks, truth.optima["axis1"]]) - np.eye(3)).max() < 0.6
    )


def test_the_unimodal_model_adds_columns_without_changing_the_others():
    spread = published_tables().query("u_lo == -0.6").iloc[[0, -1]]
    tables = recompute_tables(4, unimodal_draws=3, settings=spread)
    assert tables["unimodal"].between(80, 100).all()
    assert tables["unimodal_se"].between(0, 10).all()
    without = recompute_tables(4, unimodal_draws=0, settings=spread)
    assert tables.drop(columns=["unimodal", "unimodal_se"]).equals(without)

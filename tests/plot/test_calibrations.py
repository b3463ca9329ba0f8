"""The figures of a calibration."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import bundled

import ordinate as od
from ordinate.plot import calibrations

SPIDER, SITES = bundled("spider"), bundled("spider_env")


@pytest.fixture(scope="module")
def result():
    return od.calibrate(SPIDER, SITES[:20], "WaterCon", "wa")


def test_held_out_estimates_are_drawn_against_known_values(result):
    points = calibrations.calibration(result).axes[0].lines[-1].get_xydata()
    assert_allclose(points, result.held_out[["known", "estimate"]])


def test_intervals_are_drawn_at_the_depth_of_their_row(result):
    depths = pd.Series(np.arange(28.0), SPIDER.index, name="depth")
    frame = result.predict(SPIDER, 0.8)
    ax = calibrations.estimates(frame, depths[::-1]).axes[0]
    segments = np.array(ax.collections[0].get_segments())
    assert_allclose(segments[:, :, 0], frame[["lower", "upper"]])
    assert_allclose(segments[:, 0, 1], depths)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.yaxis_inverted()) == ("WaterCon", "depth", True)


def test_rows_are_labelled_in_rank_order(result):
    labels = [text.get_text() for text in calibrations.estimates(result).axes[0].get_yticklabels()]
    assert labels == result.estimates["estimate"].sort_values(kind="stable").index.tolist()


def test_other_results_are_refused():
    with pytest.raises(od.TableError, match="Expected a Calibration"):
        calibrations.estimates(SPIDER)

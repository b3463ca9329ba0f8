"""The points and step line of a Shepard plot."""

from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.distance.metrics import METRICS
from ordinate.methods.distance.nmds import NMDSFit
from ordinate.plot.data.sampling import describe_sample, sample_indices
from ordinate.plot.data.scores import check_result_type

_MAX_PAIRS = 20_000


class ShepardData(NamedTuple):
    """`points` are (dissimilarity, distance), and `steps` are (dissimilarity, disparity)."""

    points: Array
    steps: Array
    x_title: str
    remarks: list[str]


def compute_shepard(result: NMDSFit) -> ShepardData:
    """Return the data of `plot.shepard`."""
    check_result_type(result, NMDSFit, "od.nmds")
    pairs = result.shepard()[["dissimilarity", "distance", "disparity"]].to_numpy()
    points = pairs[sample_indices(len(pairs), _MAX_PAIRS), :2]
    is_step = np.diff(pairs[:, 2], prepend=-1) > 0
    is_step[-1] = True
    metric = result.distances.metric
    x_title = f"Observed {METRICS[metric].display_name + ' ' if metric else ''}dissimilarity"
    remark = f"Stress {result.stress:.3f}. The line is the monotone regression."
    remarks = [remark, *describe_sample(len(pairs), "pairs", _MAX_PAIRS)]
    return ShepardData(points, pairs[is_step][:, [0, 2]], x_title, remarks)

"""The warning that distances reflect the rows' totals, such as sequencing depth."""

import numpy as np
from scipy.spatial.distance import pdist

from ordinate.data.distance_matrix import DistanceMatrix
from ordinate.engines.distance.metrics import METRICS
from ordinate.engines.transforms import TRANSFORMS
from ordinate.notes import Note, emit_warning

_SAMPLE_ROWS = 200
_MIN_TOTAL_RATIO = 2
_MIN_R_SQUARED = 0.25


def describe_total_effect(distances: DistanceMatrix) -> list[Note]:
    """Return a warning if the distance of a pair rises with the log ratio of its two totals."""
    table, metric, transform = distances.table, distances.metric, distances.transform
    if table is None or metric is None or not METRICS[metric].uses_totals:
        return []
    if table.statistics.minimum < 0 or (transform and TRANSFORMS[transform].norm):
        return []
    totals = table.margins[0]
    order = np.argsort(totals, kind="stable")[np.count_nonzero(totals == 0) :]
    low, high = totals[order[[0, -1]]]
    if len(order) < 4 or high < _MIN_TOTAL_RATIO * low:
        return []
    sample = order[np.linspace(0, len(order) - 1, min(len(order), _SAMPLE_ROWS)).astype(int)]
    values = distances.take_condensed(sample)
    log_ratios = pdist(np.log(totals[sample, None]))
    correlation = np.corrcoef(values, log_ratios)[0, 1] if np.ptp(values) > 0 else 0
    if correlation < np.sqrt(_MIN_R_SQUARED):
        return []
    uses_magnitudes = metric in ("bray_curtis", "euclidean") and transform != "presence"
    text = (
        f"Row totals range from {low:,.6g} to {high:,.6g}, and their differences account for "
        f"{correlation**2:.0%} of the variance of the {METRICS[metric].display_name} distances. "
        "If totals reflect effort or sequencing depth, rarefy the table"
        + (", or use transform='proportions'." if uses_magnitudes else ".")
    )
    return [emit_warning(Note(text, "row_totals", r_squared=float(correlation**2)))]

"""The metrics: each is a standardization of the table, followed by a kernel."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from ordinate._typing import Array, Chunk
from ordinate.engines.distance.kernels import (
    BrayCurtisKernel,
    EuclideanKernel,
    JaccardKernel,
    Kernel,
)
from ordinate.engines.distance.manhattan import ManhattanKernel
from ordinate.engines.transforms import TRANSFORMS
from ordinate.parallel.chunks import map_cells, scale_columns, scale_rows

type MetricName = Literal[
    "bray_curtis",
    "jaccard",
    "sorensen",
    "hellinger",
    "chord",
    "chi_square",
    "euclidean",
    "aitchison",
    "robust_aitchison",
    "unweighted_unifrac",
    "weighted_unifrac",
    "weighted_normalized_unifrac",
]


class MetricParameters(NamedTuple):
    """What a metric takes from the fitted table, so that new rows are treated alike."""

    column_totals: Array
    pseudocount: float
    branches: Chunk | None  # (n_columns, n_branches): lengths on the path to the root


class Metric(NamedTuple):
    """A distance between two rows.

    `standardize` keeps a sparse table sparse. `uses_totals` is whether multiplying a row by a
    constant, or sampling it more deeply, changes its distances systematically.
    """

    display_name: str
    standardize: Callable[[Chunk, MetricParameters], Chunk]
    make_kernel: Callable[[Chunk], Kernel]
    uses_totals: bool = True


def _keep_cells(values: Chunk, _: MetricParameters) -> Chunk:
    return values


def _apply_row_transform(name: str, values: Chunk, _: MetricParameters) -> Chunk:
    return TRANSFORMS[name].apply(values, None)


def _weight_profiles(values: Chunk, parameters: MetricParameters) -> Chunk:
    totals = parameters.column_totals
    profiles = TRANSFORMS["proportions"].apply(values, None)
    return scale_columns(profiles, np.sqrt(totals.sum() / totals))


def _take_shifted_logs(values: Chunk, parameters: MetricParameters) -> Chunk:
    """log(y + c) - log(c). The constant vanishes when the row is centred."""
    if parameters.pseudocount == 0:
        return map_cells(values, np.log)
    return map_cells(values, lambda cells: np.log1p(cells / parameters.pseudocount))


def _take_robust_log_ratios(values: Chunk, _: MetricParameters) -> Chunk:
    """The log of each non-zero over the geometric mean of its row's non-zeros."""

    def take_logs(chunk: Chunk) -> Chunk:
        return map_cells(chunk, lambda cells: np.log(np.where(cells > 0, cells, 1)))

    means = take_logs(values).sum(axis=1) / map_cells(values, np.sign).sum(axis=1)
    return take_logs(scale_rows(values, np.exp(-means)))


def _weight_branches(values: Chunk, parameters: MetricParameters) -> Chunk:
    """Each branch's length, times the proportion of the row that descends from it."""
    assert parameters.branches is not None
    proportions = sparse.csr_array(TRANSFORMS["proportions"].apply(values, None))
    return sparse.csr_array(proportions @ parameters.branches)


def _select_branches(values: Chunk, parameters: MetricParameters) -> Chunk:
    """The length of each branch from which anything in the row descends."""
    assert parameters.branches is not None
    is_used = map_cells(_weight_branches(values, parameters), np.sign)
    return scale_columns(is_used, sparse.csr_array(parameters.branches).max(axis=0).toarray())


_take_presence = partial(_apply_row_transform, "presence")

METRICS = {
    "bray_curtis": Metric("Bray-Curtis", _keep_cells, BrayCurtisKernel),
    "jaccard": Metric("Jaccard", _take_presence, JaccardKernel),
    "sorensen": Metric("Sørensen", _take_presence, BrayCurtisKernel),
    "hellinger": Metric(
        "Hellinger", partial(_apply_row_transform, "hellinger"), EuclideanKernel, uses_totals=False
    ),
    "chord": Metric(
        "chord", partial(_apply_row_transform, "chord"), EuclideanKernel, uses_totals=False
    ),
    "chi_square": Metric("chi-square", _weight_profiles, EuclideanKernel, uses_totals=False),
    "euclidean": Metric("Euclidean", _keep_cells, EuclideanKernel),
    "aitchison": Metric(
        "Aitchison", _take_shifted_logs, partial(EuclideanKernel, centre_rows=True)
    ),
    "robust_aitchison": Metric("robust Aitchison", _take_robust_log_ratios, EuclideanKernel),
    "unweighted_unifrac": Metric("unweighted UniFrac", _select_branches, JaccardKernel),
    "weighted_unifrac": Metric(
        "weighted UniFrac", _weight_branches, ManhattanKernel, uses_totals=False
    ),
    "weighted_normalized_unifrac": Metric(
        "normalized weighted UniFrac", _weight_branches, BrayCurtisKernel, uses_totals=False
    ),
}

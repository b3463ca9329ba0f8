"""Cycles, clusters, and the held-out gain of each gradient."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.analysis import Analysis
from ordinate.diagnosis import Diagnosis
from ordinate.engines.statistics.smoothing import compute_circular_trend
from ordinate.exceptions import TableError
from ordinate.parallel.chunks import take_rows, to_dense
from ordinate.plot.data.sampling import describe_sample, sample_indices
from ordinate.plot.data.scores import PlotScores, check_result_type, get_plot_scores

_MAX_ROWS, _MAX_CANDIDATES = 2_000, 2_000
_CYCLE_COLUMN_COUNT, _MAX_CLUSTER_COLUMNS = 5, 18


class StructureData(NamedTuple):
    """The rows' angles or cluster `labels`, and the `profiles` of the most typical columns.

    `profiles` has mean proportions, by angle or by cluster, with a column for each name.
    """

    scores: PlotScores
    labels: pd.Series
    profiles: pd.DataFrame
    remarks: list[str]


def compute_cycle(analysis: Analysis) -> StructureData:
    """Return the data of `plot.cycle`."""
    check_result_type(analysis, Analysis, "od.analyze")
    if analysis.angles is None:
        raise TableError(f"`analysis` has no cycle; its structure is {analysis.structure!r}.")
    scores, angles = get_plot_scores(analysis), analysis.angles.rename("Angle (°)")
    proportions, remarks = _sample_proportions(scores)
    grid, curves = compute_circular_trend(
        angles[proportions.index].to_numpy(), proportions.to_numpy()
    )
    sectors = curves.argmax(axis=0) * _CYCLE_COLUMN_COUNT // len(grid)
    selected = _select_typical(np.sqrt(curves).std(axis=0), sectors, 1)
    names = scores.get_column_names(proportions.columns[selected])
    return StructureData(scores, angles, pd.DataFrame(curves[:, selected], grid, names), remarks)


def compute_clusters(analysis: Analysis) -> StructureData:
    """Return the data of `plot.clusters`."""
    check_result_type(analysis, Analysis, "od.analyze")
    if analysis.clusters is None:
        raise TableError(f"`analysis` has no clusters; its structure is {analysis.structure!r}.")
    scores, labels = (
        get_plot_scores(analysis),
        analysis.clusters.astype("category").rename("Cluster"),
    )
    proportions, remarks = _sample_proportions(scores)
    means = proportions.groupby(labels[proportions.index]).mean()
    roots = np.sort(np.sqrt(means.to_numpy()), axis=0)
    count = max(_MAX_CLUSTER_COLUMNS // len(means), 1)
    selected = _select_typical(roots[-1] - roots[-2:][0], means.to_numpy().argmax(axis=0), count)
    names = scores.get_column_names(means.columns[selected])
    return StructureData(scores, labels, means.iloc[:, selected].set_axis(names, axis=1), remarks)


def get_gains(result: Analysis | Diagnosis) -> pd.DataFrame:
    """Return the steps of the search that have a held-out gain."""
    diagnosis = result.diagnosis if isinstance(result, Analysis) else result
    check_result_type(diagnosis, Diagnosis, "od.analyze or od.diagnose")
    return diagnosis.steps.dropna(subset="gain")


def _sample_proportions(scores: PlotScores) -> tuple[pd.DataFrame, list[str]]:
    table = scores.get_table()
    rows = sample_indices(table.shape[0], _MAX_ROWS)
    columns = np.argsort(-table.sizes[1], kind="stable")[:_MAX_CANDIDATES]
    values = to_dense(take_rows(table.values, rows)[:, columns]) / table.sizes[0][rows, None]
    remarks = describe_sample(table.shape[0], scores.nouns.rows, _MAX_ROWS)
    return pd.DataFrame(values, table.rows[rows], table.columns[columns]), remarks


def _select_typical(contrasts: Array, groups: Array, count: int) -> Array:
    """Return the indices of the `count` largest `contrasts` of each of `groups`, in group order."""
    order = np.lexsort((-contrasts, groups))
    return order[pd.Series(groups[order]).groupby(groups[order]).cumcount().to_numpy() < count]

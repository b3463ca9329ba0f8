"""Non-metric multidimensional scaling."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from ordinate._formatting import format_count
from ordinate._typing import Array
from ordinate._validation import check_integer
from ordinate.data.distance_matrix import DistanceMatrix, DistancesLike
from ordinate.engines.distance.metrics import MetricName
from ordinate.engines.distance.nmds import (
    Configuration,
    choose_start_count,
    project_points,
    rotate_to_principal_axes,
    search_configurations,
)
from ordinate.engines.distance.stress import Stress, compute_dense_ranks
from ordinate.engines.transforms import CountTransformName
from ordinate.exceptions import TableError
from ordinate.methods.distance.distances import check_row_count, resolve_distances
from ordinate.methods.distance.result import (
    DistanceOrdination,
    TableDistanceOrdination,
    describe_distances,
)
from ordinate.notes import Note, emit_warning
from ordinate.results.axes import compute_axis_signs
from ordinate.results.calls import record_call

MAX_ROWS = 5_000
_BYTES_PER_PAIR = 200
_ZERO_STRESS = 1e-3
_MIN_RANKS_PER_COORDINATE = 5
_POOR_STRESS = 0.2  # Clarke (1993)
_COLLAPSE_RATIO = 0.05  # of a pair's distance to its dissimilarity, which have the same scale
_MAX_COLLAPSED_PROPORTION = 0.1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NMDSFit(DistanceOrdination):
    """The result of `nmds`, on principal axes, at the root mean square of the dissimilarities.

    Attributes
    ----------
    distances : DistanceMatrix
        The dissimilarities.
    stress : float
        Kruskal's first stress, from 0 to 1.
    starts : int
        The number of starting configurations.
    converged : bool
        Whether the best run ended before `max_iterations`.
    """

    method = "nmds"

    stress: float
    starts: int
    converged: bool

    def shepard(self) -> pd.DataFrame:
        """Return the `dissimilarity`, `distance` and `disparity` of each pair, in ascending order.

        The disparities are the monotone regression of the distances on the dissimilarities. The
        index is the pair's index in `distances.condensed`.
        """
        return self._shepard.copy()

    def summary(self) -> str:
        axes = format_count(self.points.shape[1], "axis", "axes")
        return (
            f"Non-metric multidimensional scaling of {describe_distances(self.distances)}\n"
            f"Stress {self.stress:.4f} on {axes}, the best of {format_count(self.starts, 'start')}"
        )

    @cached_property
    def _shepard(self) -> pd.DataFrame:
        dissimilarities = self.distances.condensed
        fit = Stress(compute_dense_ranks(dissimilarities)).fit_monotone(self.points)
        columns = {"distance": fit.distances, "disparity": fit.disparities}
        return pd.DataFrame({"dissimilarity": dissimilarities[fit.pairs], **columns}, fit.pairs)

    def _project_distances(self, distances: Array) -> Array:
        ranks = compute_dense_ranks(self._shepard["dissimilarity"].to_numpy())
        curve = self._shepard.groupby(ranks).mean()
        x, y = (np.append(0, curve[name]) for name in ("dissimilarity", "disparity"))
        # The largest dissimilarity is often a ceiling, which bounds the distance from below only.
        is_censored = distances >= x[-1] * (1 - 1e-12)
        lower_bound = self._shepard["disparity"][ranks == ranks.max()].min()
        targets = np.where(is_censored, lower_bound, np.interp(distances, x, y))
        return project_points(self.points, targets, is_censored)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TableNMDSFit(NMDSFit, TableDistanceOrdination):
    """An `NMDSFit` whose table is known, with `column_scores` and `transform`."""


@record_call
def nmds(
    data: DistancesLike,
    n_axes: int = 2,
    metric: MetricName | None = None,
    transform: CountTransformName | None = None,
    *,
    starts: int | None = None,
    max_iterations: int = 500,
    seed: int = 0,
    max_rows: int = MAX_ROWS,
) -> NMDSFit:
    """Find positions whose distances best keep the rank order of the dissimilarities.

    This minimizes the same stress as vegan's `metaMDS(autotransform = FALSE)`. Tied
    dissimilarities need not have equal distances. The result does not depend on the row order.

    Parameters
    ----------
    data : table-like, DistanceMatrix, skbio.DistanceMatrix or square DataFrame
    n_axes : int, default 2
        The number of axes. Unlike in PCoA, every axis depends on it.
    metric, transform : str, optional
        For a table, as in `compute_distances`. By default, Bray-Curtis distances of the cells.
    starts : int, optional
        The number of starting configurations. By default 40 up to 130 rows, falling to 5.
    max_iterations : int, default 500
        The limit for one run of the optimizer.
    seed : int, default 0
        The seed of the random starts.
    max_rows : int, default 5,000
        More rows are refused before any work is done.

    Returns
    -------
    NMDSFit
        With `row_scores`, `stress`, `shepard` and `project`. If the table is known, also
        `column_scores` and `transform`. A degenerate or poor solution has a warning.

    Raises
    ------
    TableError
        If an argument is invalid, all distances are equal, or there are fewer than `n_axes` + 2
        rows or more than `max_rows`.
    """
    counts = {"n_axes": n_axes, "max_iterations": max_iterations, "max_rows": max_rows}
    for name, value in (counts | {"starts": 1 if starts is None else starts}).items():
        check_integer(name, value)
    check_integer("seed", seed, 0)
    remedy = "raise max_rows=; pcoa needs far less"
    for row_count in getattr(data, "shape", ())[:1]:  # before the distances are computed
        check_row_count(row_count, "NMDS", max_rows, _BYTES_PER_PAIR, remedy)
    distances = resolve_distances(data, metric, transform)
    check_row_count(len(distances.rows), "NMDS", max_rows, _BYTES_PER_PAIR, remedy)
    if len(distances.rows) < n_axes + 2:
        raise TableError(
            f"n_axes={n_axes} needs at least {n_axes + 2} rows; got {len(distances.rows)}. "
            "Use fewer axes, or pcoa."
        )
    order, ranks = _rank_in_canonical_order(distances)
    starts = starts or choose_start_count(len(order))
    best = search_configurations(ranks, n_axes, starts, max_iterations, seed)
    points = rotate_to_principal_axes(best.points)[np.argsort(order)]
    points *= np.linalg.norm(distances.condensed) / np.linalg.norm(pdist(points))
    points *= compute_axis_signs(points, distances.rows)
    best = best._replace(points=points)
    notes = _describe_solution(best, distances, ranks.max() + 1, max_iterations)
    fields: dict[str, Any] = {
        "notes": (*distances.notes, *map(emit_warning, notes)),
        "distances": distances,
        "points": points,
        "stress": best.stress,
        "starts": starts,
        "converged": best.converged,
    }
    table = distances.table
    return NMDSFit(**fields) if table is None else TableNMDSFit(table=table, **fields)


def _rank_in_canonical_order(distances: DistanceMatrix) -> tuple[Array, Array]:
    """Sort rows by exact sums of their ranks, then by label; return the order and the ranks."""
    ranks = compute_dense_ranks(distances.condensed)
    if not ranks.any():
        raise TableError(
            f"All distances are {distances.condensed[0]:g}, so there is no order for NMDS to keep."
        )
    square, labels = squareform(ranks), np.asarray(distances.rows.map(str), str)
    order = np.lexsort([labels, (square**2).sum(axis=1), square.sum(axis=1)])
    return order, squareform(square[np.ix_(order, order)], checks=False)


def _describe_solution(
    solution: Configuration, distances: DistanceMatrix, rank_count: int, max_iterations: int
) -> list[Note]:
    fitted, observed, notes = pdist(solution.points), distances.condensed, []
    collapsed = float(np.mean(fitted < _COLLAPSE_RATIO * observed))
    is_exact = np.linalg.norm(fitted - observed) < _COLLAPSE_RATIO * np.linalg.norm(observed)
    has_few_ranks = rank_count < _MIN_RANKS_PER_COORDINATE * solution.points.size
    if collapsed > _MAX_COLLAPSED_PROPORTION:
        text = (
            f"The solution is degenerate: {collapsed:.0%} of the pairs of rows have collapsed onto "
            "one another, although they differ. An outlier or well-separated groups cause this. "
            "Analyse the groups separately, or use pcoa."
        )
        notes.append(Note(text, "degenerate", collapsed=collapsed))
    elif solution.stress < _ZERO_STRESS and has_few_ranks and not is_exact:
        text = (
            f"The stress is nearly 0 ({solution.stress:.1g}), so the solution may be degenerate: "
            "the ranks are too few to fix the positions. Use fewer axes, or pcoa."
        )
        notes.append(Note(text, "degenerate", collapsed=collapsed))
    if solution.stress > _POOR_STRESS:
        text = (
            f"The stress is {solution.stress:.3f}. Above {_POOR_STRESS}, the positions of single "
            "rows are unreliable. Try a larger n_axes=."
        )
        notes.append(Note(text, "high_stress"))
    if not solution.converged:
        text = f"The stress was still falling after max_iterations={max_iterations}. Raise it."
        notes.append(Note(text, "not_converged"))
    return notes

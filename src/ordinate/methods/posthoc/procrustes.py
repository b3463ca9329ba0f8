"""Rotate one ordination onto another, and test their correlation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array
from ordinate.data import join_metadata
from ordinate.data.labels import check_comparable
from ordinate.engines.statistics.permutations import make_identity_permutation
from ordinate.exceptions import TableError
from ordinate.methods.permutation_options import (
    PermutationOptions,
    Permutations,
    RowVariable,
    describe_enumeration,
)
from ordinate.methods.posthoc.row_scores import select_scores
from ordinate.results.axes import make_axis_frame, make_axis_names, make_axis_series
from ordinate.results.base import Result
from ordinate.results.calls import record_call
from ordinate.results.ordination import RowScoresLike


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Procrustes(Result):
    """The result of `procrustes`.

    `target` and `rotated` are both centred, and superimposed. In the target's own
    coordinates, the other ordination is `scale * scores @ rotation + translation`.
    """

    target: pd.DataFrame
    rotated: pd.DataFrame
    rotation: pd.DataFrame
    scale: float
    translation: pd.Series
    correlation: float
    p_value: float
    permutations: int

    @property
    def residuals(self) -> pd.Series:
        """The distance between each row's target and rotated scores."""
        return (((self.target - self.rotated) ** 2).sum(axis=1) ** 0.5).rename("residual")

    @property
    def sum_of_squares(self) -> float:
        """The sum of the squared `residuals`."""
        return float((self.residuals**2).sum())

    def summary(self) -> str:
        n, axes = len(self.target), format_count(self.target.shape[1], "axis", "axes")
        test = f", p = {self.p_value:.4g} from {format_count(self.permutations, 'permutation')}"
        return (
            f"Procrustes rotation of {format_count(n, 'row')} on {axes}\n"
            f"Correlation {self.correlation:.4f}{test if self.permutations else ''}\n"
            f"Sum of squares {self.sum_of_squares:.4g}, scale {self.scale:.4g}\n"
            f"Worst matched rows: {format_list(self.residuals.nlargest(3).index)}"
        )


@record_call
def procrustes(
    target: RowScoresLike,
    other: RowScoresLike,
    *,
    n_axes: int | None = None,
    scaling: str | None = None,
    scale: bool = True,
    symmetric: bool = False,
    metadata: pd.DataFrame | None = None,
    permutations: Permutations = 999,
    blocks: RowVariable = None,
    groups: RowVariable = None,
    series: RowVariable = None,
    seed: int = 0,
) -> Procrustes:
    """Rotate, reflect and scale `other` onto `target`, as vegan's `procrustes` and `protest` do.

    Parameters
    ----------
    target, other : Ordination, Analysis, or DataFrame of shape (n_rows, n_axes)
        Rows are matched by id, and have equal weights.
    n_axes : int, optional
        The number of axes to use. By default two of a fit, and all of anything else.
    scaling : str, optional
        One of the fit's `scalings`; by default the first.
    scale : bool, default True
        Whether to scale `other`, besides rotating it.
    symmetric : bool, default False
        Whether to normalize both first, so that `sum_of_squares` is symmetric in them.
    metadata : DataFrame, optional
        The columns that `blocks`, `groups` and `series` name. By default, the target's own.
    permutations, blocks, groups, series, seed
        The permutation scheme, as for a fit's `anova`. By default 999 free permutations. Only
        `groups` of equal size are exchanged, with their rows paired in the order of their ids.

    Returns
    -------
    Procrustes
        With `correlation`, `p_value`, `rotated`, `residuals` and `sum_of_squares`.

    Raises
    ------
    TableError
        If an argument is invalid, fewer than 3 row ids match, or all scores of one are equal.
    """
    first, _, table, _ = select_scores(target, "target", n_axes, scaling)
    second = select_scores(other, "other", n_axes, scaling).scores
    check_comparable({"the target": first.index, "the other": second.index})
    ids, other_ids = first.index.map(str), second.index.map(str)
    other_indices = other_ids.get_indexer(ids)
    shared = other_indices >= 0
    if shared.sum() < 3:
        raise TableError(
            f"The ordinations share {format_count(shared.sum(), 'row id')}, and need at least 3. "
            f"`target` has {format_list(ids, 3)} and `other` {format_list(other_ids, 3)}. "
            "Give both the same ids."
        )
    notes = []
    if len(unmatched := ids.symmetric_difference(other_ids)):
        notes.append(f"Left out rows that only one ordination has: {format_list(unmatched)}.")
    axis_count = max(first.shape[1], second.shape[1])
    if first.shape[1] != second.shape[1]:
        notes.append("The ordination with fewer axes is taken to be 0 on the rest.")
    x, x_mean = _centre_scores(first.to_numpy()[shared], axis_count, symmetric)
    y, y_mean = _centre_scores(second.to_numpy()[other_indices[shared]], axis_count, symmetric)

    def compute_correlations(indices: Array) -> Array:
        traces = np.linalg.svdvals(x.T @ y.take(indices, axis=0)).sum(axis=1)
        return np.asarray(traces / np.linalg.norm(x) / np.linalg.norm(y))

    u, singular, vt = np.linalg.svd(y.T @ x)
    rotation, factor = u @ vt, float(singular.sum() / (y**2).sum()) if scale else 1.0
    labels = first.index[shared]
    order = np.asarray(ids[shared].argsort())
    frame = pd.DataFrame(index=labels)
    if any(isinstance(option, str) for option in (blocks, groups, series)):
        frame = join_metadata(table, metadata)[0][shared]
    options = PermutationOptions(permutations, blocks, groups, series, seed)
    scheme = options.make_scheme(frame, order).stratify_by_size()
    (p_value,) = scheme.compute_p_values([compute_correlations], 8 * len(x) + x.size)
    if scheme.size and np.isnan(p_value):
        raise TableError(
            "No permutation that `blocks`, `groups` and `series` allow changes the correlation. "
            "Only groups of equal size are exchanged; if none are equal, compare the group means."
        )
    return Procrustes(
        target=make_axis_frame(x, labels),
        rotated=make_axis_frame(factor * y @ rotation, labels),
        rotation=make_axis_frame(rotation, pd.Index(make_axis_names(axis_count))),
        scale=factor,
        translation=make_axis_series(x_mean - factor * y_mean @ rotation, "translation"),
        correlation=float(compute_correlations(make_identity_permutation(len(x)))[0]),
        p_value=p_value,
        permutations=scheme.size,
        notes=(*notes, *describe_enumeration(scheme)),
    )


def _centre_scores(scores: Array, axis_count: int, unit_size: bool) -> tuple[Array, Array]:
    """Return the centred scores, padded to `axis_count`, and the subtracted means."""
    if not np.ptp(scores, axis=0).any():
        raise TableError("All rows of one ordination lie at one point. Give scores that vary.")
    scores = np.pad(scores, [(0, 0), (0, axis_count - scores.shape[1])])
    centred = scores - scores.mean(axis=0)
    if unit_size:
        return centred / np.linalg.norm(centred), np.zeros(axis_count)
    return centred, scores.mean(axis=0)

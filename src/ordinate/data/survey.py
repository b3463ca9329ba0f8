"""The weighted records from which a table was summed, with their clusters and strata."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ordinate._typing import Array


@dataclass(frozen=True, eq=False)
class SurveyRecords:
    """One record for each individual. Clusters are drawn independently within their strata.

    Attributes
    ----------
    rows, columns : ndarray of shape (n_records,)
        The indices of each record's cell.
    weights : ndarray of shape (n_records,)
    clusters : ndarray of shape (n_records,)
        The index of each record's cluster. Without clustering, each record is a cluster.
    strata : ndarray of shape (n_clusters,)
        The index of the stratum of every cluster in the survey, even one with no record here.
    survey_id : str
        Equal for the layers and subtables of one survey, which share its clusters.
    """

    rows: Array
    columns: Array
    weights: Array
    clusters: Array
    strata: Array
    survey_id: str

    @property
    def is_simple(self) -> bool:
        """Whether the weights are equal, with no strata and no clusters."""
        return not (np.ptp(self.weights) or self.strata.any() or self.is_clustered)

    @property
    def is_clustered(self) -> bool:
        return bool(np.bincount(self.clusters).max() > 1)

    def select(self, mask: Array) -> Self:
        """Return the records where `mask` is True."""
        names = ("rows", "columns", "weights", "clusters")
        return replace(self, **{name: getattr(self, name)[mask] for name in names})

    def reindex(self, rows: Array, columns: Array) -> Self:
        """Move each row and column to the index that these arrays give it; -1 drops it."""
        moved = replace(self, rows=rows[self.rows], columns=columns[self.columns])
        return moved.select((moved.rows >= 0) & (moved.columns >= 0))

    def transpose(self) -> Self:
        return replace(self, rows=self.columns, columns=self.rows)

    def sum_by_cluster(self, groups: Array, group_count: int) -> sparse.csr_array:
        """Return the total weight in each cluster and group, given the group of each record."""
        shape = len(self.strata), group_count
        return sparse.csr_array((self.weights, (self.clusters, groups)), shape)

    def compute_effective_size(self) -> float:
        """Return Kish's sum(w)^2 / sum(w^2), reduced by any design effect of the clusters."""
        if not len(self.weights):
            return 0.0
        kish = float(self.weights.sum() ** 2 / (self.weights**2).sum())
        if not self.is_clustered:
            return kish
        indices = np.arange(len(self.weights))
        unclustered = replace(self, clusters=indices, strata=0 * indices)
        reference = unclustered.compute_null_inertia()
        return kish / max(self.compute_null_inertia() / reference, 1) if reference > 1e-12 else kish

    def compute_null_inertia(self) -> float:
        """Return the mean of the total inertia under independence (Rao and Scott 1984).

        It is df / n for n independent individuals of equal weight.
        """
        total = self.weights.sum()

        def sum_relative_variances(groups: Array) -> float:
            indices = np.unique(groups, return_inverse=True)[1]
            totals = self.sum_by_cluster(indices, int(indices.max()) + 1)
            deviations, means = centre_by_stratum(totals, self.strata)
            variances = deviations.power(2).sum(axis=0) - means.power(2).sum(axis=0)
            return float((variances / totals.sum(axis=0)).sum() / total)

        cells = self.rows * (self.columns.max() + 1) + self.columns
        groupings = cells, self.rows, self.columns, 0 * cells
        return float(np.dot((1, -1, -1, 1), [*map(sum_relative_variances, groupings)]))


def centre_by_stratum(
    totals: sparse.csr_array, strata: Array
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return Z and S such that Z'Z - S'S is the covariance of the column sums of `totals`.

    `totals` has a row for each cluster. With one stratum S has no rows: it would only remove the
    variation of the grand total, on which no measure of association depends.
    """
    sizes = np.bincount(strata)
    degrees_of_freedom = np.maximum(sizes - 1, 1)
    scaled = sparse.diags_array(np.sqrt(sizes / degrees_of_freedom)[strata]) @ totals
    indicator = sparse.csr_array(
        (degrees_of_freedom[strata] ** -0.5, (strata, np.arange(len(strata))))
    )
    means = indicator[: len(sizes) if len(sizes) > 1 else 0] @ totals
    return sparse.csr_array(scaled), sparse.csr_array(means)

"""Variances of regression coefficients where the rows come in independent groups."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ordinate._typing import Array


class GroupSums(NamedTuple):
    """Sums within each of G groups, for m regressions with residuals r and weights w.

    A row's influence c on a coefficient is the inverse information times its design.
    """

    residuals: Array  # of r: (G, m)
    design: Array  # of w * design, whose first column is 1: (G, m, p)
    scores: Array  # of r * c: (G, m, k)
    information: Array  # of w * c^2: (G, m, k)


def sum_groups(values: Array, groups: Array, group_count: int) -> Array:
    """Return the sums of the rows of `values` in each group."""
    n = len(groups)
    indicator = sparse.csc_array((np.ones(n), groups, np.arange(n + 1)), (group_count, n))
    return np.asarray(indicator @ values.reshape(n, -1)).reshape(group_count, *values.shape[1:])


def count_between_df(design: Array, groups: Array) -> int:
    """Return the degrees of freedom among groups that an intercept and `design` leave.

    `design` has full rank, and columns of SD 1.
    """
    sizes = np.bincount(groups)
    if not design.size:
        return len(sizes) - 1
    within = design - (sum_groups(design, groups, len(sizes)) / sizes[:, None])[groups]
    between_count = design.shape[1] - np.linalg.matrix_rank(within, tol=1e-7 * len(groups) ** 0.5)
    return int(len(sizes) - 1 - between_count)


def compute_grouped_variances(
    sums: GroupSums, covariance: Array, tested: Array
) -> tuple[Array, Array]:
    """Return the variances (m, k) of the `tested` coefficients, and their degrees of freedom.

    `covariance` (m, p, p) is the inverse information. An estimate's error has two parts. That from
    contrasts within groups has a cluster-robust variance. That from the groups' means has the
    larger of a cluster-robust variance and that of a random intercept. The latter is pooled, so
    that a treatment in which a column is absent does not count as precise.
    """
    weights = sums.design[..., 0] + 1e-12
    projected = np.einsum("gjp,jpq->gjq", sums.design, covariance, optimize=True)
    mean_influence = projected[..., tested] / weights[..., None]
    pooled, separate, between_df = _estimate_sum_variances(sums, projected)
    between = np.maximum(
        *(np.einsum("gj,gjk->jk", x, mean_influence**2) for x in (pooled, separate))
    )

    information = np.maximum(sums.information - weights[..., None] * mean_influence**2, 0) + 1e-300
    leverage = np.minimum(information / information.sum(axis=0), 0.99)
    scores = sums.scores - mean_influence * sums.residuals[..., None]
    scores -= leverage * scores.sum(axis=0)  # the error from between groups is in all residuals
    within = (scores**2 / (1 - leverage)).sum(axis=0)
    within_df = np.maximum(1 / (leverage**2).sum(axis=0) - 1, 1)
    total = between + within + 1e-300
    return total, 1 / (
        (between / total) ** 2 / between_df[:, None] + (within / total) ** 2 / within_df + 1e-12
    )


def _estimate_sum_variances(sums: GroupSums, projected: Array) -> tuple[Array, Array, Array]:
    """Return the variance of each group's sum of errors, as W + tau^2 W^2 and from the group
    alone, and the degrees of freedom.

    The sums of residuals have covariance M + tau^2 M M, with M = diag(W) - S covariance S'.
    """
    weights, squares = sums.design[..., 0] + 1e-12, sums.residuals**2
    fitted = np.vecdot(projected, sums.design)
    gram = np.einsum("gjp,gjq->jpq", sums.design, sums.design, optimize=True)
    first = np.maximum(weights - fitted, 1e-9 * weights)  # the diagonals of M and M M
    second = np.vecdot(np.einsum("gjp,jpq->gjq", projected, gram, optimize=True), projected)
    second = np.maximum(second + weights * (weights - 2 * fitted), first**2)
    tau_squared = np.maximum((squares - first).sum(axis=0) / second.sum(axis=0), 0)
    pooled = weights + tau_squared * weights**2
    df = pooled.sum(axis=0) ** 2 / (pooled**2).sum(axis=0) * (first / weights).mean(axis=0)
    separate = squares * pooled / (first + tau_squared * second)
    # A negative estimate of tau^2 scales the variances down, as in an analysis of variance.
    pooled *= np.minimum(squares.sum(axis=0) / first.sum(axis=0), 1)
    return pooled, separate, np.maximum(df, 1)

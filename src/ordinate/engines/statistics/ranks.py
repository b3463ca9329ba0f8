"""Ranks that are stable under rounding error."""

import numpy as np

from ordinate._typing import Array

_TIE_TOLERANCE = 1e-9


def compute_ranks(values: Array) -> Array:
    """Rank each column from 1. Values that differ only by rounding error share their mean rank."""
    columns = values.reshape(len(values), -1)
    ranks = np.empty(columns.shape)
    for index, column in enumerate(columns.T):
        order = column.argsort()
        ordered = column[order]
        distinct = np.diff(ordered) > _TIE_TOLERANCE * np.minimum(abs(ordered[1:]), np.ptp(ordered))
        group = np.append(0, distinct.cumsum())
        sizes = np.bincount(group)
        ranks[order, index] = (sizes.cumsum() - (sizes - 1) / 2)[group]
    return ranks.reshape(values.shape)


def compute_spearman(first: Array, second: Array) -> float:
    """Return Spearman's rho, or 0 if either argument is constant."""
    ranks = compute_ranks(np.column_stack([first, second])) - (len(first) + 1) / 2
    scale = np.sqrt((ranks**2).sum(axis=0).prod())
    return float(np.clip(ranks.prod(axis=1).sum() / scale, -1, 1)) if scale else 0.0

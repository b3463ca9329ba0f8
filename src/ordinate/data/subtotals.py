"""Find the columns that are sums of other columns, also when several hide each other."""

from collections.abc import Iterator
from contextlib import suppress
from math import lgamma, log

import numpy as np

from ordinate._typing import Array

POSSIBLE, CERTAIN = 1, 2
MAX_COLUMNS = 1000
PERCENT_ROUNDING = 3
_MAX_CANDIDATES = 40  # the largest columns
_MIN_LOG_ODDS = {POSSIBLE: log(1e4), CERTAIN: log(1e6)}
_MAX_DECIMALS = 4


def find_subtotals(values: Array) -> Array:
    """Return 0, POSSIBLE or CERTAIN for each column of `values`, which is (n_rows, n_columns).

    A column is marked if it is the sum of some others, or a sample size beside percentages.
    """
    marks = np.zeros(values.shape[1], int)
    if len(values) < 4 or not 4 <= values.shape[1] <= MAX_COLUMNS or values.min() < 0:
        return marks
    resolution = _find_resolution(values)
    # Smallest first, so that a total is explained by species and not by subtotals.
    for column in np.argsort(values.sum(axis=0))[-_MAX_CANDIDATES:]:
        log_odds = _compute_log_odds(values, column, marks == 0, resolution[column])
        marks[column] = sum(log_odds > threshold for threshold in _MIN_LOG_ODDS.values())
    is_size = (marks == 0) & (values.max(axis=0) > 100 + PERCENT_ROUNDING)
    percentages = values[:, (marks == 0) & ~is_size]
    are_percentages = abs(percentages.sum(axis=1) - 100).max() <= PERCENT_ROUNDING
    if are_percentages and (percentages % 1).any():
        marks[is_size & (values.min(axis=0) >= 20) & (np.median(values, axis=0) > 100)] = CERTAIN
    return marks


def _find_resolution(values: Array) -> Array:
    """Return the last decimal place of each column: 1 for integers, 0.01 for 12.34."""
    resolution = np.full(values.shape[1], 10.0**-_MAX_DECIMALS)
    for decimals in reversed(range(_MAX_DECIMALS)):
        resolution[(abs(values - values.round(decimals)) < 1e-9).all(axis=0)] = 10.0**-decimals
    return resolution


def _compute_log_odds(values: Array, column: int, is_available: Array, resolution: float) -> float:
    """Return the log odds against `column` being a sum of available columns by chance, or 0."""
    target = values[:, column]
    rounding = 0 if resolution == 1 else resolution
    is_eligible = is_available & (values <= target[:, None] + rounding).all(axis=0)
    is_eligible &= (values != target[:, None]).any(axis=0) & values.any(axis=0)
    eligible = values[:, is_eligible]
    count = eligible.shape[1]
    if count < 2 or (eligible.sum(axis=1) < target - rounding * (count + 1)).any():
        return 0
    for parts in _propose_parts(eligible, target, rounding):
        size = parts.shape[1]
        tolerance = rounding * np.sqrt(size) + 1e-9
        if size < 2 or abs(parts.sum(axis=1) - target).max() > tolerance:
            continue
        if np.linalg.matrix_rank(parts, rtol=0.01 if rounding else None) < 2:
            continue  # proportional columns, as in a table with no association
        # A sum of about k units hits a given value by chance about once in k + 1 times.
        distinct_sums = np.unique(target[np.count_nonzero(parts, axis=1) > 1])
        log_odds = np.log1p(distinct_sums / max(resolution, 2 * tolerance)).sum()
        log_subsets = lgamma(count + 1) - lgamma(size + 1) - lgamma(count - size + 1)
        return float(log_odds - log_subsets - log(values.shape[1]))
    return 0


def _propose_parts(eligible: Array, target: Array, rounding: float) -> Iterator[Array]:
    """Yield adjacent columns with the right grand total, and then a least-squares choice."""
    cumulative = np.concatenate([[0], eligible.sum(axis=0).cumsum()])
    stops = np.searchsorted(cumulative, cumulative + target.sum() - 2 * rounding * len(target))
    for start, stop in enumerate(stops[stops < len(cumulative)]):
        if cumulative[stop] - cumulative[start] <= target.sum() + 2 * rounding * len(target):
            yield eligible[:, start:stop]
    from scipy.optimize import nnls

    with suppress(RuntimeError):  # the iteration limit
        yield eligible[:, nnls(eligible, target)[0] > 0.5]

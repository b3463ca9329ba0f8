"""Find the variables among a table's counts, by their names, units and values."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.data.input_checks import find_summary_names
from ordinate.data.subtotals import find_subtotals
from ordinate.io.parsing.variable_names import (
    NameEvidence,
    classify_names,
    find_abundance_unit,
    get_unit,
)

# The fewest rows in which a species is unlikely to show each pattern by chance.
_MIN_ROWS_SERIAL = 6
_MIN_ROWS_SHUFFLED_OR_SPACED = 10
_MIN_ROWS_INCREASING = 15
_MIN_ROWS_WITH_NAME = 5
_MIN_COORDINATE = 1e5
_TAXON_NAME = re.compile(r"[A-Z][a-z]{4,}([ .-][a-z.]+)*")
_PERCENT_TOLERANCE = 1
_MAX_VARIABLE_RUN = 15
_YEARS = 1800, 2100


class NonCount(NamedTuple):
    """A column that is not counts, and the evidence. If not `is_certain`, the user must decide."""

    column: int
    reason: str
    is_certain: bool


def find_non_counts(names: Sequence[str], values: Array) -> list[NonCount]:
    """Return the variables among abundances. `values` is (n_rows, n_names), NaN where not filled.

    A table of measurements has none: a variable stands out only among counts or proportions.
    """
    evidence = np.array(classify_names(names))
    others = np.nan_to_num(values[:, evidence < NameEvidence.STRONG])
    has_unit = bool(find_abundance_unit(names))
    if not has_unit and not (others.shape[1] > max(1, len(names) / 3) and _are_abundances(others)):
        return []
    patterns = _find_value_patterns(values, evidence < NameEvidence.STRONG)
    for column in np.flatnonzero(_find_columns_outside_percentages(names, values)).tolist():
        patterns[column] = patterns[column] or "values outside the percentages"
    results = []
    for column, (name, pattern) in enumerate(zip(names, patterns, strict=True)):
        cells = values[:, column]
        if evidence[column] == NameEvidence.OTHER_UNIT:
            results.append(NonCount(column, f"its unit is {get_unit(name)}", True))
        elif evidence[column] == NameEvidence.STRONG:
            if support := pattern or _find_weak_pattern(cells):
                results.append(NonCount(column, f"its name, and {support}", True))
            elif np.mean(np.nan_to_num(cells) == 0) < 1 / 3:  # else a taxon, or a counted word
                results.append(NonCount(column, "its name", False))
        elif pattern:
            results.append(NonCount(column, pattern, evidence[column] == NameEvidence.WEAK))
        elif evidence[column] == NameEvidence.WEAK and _are_distinct(cells):
            results.append(NonCount(column, "its name, and distinct values", False))
    return results + _find_enclosed_columns(names, values, [result.column for result in results])


def _find_candidates(names: Sequence[str], values: Array) -> Array:
    """Return a mask of the columns with few zeros that are not totals, which are refused later."""
    filled = np.nan_to_num(values)
    is_total = find_summary_names(names) | (find_subtotals(filled) > 0)
    return np.asarray(((filled == 0).mean(axis=0) < 0.2) & ~is_total)


def _find_columns_outside_percentages(names: Sequence[str], values: Array) -> Array:
    """Mark what stands beside a run of columns that sums to 100, but for taxa, such as aquatics."""
    is_outside = np.zeros(len(names), bool)
    if len(values) < _MIN_ROWS_SERIAL:
        return is_outside
    sums = np.pad(np.nan_to_num(values).cumsum(axis=1), ((0, 0), (1, 0)))
    means = sums.mean(axis=0)
    starts, stops = np.nonzero(abs(means - means[:, None] - 100) < _PERCENT_TOLERANCE)
    for start, stop in sorted(zip(starts, stops, strict=True), key=lambda run: run[0] - run[1]):
        if stop - start < max(3, len(names) / 2) or stop - start == len(names):
            break
        if abs(sums[:, stop] - sums[:, start] - 100).max() < _PERCENT_TOLERANCE:
            is_outside[:start] = is_outside[stop:] = True
            is_sample_size = (values % 1 == 0).all(axis=0) & (np.median(values, axis=0) >= 50)
            is_outside &= [not _TAXON_NAME.fullmatch(name) for name in names]
            return np.asarray(is_outside & _find_candidates(names, values) & ~is_sample_size)
    return is_outside


def _find_enclosed_columns(
    names: Sequence[str], values: Array, variables: list[int]
) -> list[NonCount]:
    """Variables are typed together, so what lies between one and the nearer edge is one too."""
    indices, width = np.arange(len(names)), min(_MAX_VARIABLE_RUN, len(names) / 3)
    is_enclosed = indices < max((j for j in variables if j < width), default=0)
    is_enclosed |= indices > min((j for j in variables if j >= len(names) - width), default=np.inf)
    is_enclosed[variables] = False
    if is_enclosed.any():
        is_enclosed &= _find_candidates(names, values)
    return [NonCount(j, "among variables", False) for j in np.flatnonzero(is_enclosed).tolist()]


def _are_abundances(values: Array) -> bool:
    """Counts, a table with many absences, or proportions."""
    nonnegative = values[:, (values >= 0).all(axis=0)]
    if nonnegative.shape[1] < 0.7 * values.shape[1]:
        return False
    is_integer = (nonnegative % 1 == 0).all(axis=0)
    totals = nonnegative[:, nonnegative.max(axis=0) <= 100].sum(axis=1)
    is_composition = np.allclose(totals, totals[0], rtol=0.03) and totals[0] > 0
    has_absences = (nonnegative == 0).any(axis=0).mean() >= 0.6
    return bool(is_integer.mean() >= 0.6 or has_absences or is_composition)


def _find_value_patterns(values: Array, is_unnamed: Array) -> list[str]:
    """Describe each column whose values no species would have; "" for the others."""
    row_count, filled = len(values), np.nan_to_num(values)
    if row_count < 4:
        return [""] * values.shape[1]
    low, high, steps = filled.min(axis=0), filled.max(axis=0), np.diff(filled, axis=0)
    is_integer = (filled % 1 == 0).all(axis=0)
    is_increasing = (steps > 0).all(axis=0)
    fraction_rate = (filled % 0.25 != 0).mean(axis=0)  # broken grains count as halves
    is_fractional = fraction_rate >= 0.5
    are_others_counts = not fraction_rate[is_unnamed & ~is_fractional].any()
    gaps = np.diff(np.sort(filled, axis=0), axis=0)
    is_serial, has_repeats = (gaps == 1).all(axis=0), (gaps == 0).mean(axis=0) > 0.3
    has_constant_step = is_increasing & is_integer & (steps == steps[0]).all(axis=0)
    is_large = low > 10 * np.median(high[is_unnamed] if is_unnamed.any() else high)
    is_year = is_integer & (low >= _YEARS[0]) & (high <= _YEARS[1])
    is_coordinate = is_large & (low >= _MIN_COORDINATE) & (high < 1.5 * low)
    is_coordinate |= (np.roll(is_coordinate, 1) | np.roll(is_coordinate, -1)) & (
        low >= _MIN_COORDINATE
    )
    masks = {
        "serial numbers": (is_serial & is_increasing & (row_count >= _MIN_ROWS_SERIAL))
        | ((is_serial | has_constant_step) & (row_count >= _MIN_ROWS_SHUFFLED_OR_SPACED)),
        "values like coordinates or ids": is_coordinate,
        "values like years": is_large & is_year & (is_increasing | has_repeats),
        "one large value": is_large & (low == high),
        "values far above the row totals": _find_columns_above_total(filled, is_unnamed),
        "negative values": (filled < 0).mean(axis=0) >= 0.5,
        "fractions among integer counts": is_fractional & are_others_counts,
        "values that always increase": is_increasing & (row_count >= _MIN_ROWS_INCREASING),
    }
    # A part of a composition varies more than the row totals do.
    is_part = filled[:, is_unnamed].sum(axis=1).std() < 0.1 * filled.std(axis=0)
    patterns = np.full(values.shape[1], "", object)
    for description, mask in reversed(masks.items()):
        if 3 * (mask & is_unnamed).sum() <= is_unnamed.sum():
            patterns[mask & ~(is_part & is_unnamed)] = description
    return list(patterns)


def _find_columns_above_total(values: Array, is_unnamed: Array) -> Array:
    """A concentration dwarfs the column of row totals, which does not include it."""
    order = np.flatnonzero(is_unnamed)[np.argsort(-values[:, is_unnamed].sum(axis=0))]
    for rank, column in enumerate(order[: min(4, max(0, len(order) - 3))]):
        total = values[:, column]
        if total.all() and np.allclose(total, values[:, order[rank + 1 :]].sum(axis=1), rtol=2e-3):
            return np.asarray((values > 10 * total[:, None]).all(axis=0))
    return np.zeros(values.shape[1], bool)


def _find_weak_pattern(cells: Array) -> str:
    """Evidence that suffices only beside a variable's name."""
    steps = np.diff(cells := cells[~np.isnan(cells)])
    if len(cells) >= _MIN_ROWS_WITH_NAME and ((steps > 0).all() or (steps < 0).all()):
        return "monotonic values"
    if len(cells) >= _MIN_ROWS_WITH_NAME and cells.all() and (cells % 1).any():
        return "fractions with no zero"
    return ""


def _are_distinct(cells: Array) -> bool:
    return len(cells) > _MIN_ROWS_WITH_NAME and len(np.unique(cells[cells >= 0])) == len(cells)

"""Conversion of a table and its metadata to the engine's `TrainingSet`."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array, Chunk
from ordinate._validation import check_number
from ordinate.data import Table
from ordinate.data.variables import convert_to_numbers
from ordinate.engines.calibration.training import TrainingSet
from ordinate.engines.transforms import TRANSFORMS
from ordinate.exceptions import TableError
from ordinate.parallel.chunks import take_rows, to_dense

MIN_KNOWN_ROWS = 4
MAX_UNLABELLED_ROWS = 2000  # a sample of this many shapes the unimodal model's curves
MAX_DENSE_CELLS = 2e7

type Variable = str | tuple[str, ...]


class KnownValues(NamedTuple):
    """A value and the variance of its error for each row of the table, or NaN."""

    name: str
    values: Array
    variances: Array
    notes: list[str]


def read_known_values(
    metadata: pd.DataFrame, variable: Variable, error: str | float | None
) -> KnownValues:
    """Read a value, or the ends of a range, and an SD. A range counts as a uniform distribution."""
    names = list(variable) if isinstance(variable, tuple | list) else [variable]
    if len(names) not in (1, 2):
        raise TableError(
            f"`variable` must be one column of the metadata, or two for a range; got {variable!r}."
        )
    ends = np.array([_read_numbers(metadata, "variable", name) for name in names])
    values, name = ends.mean(axis=0), " to ".join(map(str, names))
    is_known = np.isfinite(values)
    if (is_open := ~is_known & np.isfinite(ends).any(axis=0)).any():
        raise TableError(
            f"The range {name} has only one end in rows {format_list(metadata.index[is_open])}. "
            "Give both ends, or neither."
        )
    variances = np.ptp(ends, axis=0) ** 2 / 12
    if isinstance(error, str):
        sds = _read_numbers(metadata, "error", error)
        if (is_invalid := is_known & ~(sds >= 0)).any():
            raise TableError(
                f"error={error!r} must be a standard deviation >= 0 wherever {name} is known; it "
                f"is not in rows {format_list(metadata.index[is_invalid])}. Use 0 for exact values."
            )
        variances += sds**2
    elif error is not None:
        check_number("error", error)
        variances += error**2
    if is_known.sum() < MIN_KNOWN_ROWS or np.ptp(values[is_known]) == 0:
        raise TableError(
            f"A calibration needs {name} in at least {MIN_KNOWN_ROWS} rows, with different values; "
            f"got {format_count(is_known.sum(), 'row')} with "
            f"{format_count(len(np.unique(values[is_known])), 'distinct value')}."
        )
    kind = metadata[names[0]].dtype.kind
    notes = [f"{name} is in days{' since 1970-01-01' * (kind == 'M')}."] * (kind in "mM")
    return KnownValues(name, values, variances, notes)


def read_groups(metadata: pd.DataFrame, groups: str | None, known_rows: Array) -> Array:
    """Return the number of each known row's group. Without `groups`, each row is its own."""
    if groups is None:
        return np.arange(len(known_rows))
    labels = _get_column(metadata, "groups", groups).iloc[known_rows]
    if labels.isna().any():
        raise TableError(
            f"groups={groups!r} is missing in rows {format_list(labels.index[labels.isna()])}, "
            "whose value is known. Give each a group."
        )
    codes, levels = pd.factorize(labels)
    if len(levels) < 2 or len(codes) - np.bincount(codes).max() < 2:
        raise TableError(
            f"groups={groups!r} must leave at least 2 known rows outside each group, for "
            f"cross-validation; got {format_count(len(levels), 'group')} of {len(codes):,} rows."
        )
    return np.asarray(codes)


def make_training_set(table: Table, known: KnownValues) -> tuple[TrainingSet, Array]:
    """Return the known rows and a sample of the others in memory, and the known rows' indices."""
    order = table.compute_canonical_order()[0]
    is_known = np.isfinite(known.values[order])
    rows = order[is_known]
    others = np.random.default_rng(0).permutation(order[~is_known])[:MAX_UNLABELLED_ROWS]
    cells: Chunk = take_rows(table.values, np.append(rows, others))
    is_small = cells.shape[0] * cells.shape[1] <= MAX_DENSE_CELLS
    cells = to_dense(cells) if is_small else sparse.csr_array(cells)
    proportions, count = TRANSFORMS["proportions"].apply(cells, None), len(rows)
    values, variances = known.values[rows], known.variances[rows]
    return TrainingSet(proportions[:count], values, variances, proportions[count:]), rows


def _get_column(metadata: pd.DataFrame, parameter: str, name: str) -> pd.Series:
    if not isinstance(name, Hashable) or list(metadata.columns).count(name) != 1:
        raise TableError(
            f"`{parameter}` must name one column of the metadata "
            f"({format_list(metadata.columns)}); got {name!r}."
        )
    return metadata[name]


def _read_numbers(metadata: pd.DataFrame, parameter: str, name: str) -> Array:
    column = _get_column(metadata, parameter, name)
    numbers, is_present = np.full(len(column), np.nan), column.notna().to_numpy()
    numbers[is_present] = convert_to_numbers(name, column[is_present].infer_objects())
    return numbers

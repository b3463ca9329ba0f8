"""Axes that come from a few rows or from disconnected blocks. These need all rows, not a sample."""

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.diagnosis import settings
from ordinate.diagnosis.axis_classification import AxisVerdict
from ordinate.engines.statistics.dominance import MIN_ROW_CONTRIBUTION, find_dominant_rows
from ordinate.engines.statistics.regression import standardize


def find_row_axes(
    scores: pd.DataFrame, weights: Array, columns: pd.DataFrame | None
) -> dict[int, AxisVerdict]:
    """Return the axes of one row or of a rare subgroup. `columns` are their contributions."""
    z = standardize(scores.to_numpy(), weights)
    contributions, verdicts = weights[:, None] * z**2, {}
    limit = int(settings.MAX_SUBGROUP_PROPORTION * len(z))
    for axis in range(z.shape[1] if len(z) >= settings.MIN_SUBGROUP_TABLE_ROWS else 0):
        order = np.argsort(-abs(z[:, axis]))[: limit + 1]
        ratios = abs(z[order[1:], axis]) / (abs(z[order[:-1], axis]) + 1e-300)
        members = order[: ratios.argmin() + 1]
        explained = contributions[members, axis].sum()
        if ratios.min() < 0.5 and explained >= MIN_ROW_CONTRIBUTION:  # a gap sets them apart
            names = format_list(sorted(map(str, scores.index[members])), 4)
            text = f"due to a subgroup of {len(members):,} rows: {names}"
            verdicts[axis] = _make_artefact(axis, text, "subgroup", explained)
    column_values = None if columns is None else columns.to_numpy()
    for axis, row, explained, column in find_dominant_rows(contributions, column_values):
        text = f"due to one row, {scores.index[row]}"
        if columns is not None and column is not None:
            text += f", through column {columns.index[column]}"
        verdicts[axis] = _make_artefact(axis, text, "one row", explained)
    return verdicts


def find_block_axes(scores: Array, weights: Array, blocks: Array) -> dict[int, AxisVerdict]:
    """Return the axes that only separate `blocks` (n,), or that lie outside block 0."""
    masses, verdicts = np.bincount(blocks, weights) + 1e-300, {}
    for axis, z in enumerate(standardize(scores, weights).T):
        means = np.bincount(blocks, weights * z) / masses
        between = float(masses @ means**2)
        within = float(weights @ ((z - means[blocks]) ** 2 * (blocks == 0)))
        if between > 0.8:
            verdicts[axis] = _make_artefact(axis, "only separates the blocks", "blocks", between)
        elif within < 0.01:
            verdicts[axis] = _make_artefact(axis, "lies in another block", "blocks", 1 - within)
    return verdicts


def _make_artefact(axis: int, text: str, pattern: str, explained: float) -> AxisVerdict:
    return AxisVerdict(axis + 1, "artefact", text, pattern=pattern, explained=explained)

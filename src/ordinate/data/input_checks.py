"""Detect tables that are not counts alone: totals, stacked ranks, and distance matrices."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.data.cells import select_cells
from ordinate.data.labels import convert_to_text
from ordinate.data.subtotals import CERTAIN, MAX_COLUMNS, PERCENT_ROUNDING, POSSIBLE, find_subtotals
from ordinate.data.table import Table
from ordinate.exceptions import TableError
from ordinate.notes import emit_warning
from ordinate.parallel.chunks import take_rows, to_dense

type _Side = Literal["row", "column"]

_SIDES: tuple[_Side, _Side] = ("row", "column")
_TOTAL = re.compile(
    r"(grand|row|column|col)?[ _.]?(totals?|sums?|summe|somme|suma|totaal|totale|gesamt|all):?",
    re.IGNORECASE,
)
_SUMMARY = re.compile(
    r"((.*[ _.])?(sub-?)?totals?:?|sub-?total.*|sum|mean|average|frequency|constancy"
    r"|(species[ _.])?richness|total[ _.](counts?|abundance|cover|reads|pollen)"
    r"|pollen[ _.](sum|tot|count)|sample[ _.]size|reads"
    r"|(total|n|no|number)[ _.]+(of[ _.])?(species|taxa|individuals))( ?[\[(].{1,9}[\])])?",
    re.IGNORECASE,
)
_STACKED_RANKS = re.compile(r"\|.+\|")
_NAMED_TAIL = 500  # the last labels, among which such names are looked for
_SUBTOTAL_SAMPLE_SIZE = 200
_RELATIVE_ROUNDING = 2e-3  # how far a total of rounded decimals may be from their sum
_MIN_CELLS = 25
_MIN_ODDS = 1e6


def check_input(table: Table, drop_totals: bool = False, search_subtotals: bool = False) -> Table:
    """Refuse distances, and refuse or drop totals. A total that could be chance is a warning.

    The search for sums of only some rows or columns is slower. It runs if either flag is set.
    """
    if table.as_is or table.statistics.minimum < 0:
        return table
    if _is_distance_matrix(table):
        raise TableError(
            "This looks like a matrix of distances: it is symmetric, with zeros on the diagonal. "
            "Give the table of counts that they came from. If these are counts, pass as_is=True "
            "when reading it. PCoA, NMDS and PERMANOVA accept distances."
        )
    for side in _SIDES:
        is_parent = _find_higher_ranks(table, side)
        table = table.without(side, is_parent, "of ranks that sum up lower ones")
    marks = {side: _mark_totals(table, side, drop_totals or search_subtotals) for side in _SIDES}
    if drop_totals:
        for side in _SIDES:
            table = table.without(side, marks[side] > 0, "of totals or summaries")
        return table
    locations = " and ".join(
        f"{side}{'s' * (len(labels) > 1)} {format_list(labels, 50)}"
        for side in _SIDES
        if len(labels := _get_labels(table, side)[marks[side] > 0])
    )
    if not locations:
        return table
    advice = (
        "Totals and other summaries distort every axis. When reading the table, drop them with "
        "drop_totals=True, or if they are data keep them with as_is=True."
    )
    if any((marks[side] == CERTAIN).any() for side in _SIDES):
        raise TableError(f"The table seems to hold its own totals, in {locations}. {advice}")
    return table.with_notes(
        emit_warning(f"The table may hold its own totals, in {locations}. {advice}")
    )


def find_summary_names(labels: Sequence[object]) -> Array:
    """Return a mask of subtotals, means and the like. Where most labels are such, they are data."""
    mask = np.array([bool(_SUMMARY.fullmatch(str(label).strip())) for label in labels], bool)
    return mask if mask.sum() < len(labels) / 2 else np.zeros_like(mask)


def _mark_totals(table: Table, side: _Side, search_subtotals: bool) -> Array:
    """Return 0, POSSIBLE or CERTAIN for each row or column."""
    labels = _get_labels(table, side)
    marks = np.zeros(len(labels), int)
    if labels.dtype.kind not in "iuf":
        marks[-_NAMED_TAIL:] = POSSIBLE * find_summary_names(
            labels[-_NAMED_TAIL:].to_numpy().tolist()
        )
    if search_subtotals and isinstance(table.values, np.ndarray) and len(labels) <= MAX_COLUMNS:
        values = table.values.T if side == "row" else table.values
        step = -(-len(values) // _SUBTOTAL_SAMPLE_SIZE)
        marks = np.maximum(marks, find_subtotals(values[::step]))
    if total := _find_grand_total(table, side) or _find_sample_size(table, side):
        index, is_certain = total
        marks[index] = max(marks[index], CERTAIN if is_certain else POSSIBLE)
    return marks


def _get_labels(table: Table, side: _Side) -> pd.Index:
    return table.rows if side == "row" else table.columns


def _find_grand_total(table: Table, side: _Side) -> tuple[int, bool] | None:
    """Return the row or column that is the sum of the others, and whether that is beyond chance."""
    totals, cross_totals = table.margins if side == "row" else table.margins[::-1]
    if np.count_nonzero(totals) < 3:
        return None
    index = int(totals.argmax())
    if _TOTAL.fullmatch(str(_get_labels(table, side)[index]).strip()):
        return index, True  # even if it is stale because other rows were removed
    if abs(2 * totals[index] - totals.sum()) > _RELATIVE_ROUNDING * totals[index]:
        return None
    cells = _get_cells(table, side, index)
    is_integer = (cross_totals == cross_totals.round()).all() and (cells == cells.round()).all()
    if (abs(cross_totals - 2 * cells) > (0 if is_integer else _RELATIVE_ROUNDING) * cells).any():
        return None
    # A count of about k hits a given value by chance about once in k + 1 times.
    log_odds = np.log1p(cells if is_integer else (cells > 0) * 10.0).sum()
    cell_count = np.count_nonzero(totals) * np.count_nonzero(cross_totals)
    return index, bool(cell_count >= _MIN_CELLS and log_odds > np.log(_MIN_ODDS))


def _find_sample_size(table: Table, side: _Side) -> tuple[int, bool] | None:
    """Return the one row or column without which the table is in percent."""
    totals, cross_totals = table.margins if side == "row" else table.margins[::-1]
    excess = cross_totals - 100
    if len(totals) < 4 or len(excess) < 4 or excess.min() < PERCENT_ROUNDING:
        return None
    index = int(abs(totals - excess.sum()).argmin())
    if abs(totals[index] - excess.sum()) > PERCENT_ROUNDING * len(excess):
        return None
    cells = _get_cells(table, side, index)
    if abs(cells - excess).max() > PERCENT_ROUNDING or cells.std() < 2 * PERCENT_ROUNDING:
        return None
    if (cells % 1).any() or np.median(cells) < 50:  # a taxon that is kept outside the sum
        return None
    return index, len(excess) >= 8


def _find_higher_ranks(table: Table, side: _Side) -> Array:
    """MetaPhlAn and Kraken stack all ranks: "k__A" holds all of "k__A|p__B", and so on down."""
    labels, totals = _get_labels(table, side), table.margins[side == "column"]
    mask = np.zeros(len(labels), bool)
    tail = labels[-_NAMED_TAIL:].to_numpy()
    if labels.inferred_type != "string" or not any(map(_STACKED_RANKS.search, tail)):
        return mask
    parents = labels.get_indexer(pd.Index([label.rpartition("|")[0] for label in labels]))
    child_totals = np.bincount(parents + 1, totals, len(labels) + 1)[1:]
    mask[parents[parents >= 0]] = True
    return mask if (child_totals <= (1 + _RELATIVE_ROUNDING) * totals).all() else mask & False


def _get_cells(table: Table, side: _Side, index: int) -> Array:
    indices = np.array([index])
    if side == "row":
        return to_dense(take_rows(table.values, indices)).ravel()
    column = select_cells(table.values, None, indices)
    return to_dense(column).ravel()


def _is_distance_matrix(table: Table) -> bool:
    n, m = table.shape
    if n != m or n < 3 or not np.allclose(*table.margins, atol=0):
        return False
    if n == 3 and not convert_to_text(table.rows).equals(convert_to_text(table.columns)):
        return False
    indices = np.arange(0, n, -(-n // 200))
    sample = to_dense(take_rows(table.values, indices)[:, indices])
    is_dense = np.count_nonzero(sample) > 0.8 * len(indices) * (len(indices) - 1)
    return bool(is_dense and not sample.diagonal().any() and np.allclose(sample, sample.T, atol=0))

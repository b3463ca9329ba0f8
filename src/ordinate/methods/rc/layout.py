"""Which cells an RC model covers, and the order in which the engine sees them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array
from ordinate.data import Table, TableLike, as_table, validate_table
from ordinate.data.labels import align_argument
from ordinate.data.sample_size import scale_to_sample_size
from ordinate.engines.joint.model import JointData
from ordinate.engines.joint.search import compute_default_penalty
from ordinate.exceptions import TableError
from ordinate.methods.rc.arguments import RCWeights
from ordinate.parallel.chunks import take_rows, to_dense

type CellMask = pd.DataFrame | Array | None

PAIRED_BY_INDEX = "Rows and columns share no label, and are paired in their order."

_BYTES_PER_CELL = 110
_BYTES_PER_SYMMETRIC_CELL = 1200  # it solves with the dense Hessian
_MAX_BYTES = 8e9


class RCMargins(NamedTuple):
    """All that a fit needs of the cells to score new rows."""

    total: float
    row_weights: Array
    column_weights: Array
    column_proportions: Array  # of the fitted cells
    default_penalty: float


@dataclass(frozen=True, eq=False)
class RCLayout:
    """The fitted table and its special cells. Arrays here are in the engine's order.

    That order follows from the table's contents, so that a shuffled table gives the same fit.
    """

    table: Table
    row_order: Array
    column_order: Array
    masked: Array  # structural zeros
    diagonal: Array  # cells with a parameter of their own
    symmetric: bool
    weighting: RCWeights

    @property
    def rows(self) -> pd.Index:
        return self.table.rows[self.row_order]

    @property
    def columns(self) -> pd.Index:
        return self.table.columns[self.column_order]

    @property
    def observed(self) -> Array | None:
        unobserved = self.masked | self.diagonal
        return ~unobserved if unobserved.any() else None

    @property
    def n_cells(self) -> int:
        return int(self.masked.size - np.count_nonzero(self.masked))

    @cached_property
    def margins(self) -> RCMargins:
        counts, data = self.load_counts(), self.load_data()
        weights, proportions = self.compute_weights(counts), data.counts.sum(axis=0) / data.total
        return RCMargins(float(counts.sum()), *weights, proportions, compute_default_penalty(data))

    def load_counts(self) -> Array:
        """Return the dense table, scaled to any `sample_size`, with 0 in masked cells."""
        counts = take_dense(scale_to_sample_size(self.table), self.row_order, self.column_order)
        counts[self.masked] = 0
        return counts

    def load_data(self) -> JointData:
        return JointData.from_counts(self.load_counts(), self.observed)

    def compute_weights(self, counts: Array) -> tuple[Array, Array]:
        """Return the weights under which row and column scores are centred and scaled."""
        rows, columns = compute_score_weights(counts, self.weighting)
        return ((rows + columns) / 2,) * 2 if self.symmetric else (rows, columns)

    def restore_row_order(self, values: Array) -> Array:
        """Return per-row `values` in the table's order."""
        return np.asarray(values[np.argsort(self.row_order)])

    def restore_column_order(self, values: Array) -> Array:
        return np.asarray(values[np.argsort(self.column_order)])

    def restore_cell_order(self, values: Array) -> Array:
        return self.restore_column_order(self.restore_row_order(values).T).T

    def count_parameters(self, n_axes: int) -> int:
        n, m = self.table.shape
        if self.symmetric:
            bilinear = n_axes * (n - 1) - n_axes * (n_axes - 1) // 2
        else:
            bilinear = n_axes * (n + m - 2 - n_axes)
        return n + m - 1 + bilinear + int(np.count_nonzero(self.diagonal))

    def limit_axis_count(self, requested: int) -> int:
        """Reduce `requested` to the table's maximum rank, and to no more parameters than cells."""
        n_axes = min(requested, min(self.table.shape) - 1)
        while n_axes and self.count_parameters(n_axes) > self.n_cells:
            n_axes -= 1
        return int(n_axes)


def build_layout(
    data: TableLike, mask: CellMask, diagonal: bool, symmetric: bool, weighting: RCWeights
) -> RCLayout:
    original = as_table(data)
    table = validate_table(original)
    _check_memory(table, symmetric)
    partners = original.rows.map(str)  # the column label that matches each row
    if (diagonal or symmetric) and is_paired_by_index(original.rows, original.columns):
        partners = original.columns.map(str)
        table = table.with_notes(PAIRED_BY_INDEX)

    def get_partners(rows: pd.Index) -> pd.Index:
        return partners[original.rows.get_indexer(rows)]

    if diagonal or symmetric:
        _check_square(partners, original.columns, "symmetric" if symmetric else "diagonal")
    masked, is_diagonal = _align_mask(mask, original, table), np.zeros(table.shape, bool)
    if diagonal:
        is_diagonal = _match_labels(get_partners(table.rows), table.columns) & ~masked
    if masked.any() or is_diagonal.any():
        table, rows, columns = _drop_unobserved(table, masked, is_diagonal)
        masked, is_diagonal = masked[np.ix_(rows, columns)], is_diagonal[np.ix_(rows, columns)]
    rows, columns = table.compute_canonical_order()
    if symmetric:
        _check_square(get_partners(table.rows), table.columns, "symmetric")
        columns = _match_labels(get_partners(table.rows[rows]), table.columns).argmax(axis=1)
    masked, is_diagonal = (cells[rows][:, columns] for cells in (masked, is_diagonal))
    return RCLayout(table, rows, columns, masked, is_diagonal, symmetric, weighting)


def take_dense(table: Table, rows: Array, columns: Array) -> Array:
    return np.asarray(to_dense(take_rows(table.values, rows)).take(columns, axis=1))


def compute_score_weights(counts: Array, weighting: RCWeights) -> tuple[Array, Array]:
    if weighting == "marginal":
        return counts.sum(axis=1) / counts.sum(), counts.sum(axis=0) / counts.sum()
    n, m = counts.shape if weighting == "uniform" else (1, 1)
    return np.full(len(counts), 1 / n), np.full(counts.shape[1], 1 / m)


def is_paired_by_index(rows: pd.Index, columns: pd.Index) -> bool:
    return len(rows) == len(columns) and set(map(str, rows)).isdisjoint(map(str, columns))


def _match_labels(rows: pd.Index, columns: pd.Index) -> Array:
    return np.asarray(columns.map(str).get_indexer(rows.map(str))[:, None] == range(len(columns)))


def _check_memory(table: Table, symmetric: bool) -> None:
    n, m = table.shape
    n_bytes = n * m * (_BYTES_PER_SYMMETRIC_CELL if symmetric else _BYTES_PER_CELL)
    if n_bytes > _MAX_BYTES:
        raise TableError(
            f"The RC model works on every cell, zeros included, and {n:,} rows by {m:,} columns "
            f"would need about {n_bytes / 1e9:,.0f} GB; the limit is {_MAX_BYTES / 1e9:.0f} GB. "
            "Use ca or unimodal, which keep it sparse, or fit a sample and transform the rest."
        )


def _check_square(rows: pd.Index, columns: pd.Index, option: str) -> None:
    if len(unmatched := rows.symmetric_difference(columns.map(str))):
        raise TableError(
            f"{option}=True needs the same labels on non-empty rows and columns; they differ in "
            f"{format_list(unmatched)}. Give each category one label on both sides, or remove it."
        )


def _align_mask(mask: CellMask, original: Table, table: Table) -> Array:
    if mask is None:
        return np.zeros(table.shape, bool)
    cells = align_argument("mask", mask, table, original)
    if cells.shape != table.shape or not np.isin(cells, (0, 1)).all():
        raise TableError(f"`mask` must be booleans of shape {original.shape}, like the table.")
    return cells.astype(bool)


def _drop_unobserved(table: Table, masked: Array, is_diagonal: Array) -> tuple[Table, Array, Array]:
    """Drop the rows and columns with no count in a fitted cell; also return masks of those kept."""
    counts = take_dense(table, *map(np.arange, table.shape))
    is_fitted = (counts > 0) & ~masked & ~is_diagonal
    rows, columns = is_fitted.sum(axis=1) > 0, is_fitted.sum(axis=0) > 0
    if not rows.any():
        raise TableError("Every count is masked or on the diagonal, so nothing is left to fit.")
    notes = []
    if n_hidden := int(np.count_nonzero(counts[masked])):
        notes.append(f"The mask hides {format_count(n_hidden, 'cell')} with a count above 0.")
    for side, labels in (("rows", table.rows[~rows]), ("columns", table.columns[~columns])):
        if len(labels):
            notes.append(
                f"Dropped {side} with only masked or diagonal counts: {format_list(labels)}."
            )
    return replace(table, values=counts).take(rows, columns).with_notes(*notes), rows, columns

"""The part of a table to which models are fitted: its largest component, or a sample of that."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._typing import Array, Chunk
from ordinate.data import Table, find_connected_components
from ordinate.diagnosis import settings
from ordinate.diagnosis.contingency.diagonal import remove_diagonal_excess
from ordinate.engines.linalg import compute_ca_axes
from ordinate.engines.quasi.preparation import count_columns, sample_columns
from ordinate.engines.quasi.settings import ROW_NONZEROS, SAMPLE_ROWS
from ordinate.engines.transforms import apply_transform
from ordinate.notes import Note, has_code
from ordinate.parallel.chunks import stack_chunks, take_rows, to_dense


class AnalysisSubset(NamedTuple):
    """`table` is dense. Its columns are sums of the full table's, as `column_map` gives."""

    table: Table
    rows: Array  # their indices in the full table
    column_map: Chunk  # (full table's columns, own columns), of 0 and 1
    components: list[tuple[Array, Array]]
    is_sampled: bool
    diagonal_excess: float  # the proportion of the counts that was taken off a diagonal
    notes: list[str]

    def take_rows(self, full_table: Table, rows: Array) -> Table:
        """Return any `rows` of `full_table`, in the subset's columns."""
        values = take_rows(full_table.values, rows) @ self.column_map
        return Table(values, full_table.rows[rows], self.table.columns, as_is=True)


def select_subset(full_table: Table) -> AnalysisSubset:
    components, notes = find_connected_components(full_table), list[str]()
    rows, columns = components[0]
    if len(components) > 1:
        notes.append(f"Gradients were sought in the largest block, of {len(rows):,} rows.")
    limits = np.array(settings.CELL_RANGE) // min(len(rows), SAMPLE_ROWS)
    max_columns = count_columns(full_table.sizes[1][columns], len(rows), limits)
    is_sampled = len(rows) > SAMPLE_ROWS or len(columns) > max_columns
    column_map, labels = _make_selection_map(columns, full_table), full_table.columns[columns]
    if is_sampled:
        rows, column_map, labels, note = _draw_sample(full_table, rows, columns, max_columns)
        notes.append(note)
    values = to_dense(take_rows(full_table.values, rows) @ column_map)
    codes = tuple(note for note in full_table.notes if has_code(note, "cover_codes"))
    table = Table(values, full_table.rows[rows], labels, codes, as_is=True, nouns=full_table.nouns)
    table = replace(table, sample_size=full_table.sample_size and float(values.sum()))
    excess = 0.0
    if is_sampled:  # a sample can be disconnected where the full table is not
        kept_rows, kept_columns = find_connected_components(table)[0]
        table = table.take(kept_rows, kept_columns)
        rows, column_map = rows[kept_rows], column_map[:, kept_columns]
    elif adjusted := remove_diagonal_excess(table):
        table, excess = adjusted
    return AnalysisSubset(table, rows, column_map, components, is_sampled, excess, notes)


def _draw_sample(
    table: Table, rows: Array, columns: Array, max_columns: int
) -> tuple[Array, Chunk, pd.Index, Note]:
    """Draw rows; and columns, or pools of columns if a sample would leave rows too sparse."""
    row_order, column_order = table.compute_canonical_order()
    shuffled = np.random.default_rng(0).permutation(row_order[np.isin(row_order, rows)])
    drawn = np.sort(shuffled[:SAMPLE_ROWS])
    is_present = take_rows(table.values, drawn) != 0
    frequency = np.asarray(is_present.sum(axis=0))[column_order]
    kept = np.sort(column_order[sample_columns(frequency, max_columns)])
    before, after = (np.median(cells.sum(axis=1)) for cells in (is_present, is_present[:, kept]))
    if after < min(ROW_NONZEROS, before / 2) and len(rows) >= SAMPLE_ROWS:
        drawn, others = np.split(shuffled[: 80 * SAMPLE_ROWS], [min(SAMPLE_ROWS, len(rows) // 2)])
        column_map, labels = _make_pooling_map(table, np.sort(others), column_order)
        detail = f"with the columns pooled into {len(labels)} groups that occur together"
    else:
        column_map, labels = _make_selection_map(kept, table), table.columns[kept]
        detail = f"and {len(kept):,} of the {len(columns):,} columns, favouring frequent ones"
        detail = "and all columns" if len(kept) == len(columns) else detail
    text = (
        "The table is large, so gradients were counted, and all but PCA and CA fitted, on a seeded "
        f"sample: {'all' if len(drawn) == len(rows) else f'{len(drawn):,}'} rows {detail}. "
        "Every row and column was then given a position."
    )
    return np.sort(drawn), column_map, labels, Note(text, "sampled")


def _make_selection_map(columns: Array, table: Table) -> Chunk:
    entries = np.ones(len(columns)), (columns, np.arange(len(columns)))
    return sparse.csr_array(entries, (len(table.columns), len(columns)))


def _make_pooling_map(table: Table, rows: Array, order: Array) -> tuple[Chunk, pd.Index]:
    """Pool columns that are near in CA of `rows`.

    Those lie outside the sample, since otherwise the pools would fit the sample's noise.
    """
    values = apply_transform(take_rows(table.values, rows), "sqrt")
    axes = compute_ca_axes(values, 12)
    points, totals = (axes.columns * axes.singular)[order], np.asarray(values.sum(axis=0))[order]
    seeds = np.random.default_rng(0).permutation(np.flatnonzero(totals))[: settings.POOL_COUNT]
    centres, is_observed = points[seeds], totals > 0
    nearest = stack_chunks(
        lambda part: (2 * part @ centres.T - (centres**2).sum(axis=1)).argmax(axis=1),
        points,
        rows=4096,
    )
    used, pools = np.unique(nearest, return_inverse=True)
    entries = np.ones(is_observed.sum()), (order[is_observed], pools[is_observed])
    labels = [f"{label} and the like" for label in table.columns[order[seeds[used]]]]
    return sparse.csr_array(entries, (len(order), len(used))), pd.Index(labels)

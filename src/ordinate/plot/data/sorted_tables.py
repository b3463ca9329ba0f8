"""The table with rows and columns sorted along an axis, and pooled where they are too many."""

from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._typing import Array, Chunk
from ordinate._validation import check_choice
from ordinate.analysis import Analysis
from ordinate.data import Table
from ordinate.data.naming import Nouns, get_column_names, get_nouns
from ordinate.exceptions import TableError
from ordinate.parallel.chunks import sum_chunks, to_dense
from ordinate.plot.data.scores import Plottable, get_plot_scores, select_columns
from ordinate.plot.data.text import LabelSelection, truncate_label

type CellScale = Literal["auto", "values", "relative", "ratio"]

MAX_TICK_LABELS = 75
_MIN_DRAWN_PROPORTION = 0.25  # of each row of a Ford diagram
_MAX_BANDS = 240  # of a heat map; thinner bands are invisible in print


class Bands(NamedTuple):
    """Sorted rows or columns, in bands of neighbours. `indices` is -1 for an omitted one."""

    indices: Array
    sizes: Array
    labels: pd.Index

    @property
    def is_pooled(self) -> bool:
        return bool(self.sizes.max() > 1)

    def describe_pooling(self, noun: str) -> list[str]:
        """Return a remark if any band has several members, else an empty list."""
        size = " or ".join(f"{size:,}" for size in np.unique(self.sizes))
        return [f"The {self.sizes.sum():,} {noun} are pooled in bands of {size}."] * self.is_pooled


class SortedTableData(NamedTuple):
    """`values` has a cell for each pair of bands; `scaled` is the same on the scale `scale`."""

    values: Array
    scaled: Array
    scale: CellScale
    rows: Bands
    columns: Bands
    nouns: Nouns
    axis_title: str
    remarks: list[str]


def compute_heatmap(result: Plottable, axis: int, cells: CellScale) -> SortedTableData:
    """Return the data of `plot.heatmap`. `values` are cell means."""
    check_choice("cells", cells, get_args(CellScale.__value__))
    table, row_order, column_order, title = _sort_table(result, axis)
    rows = _make_bands(row_order, table.rows, _MAX_BANDS)
    nouns, columns = get_nouns(table), _make_column_bands(table, column_order, _MAX_BANDS)
    scaled = means = _sum_bands(table, rows, columns) / np.outer(rows.sizes, columns.sizes)
    remarks = rows.describe_pooling(nouns.rows) + columns.describe_pooling(nouns.columns)
    if cells == "auto":
        is_dense = means.min() >= 0 and np.mean(means == 0) < 0.1 and not rows.is_pooled
        is_wide = table.shape[1] > MAX_TICK_LABELS
        cells = "ratio" if is_dense else "relative" if is_wide else "values"
    if cells == "ratio":
        if means.min() < 0:
            raise TableError("cells='ratio' requires non-negative values; use cells='values'.")
        expected = np.outer(means.sum(axis=1), means.sum(axis=0)) / means.sum()
        scaled = np.divide(means, expected, out=np.ones_like(means), where=expected > 0)
    elif cells == "relative" and (remarks or len(np.unique(means)) > 2):
        maxima = abs(means).max(axis=0)
        scaled = means / np.where(maxima > 0, maxima, 1)
    else:
        cells = "values"
    return SortedTableData(means, scaled, cells, rows, columns, nouns, title, remarks)


def compute_battleship(
    result: Plottable, columns: LabelSelection | None, axis: int
) -> SortedTableData:
    """Return the data of `plot.battleship`. `values` are sums, and `scaled` row proportions."""
    table, row_order, column_order, title = _sort_table(result, axis)
    if table.statistics.minimum < 0:
        raise TableError("`battleship` requires non-negative values; use `heatmap` instead.")
    nouns, rows = get_nouns(table), _make_bands(row_order, table.rows, MAX_TICK_LABELS)
    column_count, totals = table.shape[1], np.bincount(rows.indices, table.margins[0])
    sums = _sum_bands(
        table, rows, Bands(np.arange(column_count), np.ones(column_count), table.columns)
    )
    proportions = sums / np.where(totals > 0, totals, 1)[:, None]
    selected = select_columns(result, columns, axis - 1, 24)
    if columns is None:
        is_uncovered = proportions[:, selected].sum(axis=1) < _MIN_DRAWN_PROPORTION
        # Ties, as in presence data, go to the most frequent column, which also covers other rows.
        ranks = proportions[is_uncovered] + 1e-9 * proportions.mean(axis=0)
        selected = column_order[np.isin(column_order, np.r_[selected, ranks.argmax(axis=1)])]
    subset = f"{len(selected)} of the {column_count:,} {nouns.columns} are drawn."
    remarks = [subset] * (len(selected) < column_count) + rows.describe_pooling(nouns.rows)
    bands = _make_column_bands(table, selected, len(selected))
    return SortedTableData(
        sums[:, selected], proportions[:, selected], "relative", rows, bands, nouns, title, remarks
    )


def _sort_table(result: Plottable, axis: int) -> tuple[Table, Array, Array, str]:
    """Return the table, the order of its rows and of its columns, and the axis title."""
    scores = get_plot_scores(result)
    index = scores.get_axis_index(axis, "This fit has no axis to sort the table by.")
    frames = scores.rows, scores.columns
    rows, columns = (np.argsort(frame.to_numpy()[:, index], kind="stable") for frame in frames)
    if isinstance(result, Analysis) and index == 0:
        rows, columns = result.compute_sort_indices()
    return scores.get_table(), rows, columns, scores.axis_titles[index]


def _make_column_bands(table: Table, order: Array, max_count: int) -> Bands:
    labels = table.columns.to_numpy(object, copy=True)
    if len(order) <= max_count:
        labels[order] = get_column_names(table, table.columns[order])
    return _make_bands(order, pd.Index(labels), max_count)


def _make_bands(order: Array, labels: pd.Index, max_count: int) -> Bands:
    count = -(-len(order) // -(-len(order) // max_count))  # so that nearly all have the same size
    indices = np.full(len(labels), -1)
    indices[order] = np.arange(len(order)) * count // len(order)
    sizes = np.bincount(indices[order])
    names = [
        truncate_label(first, 60) + f" and {size - 1:,} more" * int(size > 1)
        for first, size in zip(labels[order[np.cumsum(sizes) - sizes]], sizes, strict=True)
    ]
    return Bands(indices, sizes, pd.Index(names))


def _sum_bands(table: Table, rows: Bands, columns: Bands) -> Array:
    """Sum each row band within each column band, in one pass over the table."""
    column_indicator = _make_indicator(columns.indices, len(columns.sizes)).T

    def sum_chunk(chunk: Chunk, indices: Array) -> Array:
        return to_dense(_make_indicator(indices, len(rows.sizes)) @ chunk @ column_indicator)

    return sum_chunks(sum_chunk, table.values, rows.indices)


def _make_indicator(indices: Array, band_count: int) -> sparse.csr_array[np.float64]:
    members = np.flatnonzero(indices >= 0)
    entries = np.ones(len(members)), (indices[members], members)
    return sparse.csr_array(entries, (band_count, len(indices)))

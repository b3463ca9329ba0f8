"""The layers of a cross-classification, aligned by label."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.data import Table, TableLike, as_table
from ordinate.data.input_checks import check_input
from ordinate.data.labels import get_label_indices
from ordinate.data.sample_size import get_effective_sample_size, scale_to_sample_size
from ordinate.data.validity import check_cells
from ordinate.exceptions import TableError
from ordinate.methods.rc.arguments import RCWeights
from ordinate.methods.rc.layout import compute_score_weights, is_paired_by_index, take_dense
from ordinate.methods.rc.sampling import TableCells

type Layers = Mapping[Any, TableLike]

_MAX_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class LayerLayout:
    """Arrays have the shape (n_layers, n_rows, n_columns), over the labels of all layers."""

    tables: tuple[Table, ...]
    layers: pd.Index
    rows: pd.Index
    columns: pd.Index
    is_layered: bool  # False for a table that was passed alone
    weighting: RCWeights

    @cached_property
    def parts(self) -> list[TableCells]:
        """Each table, with the flat indices of its cells."""
        shape = len(self.layers), len(self.rows), len(self.columns)
        parts = []
        for table, indices in zip(
            self.tables, np.arange(np.prod(shape)).reshape(shape), strict=True
        ):
            rows = get_label_indices(table.rows, self.rows)
            columns = get_label_indices(table.columns, self.columns)
            parts.append(TableCells(table, indices[np.ix_(rows, columns)]))
        return parts

    @cached_property
    def counts(self) -> Array:
        """Each layer is scaled to its own sample size."""
        counts = np.zeros((len(self.layers), len(self.rows), len(self.columns)))
        for table, indices in self.parts:
            cells = take_dense(scale_to_sample_size(table), *map(np.arange, table.shape))
            counts.flat[indices] = cells
        return counts

    @cached_property
    def sample_size(self) -> float | None:
        is_known = all(get_effective_sample_size(table) is not None for table in self.tables)
        return float(self.counts.sum()) if is_known else None

    @cached_property
    def expected(self) -> Array:
        """The fit of independence within each layer."""
        return compute_independence(self.counts)

    def find_partners(self, option: str, is_square: bool = False) -> Array:
        """Return the index of the column of each row's class, or -1. Errors name `option`."""
        if self.rows.equals(self.columns) or is_paired_by_index(self.rows, self.columns):
            return np.arange(len(self.rows))
        partners = get_label_indices(self.rows, self.columns)
        shape = len(self.rows), len(self.columns)
        if np.count_nonzero(partners >= 0) < (max(shape) if is_square else min(shape)):
            unmatched = self.rows.map(str).symmetric_difference(self.columns.map(str))
            raise TableError(
                f"{option} needs the same labels on rows and columns; they differ in "
                f"{format_list(unmatched)}. Give each category one label, or remove it."
            )
        return partners

    def compute_weights(self, counts: Array) -> tuple[Array, Array]:
        """Return the weights of rows and columns, which are common to all layers."""
        return compute_score_weights(counts.sum(axis=0), self.weighting)

    def generate_notes(self) -> Iterator[str]:
        """Yield the tables' notes, and one for each layer that lacks a class."""
        yield from merge_layer_notes(dict(zip(self.layers, self.tables, strict=True)))
        for layer in np.flatnonzero(~self.expected.all(axis=(1, 2))).tolist():
            name, counts = self.layers[layer], self.counts[layer]
            prefix = f"Layer {name}: " * self.is_layered
            sides = ("row", self.rows, 1), ("column", self.columns, 0)
            empty = [
                f"{s} {x}" for s, labels, axis in sides for x in labels[~counts.any(axis=axis)]
            ]
            yield f"{prefix}There are no counts in {format_list(empty)}."


def build_layer_layout(data: TableLike | Layers, weighting: RCWeights) -> LayerLayout:
    layers: Mapping[Hashable, TableLike] = data if isinstance(data, Mapping) else {"table": data}
    if (is_layered := isinstance(data, Mapping)) and len(layers) < 2:
        raise TableError(f"`layers` must hold at least 2 tables; got {len(layers)}.")
    tables = []
    for name, table in layers.items():
        try:
            tables.append(_validate_layer(table))
        except TableError as error:
            raise TableError(f"Layer {name}: " * is_layered + str(error)) from None
    names = pd.Index(list(layers), name="layer", tupleize_cols=False)
    rows = _unite_labels(names, [table.rows for table in tables], "row")
    columns = _unite_labels(names, [table.columns for table in tables], "column")
    if (size := len(names) * len(rows) * len(columns)) > _MAX_CELLS:
        raise TableError(f"There are {size:,} cells; the limit is {_MAX_CELLS:,}. Merge classes.")
    return LayerLayout(tuple(tables), names, rows, columns, is_layered, weighting)


def merge_layer_notes(layers: Mapping[Any, Table]) -> list[str]:
    """Return the notes of all layers once, and the others with the name of their layer."""
    common = set.intersection(*(set(table.notes) for table in layers.values()))
    notes = (
        note if note in common else f"Layer {name}: {note}"
        for name, table in layers.items()
        for note in table.notes
    )
    return list(dict.fromkeys(notes))


def compute_independence(counts: Array) -> Array:
    totals = counts.sum(axis=(-2, -1), keepdims=True)
    return np.asarray(counts.sum(-1, keepdims=True) * counts.sum(-2, keepdims=True) / totals)


def _validate_layer(data: TableLike) -> Table:
    check_cells(table := as_table(data), counts=True)
    if min(np.count_nonzero(margin) for margin in table.margins) < 2:
        raise TableError("An association needs counts in at least 2 rows and 2 columns.")
    return check_input(table)


def _unite_labels(names: pd.Index, sides: list[pd.Index], side: str) -> pd.Index:
    labels = sides[0]
    for name, other in zip(names[1:], sides[1:], strict=True):
        if other.equals(labels):
            continue
        is_new = get_label_indices(other, labels) < 0
        if np.count_nonzero(~is_new) < 2:
            raise TableError(
                f"Layer {name} shares fewer than 2 {side} labels with those before it: it has "
                f"{format_list(other)}, and they have {format_list(labels)}. Label them alike."
            )
        labels = labels.append(other[is_new]).rename(labels.name)
    return labels

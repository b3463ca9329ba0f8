"""Label alignment. Labels keep their dtype in a table, and are compared as text."""

from collections.abc import Iterable, Mapping
from itertools import permutations
from typing import Literal, Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.exceptions import TableError

type Labels = Iterable[object] | str | int
type Side = Literal["row", "column"]


class Labelled(Protocol):
    """An object with row and column labels, such as a `Table`."""

    @property
    def rows(self) -> pd.Index: ...
    @property
    def columns(self) -> pd.Index: ...


def convert_to_text(labels: pd.Index) -> pd.Index:
    """Return `labels` as strings."""
    return labels if labels.inferred_type == "string" else pd.Index(map(str, labels), dtype=object)


def get_label_indices(requested: pd.Index, labels: pd.Index) -> Array:
    """Return the index in `labels` of each of `requested`, or -1. `labels` must be unique."""
    if requested.equals(labels):
        return np.arange(len(labels))
    return np.asarray(convert_to_text(labels).get_indexer(convert_to_text(requested)))


def get_argument_indices(name: str, requested: pd.Index, labels: pd.Index) -> Array:
    """Return the index of each of `requested` in `labels`, the labels of the argument `name`.

    Raises `TableError` if one of `requested` is absent from `labels`, or occurs more than once.
    """
    unique_indices = np.flatnonzero(~convert_to_text(labels).duplicated(keep=False))
    indices = get_label_indices(requested, labels[unique_indices])
    if (indices < 0).any():
        raise TableError(
            f"`{name}` has no value, or more than one, for {format_list(requested[indices < 0])}. "
            "Give it the table's labels, each once, or pass an array in the table's order."
        )
    return np.asarray(unique_indices[indices])


def align_argument(
    name: str,
    argument: object,
    table: Labelled,
    input_table: Labelled,
    *,
    match_columns: bool = True,
) -> Array:
    """Return a per-row or per-cell argument as finite floats, in the order of `table`.

    Parameters
    ----------
    name
        The parameter's name, for error messages.
    argument
        A Series or DataFrame is matched by label, and may have extra labels. A dense or sparse
        array is in the order of `input_table`. A scalar applies to every row.
    table
        The n rows and m columns to align to.
    input_table
        The table as the user passed it, before rows or columns were dropped.
    match_columns
        If False, the argument's k columns are not the table's (as with scores) and are all kept.

    Returns
    -------
    Array
        Shape (n, 1) for one value per row, (n, m) for one per cell, or (n, k).

    Raises
    ------
    TableError
        If the type or shape is wrong, a label is absent or repeated, or a value is not finite.
    """
    row_count, column_count = len(input_table.rows), len(input_table.columns)
    requirement = f"`{name}` must hold finite numbers for each of the {row_count:,} rows"
    if match_columns:
        requirement += f", or for each of the {row_count:,} x {column_count:,} cells"
    try:
        values = np.asarray(argument.toarray() if sparse.issparse(argument) else argument, float)
    except TypeError, ValueError:
        raise TableError(f"{requirement}; got a non-numeric {type(argument).__name__}.") from None
    shape = values.shape
    if values.ndim < 2:
        values = np.full((row_count, 1), values) if values.ndim == 0 else values[:, None]
    is_per_cell = match_columns and values.shape[1] != 1
    axes = [input_table.rows, input_table.columns]
    if isinstance(argument, pd.DataFrame | pd.Series):
        axes = argument.axes
    elif values.shape != (row_count, column_count if is_per_cell else values.shape[1]):
        raise TableError(f"{requirement}; got shape {shape}.")
    values = values[get_argument_indices(name, table.rows, axes[0])]
    if is_per_cell:
        values = values[:, get_argument_indices(name, table.columns, axes[1])]
    if not (is_finite := np.isfinite(values).all(axis=1)).all():
        rows = format_list(table.rows[~is_finite])
        raise TableError(f"{requirement}; got a missing or infinite value in row {rows}.")
    return np.asarray(values)


def is_default_index(labels: pd.Index) -> bool:
    """Return whether `labels` are the 0, 1, 2, ... that pandas assigns in the absence of ids."""
    return labels.name is None and labels.equals(pd.RangeIndex(len(labels)))


def check_comparable(labels_by_name: Mapping[str, pd.Index]) -> None:
    """Raise `TableError` if a default index would be matched to ids from 1, shifting every row."""
    for (name, labels), (other_name, ids) in permutations(labels_by_name.items()):
        if not is_default_index(labels) or "0" in convert_to_text(ids):
            continue
        is_default_subset = ids.name is None and ids.dtype.kind in "iu" and ids.min() > 1
        if not is_default_subset and (get_label_indices(ids, labels) < 0).any():
            raise TableError(
                f"There are no ids on {name}, and rows are never matched by position. "
                f"Give {name} the row ids of {other_name} ({format_list(ids, 3)}) as the index."
            )


def check_unique(labels: pd.Index, side: Side | Literal["metadata row"]) -> None:
    """Raise `TableError` if `labels` has duplicates."""
    text = convert_to_text(labels) if labels.dtype == object else labels
    if not text.is_unique:
        duplicates = text[text.duplicated()].unique()
        numbers = format_list(np.flatnonzero(text.isin(duplicates[:1])) + 1)
        raise TableError(
            f"Each {side} needs a unique label, but these repeat: {format_list(duplicates)} "
            f"({duplicates[0]} is on {side}s {numbers}). Rename them, or sum them."
        )


def make_label_mask(names: Labels, labels: pd.Index, side: Side) -> Array:
    """Return a boolean mask of `names` in `labels`. Raises `TableError` for an unknown name."""
    name_list = [names] if isinstance(names, str) or not isinstance(names, Iterable) else [*names]
    requested = pd.Index(name_list, dtype=object, tupleize_cols=False)
    mask = np.zeros(len(labels), bool)
    if requested.empty:
        return mask
    indices = get_label_indices(requested, labels)
    if (indices < 0).any():
        raise TableError(
            f"The table has no {side} named {format_list(requested[indices < 0])}. "
            f"Its {side}s are {format_list(labels)}."
        )
    mask[indices] = True
    return mask

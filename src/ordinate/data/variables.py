"""Columns of metadata, read as numbers or as factors."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.exceptions import TableError


def is_factor(values: pd.Series) -> bool:
    """Return True for text, categories and booleans, and False for numbers and dates."""
    return values.infer_objects().dtype.kind not in "iufmM"


def get_factor_levels(values: pd.Series) -> list[Hashable]:
    """Return the observed levels: in a categorical's order, and otherwise sorted."""
    levels = list(values.unique())
    if isinstance(values.dtype, pd.CategoricalDtype):
        return [level for level in values.cat.categories if level in levels]
    if is_factor(values):
        return sorted(levels, key=lambda level: (str(level).casefold(), str(level)))
    return sorted(levels)


def format_level(level: Hashable) -> str:
    """Return `level` as text, without the ".0" of an integer-valued float."""
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)


def convert_to_numbers(name: Hashable, values: pd.Series) -> Array:
    """Return `values` as finite floats, with dates in days. `name` is for the `TableError`."""
    if values.dtype.kind == "M":
        values = values - pd.Timestamp(0, tz=values.dt.tz)
    if values.dtype.kind == "m":
        numbers = np.asarray(values.to_numpy() / np.timedelta64(1, "D"), float)
    else:
        numbers = np.asarray(pd.to_numeric(values, errors="coerce"), float)
    if (is_invalid := ~np.isfinite(numbers)).any():
        raise TableError(
            f"{name} must be a finite number, but is {format_list(values[is_invalid].unique())} "
            f"in rows {format_list(values.index[is_invalid])}. "
            "Correct the values or drop the rows."
        )
    return numbers


def describe_stray_text(values: pd.Series) -> str | None:
    """Describe text among numbers, or return None. One "n.d." would make each number a level."""
    if not is_factor(values) or isinstance(values.dtype, pd.CategoricalDtype):
        return None
    is_text = pd.to_numeric(values, errors="coerce").isna()
    if is_text.any() and values[~is_text].nunique() > max(
        len(values) / 4, values[is_text].nunique(), 4
    ):
        examples, rows = format_list(values[is_text].unique()), format_list(values.index[is_text])
        return f"holds numbers, but also {examples} in rows {rows}"
    return None

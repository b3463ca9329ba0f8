"""The ids and labels of a grid. Blank or repeated ones are refused by line or field."""

from collections.abc import Callable
from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.exceptions import TableError
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.header_patterns import (
    get_stem,
    is_amount,
    is_id_name,
    is_number,
    is_site_name,
    is_species_name,
    normalize_name,
)
from ordinate.notes import emit_warning

_LINE_NUMBER_NAMES = ("", "unnamed0", "rownames", "rowname")


def get_filled_labels(grid: Grid, column: int) -> pd.Index[str]:
    labels = grid.get_labels(column)
    if len(blank := np.flatnonzero(labels == "")):
        raise TableError(
            f"The label in {grid.format_columns([column])} is blank on {grid.format_rows(blank)}. "
            "Fill it in, or remove the line."
        )
    return labels


def get_column_labels(grid: Grid) -> pd.Index[str]:
    labels = pd.Index(grid.header)
    if len(blank := np.flatnonzero(labels == "")):
        raise TableError(
            f"The header has no name for {grid.format_columns(blank)}, above cells that are "
            "filled. Name every column, or remove it."
        )
    return labels


def check_unique_rows(grid: Grid, labels: pd.Index[str], advice: str = "") -> None:
    _check_unique(labels, lambda rows: f"on {grid.format_rows(rows)}", advice)


def check_unique_columns(grid: Grid, advice: str = "") -> None:
    labels = get_column_labels(grid)
    _check_unique(
        labels, lambda columns: f"in {grid.format_columns(columns)} of the header", advice
    )


def warn_of_similar_labels(labels: pd.Index[str]) -> list[str]:
    """Warn if distinct labels differ only in case, spacing or a final point."""
    distinct = labels.unique()
    keys = distinct.map(lambda s: " ".join(normalize("NFKC", s).casefold().split()).rstrip("."))
    if keys.is_unique:
        return []
    names = format_list(list(map(repr, distinct[keys == keys[keys.duplicated()][0]])))
    return [emit_warning(f"{names} are distinct labels. If they are one thing, spell them alike.")]


def is_serial_column(labels: pd.Index[str]) -> bool:
    return bool(labels.is_unique and labels.str.fullmatch("[0-9]+").all())


def drop_line_numbers(grid: Grid) -> Grid:
    """R and pandas write 1, 2, 3 or 0, 1, 2 in an unnamed column, before the real ids."""
    if len(grid.header) < 3 or normalize_name(grid.header[0]) not in _LINE_NUMBER_NAMES:
        return grid
    if not is_serial_column(grid.get_labels(0)):
        return grid
    if is_id_name(grid.header[1]) or is_text(grid.get_labels(1)):
        note = "Skipped the first column, which only numbers the lines."
        return grid.drop_columns(0).with_notes(note)
    return grid


def find_id_column(grid: Grid) -> int:
    """Return 0, unless that column cannot be ids and another, with the name of an id, can."""
    if not grid.header[0] or is_id_name(grid.header[0]):
        return 0
    candidates = [
        column
        for column, name in enumerate(grid.header)
        if is_id_name(name) and grid.get_labels(column).is_unique
    ]
    first = grid.get_labels(0)
    if len(candidates) != 1 or (first.is_unique and is_text(first)):
        return 0
    return candidates[0] if not first.is_unique or is_text(grid.get_labels(candidates[0])) else 0


def split_row_ids(grid: Grid, row_ids: bool | None) -> tuple[Grid, pd.Index[str]]:
    """Return the grid without its column of ids, and the ids, which may repeat."""
    if row_ids is None and (column := find_id_column(grid)):
        return grid.drop_columns(column), get_filled_labels(grid, column)
    corner, first = grid.header[0], grid.get_labels(0)
    is_numeric = not is_text(first) and any(map(is_number, first))
    if all(map(is_number, grid.header)) and is_numeric and not row_ids:
        grid = replace(
            grid,
            header=[str(number + 1) for number in range(len(grid.header))],
            line_numbers=np.insert(grid.line_numbers, 0, grid.header_line_number),
        )
        note = "The file has no labels, so rows and columns are numbered."
        return grid.with_notes(note), number_rows(grid)
    is_named = not corner or is_site_name(corner) or is_species_name(corner)
    if all(map(is_number, grid.header[1:])):
        grid = _check_numeric_header(grid, first, is_named)
    if row_ids is None and is_numeric and not is_named:
        numbers = pd.to_numeric(first.to_series(), errors="coerce")
        if _have_one_stem(grid.header) or (numbers == 0).sum() > 1:
            row_ids = False
        elif first.is_unique and not (numbers.is_monotonic_increasing and numbers.iloc[0] > 0):
            message = (
                f"The numbers in the first column, {corner}, were read as row ids. "
                "If they are data, pass row_ids=False; if not, row_ids=True."
            )
            grid = grid.with_notes(emit_warning(message))
    if row_ids is False:
        note = f"The first column, {corner}, is read as data, and rows are numbered from 1."
        return grid.with_notes(f"{note} If it holds ids, pass row_ids=True."), number_rows(grid)
    return grid.drop_columns(0), get_filled_labels(grid, 0)


def number_rows(grid: Grid) -> pd.Index[str]:
    return pd.Index([str(number + 1) for number in range(grid.shape[0])])


def is_text(labels: pd.Index[str]) -> bool:
    """Return whether most labels are words."""
    sample = labels[:1000]
    return sum(not is_amount(text) for text in sample) > len(sample) / 2


def has_fractions(labels: pd.Index[str]) -> bool:
    return bool(labels.str.fullmatch(r"\d*[.,]\d*[1-9]\d*").any())


def _check_numeric_header(grid: Grid, first: pd.Index[str], is_named: bool) -> Grid:
    """A header of numbers may be the first row of a file that has no header."""
    corner, *names = grid.header
    if _have_one_stem([corner, *first[:20]]) or (not is_named and len(set(names)) < len(names)):
        raise TableError(f"The first line ({corner}) looks like data. Add a line of column names.")
    if is_named or pd.to_numeric(pd.Series(names), errors="coerce").is_monotonic_increasing:
        return grid
    message = f"The first line ({corner}) is read as names. If it is data, add a line of names."
    return grid.with_notes(emit_warning(message))


def _have_one_stem(names: list[str]) -> bool:
    return len(stems := set(map(get_stem, names))) == 1 and None not in stems


def _check_unique(labels: pd.Index[str], locate: Callable[[Array], str], advice: str) -> None:
    if not labels.is_unique:
        repeated = labels[labels.duplicated()].unique()
        others = f", and {len(repeated) - 1:,} more labels repeat" * (len(repeated) > 1)
        raise TableError(
            f"{repeated[0]} appears {locate(np.flatnonzero(labels == repeated[0]))}{others}. "
            f"Give each its own label.{advice}"
        )

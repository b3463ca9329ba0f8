"""Type the columns of metadata: numbers or dates where they can be, and text otherwise."""

import re

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.exceptions import TableError
from ordinate.io.options import DecimalMark
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.labels import check_unique_columns, warn_of_similar_labels
from ordinate.io.parsing.missing_values import MISSING_LABELS, MISSING_REASON
from ordinate.io.parsing.numbers import CellKind, detect_decimal_mark, parse_cells
from ordinate.notes import emit_warning

_TIME = r"(?:[T ]\d\d?:\d\d[\d:.]*(?: ?[AP]M|Z|[+-]\d\d:?\d\d)?)?"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*"
_YEAR_FIRST = re.compile(rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}")
_NAMED_MONTH = re.compile(rf"(?:\d\d?[ -]{_MONTH}[ -]|{_MONTH} \d\d?,? )\d{{4}}{_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2\d{{4}}{_TIME}")


def build_typed_frame(grid: Grid, decimal: DecimalMark | None) -> pd.DataFrame:
    """Return the columns of `grid`, each with its inferred type, under a default index."""
    check_unique_columns(grid)
    labels = [grid.get_labels(column) for column in range(grid.shape[1])]
    numeric = [column for column, texts in enumerate(labels) if _may_be_numbers(texts)]
    columns = {}
    for column, texts in enumerate(labels):
        values = parse_dates(texts)
        if values is None and column in numeric:
            mark = _detect_column_mark(grid, column, numeric, decimal)
            values = parse_numbers(grid.select_columns([column]), mark)
        if values is None:
            is_missing = texts.isin(MISSING_LABELS)
            if not texts[~is_missing].is_unique:
                warn_of_similar_labels(texts[~is_missing])
            values = np.asarray(texts.where(~is_missing, np.nan))
        columns[grid.header[column]] = values
    return pd.DataFrame(columns)


def parse_numbers(column: Grid, decimal: DecimalMark) -> Array | None:
    """Return a grid of one column as numbers, or None if it holds other text."""
    texts = column.get_labels(0)
    values, kinds = (part[:, 0] for part in parse_cells(column, decimal))
    is_number = kinds == CellKind.NUMBER
    is_invalid = (kinds == CellKind.TEXT) & ~texts.str.fullmatch(MISSING_REASON.pattern)
    if values[is_number].any():  # then 5% may stand for 5 or for 0.05
        is_invalid |= kinds == CellKind.PERCENT
    if not is_invalid.any():
        is_integer = is_number.all() and (values % 1 == 0).all() and abs(values).max() < 2**53
        return values.astype(np.int64) if is_integer else values
    if is_invalid.sum() < is_number.sum() / 2:
        emit_warning(
            f"{column.header[0]} is mostly numbers, but is read as categories because it holds "
            f"{format_list(texts[is_invalid].unique(), 3)} "
            f"({column.format_rows(np.flatnonzero(is_invalid))}). "
            "Correct those cells, or leave them blank."
        )
    return None


def parse_dates(texts: pd.Index[str]) -> Array | None:
    """Return `texts` as dates, or None unless each is missing or an unambiguous date."""
    is_missing = texts.isin(MISSING_LABELS) | texts.str.fullmatch(MISSING_REASON.pattern)
    distinct = texts[~is_missing].unique()
    if distinct.empty:
        return None
    day_first = False
    if not all(_YEAR_FIRST.fullmatch(text) or _NAMED_MONTH.fullmatch(text) for text in distinct):
        matches = [match for text in distinct if (match := _YEAR_LAST.fullmatch(text))]
        if len(matches) < len(distinct):
            return None
        day_first = any(int(match[1]) > 12 or match[2] == "." for match in matches)
        if day_first == any(int(match[3]) > 12 for match in matches):
            emit_warning(
                f"{texts.name} is read as categories, because its dates, such as {distinct[0]!r}, "
                "do not show whether the day or the month is first. Write them as YYYY-MM-DD."
            )
            return None
    dates = pd.to_datetime(
        texts.where(~is_missing), errors="coerce", dayfirst=day_first, utc=True, format="mixed"
    )
    return None if dates[~is_missing].hasnans else np.asarray(dates.tz_localize(None))


def _may_be_numbers(labels: pd.Index[str]) -> bool:
    """Codes such as 007 are not numbers."""
    distinct = labels.unique()
    has_numbers = distinct.str.match("[-+\u2212]?[.,]?[0-9]").any()
    return bool(has_numbers and not distinct.str.fullmatch("0[0-9]+").any())


def _detect_column_mark(
    grid: Grid, column: int, numeric: list[int], decimal: DecimalMark | None
) -> DecimalMark:
    """A column's own cells decide, and where they are ambiguous, those of the other columns."""
    try:
        return detect_decimal_mark(grid.select_columns([column]), decimal)
    except TableError:
        return detect_decimal_mark(grid.select_columns(numeric), decimal)

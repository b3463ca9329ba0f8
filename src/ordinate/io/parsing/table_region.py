"""Locate the table in its file, among titles, footnotes, and blank rows and columns."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array
from ordinate.exceptions import TableError
from ordinate.io import limits
from ordinate.io.parsing.grid import Grid, Records
from ordinate.io.parsing.header import find_header
from ordinate.io.parsing.header_patterns import clean_label, is_number
from ordinate.notes import Note

# Limits of the search for the header.
_MAX_HEAD_FILLED_ROWS = 60
_MAX_HEAD_LINES = 100_000
_MAX_HEAD_CELLS = 2**16
_MAX_FOOTER_ROWS = 20


def locate_table(records: Records, delimiter: str | None = None) -> Grid:
    """Return the data rows of `records` under their header, with notes on what was skipped."""
    head = read_head(records)
    header_index = find_header(head)
    header = _align_header(head[header_index], head[header_index + 1 :])
    line_numbers = np.arange(header_index + 2, len(records.starts) + 1)
    limits.check_shape(len(line_numbers), width := len(header))
    field_numbers = np.arange(width) + 1
    grid = Grid(
        records,
        header,
        header_index + 1,
        line_numbers,
        field_numbers,
        delimiter,
        record_length=width,
    )
    unnamed = [column for column, name in enumerate(header) if not name]
    is_filled = grid.select_columns(unnamed).find_filled_cells().any(axis=0)
    grid = grid.drop_columns(*np.array(unnamed, int)[~is_filled])
    above = (" ".join(filter(None, row)).strip() for row in head[:header_index])
    if titles := list(filter(None, above)):
        grid = grid.with_notes(
            Note(f"Skipped above the header: {_format_quoted(titles)}.", "titles")
        )
    grid = _select_data_rows(grid, width) if len(line_numbers) else grid
    if not len(grid.line_numbers):
        raise TableError(f"There are no rows below the header ({_format_quoted(header)}).")
    return grid


def check_row_lengths(grid: Grid) -> None:
    """Refuse a row that is too short or too long: its values may have shifted."""
    if (width := grid.record_length) is None:
        return
    lengths = grid.records.lengths[grid.line_numbers - 1]
    for row in np.flatnonzero(lengths != width).tolist():
        cells = grid.records.get_row(grid.line_numbers[row])
        is_short = len(cells) < width and not grid.get_text(row, -1)
        if is_short or any(map(str.strip, cells[width:])):
            raise TableError(
                f"{grid.format_rows([row]).capitalize()} ({cells[0].strip()[:40]}) has "
                f"{format_count(len(cells), 'field')}, not {width:,}, so its values may be under "
                "the wrong names. Give it one field for each column, and quote any text that "
                "contains the delimiter."
            )


def read_head(records: Records) -> list[list[str]]:
    """Return the first records: enough of them to contain the header."""
    head, filled_count = [], 0
    for line_number in range(1, min(len(records.starts), _MAX_HEAD_LINES) + 1):
        head.append(row := records.get_row(line_number))
        filled_count += any(row) and not row[0].startswith("#")
        is_large = filled_count > 5 and records.starts[line_number - 1] > _MAX_HEAD_CELLS
        if is_large or filled_count >= _MAX_HEAD_FILLED_ROWS:
            break
    return head


def _align_header(cells: list[str], below: list[list[str]]) -> list[str]:
    """Return a name, or "", for each field of a row of the most common length."""
    header = [clean_label(cell) for cell in cells]
    rows = [row for row in below if sum(map(bool, row)) > 1]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else len(header)
    if width == len(header) + 1 and header[0] and any(row[-1].strip() for row in rows):
        return ["", *header]  # R writes no name over the ids
    while len(header) > width and not header[-1]:
        header.pop()
    return header + [""] * (width - len(header))


def _select_data_rows(grid: Grid, width: int) -> Grid:
    """Drop blank lines, comments and footnotes."""
    first_cells = pc.utf8_trim_whitespace(grid.get_strings(0))

    def match_first_cell(pattern: str) -> Array:
        return np.asarray(pc.match_substring_regex(first_cells, pattern))

    candidates = match_first_cell("^(#|$)")
    candidates[-_MAX_FOOTER_ROWS:] = True
    filled_counts = np.full(len(grid.line_numbers), width)
    filled_counts[candidates] = grid.select_rows(candidates).find_filled_cells().sum(axis=1)

    def is_remark(row: int) -> bool:
        cells = grid.records.get_row(grid.line_numbers[row])
        is_prose = len(cells) != width and not any(map(is_number, cells[1:]))
        return bool(filled_counts[row] == 1 or is_prose)

    keep = filled_counts > 0
    for row in np.flatnonzero(match_first_cell("^#")).tolist():
        if any(map(is_number, grid.records.get_row(grid.line_numbers[row]))):
            continue
        text = grid.get_text(row, 0)
        is_id = len(text.split()) == 1 and any(map(str.isdigit, text))  # such as #12
        keep[row] = not (text.startswith("#q2:") or (not is_id and is_remark(row)))
    footnotes: list[str] = []
    for row in np.flatnonzero(keep)[: -_MAX_FOOTER_ROWS - 1 : -1].tolist():
        text = grid.get_text(row, 0)
        could_be_id = len(text.split()) < 3 and ": " not in text and any(map(str.isalnum, text))
        if len(grid.header) == 1 or not is_remark(row) or (could_be_id and filled_counts[row - 1]):
            break
        keep[row] = False
        footnotes.insert(0, text)
    if footnotes:
        grid = grid.with_notes(f"Skipped below the table: {_format_quoted(footnotes)}.")
    return grid.select_rows(keep)


def _format_quoted(texts: Sequence[str]) -> str:
    return format_list([repr(text if len(text) < 60 else f"{text[:57]}...") for text in texts], 3)

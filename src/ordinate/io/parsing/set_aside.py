"""Choose the columns and rows of a wide table that are metadata."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.data.input_checks import find_summary_names
from ordinate.data.subtotals import find_subtotals
from ordinate.exceptions import TableError
from ordinate.io.options import DecimalMark, ReadOptions
from ordinate.io.parsing.cover_codes import parse_codes
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.header_patterns import is_amount, is_id_name
from ordinate.io.parsing.non_counts import NonCount, find_non_counts
from ordinate.io.parsing.numbers import CellKind, ParsedCells, detect_decimal_mark, parse_cells
from ordinate.io.parsing.variable_names import is_variable_name
from ordinate.notes import Note, emit_warning

# Variables stand at the edges of a table, so the cost does not grow with its size.
_EDGE_SIZE = 100
_SAMPLE_SIZE = 300
_TEXT = "text"


def find_variables(
    grid: Grid, rows: Sequence[str], options: ReadOptions, is_transposed: bool
) -> tuple[list[int], list[int], list[str]]:
    """Return the columns and the rows of `grid` that are certainly variables, and notes.

    Raises one `TableError` that names them all if any other may be a variable too.
    """
    column_indices, row_indices = _get_edge_indices(grid.shape[1]), _get_edge_indices(len(rows))
    column_names = [grid.header[column] for column in column_indices]
    row_names = [rows[row] for row in row_indices]
    sample = grid.select_rows(slice(_SAMPLE_SIZE)).select_columns(column_indices)
    cells = _parse_sample(sample, options)
    in_columns = _classify_columns(sample, cells, options)
    in_rows: list[NonCount] = []
    if is_transposed:
        excluded = {column_indices[result.column] for result in in_columns}
        sites = [j for j in range(min(grid.shape[1], _SAMPLE_SIZE)) if j not in excluded]
        row_sample = grid.select_rows(row_indices).select_columns(sites).transpose(row_names)
        in_rows = _classify_columns(row_sample, _parse_sample(row_sample, options), options)
    results = [(column_names[result.column], result) for result in in_columns]
    results += [(row_names[result.column], result) for result in in_rows]
    if not all(result.is_certain for _, result in results):
        totals = [] if options.as_is else _find_totals(column_names, cells.values, in_columns)
        raise TableError(_describe_candidates([*results, *totals]))
    notes: list[str] = []
    if results:
        reasons = {name: result.reason for name, result in results}
        listed = format_list([f"{name} ({reason})" for name, reason in reasons.items()], 20)
        message = f"Set aside as metadata: {listed}. To count them, pass as_is=True."
        notes.append(Note(message, "set_aside", reasons=reasons))
    if not is_transposed and not options.as_is:
        notes += _warn_of_variable_names("lines", row_names, "remove them from the file")
        if not results and np.nan_to_num(cells.values).all():
            advice = "set them aside with metadata_columns="
            notes += _warn_of_variable_names("columns", column_names, advice)
    return (
        [column_indices[result.column] for result in in_columns],
        [row_indices[result.column] for result in in_rows],
        notes,
    )


def _get_edge_indices(length: int) -> list[int]:
    return sorted({*range(length)[:_EDGE_SIZE], *range(length)[-_EDGE_SIZE:]})


def _parse_sample(sample: Grid, options: ReadOptions) -> ParsedCells:
    decimal: DecimalMark = "."
    with suppress(TableError):  # an ambiguous cell may be in a column that is then set aside
        decimal = detect_decimal_mark(sample, options.decimal)
    return parse_cells(sample, decimal, parse_codes(options.codes))


def _classify_columns(sample: Grid, cells: ParsedCells, options: ReadOptions) -> list[NonCount]:
    is_text, is_number = cells.kinds == CellKind.TEXT, ~np.isnan(cells.values)
    text_columns = [
        column
        for column in np.flatnonzero(
            is_text.sum(axis=0) > np.maximum(1, is_number.sum(axis=0))
        ).tolist()
        if not all(len(text) < 2 or is_amount(text) for text in sample.get_labels(column))
    ]
    if len(text_columns) == sample.shape[1]:
        return []  # codes, or no table of counts; the first cell is reported
    results = [NonCount(column, _TEXT, False) for column in text_columns]
    numeric = np.flatnonzero(~is_text.any(axis=0))
    if not options.as_is and len(numeric):
        names = [sample.header[column] for column in numeric]
        for result in find_non_counts(names, cells.values[:, numeric]):
            results.append(result._replace(column=int(numeric[result.column])))
    return sorted(results)


def _find_totals(
    names: list[str], values: Array, variables: list[NonCount]
) -> list[tuple[str, NonCount]]:
    columns = np.delete(np.arange(len(names)), [result.column for result in variables])
    is_total = find_summary_names([names[column] for column in columns])
    is_total |= find_subtotals(np.nan_to_num(values[:, columns])) > 0
    return [(names[j], NonCount(j, "a total", False)) for j in columns[is_total].tolist()]


def _describe_candidates(results: list[tuple[str, NonCount]]) -> str:
    listed = format_list([f"{name} ({result.reason})" for name, result in results], len(results))
    alternative = "If they are all counts, pass as_is=True."
    if any(result.reason == _TEXT for _, result in results):
        alternative = (
            "If the text stands for amounts, give their values with codes=. If each line is one "
            "record of a site, a species and an amount, name those columns with long=(...)."
        )
    return (
        f"These do not look like counts: {listed}. Set them aside with "
        f"metadata_columns={[name for name, _ in results]!r}. {alternative}"
    )


def _warn_of_variable_names(side: str, names: list[str], advice: str) -> list[str]:
    """Where the values cannot confirm it, a variable's name is only a warning."""
    variables = [name for name in names if is_variable_name(name) and not is_id_name(name)]
    if not 0 < len(variables) < len(names) / 4:
        return []
    message = (
        f"These {side} are read as counts: {format_list(variables)}. If they are not, {advice}."
    )
    return [emit_warning(message)]

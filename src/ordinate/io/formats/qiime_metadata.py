"""QIIME 2 metadata, by its own rules: directives, comments, short rows and missing values."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.exceptions import TableError
from ordinate.io.formats.metadata import split_metadata_ids
from ordinate.io.input_file import InputFile
from ordinate.io.options import DecimalMark
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.header_patterns import clean_label, is_number
from ordinate.io.parsing.labels import check_unique_columns
from ordinate.io.parsing.missing_values import INSDC_MISSING
from ordinate.io.parsing.numbers import detect_decimal_mark
from ordinate.io.parsing.table_region import check_row_lengths, read_head
from ordinate.io.parsing.variables import parse_dates, parse_numbers

_ID_HEADER = re.compile(r"(?i:(sample|feature)[ -]?id)|#(Sample|OTU) ?ID|sample_name")
_MISSING_SCHEMES = {"blank": ("",), "no-missing": (), "INSDC:missing": ("", *INSDC_MISSING)}
_DIRECTIVES = {"#q2:types": ("numeric", "categorical"), "#q2:missing": tuple(_MISSING_SCHEMES)}


def read_qiime_metadata(file: InputFile, id_column: str | None) -> pd.DataFrame | None:
    """Return None unless the file has a directive, or is tab-separated with QIIME's id header."""
    records = file.grid.records
    head = [list(map(clean_label, row)) or [""] for row in read_head(records)]
    index = next((i for i, row in enumerate(head) if _is_header(row)), 0)
    header = head[index]
    directives = {row[0]: row for row in head[index + 1 :] if row[0] in _DIRECTIVES}
    if not directives and not (file.grid.delimiter == "\t" and _ID_HEADER.fullmatch(header[0])):
        return None
    while not header[-1]:
        header.pop()
    grid = replace(
        file.grid,
        header=header,
        line_numbers=np.arange(index + 2, len(records.starts) + 1),
        field_numbers=np.arange(len(header)) + 1,
        record_length=len(header),
    )
    is_comment = np.asarray(grid.get_labels(0).str.startswith("#"))
    grid = grid.select_rows(grid.find_filled_cells().any(axis=1) & ~is_comment)
    check_row_lengths(grid.select_rows(records.lengths[grid.line_numbers - 1] > len(header)))
    types, schemes = (_parse_directive(name, directives, header) for name in _DIRECTIVES)
    grid, ids = split_metadata_ids(grid, grid.get_column_index(id_column) if id_column else 0)
    check_unique_columns(grid)
    columns = {
        name: _parse_column(
            grid.select_columns([column]),
            types.get(name),
            schemes.get(name, "blank"),
            file.options.decimal,
        )
        for column, name in enumerate(grid.header)
    }
    return pd.DataFrame(columns).set_axis(ids)


def _is_header(row: list[str]) -> bool:
    return bool(_ID_HEADER.fullmatch(row[0]) or (any(row) and not row[0].startswith("#")))


def _parse_directive(
    name: str, directives: dict[str, list[str]], header: list[str]
) -> dict[str, str]:
    choices = {choice.lower(): choice for choice in _DIRECTIVES[name]}
    declared = dict(zip(header[1:], directives.get(name, [])[1:], strict=False))
    for column, value in declared.items():
        if value and value.lower() not in choices:
            raise TableError(
                f"{name} must be one of {', '.join(choices.values())}; got {value!r} for {column}."
            )
    return {column: choices[value.lower()] for column, value in declared.items() if value}


def _parse_column(
    column: Grid, declared_type: str | None, scheme: str, decimal: DecimalMark | None
) -> Array:
    texts, name = column.get_labels(0), column.header[0]
    if scheme == "no-missing" and len(blank := np.flatnonzero(texts == "")):
        raise TableError(
            f"{name} is declared no-missing, but is blank on {column.format_rows(blank)}."
        )
    values = None if declared_type else parse_dates(texts)
    if values is None and declared_type != "categorical":
        if declared_type or any(map(is_number, texts)):
            has_commas = any("," in text for text in texts)
            mark = detect_decimal_mark(column, decimal or (None if has_commas else "."))
            values = parse_numbers(column, mark)
        if values is None and declared_type:
            row = int(np.argmin([is_number(t) or t in _MISSING_SCHEMES[scheme] for t in texts]))
            raise TableError(
                f"{name} is declared numeric, but holds {texts[row]!r} on "
                f"{column.format_rows([row])}. Correct it, or declare the column categorical."
            )
    if values is None:
        return np.asarray(texts.where(~texts.isin(_MISSING_SCHEMES[scheme]), np.nan))
    return values

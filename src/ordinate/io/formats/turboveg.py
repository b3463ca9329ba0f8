"""Relevé tables from Turboveg or JUICE: header data in rows, above the species and their layers."""

import re
from dataclasses import replace

import numpy as np

from ordinate._formatting import format_list
from ordinate.data import Table
from ordinate.io.formats.wide import build_labelled_table
from ordinate.io.input_file import InputFile
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.header_patterns import clean_label, is_species_name, normalize_name
from ordinate.io.parsing.labels import get_filled_labels
from ordinate.io.parsing.table_region import check_row_lengths, read_head
from ordinate.notes import has_code

_RELEVE_NUMBER = re.compile("(turboveg)?(relev.?|aufnahme|opname)(number|nummer|nr|no)")
_TABLE_NUMBER = re.compile("table(number|nr|no)")
_HEADER_FIELD = re.compile(
    r"(?i)(country|biblio|nr\b|cover|project|author|date|syntaxon|relev.|utm|altitude|aspect"
    r"|slope|height|aver|maximum|mosses|lichens|remarks|locality|latitude|longitude|exposition"
    r"|inclinatio|surf_area|cov_|number of|table n|field n|year)(\b|_|(?<=[_n])|reference).*"
)


def read_turboveg(file: InputFile) -> Table | None:
    records = file.grid.records
    names = [normalize_name(row[0]) if row else "" for row in read_head(records)]
    id_lines = [
        index + 1
        for pattern in (_RELEVE_NUMBER, _TABLE_NUMBER)
        for index, name in enumerate(names)
        if pattern.fullmatch(name)
    ]
    if not id_lines or file.options.long:
        return None
    header = list(map(clean_label, records.get_row(id_lines[0])))
    while not header[-1]:
        header.pop()
    line_numbers = np.arange(min(id_lines), file.grid.line_numbers[-1] + 1)
    grid = replace(
        file.grid,
        header=header,
        line_numbers=line_numbers[line_numbers != id_lines[0]],
        field_numbers=np.arange(len(header)) + 1,
        record_length=len(header),
        notes=tuple(note for note in file.grid.notes if not has_code(note, "titles")),
    )
    is_filled = grid.find_filled_cells()
    grid = grid.drop_columns(
        *[j for j, name in enumerate(header) if not name and not is_filled[:, j].any()]
    )
    if grid.shape[1] < 3 or not (header_row_count := _count_header_rows(grid)):
        return None
    labels, has_values = grid.get_labels(0), is_filled[:, 1:].any(axis=1)
    is_header = np.arange(grid.shape[0]) < header_row_count
    is_caption = np.array(list(map(is_species_name, labels)))
    check_row_lengths(species := grid.select_rows(~is_header & has_values & ~is_caption))
    is_variable = is_header & has_values & ~labels.duplicated()
    variables = (
        grid.select_rows(is_variable).drop_columns(0).transpose(labels[is_variable].tolist())
    )
    note = f"Read as a relevé table. Header data kept as metadata: {format_list(variables.header)}."
    return build_labelled_table(
        species.drop_columns(0).with_notes(note),
        get_filled_labels(species, 0).rename("species"),
        file.options,
        [],
        "the relevés are in columns",
        site_variables=variables if variables.header else None,
    )


def _count_header_rows(grid: Grid) -> int:
    """Header data end with the last standard field, or with the user's own fields after it."""
    labels = grid.get_labels(0)
    has_layers = not grid.header[1] or normalize_name(grid.header[1]) == "layer"
    count = 0
    for row, label in enumerate(labels):
        if _HEADER_FIELD.fullmatch(label):
            count = row + 1
        elif label and row > count + 5:
            break
        elif label:
            cells = {grid.get_text(row, column) for column in range(1 + has_layers, grid.shape[1])}
            if cells & {".", "+", "r"} or (has_layers and grid.get_text(row, 1)):
                return row if count and has_layers and grid.get_text(row, 1) else count
        elif count:
            return row
    return count

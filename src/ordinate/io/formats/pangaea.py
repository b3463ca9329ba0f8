"""PANGAEA's tab-delimited download: a description, and then columns that state their units."""

import re
from collections import Counter
from dataclasses import replace

from ordinate.data import Table
from ordinate.io.formats.wide import build_labelled_table
from ordinate.io.input_file import InputFile
from ordinate.io.parsing.labels import is_text, number_rows
from ordinate.io.parsing.table_region import check_row_lengths
from ordinate.io.parsing.variable_names import find_abundance_unit, get_unit, is_variable_name


def read_pangaea(file: InputFile) -> Table | None:
    if not re.match(r"/\*\s*DATA DESCRIPTION", file.text_head):
        return None
    grid = replace(file.grid, decimal=".")
    check_row_lengths(grid)
    measured = [name for name in grid.header if get_unit(name) and not is_variable_name(name)]
    unit = find_abundance_unit(measured)
    if not unit:  # such as biomass, or taxa without a unit
        if not measured or file.options.as_is:
            return None
        unit, count = Counter(map(get_unit, measured)).most_common(1)[0]
        if count < 2:
            return None
    metadata = [column for column, name in enumerate(grid.header) if get_unit(name) != unit]
    for column in metadata:
        ids = grid.get_labels(column)
        if ids.is_unique and "" not in ids and (column == 0 or is_text(ids)):
            if is_text(ids):  # a depth labels the rows, and stays a variable too
                grid = grid.drop_columns(column)
                metadata = [j - (j > column) for j in metadata if j != column]
            break
    else:
        ids = number_rows(grid)
        grid = grid.with_notes("No column identifies the rows, so they are numbered from 1.")
    grid = grid.with_notes(f"Read as a PANGAEA dataset, from the columns in [{unit}].")
    return build_labelled_table(grid, ids, file.options, metadata)

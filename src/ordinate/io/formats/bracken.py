"""Bracken's combined output: a column of reads and a column of fractions for each sample."""

import re
from dataclasses import replace

import pandas as pd

from ordinate.data import Table
from ordinate.exceptions import TableError
from ordinate.io.formats.wide import build_labelled_table
from ordinate.io.input_file import InputFile
from ordinate.io.parsing.labels import get_filled_labels
from ordinate.io.parsing.table_region import check_row_lengths


def read_bracken(file: InputFile) -> Table | None:
    grid = file.grid
    if grid.header[:3] != ["name", "taxonomy_id", "taxonomy_lvl"] or file.options.long:
        return None
    samples = [column for column, name in enumerate(grid.header) if name.endswith("_num")]
    if not samples and "new_est_reads" in grid.header:
        raise TableError(
            "This Bracken report holds one sample. Merge the reports of all samples with "
            "combine_bracken_outputs.py, and read the result."
        )
    if not samples:
        return None
    check_row_lengths(grid)
    names = get_filled_labels(grid, 0)
    homonyms = zip(names, grid.get_labels(1), names.duplicated(keep=False), strict=True)
    taxa = pd.Index([f"{name} [{id_}]" if repeats else name for name, id_, repeats in homonyms])
    grid = grid.select_columns([1, 2, *samples])
    grid = replace(grid, header=[re.sub(r"(\.bracken)?_num$", "", name) for name in grid.header])
    grid = grid.with_notes("Read Bracken's _num columns; its _frac columns are not counts.")
    return build_labelled_table(grid, taxa, file.options, [0, 1], "Bracken has samples in columns")

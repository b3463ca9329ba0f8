"""Neotoma's CSV download: rows that describe the samples, and then a row for each variable."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate.data import Table
from ordinate.exceptions import TableError
from ordinate.io.formats.wide import build_labelled_table
from ordinate.io.input_file import InputFile
from ordinate.io.parsing.grid import Grid, Records
from ordinate.io.parsing.labels import get_filled_labels
from ordinate.io.parsing.table_region import check_row_lengths

_DESCRIPTORS = ("name", "group", "element", "units", "context", "taphonomy")
# Laboratory measurements (markers, sample size), charcoal, loss on ignition and water chemistry.
_NON_TAXON_GROUPS = ("LABO", "CHAR", "LOIN", "WCHM")
_AGE_RANGE = re.compile(r"[^/]*/([^/]*)/[^/]*")  # the estimate stands between its bounds


def read_neotoma(file: InputFile) -> Table | None:
    grid, options = file.grid, file.options
    header = [name.lower() for name in grid.header[: len(_DESCRIPTORS)]]
    if tuple(header[:4]) != _DESCRIPTORS[:4]:
        return None
    check_row_lengths(grid)
    descriptor_count = sum(name in _DESCRIPTORS for name in header)
    groups, units = grid.get_labels(1), grid.get_labels(3)
    is_sample_row = np.asarray(groups == "")
    is_taxon = ~is_sample_row & ~groups.isin(_NON_TAXON_GROUPS)
    if not is_taxon.any():
        raise TableError("This Neotoma file holds no taxa. Download a dataset of counts.")
    is_taxon &= units == Counter(units[is_taxon]).most_common(1)[0][0]
    labels = _make_labels(grid, descriptor_count)
    cells = grid.drop_columns(0)
    is_sample = np.arange(cells.shape[1]) >= descriptor_count - 1
    is_variable = ~is_taxon & cells.find_filled_cells()[:, is_sample].any(axis=1)
    variables = _read_variables(cells.select_rows(is_variable), labels[is_variable].tolist())
    names = format_list(variables.header, 20)
    note = f"Neotoma rows that are not taxa, kept as metadata: {names}."
    return build_labelled_table(
        cells.select_rows(is_taxon).with_notes(*[note] * bool(variables.header)),
        labels[is_taxon],
        replace(options, as_is=True),  # the groups and units have settled what is a taxon
        np.flatnonzero(~is_sample).tolist(),
        "Neotoma has samples in columns",
        site_variables=variables if variables.header else None,
        blank_is_zero=True,
    )


def _make_labels(grid: Grid, descriptor_count: int) -> pd.Index[str]:
    """A name may repeat with another element, unit or context, which then joins the label."""
    names = get_filled_labels(grid, 0)
    details = zip(*(grid.get_labels(j) for j in range(2, descriptor_count)), strict=True)
    labels = zip(names, details, names.duplicated(keep=False), strict=True)
    return pd.Index(
        [
            f"{name} [{', '.join(filter(None, detail))}]" if repeats else name
            for name, detail, repeats in labels
        ]
    )


def _read_variables(rows: Grid, names: list[str]) -> Grid:
    variables = rows.transpose(names)
    is_age = [name.startswith("Chron:") for name in names]
    header = [
        ("Age" if sum(is_age) == 1 else f"Age ({name[6:].strip()})") if age else name
        for name, age in zip(names, is_age, strict=True)
    ]
    records = [
        [
            _AGE_RANGE.sub(r"\1", cell).replace("--", "") if age else cell
            for cell, age in zip(variables.records.get_row(number), is_age, strict=True)
        ]
        for number in variables.line_numbers
    ]
    return replace(variables, records=Records.from_rows(records), header=header)

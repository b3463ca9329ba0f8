"""mothur's shared file: a table for each label, stacked. Later tables may be narrower."""

import re

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate.data import Table
from ordinate.exceptions import TableError
from ordinate.io.formats.wide import build_labelled_table
from ordinate.io.input_file import InputFile
from ordinate.io.parsing.header_patterns import normalize_name
from ordinate.io.parsing.labels import get_filled_labels


def read_mothur(file: InputFile) -> Table | None:
    grid, requested = file.grid, file.options.label
    if not re.fullmatch(
        "label group num(otus|asvs)", " ".join(map(normalize_name, grid.header[:3]))
    ):
        return None
    labels = grid.get_labels(0)
    available = labels.unique()
    label = available[0] if requested is None else str(requested)
    if label not in available or (requested is None and len(available) > 1):
        raise TableError(
            f"The file holds a table for each of the labels {format_list(available, 20)}. "
            f"Choose one, as in label={available[0]!r}."
        )
    grid = grid.select_rows(np.asarray(labels == label))
    stated, actual = grid.get_labels(2), grid.find_filled_cells()[:, 3:].sum(axis=1)
    is_invalid = pd.to_numeric(stated.to_numpy(), errors="coerce") != actual
    if invalid := np.flatnonzero(is_invalid).tolist():
        raise TableError(
            f"{grid.format_rows(invalid[:1]).capitalize()} has {actual[invalid[0]]} counts, but "
            f"its {grid.header[2]} is {stated[invalid[0]]}. Export the file again."
        )
    note = f"Read mothur's table {label}, with ids from Group; label and numOtus are not counts."
    counts = grid.select_columns(range(3, 3 + actual.max())).with_notes(note)
    return build_labelled_table(counts, get_filled_labels(grid, 1), file.options, [])

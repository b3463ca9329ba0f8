"""A separate file with the taxonomy of each species id."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ordinate._formatting import format_count, format_list
from ordinate.data import Table
from ordinate.exceptions import TableError
from ordinate.io.formats.metadata import build_metadata_frame
from ordinate.io.input_file import InputFile
from ordinate.io.parsing.header_patterns import normalize_name
from ordinate.io.parsing.orientation import LINEAGE
from ordinate.notes import emit_warning

_LINEAGE_COLUMNS = ("taxonomy", "taxon", "lineage", "consensuslineage")


def read_taxonomy(file: InputFile) -> pd.DataFrame:
    """Read ids, and then a lineage or a column for each rank."""
    grid = file.grid
    if any(map(LINEAGE.fullmatch, grid.header[1:2])):  # QIIME 1 and Greengenes write no header
        names = ["id", "taxonomy", *(f"field{j + 1}" for j in range(2, grid.shape[1]))]
        line_numbers = np.insert(grid.line_numbers, 0, grid.header_line_number)
        grid = replace(grid, header=names, line_numbers=line_numbers)
    return build_metadata_frame(grid, None, ".")


def join_taxonomy(table: Table, taxonomy: pd.DataFrame) -> Table:
    """Add `taxonomy` to the table's `column_metadata`, by id."""
    ids = table.columns.map(str)
    is_missing = ~ids.isin(taxonomy.index)
    if is_missing.all():
        raise TableError(
            f"No id of the taxonomy ({format_list(taxonomy.index, 3)}) is a column of the table "
            f"({format_list(ids, 3)}). Check the ids, and the table's orientation (transpose=)."
        )
    metadata = taxonomy.reindex(ids).set_axis(table.columns)
    if (existing := table.column_metadata) is not None:
        replaced = {*map(normalize_name, metadata.columns), *_LINEAGE_COLUMNS}
        kept = [name for name in existing.columns if normalize_name(str(name)) not in replaced]
        metadata = pd.concat([metadata, existing[kept]], axis=1)
    table = replace(table, column_metadata=metadata)
    if not is_missing.any():
        return table
    missing = f"{format_count(is_missing.sum(), 'column')}: {format_list(ids[is_missing])}"
    return table.with_notes(emit_warning(f"The taxonomy lacks {missing}."))

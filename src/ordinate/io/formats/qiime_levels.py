"""The level-N.csv of a QIIME 2 bar plot: a column for each lineage, and then the metadata."""

import re

from ordinate.data import Table
from ordinate.io.formats.wide import build_labelled_table
from ordinate.io.input_file import InputFile
from ordinate.io.parsing.labels import get_filled_labels
from ordinate.io.parsing.table_region import check_row_lengths

_TAXON = re.compile(r".*(__|;).*|Unassigned|Unclassified|Bacteria|Archaea|Eukaryota|Fungi")


def read_qiime_levels(file: InputFile) -> Table | None:
    if file.grid.header[0] != "index" or file.options.long:
        return None
    grid = file.grid.drop_columns(0)
    taxa = [column for column, name in enumerate(grid.header) if _TAXON.fullmatch(name)]
    if not taxa or taxa[-1] >= len(taxa):
        return None
    check_row_lengths(file.grid)
    metadata = list(range(len(taxa), grid.shape[1]))
    return build_labelled_table(grid, get_filled_labels(file.grid, 0), file.options, metadata)

"""MetaPhlAn's merged profiles: a row for each clade of every rank, in percent."""

from dataclasses import replace

from ordinate._formatting import format_count
from ordinate.data import Table
from ordinate.exceptions import TableError
from ordinate.io.formats.wide import build_labelled_table
from ordinate.io.input_file import InputFile
from ordinate.io.parsing.header_patterns import normalize_name
from ordinate.io.parsing.labels import get_filled_labels
from ordinate.io.parsing.table_region import check_row_lengths

_ID_COLUMNS = ("ncbitaxid", "cladetaxid")


def read_metaphlan(file: InputFile) -> Table | None:
    grid, options = file.grid, file.options
    if grid.get_text(0, 0) == "#SampleID" and grid.header[0] == "ID":  # version 2
        grid = grid.select_rows(slice(1, None))
    elif normalize_name(grid.header[0]) != "cladename":
        return None
    names = list(map(normalize_name, grid.header[1:]))
    if "relativeabundance" in names:
        raise TableError(
            "This MetaPhlAn profile holds one sample. Merge the profiles of all samples with "
            "merge_metaphlan_tables.py, and read the result."
        )
    check_row_lengths(grid)
    clades = get_filled_labels(grid, 0)
    is_parent = clades.isin({clade.rpartition("|")[0] for clade in clades}) & (not options.as_is)
    grid = replace(grid, decimal="." if grid.delimiter == "\t" else grid.decimal)
    grid = grid.select_rows(~is_parent).drop_columns(0)
    if is_parent.any():
        parents = format_count(is_parent.sum(), "clade")
        grid = grid.with_notes(f"Kept the lowest rank; left out {parents} of higher ranks.")
    ids = [column for column, name in enumerate(names) if name in _ID_COLUMNS]
    reason = "MetaPhlAn has samples in columns"
    return build_labelled_table(grid, clades[~is_parent], options, ids, reason)

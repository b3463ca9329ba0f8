"""HUMAnN's gene families and pathways: each feature's total, followed by its share by species."""

import re
from dataclasses import replace

from ordinate._formatting import format_count
from ordinate.data import Table
from ordinate.io.formats.wide import build_labelled_table
from ordinate.io.input_file import InputFile
from ordinate.io.parsing.labels import get_filled_labels
from ordinate.io.parsing.table_region import check_row_lengths

_CORNER = re.compile(r"(?i)# ?(gene ?family|pathway|reaction).*")
_STRATUM = re.compile(r"[^|]+\|(g__[^|]+\.s__[^|]+|unclassified)")
_UNASSIGNED = ("UNMAPPED", "READS_UNMAPPED", "UNINTEGRATED", "UNGROUPED")
_SAMPLE_SUFFIX = re.compile(r"_(Abundance|Coverage)(-RPKs|-CPM|-RELAB)*$")


def read_humann(file: InputFile) -> Table | None:
    grid, options = file.grid, file.options
    first_labels = grid.select_rows(slice(100)).get_labels(0)
    has_strata = first_labels.is_unique and any(
        "." in label and _STRATUM.fullmatch(label) for label in first_labels
    )
    if options.long or not (_CORNER.fullmatch(grid.header[0]) or has_strata):
        return None
    check_row_lengths(grid)
    labels = get_filled_labels(grid, 0)
    features = labels.map(lambda label: label.partition("|")[0])
    is_stratum = (features != labels) & features.isin(labels) & (not options.as_is)
    is_unassigned = features.isin(_UNASSIGNED) & ~is_stratum & (not options.as_is)
    if is_stratum.any():
        strata = format_count(is_stratum.sum(), "stratum", "strata")
        grid = grid.with_notes(f"Left out {strata} by species, which the totals already hold.")
    grid = replace(grid, header=[_SAMPLE_SUFFIX.sub("", name) for name in grid.header])
    grid = replace(grid, decimal="." if grid.delimiter == "\t" else grid.decimal)
    options = replace(options, metadata_columns=[*options.metadata_columns, *labels[is_unassigned]])
    counts = grid.select_rows(~is_stratum).drop_columns(0)
    reason = "HUMAnN has samples in columns"
    return build_labelled_table(counts, labels[~is_stratum], options, [], reason)

"""The usual layout: a row for each site and a column for each species, or the transpose."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.data import Table
from ordinate.exceptions import TableError
from ordinate.io.options import ReadOptions
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.header_patterns import (
    is_number,
    is_remark_name,
    is_species_name,
    is_taxonomy_name,
    normalize_name,
)
from ordinate.io.parsing.labels import (
    check_unique_columns,
    check_unique_rows,
    drop_line_numbers,
    get_column_labels,
    split_row_ids,
)
from ordinate.io.parsing.numbers import parse_numeric_cells
from ordinate.io.parsing.orientation import (
    find_transpose_reason,
    is_orientation_ambiguous,
    orient_table,
)
from ordinate.io.parsing.set_aside import find_variables
from ordinate.io.parsing.table_region import check_row_lengths
from ordinate.io.parsing.variables import build_typed_frame

_MERGE_ADVICE = " If they are parts of one total, add them up with sum_repeats=True."
_LAYOUT_ADVICE = (
    " If each line is one record of a site, a species and an amount, name those columns with "
    "long=(...). If there are no ids, pass row_ids=False."
)
_LAYER_NAME = re.compile("(veg(etation)?)?(layers?|strat(um|a|e)|schicht|laag|etage|patro)(code)?")
_LAYER_CODE = re.compile(r"(?i)[tsbkhmej][l0-3]?[ab]?|-?[a-z]l|\d|")


def build_wide_table(grid: Grid, options: ReadOptions) -> Table:
    """Read a wide table whose ids, orientation and metadata are all to be detected."""
    check_row_lengths(grid)
    grid, rows = split_row_ids(
        grid if options.row_ids else drop_line_numbers(grid), options.row_ids
    )
    corner, row_names = str(rows.name or ""), rows.tolist()
    taxonomy = _find_taxonomy_columns(grid, corner)
    reason = find_transpose_reason(corner, row_names, grid.header, bool(taxonomy))
    if not reason and not corner and not rows.is_unique and _find_layer_column(grid) is not None:
        reason = "each line has a vegetation layer"
    is_ambiguous = is_orientation_ambiguous(corner, row_names, grid.header)
    return build_labelled_table(grid, rows, options, taxonomy, reason, is_ambiguous=is_ambiguous)


def build_labelled_table(
    grid: Grid,
    rows: pd.Index[str],
    options: ReadOptions,
    metadata_columns: list[int],
    transpose_reason: str = "",
    *,
    site_variables: Grid | None = None,
    is_ambiguous: bool = False,
    blank_is_zero: bool | None = None,
) -> Table:
    """Read a wide table, given what its format says about it.

    Parameters
    ----------
    grid, rows
        The cells without the column of ids, and the ids.
    metadata_columns
        The indices of the columns that are not counts. Others may be detected.
    transpose_reason
        Why the file has its sites in columns, if it does.
    site_variables
        Variables of the file's columns, with one row for each column of `grid`.
    is_ambiguous, blank_is_zero
        As in `orient_table` and `parse_numeric_cells`.
    """
    is_transposed = bool(transpose_reason) if options.transpose is None else options.transpose
    if is_transposed and (layer := _find_layer_column(grid)) is not None:
        species, rows = rows, _append_layers(rows, grid.get_labels(layer))
        header = [*grid.header[:layer], grid.header[layer] or "layer", *grid.header[layer + 1 :]]
        grid, metadata_columns = replace(grid, header=header), [*metadata_columns, layer]
    else:
        species = None
    count_rows, count_columns, notes = _select_counts(
        grid, rows, options, metadata_columns, is_transposed
    )
    counts = grid.select_rows(count_rows).select_columns(count_columns).with_notes(*notes)
    table = _parse_counts(counts, rows[count_rows], options, blank_is_zero)

    by_row = build_typed_frame(
        grid.select_rows(count_rows).drop_columns(*count_columns), options.decimal
    )
    if species is not None:
        by_row.insert(0, str(species.name or "species"), species[count_rows])
    variables = [site_variables.select_rows(count_columns)] if site_variables else []
    if len(other_rows := np.delete(np.arange(len(rows)), count_rows)):
        cells = grid.select_rows(other_rows).select_columns(count_columns)
        variables.append(cells.transpose(rows[other_rows].tolist()))
    by_column = [build_typed_frame(cells, options.decimal) for cells in variables]
    table = replace(
        table,
        row_metadata=by_row.set_axis(table.rows) if by_row.shape[1] else None,
        column_metadata=pd.concat(by_column, axis=1).set_axis(table.columns) if by_column else None,
    )
    if options.sum_repeats:
        table = _sum_repeated_rows(_sum_repeated_rows(table.transpose()).transpose())
    return orient_table(table, options.transpose, transpose_reason, is_ambiguous)


def _select_counts(
    grid: Grid,
    rows: pd.Index[str],
    options: ReadOptions,
    metadata_columns: list[int],
    is_transposed: bool,
) -> tuple[Array, list[int], list[str]]:
    """Return the indices of the rows and columns of counts, and notes on the others."""
    is_variable_row = rows.isin(set(options.metadata_columns) - set(grid.header))
    requested = [name for name in options.metadata_columns if name not in rows[is_variable_row]]
    excluded = sorted(
        {*metadata_columns, *map(grid.get_column_index, requested), *_find_remark_columns(grid)}
    )
    names = [*(grid.header[column] for column in excluded), *rows[is_variable_row]]
    notes = [f"Set aside as metadata: {format_list(names, 20)}."] if names else []
    counts = grid.select_rows(~is_variable_row).drop_columns(*excluded)
    if not all(counts.shape):
        raise TableError(
            f"The file has no counts beside its ids ({str(rows.name or '')[:60]}). "
            "If its delimiter is unusual, pass it with delimiter=."
        )
    if not options.sum_repeats:
        check_unique_rows(counts, rows[~is_variable_row], _MERGE_ADVICE + _LAYOUT_ADVICE)
    get_column_labels(counts)  # refuses a blank name, which no advice could refer to
    variable_columns, variable_rows, detection_notes = find_variables(
        counts, rows[~is_variable_row].tolist(), options, is_transposed
    )
    return (
        np.delete(np.flatnonzero(~is_variable_row), variable_rows),
        np.delete(np.delete(np.arange(grid.shape[1]), excluded), variable_columns).tolist(),
        notes + detection_notes,
    )


def _find_layer_column(grid: Grid) -> int | None:
    """Return the index of the column of vegetation layers, which may be unnamed, or None."""
    for column, name in enumerate(grid.header[:3]):
        if _LAYER_NAME.fullmatch(normalize_name(name)):
            return column
    if grid.header[:1] == [""] and all(map(_LAYER_CODE.fullmatch, layers := grid.get_labels(0))):
        return None if layers.isin(["0"]).any() and all(map(is_number, layers)) else 0
    return None


def _append_layers(species: pd.Index[str], layers: pd.Index[str]) -> pd.Index[str]:
    pairs = zip(species, layers, strict=True)
    labels = [f"{name} [{layer}]" if layer else name for name, layer in pairs]
    return pd.Index(labels, name=species.name)


def _parse_counts(
    grid: Grid, rows: pd.Index[str], options: ReadOptions, blank_is_zero: bool | None
) -> Table:
    if not options.sum_repeats:
        check_unique_columns(grid, _MERGE_ADVICE)
    columns = get_column_labels(grid)
    values, notes = parse_numeric_cells(
        grid,
        options,
        lambda i, j: f"{rows[i]}, {columns[j]} ({grid.format_rows([i])})",
        blank_is_zero,
    )
    return Table(values, rows, columns, (*grid.notes, *notes))


def _sum_repeated_rows(table: Table) -> Table:
    """A merged row keeps the metadata on which its parts agree."""
    if table.rows.is_unique:
        return table
    sums = table.to_frame().groupby(level=0, sort=False).sum()
    metadata = table.row_metadata
    if metadata is not None:
        groups = metadata.groupby(level=0, sort=False)
        metadata = groups.first().where(groups.nunique() <= 1)
    repeated = format_list(table.rows[table.rows.duplicated()].unique())
    merged = replace(table, values=sums.to_numpy(), rows=sums.index, row_metadata=metadata)
    return merged.with_notes(f"Summed the counts of each repeated label: {repeated}.")


def _find_remark_columns(grid: Grid) -> list[int]:
    return [
        column
        for column, name in enumerate(grid.header)
        if is_remark_name(name) and not all(map(is_number, filter(None, grid.get_labels(column))))
    ]


def _find_taxonomy_columns(grid: Grid, corner: str) -> list[int]:
    """Columns that describe species. "Class" or "Order" may also describe sites, or be counted."""
    named = [column for column, name in enumerate(grid.header) if is_taxonomy_name(name)]
    text = [grid.header[j].lower() for j in named if not any(map(is_number, grid.get_labels(j)))]
    is_clear = set(text) - {"class", "order", "sequence"} or is_species_name(corner)
    return named if text and is_clear else []

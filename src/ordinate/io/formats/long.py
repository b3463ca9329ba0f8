"""A line for each record: a site, a species and usually an amount."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array
from ordinate.data import Table
from ordinate.exceptions import TableError
from ordinate.io.formats.survey import find_survey_columns, tabulate_individuals
from ordinate.io.input_file import InputFile
from ordinate.io.options import ReadOptions
from ordinate.io.parsing.classification import find_classification_layout
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.header_patterns import is_number, normalize_name
from ordinate.io.parsing.labels import drop_line_numbers, get_filled_labels, warn_of_similar_labels
from ordinate.io.parsing.numbers import parse_numeric_cells
from ordinate.io.parsing.orientation import orient_table
from ordinate.io.parsing.record_layout import (
    RecordLayout,
    build_matrix,
    describe_individual_records,
    find_record_layout,
    split_layers,
)
from ordinate.io.parsing.table_region import check_row_lengths
from ordinate.notes import Note

_MAX_LAYERS = 50


def read_long(file: InputFile) -> Table | None:
    options = file.options
    grid = file.grid if options.row_ids else drop_line_numbers(file.grid)
    if options.weights or options.strata or options.clusters:
        layout = find_classification_layout(grid, options, () if options.layer is None else None)
        return build_long_table(grid, layout, options)
    if (detected := find_record_layout(grid, options)) is not None:
        layout = detected
    elif options.long is not False and (advice := describe_individual_records(grid, options)):
        if not options.sum_repeats:
            raise TableError(advice)
        layout = find_classification_layout(grid, options, () if options.layer is None else None)
    else:
        return None
    if layout.amount is not None and not options.long and is_number(grid.header[layout.amount]):
        raise TableError(
            f"The first line ({format_list(grid.header)}) looks like data. "
            "Add a line of column names."
        )
    return build_long_table(grid, layout, options)


def build_long_table(grid: Grid, layout: RecordLayout, options: ReadOptions) -> Table:
    """Cross-tabulate the records of the requested layer, or of the only one."""
    check_row_lengths(grid)
    if options.layer is not None and not layout.layers:
        layout = layout._replace(
            layers=_find_layer_columns(grid, layout) or _find_level(grid, layout, options.layer)
        )
    if not find_absences(grid).any() and (survey := find_survey_columns(grid, layout, options)):
        tables = tabulate_individuals(grid, layout, survey, options)
        if not layout.layers:
            return tables[""]
        table, note = _select_layer(tables, grid, layout, options.layer)
        return table.with_notes(note)
    if layout.layers:
        indices, note = _select_layer(split_layers(grid, layout), grid, layout, options.layer)
        grid = grid.select_rows(indices).with_notes(note)
    return _tabulate_amounts(grid, layout, options)


def build_layer_tables(grid: Grid, layout: RecordLayout, options: ReadOptions) -> dict[str, Table]:
    """Cross-tabulate the records of every layer. Individuals need no `sum_repeats`."""
    check_row_lengths(grid)
    summing = replace(options, sum_repeats=True)
    if survey := find_survey_columns(grid, layout, summing):
        return tabulate_individuals(grid, layout, survey, options)
    for column in layout.layers:
        get_filled_labels(grid, column)
    options = summing if layout.amount is None else options
    return {
        name: _tabulate_amounts(grid.select_rows(indices), layout, options)
        for name, indices in split_layers(grid, layout).items()
    }


def _tabulate_amounts(grid: Grid, layout: RecordLayout, options: ReadOptions) -> Table:
    sites, species = get_filled_labels(grid, layout.row), get_filled_labels(grid, layout.column)
    (row_indices, rows), (column_indices, columns) = _factorize(sites), _factorize(species)
    shape = len(rows), len(columns)
    is_present = ~find_absences(grid)
    amounts, notes = is_present.astype(float), list[str]()
    if layout.amount is not None:
        present = grid.select_rows(is_present)
        cells, notes = parse_numeric_cells(
            present.select_columns([layout.amount]),
            options,
            lambda i, _: f"{_format_pair(present, layout, i)} ({present.format_rows([i])})",
            blank_is_zero=False if present.shape[0] < shape[0] * shape[1] else None,
        )
        amounts[is_present] = cells[:, 0]
    pairs = pd.Index(row_indices * shape[1] + column_indices)
    if not pairs.is_unique:
        notes += _check_repeats(grid, layout, options, pairs)
    if not is_present.all():
        notes.append(f"Read {format_count((~is_present).sum(), 'record')} of absence as 0.")
    amount = "1 for each line" if layout.amount is None else grid.header[layout.amount]
    summary = (
        f"Read as a long table of {sites.name}, {species.name} and {amount}; absent pairs are 0."
    )
    used = (layout.row, layout.column, layout.amount, *layout.layers)
    if unused := [name for j, name in enumerate(grid.header) if name and j not in used]:
        summary += f" Not used: {format_list(unused)}."
    notes += [*warn_of_similar_labels(rows), *warn_of_similar_labels(columns)]
    table = Table(
        build_matrix(amounts, row_indices, column_indices, shape),
        rows,
        columns,
        (*grid.notes, Note(summary, "long_table"), *notes),
    )
    return orient_table(table, options.transpose)


def find_absences(grid: Grid) -> Array:
    """Return a mask of the records that say that a species was looked for and not found."""
    for column, name in enumerate(grid.header):
        if normalize_name(name).endswith("occurrencestatus"):
            status = grid.get_labels(column)
            return np.asarray(status.str.contains("(?i)absen|not ?detected|excluded"))
    return np.zeros(grid.shape[0], bool)


def _select_layer[Layer](
    layers: dict[str, Layer], grid: Grid, layout: RecordLayout, layer: str | None
) -> tuple[Layer, str]:
    """Return the requested element of `layers`, and a note."""
    names = "/".join(grid.header[column] for column in layout.layers)
    if layer is None or str(layer) not in layers:
        raise TableError(
            f"The file holds a table of {grid.header[layout.row]} by {grid.header[layout.column]} "
            f"for each layer in {names}: {format_list(layers, 20)}. Choose one, as in "
            f"layer={next(iter(layers))!r}, or compare them all with read_layers."
        )
    return layers[str(layer)], f"Read the layer {layer} of {names}."


def _find_layer_columns(grid: Grid, layout: RecordLayout) -> tuple[int, ...]:
    """Return the one other column, with few levels, that tells repeated pairs apart."""
    pair = [grid.get_labels(layout.row), grid.get_labels(layout.column)]
    for column in range(grid.shape[1]):
        if column not in layout[:3] and grid.header[column]:
            labels = grid.get_labels(column)
            has_few_levels = 1 < labels.nunique() <= min(_MAX_LAYERS, grid.shape[0] / 4)
            if has_few_levels and pd.MultiIndex.from_arrays([*pair, labels]).is_unique:
                return (column,)
    return ()


def _find_level(grid: Grid, layout: RecordLayout, layer: str) -> tuple[int, ...]:
    """Return the one other column in which `layer` is a level."""
    others = [column for column in range(grid.shape[1]) if column not in layout[:3]]
    if len(columns := [j for j in others if str(layer) in grid.get_classes(j)]) != 1:
        raise TableError(
            f"layer={layer!r} must be a level of exactly one other column; it is in "
            f"{format_list([grid.header[j] for j in columns]) or 'none'}. Use read_layers."
        )
    return tuple(columns)


def _check_repeats(
    grid: Grid, layout: RecordLayout, options: ReadOptions, pairs: pd.Index[int]
) -> list[str]:
    """Refuse repeated pairs unless they are to be summed, and return notes on summing them."""
    repeats = np.flatnonzero(pairs.duplicated())
    notes = [f"Added {format_count(len(repeats), 'repeated record')} to the first of the pair."]
    layout = layout._replace(layers=_find_layer_columns(grid, layout))
    layer_name = grid.header[layout.layers[0]] if layout.layers else ""
    if options.sum_repeats:
        return [*notes, f"The layers in {layer_name} are pooled."] if layer_name else notes
    first = int(repeats[0])
    advice = "Keep one record of each, or add them up with sum_repeats=True."
    if layer_name:
        advice = (
            f"They differ in {layer_name}. Read one of its layers, as in "
            f"layer={grid.get_text(0, layout.layers[0])!r}, or pool them with sum_repeats=True."
        )
    raise TableError(
        f"The pair {_format_pair(grid, layout, first)} is on "
        f"{grid.format_rows(np.flatnonzero(pairs == pairs[first]))}, and "
        f"{format_count(len(repeats), 'record')} in all would repeat a pair. {advice}"
    )


def _factorize(labels: pd.Index[str]) -> tuple[Array, pd.Index[str]]:
    indices, distinct = labels.factorize()
    return indices, pd.Index(distinct.tolist(), name=labels.name)


def _format_pair(grid: Grid, layout: RecordLayout, record: int) -> str:
    return f"{grid.get_text(record, layout.row)}, {grid.get_text(record, layout.column)}"

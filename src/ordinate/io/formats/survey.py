"""A record for each individual: two classes, and any weight, stratum and cluster."""

from dataclasses import replace
from hashlib import sha256

import numpy as np
import pandas as pd

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array
from ordinate.data import Table
from ordinate.data.survey import SurveyRecords
from ordinate.exceptions import TableError
from ordinate.io.options import ReadOptions
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.header_patterns import is_id_name
from ordinate.io.parsing.labels import get_filled_labels, has_fractions, warn_of_similar_labels
from ordinate.io.parsing.missing_values import MISSING_LABELS
from ordinate.io.parsing.numbers import parse_numeric_cells
from ordinate.io.parsing.orientation import orient_table
from ordinate.io.parsing.record_layout import (
    RecordLayout,
    build_matrix,
    format_counting_advice,
    split_layers,
)
from ordinate.io.parsing.survey_columns import (
    SurveyColumns,
    find_design_columns,
    find_named_columns,
    is_weight_name,
)
from ordinate.notes import Note


def find_survey_columns(
    grid: Grid, layout: RecordLayout, options: ReadOptions
) -> SurveyColumns | None:
    """Return the survey's columns if each record is an individual, and None if it is a cell."""
    named = find_named_columns(grid, options)
    weight = named.weight
    if named == SurveyColumns():
        # The weight of finds in a context is an amount; that of a person in two classes is not.
        if any(is_id_name(grid.header[column]) for column in layout[:2]):
            return None
        if layout.amount is None and not options.sum_repeats:
            return None
        if layout.amount is not None and not _has_weights_as_amounts(grid, layout, options):
            return None
    if weight is None and layout.amount is not None:
        weight = layout.amount
    if weight is None and named == SurveyColumns() and not _is_square(grid, layout):
        return named  # a "stratum" may then be a layer of vegetation
    return SurveyColumns(weight, *find_design_columns(grid, options, {*layout[:3], *layout.layers}))


def tabulate_individuals(
    grid: Grid, layout: RecordLayout, survey: SurveyColumns, options: ReadOptions
) -> dict[str, Table]:
    """Return the table of each layer by its name, which is "" if `layout` has no layers."""
    if layout.amount not in (None, survey.weight):
        raise TableError(
            f"weights= needs a record for each individual, but {grid.header[layout.amount or 0]} "
            "is an amount. Name only the two classes in long=, or pass sample_size=."
        )
    grid = _drop_unclassified(grid, (layout.row, layout.column, *layout.layers))
    (row_indices, rows), (column_indices, columns) = _index_classes(grid, layout)
    weights = _parse_weights(grid, survey.weight, options)
    clusters, strata, design_notes = _index_design(grid, survey)
    digest = sha256(np.concatenate([row_indices, column_indices, weights, clusters]).tobytes())
    records = SurveyRecords(
        row_indices, column_indices, weights, clusters, strata, digest.hexdigest()
    )
    notes = (
        *grid.notes,
        Note(_describe_columns(grid, layout, survey), "long_table"),
        *design_notes,
        *warn_of_similar_labels(rows),
        *warn_of_similar_labels(columns),
    )
    layers = split_layers(grid, layout) if layout.layers else {"": np.arange(len(weights))}
    if len(layout.layers) == 1:
        layers = {name: layers[name] for name in _sort_levels(grid, layout.layers[0])}
    tables = {}
    for name, indices in layers.items():
        part = records.select(indices[weights[indices] > 0])
        values = build_matrix(part.weights, part.rows, part.columns, (len(rows), len(columns)))
        table = Table(values, rows, columns, notes)
        if survey != SurveyColumns():
            size = part.compute_effective_size()
            count = format_count(len(part.weights), "record")
            table = replace(table, sample_size=size, records=part).with_notes(
                Note(f"The effective sample size of the {count} is {size:,.1f}.", "survey_weights")
            )
        tables[name] = orient_table(table, options.transpose)
    return tables


def _has_weights_as_amounts(grid: Grid, layout: RecordLayout, options: ReadOptions) -> bool:
    """Detect survey weights in the column of amounts. Refuse to sum them unless requested."""
    keys = [grid.get_labels(column) for column in (layout.row, layout.column, *layout.layers)]
    repeated = pd.MultiIndex.from_arrays(keys).duplicated()
    if layout.amount is None or options.weights is False or not repeated.any():
        return False
    if not is_weight_name(name := grid.header[layout.amount]):
        is_fractional = has_fractions(grid.get_labels(layout.amount))
        if not (is_fractional and repeated.mean() > 0.5 and _is_square(grid, layout)):
            return False
    if not options.sum_repeats:
        raise TableError(
            f"{name} looks like survey weights. To sum them, with their effective sample size, "
            f"pass weights={name!r}. {format_counting_advice(grid, layout.row, layout.column)}"
        )
    return True


def _is_square(grid: Grid, layout: RecordLayout) -> bool:
    return bool(grid.get_classes(layout.row).isin(grid.get_classes(layout.column)).mean() > 0.5)


def _drop_unclassified(grid: Grid, columns: tuple[int, ...]) -> Grid:
    masks = [grid.get_labels(column).isin((*MISSING_LABELS, ".")) for column in columns]
    if not (is_missing := np.any(masks, axis=0)).any():
        return grid
    names = " or ".join(
        grid.header[j] for j, mask in zip(columns, masks, strict=True) if mask.any()
    )
    if is_missing.all():
        raise TableError(f"Every record has a missing value in {names}. Check the column names.")
    note = f"Left out {format_count(is_missing.sum(), 'record')} with a missing {names}."
    return grid.select_rows(~is_missing).with_notes(note)


def _sort_levels(grid: Grid, *columns: int) -> pd.Index[str]:
    """Return the levels of `columns` in their declared, numeric or original order."""
    levels = pd.Index(np.concatenate([grid.get_classes(j).unique() for j in columns])).unique()
    declared = [name for j in columns for name in grid.levels.get(grid.field_numbers[j], ())]
    if levels.isin(declared).all():
        return pd.Index([name for name in dict.fromkeys(declared) if name in levels])
    numbers = pd.to_numeric(levels.to_series(), errors="coerce").to_numpy()
    return pd.Index([str(levels[index]) for index in np.argsort(numbers, kind="stable")])


def _index_classes(grid: Grid, layout: RecordLayout) -> list[tuple[Array, pd.Index[str]]]:
    """Return the records' indices and the labels of each side. Shared classes have one order."""
    is_square, sides = _is_square(grid, layout), []
    for column in layout[:2]:
        labels = grid.get_classes(column)
        levels = _sort_levels(grid, *(layout[:2] if is_square else [column]))
        levels = levels[levels.isin(labels)].rename(labels.name)
        sides.append((levels.get_indexer(labels), levels))
    return sides


def _parse_weights(grid: Grid, column: int | None, options: ReadOptions) -> Array:
    if column is None:
        return np.ones(grid.shape[0])
    cells, _ = parse_numeric_cells(
        grid.select_columns([column]),
        options,
        lambda row, _: f"{grid.header[column]} ({grid.format_rows([row])})",
        blank_is_zero=False,
    )
    if len(invalid := np.flatnonzero(~(np.isfinite(cells) & (cells >= 0)))):
        raise TableError(
            f"The weight {grid.header[column]} is missing or negative on "
            f"{grid.format_rows(invalid)}. Correct it, or remove the record."
        )
    return cells[:, 0]


def _index_design(grid: Grid, survey: SurveyColumns) -> tuple[Array, Array, list[str]]:
    """Return the cluster of each record, the stratum of each cluster, and notes."""

    def index_levels(column: int | None, default: Array) -> Array:
        if column is None:
            return default
        if len(missing := np.flatnonzero(get_filled_labels(grid, column).isin(MISSING_LABELS))):
            raise TableError(
                f"{grid.header[column]} is missing on {grid.format_rows(missing)}. Fill it in, or "
                "remove the record."
            )
        return grid.get_labels(column).factorize(sort=True)[0]

    indices = np.arange(grid.shape[0])
    strata = index_levels(survey.stratum, 0 * indices)
    # Surveys commonly number the clusters from 1 in each stratum.
    keys, clusters = np.unique(
        strata * len(indices) + index_levels(survey.cluster, indices), return_inverse=True
    )
    strata, notes = keys // len(indices), []
    if len(strata) < 2 and survey != SurveyColumns():
        raise TableError("A survey needs at least 2 clusters; got 1. Check clusters=.")
    sizes = np.bincount(strata)
    if (is_single := sizes == 1).any() and len(sizes) > 1:
        order = np.argsort(sizes, kind="stable")
        pooled = order[: max(is_single.sum(), 2)]
        strata = np.unique(np.where(np.isin(strata, pooled), -1, strata), return_inverse=True)[1]
        notes.append(f"Pooled {len(pooled)} strata, since a variance needs 2 clusters in each.")
    return clusters, strata, notes


def _describe_columns(grid: Grid, layout: RecordLayout, survey: SurveyColumns) -> str:
    names = grid.header
    roles = zip(("weights", "strata", "clusters"), survey, strict=True)
    details = "".join(f", {role} in {names[j]}" for role, j in roles if j is not None)
    summary = f"Read as individuals, by {names[layout.row]} and {names[layout.column]}{details}."
    used = (*layout[:2], *layout.layers, *survey)
    if unused := [name for j, name in enumerate(names) if name and j not in used]:
        summary += f" Not used: {format_list(unused)}."
    if survey.weight is None and (weights := [*filter(is_weight_name, unused)]):
        summary += f" To weight the records, pass weights={weights[0]!r}."
    return summary

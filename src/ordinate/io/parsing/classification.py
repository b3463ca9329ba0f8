"""The columns of a file that is known to hold a cross-classification, as cells or individuals."""

from collections.abc import Sequence
from itertools import combinations
from math import prod

import pandas as pd

from ordinate._formatting import format_list
from ordinate.exceptions import TableError
from ordinate.io.options import ReadOptions
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.header_patterns import is_count_name
from ordinate.io.parsing.labels import has_fractions, is_text
from ordinate.io.parsing.missing_values import MISSING_LABELS
from ordinate.io.parsing.record_layout import RecordLayout, is_layer_name, parse_long_option
from ordinate.io.parsing.survey_columns import (
    find_named_columns,
    find_weight_column,
    is_design_name,
    is_weight_name,
)


def find_classification_layout(
    grid: Grid, options: ReadOptions, layers: Sequence[int] | None = ()
) -> RecordLayout:
    """Return the layout, given the columns of `layers`; None detects one such column."""
    named = find_named_columns(grid, options)
    layout, reserved = parse_long_option(grid, options), {*named, *(layers or ())}
    labels = {
        column: grid.get_classes(column)
        for column, name in enumerate(grid.header)
        if column not in reserved and not is_design_name(name)
    }
    amount = layout.amount if layout else _find_amount(grid, options, labels, layers or ())
    factors = {
        column: set(values.unique()) - set(MISSING_LABELS)
        for column, values in labels.items()
        if column != amount and not is_weight_name(grid.header[column])
    }
    factors = {j: levels for j, levels in factors.items() if 1 < len(levels) <= grid.shape[0] / 2}
    if layout is None:
        candidates = {j: f for j, f in factors.items() if not is_layer_name(grid.header[j])}
        row, column = _find_classes(grid, candidates if len(candidates) > 1 else factors)
        layout = RecordLayout(row, column, amount)
    if layers is None:
        layers = [j for j in factors if j not in layout[:2]]
        if len(layers) != 1:
            names = [grid.header[j] for j in layers] or grid.header
            raise TableError(f"Name the column of layers with layer=, among {format_list(names)}.")
    if shared := set(layers) & set(layout[:3]):
        raise TableError(f"layer= and long= both name {grid.header[shared.pop()]}. Change one.")
    return layout._replace(layers=tuple(layers))


def _find_amount(
    grid: Grid, options: ReadOptions, labels: dict[int, pd.Index[str]], layers: Sequence[int]
) -> int | None:
    """Return a column of counts or weights: by name, or the last if the others identify a cell."""
    if len(counts := [j for j in labels if is_count_name(grid.header[j])]) == 1:
        return counts[0]
    if options.weights:
        return None
    if (weight := find_weight_column(grid, options, set(layers))) is not None:
        return weight
    if len(labels) < 3 or is_text(labels[last := max(labels)]):
        return None
    keys = [*(f for j, f in labels.items() if j != last), *map(grid.get_labels, layers)]
    keys = [key for key in keys if not key.is_unique]
    is_complete = len(keys) > 1 and grid.shape[0] > prod(key.nunique() for key in keys) / 2
    if is_complete and pd.MultiIndex.from_arrays(keys).is_unique:
        return last
    if options.weights is None and has_fractions(labels[last]):
        raise TableError(
            f"If {grid.header[last]} holds survey weights, pass weights={grid.header[last]!r}; "
            "if not, weights=False."
        )
    return None


def _find_classes(grid: Grid, factors: dict[int, set[str]]) -> tuple[int, int]:
    """Return the only pair of factors, or the only pair that has the same levels."""
    pairs = list(combinations(factors, 2))
    for min_overlap in (0.7, 1):
        if len(pairs) > 1:
            pairs = [
                (first, second)
                for first, second in pairs
                if len(factors[first] & factors[second])
                >= max(min_overlap * len(factors[first] | factors[second]), 3)
            ]
    if len(pairs) != 1:
        raise TableError(
            "Name the row class, the column class and any count among the columns "
            f"({format_list(grid.header, 20)}) with long=(...)."
        )
    return pairs[0]

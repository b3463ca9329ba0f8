"""Which columns of a file of records hold the rows, columns, amounts and layers of its table."""

import re
from itertools import combinations
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._formatting import format_list
from ordinate._typing import Array, Matrix
from ordinate.exceptions import TableError
from ordinate.io.options import ReadOptions
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.header_patterns import (
    is_count_name,
    is_id_name,
    is_number,
    is_site_name,
    is_species_name,
    normalize_name,
    score_site_name,
)
from ordinate.io.parsing.labels import is_serial_column, is_text
from ordinate.io.parsing.missing_values import MISSING_LABELS
from ordinate.io.parsing.survey_columns import is_design_name, is_weight_name
from ordinate.io.parsing.variable_names import is_variable_name
from ordinate.parallel.chunks import CHUNK_CELLS

_LAYER_NAME = re.compile("layer|country|nation|region|year|period|wave|survey|cohort|sex|gender")
_PERSON_NAME = re.compile("(person|respondent|resp|case|individual|p)(id|no|nr)?|idno")
_MAX_RECORD_COLUMNS = 100
_MAX_FACTORS = 5
_MIN_PERSONS = 20
_SAMPLE_SIZE = 5000

type _Labels = dict[int, pd.Index[str]]


class RecordLayout(NamedTuple):
    """Indices in the header. Without `amount`, each record counts 1."""

    row: int
    column: int
    amount: int | None = None
    layers: tuple[int, ...] = ()


def find_record_layout(grid: Grid, options: ReadOptions) -> RecordLayout | None:
    """Return the requested or detected layout, or None for a wide table."""
    if options.long is False:
        return None
    layout = parse_long_option(grid, options)
    if layout is None and grid.shape[1] <= _MAX_RECORD_COLUMNS:
        layout = (
            _detect_by_names(grid)
            or _detect_cross_classification(grid)
            or _detect_by_repeats(grid, is_required=bool(options.long))
        )
    if options.long and not layout:
        raise TableError(
            "Name the site, species and amount among the columns "
            f"({format_list(grid.header, 20)}) with long=(...)."
        )
    return layout


def parse_long_option(grid: Grid, options: ReadOptions) -> RecordLayout | None:
    """Return the layout that `options.long` names, if it names one."""
    if options.long is None or isinstance(options.long, bool):
        return None
    names = options.long.split(",") if isinstance(options.long, str) else options.long
    if len(set(names)) != len(names) or len(names) not in (2, 3):
        raise TableError(
            f"long= must name the site, species and any amount columns; got {options.long!r}."
        )
    row, column, *amount = (grid.get_column_index(name.strip()) for name in names)
    return RecordLayout(row, column, amount[0] if amount else None)


def split_layers(grid: Grid, layout: RecordLayout) -> dict[str, Array]:
    """Return the indices of each layer's records, by the layer's name, in the file's order."""
    levels = zip(*(grid.get_classes(column) for column in layout.layers), strict=True)
    indices, names = pd.Index(list(map("/".join, levels))).factorize()
    return {name: np.flatnonzero(indices == index) for index, name in enumerate(names)}


def build_matrix(amounts: Array, rows: Array, columns: Array, shape: tuple[int, int]) -> Matrix:
    """Sum the records into a matrix: dense if it is small, and sparse otherwise."""
    matrix = sparse.csr_array((amounts, (rows, columns)), shape, dtype=float)
    matrix.eliminate_zeros()
    return matrix.toarray() if shape[0] * shape[1] <= CHUNK_CELLS else matrix


def is_layer_name(name: str) -> bool:
    return bool(_LAYER_NAME.fullmatch(normalize_name(name)))


def format_counting_advice(grid: Grid, row: int, column: int) -> str:
    names = grid.header[row], grid.header[column]
    return f"To cross-tabulate the lines, pass long={names!r} with sum_repeats=True."


def _detect_by_names(grid: Grid) -> RecordLayout | None:
    sites, species, counts = (
        [column for column, name in enumerate(grid.header) if has_role(name)]
        for has_role in (is_site_name, is_species_name, is_count_name)
    )
    best_score = max((score_site_name(grid.header[column]) for column in sites), default=0)
    sites = [column for column in sites if score_site_name(grid.header[column]) == best_score]
    if len(sites) != 1 or len(species) != 1:
        return None
    if grid.get_labels(sites[0]).is_unique and not is_text(grid.get_labels(species[0])):
        return None  # "species" may be a word that was counted
    if len(counts) == 1:
        return RecordLayout(sites[0], species[0], counts[0])
    if len(grid.header) != 3:
        return None
    third = 3 - sites[0] - species[0]
    name = grid.header[third]
    is_amount = is_weight_name(name) or not (is_variable_name(name) or is_id_name(name))
    return RecordLayout(sites[0], species[0], third if is_amount else None)


def _detect_cross_classification(grid: Grid) -> RecordLayout | None:
    """Factors whose combinations occur once each, and a frequency, as R's tables are written."""
    if not 4 <= grid.shape[1] <= _MAX_FACTORS + 2:
        return None
    labels = {column: grid.get_labels(column) for column in range(grid.shape[1])}
    if is_serial_column(labels[0]):
        del labels[0]
    named = [column for column in labels if is_count_name(grid.header[column])]
    amount = named[0] if len(named) == 1 else max(labels)
    if is_text(labels.pop(amount)):
        return None
    before = {column: factor for column, factor in labels.items() if column < amount}
    if len(before) > 1 and pd.MultiIndex.from_arrays(list(before.values())).is_unique:
        labels = before  # the other columns are derived, such as proportions
    level_counts = [factor.nunique() for factor in labels.values()]
    if max(level_counts) > 0.6 * grid.shape[0] or sorted(level_counts)[-2] < 2:
        return None
    if not pd.MultiIndex.from_arrays(list(labels.values())).is_unique:
        return None
    # Small counts also repeat, but seldom form every combination.
    coverage = grid.shape[0] / prod(level_counts)
    if all(map(is_text, labels.values())) or len(named) == 1:
        is_long = coverage > 0.5 or (len(named) == 1 and any(map(is_text, labels.values())))
    else:
        is_long = coverage == 1 and grid.shape[0] > 8
    if not is_long:
        return None
    factors = {column: factor for column, factor in labels.items() if factor.nunique() > 1}
    row, column = _choose_factor_pair(grid, factors)
    return RecordLayout(row, column, amount, tuple(j for j in factors if j not in (row, column)))


def _choose_factor_pair(grid: Grid, factors: _Labels) -> tuple[int, int]:
    """Prefer factors that are not named as layers, then shared levels, then many levels."""
    levels = {column: set(factor.unique()) for column, factor in factors.items()}

    def score_pair(pair: tuple[int, int]) -> tuple[int, float, int]:
        first, second = (levels[column] for column in pair)
        layer_count = sum(is_layer_name(grid.header[j]) for j in pair)
        return -layer_count, len(first & second) / len(first | second), len(first) * len(second)

    return _order_pair(grid, *max(combinations(factors, 2), key=score_pair))


def _order_pair(grid: Grid, first: int, second: int) -> tuple[int, int]:
    is_reversed = score_site_name(grid.header[second]) > score_site_name(grid.header[first])
    return (second, first) if is_reversed else (first, second)


def _detect_by_repeats(grid: Grid, is_required: bool) -> RecordLayout | None:
    """Two columns of labels that repeat, and at most one more."""
    names = grid.header
    if len(names) not in (2, 3):
        return None
    labels = [grid.get_labels(column) for column in range(len(names))]
    are_text, amount = list(map(is_text, labels)), None
    if len(names) == 3:
        if not (numeric := [column for column in range(3) if not are_text[column]]):
            return None
        amount = max(numeric, key=lambda j: (is_count_name(names[j]), not is_id_name(names[j]), j))
        if amount == 0 and is_serial_column(labels[0]) and not is_count_name(names[0]):
            return None  # the ids of persons
    first, second = (column for column in range(len(names)) if column != amount)
    distinct = [labels[column].nunique() / grid.shape[0] for column in (first, second)]
    if are_text[first] and are_text[second]:
        is_long = min(distinct) < 1 and (distinct[0] < 1 or is_species_name(names[second]))
    else:  # numbers may be labels or counts, so require many repeats, but not of a pair
        pairs = pd.MultiIndex.from_arrays([labels[first], labels[second]])
        is_long = (
            amount is not None and max(distinct) <= 0.6 and bool(pairs.duplicated().mean() < 0.1)
        )
    if not is_long and not is_required:
        return None
    return RecordLayout(*_order_pair(grid, first, second), amount)


def describe_individual_records(grid: Grid, options: ReadOptions) -> str:
    """Return advice if each line is a person, else "". Unlike counts, class codes have no zeros."""
    sample = grid.select_rows(slice(_SAMPLE_SIZE))
    if sample.shape[0] < _MIN_PERSONS or grid.shape[1] > _MAX_RECORD_COLUMNS or options.as_is:
        return ""
    design = [column for column, name in enumerate(grid.header) if column and is_design_name(name)]
    grid, sample = grid.drop_columns(*design), sample.drop_columns(*design)
    labels = {column: sample.get_labels(column) for column in range(grid.shape[1])}
    weight_names = [*filter(is_weight_name, grid.header)]
    has_weights = bool(weight_names)
    has_persons = bool(_PERSON_NAME.fullmatch(normalize_name(grid.header[0])))
    factors = {
        column: factor[~factor.isin(MISSING_LABELS)]
        for column, factor in labels.items()
        if _is_class_column(factor, allows_zero=has_weights or has_persons)
    }
    other_count = len(labels) - len(factors) - labels[0].is_unique
    with_zeros = sum((labels[j] == "0").sum() > 1 for j in labels if j not in factors)
    if len(factors) < 2 or with_zeros > len(factors) / 2:
        return ""
    row, column = _choose_factor_pair(grid, factors)
    levels = set(factors[row])
    alike_count = sum(len(levels & set(f)) >= 0.7 * len(levels | set(f)) for f in factors.values())
    if alike_count > 3:
        return ""  # ratings on one scale
    is_square = len(levels) > 2 and alike_count > 1
    is_survey = (
        other_count <= 3 or has_weights or has_persons or sample.shape[0] >= 3 * _MIN_PERSONS
    )
    if other_count > 1 and not (is_square and is_survey):
        return ""
    weights = "".join(f" To weight them, add weights={name!r}." for name in weight_names[:1])
    return (
        f"Each line looks like one person or object, with its classes in "
        f"{format_list([grid.header[j] for j in factors])}. "
        f"{format_counting_advice(grid, row, column)}{weights} "
        "If the cells are amounts, pass long=False."
    )


def _is_class_column(labels: pd.Index[str], allows_zero: bool) -> bool:
    levels = [level for level in labels.unique() if level not in MISSING_LABELS]
    if not 2 <= len(levels) <= min(30, len(labels) / 3):
        return False
    if not any(map(is_number, levels)):
        return all(len(level) > 2 or level.isupper() for level in levels)  # not cover codes
    if not all(map(str.isdecimal, levels)):
        return False
    codes = sorted(map(int, levels))
    if codes[0] and codes[-1] > 3 * len(codes) and len(labels) > 10 * len(codes):
        return True  # such as 10, 20, 31, 32
    return codes[0] in ((0, 1) if allows_zero else (1,)) and codes[len(codes) // 2] <= len(codes)

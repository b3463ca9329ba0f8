"""The data of the interactive view, as JSON of a limited size."""

import gzip
import json
from base64 import b64encode
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.analysis import Analysis
from ordinate.data.variables import convert_to_numbers, format_level, get_factor_levels, is_factor
from ordinate.diagnosis import Diagnosis
from ordinate.methods.registry import COMPARED_METHODS
from ordinate.plot.data.predictors import compute_arrow_scale
from ordinate.plot.data.scores import (
    PlotScores,
    Plottable,
    get_method_info,
    get_plot_scores,
    rank_columns,
)
from ordinate.plot.data.text import capitalize_first, truncate_label
from ordinate.plot.data.verdicts import get_verdicts

_MAX_ROWS, _MAX_COLUMNS, _MAX_CELLS, _MAX_AXES = 10_000, 5_000, 700_000, 6
_MAX_LABEL_LENGTH = 90


class MethodScores(NamedTuple):
    """One choice of the view, with a (verdict, description) for each of its first axes."""

    name: str
    scores: PlotScores
    verdicts: Sequence[tuple[str, str]]
    is_linear: bool = False


class ExplorerData(NamedTuple):
    """`text` is the JSON. `has_cells` is true if it holds values of the table."""

    text: str
    has_cells: bool


def encode_explorer(
    result: Plottable,
    variables: pd.DataFrame,
    diagnosis: Diagnosis | None,
    scaling: str | None,
    max_bytes: int,
) -> ExplorerData:
    """Return the JSON for explorer.js. Rows, columns and cells are thinned to fit `max_bytes`.

    `variables` are in the order of the rows of `result`. The first colours the points.
    """
    methods = _collect_methods(result, diagnosis, scaling)
    scores = methods[0].scores
    if isinstance(result, Analysis) and result.clusters is not None:
        variables = pd.concat(
            [result.clusters.astype("category").rename("Cluster"), variables], axis=1
        )
    # Rows that every method fitted come first, so that a sample can be compared across methods.
    fit_counts = np.sum([scores.rows.index.isin(each.scores.rows.index) for each in methods], 0)
    row_order = np.lexsort((np.random.default_rng(0).random(len(fit_counts)), -fit_counts))
    column_order = rank_columns(result, [0, 1][: scores.rows.shape[1]])
    limits = np.array([_MAX_ROWS, _MAX_COLUMNS, _MAX_CELLS])
    while True:
        rows, columns = np.sort(row_order[: limits[0]]), column_order[: limits[1]]
        cell_columns = columns[: limits[2] // len(rows) * (scores.table is not None)]
        text = _encode(methods, variables, rows, columns, cell_columns)
        if len(text) <= max_bytes or len(rows) == 1:
            return ExplorerData(text, bool(len(cell_columns)))
        factor = 0.9 * max_bytes / len(text)
        limits = np.maximum(limits * [factor, factor, factor**2], 1).astype(int)


def _collect_methods(
    result: Plottable, diagnosis: Diagnosis | None, scaling: str | None
) -> list[MethodScores]:
    scores = get_plot_scores(result, scaling)
    if not isinstance(result, Analysis):
        info, verdicts = get_method_info(result), list[tuple[str, str]]()
        if diagnosis is not None:
            key = "external" if isinstance(result, pd.DataFrame) else result.method
            verdicts = _list_verdicts(diagnosis, key) or _list_verdicts(diagnosis, "external")
        return [MethodScores(capitalize_first(info.display_name), scores, verdicts, info.is_linear)]
    name = f"Recommended: {COMPARED_METHODS[result.method].display_name}"
    # A weak verdict is due to its close steps, and says nothing against the other gradients.
    clear = "" if result.strength == "weak" else f"{result.strength} evidence"
    is_close = result.diagnosis.steps["close"][: result.n_gradients]
    verdicts = [("gradient", "weak evidence" if x else clear) for x in is_close] or [("noise", "")]
    methods = [MethodScores(name, scores, verdicts)]
    for key, fit in result.fits.items():
        info, verdicts = COMPARED_METHODS[key], _list_verdicts(result.diagnosis, key)
        if (scores := get_plot_scores(fit)).axis_titles:
            name = capitalize_first(info.display_name)
            methods.append(MethodScores(name, scores, verdicts, info.is_linear))
    return methods


def _list_verdicts(diagnosis: Diagnosis, method: str) -> list[tuple[str, str]]:
    axes = get_verdicts(diagnosis, method)
    return [*zip(axes["verdict"], _truncate_all(axes["description"]), strict=True)]


def _encode(
    methods: list[MethodScores],
    variables: pd.DataFrame,
    rows: Array,
    columns: Array,
    cell_columns: Array,
) -> str:
    scores = methods[0].scores
    nouns, row_labels, column_labels = (
        scores.nouns,
        scores.rows.index[rows],
        scores.columns.index[columns],
    )
    coordinates = []
    for method in methods:
        row_points = method.scores.rows.reindex(row_labels).iloc[:, :_MAX_AXES]
        column_points = method.scores.columns.reindex(column_labels).iloc[:, :_MAX_AXES]
        if method.is_linear:
            column_points *= compute_arrow_scale(column_points.dropna(), row_points.dropna())
        frames = (
            _format_matrix(frame.to_numpy(float).T, 5) for frame in (row_points, column_points)
        )
        coordinates.append('{{"rows":{},"columns":{}}}'.format(*frames))
    cells, totals = np.empty((0, 0)), np.empty((0, 0))
    if scores.table is not None and len(cell_columns):
        cells = scores.table.take(rows, cell_columns).to_frame().to_numpy().T
        is_composition = scores.table.statistics.minimum >= 0 and not np.isin(cells, (0, 1)).all()
        totals = scores.table.margins[0][None, rows] if is_composition else totals
    numbers = f'{{"scores":[{",".join(coordinates)}],"cells":{_format_matrix(cells, 7)},'
    numbers += f'"totals":{_format_matrix(totals, 7)}}}'
    total = nouns.format_rows(len(scores.rows))
    remarks = [
        f"A seeded sample of {len(rows):,} of the {total} is shown."
        * (len(rows) < len(scores.rows)),
        f"The {len(columns):,} {nouns.columns} that contribute most are shown."
        * (len(columns) < len(scores.columns)),
        f"Values are included for {nouns.format_columns(len(cells))}."
        * (len(cells) < len(columns)),
    ]
    content = {
        "nouns": nouns._asdict(),
        "rows": _truncate_all(row_labels),
        "columns": _truncate_all(scores.get_column_names(column_labels)),
        "methods": [_describe_method(method) for method in methods],
        "variables": [_encode_variable(values.iloc[rows]) for _, values in variables.items()],
        "remarks": [*filter(None, remarks)],
        # Only numbers are compressed, so that anyone can search the file for private text.
        "numbers": b64encode(gzip.compress(numbers.encode(), 5, mtime=0)).decode(),
    }
    return json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _describe_method(method: MethodScores) -> dict[str, object]:
    scores = method.scores
    return {
        "name": method.name,
        "axes": scores.axis_titles[:_MAX_AXES],
        "verdicts": method.verdicts,
        "remark": scores.remark
        + f" Scores of {scores.nouns.columns} are rescaled." * method.is_linear,
    }


def _encode_variable(values: pd.Series) -> dict[str, object]:
    """A factor has `levels`, which `values` index. A date is in days since 1970."""
    if values.dtype == object:  # a cell may be unhashable
        values = values.map(str, na_action="ignore")
    known, levels = values.notna().to_numpy(), None
    encoded = np.full(len(values), None)
    if is_factor(values) or values.nunique() < 3:
        levels = get_factor_levels(values[known])
        encoded[known] = pd.Index(levels).get_indexer(pd.Index(values[known])).tolist()
    else:
        encoded[known] = [float(f"{x:.8g}") for x in convert_to_numbers(values.name, values[known])]
    return {
        "name": truncate_label(values.name, _MAX_LABEL_LENGTH),
        "levels": None if levels is None else _truncate_all(pd.Index(map(format_level, levels))),
        "isDate": values.dtype.kind == "M",
        "values": encoded.tolist(),
    }


def _format_matrix(values: Array, digits: int) -> str:
    """Return nested JSON arrays, with `digits` significant digits and null for NaN."""
    codes, distinct = pd.factorize(values.ravel())  # NaN has the code -1
    texts = np.array([*(f"{number:.{digits}g}" for number in distinct), "null"], object)
    rows = (f"[{','.join(row)}]" for row in texts[codes].reshape(values.shape))
    return f"[{','.join(rows)}]"


def _truncate_all(labels: pd.Index | pd.Series) -> list[str]:
    return [truncate_label(label, _MAX_LABEL_LENGTH) for label in labels]

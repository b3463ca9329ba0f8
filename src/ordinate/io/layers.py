"""The public reader of three-way tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from io import BytesIO

import pandas as pd

from ordinate._formatting import format_list
from ordinate._validation import check_choice
from ordinate.data import Table, as_table
from ordinate.data.input_checks import check_input
from ordinate.exceptions import TableError
from ordinate.io.formats.long import build_layer_tables
from ordinate.io.input_file import InputFile
from ordinate.io.options import DecimalMark, ReadOptions, SurveyColumn
from ordinate.io.parsing import workbook
from ordinate.io.parsing.classification import find_classification_layout
from ordinate.io.parsing.data_frames import build_frame_grid
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.labels import drop_line_numbers
from ordinate.io.registry import read_detected_format
from ordinate.io.source import Source, get_path, prefix_errors


def read_layers(
    source: Source | pd.DataFrame,
    layer: str | Sequence[str] | None = None,
    *,
    long: Sequence[str] | None = None,
    weights: SurveyColumn = None,
    strata: SurveyColumn = None,
    clusters: SurveyColumn = None,
    sample_size: float | Mapping[str, float] | None = None,
    sum_repeats: bool = False,
    transpose: bool | None = None,
    sheet: str | int | None = None,
    delimiter: str | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
    missing_as_zero: bool = False,
    drop_totals: bool = False,
    as_is: bool = False,
) -> dict[str, Table]:
    """Read a cross-classification for each country, cohort or other layer.

    Parameters
    ----------
    source
        Records of individuals or a long table, as text, a workbook, Stata, SPSS or a DataFrame;
        or a workbook with a table on each sheet.
    layer
        The column of layers, or several whose combinations are the layers. By default, the sheets
        of a workbook that has several tables, or else the only other factor.
    long
        The columns of the row class, the column class and any count. Detected by default.
    weights, strata, clusters
        The columns of survey weights, strata and primary sampling units, or False for none.
        Detected by name by default, but for `weights` when `long` is given.
    sample_size
        The effective number of individuals in each layer whose cells are weighted sums or
        proportions: one number for each of them, or a mapping by layer.
    sum_repeats : default False
        Sum the counts of a cell that is listed more than once. Individuals are always summed.
    transpose, sheet, delimiter, decimal, encoding, missing_as_zero, drop_totals, as_is
        As in `read_table`.

    Returns
    -------
    dict of str to Table
        The layers in the file's order; for individuals, in the order of their codes.

    Raises
    ------
    TableError
        If the file is unreadable, or the role of a column is ambiguous.
    """
    check_choice("decimal", decimal, (None, ".", ","))
    options = ReadOptions(
        long=long,
        weights=weights,
        strata=strata,
        clusters=clusters,
        sum_repeats=sum_repeats,
        transpose=transpose,
        sheet=sheet,
        delimiter=delimiter,
        decimal=decimal,
        encoding=encoding,
        missing_as_zero=missing_as_zero,
        as_is=as_is,
    )
    if isinstance(source, pd.DataFrame):
        tables, path = _read_records(build_frame_grid(source), layer, options), None
    else:
        with prefix_errors(source):
            file, path = InputFile(source, options, prefers_counts=True), get_path(source)
            tables = _read_sheets(file, layer) or _read_records(file.grid, layer, options)
    sizes = _align_sample_sizes(sample_size, list(tables))
    for name, table in tables.items():
        try:
            table = as_table(
                replace(table, source=path and path.resolve()),
                missing_as_zero=missing_as_zero,
                drop_totals=drop_totals,
                as_is=as_is,
                sample_size=sizes.get(name),
            )
            tables[name] = check_input(table)
        except TableError as error:
            raise TableError(f"Layer {name}: {error}") from None
    return tables


def _read_sheets(file: InputFile, layer: str | Sequence[str] | None) -> dict[str, Table]:
    """Return a table for each sheet, or nothing if the layers are not sheets."""
    if layer not in (None, "sheet") or file.options.sheet is not None or not file.is_workbook:
        return {}
    names, tables = list(workbook.read_sheets(file.data, file.options, prefers_counts=True)), {}
    for name in names if len(names) > 1 else ():
        try:
            sheet = InputFile(BytesIO(file.data), replace(file.options, sheet=name))
            tables[name] = read_detected_format(sheet)
        except TableError as error:
            raise TableError(f"Sheet {name}: {error}") from None
    return tables


def _read_records(
    grid: Grid, layer: str | Sequence[str] | None, options: ReadOptions
) -> dict[str, Table]:
    grid, names = drop_line_numbers(grid), [layer] if isinstance(layer, str) else layer
    columns = [*map(grid.get_column_index, names)] if names else None
    return build_layer_tables(grid, find_classification_layout(grid, options, columns), options)


def _align_sample_sizes(
    sample_size: float | Mapping[str, float] | None, names: list[str]
) -> Mapping[str, float | None]:
    if not isinstance(sample_size, Mapping):
        return dict.fromkeys(names, sample_size)
    sizes = {str(name): size for name, size in sample_size.items()}
    if unknown := [name for name in sizes if name not in names]:
        raise TableError(
            f"`sample_size` names {format_list(unknown)}; the layers are {format_list(names, 20)}."
        )
    return sizes

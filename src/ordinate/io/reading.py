"""The public readers."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ordinate._validation import check_choice
from ordinate.data import Table, as_table
from ordinate.data.input_checks import check_input
from ordinate.io.distances import open_artifact_member
from ordinate.io.formats.metadata import build_metadata_frame
from ordinate.io.formats.ordination import ORDINATION_SIGNATURE, parse_ordination
from ordinate.io.formats.qiime_metadata import read_qiime_metadata
from ordinate.io.formats.scores import build_scores_frame
from ordinate.io.formats.taxonomy import join_taxonomy, read_taxonomy
from ordinate.io.input_file import InputFile
from ordinate.io.options import Codes, DecimalMark, ReadOptions, SurveyColumn
from ordinate.io.registry import read_detected_format
from ordinate.io.source import Source, prefix_errors


def read_table(
    source: Source,
    *,
    transpose: bool | None = None,
    sheet: str | int | None = None,
    delimiter: str | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
    row_ids: bool | None = None,
    long: bool | Sequence[str] | None = None,
    sum_repeats: bool = False,
    weights: SurveyColumn = None,
    strata: SurveyColumn = None,
    clusters: SurveyColumn = None,
    sample_size: float | None = None,
    metadata_columns: Sequence[str] = (),
    taxonomy: Source | None = None,
    missing_as_zero: bool = False,
    codes: Codes | None = None,
    drop_totals: bool = False,
    as_is: bool = False,
    label: str | None = None,
    layer: str | None = None,
    lazy: bool = False,
) -> Table:
    """Read a table of counts. The format is detected from the file's contents.

    Parameters
    ----------
    source
        A path, an open file, or "-" for standard input; compressed or not. It may hold delimited
        text or a workbook (wide, long, or another program's export), BIOM, a QIIME 2 artifact,
        AnnData, Zarr, Matrix Market, Stata, SPSS or Cornell condensed format.
    transpose
        Whether the file has its sites in columns. Detected by default.
    sheet
        A workbook's sheet, by name or by number from 1. By default, the only sheet of counts.
    delimiter, decimal, encoding
        The field separator, the decimal mark, and the text encoding (such as "cp1250").
        Detected by default.
    row_ids
        Whether the first column holds ids. Detected by default.
    long
        The names of the site, species and (optional) amount columns of a long table; True to
        detect them; False for a wide table. Detected by default.
    sum_repeats : default False
        Sum repeated pairs of a long table, and repeated labels of a wide one.
    weights, strata, clusters
        For a file with a record for each individual: the columns of survey weights, strata and
        primary sampling units, or False for none. Detected by name by default. They give the
        table its effective `sample_size`, and tests and standard errors allow for them.
    sample_size
        The effective number of individuals behind cells that are weighted sums or proportions.
    metadata_columns : default ()
        Columns to keep as metadata; or rows, in a file that has its sites in columns.
    taxonomy
        A file with the taxonomy of each species id, to join to `column_metadata`.
    missing_as_zero : default False
        Read NA, and blanks beside written zeros, as 0.
    codes
        "ranks" or "percent" for Braun-Blanquet codes, or a number for each code.
    drop_totals : default False
        Drop rows and columns of totals, subtotals, sample sizes and means.
    as_is : default False
        Read as data whatever resembles totals, distances or variables.
    label
        Which table of a mothur shared file to read.
    layer
        Which layer to read: of an AnnData ("raw" for its raw counts), or of a three-way long table.
    lazy : default False
        Leave the cells of AnnData or Zarr on disk, as a Dask array.

    Returns
    -------
    Table
        Of shape (n_sites, n_species). Its `notes` record what was detected or set aside.

    Raises
    ------
    TableError
        If the file is unreadable or ambiguous. The message names the location and the option.
    """
    check_choice("decimal", decimal, (None, ".", ","))
    options = ReadOptions(
        transpose=transpose,
        sheet=sheet,
        delimiter=delimiter,
        decimal=decimal,
        encoding=encoding,
        row_ids=row_ids,
        long=long,
        sum_repeats=sum_repeats,
        weights=weights,
        strata=strata,
        clusters=clusters,
        metadata_columns=[metadata_columns]
        if isinstance(metadata_columns, str)
        else metadata_columns,
        missing_as_zero=missing_as_zero,
        codes=codes,
        as_is=as_is,
        label=label,
        layer=layer,
        lazy=lazy,
    )
    with prefix_errors(source):
        file = InputFile(source, options, prefers_counts=True)
        table = replace(read_detected_format(file), source=file.path and file.path.resolve())
        del file  # frees the cells as text
        table = as_table(
            table,
            missing_as_zero=missing_as_zero,
            drop_totals=drop_totals,
            as_is=as_is,
            sample_size=sample_size,
        )
        if not lazy and not drop_totals:
            table = check_input(table, search_subtotals=True)
    if taxonomy is not None:
        with prefix_errors(taxonomy):
            table = join_taxonomy(table, read_taxonomy(InputFile(taxonomy, ReadOptions())))
    return table


def read_metadata(
    source: Source,
    *,
    id_column: str | None = None,
    sheet: str | int | None = None,
    delimiter: str | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read variables that describe a table's rows, from delimited text or a workbook.

    A column holds numbers or dates if all its values do; blanks and NA are missing. A QIIME 2
    metadata file is read by QIIME 2's rules.

    Parameters
    ----------
    source
        A path, an open file, or "-" for standard input.
    id_column
        The column of ids. By default, the first.
    sheet, delimiter, decimal, encoding
        As in `read_table`.

    Returns
    -------
    DataFrame
        Of shape (n_ids, n_variables), indexed by the ids as text.

    Raises
    ------
    TableError
        If the file is unreadable, or an id is blank or repeated.
    """
    check_choice("decimal", decimal, (None, ".", ","))
    options = ReadOptions(sheet=sheet, delimiter=delimiter, decimal=decimal, encoding=encoding)
    with prefix_errors(source):
        file = InputFile(source, options)
        if (frame := read_qiime_metadata(file, id_column)) is None:
            frame = build_metadata_frame(file.grid, id_column, decimal)
    if file.path:
        frame.attrs["source"] = str(file.path.resolve())
    return frame


def read_scores(source: Source, decimal: DecimalMark | None = None) -> pd.DataFrame:
    """Read row scores made by any program, from delimited text or a workbook.

    Parameters
    ----------
    source
        A path, an open file, or "-" for standard input: ids, then a column for each axis;
        or scikit-bio's ordination format, alone or in a QIIME 2 artifact.
    decimal
        The decimal mark. Detected by default.

    Returns
    -------
    DataFrame
        Of shape (n_ids, n_axes), indexed by the ids as text.

    Raises
    ------
    TableError
        If the file is unreadable, or a score is not a number.
    """
    check_choice("decimal", decimal, (None, ".", ","))
    with prefix_errors(source):
        file = open_artifact_member(source, "ordination.txt", ReadOptions(decimal=decimal))
        if file.text_head.startswith(ORDINATION_SIGNATURE):
            return parse_ordination(file.decoded[0]).rows
        return build_scores_frame(file.grid, decimal)

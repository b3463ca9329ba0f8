"""Reading distance matrices and phylogenetic trees, as text or from QIIME 2 artifacts."""

import re
import zipfile
from dataclasses import replace
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordinate._validation import check_choice
from ordinate.data.distance_matrix import DistanceMatrix, as_distances
from ordinate.exceptions import TableError
from ordinate.io.input_file import InputFile
from ordinate.io.options import DecimalMark, ReadOptions
from ordinate.io.parsing.numbers import detect_decimal_mark, parse_cells
from ordinate.io.parsing.table_region import check_row_lengths
from ordinate.io.source import (
    ZIP_SIGNATURE,
    Source,
    get_path,
    open_archive,
    prefix_errors,
    read_bytes,
    translate_errors,
)

_MATRIX_MEMBER = "distance-matrix.tsv"
_MAX_LINE_BYTES = 2**22


def read_distances(
    source: Source,
    *,
    sheet: str | int | None = None,
    delimiter: str | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> DistanceMatrix:
    """Read a square matrix of distances, with the same ids in its header and its first column.

    Parameters
    ----------
    source
        A path, an open file, or "-" for standard input: delimited text, a workbook, or a QIIME 2
        DistanceMatrix artifact. One triangle may be blank.
    sheet, delimiter, decimal, encoding
        As in `read_table`.

    Returns
    -------
    DistanceMatrix

    Raises
    ------
    TableError
        If the file is unreadable, or fails the checks of `as_distances`.
    """
    check_choice("decimal", decimal, (None, ".", ","))
    options = ReadOptions(sheet=sheet, delimiter=delimiter, decimal=decimal, encoding=encoding)
    with prefix_errors(source):
        grid = open_artifact_member(source, _MATRIX_MEMBER, options).grid
        check_row_lengths(grid)
        rows, grid = grid.get_labels(0), grid.drop_columns(0)
        values, is_invalid = parse_cells(grid, detect_decimal_mark(grid, decimal))
        if list(rows) == grid.header and is_invalid.any():
            is_blank = ~grid.find_filled_cells()
            is_mirrored = is_blank & (~is_blank.T | np.eye(len(rows), dtype=bool))
            values = np.where(is_mirrored, np.where(is_blank, 0, values).T, values)
            is_invalid[is_mirrored] = 0
        if is_invalid.any():
            row, column = np.argwhere(is_invalid)[0].tolist()
            raise TableError(
                f"The distance at {rows[row]}, {grid.header[column]} ({grid.format_rows([row])}) "
                f"is {grid.get_text(row, column)[:60]!r}, which is not a number. Correct it."
            )
        distances = as_distances(pd.DataFrame(values, rows, grid.header, copy=False))
    path = get_path(source)
    return replace(distances, notes=grid.notes, source=path and path.resolve())


def is_distance_file(path: Path) -> bool:
    """Return whether `path` is a QIIME 2 distance artifact, or text that starts as a matrix does.

    In such text the first two ids of the header begin lines 2 and 3, the diagonal is 0, and the
    first distance occurs twice, or once beside a blank.
    """
    if not path.is_file():  # a pipe can be read only once
        return False
    with prefix_errors(path), path.open("rb") as file:
        if zipfile.is_zipfile(file):
            with translate_errors("a zip archive"), zipfile.ZipFile(file) as archive:
                return any(name.endswith(f"/data/{_MATRIX_MEMBER}") for name in archive.namelist())
        file.seek(0)
        lines = [file.readline(_MAX_LINE_BYTES).replace(b'"', b"") for _ in range(3)]
    header, first, second = (re.split(rb"[\t,;]", line, maxsplit=3) for line in lines)
    if min(len(first), len(second)) < 4 or [first[0], second[0]] not in (header[:2], header[1:3]):
        return False
    is_hollow = all(re.fullmatch(rb"0?(\.0*)?", cell) for cell in (first[1], second[2]))
    return is_hollow and len({first[2], second[1]} - {b""}) == 1


def read_tree(source: Source) -> Any:
    """Return the `skbio.TreeNode` of a Newick file or a QIIME 2 Phylogeny artifact."""
    with prefix_errors(source), translate_errors("a Newick tree", "skbio"):
        from skbio import TreeNode

        text = open_artifact_member(source, "tree.nwk", ReadOptions()).decoded[0]
        return TreeNode.read(StringIO(text), "newick", convert_underscores=False)


def open_artifact_member(source: Source, name: str, options: ReadOptions) -> InputFile:
    """Open the data file `name` if `source` is a QIIME 2 artifact, or else `source` itself."""
    data = read_bytes(source)
    if data.startswith(ZIP_SIGNATURE):
        archive = open_archive(data)
        members = {member.partition("/")[2]: member for member in archive.namelist()}
        if f"data/{name}" in members:
            with translate_errors("a QIIME 2 artifact"):
                data = archive.read(members[f"data/{name}"])
        elif "metadata.yaml" in members:
            raise TableError(f"This QIIME 2 artifact holds no {name}. Give one that does.")
    return InputFile(BytesIO(data), options)

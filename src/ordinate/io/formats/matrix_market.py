"""Matrix Market files, with the files of labels that 10x Genomics puts beside them."""

from io import BytesIO
from pathlib import Path

import pandas as pd

from ordinate.data import Table
from ordinate.data.convert import as_matrix
from ordinate.exceptions import TableError
from ordinate.io import limits
from ordinate.io.input_file import InputFile
from ordinate.io.parsing.encoding import decode_text
from ordinate.io.parsing.orientation import orient_table
from ordinate.io.source import read_bytes, translate_errors


def read_matrix_market(file: InputFile) -> Table | None:
    if file.path and file.is_directory:
        file = InputFile(_find_matrix_file(file.path), file.options)
    elif not file.data.startswith(b"%%MatrixMarket"):
        return None
    from scipy.io import mminfo, mmread

    with translate_errors("Matrix Market"):
        n, m, stored_count = mminfo(BytesIO(file.data))[:3]
        limits.check_shape(n, m, stored_count)
        values = as_matrix(mmread(BytesIO(file.data), spmatrix=False))
    features = _read_labels(file, ("features", "genes"), n)
    barcodes = _read_labels(file, ("barcodes", "samples"), m)
    rows, columns = (
        pd.RangeIndex(1, count + 1).map(str) if frame is None else frame.index
        for frame, count in ((features, n), (barcodes, m))
    )
    metadata = features if features is not None and features.shape[1] else None
    table = Table(values, rows, columns, (), metadata)
    if features is None and barcodes is None:
        note = "No features or barcodes file is beside it, so rows and columns are numbered."
        return orient_table(table.with_notes(note), file.options.transpose, is_ambiguous=True)
    return orient_table(table, file.options.transpose, "the file has features in rows")


def _find_matrix_file(directory: Path) -> Path:
    paths = [p for p in directory.iterdir() if p.name.lower().endswith((".mtx", ".mtx.gz"))]
    if len(paths) != 1:
        raise TableError("This directory is neither Zarr nor holds one .mtx file. Name a file.")
    return paths[0]


def _read_labels(file: InputFile, stems: tuple[str, ...], count: int) -> pd.DataFrame | None:
    if file.path is None:
        return None
    matrix_prefix = file.path.name.lower().partition(".mtx")[0].removesuffix("matrix")
    names = [
        f"{prefix}{stem}{suffix}"
        for prefix in (matrix_prefix, "")
        for stem in stems
        for suffix in (".tsv", ".tsv.gz", ".txt", ".txt.gz")
    ]
    siblings = {path.name.lower(): path for path in file.path.parent.iterdir()}
    if (path := next((siblings[name] for name in names if name in siblings), None)) is None:
        return None
    text, _ = decode_text(read_bytes(path), file.options.encoding)
    records = [line.split("\t") for line in text.splitlines() if line.strip()]
    if len(records) != count:
        raise TableError(
            f"{path.name} has {len(records):,} labels, but the matrix needs {count:,}. "
            "It must have one on each line, and no header."
        )
    frame = pd.DataFrame(records).rename(columns={1: "name", 2: "type"})
    return frame.iloc[:, 1:3].set_axis(pd.Index([record[0].strip() for record in records]))

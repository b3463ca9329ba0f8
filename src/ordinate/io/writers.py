"""CSV files that open safely in a spreadsheet and read back as they were."""

import gzip
import os
import re
import tempfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ordinate._typing import Array, PathName
from ordinate.data import Table, TableLike, as_table
from ordinate.data.convert import make_anndata
from ordinate.exceptions import TableError
from ordinate.io.escaping import escape_formula
from ordinate.io.parsing.header_patterns import is_site_name
from ordinate.parallel.chunks import CHUNK_CELLS, take_rows, to_dense

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")


def write_csv(frame: pd.DataFrame | pd.Series, path: PathName, *, index: bool = True) -> None:
    """Write `frame` as UTF-8 CSV, with its labels if `index`. Formula-like text is escaped."""
    table = pd.DataFrame(frame)
    levels = [table.index.get_level_values(level) for level in range(table.index.nlevels)]
    columns: list[pd.Series | pd.Index] = [
        *levels * index,
        *(values for _, values in table.items()),
    ]
    names = ["" if column.name is None else escape_formula(str(column.name)) for column in columns]
    with Path(path).open("wb") as file:
        pyarrow.csv.write_csv(pa.Table.from_arrays([*map(_convert_to_arrow, columns)], names), file)


def write_table(table: TableLike, path: PathName, *, overwrite: bool = False) -> None:
    """Write a table atomically, so that `read_table` returns it with its labels as text.

    Parameters
    ----------
    table
        Anything that `as_table` accepts.
    path
        The suffix selects the format: .csv, .tsv or .txt, each with or without .gz; or .h5ad,
        which keeps a sparse table sparse and stores the metadata.
    overwrite
        Replace an existing file. Default False.

    Raises
    ------
    TableError
        If the suffix is unknown, the file exists and `overwrite` is False, or writing fails.
    """
    table, target = as_table(table), Path(os.path.expanduser(path))
    name = target.name.lower()
    if not name.removesuffix(".gz").endswith(_TEXT_SUFFIXES) and not name.endswith(".h5ad"):
        raise TableError(f"Cannot write {target}. End its name in .csv, .tsv, .csv.gz or .h5ad.")
    if os.path.lexists(target) and not overwrite:
        raise TableError(f"{target} exists. Choose another path, or in Python pass overwrite=True.")
    try:
        with tempfile.TemporaryDirectory(prefix=".ordinate-", dir=target.parent) as staging:
            temporary_file = Path(staging, target.name)
            if name.endswith(".h5ad"):
                make_anndata(table).write_h5ad(temporary_file)
            else:
                open_file = gzip.open if name.endswith(".gz") else open
                delimiter = "," if name.removesuffix(".gz").endswith(".csv") else "\t"
                with open_file(temporary_file, "wt", encoding="utf-8", newline="") as file:
                    write_text(table, file, delimiter)
            temporary_file.replace(target)
    except ModuleNotFoundError:
        raise TableError("Writing .h5ad needs anndata: pip install 'ordinate[anndata]'") from None
    except OSError as error:
        raise TableError(f"Cannot write {target}: {error.strerror or error}.") from error


def write_text(table: Table, file: IO[str], delimiter: str = ",") -> None:
    """Write `table` to the open text `file`, one chunk of rows at a time."""
    name = str(table.rows.name)
    # Any other first header could make a reader transpose the table, or parse ids as counts.
    header = [name if is_site_name(name) else "id", *table.columns]
    file.write(delimiter.join(map(_format_label, header)) + "\n")
    chunk_rows = max(1, CHUNK_CELLS // len(table.columns))
    for start in range(0, len(table.rows), chunk_rows):
        index = np.arange(start, min(start + chunk_rows, len(table.rows)))
        cells = _format_numbers(to_dense(take_rows(table.values, index)))
        for label, row in zip(table.rows[index], cells.tolist(), strict=True):
            file.write(delimiter.join([_format_label(label), *row]) + "\n")


def _format_label(label: object) -> str:
    """Quote a label that holds any common delimiter, so that delimiter detection is unambiguous."""
    text = escape_formula(str(label))
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'[,;|"\s]', text) else text


def _format_numbers(values: Array) -> Array:
    """Return the shortest exact text. 1.234 gets a trailing 0, so that it is not read as 1234."""
    index, distinct = pd.factorize(values.ravel())
    texts = [repr(number).removesuffix(".0") for number in distinct.tolist()]
    padded = [text + "0" * (text[-4:-3] == ".") for text in texts]
    return np.asarray(np.array(padded, object)[index].reshape(values.shape))


def _convert_to_arrow(column: pd.Series | pd.Index) -> Any:
    """Keep numbers, and convert other values to escaped text. Missing values become null."""
    if column.dtype.kind in "biuf":
        return pa.array(column, from_pandas=True)
    texts = [escape_formula(str(cell)) for cell in column.tolist()]
    return pa.array(texts, pa.string(), mask=np.asarray(column.isna()))

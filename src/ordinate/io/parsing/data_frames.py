"""Stata and SPSS files, and DataFrames, as grids of text."""

from io import BytesIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordinate.exceptions import TableError
from ordinate.io import limits
from ordinate.io.parsing.grid import Grid, Records, StringArray
from ordinate.io.parsing.header_patterns import clean_label
from ordinate.io.source import translate_errors

_SPSS_SIGNATURES = (b"$FL2", b"$FL3")
# Before Stata 13, a file starts with its version, its byte order, 1 and 0.
_STATA_SIGNATURES = (
    b"<stata_dta>",
    *(bytes([version, order, 1, 0]) for version in range(104, 116) for order in (1, 2)),
)
STATISTICAL_SIGNATURES = (*_SPSS_SIGNATURES, *_STATA_SIGNATURES)


def read_statistical_file(data: bytes, encoding: str | None) -> Grid:
    """Read Stata or SPSS. Value labels replace codes, and declared missing values are blank."""
    import pyreadstat

    is_spss = data.startswith(_SPSS_SIGNATURES)
    with translate_errors("an SPSS file" if is_spss else "a Stata file"):
        read = pyreadstat.read_sav if is_spss else pyreadstat.read_dta
        contents, description = read(BytesIO(data), encoding=encoding)
    frame = pd.DataFrame(contents)
    for name, labels in description.variable_value_labels.items():
        indices, codes = frame[name].factorize(sort=True)
        names = pd.Index([labels.get(code, str(code).removesuffix(".0")) for code in codes])
        frame[name] = pd.Categorical(np.append(names, [None])[indices], names.unique())
    return build_frame_grid(frame)


def build_frame_grid(frame: pd.DataFrame) -> Grid:
    """Return the columns of `frame` as text. Categorical columns keep their order of levels."""
    if frame.empty:
        raise TableError("There are no records.")
    limits.check_shape(*frame.shape)
    row_count, column_count = frame.shape
    columns = [frame.iloc[:, index] for index in range(column_count)]
    cells = pa.concat_arrays([*map(_format_values, columns), pa.array([""])])
    row_major = np.arange(frame.size).reshape(column_count, row_count).T.ravel()
    records = Records(
        cells.take(np.append(row_major, frame.size)),
        np.arange(row_count) * column_count,
        np.full(row_count, column_count),
    )
    levels = {
        number: [*map(clean_label, _format_values(pd.Series(column.cat.categories)).to_pylist())]
        for number, column in enumerate(columns, 1)
        if isinstance(column.dtype, pd.CategoricalDtype)
    }
    header = [clean_label(str(name)) for name in frame.columns]
    numbers = np.arange(row_count) + 1, np.arange(column_count) + 1
    return Grid(records, header, 0, *numbers, decimal=".", levels=levels)


def _format_values(column: pd.Series) -> StringArray:
    column = column.astype(object).infer_objects() if column.dtype.kind == "O" else column
    if column.dtype.kind not in "iuf":
        column = column.astype(str).astype(object)
    return pc.cast(pa.array(column, from_pandas=True), pa.string()).fill_null("")

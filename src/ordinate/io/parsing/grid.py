"""The cells of a text file or a sheet, still as text, under their header."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.exceptions import TableError
from ordinate.io.options import DecimalMark
from ordinate.io.parsing.header_patterns import clean_label

type StringArray = pa.StringArray
_CHUNK_CELLS = 2**18


class Records(NamedTuple):
    """A file's records, of any lengths, as slices of one array. Its last cell is a spare blank."""

    cells: StringArray
    starts: Array
    lengths: Array

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[str]]) -> Self:
        lengths = np.array([len(row) for row in rows], int)
        cells = pa.array([*chain.from_iterable(rows), ""], pa.string())
        return cls(cells, np.cumsum(lengths) - lengths, lengths)

    def get_row(self, line_number: int) -> list[str]:
        """Return the cells of a record, counted from 1."""
        index = line_number - 1
        return list(self.cells.slice(self.starts[index], self.lengths[index]).to_pylist())

    def take(self, line_numbers: Array, field_numbers: Array) -> StringArray:
        """Return these fields of these records, in row-major order. Absent fields are blank."""
        indices = self.starts[line_numbers - 1, None] + (field_numbers - 1)
        lengths = self.lengths[line_numbers - 1, None]
        if lengths.size and lengths.min() < field_numbers.max(initial=0):
            indices[field_numbers > lengths] = len(self.cells) - 1
        return pc.take(self.cells, indices.ravel(), boundscheck=False)


@dataclass(frozen=True)
class Grid:
    """A selection of the records' rows and columns, by the file's own numbers, from 1.

    `delimiter` is None for a sheet. `decimal` is the decimal mark, where the format fixes it.
    `record_length` is the number of fields that each row must have; None means any.
    `levels` holds the order of a categorical column's labels, by field number.
    """

    records: Records
    header: list[str]
    header_line_number: int
    line_numbers: Array
    field_numbers: Array
    delimiter: str | None = None
    decimal: DecimalMark | None = None
    notes: tuple[str, ...] = ()
    record_length: int | None = None
    levels: Mapping[int, Sequence[str]] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.line_numbers), len(self.field_numbers)

    def get_strings(self, column: int) -> StringArray:
        return self.records.take(self.line_numbers, self.field_numbers[[column]])

    def get_labels(self, column: int) -> pd.Index[str]:
        encoded = self.get_strings(column).dictionary_encode()
        distinct = np.array([clean_label(text) for text in encoded.dictionary.to_pylist()], object)
        labels: pd.Index[str] = pd.Index(distinct[encoded.indices.to_numpy()])
        return labels.rename(self.header[column] or None)

    def get_classes(self, column: int) -> pd.Index[str]:
        """Return labels with "1.0" as "1": programs store codes as floats if one is missing."""
        indices, labels = self.get_labels(column).factorize()
        classes = [re.sub(r"^(\d+)\.0$", r"\1", label) for label in labels]
        return pd.Index(classes, name=self.header[column] or None)[indices]

    def get_text(self, row: int, column: int) -> str:
        cell = self.records.take(self.line_numbers[[row]], self.field_numbers[[column]])[0]
        return str(cell).strip()

    def get_column_index(self, name: str) -> int:
        if name not in self.header:
            raise TableError(f"Column {name!r} not found; the file has {format_list(self.header)}.")
        return self.header.index(name)

    def select_rows(self, rows: Array | list[int] | slice) -> Self:
        return replace(self, line_numbers=self.line_numbers[rows])

    def select_columns(self, columns: Sequence[int]) -> Self:
        header = [self.header[column] for column in columns]
        return replace(self, header=header, field_numbers=self.field_numbers[list(columns)])

    def drop_columns(self, *columns: int) -> Self:
        return self.select_columns(np.delete(np.arange(len(self.header)), list(columns)).tolist())

    def with_notes(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def transpose(self, header: Sequence[str]) -> Grid:
        """Return a copy whose columns are these rows, named by `header`."""
        cells = self.records.take(self.line_numbers, self.field_numbers)
        row_count, column_count = self.shape
        columns = np.array(cells.to_pylist(), object).reshape(self.shape).T.tolist()
        return replace(
            self,
            records=Records.from_rows(columns),
            header=list(header),
            line_numbers=np.arange(column_count) + 1,
            field_numbers=np.arange(row_count) + 1,
            record_length=None,
            levels={},
        )

    def format_rows(self, rows: Array | Sequence[int]) -> str:
        """Return 'line 4', or for a sheet 'rows 4 and 5'."""
        unit = "line" if self.delimiter else "row"
        return f"{unit}{'s' * (len(rows) > 1)} {format_list(self.line_numbers[rows])}"

    def format_columns(self, columns: Array | Sequence[int]) -> str:
        """Return 'field 4', or for a sheet 'columns D and E'."""
        numbers = self.field_numbers[columns].tolist()
        unit = "field" if self.delimiter else "column"
        names = numbers if self.delimiter else list(map(_format_column_letters, numbers))
        return f"{unit}{'s' * (len(numbers) > 1)} {format_list(names)}"

    def iter_chunks(self) -> Iterator[tuple[slice, StringArray]]:
        """Yield chunks of rows, each with its cells as one array."""
        row_count, column_count = self.shape
        step = max(1, _CHUNK_CELLS // max(1, column_count))
        for start in range(0, row_count if column_count else 0, step):
            rows = slice(start, start + step)
            yield rows, self.records.take(self.line_numbers[rows], self.field_numbers)

    def find_filled_cells(self) -> Array:
        """Return a mask of the cells that are not blank."""
        mask = np.empty(self.shape, bool)
        for rows, strings in self.iter_chunks():
            lengths = pc.binary_length(pc.utf8_trim_whitespace(strings)).to_numpy()
            mask[rows] = lengths.reshape(-1, self.shape[1])
        return mask


def _format_column_letters(number: int) -> str:
    quotient, remainder = divmod(number - 1, 26)
    return (_format_column_letters(quotient) if quotient else "") + chr(ord("A") + remainder)

"""Text with a separator between its fields."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ordinate.exceptions import TableError
from ordinate.io import limits
from ordinate.io.parsing.grid import Grid, Records, StringArray
from ordinate.io.parsing.table_region import locate_table
from ordinate.io.source import translate_errors

_DELIMITERS = [",", ";", "\t", "|", " "]
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_COMMENT = re.compile(r"#(?:[# ]|\D*$)")
_BLOCK_COMMENT = re.compile(r"/\*.*?\*/[^\r\n]*", re.DOTALL)
_TAB_BETWEEN_FIELDS = re.compile(r"(?:^|[^,;|\s])\t+[^,;|\s]")
_RECORD_END = "\n\0\n"
_SAMPLE_LINES, _SAMPLE_SIZE = 60, 4000


def parse_delimited(text: str, delimiter: str | None) -> Grid:
    """Split `text` into cells and locate the table. `delimiter=None` detects the delimiter."""
    if comment := _BLOCK_COMMENT.match(text):  # blanked, not removed, to keep the line numbers
        text = re.sub(r"[^\r\n]", "", comment[0]) + text[comment.end() :]
    if declared := _DECLARED.match(text):
        delimiter, text = delimiter or declared[1], text[declared.end() :]
    if not text or text.isspace():
        raise TableError("The file is empty.")
    delimiter = {"tab": "\t", r"\t": "\t", "space": " "}.get(delimiter or "", delimiter)
    delimiter = delimiter or _detect_delimiter(text)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise TableError(f"delimiter= must be one character, or 'tab'; got {delimiter!r}.")
    line_count = text.count("\n") or text.count("\r")
    field_count = text.count(delimiter)
    limits.check_shape(line_count, field_count // (line_count + 1) + 1, line_count + field_count)
    with translate_errors("delimited text"):
        if delimiter == " ":  # columns may be aligned with runs of spaces, which Arrow would keep
            rows = csv.reader(
                map(str.strip, _iter_lines(text)), delimiter=" ", skipinitialspace=True
            )
            records = Records.from_rows(list(rows))
        else:
            records = _parse_records(text, delimiter)
    return locate_table(records, delimiter)


def _iter_lines(text: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text))


def _detect_delimiter(text: str) -> str:
    from clevercsv import Detector

    sample: list[str] = []
    for line in islice(_iter_lines(text), 10_000):
        if line.strip() and not _COMMENT.match(line):
            sample.append(line.strip("\r\n")[:_SAMPLE_SIZE])
        if len(sample) >= _SAMPLE_LINES or (
            len(sample) > 3 and sum(map(len, sample)) > _SAMPLE_SIZE
        ):
            break
    if sample and all(_TAB_BETWEEN_FIELDS.search(line) for line in sample):
        return "\t"  # whatever commas or semicolons the fields hold
    # Only " quotes here, so other marks, such as ' and \, must not suggest other dialects.
    dialect = (
        Detector().detect(re.sub(r'[^\w\s,;|".+-]', "a", "\n".join(sample)), delimiters=_DELIMITERS)
        if sample
        else None
    )
    return str((dialect and dialect.delimiter) or ",")


def _parse_records(text: str, delimiter: str) -> Records:
    """Arrow is given each field as a line of one column, and a NUL for each end of a line.

    It allocates kilobytes for every column, and requires rows of equal length. This way, a
    table with 100,000 columns costs no more than one with 100,000 rows.
    """
    table = pa.csv.read_csv(
        pa.BufferReader(_split_fields(text, delimiter)),
        pa.csv.ReadOptions(column_names=["cell"], use_threads=False),
        pa.csv.ParseOptions(delimiter="\x1f", newlines_in_values=True, ignore_empty_lines=False),
        pa.csv.ConvertOptions(column_types={"cell": pa.string()}, check_utf8=False),
    )
    edges = np.concatenate([[-1], np.flatnonzero(pc.equal(table["cell"], "\0"))])
    if edges[-1] != len(table) - 1:
        raise TableError(f'A quote (") on line {len(edges)} is never closed. Close or remove it.')
    chunks = [_restore_quoted(chunk, delimiter) for chunk in table["cell"].chunks]
    return Records(pa.concat_arrays([*chunks, pa.array([""])]), edges[:-1] + 1, np.diff(edges) - 1)


def _split_fields(text: str, delimiter: str) -> bytearray:
    """Put each field on its own line, in chunks of about 1 MiB that fit the cache."""
    translation, start = bytes.maketrans(f"\r\n{delimiter}".encode(), b"\0\0\n"), 0
    lines = bytearray()
    while start < len(text):
        stop = text.find("\n", start + 2**20) + 1 or len(text)
        chunk = text[start:stop].encode().replace(b"\r\n", b"\n").translate(translation)
        lines += (chunk.removesuffix(b"\0") + b"\0").replace(b"\0", _RECORD_END.encode())
        start = stop
    return lines


def _restore_quoted(cells: StringArray, delimiter: str) -> StringArray:
    """Restore the line ends and delimiters that were inside quotes."""
    if b"\n" not in cells.buffers()[2].to_pybytes():
        return cells
    for changed, written in ((_RECORD_END, "\0"), ("\n", delimiter)):
        cells = pc.replace_substring(cells, changed, written)
    return pc.if_else(pc.equal(cells, "\0"), cells, pc.replace_substring(cells, "\0", "\n"))

"""The condensed format of the Cornell Ecology Programs, which CANOCO also reads."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.data import Table
from ordinate.exceptions import TableError
from ordinate.io import limits
from ordinate.io.input_file import InputFile
from ordinate.io.parsing.orientation import orient_table
from ordinate.io.parsing.record_layout import build_matrix

# A title, and then a Fortran format.
_START = re.compile(
    r"[^\r\n]*(?:\r\n?|\n)\s*(\(\s*(?:(?:\d*X|T\d+)[, ]*)?1?I\d[0-9IFXT,.() ]*\))(?![,;\t])",
    re.IGNORECASE,
)
_NAME_WIDTH, _NAMES_PER_LINE = 8, 10

type _Field = tuple[slice, int]  # the characters of a number, and its decimals if it has no point
type _Lines = Iterator[tuple[int, str]]


def read_cornell(file: InputFile) -> Table | None:
    if not (start := _START.match(file.text_head)):
        return None
    text, notes = file.decoded
    fields = _parse_format(start[1])
    lines = list(enumerate(text.splitlines(), 1))[len(start[0].splitlines()) - 1 :]
    # The number of pairs on a line follows the format, or has the next line to itself.
    has_count = lines[0][1].rpartition(")")[2].strip()
    has_count_line = len(lines) > 1 and not has_count and len(lines[1][1].split()) == 1
    body = lines[1 + has_count_line :]
    records, name_lines = _parse_records(body, fields)
    if not len(records):
        raise TableError("The file holds no records before the site 0 that ends them.")
    sites, species = records[:, :2].T.astype(int) - 1
    limits.check_shape(sites.max() + 1, species.max() + 1, len(records))
    if (is_repeated := pd.MultiIndex.from_arrays([sites, species]).duplicated()).any():
        site, taxon = records[is_repeated][0, :2]
        raise TableError(f"Site {site:g} lists species {taxon:g} twice. Keep one of the records.")
    columns = _parse_names(name_lines, species.max() + 1, "Sp")
    rows = _parse_names(name_lines, sites.max() + 1, "Site")
    values = build_matrix(records[:, 2], sites, species, (len(rows), len(columns)))
    table = Table(values, rows, columns, (*notes, "Read as a Cornell condensed file."))
    return orient_table(table, file.options.transpose)


def _parse_format(fortran_format: str) -> list[_Field]:
    items = fortran_format.upper().replace(" ", "")[1:-1]
    while group := re.search(r"(\d*)\(([^()]*)\)", items):
        limits.check_shape(1, len(items) * int(group[1] or 1))
        items = items.replace(group[0], ",".join([group[2]] * int(group[1] or 1)), 1)
    fields, kinds, offset = [], "", 0
    for repeat, kind, width, decimals in re.findall(r"(\d{0,3})([IFXT])(\d*)\.?(\d?)", items):
        if kind in "XT":
            offset = offset + int(repeat or 1) if kind == "X" else int(width or 1) - 1
            continue
        for _ in range(int(repeat or 1)):
            fields.append((slice(offset, offset := offset + int(width or 0)), int(decimals or 0)))
            kinds += kind
    if not re.fullmatch("I(I[IF])+", kinds):
        raise TableError(
            f"The format {fortran_format} is not that of a condensed file: a site, then pairs of "
            "a species and an amount. Export the table in condensed format, or as CSV."
        )
    return fields


def _parse_records(lines: list[tuple[int, str]], fields: list[_Field]) -> tuple[Array, _Lines]:
    """Return (site, species, amount) records, and the lines after the site <= 0 that ends them."""
    records: list[tuple[float, float, float]] = []
    for index, (line_number, line) in enumerate(lines):
        next_line = lines[index + 1][1] if index + 1 < len(lines) else ""
        if not line.strip() and not re.search("[A-Za-z]", next_line):
            continue  # a blank site number ends the records only if the names follow
        try:
            site, *pairs = (_parse_number(line[span], decimals) for span, decimals in fields)
            if site <= 0:
                return np.array(records).reshape(-1, 3), iter(lines[index + 1 :])
            if any(n < 0 or n % 1 for n in (site, *pairs[::2])) or not np.isfinite(pairs).all():
                raise ValueError
        except ValueError:
            raise TableError(
                f"Line {line_number} ({line.strip()[:40]!r}) does not fit the format at the top "
                "of the file. Align its numbers with that, and end the records with a site 0."
            ) from None
        records += ((site, *pair) for pair in zip(pairs[::2], pairs[1::2], strict=True) if pair[0])
    raise TableError("The records do not end with a site 0, so the file may be truncated.")


def _parse_number(text: str, decimals: int) -> float:
    return float(text.strip() or 0) / (1 if "." in text else 10.0**decimals)


def _parse_names(lines: _Lines, count: int, prefix: str) -> pd.Index[str]:
    names = [
        line[offset : offset + _NAME_WIDTH].strip()
        for _, line in islice(lines, -(-count // _NAMES_PER_LINE))
        for offset in range(0, _NAME_WIDTH * _NAMES_PER_LINE, _NAME_WIDTH)
    ]
    names += [""] * (count - len(names))
    # Names beyond the highest number used belong to sites or species with no record.
    count = max([count, *(index + 1 for index, name in enumerate(names) if name)])
    return pd.Index([name or f"{prefix}{index + 1}" for index, name in enumerate(names[:count])])

"""From the text of cells to numbers."""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordinate._formatting import format_count
from ordinate._typing import Array
from ordinate.exceptions import TableError
from ordinate.io.options import DecimalMark, ReadOptions
from ordinate.io.parsing.cover_codes import BRAUN_BLANQUET, parse_codes
from ordinate.io.parsing.grid import Grid, StringArray
from ordinate.io.parsing.missing_values import BLANK_MARKS, MISSING_NUMBERS
from ordinate.notes import Note

type CellLocator = Callable[[int, int], str]

_BOOLEANS = {"true": 1.0, "false": 0.0}
_SPACES = r" '\x{a0}\x{2009}\x{202f}\x{2019}"


class CellKind(IntEnum):
    NUMBER, BLANK, MISSING, TEXT, PERCENT = range(5)


class ParsedCells(NamedTuple):
    """`values` is NaN wherever `kinds` is not NUMBER or PERCENT."""

    values: Array
    kinds: Array


def parse_cells(
    grid: Grid, decimal: DecimalMark, codes: Mapping[str, float] | None = None
) -> ParsedCells:
    """Classify every cell, and parse those that are numbers or `codes`."""
    values, kinds = np.empty(grid.shape), np.zeros(grid.shape, np.int8)
    for rows, strings in grid.iter_chunks():
        numbers = None if codes or decimal == "," else _cast_to_floats(strings)
        if numbers is None:
            encoded = strings.dictionary_encode()
            distinct = _parse_strings(encoded.dictionary, decimal, codes)
            indices = encoded.indices.to_numpy()
            numbers = distinct.values[indices]
            kinds[rows] = distinct.kinds[indices].reshape(-1, grid.shape[1])
        values[rows] = numbers.reshape(-1, grid.shape[1])
    return ParsedCells(values, kinds)


def detect_decimal_mark(grid: Grid, requested: DecimalMark | None) -> DecimalMark:
    """The first cell that can be read in only one way decides. If none can, the user must."""
    if mark := requested or grid.decimal:
        return mark
    content = np.frombuffer(grid.records.cells.buffers()[2] or b"", np.uint8)
    marks = b"," if grid.delimiter in (",", " ") else b",."
    if not any(byte in content for byte in marks):
        return "."
    ambiguous, has_integers = "", False
    for _, strings in grid.iter_chunks():
        chunk = strings.buffers()[2].to_pybytes()
        if not any(byte in chunk for byte in marks):
            continue
        distinct = pc.utf8_trim_whitespace(strings.unique())
        point, comma = (_match(distinct, _make_number_pattern(mark)) for mark in ".,")
        if (point != comma).any():
            return "." if (point > comma).sum() >= (comma > point).sum() else ","
        has_mark = point & _match(distinct, "[.,]")
        has_integers |= bool((point & ~has_mark).any())
        examples = [ambiguous, *distinct.filter(has_mark)[:9].to_pylist()]
        ambiguous = max(examples, key=lambda text: ("," in text, bool(text)))
    # A program that writes three decimals writes them in every cell, so 500 casts doubt on 1.500.
    if "," in ambiguous or (ambiguous and (grid.delimiter == ";" or has_integers)):
        written, other = (",", ".") if "," in ambiguous else (".", ",")
        raise TableError(
            f"{ambiguous!r} ({_locate_text(grid, ambiguous)}) may be "
            f"{ambiguous.replace(written, '')} with a thousands separator, or a number with "
            f"decimals, and no other cell tells which. Pass decimal={other!r} for the first "
            f"reading, or decimal={written!r} for the second."
        )
    return "."


def parse_numeric_cells(
    grid: Grid, options: ReadOptions, locate: CellLocator, blank_is_zero: bool | None = None
) -> tuple[Array, list[str]]:
    """Return every cell as a number, and notes. `locate(row, column)` names a cell in messages.

    By default a blank is 0 if the table has no written zero, and missing otherwise.
    """
    decimal, codes = detect_decimal_mark(grid, options.decimal), parse_codes(options.codes)
    values, kinds = parse_cells(grid, decimal, codes)
    notes = ["Commas were read as decimal marks."] if decimal == "," else []
    if codes:
        mapping = ", ".join(f"{code} = {value:g}" for code, value in codes.items())
        notes.append(Note(f"Codes were read as amounts: {mapping}.", "cover_codes", codes=codes))
    if not kinds.any():
        return values, notes
    if (kinds == CellKind.TEXT).any():
        raise TableError(_describe_text_cells(grid, kinds, locate))
    if (is_percent := kinds == CellKind.PERCENT).any():
        if not codes and (is_bare := (kinds == CellKind.NUMBER) & (values != 0)).any():
            raise TableError(
                f"The cell at {locate(*_find_first(is_percent))} has a % sign, and that at "
                f"{locate(*_find_first(is_bare))} has none. Give all cells one format, or set "
                "aside the columns that are not percentages with metadata_columns=."
            )
        notes.append("The cells are percentages: 5% was read as 5.")
    is_blank, is_missing = kinds == CellKind.BLANK, kinds == CellKind.MISSING
    if blank_is_zero is False or (blank_is_zero is None and (values == 0).any()):
        is_missing |= is_blank
    elif is_blank.any():
        values[is_blank] = 0
        cause = "" if blank_is_zero else ", since the table has no written zero"
        notes.append(f"Read {format_count(is_blank.sum(), 'blank cell')} as 0{cause}.")
    if is_missing.any():
        row, column = _find_first(is_missing)
        if not options.missing_as_zero:
            text = grid.get_text(row, column)
            state = f"holds {text!r}" if text else "is blank, which is not how this table writes 0"
            raise TableError(
                f"The cell at {locate(row, column)} {state}, so it is missing"
                f"{_format_cell_count(is_missing)}. Fill it in, or remove its row or column. "
                "If it means that nothing was found, pass missing_as_zero=True."
            )
        values[is_missing] = 0
        cells = format_count(is_missing.sum(), "missing cell")
        notes.append(f"Read {cells} as 0, as requested; the first is at {locate(row, column)}.")
    return values, notes


def _cast_to_floats(strings: StringArray) -> Array | None:
    """Return None unless every cell is a finite number."""
    try:
        strings[:1000].cast(pa.float64())  # a large cast that fails is slow
        numbers: Array = strings.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    return numbers if np.isfinite(numbers).all() else None


def _parse_strings(
    strings: StringArray, decimal: str, codes: Mapping[str, float] | None
) -> ParsedCells:
    text = pc.replace_substring(pc.utf8_trim_whitespace(strings), "\u2212", "-")
    is_numeric, lower = _match(text, _make_number_pattern(decimal)), pc.utf8_lower(text)
    digits = pc.replace_substring_regex(text.filter(is_numeric), f"[^0-9eE+{decimal}-]", "")
    values = np.full(len(text), np.nan)
    values[is_numeric] = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
    for code, value in {**_BOOLEANS, **(codes or {})}.items():
        values[_is_in(lower, [code.lower(), f"'{code.lower()}"])] = value
    masks = {
        CellKind.PERCENT: np.isfinite(values) & _match(text, "%$"),
        CellKind.NUMBER: np.isfinite(values),
        CellKind.BLANK: _is_in(lower, BLANK_MARKS),
        CellKind.MISSING: _is_in(lower, MISSING_NUMBERS),
    }
    kinds = np.select(list(masks.values()), list(masks), CellKind.TEXT)
    return ParsedCells(values, kinds.astype(np.int8))


def _make_number_pattern(decimal: str) -> str:
    thousands = f"[{',' if decimal == '.' else '.'}{_SPACES}]"
    integer = rf"([0-9]+|[1-9][0-9]{{0,2}}({thousands}[0-9]{{3}})+)"
    number = rf"({integer}([{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return rf"^[+-]?{number}([eE][+-]?[0-9]+)?([{_SPACES}]?%)?$"


def _match(strings: StringArray, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(strings, pattern))


def _is_in(strings: StringArray, choices: Sequence[str]) -> Array:
    return np.asarray(pc.is_in(strings, pa.array(choices)))


def _describe_text_cells(grid: Grid, kinds: Array, locate: CellLocator) -> str:
    row, column = _find_first(is_text := kinds == CellKind.TEXT)
    text, location = grid.get_text(row, column)[:60], locate(row, column)
    chunks = (pc.utf8_lower(pc.utf8_trim_whitespace(cells)) for _, cells in grid.iter_chunks())
    if all(_is_in(cells, [*BRAUN_BLANQUET, *BLANK_MARKS, "0"]).all() for cells in chunks):
        return (
            f"The cells look like Braun-Blanquet cover codes, such as {text!r} at {location}; "
            "then 1 to 5 are codes too. Choose their values: codes='ranks' for 1 to 9, "
            "codes='percent' for mid-point cover, or your own, as in codes={'r': 0.1, '+': 0.5}."
        )
    if len(grid.header) > 2 and is_text[row].all() and (kinds == CellKind.NUMBER).any():
        return (
            f"There is only text on {grid.format_rows([row])}, such as {text!r} at {location}. "
            "Keep one line of names above the numbers, and remove any other header or line of "
            "units."
        )
    return (
        f"The cell at {location} holds {text!r}, which is not a number"
        f"{_format_cell_count(is_text)}. Correct it. One decimal mark must serve the whole table, "
        "and any code needs a value, as in codes={'x': 1}. If the column is not counts, set it "
        "aside with metadata_columns=."
    )


def _locate_text(grid: Grid, text: str) -> str:
    rows = (
        chunk_rows.start + index // grid.shape[1]
        for chunk_rows, cells in grid.iter_chunks()
        if (index := pc.index(pc.utf8_trim_whitespace(cells), text).as_py()) >= 0
    )
    return grid.format_rows([next(rows)])


def _find_first(mask: Array) -> tuple[int, int]:
    return divmod(int(mask.argmax()), int(mask.shape[1]))


def _format_cell_count(mask: Array) -> str:
    return f" (the first of {mask.sum():,} such cells)" if mask.sum() > 1 else ""

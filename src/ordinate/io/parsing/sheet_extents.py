"""The size of a workbook's sheets, measured before any is loaded."""

import re
import zipfile
from typing import IO
from xml.parsers import expat

from ordinate.io import limits
from ordinate.io.source import translate_errors

_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'c [^<>]*?\br="([A-Z]{1,3})(\d+)"[^<>]*(?<!/)>')


def check_sheet_extents(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as one rectangle, so a stray cell far away could take all the memory."""
    with translate_errors("a workbook"):
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as stream:
                    limits.check_sheet(*_measure_excel_sheet(stream))
            elif name == "content.xml":
                with archive.open(name) as stream:
                    _OpenDocumentScanner().check(stream)


class _OpenDocumentScanner:
    """Its sheets state no size, and one element may stand for a million rows."""

    def check(self, stream: IO[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._on_element
        parser.ParseFile(stream)

    def _on_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self.row = self.column = self.max_column = 0
        elif tag == "table:table-row":
            self.row += int(attributes.get("table:number-rows-repeated", 1))
            self.column = 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            self.column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                self.max_column = max(self.max_column, self.column)
                limits.check_sheet(self.row, self.max_column)


def _measure_excel_sheet(stream: IO[bytes]) -> tuple[int, int]:
    chunk = stream.read(2**22)
    if stated := _DIMENSION.search(chunk[:4096]):
        rows, columns = int(stated[2]), _parse_column_letters(stated[1])
        if rows * columns <= limits.MAX_SHEET_CELLS:
            return rows, columns
    # The stated size counts cells that are only formatted, so look at the filled ones.
    rows = columns = 0
    while chunk:
        if cells := _FILLED_CELL.findall(chunk):
            letters, numbers = map(set, zip(*cells, strict=True))
            rows, columns = (
                max(rows, *map(int, numbers)),
                max(columns, *map(_parse_column_letters, letters)),
            )
        chunk = (next_chunk := stream.read(2**22)) and chunk[-200:] + next_chunk
    return rows, columns


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))

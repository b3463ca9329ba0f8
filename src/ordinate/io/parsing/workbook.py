"""Excel and OpenDocument workbooks."""

import datetime
import zipfile
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from typing import TYPE_CHECKING

from ordinate._formatting import format_list
from ordinate.exceptions import TableError
from ordinate.io import limits
from ordinate.io.options import DecimalMark, ReadOptions
from ordinate.io.parsing.grid import Grid, Records
from ordinate.io.parsing.header_patterns import is_number
from ordinate.io.parsing.table_region import locate_table
from ordinate.io.source import translate_errors

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return not {"[Content_Types].xml", "content.xml"}.isdisjoint(archive.namelist())


def read_sheet(data: bytes, options: ReadOptions, prefers_counts: bool) -> Grid:
    """Read the requested sheet, or else the only visible sheet that holds a table."""
    grids = read_sheets(data, options, prefers_counts)
    if len(grids) > 1:
        raise TableError(
            f"Several sheets hold a table: {format_list(grids, 20)}. Choose one with "
            f"sheet={next(iter(grids))!r}, or save it as a separate file."
        )
    return next(iter(grids.values()))


def read_sheets(data: bytes, options: ReadOptions, prefers_counts: bool) -> dict[str, Grid]:
    """Read the requested sheet, or else every visible sheet that holds a table."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with translate_errors("a workbook", hint=" A password also causes this error."):
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        visible = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        if options.sheet is not None:
            visible = [_get_sheet_name(options.sheet, book.sheet_names)]
        if len(visible) == 1:
            return {visible[0]: _build_grid(_load_sheet(book, visible[0]), options.decimal)}
        grids = {}
        for name in visible:
            sheet = _load_sheet(book, name)
            with suppress(TableError):  # it is empty, or has no rows below a header
                if len((grid := _build_grid(sheet, options.decimal)).header) > 1:
                    grids[name] = grid
    if not grids:
        raise TableError(f"No sheet ({format_list(visible)}) holds a table with a header.")
    if prefers_counts:
        grids = {name: grid for name, grid in grids.items() if _has_amounts(grid)} or grids
    return grids


def _get_sheet_name(sheet: str | int, names: list[str]) -> str:
    if str(sheet) in names:
        return str(sheet)
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise TableError(f"sheet={sheet!r} not found; available sheets: {format_list(names, 20)}.")


def _load_sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.end:
        limits.check_sheet(sheet.end[0] + 1, sheet.end[1] + 1)
    return sheet


def _build_grid(sheet: CalamineSheet, decimal: DecimalMark | None) -> Grid:
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    if not decimal and any(type(cell) is float and cell % 1 for row in cells for cell in row):
        decimal = "."
    rows = [[_format_cell(cell, decimal or ".") for cell in row] for row in cells]
    grid = locate_table(Records.from_rows(rows))
    return replace(grid, decimal=decimal, notes=(f"Read the sheet {sheet.name!r}.", *grid.notes))


def _format_cell(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return str(getattr(cell, "value", cell))  # an error such as #DIV/0! has its text there


def _has_amounts(grid: Grid) -> bool:
    """Distinguish a sheet of counts or short codes, wide or long, from one of prose."""
    _, strings = next(grid.select_rows(slice(100)).drop_columns(0).iter_chunks())
    cells = [cell for cell in strings.to_pylist() if cell]
    return sum(len(cell) < 3 or is_number(cell) for cell in cells) >= max(4, len(cells) / 3)

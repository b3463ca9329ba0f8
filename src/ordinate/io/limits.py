"""Size limits. Each is checked before the memory is allocated."""

from ordinate.exceptions import TableError

MAX_FILE_BYTES = 2**30  # text, workbooks and archives, once decompressed
MAX_CELLS = 250_000_000  # cells held in memory: all of a dense table, the non-zeros of a sparse one
MAX_SHEET_CELLS = 50_000_000  # from the first to the last filled cell of a sheet
MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000_000

_ADVICE = "Store a larger table as .h5ad or Zarr, and read it with lazy=True."


def check_bytes(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TableError(
            f"The file holds more than {MAX_FILE_BYTES / 2**20:,.0f} MiB once decompressed, "
            f"which is the limit for this format. {_ADVICE}"
        )


def check_shape(row_count: int, column_count: int, stored_count: int | None = None) -> None:
    """`stored_count` is the number of cells to hold in memory, if that is not all of them."""
    if max(row_count, column_count) > MAX_ROWS or min(row_count, column_count) > MAX_COLUMNS:
        raise TableError(
            f"The table is {row_count:,} by {column_count:,}, and the limit is "
            f"{MAX_ROWS:,} by {MAX_COLUMNS:,}. Read a part of it."
        )
    if (cells := row_count * column_count if stored_count is None else stored_count) > MAX_CELLS:
        raise TableError(
            f"The table has {cells:,} cells to hold, and the limit is {MAX_CELLS:,}. {_ADVICE}"
        )


def check_sheet(row_count: int, column_count: int) -> None:
    if row_count * column_count > MAX_SHEET_CELLS:
        raise TableError(
            f"A sheet spans {row_count:,} rows and {column_count:,} columns, and the limit is "
            f"{MAX_SHEET_CELLS:,} cells. Delete any stray cell far from the table, "
            "or save it as CSV."
        )

"""A file as the formats see it: bytes, text and cells, each computed on first use."""

from functools import cached_property
from io import TextIOBase

from ordinate.io.options import ReadOptions
from ordinate.io.parsing import workbook
from ordinate.io.parsing.data_frames import STATISTICAL_SIGNATURES, read_statistical_file
from ordinate.io.parsing.delimited import parse_delimited
from ordinate.io.parsing.encoding import decode_text
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.sheet_extents import check_sheet_extents
from ordinate.io.source import (
    HDF5_SIGNATURE,
    ZIP_SIGNATURE,
    Source,
    extract_table,
    get_path,
    open_archive,
    read_bytes,
)

_HEAD_LENGTH = 1000


class InputFile:
    """`source`, read at most once. `prefers_counts` skips a workbook's sheets of prose."""

    def __init__(self, source: Source, options: ReadOptions, *, prefers_counts: bool = False):
        self.source, self.options, self.prefers_counts = source, options, prefers_counts
        self.path = get_path(source)
        self.is_directory = self.path is not None and self.path.is_dir()

    @cached_property
    def is_hdf5_on_disk(self) -> bool:
        if self.path is None or not self.path.is_file():  # a pipe can be read only once
            return False
        with self.path.open("rb") as file:
            return file.read(len(HDF5_SIGNATURE)) == HDF5_SIGNATURE

    @cached_property
    def data(self) -> bytes:
        """The contents, decompressed and extracted from any archive."""
        data = read_bytes(self.source)
        if data.startswith(ZIP_SIGNATURE) and not workbook.is_workbook(
            zipped := open_archive(data)
        ):
            data = extract_table(zipped)
        if data.startswith(ZIP_SIGNATURE):
            check_sheet_extents(open_archive(data))
        return data

    @cached_property
    def is_workbook(self) -> bool:
        return self.data.startswith((ZIP_SIGNATURE, workbook.XLS_SIGNATURE))

    @cached_property
    def is_statistical(self) -> bool:
        return self.data.startswith(STATISTICAL_SIGNATURES)

    @cached_property
    def decoded(self) -> tuple[str, tuple[str, ...]]:
        """The text, and any note on its encoding. A binary file of cells has no text."""
        if self.is_workbook | self.is_statistical:  # both are cached before `data` is freed
            return "", ()
        is_text_stream = isinstance(self.source, TextIOBase)
        decoded = decode_text(self.data, "utf-8" if is_text_stream else self.options.encoding)
        del self.data  # a large file is never in memory in all three forms
        return decoded

    @cached_property
    def text_head(self) -> str:
        return self.decoded[0][:_HEAD_LENGTH]

    @cached_property
    def grid(self) -> Grid:
        """The cells under their header. The lengths of the rows are not yet checked."""
        if not self.text_head and self.is_workbook:
            return workbook.read_sheet(self.data, self.options, self.prefers_counts)
        if self.is_statistical:
            return read_statistical_file(self.data, self.options.encoding)
        text, notes = self.decoded
        del self.decoded
        return parse_delimited(text, self.options.delimiter).with_notes(*notes)

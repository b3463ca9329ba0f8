"""From a path or a stream to decompressed bytes."""

import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, Protocol

import pyarrow as pa

from ordinate._formatting import format_list
from ordinate._typing import PathName
from ordinate.exceptions import TableError
from ordinate.io import limits

type Source = PathName | IO[bytes] | IO[str]


class _Readable[Content](Protocol):
    def read(self, size: int = ..., /) -> Content: ...


type _OpenStream = AbstractContextManager[_Readable[bytes]]

ZIP_SIGNATURE = b"PK\x03\x04"
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_DECOMPRESSORS: dict[bytes, Callable[[BytesIO], _OpenStream]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": partial(pa.input_stream, compression="zstd"),  # Python's is optional
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_CHUNK_BYTES = 2**22
# The member that holds the table: in a QIIME 2 artifact, and in a Darwin Core archive.
_TABLE_MEMBER = re.compile(r"[^/]+/data/(feature-table\.biom|taxonomy\.tsv)|occurrence\.txt")


def get_path(source: Source) -> Path | None:
    """Return the path of `source`, or None for a stream and for "-" (standard input)."""
    if isinstance(source, str | os.PathLike):
        # Unlike Path.expanduser, this leaves "~counts.csv" unchanged if there is no such user.
        return None if str(source) == "-" else Path(os.path.expanduser(source))
    if not hasattr(source, "read"):
        raise TableError(
            f"`source` must be a path or an open file; got a {type(source).__name__}. "
            "Pass a table that is already in memory to as_table, or directly to a method."
        )
    return None


@contextmanager
def prefix_errors(source: Source) -> Iterator[None]:
    """Begin each error message with the name of the file."""
    name = get_path(source) or ("Standard input" if str(source) == "-" else "The stream")
    try:
        yield
    except TableError as error:
        raise TableError(f"{name}: {error}") from error.__cause__
    except OSError as error:
        raise TableError(f"{name}: {error.strerror or error}. Check the path.") from error


@contextmanager
def translate_errors(format_name: str, extra: str = "", hint: str = "") -> Iterator[None]:
    """Raise `TableError` for whatever another library's reader raises."""
    try:
        yield
    except TableError, MemoryError:
        raise
    except ModuleNotFoundError as error:
        raise TableError(
            f"Reading {format_name} requires {error.name}. "
            f"Install it with: pip install 'ordinate[{extra}]'"
        ) from error
    except Exception as error:
        raise TableError(
            f"The file cannot be read as {format_name} ({error}). It may be corrupt or "
            f"truncated: export or copy it again.{hint}"
        ) from error


def read_bytes(source: Source) -> bytes:
    """Return the contents, without any gzip, bzip2, xz or Zstandard compression."""
    if (path := get_path(source)) is not None:
        limits.check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            data = b"".join(_iter_chunks(file))
    else:
        stream = sys.stdin.buffer if isinstance(source, str | os.PathLike) else source
        data = b"".join(_iter_chunks(stream))
    for signature, decompressor in _DECOMPRESSORS.items():
        if data.startswith(signature):
            return _decompress(lambda: decompressor(BytesIO(data)))  # noqa: B023
    return data


def open_archive(data: bytes) -> zipfile.ZipFile:
    with translate_errors("a zip archive or workbook"):
        archive = zipfile.ZipFile(BytesIO(data))
    limits.check_bytes(sum(member.file_size for member in archive.infolist()))
    return archive


def extract_table(archive: zipfile.ZipFile) -> bytes:
    """Return the archive's only file, or the member that its format reserves for the table."""
    names = [name for name in archive.namelist() if name[-1:] != "/" and "__MACOSX" not in name]
    members = list(filter(_TABLE_MEMBER.fullmatch, names)) or names
    if len(members) == 1:
        return _decompress(lambda: archive.open(members[0]))
    if any(re.fullmatch(r"[^/]+/metadata\.yaml", name) for name in names):
        raise TableError("This QIIME 2 file holds no feature table. Give a FeatureTable artifact.")
    raise TableError(f"This archive holds {format_list(names) or 'nothing'}. Extract it first.")


def _decompress(open_stream: Callable[[], _OpenStream]) -> bytes:
    with translate_errors("a compressed file"):
        with open_stream() as stream:
            for _ in _iter_chunks(stream):  # check the size first, without keeping the bytes
                pass
        with open_stream() as stream:
            return stream.read()


def _iter_chunks(stream: _Readable[bytes] | _Readable[str]) -> Iterator[bytes]:
    size = 0
    while chunk := stream.read(_CHUNK_BYTES):
        size += len(chunk)
        limits.check_bytes(size)
        yield chunk.encode() if isinstance(chunk, str) else chunk

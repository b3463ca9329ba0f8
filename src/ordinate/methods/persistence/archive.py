"""The file of a saved fit: a ZIP archive of fit.json and arrays in NumPy's .npy format."""

import json
import os
import tempfile
import zipfile
from functools import cache, partial
from io import BytesIO
from pathlib import Path

import numpy as np

from ordinate._typing import Array, PathName
from ordinate.exceptions import TableError
from ordinate.methods.persistence.codec import ARRAY_KINDS, Encoder, decode
from ordinate.methods.persistence.registry import STORED_TYPES
from ordinate.results.base import Result
from ordinate.results.calls import record_call
from ordinate.results.ordination import Ordination

FORMAT, FORMAT_VERSION = "ordinate-fit", 1
DOCUMENT = "fit.json"
MAX_DOCUMENT_BYTES, MAX_TOTAL_BYTES = 2**28, 2**32  # once decompressed


def save_fit(
    fit: Result, path: PathName, *, include_table: bool = False, overwrite: bool = False
) -> None:
    """Write a fit or a calibration atomically, as an archive of JSON and arrays with no pickle.

    Parameters
    ----------
    fit
        The result of a method, such as `ca` or `unimodal`, or of `calibrate`.
    path
        The file to write. ".ordinate" is the usual suffix.
    include_table : default False
        Also store the cells and the metadata, which residuals, standard errors and tests need.
        Labels, scores and notes are always stored. So are the known values and proportions of a
        calibration's known rows, with which it compares new rows.
    overwrite : default False
        Replace a file that is not a saved fit. An earlier saved fit is always replaced.

    Raises
    ------
    TableError
        If `fit` is of another type, `path` is another kind of file, or writing fails.
    """
    if not isinstance(fit, Result) or all(type(fit) is not s.cls for s in STORED_TYPES.values()):
        raise TableError(
            f"`fit` must be the result of a method or of calibrate; got {type(fit).__name__}. "
            "To save the fit of an analysis, pass one of its `fits`."
        )
    target, encoder = check_save_path(path, overwrite), Encoder(include_table)
    header = {"format": FORMAT, "format_version": FORMAT_VERSION}
    content = {"summary": fit.summary(), "fit": encoder.encode(fit)}
    document = json.dumps(header | content, allow_nan=False)
    try:
        with tempfile.TemporaryDirectory(prefix=".ordinate-", dir=target.parent) as staging:
            temporary_file = Path(staging, "fit")
            with zipfile.ZipFile(temporary_file, "w", zipfile.ZIP_DEFLATED) as archive:
                with archive.open(DOCUMENT, "w") as member:
                    member.write(document.encode())
                for number, array in encoder.arrays.values():
                    with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                        np.lib.format.write_array(member, array, allow_pickle=False)
                _check_members(archive)
            temporary_file.replace(target)
    except OSError as error:
        raise TableError(f"Cannot write {target}: {error.strerror or error}.") from error


@record_call
def load_fit(path: PathName) -> Result:
    """Read a file that `save_fit` wrote, in this release or an earlier one. It runs no code.

    Parameters
    ----------
    path
        The file to read.

    Returns
    -------
    Result
        A fit or a `Calibration`, of the class that was saved. Without its table it has its scores,
        summary, `transform` and `predict`; what needs the cells raises `TableError`.

    Raises
    ------
    TableError
        If the file is unreadable, damaged, too large, or from a newer release.
    """
    source = Path(os.path.expanduser(path))
    try:
        with zipfile.ZipFile(source) as archive:
            _check_members(archive)
            document = json.loads(_read_member(archive, DOCUMENT))
            if document["format"] != FORMAT:
                raise ValueError("unknown format")
            if (version := document["format_version"]) > FORMAT_VERSION:
                raise TableError(
                    f"It has format version {version}, and this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade ordinate."
                )
            fit = decode(document["fit"], cache(partial(_read_array, archive)))
        if not isinstance(fit, Result):
            raise ValueError("no fit")
        vars(fit)["summary"] = partial(str, str(document["summary"]))  # it may need the cells
        if isinstance(fit, Ordination):
            fit.row_scores  # noqa: B018  # so that inconsistent parts fail here
    except TableError as error:
        raise TableError(f"Cannot load {source}. {error}") from None
    except Exception as error:  # malformed parts fail in many ways, within any constructor
        if isinstance(error, OSError) and error.filename:
            raise TableError(f"Cannot read {source}: {error.strerror}.") from error
        reason = f"{type(error).__name__}: {error}"[:200]
        raise TableError(
            f"{source} is damaged, or is not a fit that this release can load ({reason}). "
            "Save the fit again."
        ) from error
    return fit


def check_save_path(path: PathName, overwrite: bool) -> Path:
    """Return `path` expanded. Raises `TableError` if saving there would fail or destroy a file."""
    target = Path(os.path.expanduser(path))
    if not target.parent.is_dir():
        raise TableError(f"Cannot write {target}: {target.parent} is not a directory.")
    if os.path.lexists(target) and not overwrite and not _is_saved_fit(target):
        raise TableError(
            f"{target} exists and is not a saved fit. "
            "Choose another path, or in Python pass overwrite=True."
        )
    return target


def _is_saved_fit(path: Path) -> bool:
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    try:
        with zipfile.ZipFile(path) as archive, archive.open(DOCUMENT) as member:
            return FORMAT.encode() in member.read(64)
    except KeyError, zipfile.BadZipFile:
        return False


def _check_members(archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    # Only these methods decompress no more than is requested.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise ValueError("unknown compression")
    total = sum(member.file_size for member in members)
    if total > MAX_TOTAL_BYTES or archive.getinfo(DOCUMENT).file_size > MAX_DOCUMENT_BYTES:
        raise TableError(
            f"A saved fit is limited to {MAX_TOTAL_BYTES / 2**20:,.0f} MiB once decompressed, and "
            f"its labels to {MAX_DOCUMENT_BYTES / 2**20:,.0f} MiB; got {total / 2**20:,.0f} MiB. "
            "Save it without the table, or fit fewer rows."
        )


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size + 1)


def _read_array(archive: zipfile.ZipFile, number: int) -> Array:
    """Allocate by the member's size, since `np.load` would trust the shape in its header."""
    stream = BytesIO(content := _read_member(archive, f"{number:d}.npy"))
    np.lib.format.read_magic(stream)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in ARRAY_KINDS:
        raise ValueError(f"array of dtype {dtype}")
    values = np.frombuffer(content, dtype, offset=stream.tell()).copy()
    return values.reshape(shape, order="F" if is_fortran else "C")

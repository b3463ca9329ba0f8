"""Transactional output directories, in which a command replaces only its own earlier files."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ordinate._formatting import format_list
from ordinate._typing import PathName as PathName
from ordinate.exceptions import TableError

MANIFEST = ".ordinate-files.json"
_LOCK_FILE = ".ordinate-lock"
_WORKSPACE_PREFIX = ".ordinate-writing-"

# A manifest of version 0.1.0 names no command. Each command always wrote one of these files.
_LEGACY_COMMAND_BY_FILE = {
    "analysis.json": "analyze",
    "averages.json": "averages",
    "envfit.json": "envfit",
    "fit.json": "fit",
    "procrustes.json": "procrustes",
    "table.csv": "simulate",
    "table1_poisson.csv": "reproduce",
}


class _Entry(NamedTuple):
    """One file of the manifest: its relative POSIX path, its SHA-256 and its writer."""

    name: str
    checksum: str
    command: str


@contextmanager
def open_output_directory(
    path: PathName, protect: Iterable[PathName | None] = (), *, command: str
) -> Iterator[Path]:
    """Yield an empty staging directory, whose files move into `path` if the block succeeds.

    They replace the unmodified files of the previous run of `command`. All other files are kept.

    Parameters
    ----------
    path
        The output directory. It is created if necessary, and locked until the block ends.
    protect
        Input files, which are kept even if `command` wrote them. Default none.
    command
        The name of the command that owns the new files, such as "analyze".

    Raises
    ------
    TableError
        If a new file has the name of one that is kept, another run holds the lock, or `path` is
        not writable. The directory is then unchanged.
    """
    directory = Path(os.path.expanduser(path))
    is_new = not os.path.exists(directory)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with _lock_directory(directory):
            with tempfile.TemporaryDirectory(prefix=_WORKSPACE_PREFIX, dir=directory) as workspace:
                staging = Path(workspace, "new")
                staging.mkdir()
                yield staging
                inputs = [os.path.expanduser(file) for file in protect if file is not None]
                _publish_files(staging, directory, command, [*filter(os.path.exists, inputs)])
            for abandoned in directory.glob(f"{_WORKSPACE_PREFIX}*"):  # left by a killed run
                shutil.rmtree(abandoned, ignore_errors=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TableError(
            f"Cannot write to the directory {directory}: {error.strerror or error}. "
            "Choose another output directory."
        ) from error
    finally:
        if is_new:
            with suppress(OSError):
                directory.rmdir()  # succeeds only if it is still empty


def get_owner(path: PathName, name: str) -> str | None:
    """Return the command that wrote the file `name` in the output directory `path`, or None."""
    entries = _read_manifest(Path(os.path.expanduser(path)))
    return next((entry.command for entry in entries if entry.name == name), None)


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    """Hold an operating-system lock, which is released even if the process is killed."""
    try:
        held_lock = FileLock(directory / _LOCK_FILE, blocking=False).acquire()
    except Timeout:
        raise TableError(
            f"Nothing was written: another run of ordinate is writing to {directory}. "
            "Wait for it to finish, or choose another output directory."
        ) from None
    with held_lock:
        try:
            yield
        finally:
            with suppress(OSError):
                (directory / _LOCK_FILE).unlink()


def _publish_files(staging: Path, directory: Path, command: str, inputs: list[str]) -> None:
    new = [
        _Entry(file.relative_to(staging).as_posix(), _compute_checksum(file), command)
        for file in sorted(staging.rglob("*"))
        if file.is_file() and file.name != MANIFEST  # `staging` may itself be an output directory
    ]
    existing = [entry for entry in _read_manifest(directory) if _is_unmodified(entry, directory)]
    kept = [entry for entry in existing if entry.command != command]
    replaced = [
        entry
        for entry in existing
        if entry.command == command and not any(map((directory / entry.name).samefile, inputs))
    ]
    _check_conflicts(directory, new, replaced, kept)
    moves = [(directory / name, staging.with_name("old") / name) for name, _, _ in replaced]
    moves += [(staging / name, directory / name) for name, _, _ in new]
    # While files move the manifest lists both runs, so that the next run can recover from a crash.
    _write_manifest(staging, directory, [*kept, *replaced, *new])
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
    except BaseException:
        for source, target in reversed(moves):
            if target.exists() and not source.exists():
                target.replace(source)
        _write_manifest(staging, directory, existing)
        raise
    _write_manifest(staging, directory, [*kept, *new])
    parents = {parent for entry in replaced for parent in Path(entry.name).parents[:-1]}
    for parent in sorted(parents, reverse=True):
        with suppress(OSError):
            (directory / parent).rmdir()


def _check_conflicts(
    directory: Path, new: list[_Entry], replaced: list[_Entry], kept: list[_Entry]
) -> None:
    names = {entry.name for entry in new} - {entry.name for entry in replaced}
    if conflicts := sorted(name for name in names if os.path.lexists(directory / name)):
        owners = sorted({entry.command for entry in kept if entry.name in conflicts} - {""})
        reason = (
            f"which the command {format_list(owners)} wrote"
            if owners
            else "which this run reads, or which this command did not write in its present form"
        )
        raise TableError(
            f"Nothing was written: that would overwrite {format_list(conflicts)} in {directory}, "
            f"{reason}. Choose another output directory, or move the files."
        )


def _read_manifest(directory: Path) -> list[_Entry]:
    """Return no entries if the manifest is absent or corrupt, so that no file is replaced."""
    try:
        records = [
            [*map(str, record)] for record in json.loads((directory / MANIFEST).read_bytes())
        ]
        if all(len(record) == 2 for record in records):
            commands = {_LEGACY_COMMAND_BY_FILE.get(name, "") for name, _ in records} - {""}
            command = commands.pop() if len(commands) == 1 else ""  # a crash can leave two runs
            records = [[*record, command] for record in records]
        return list(dict.fromkeys(map(_Entry._make, records)))
    except FileNotFoundError, ValueError, TypeError:
        return []


def _write_manifest(staging: Path, directory: Path, entries: list[_Entry]) -> None:
    temporary_file = staging.with_name(MANIFEST)
    temporary_file.write_text(json.dumps(entries), "utf-8")
    temporary_file.replace(directory / MANIFEST)


def _is_unmodified(entry: _Entry, directory: Path) -> bool:
    """Return whether `entry` is a regular file inside `directory` with the recorded checksum."""
    root = directory.resolve()
    file = root / entry.name
    return (
        file.is_file()
        and file.resolve() == file
        and file.is_relative_to(root)
        and _compute_checksum(file) == entry.checksum
    )


def _compute_checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

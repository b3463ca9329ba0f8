"""A command replaces only the unmodified files of its own previous run."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import DATA

import ordinate as od
from ordinate.io import open_output_directory
from ordinate.io.output_directory import MANIFEST

LEGACY = DATA / "output_directories"
COMMANDS = ["analyze", "averages", "envfit", "fit", "procrustes", "reproduce", "simulate"]


def write_files(directory, files, protect=(), command="fit"):
    with open_output_directory(directory, protect, command=command) as staging:
        for name, text in files.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(text)


def read_files(directory):
    files = (file for file in directory.rglob("*") if file.is_file() and file.name != MANIFEST)
    return {file.relative_to(directory).as_posix(): file.read_text("utf-8") for file in files}


def test_a_run_replaces_the_previous_run_of_its_command_only(tmp_path):
    write_files(tmp_path, {"a": "1", "old/b": "1", "edited": "1"})
    write_files(tmp_path, {"c": "1"}, command="envfit")
    (tmp_path / "foreign").write_text("x")
    (tmp_path / "edited").write_text("x")
    write_files(tmp_path, {"a": "2"})
    assert read_files(tmp_path) == {"a": "2", "c": "1", "foreign": "x", "edited": "x"}
    assert not (tmp_path / "old").exists()
    write_files(tmp_path, {"d": "2"}, command="envfit")
    assert read_files(tmp_path) == {"a": "2", "d": "2", "foreign": "x", "edited": "x"}


@pytest.mark.parametrize("name", ["foreign", "edited", "input", "other_command"])
def test_a_conflict_leaves_the_directory_unchanged(tmp_path, name):
    write_files(tmp_path, {"a": "1", "edited": "1", "input": "1"})
    write_files(tmp_path, {"other_command": "1"}, command="envfit")
    (tmp_path / "foreign").write_text("x")
    (tmp_path / "edited").write_text("x")
    expected = read_files(tmp_path)
    with pytest.raises(od.TableError, match=f"overwrite {name}") as error:
        write_files(tmp_path, {"a": "2", name: "2"}, protect=[tmp_path / "input"])
    assert ("the command envfit wrote" in str(error.value)) == (name == "other_command")
    assert read_files(tmp_path) == expected


@pytest.mark.parametrize("command", COMMANDS)
def test_a_legacy_directory_belongs_to_the_command_that_wrote_it(tmp_path, command):
    directory = shutil.copytree(LEGACY / command, tmp_path / "out")
    legacy_files = read_files(directory)
    other_files = {other: "1" for other in COMMANDS if other != command}
    for other in other_files:
        write_files(directory, {other: "1"}, command=other)
    assert read_files(directory) == legacy_files | other_files

    unmigrated = shutil.copytree(LEGACY / command, tmp_path / "unmigrated")
    new_files = {min(legacy_files): "2"}
    for each, kept_files in [(directory, other_files), (unmigrated, {})]:
        write_files(each, new_files, command=command)
        assert read_files(each) == new_files | kept_files


@pytest.mark.parametrize("manifest", ["", "{}", "3", "[[1]]", '[["a", "b"], ["c", "d", "e"]]'])
def test_a_corrupt_manifest_owns_no_file(tmp_path, manifest):
    write_files(tmp_path, {"a": "1"})
    (tmp_path / MANIFEST).write_text(manifest)
    write_files(tmp_path, {"b": "2"})
    assert read_files(tmp_path) == {"a": "1", "b": "2"}


@pytest.mark.parametrize("failing_move", range(1, 6))
def test_an_interrupt_at_any_move_restores_the_previous_run(tmp_path, monkeypatch, failing_move):
    write_files(tmp_path, expected := {"a": "1", "b": "1"})
    move, move_numbers = Path.replace, iter(range(1, 99))

    def move_or_interrupt(source, target):
        if next(move_numbers) == failing_move:
            raise KeyboardInterrupt
        return move(source, target)

    monkeypatch.setattr(Path, "replace", move_or_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_files(tmp_path, {"a": "2", "c": "2"})
    assert read_files(tmp_path) == expected
    write_files(tmp_path, {"c": "3"})
    assert read_files(tmp_path) == {"c": "3"}


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_concurrent_run_stops_and_a_killed_run_leaves_no_lock(tmp_path, is_killed):
    script = f"""
from ordinate.io import open_output_directory
with open_output_directory({str(tmp_path)!r}, command="analyze") as staging:
    (staging / "first").write_text("1")
    input("staged\\n")
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        assert process.stdout.readline().strip() == b"staged"
        for _ in range(2):  # the first refusal must not release the lock
            with pytest.raises(od.TableError, match="another run of ordinate is writing"):
                write_files(tmp_path, {"second": "2"})
        if is_killed:
            process.kill()
        process.communicate(b"\n")
    write_files(tmp_path, {"second": "2"})
    assert read_files(tmp_path) == {"second": "2"} | ({} if is_killed else {"first": "1"})


def test_a_failed_first_run_leaves_no_directory(tmp_path):
    with pytest.raises(ZeroDivisionError), open_output_directory(tmp_path / "out", command="fit"):
        raise ZeroDivisionError
    assert not list(tmp_path.iterdir())


def test_a_manifest_owns_no_file_outside_its_directory(tmp_path):
    write_files(tmp_path / "one", {"a": "1"})
    ((_, checksum, command),) = json.loads((tmp_path / "one" / MANIFEST).read_text())
    (tmp_path / "two").mkdir()
    (tmp_path / "two" / MANIFEST).write_text(json.dumps([["../one/a", checksum, command]]))
    write_files(tmp_path / "two", {"b": "2"})
    assert read_files(tmp_path / "one") == {"a": "1"}


def test_a_file_is_rejected_as_an_output_directory(tmp_path):
    (tmp_path / "out").write_text("x")
    with pytest.raises(od.TableError, match="Cannot write"):
        write_files(tmp_path / "out", {"a": "1"})
    assert read_files(tmp_path) == {"out": "x"}

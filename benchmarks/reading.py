"""Reading files: speed against pandas, growth with size, and the refusal of what is too large."""

import gzip
import subprocess
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import ordinate as od
from benchmarks.harness import case, check, compare, measure, session, skip

# Arrow and the workbook reader allocate outside Python's view, so memory is taken from the system.
_CHILD = """
import resource, sys, time
import ordinate as od
od.read_table(od.datasets.path("caith"))
clock = time.process_time if sys.argv[2] == "cpu" else time.perf_counter
def megabytes(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if field in line) / 1e3
if cap := int(sys.argv[3]):
    cap = int((megabytes("VmSize") + cap) * 1e6)
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
before, start, outcome = megabytes("VmRSS"), clock(), "read"
try:
    od.read_table(sys.argv[1])
except od.TableError as error:
    outcome = "refused" if "limit" in str(error) else "failed"
print(clock() - start, megabytes("VmHWM") - before, outcome)
"""


@case
def large_csv(data):
    """A 20,000 x 2,000 CSV of counts, against pandas.read_csv."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "counts.csv")
        od.write_table(_make_counts(20_000, 2_000), path)
        actual = measure(lambda: od.read_table(path).values.sum(), memory=False)
        peer = measure(lambda: pd.read_csv(path, index_col=0).sum().sum(), "pandas", memory=False)
    compare("CSV, 20,000 x 2,000", actual, [peer], target=0.5, tolerance=0)


@case(long=True)
def growth(data):
    """Time and memory for a file ten times as large, in each layout."""
    if sys.platform != "linux":
        return skip("memory is read from Linux's /proc")
    layouts = {
        "tall.csv": (lambda k: _make_counts(2_000 * k, 1_000), od.write_table),
        "wide.tsv": (lambda k: _make_counts(100, 20_000 * k), od.write_table),
        "compressed.csv.gz": (lambda k: _make_counts(1_000 * k, 1_000), od.write_table),
        "decimals.csv": (lambda k: _make_counts(500 * k, 1_000) / 8, _write_european),
        "long.csv": (lambda k: _make_counts(1_000 * k, 500), _write_long),
        "sheet.xlsx": (lambda k: _make_counts(300 * k, 200), pd.DataFrame.to_excel),
    }
    for name, (make, write) in layouts.items():
        runs = []
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as directory:
                write(make(scale), path := Path(directory, name))
                runs.append(_read_in_child(path))
                seconds, megabytes, outcome = runs[-1]
                size = path.stat().st_size / 1e6
            print(f"  {name:<14} {size:6.1f} MB {outcome} in {seconds:5.2f} s, {megabytes:5.0f} MB")
        check(f"{name}, time", runs[1][0] / runs[0][0], at_most=15)
        check(f"{name}, memory", runs[1][1] / runs[0][1], at_most=15)


@case(long=True)
def refusals(data):
    """Small files that stand for huge tables, with 1,000 MB of memory to spare."""
    if sys.platform != "linux":
        return skip("memory is read from Linux's /proc")
    writers = {
        "2 GiB in gzip": partial(_write_compressed, partial(gzip.open, mode="wb", compresslevel=1)),
        "2 GiB in a zip": _write_zip,
        "a cell at XFD1048576": _write_stray_cell,
        "Matrix Market, 10^9 rows": lambda path: path.write_text(
            "%%MatrixMarket matrix coordinate integer general\n1000000000 1000000000 1\n1 1 1\n"
        ),
        "50 million blank lines": lambda path: path.write_text("id,a,b\n" + "\n" * 50_000_000),
    }
    for name, write in writers.items():
        with tempfile.TemporaryDirectory() as directory:
            write(path := Path(directory, "table.xlsx"))
            seconds, megabytes, outcome = _read_in_child(path, memory_megabytes=1000)
        print(f"  {name}: {outcome}, using {megabytes:.0f} MB")
        check(f"{name}, seconds", seconds if outcome == "refused" else np.inf, at_most=5)


def _make_counts(n, m):
    cells = np.random.default_rng(0).negative_binomial(0.2, 0.1, (n, m))
    return pd.DataFrame(cells, [f"S{i}" for i in range(n)], [f"T{j}" for j in range(m)])


def _read_in_child(path, memory_megabytes=0):
    clock = "cpu" if session.cpu_time else "wall"
    command = [sys.executable, "-c", _CHILD, path, clock, str(memory_megabytes)]
    seconds, megabytes, outcome = subprocess.check_output(command, text=True, timeout=120).split()
    return float(seconds), float(megabytes), outcome


def _write_european(frame, path):
    frame.to_csv(path, sep=";", decimal=",")


def _write_long(frame, path):
    records = frame.rename_axis(index="site", columns="species").stack().rename("count")
    records[records > 0].to_csv(path)


def _write_compressed(opener, path):
    with opener(path) as file:
        for _ in range(2**9):
            file.write(b"0," * 2**21)


def _write_zip(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        _write_compressed(partial(archive.open, mode="w", force_zip64=True), "table.csv")


def _write_stray_cell(path):
    from openpyxl import Workbook

    book = Workbook()
    book.active["A1"], book.active["XFD1048576"] = "site", 1
    book.save(path)

"""Speed beside release 0.1.0, which is taken from this repository's history.

Each side runs in a process of its own on one thread, and its CPU time counts.
"""

import json
import os
import pickle
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import pandas as pd

from benchmarks.classical import sparse_counts
from benchmarks.harness import case, check, require_real_tables
from benchmarks.scale import WIDE
from benchmarks.verdict import read_real_tables

RELEASE, ROOT = "3bdce47", Path(__file__).parents[1]
WIDE_TABLES = ("infant_gut", "global_gut", "amazon_houses", "global_patterns")
# It times one function on each table of a pickle. A call that fails counts up to its failure.
TIMER = """
import json, pickle, resource, sys, time, warnings
import numpy as np
import ordinate as od
warnings.simplefilter("ignore")
function, seconds = getattr(od, sys.argv[1]), {}
function(od.datasets.load("dune"))  # so that imports are not timed
for name, table in pickle.load(sys.stdin.buffer).items():
    start = time.process_time()
    try:
        function(table)
    except np.linalg.LinAlgError as error:
        print(f"  {name} failed in {od.__version__}: {error}", file=sys.stderr)
    seconds[name] = time.process_time() - start
unit = 1 if sys.platform == "darwin" else 1024
print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit]))
"""


@contextmanager
def _extract_sources() -> Iterator[dict[str, Path]]:
    """Yield the source directory of each side."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as directory, tarfile.open(fileobj=BytesIO(archive)) as tar:
        tar.extractall(directory)
        yield {"release": Path(directory, "src"), "current": ROOT / "src"}


def _make_environment(source: Path, **variables: str) -> dict[str, str]:
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    return os.environ | threads | {"PYTHONPATH": str(source)} | variables


def _time_function(source: Path, function: str, tables: dict) -> tuple[dict[str, float], int]:
    """Return the seconds for each table, and the process's peak memory in bytes."""
    command, environment = [sys.executable, "-c", TIMER, function], _make_environment(source)
    return json.loads(subprocess.check_output(command, input=pickle.dumps(tables), env=environment))


@case(long=True)
@require_real_tables
def analyze_real(data: Path) -> None:
    """`analyze` on the 31 real tables, and on the four wide ones. The release needs 8 GB."""
    tables = {name: table.to_frame() for name, table, _ in read_real_tables(data)}
    measured = list(tables)
    batches = [{name: tables[name] for name in measured if name not in WIDE_TABLES}]
    batches += [{x: pd.read_csv(data / "corpus" / f"{x}.csv", index_col=0)} for x in WIDE_TABLES]
    seconds, peaks = {"release": {}, "current": {}}, {}
    with _extract_sources() as sources:
        for batch in batches:
            for side, source in sources.items():
                times, peak = _time_function(source, "analyze", batch)
                seconds[side] |= times
                peaks |= {(side, name): peak for name in batch}
    frame = pd.DataFrame(seconds).eval("ratio = release / current")
    totals = frame.loc[measured].sum()
    print(frame.round(2).to_string(), totals[:2].round(1).to_string(), sep="\n")
    for name in WIDE_TABLES:
        check(f"{name}, times faster", frame.ratio[name], at_least=10)
        check(f"{name}, peak GB", peaks["current", name] / 1e9, at_most=1)
    check("all 31, times faster", totals.release / totals.current, at_least=5)
    check("the least ratio of any table", frame.ratio.min(), at_least=0.5)


@case(long=True)
def unimodal_wide(data: Path | None) -> None:
    """The unimodal model with every default, at 100,000 x 20,000 with 40 non-zeros a row."""
    tables = {"wide": sparse_counts(*WIDE)[0]}
    with _extract_sources() as sources:
        before, after = (_time_function(x, "unimodal", tables)[0]["wide"] for x in sources.values())
    print(f"  {after:.1f} s, against {before:.1f} s")
    check("times faster", before / after, at_least=4)


@case(long=True)
def first_run(data: Path | None) -> None:
    """The command's first analysis and report, with no compiled bytecode; and its second."""
    command = [sys.executable, "-m", "ordinate", "analyze", "--example", "munsingen", "--out"]
    seconds = {}
    with _extract_sources() as sources:
        for side, source in sources.items():
            with tempfile.TemporaryDirectory() as directory:
                environment = _make_environment(source, PYTHONPYCACHEPREFIX=directory)
                environment.pop("PYTHONDONTWRITEBYTECODE", None)
                for run in ("first", "second"):
                    start, output = time.perf_counter(), Path(directory, run)
                    subprocess.check_output([*command, output], env=environment)
                    seconds[side, run] = time.perf_counter() - start
    print(pd.Series(seconds).unstack().round(1))
    ratio = seconds["current", "first"] / seconds["release", "first"]
    check("the first run, over the release's", ratio, at_most=2)

"""What all benchmarks share: timing, peers in Python and R, and the output format.

A case is a function marked `@case` in any module of this package. It takes the `--data` directory
or None, and prints through `compare`, `check` and `skip`:

    @case
    def ca_small(data):
        actual = measure(lambda: od.ca(table).eigenvalues)
        vegan = r_peer("vegan", "cca(Y)", answer="fit$CA$eig[1:4]", Y=table)
        compare("CA, 700 x 300", actual, [vegan], target=2, tolerance=1e-8)
"""

import json
import shutil
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import wraps
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

ROUNDS = 3  # of one core and then two; the median ratio counts, since a shared machine drifts
_MIN_TOTAL_SECONDS = 1.0  # quick calls repeat for this long, and the best time counts
_MAX_REPEATS = 30


class Case(NamedTuple):
    function: Callable[[Path | None], None]
    long: bool


class Run(NamedTuple):
    """One program's best time, the most memory that its call allocated, and its answer."""

    name: str
    seconds: float
    peak_bytes: float
    answer: Any


@dataclass
class Session:
    cpu_time: bool = False
    cases: dict[str, Case] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)


session = Session()


def case(function: Any = None, *, long: bool = False) -> Any:
    """Register a benchmark as MODULE.FUNCTION. A `long` one runs only by name, or with --all."""
    if function is None:
        return lambda function: case(function, long=long)
    module = function.__module__.rpartition(".")[2]
    session.cases[f"{module}.{function.__name__}"] = Case(function, long)
    return function


def require_real_tables(function: Callable[[Path], None]) -> Callable[[Path | None], None]:
    """Make a case say that it is skipped if there is no `--data` directory."""

    @wraps(function)
    def run_case(data: Path | None) -> None:
        if data is None:
            return skip("give the directory that holds data/ and corpus/ with --data")
        return function(data)

    return run_case


def measure(call: Callable[[], Any], name: str = "ordinate", *, memory: bool = True) -> Run:
    """Time `call`. Tracing memory slows it, so that has a run of its own, which also warms up."""
    peak = np.nan
    if memory:
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    clock = time.process_time if session.cpu_time else time.perf_counter
    times: list[float] = []
    while sum(times) < _MIN_TOTAL_SECONDS and len(times) < _MAX_REPEATS:
        start = clock()
        answer = call()
        times.append(clock() - start)
    return Run(name, min(times), peak, answer)


def python_peer(module: str, call: Callable[[Any], Any], *, memory: bool = True) -> Run | None:
    """Time `call(imported module)`, or say that the peer is not installed and return None."""
    package = module.partition(".")[0]
    if find_spec(package) is None:
        skip(f"{package} is not installed")
        return None
    imported = import_module(module)
    return measure(lambda: call(imported), package, memory=memory)


def r_peer(package: str, call: str, *, answer: str, setup: str = "", **tables: Any) -> Run | None:
    """Time the R expression `call`, or say that the peer is not installed and return None.

    Each of `tables` is an R variable: a data frame from a DataFrame, and otherwise a matrix.
    `setup` runs untimed before the call. `answer` is an expression in the call's result, `fit`.
    """
    probe = f"library({package}); library(jsonlite)"
    rscript = shutil.which("Rscript")
    if not rscript or subprocess.run([rscript, "-e", probe], capture_output=True).returncode:
        skip(f"R with {package} and jsonlite is not installed, or Rscript is not on PATH")
        return None
    clock = "sum(proc.time()[1:2])" if session.cpu_time else "as.numeric(Sys.time())"
    with tempfile.TemporaryDirectory() as directory:
        reads = [_write_for_r(name, table, Path(directory)) for name, table in tables.items()]
        script = f"""
            {probe}; {"; ".join(reads)}
            {setup}
            .times <- c(); .before <- sum(gc(reset = TRUE)[, 2])
            while (sum(.times) < {_MIN_TOTAL_SECONDS} && length(.times) < {_MAX_REPEATS}) {{
                .start <- {clock}; fit <- {call}; .times <- c(.times, {clock} - .start)
                if (length(.times) == 1) {{ .used <- gc(); .peak <- sum(.used[, ncol(.used)]) }}
            }}
            .result <- list(min(.times), (.peak - .before) * 2^20, {answer})
            write_json(.result, "result.json", digits = NA, auto_unbox = TRUE)
        """
        Path(directory, "peer.R").write_text(script, "utf-8")
        process = subprocess.run([rscript, "peer.R"], cwd=directory, capture_output=True, text=True)
        if process.returncode:
            raise RuntimeError(f"{package} failed:\n{process.stderr}")
        return Run(package, *json.loads(Path(directory, "result.json").read_text("utf-8")))


def compare(
    title: str,
    actual: Run,
    peers: Iterable[Run | None],
    *,
    target: float | None = None,
    tolerance: float | None = None,
    agree: Callable[[Any, Any], bool] | None = None,
) -> None:
    """Print `actual` beside `peers`. It should be `target` times faster than the fastest.

    Answers agree if `agree(actual, expected)`, or if they are within the relative `tolerance`.
    """
    print(f"{title}\n{_format_run(actual)}", flush=True)
    available_peers = [peer for peer in peers if peer is not None]
    for peer in available_peers:
        agrees = agree(actual.answer, peer.answer) if agree else None
        if tolerance is not None:
            agrees = bool(np.allclose(actual.answer, peer.answer, rtol=tolerance, atol=0))
        verdict = {True: "answers agree", False: "ANSWERS DIFFER", None: ""}[agrees]
        print(f"{_format_run(peer)} {peer.seconds / actual.seconds:9.1f} times our time  {verdict}")
        if agrees is not None and not agrees:
            session.failures.append(f"{title}: {peer.name} gives another answer")
    if available_peers and target is not None:
        ratio = min(peer.seconds for peer in available_peers) / actual.seconds
        check(f"{title}, times faster than the fastest peer", ratio, at_least=target)


def check(
    title: str, value: float, *, at_least: float | None = None, at_most: float | None = None
) -> None:
    """Print a figure against its target. A miss makes the command exit with status 1."""
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    limits = {"at least": at_least, "at most": at_most}
    target = " and ".join(
        f"{word} {limit:g}" for word, limit in limits.items() if limit is not None
    )
    print(f"  {'met' if met else 'MISSED'}: {title}: {value:.4g} (target {target})", flush=True)
    if not met:
        session.failures.append(f"{title}: {value:.4g}, not {target}")


def skip(reason: str) -> None:
    """Say what was not run, and why."""
    print(f"  skipped: {reason}", flush=True)


def _format_run(run: Run) -> str:
    memory = "" if np.isnan(run.peak_bytes) else f"{run.peak_bytes / 1e6:,.1f} MB"
    return f"  {run.name:<12} {run.seconds:10.4f} s {memory:>12}"


def _write_for_r(name: str, table: Any, directory: Path) -> str:
    """Save a table, and return the R code that reads it."""
    if isinstance(table, pd.DataFrame):
        table.to_csv(directory / name, index=False)
        return f'{name} <- read.csv("{name}", check.names = FALSE, stringsAsFactors = TRUE)'
    matrix = np.asarray(table, float)
    matrix.tofile(directory / name)
    cells = f'readBin("{name}", "double", {matrix.size})'
    return f"{name} <- matrix({cells}, {len(matrix)}, byrow = TRUE)"

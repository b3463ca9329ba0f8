"""Very large sparse tables: memory, growth with the rows, two cores, and the cost of a Dask pass.

Each fit has a process of its own, so its peak memory includes the interpreter and the table.
"""

import pickle
import resource
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

import ordinate as od
from benchmarks.classical import sparse_counts
from benchmarks.harness import ROUNDS, case, check, measure, session, skip
from ordinate.parallel.chunks import compute_margins

# Rows, columns, and non-zeros in a row.
WIDE = (100_000, 20_000, 40)
TENTH = (100_000, 2000, 100)
MILLION = (1_000_000, 2000, 100)


def _analyze_and_report(table) -> pd.DataFrame:
    analysis = od.analyze(table)
    with tempfile.TemporaryDirectory() as directory:
        od.write_report(analysis, Path(directory, "out"))
    return analysis.gradients


JOBS = {
    "CA": lambda table: od.ca(table).row_scores,
    "PCA": lambda table: od.pca(table).row_scores,
    "Poisson model": lambda table: (
        od.unimodal(table, family="poisson", row_effects=False, progress=False).row_scores
    ),
    "negative binomial model": lambda table: (
        od.unimodal(table, family="negative_binomial", progress=False).row_scores
    ),
    "default model": lambda table: od.unimodal(table, progress=False).row_scores,
    "analyze and report": _analyze_and_report,
}


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int
    table_bytes: int
    recovery: float  # how well axis 1 follows the true gradient


def _measure_job(job: str, shape: tuple, cores: int | None, cpu_time: bool) -> Measurement:
    table, gradient = sparse_counts(*shape)
    JOBS[job](sparse_counts(200, 40, 10)[0])  # so that imports are not timed
    clock = time.process_time if cpu_time else time.perf_counter
    with threadpool_limits(cores):
        start = clock()
        scores = JOBS[job](table)
        seconds = clock() - start
    unit = 1 if sys.platform == "darwin" else 1024
    return Measurement(
        seconds,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit,
        table.data.nbytes + table.indices.nbytes + table.indptr.nbytes,
        abs(np.corrcoef(scores["axis1"], gradient)[0, 1]),
    )


def _run_job(job: str, shape: tuple, cores: int | None = None) -> Measurement:
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        cpu_time = session.cpu_time and cores is None
        run = pool.submit(_measure_job, job, shape, cores, cpu_time).result()
    where = "" if cores is None else f" on {cores} of the cores"
    print(
        f"{job}, {shape[0]:,} x {shape[1]:,} of {run.table_bytes / 1e6:,.0f} MB{where}: "
        f"{run.seconds:.2f} s, peak {run.peak_bytes / 1e6:,.0f} MB",
        flush=True,
    )
    check(f"{job}, correlation with the true gradient", run.recovery, at_least=0.95)
    return run


def _check_wide(*jobs: str) -> None:
    for job in jobs:
        check(f"{job}, peak GB", _run_job(job, WIDE).peak_bytes / 1e9, at_most=2)


def _check_million(*jobs: str) -> None:
    for job in jobs:
        tenth, full = _run_job(job, TENTH), _run_job(job, MILLION)
        check(f"{job}, peak over the table's own", full.peak_bytes / full.table_bytes, at_most=3)
        check(f"{job}, time for ten times the rows", full.seconds / tenth.seconds, at_most=12)


@case
def wide(data: Path | None) -> None:
    """CA and PCA at 100,000 x 20,000 with 40 non-zeros a row, which is 16 GB if dense."""
    _check_wide("CA", "PCA")


@case(long=True)
def wide_models(data: Path | None) -> None:
    """The unimodal model at 100,000 x 20,000."""
    _check_wide("Poisson model", "default model")


@case(long=True)
def million(data: Path | None) -> None:
    """CA and PCA at 1,000,000 x 2,000 with 5% non-zeros, and at a tenth of the rows."""
    _check_million("CA", "PCA")


@case(long=True)
def million_models(data: Path | None) -> None:
    """The unimodal model at 1,000,000 x 2,000, and at a tenth of the rows."""
    _check_million("Poisson model", "default model")


@case(long=True)
def analyze_large(data: Path | None) -> None:
    """`analyze` and its report on both large tables."""
    _check_wide("analyze and report")
    _check_million("analyze and report")


@case(long=True)
def two_cores(data: Path | None) -> None:
    """Two cores against one, by the wall clock, at 200,000 x 2,000."""
    shape = (200_000, 2000, 100)
    for job, target in {"CA": 1, "Poisson model": 1.7, "negative binomial model": 1.7}.items():
        limit, ratio = np.median([_measure_speedups(job, shape) for _ in range(ROUNDS)], axis=0)
        print(f"  the machine's own limit, from two separate fits at once: {limit:.2f}")
        check(f"{job}, times faster on two cores", ratio, at_least=target)


@case(long=True)
def growth_in_width(data: Path | None) -> None:
    """Ten times the columns, and ten times the disconnected blocks."""
    columns = [od.simulate.coenocline(200, m, 1, "negative_binomial").table for m in (300, 3000)]
    parts = np.random.default_rng(0).poisson(2.0, (1000, 12, 8))
    blocks = [sparse.block_diag(parts[:count], "csr") for count in (100, 1000)]
    calls = {
        "columns": (columns, (od.ca, od.pca, od.dca, od.pcoa, od.rc, od.unimodal, od.analyze)),
        "blocks": (blocks, (od.ca, od.pca, od.analyze)),
    }
    for name, (tables, methods) in calls.items():
        for method in methods:
            with warnings.catch_warnings(action="ignore", category=od.OrdinateWarning):
                small, large = (measure(partial(method, x), memory=False).seconds for x in tables)
            title = f"{method.__name__}, {small:.3f} s, for ten times the {name}"
            check(title, large / small, at_most=12)


def _measure_speedups(job: str, shape: tuple) -> tuple[float, float]:
    """Return the speedup from a second core for two separate fits, and for one."""
    one, two = (_run_job(job, shape, cores).seconds for cores in (1, 2))
    with ThreadPoolExecutor(2) as pool:  # virtual cores may be two halves of one real core
        both = np.mean([run.seconds for run in pool.map(partial(_run_job, job, shape), (1, 1))])
    return 2 * one / both, one / two


def _make_recording_client(passes: list):
    """Two local workers. Each pass notes their CPU seconds, and the bytes sent and received."""
    import cloudpickle
    from distributed import Client

    class Recording(Client):
        def get(self, graph, keys, **options):
            sent, start = len(cloudpickle.dumps(graph)), self.get_cpu_seconds()
            results = super().get(graph, keys, **options)
            passes.append((self.get_cpu_seconds() - start, sent, len(pickle.dumps(results))))
            return results

        def get_cpu_seconds(self) -> float:
            return sum(self.run(time.process_time).values())

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return Recording(n_workers=2, threads_per_worker=1, **local)


def _measure_dask_passes(*jobs: str, chunks: int = 4, rows: int = 50_000) -> None:
    if find_spec("distributed") is None:
        return skip("distributed is not installed")
    import dask.array

    meta, shape, n = sparse_counts(2, 2, 1)[0], (rows, 2000), chunks * rows
    chunk = dask.delayed(lambda: sparse_counts(*shape, 100)[0])
    parts = [dask.array.from_delayed(chunk(), shape, meta=meta) for _ in range(chunks)]
    passes: list[tuple[float, int, int]] = []
    with _make_recording_client(passes):
        table = od.as_table(dask.array.concatenate(parts))
        table = replace(table, values=table.values.persist())
        compute_margins(table.values)  # waits for the table, and for the workers' imports
        for job in jobs:
            passes.clear()
            JOBS[job](replace(table))  # a copy without cached statistics
            seconds, sent, received = np.array(passes).T
            print(
                f"{job}, {n:,} x {shape[1]:,}: {len(passes)} passes\n"
                f"  median pass: {1e6 * np.median(seconds) / n:.1f} core microseconds a row, "
                f"{np.median(sent) / 1e6:.2f} MB sent, {np.median(received) / 1e6:.2f} MB back\n"
                f"  all passes, for each row: {1e6 * seconds.sum() / n:.0f} core microseconds, "
                f"{sent.sum() / n:.0f} bytes sent, {received.sum() / n:.0f} bytes back",
                flush=True,
            )


@case
def dask_passes(data: Path | None) -> None:
    """The passes of CA and PCA over a sparse table that two workers hold, and their cost."""
    _measure_dask_passes("CA", "PCA")


@case(long=True)
def dask_model_passes(data: Path | None) -> None:
    """The same for the unimodal model."""
    _measure_dask_passes("Poisson model")

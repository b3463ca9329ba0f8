"""The size of reports."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse

import ordinate as od
from benchmarks.harness import case, check, skip

_MAX_MEGABYTES = 5


def _measure_megabytes(analysis: od.Analysis) -> float:
    with tempfile.TemporaryDirectory() as directory:
        return od.write_report(analysis, directory, include_metadata="all").stat().st_size / 1e6


@case(long=True)
def real_sizes(data: Path | None) -> None:
    """The report of `analyze`, with all metadata, on each NAME.csv that has a NAME_env.csv."""
    if data is None:
        return skip("it needs --data")
    for path in sorted(data.glob("*_env.csv")):
        name = path.name.removesuffix("_env.csv")
        with warnings.catch_warnings(action="ignore", category=od.OrdinateWarning):
            analysis = od.analyze(od.read_table(data / f"{name}.csv"), od.read_metadata(path))
            check(f"{name}, MB", _measure_megabytes(analysis), at_most=_MAX_MEGABYTES)


@case(long=True)
def large_size(data: Path | None) -> None:
    """The report of `analyze` on 100,000 rows with two gradients."""
    rng = np.random.default_rng(0)
    positions, optima = rng.uniform(0, 4, (100_000, 1, 2)), rng.uniform(0, 4, (100, 2))
    counts = rng.poisson(5 * np.exp(-((positions - optima) ** 2).sum(axis=2)))
    megabytes = _measure_megabytes(od.analyze(sparse.csr_array(counts)))
    check("100,000 x 100, MB", megabytes, at_most=_MAX_MEGABYTES)

"""Every feature's time with its defaults, from Python and from the command line."""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import ordinate as od
from benchmarks.harness import case

FORMULA = "ph + batch"
# The shape of each table, and the range of its log peaks
TABLES = {
    "small": (60, 30, (1, 3)),
    "tall": (2000, 40, (1, 3)),
    "wide": (60, 3000, (0, 3)),
    "sparse": (600, 1000, (-3, -1)),
}
# The call on a table and its metadata, and the command's arguments
FEATURES = {
    "pca": (lambda y, _: od.pca(y), ["fit", "pca"]),
    "ca": (lambda y, _: od.ca(y), ["fit", "ca"]),
    "dca": (lambda y, _: od.dca(y), ["fit", "dca"]),
    "cca": (lambda y, x: od.cca(y, x, FORMULA), ["fit", "cca", "--formula", FORMULA]),
    "rda": (lambda y, x: od.rda(y, x, FORMULA), ["fit", "rda", "--formula", FORMULA]),
    "pcoa": (lambda y, _: od.pcoa(y), ["fit", "pcoa"]),
    "nmds": (lambda y, _: od.nmds(y), ["fit", "nmds"]),
    "dbrda": (lambda y, x: od.dbrda(y, x, FORMULA), ["fit", "dbrda", "--formula", FORMULA]),
    "permanova": (lambda y, x: od.permanova(y, x, FORMULA), ["permanova", "--formula", FORMULA]),
    "rc": (lambda y, _: od.rc(y), ["fit", "rc"]),
    "unimodal": (lambda y, _: od.unimodal(y), ["fit", "unimodal"]),
    "with covariates": (
        lambda y, x: od.unimodal(y, metadata=x, covariates="batch"),
        ["fit", "unimodal", "--covariates", "batch"],
    ),
    "calibrate": (lambda y, x: od.calibrate(y, x, "ph"), ["calibrate", "--variable", "ph"]),
    "analyze": (od.analyze, ["analyze"]),
}


def _simulate_study(n: int, m: int, peaks: tuple) -> tuple[pd.DataFrame, pd.DataFrame]:
    truth = od.simulate.coenocline(n, m, 1, "negative_binomial", peaks=peaks, effort=0.4, seed=7)
    table, rng = truth.table.to_frame(), np.random.default_rng(7)
    table = table[table.any(axis=1)]
    ph = truth.positions.axis1[table.index] + rng.normal(6, 0.3, len(table))
    return table, pd.DataFrame({"ph": ph, "batch": rng.choice(["a", "b", "c"], len(table))})


def _time_call(function, *arguments) -> float:
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=od.OrdinateWarning):
        function(*arguments)
    return time.perf_counter() - start


@case(long=True)
def from_python(data: Path | None) -> None:
    """Seconds of one call on small, tall, wide and sparse tables, after the imports."""
    studies = {name: _simulate_study(*design) for name, design in TABLES.items()}
    print(f"{'':16}", *(f"{name:>8}" for name in studies))
    for name, (call, _) in FEATURES.items():
        _time_call(call, *studies["small"])
        print(f"{name:16}", *(f"{_time_call(call, *x):8.3f}" for x in studies.values()), flush=True)


@case(long=True)
def from_commands(data: Path | None) -> None:
    """Seconds of each command on the small and the wide table, with start-up and reading."""
    with tempfile.TemporaryDirectory() as directory:
        files = []
        for name in ("small", "wide"):
            paths = Path(directory, f"{name}.csv"), Path(directory, f"{name}_metadata.csv")
            for frame, path in zip(_simulate_study(*TABLES[name]), paths, strict=True):
                frame.to_csv(path)
            files.append([paths[0], "--metadata", paths[1]])
        for name, (_, arguments) in FEATURES.items():
            commands = ([sys.executable, "-m", "ordinate", *arguments, *paths] for paths in files)
            seconds = [_time_call(subprocess.check_output, command) for command in commands]
            print(f"{name:16}", *(f"{x:8.2f}" for x in seconds), flush=True)

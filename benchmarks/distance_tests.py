"""PERMANOVA beside scikit-bio and vegan, and the level of tests under each permutation scheme.

numba needs an older NumPy than we do. To include scikit-bio's numba engine, set SKBIO_PYTHON to
the interpreter of an environment that has scikit-bio and numba.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import ordinate as od
from benchmarks.explaining import check_uniform
from benchmarks.harness import Run, case, check, compare, measure, r_peer, session, skip
from ordinate.data.distance_matrix import DistanceMatrix
from ordinate.methods.constrained import dbrda, permanova, permdisp
from ordinate.methods.distance import compute_distances

_SKBIO_SCRIPT = """
import json, sys, time, numpy, skbio
data, clock, times = numpy.load(sys.argv[1]), getattr(time, sys.argv[2]), []
matrix = skbio.DistanceMatrix(data["condensed"])
def run(count):
    return skbio.stats.distance.permanova(matrix, data["codes"], permutations=count, engine="fast")
run(1)  # compiles
while sum(times) < 1:
    start = clock(); result = run(999); times.append(clock() - start)
print(json.dumps([min(times), result["test statistic"]]))
"""


def _simulate_survey(n: int, m: int = 200) -> tuple[np.ndarray, pd.DataFrame]:
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.gamma(0.2, 2, (n, m))).astype(float)
    return counts, pd.DataFrame({"use": rng.choice(list("abcd"), n)})


def _run_skbio(distances: DistanceMatrix, codes: np.ndarray) -> Run:
    python = os.environ.get("SKBIO_PYTHON")
    if python is None:
        skip("scikit-bio's numba engine: SKBIO_PYTHON is not set")
    clock = "process_time" if session.cpu_time else "perf_counter"
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "data.npz")
        np.savez(path, condensed=distances.condensed, codes=codes)
        printed = subprocess.check_output(
            [python or sys.executable, "-c", _SKBIO_SCRIPT, path, clock]
        )
    seconds, statistic = json.loads(printed)
    return Run("skbio, numba" if python else "skbio", seconds, np.nan, statistic)


def _benchmark_permanova(n: int, *, with_vegan: bool) -> None:
    counts, env = _simulate_survey(n)
    distances, title = compute_distances(counts), f"PERMANOVA, {n:,} rows"
    actual = measure(lambda: permanova(distances, env, "use", dispersion=False)["F"].iloc[0])
    skbio = _run_skbio(distances, env["use"].factorize()[0])
    compare(title, actual, [skbio], target=2, tolerance=1e-8)
    default = measure(lambda: permanova(distances, env, "use"))
    compare(f"{title}, with PERMDISP as by default", default, [skbio])
    if with_vegan:
        call, setup = "adonis2(d ~ use, env)", "d <- vegdist(Y)"
        vegan = r_peer("vegan", call, setup=setup, answer="fit$F[1]", Y=counts, env=env)
        compare(title, actual, [vegan], target=50, tolerance=1e-8)


@case
def permanova_small(data: Path | None, sizes: tuple[int, ...] = (200, 1000)) -> None:
    """Four levels and 999 permutations."""
    for n in sizes:
        _benchmark_permanova(n, with_vegan=True)


@case(long=True)
def permanova_large(data: Path | None) -> None:
    """The same at 2,000 and 10,000 rows. adonis2 would take hours for the second."""
    _benchmark_permanova(2000, with_vegan=True)
    _benchmark_permanova(10_000, with_vegan=False)


@case(long=True)
def permanova_memory(data: Path | None, n: int = 20_000) -> None:
    """From a table of 20,000 rows to PERMANOVA."""
    counts, env = _simulate_survey(n)
    actual = measure(lambda: permanova(counts, env, "use"))
    compare(f"Table to PERMANOVA, {n:,} rows", actual, [])
    check("peak GB", actual.peak_bytes / 1e9, at_most=6)


@case
def factor_levels(data: Path | None) -> None:
    """The time of CCA's test grows no faster than the number of levels."""
    counts, seconds = np.random.default_rng(0).poisson(2, (2000, 100)), {}
    for level_count in (50, 500):
        fit = od.cca(counts, pd.DataFrame({"site": np.arange(2000) % level_count}), "factor(site)")
        seconds[level_count] = measure(fit.anova, memory=False).seconds
    check("time for 500 levels over that for 50", seconds[500] / seconds[50], at_most=10)


def _simulate_scheme_p_values(rng: np.random.Generator, m: int = 20) -> dict[str, float]:
    """Counts that depend on unit and week, in 16 units of 2 to 6 visits. No tested term matters."""
    sizes = rng.integers(2, 7, 16)
    units, n = np.repeat(np.arange(16), sizes), sizes.sum()
    weeks = np.concatenate([rng.permutation(6)[:size] for size in sizes])
    levels = np.repeat(list("abc"), [4, 4, 8])
    env = pd.DataFrame({"unit": units, "week": weeks, "treatment": rng.permutation(levels)[units]})
    env["free"], env["dose"] = rng.permutation(levels[units]), rng.normal(size=16)[units]
    env["within"] = rng.random(n) < rng.uniform(0.2, 0.8, 16)[units]
    env["time"], env["drift"] = np.arange(n), _simulate_circular_series(rng, n, 1)[:, 0]
    effects = rng.normal(size=(16, m))[units] + rng.normal(size=(6, m))[weeks]
    counts = 1 + rng.poisson(np.exp(1 + effects / 2 + rng.normal(0, 0.5, (n, 1))))
    distances, scores = compute_distances(counts, transform="proportions"), od.ca(counts)
    tables = {}
    schemes = {"free": {}, "within": {"blocks": "unit"}, "treatment": {"groups": "unit"}}
    for term, scheme in schemes.items():
        name, options = next(iter(scheme), "free"), scheme | {"permutations": 199}
        tables[f"PERMANOVA, {name}"] = permanova(distances, env, term, **options)
        tables[f"PERMDISP, {name}"] = permdisp(distances, env, term, **options)
        tables[f"CCA, {name}"] = od.cca(counts, env, term).anova(**options)
        tables[f"envfit, {name}"] = od.envfit(scores, env, term, **options).factors
    formulas = {
        "after covariates": "treatment + Condition(dose + factor(week))",
        "interaction": "treatment:week + Condition(treatment + factor(week))",
    }
    for name, formula in formulas.items():
        fit = dbrda(distances, env, formula)
        tables[f"dbRDA, groups, {name}"] = fit.anova(None, 199, groups="unit")
    autocorrelated = od.rda(_simulate_circular_series(rng, n, m), env, "drift")
    tables["RDA, series"] = autocorrelated.anova(series="time")
    return {name: table["p_value"].iloc[0] for name, table in tables.items()}


def _simulate_circular_series(rng: np.random.Generator, n: int, m: int) -> np.ndarray:
    noise = rng.normal(size=(n, m))
    return sum(np.roll(noise, lag, axis=0) for lag in range(8))


@case
def scheme_p_values(data: Path | None, repeats: int = 1000) -> None:
    """Under a true null, p-values are uniform: free, in blocks, by groups, and in series."""
    rng = np.random.default_rng(7)
    check_uniform(pd.DataFrame([_simulate_scheme_p_values(rng) for _ in range(repeats)]))

"""RC(M) beside R's gnm and glmpca: all our starts against one of theirs."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import ordinate as od
from benchmarks.classical import dense_counts
from benchmarks.harness import ROUNDS, Run, case, check, compare, measure, python_peer, r_peer, skip

_LONG_FORM = "cells <- data.frame(y = c(Y), R = factor(c(row(Y))), C = factor(c(col(Y))))"


def simulate_one_gradient(n: int, m: int) -> np.ndarray:
    """Poisson counts of species with bell-shaped responses of equal width."""
    rng = np.random.default_rng(1)
    sites, optima = rng.uniform(-2, 2, n), rng.uniform(-2, 2, m)
    log_means = rng.normal(1.5, 0.7, m) - (sites[:, None] - optima) ** 2 / 2
    return rng.poisson(np.exp(log_means)).astype(float)


def _load_dataset(name: str) -> pd.DataFrame:
    return od.datasets.load(name).to_frame()


def _measure_rc(table, n_axes: int) -> Run:
    return measure(lambda: od.rc(table, n_axes).deviance)


def is_deviance_no_higher(actual: float, expected: float) -> bool:
    print(f"  deviance: ordinate {actual:,.3f}, peer {expected:,.3f}")
    return actual <= expected + 1e-6 * (1 + expected)


def _compare_with_gnm(title: str, table, n_axes: int, target: float) -> None:
    call = (
        f"{{ set.seed(1); gnm(y ~ C + instances(Mult(R, C), {n_axes}), eliminate = R, "
        "family = poisson, data = cells, verbose = FALSE) }"
    )
    gnm = r_peer("gnm", call, answer="deviance(fit)", setup=_LONG_FORM, Y=np.asarray(table))
    compare(
        f"RC({n_axes}), {title}",
        _measure_rc(table, n_axes),
        [gnm],
        target=target,
        agree=is_deviance_no_higher,
    )


@case
def small(data: Path | None) -> None:
    """The classic small tables, beside gnm."""
    for name in ("mental_health", "caith", "occupational_status"):
        for n_axes in (1, 2):
            _compare_with_gnm(name, _load_dataset(name), n_axes, 1)
    _compare_with_gnm("spider", _load_dataset("spider"), 1, 1)


@case
def mite(data: Path | None) -> None:
    """vegan's mite table, read from mite.csv in the --data directory, beside gnm."""
    if data is None or not (data / "mite.csv").exists():
        skip("there is no mite.csv in the --data directory")
        return
    _compare_with_gnm("mite", pd.read_csv(data / "mite.csv", index_col=0), 1, 10)


@case(long=True)
def simulated(data: Path | None) -> None:
    """One gradient, 300 x 100, beside gnm."""
    _compare_with_gnm("simulated 300 x 100", simulate_one_gradient(300, 100), 1, 50)


@case(long=True)
def large(data: Path | None) -> None:
    """Two gradients, 3,000 x 1,000, beside glmpca."""
    table = dense_counts(3000, 1000)

    def glmpca(module):
        np.random.seed(1)  # noqa: NPY002 (glmpca draws its start from the global state)
        return module.glmpca(table.T, 2)["dev"][-1]

    peer = python_peer("glmpca.glmpca", glmpca, memory=False)
    compare(
        "RC(2), 3,000 x 1,000",
        _measure_rc(table, 2),
        [peer],
        target=3,
        agree=is_deviance_no_higher,
    )


@case(long=True)
def cores(data: Path | None) -> None:
    """The same large fit on one thread and on two. It needs two idle cores, and wall time."""
    table = dense_counts(3000, 1000)

    def measure_on_threads(threads: int) -> Run:
        with threadpool_limits(threads):
            return measure(lambda: od.rc(table, 2).deviance, memory=False)

    pairs = [(measure_on_threads(1), measure_on_threads(2)) for _ in range(ROUNDS)]
    check("change in the deviance", abs(pairs[0][0].answer - pairs[0][1].answer), at_most=1e-3)
    ratio = np.median([one.seconds / two.seconds for one, two in pairs])
    check("speed of two threads over one", ratio, at_least=1.7)


def simulate_multimodal_table(kind: str, seed: int) -> np.ndarray:
    """Overdispersed counts with a "long" gradient, two "noisy" ones, or "shuffled" columns."""
    rng = np.random.default_rng(seed)
    shape, options = (rng.integers(10, 70), rng.integers(10, 40)), {"peaks": (1, 5), "seed": rng}
    if kind == "long":
        options |= {"n_axes": 1, "positions": "uniform", "tolerances": (0.2, 0.6), "dispersion": 2}
    else:
        options |= {"n_axes": 2, "dispersion": 0.4}
    counts = od.simulate.coenocline(*shape, family="negative_binomial", **options).table.values
    return rng.permuted(counts, axis=0) if kind == "shuffled" else counts


@case(long=True)
def optimum(data: Path | None) -> None:
    """How often the default search is as good as 40 starts, on tables with local optima."""
    for kind in ("long", "noisy", "shuffled"):
        is_best = []
        for seed in range(1000, 1040):
            table, n_axes = simulate_multimodal_table(kind, seed), 1 + (seed % 4 == 0)
            with warnings.catch_warnings(action="ignore", category=od.OrdinateWarning):
                default = od.rc(table, n_axes)
                reference = od.rc(table, n_axes, penalty=default.penalty, starts=40)
            is_best.append(default.history[-1] <= 1.0001 * reference.history[-1])
        check(f"{kind}: proportion of default fits at the best", np.mean(is_best), at_least=0.95)

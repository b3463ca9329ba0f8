"""Distances, PCoA and NMDS beside SciPy, scikit-bio and vegan."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

import ordinate as od
from benchmarks.harness import Run, case, check, compare, measure, python_peer, r_peer

STRESS_TOLERANCE = 0.0005
MAX_VEGDIST_ROWS = 2000


def simulate_counts(n: int, m: int, density: float) -> np.ndarray:
    """Counts along two gradients, in which this proportion of the cells is non-zero."""
    rng = np.random.default_rng(1)
    suitability = rng.normal(0, 0.7, m) + rng.gumbel(size=(n, m))
    for half_length in (2.5, 1.5):
        sites, optima = (rng.uniform(-half_length, half_length, size) for size in (n, m))
        suitability -= (sites[:, None] - optima) ** 2 / 2
    excess = suitability - np.quantile(suitability, 1 - density)
    return np.ceil(3 * excess.clip(0))


def _benchmark_bray_curtis(table: np.ndarray, kind: str, target: float) -> None:
    actual = measure(lambda: od.compute_distances(table).condensed[:1000].copy())
    peers = [measure(lambda: pdist(table, "braycurtis")[:1000].copy(), "scipy", memory=False)]
    if len(table) <= MAX_VEGDIST_ROWS:
        peers.append(r_peer("vegan", "vegdist(Y)", answer="fit[1:1000]", Y=table))
    title = f"Bray-Curtis, {table.shape[0]:,} x {table.shape[1]:,}, {kind}"
    compare(title, actual, peers, target=target, tolerance=1e-8)


def _benchmark_densities(n: int) -> None:
    counts = simulate_counts(n, 1000, 0.15)
    target = 3 if n >= 1000 else 1
    _benchmark_bray_curtis(counts, "15% non-zeros", target)
    _benchmark_bray_curtis(counts / counts.sum(axis=1, keepdims=True), "15% as proportions", target)
    _benchmark_bray_curtis(simulate_counts(n, 300, 1), "dense counts", 1)
    _benchmark_bray_curtis(simulate_counts(n, 300, 1) / 7, "dense decimals", 1)


def _benchmark_pcoa(n: int) -> None:
    distances = od.compute_distances(simulate_counts(n, 1000, 0.15))
    matrix = distances.to_skbio()
    actual = measure(lambda: od.pcoa(distances).eigenvalues.to_numpy())
    peer = python_peer(
        "skbio.stats.ordination",
        lambda skbio: skbio.pcoa(matrix, "eigh", 4).eigvals.to_numpy(),
        memory=False,
    )
    compare(f"PCoA, {n:,} rows", actual, [peer], target=5 if n >= 2000 else None, tolerance=1e-8)


def _run_metamds(table: np.ndarray) -> Run | None:
    setup = "d <- vegdist(Y)"
    call = "{set.seed(1); suppressWarnings(metaMDS(d, trace = 0))}"
    return r_peer("vegan", call, answer="fit$stress", setup=setup, Y=table)


def _benchmark_nmds(n: int) -> None:
    distances = od.compute_distances(table := simulate_counts(n, 200, 0.15))
    with warnings.catch_warnings(action="ignore", category=od.OrdinateWarning):
        actual = measure(lambda: od.nmds(distances).stress, memory=False)
    compare(
        f"NMDS, {n:,} rows, stress {actual.answer:.4f}",
        actual,
        [_run_metamds(table)],
        target=5,
        agree=lambda actual, expected: actual <= expected + STRESS_TOLERANCE,
    )


@case
def bray_curtis(data: Path | None) -> None:
    """Bray-Curtis distances, beside SciPy and vegan."""
    for n in (200, 1000, 2000):
        _benchmark_densities(n)


@case
def pcoa(data: Path | None) -> None:
    """PCoA with 4 axes, beside scikit-bio's exact method."""
    for n in (200, 2000, 4000):
        _benchmark_pcoa(n)


@case
def nmds(data: Path | None) -> None:
    """NMDS of 300 rows, beside metaMDS."""
    _benchmark_nmds(300)


@case(long=True)
def nmds_largest(data: Path | None) -> None:
    """NMDS of 1,000 rows, where metaMDS takes minutes."""
    _benchmark_nmds(1000)


@case(long=True)
def distances_largest(data: Path | None) -> None:
    """Bray-Curtis distances and PCoA of 10,000 rows."""
    _benchmark_densities(10_000)
    _benchmark_pcoa(10_000)


@case(long=True)
def stress(data: Path | None) -> None:
    """NMDS's stress less that of metaMDS, on tables of 10 to 500 rows, bundled or in --data."""
    paths = [od.datasets.path(name) for name in ("dune", "spider", "munsingen")]
    for path in [*paths, *(sorted(data.rglob("*.csv")) if data else [])]:
        frame = pd.read_csv(path, index_col=0)
        is_numeric = frame.select_dtypes("number").shape == frame.shape
        if Path(path).stem.endswith("_env") or not is_numeric or not 10 <= len(frame) <= 500:
            continue
        if not (frame >= 0).all(axis=None):
            continue
        with warnings.catch_warnings(action="ignore", category=od.OrdinateWarning):
            fit = od.nmds(od.as_table(frame, as_is=True))
        if peer := _run_metamds(fit.table.values):
            check(Path(path).stem, fit.stress - peer.answer, at_most=STRESS_TOLERANCE)

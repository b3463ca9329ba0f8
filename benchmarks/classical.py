"""PCA and CA beside prince, scikit-bio, scikit-learn and vegan, and the time to import."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import linalg, sparse

import ordinate as od
from benchmarks.harness import Run, case, check, compare, measure, python_peer, r_peer, session

SIZES = [(700, 300), (3000, 1000)]
LARGEST = (20_000, 2000)


def dense_counts(n: int, m: int) -> np.ndarray:
    """Poisson counts of species with unimodal responses to two gradients."""
    rng = np.random.default_rng(1)
    log_means = rng.normal(1.5, 0.7, m)
    for half_length in (2.5, 1.5):
        sites, optima = (rng.uniform(-half_length, half_length, size) for size in (n, m))
        log_means = log_means - (sites[:, None] - optima) ** 2 / (2 * rng.uniform(0.7, 1.4, m) ** 2)
    return rng.poisson(np.exp(log_means)).astype(float)


def sparse_counts(n: int, m: int, per_row: int) -> tuple[sparse.csr_array, np.ndarray]:
    """`per_row` species in each row, drawn near its gradient position; and the positions."""
    rng = np.random.default_rng(2)
    stride = m // per_row  # one species from each group of this many, so that none repeats
    gradient, columns = rng.random((n, 1)), np.empty((n, per_row), np.int32)
    for start in range(0, n, 10_000):
        chunk = columns[start : start + 10_000]
        positions = gradient[start : start + 10_000] + rng.normal(0, 1 / 6, chunk.shape)
        positions = 1 - abs(1 - abs(positions))  # reflected at both ends
        chunk[:] = np.arange(per_row) * stride + (positions * stride).clip(0, stride - 1).astype(
            int
        )
    counts = rng.integers(1, 6, columns.size, np.int8).astype(float)
    pointers = np.arange(n + 1, dtype=np.int32) * per_row
    return sparse.csr_array((counts, columns.ravel(), pointers), (n, m)), gradient[:, 0]


def _get_eigenvalues(fit):
    fit.scores()  # the peers return scores, so ours are timed too
    return fit.eigenvalues.to_numpy()


def _benchmark_ca(table, title: str, target: float) -> None:
    matrix = table.toarray() if sparse.issparse(table) else table
    frame = pd.DataFrame(matrix)

    def run_prince(module):
        fit = module.CA(n_components=4, random_state=0).fit(frame)
        fit.row_coordinates(frame), fit.column_coordinates(frame)
        return fit.eigenvalues_

    actual = measure(lambda: _get_eigenvalues(od.ca(table)))
    peers = [
        python_peer("prince", run_prince),
        python_peer("skbio.stats.ordination", lambda skbio: skbio.ca(frame).eigvals[:4]),
        r_peer("vegan", "cca(Y)", answer="fit$CA$eig[1:4]", Y=matrix),
    ]
    compare(title, actual, peers, target=target, agree=_first_axes_agree)
    scaled = matrix / np.sqrt(np.outer(matrix.sum(axis=1), matrix.sum(axis=0)))
    _report_errors(title, actual, peers, linalg.eigvalsh(scaled.T @ scaled)[::-1][1:5])


def _report_errors(title: str, actual: Run, peers: list[Run | None], exact: np.ndarray) -> None:
    """The randomised solvers of prince and scikit-learn are approximate on the later axes."""
    for peer in filter(None, peers):
        error = abs(np.asarray(peer.answer) / exact - 1).max()
        print(f"  {peer.name}'s largest relative error: {error:.1e}")
    check(f"{title}, largest relative error", abs(actual.answer / exact - 1).max(), at_most=1e-8)


def _first_axes_agree(actual, expected) -> bool:
    return bool(np.allclose(actual[0], np.asarray(expected)[0], rtol=1e-3, atol=0))


def _benchmark_dense_and_sparse_ca(n: int, m: int) -> None:
    _benchmark_ca(dense_counts(n, m), f"CA, dense {n:,} x {m:,}", 2)
    _benchmark_ca(
        sparse_counts(n, m, m // 50)[0], f"CA, sparse {n:,} x {m:,} with 2% non-zeros", 10
    )


def _benchmark_pca(table: np.ndarray, title: str, target: float | None = 1) -> None:
    def run_sklearn(module):
        model = module.PCA(4, random_state=0)
        model.fit_transform(table)
        return model.explained_variance_

    actual = measure(lambda: _get_eigenvalues(od.pca(table)))
    peer = python_peer("sklearn.decomposition", run_sklearn)
    compare(title, actual, [peer], target=target, agree=_first_axes_agree if target else None)
    _report_errors(title, actual, [peer], linalg.eigvalsh(np.cov(table.T))[::-1][:4])


@case
def ca(data: Path | None) -> None:
    """CA with 4 axes, on dense and sparse tables."""
    for n, m in SIZES:
        _benchmark_dense_and_sparse_ca(n, m)


@case
def pca(data: Path | None) -> None:
    """PCA with 4 axes, beside scikit-learn's default solver."""
    for n, m in [*SIZES, (20_000, 300)]:
        _benchmark_pca(dense_counts(n, m), f"PCA, {n:,} x {m:,}")
    noise = np.random.default_rng(3).normal(size=SIZES[1])
    _benchmark_pca(noise, "PCA of pure noise, where the peer is approximate", target=None)


@case(long=True)
def ca_largest(data: Path | None) -> None:
    """CA at 20,000 x 2,000, where the peers take minutes."""
    _benchmark_dense_and_sparse_ca(*LARGEST)


@case
def pca_largest(data: Path | None) -> None:
    """PCA at 20,000 x 2,000."""
    _benchmark_pca(dense_counts(*LARGEST), "PCA, 20,000 x 2,000")


def _time_start_up(code: str, environment: dict[str, str]) -> tuple[float, str]:
    """The best time of a new interpreter over `code`, and what it printed."""
    clock = "time.process_time()" if session.cpu_time else "time.perf_counter()"
    timed = f"import sys, time; start = {clock}; {code}; print({clock} - start)"
    command = [sys.executable, "-c", timed]
    runs = [subprocess.check_output(command, env=environment, text=True) for _ in range(7)]
    return min(float(run.split()[-1]) for run in runs), runs[0]


@case
def start_up(data: Path | None) -> None:
    """`import ordinate`, beside pandas and the parts of SciPy that it uses."""
    environment = dict(os.environ)
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as environment["PYTHONPYCACHEPREFIX"]:
        # The import alone loads almost nothing, so the methods are loaded too.
        for names in ("__version__", "ca pca cca", "ca pca cca rc unimodal analyze read_table"):
            loaded = "; ".join(f"od.{name}" for name in names.split())
            seconds, modules = _time_start_up(
                f"import ordinate as od; {loaded}; print(*sys.modules)", environment
            )
            public = re.findall(r"(?<!\S)scipy\.(?!version)[a-z]+(?:\.csgraph)?(?!\S)", modules)
            parts = sorted({"scipy.sparse", *public})
            baseline_seconds = _time_start_up(f"import pandas, {', '.join(parts)}", environment)[0]
            print(f"{seconds:.3f} s for {loaded}")
            print(f"{baseline_seconds:.3f} s for pandas, {', '.join(parts)}")
            check("import time over the baseline", seconds / baseline_seconds, at_most=1.3)

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import signs
from threadpoolctl import threadpool_limits

from ordinate.engines.linalg import build_pca_space, compute_ca_axes, compute_pca_axes, settings
from ordinate.engines.transforms import apply_transform, compute_row_offsets
from ordinate.parallel import chunks


def make_noise(n, m):
    """Counts with no structure, whose spectrum is flat."""
    return np.random.default_rng(0).poisson(1, (n, m)).astype(float)


def assert_is_pca_of(centred, axes, count):
    u, singular, vt = np.linalg.svd(centred / np.sqrt(len(centred) - 1), full_matrices=False)
    axis_signs = signs(axes.columns, vt[:count].T)
    assert_allclose(axes.singular, singular[:count], rtol=1e-9)
    assert_allclose(axes.columns * axis_signs, vt[:count].T, atol=1e-8)
    assert_allclose(axes.rows * axis_signs / np.sqrt(len(centred) - 1), u[:, :count], atol=1e-8)
    assert axes.total_inertia == pytest.approx(singular @ singular, rel=1e-10)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(400, 250), (250, 400), (30, 6)])
@pytest.mark.parametrize("max_gram_size", [0, 4000], ids=["lanczos", "gram"])
def test_both_solvers_are_exact_on_a_flat_spectrum(convert, shape, max_gram_size, monkeypatch):
    monkeypatch.setattr(settings, "MAX_GRAM_SIZE", max_gram_size)
    y = make_noise(*shape)
    assert_is_pca_of(y - y.mean(axis=0), compute_pca_axes(convert(y), 4), 4)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_huge_means_and_uneven_units_lose_no_precision(convert):
    y = make_noise(200, 12)
    assert_is_pca_of(
        y - y.mean(axis=0), compute_pca_axes(convert(y + np.arange(12) % 2 * 1e12), 4), 4
    )
    y *= [1e6, 1e3, *np.ones(10)]
    assert_is_pca_of(y - y.mean(axis=0), compute_pca_axes(convert(y), 4), 4)


@pytest.mark.parametrize("max_gram_size", [0, 4000], ids=["lanczos", "gram"])
def test_null_axes_are_dropped_and_weak_ones_kept(max_gram_size, monkeypatch):
    monkeypatch.setattr(settings, "MAX_GRAM_SIZE", max_gram_size)
    rng = np.random.default_rng(1)
    assert len(compute_pca_axes(rng.random((90, 2)) @ rng.random((2, 40)), 4).singular) == 2
    assert len(compute_ca_axes(np.outer(rng.random(90), rng.random(40)), 4).singular) == 0
    weak = 1 + 1e-7 * np.outer(np.tile([1, -1], 45), np.tile([1, -1], 20))
    assert_allclose(compute_ca_axes(weak, 4).singular, [1e-7], rtol=1e-7)


@pytest.mark.parametrize("copies", [2, 3, 7])
def test_lanczos_finds_every_copy_of_a_repeated_eigenvalue(copies, monkeypatch):
    monkeypatch.setattr(settings, "MAX_GRAM_SIZE", 0)
    y = np.kron(np.eye(copies), make_noise(40, 30))
    exact = np.linalg.svdvals(y / np.sqrt(np.outer(y.sum(axis=1), y.sum(axis=0))))
    assert_allclose(compute_ca_axes(sparse.csr_array(y), 8).singular, exact[1:9], rtol=1e-10)


def test_empty_rows_and_columns_score_zero():
    y = make_noise(30, 8) + 1
    padded, plain = compute_ca_axes(np.pad(y, (0, 1)), 3), compute_ca_axes(y, 3)
    assert_allclose(padded.singular, plain.singular)
    assert not padded.rows[-1].any()
    assert not padded.columns[-1].any()


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("backend", ["threads", "dask"])
def test_row_chunks_give_the_same_axes(convert, backend, monkeypatch):
    y = make_noise(120, 30)
    matrix = convert(y)
    if backend == "dask":
        array = pytest.importorskip("dask.array")
        matrix = array.from_array(matrix, chunks=(50, 30), asarray=False)
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 500)
    with threadpool_limits(2):
        cells = apply_transform(matrix, "clr")
        axes = build_pca_space(cells, False, compute_row_offsets(cells, "clr")).axes(3)
        singular = compute_ca_axes(apply_transform(matrix, "hellinger"), 3).singular
    ratios = np.log1p(y) - np.log1p(y).mean(axis=1, keepdims=True)
    assert_is_pca_of(ratios - ratios.mean(axis=0), axes, 3)
    assert_allclose(
        singular, compute_ca_axes(np.sqrt(y / y.sum(axis=1, keepdims=True)), 3).singular
    )


def test_a_sparse_table_is_never_made_dense():
    rng, (n, m) = np.random.default_rng(2), (6000, 5000)
    rows = np.arange(n).repeat(10)
    columns = (rng.integers(0, m // 2, len(rows)) + rows * m // (2 * n)) % m
    matrix = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (n, m))
    tracemalloc.start()
    compute_ca_axes(matrix, 1)
    cells = apply_transform(matrix, "clr")
    build_pca_space(cells, False, compute_row_offsets(cells, "clr")).axes(1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n * m / 10

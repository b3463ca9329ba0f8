"""Fits on a real Dask cluster of two worker processes, on the loopback interface."""

import os
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import ordinate as od
from ordinate.parallel import chunks

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.xdist_group("cluster")
MEMORY_LIMIT = 500e6
for_each_format = pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])


@pytest.fixture(scope="module", autouse=True)
def client(tmp_path_factory):
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=MEMORY_LIMIT,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",  # the scheduler's status pages cannot be turned off
        scheduler_kwargs={"dashboard": False},
        local_directory=tmp_path_factory.mktemp("workers"),
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


def simulate_counts(n=600, m=40):
    rng = np.random.default_rng(0)
    distances = rng.normal(size=(n, 1)) - np.linspace(-2, 2, m)
    return rng.poisson(0.3 + 4 * np.exp(-(distances**2))).astype(float)


def convert_to_dask(matrix, rows=170):
    return da.from_array(matrix, chunks=(rows, -1), asarray=False)


def assert_close(actual, expected, tolerance=1e-8):
    assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


@for_each_format
def test_chunks_are_split_and_summed_in_order(convert):
    y, numbers = simulate_counts(), np.arange(600)
    matrix = convert_to_dask(convert(y), 50)

    def summarize_chunk(chunk, part, absent):
        assert chunk.shape[0] <= 20
        assert absent is None
        return chunk.sum(axis=0), [part], [os.getpid()]

    for per_row in (numbers, chunks.persist_row_data(matrix, numbers)):
        totals, parts, processes = chunks.sum_chunks(
            summarize_chunk, matrix, per_row, None, rows=20
        )
        assert_close(totals, y.sum(axis=0))
        assert_close(np.concatenate(parts), numbers)
        assert os.getpid() not in processes
    assert_close(chunks.to_dense(chunks.take_rows(matrix, numbers[::-7])), y[::-7])


@for_each_format
@pytest.mark.parametrize(
    ("method", "options", "width"),
    [(od.ca, {}, 40), (od.ca, {"transform": "hellinger"}, 520), (od.pca, {"transform": "clr"}, 40)],
)
def test_axes_and_new_rows_equal_those_of_one_process(convert, method, options, width):
    y = simulate_counts(m=width)
    y[7], y[:, 3] = 0, 0
    fit, local_fit = method(convert_to_dask(convert(y)), 2, **options), method(y, 2, **options)
    assert chunks.is_dask(fit.table.values)
    assert fit.notes == local_fit.notes
    for part in ("eigenvalues", "row_scores", "column_scores", "row_cos2"):
        assert_close(getattr(fit, part), getattr(local_fit, part))
    assert_close(fit.transform(convert_to_dask(convert(y[10:]))), local_fit.transform(y[10:]))


@for_each_format
def test_the_unimodal_model_equals_that_of_one_process(convert):
    y = simulate_counts()
    fit, local_fit = (
        od.unimodal(table, family="poisson") for table in (convert_to_dask(convert(y)), y)
    )
    assert chunks.is_dask(fit.table.values)
    assert_close(fit.row_scores, local_fit.row_scores, 1e-3)
    assert_close(fit.log_likelihood, local_fit.log_likelihood, 1e-6)
    assert_close(fit.transform(convert_to_dask(convert(y[10:]))), local_fit.transform(y[10:]), 1e-3)


def simulate_study(n=200, m=20):
    """Return counts, and metadata with a batch that has no effect and the rows' mean optimum."""
    y = simulate_counts(n, m)
    return y, pd.DataFrame({"batch": np.arange(n) % 2, "ph": y @ np.arange(m) / y.sum(axis=1)})


@for_each_format
def test_an_analysis_equals_that_of_one_process(convert):
    y, metadata = simulate_study(700)  # more rows than the subset has
    actual, expected = (od.analyze(x, metadata) for x in (convert_to_dask(convert(y), 350), y))
    assert chunks.is_dask(actual.table.values)
    assert (actual.n_gradients, actual.method) == (1, expected.method)
    assert_close(actual.gradients, expected.gradients, 1e-6)
    assert_close(actual.optima, expected.optima, 1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"family": "poisson", "covariates": "batch"},
        {"family": "negative_binomial", "covariates": "batch"},
        {"family": "ordinal"},
        {"family": "tweedie"},
        {"family": "zero_inflated_negative_binomial"},
    ],
    ids=lambda options: "-".join(options.values()),
)
def test_covariates_and_families_equal_those_of_one_process(options):
    y, metadata = simulate_study()
    y = y.clip(max=4)
    fit, local_fit = (
        od.unimodal(table, metadata=metadata, row_effects=False, **options)
        for table in (convert_to_dask(sparse.csr_array(y), 100), y)
    )
    assert chunks.is_dask(fit.table.values)
    assert_close(fit.row_scores, local_fit.row_scores, 1e-3)
    assert_close(fit.log_likelihood, local_fit.log_likelihood, 1e-6)


@for_each_format
def test_a_calibration_predicts_lazy_rows(convert, calibration):
    new_rows = simulate_study()[0][60:]
    actual = calibration.predict(convert_to_dask(convert(new_rows), 70))
    pd.testing.assert_frame_equal(actual, calibration.predict(new_rows), atol=1e-4)


@pytest.fixture(scope="module")
def calibration():
    y, metadata = simulate_study()
    return od.calibrate(y[:60], metadata[:60], "ph", folds=3)


@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_workers_read_a_file_and_the_fit_can_be_pickled(suffix, tmp_path):
    anndata = pytest.importorskip("anndata")
    y, path = simulate_counts(), tmp_path / f"table.{suffix}"
    getattr(anndata.AnnData(sparse.csr_matrix(y)), f"write_{suffix}")(path)
    fit = od.pca(od.read_table(path, lazy=True), 2, transform="hellinger")
    assert_close(fit.row_scores, od.pca(y, 2, transform="hellinger").row_scores)
    assert_close(pickle.loads(pickle.dumps(fit)).row_cos2, fit.row_cos2)


def test_a_fit_survives_the_loss_of_a_worker(client, tmp_path):
    y = simulate_counts(m=520)

    def kill_worker_once(chunk):
        with open(tmp_path / "reads", "a") as reads:
            reads.write(".")
        if (tmp_path / "reads").stat().st_size >= 30:
            try:
                (tmp_path / "stopped").touch(exist_ok=False)
            except FileExistsError:
                return chunk
            os._exit(1)
        return chunk

    before = set(client.run(os.getpid).values())
    persisted = convert_to_dask(y).persist()
    fit = od.ca(persisted.map_blocks(kill_worker_once, meta=persisted._meta), 2)
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert_close(fit.row_scores, od.ca(y, 2).row_scores)


def test_a_table_larger_than_a_workers_memory(client):
    y, copies, chunk_count = simulate_counts(500, 200), 25, 32
    table = da.map_blocks(
        lambda: np.tile(y, (copies, 1)), chunks=((500 * copies,) * chunk_count, (200,)), meta=y[:0]
    )
    assert table.nbytes > MEMORY_LIMIT
    workers = client.run(os.getpid)
    fit, one_copy = od.ca(table, 2), od.ca(y, 2)
    assert client.run(os.getpid) == workers
    assert_close(fit.eigenvalues, one_copy.eigenvalues)
    assert_close(fit.row_scores, np.tile(one_copy.row_scores, (copies * chunk_count, 1)))

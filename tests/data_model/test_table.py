"""Conversion, filters, connected components and the join with metadata."""

import anndata
import biom
import dask.array
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from support import bundled, clean

import ordinate as od
from ordinate.data import connectivity, find_connected_components, join_metadata, validate_table
from ordinate.parallel import chunks

COUNTS = clean()
CONVERTERS = {
    "dense": np.asarray,
    "sparse": sparse.coo_matrix,
    "lazy": lambda cells: dask.array.from_array(cells, (3, 2)),
    "lazy and sparse": lambda cells: dask.array.from_array(cells, 3).map_blocks(sparse.csr_array),
}
for_each_format = pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)


@pytest.mark.parametrize(
    "data",
    [
        COUNTS.astype("Int64"),
        COUNTS.astype(str),
        COUNTS.astype(pd.SparseDtype(int, 0)),
        anndata.AnnData(COUNTS.astype("float32")),
        biom.Table(COUNTS.to_numpy().T, COUNTS.columns, COUNTS.index),
    ],
    ids=["nullable", "numbers as text", "sparse frame", "AnnData", "biom"],
)
def test_labelled_objects_keep_their_labels(data):
    assert od.as_table(data).to_frame().equals(COUNTS.astype(float))


def test_float_cells_are_shared_and_never_changed():
    cells = COUNTS.to_numpy(float).copy()
    assert od.as_table(cells).values is cells
    noncanonical = sparse.csr_array(([1.0, 2.0, 0.0], [1, 1, 0], [0, 3]), (1, 2))
    assert od.as_table(noncanonical).values.data.tolist() == [3]
    assert noncanonical.data.tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("counts.csv", "read_table"),
        ([1, 2, 3], "1 dimension"),
        ([[1, 2], [3]], "differ in length"),
        (COUNTS.iloc[:0], "0 rows"),
        (COUNTS.rename(index={"S4": "S3"}), "S3 is on rows 3 and 4"),
        (COUNTS.set_axis([1, "1", *"abcd"], axis=1), "1 is on columns 1 and 2"),
        (COUNTS.reset_index(drop=True).rename_axis("site").reset_index(), "set_index"),
        (COUNTS.assign(day=pd.Timestamp(0)), "day"),
        (np.ma.masked_equal(COUNTS.to_numpy(), 18), "row 2, column 1 is missing"),
        (COUNTS.replace(18, np.inf), "row S3, column Juncus is infinite"),
        (COUNTS * 1e200, "too large"),
        (COUNTS * 1e-200, "too small"),
        (COUNTS * 0, "Every cell"),
    ],
)
def test_invalid_tables_are_rejected(data, message):
    with pytest.raises(od.TableError, match=message):
        validate_table(data)


@for_each_format
def test_checks_and_filters_agree_on_every_storage_format(convert):
    cells = np.pad(COUNTS.to_numpy(float), ((1, 0), (0, 1)))
    table = validate_table(convert(cells))
    assert np.array_equal(table.to_frame(), COUNTS)
    assert np.array_equal(table.take(np.array([7, 0, 1])).to_frame(), COUNTS.iloc[[7, 0, 1]])
    assert table.filter(min_prevalence=7).columns.tolist() == [2, 3]
    cells[3, 1] = np.nan
    with pytest.raises(od.TableError, match="row 3, column 1"):
        validate_table(convert(cells))
    assert (
        validate_table(od.as_table(convert(cells), missing_as_zero=True)).margins[0].sum()
        == 289 - 18
    )


def test_a_validated_table_is_not_read_again(monkeypatch):
    table = validate_table(COUNTS.assign(Ghost=0))
    monkeypatch.setattr(chunks, "_compute_edges", None)
    assert validate_table(table) is table


def test_filters_are_recorded():
    table = od.as_table(COUNTS).filter(min_prevalence=0.6, min_total=50, drop_rows="S8")
    expected = COUNTS.drop("S8").loc[:, lambda t: ((t > 0).mean() >= 0.6) & (t.sum() >= 50)]
    assert table.to_frame().equals(expected.astype(float))
    assert [note.partition(": ")[2] for note in table.notes] == [
        "S8.",
        "Thymus and Sedum.",
        "Carex.",
    ]
    with pytest.raises(od.TableError, match="no column named Rosa"):
        table.filter(drop_columns=["Rosa"])
    with pytest.raises(od.TableError, match="would leave none"):
        table.filter(min_row_total=1000)


@for_each_format
@pytest.mark.parametrize("seed", range(3))
def test_components_equal_those_of_the_bipartite_graph(convert, seed, monkeypatch):
    monkeypatch.setattr(connectivity, "_SAMPLE_ROWS", 5)
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 8)
    cells = 1.0 * (np.random.default_rng(seed).random((24, 18)) < 0.07)
    graph = sparse.block_array([[None, sparse.csr_array(cells)], [sparse.csr_array(cells.T), None]])
    labels = connected_components(graph)[1]
    groups = (np.flatnonzero(labels == label) for label in set(labels))
    actual = find_connected_components(od.as_table(convert(cells)))
    assert {(*rows, *columns + 24) for rows, columns in actual} == {
        tuple(group) for group in groups if len(group) > 1
    }


def test_a_total_of_rounded_values_or_a_stale_one_is_found():
    proportions = COUNTS / 7
    for table in (
        proportions.assign(x=proportions.sum(axis=1)).round(3),
        COUNTS.assign(Sum=COUNTS.sum(axis=1) + 5),
    ):
        with pytest.raises(od.TableError, match="own totals"):
            validate_table(table)
        assert validate_table(od.as_table(table, drop_totals=True)).shape == (8, 6)
        assert validate_table(od.as_table(table, as_is=True)).shape == (8, 7)


def test_a_symmetric_table_of_counts_is_not_mistaken_for_distances():
    counts = bundled("occupational_status")
    assert validate_table(counts + counts.T).shape == (8, 8)


def test_metadata_ids_may_be_a_column_but_never_a_default_index():
    table = od.as_table(COUNTS.set_axis([str(n) for n in range(1, 9)]))
    frame = pd.DataFrame({"site": range(8, 0, -1), "x": np.arange(8) / 2})
    assert join_metadata(table, frame)[0]["x"].tolist() == frame["x"].tolist()[::-1]
    with pytest.raises(od.TableError, match="never matched by position"):
        join_metadata(table, frame[["x"]])


def test_unmatched_ids_are_reported_on_both_sides():
    metadata = pd.DataFrame({"x": range(8)}, [*COUNTS.index[1:], "S9"])
    with pytest.warns(od.OrdinateWarning, match="S1"):
        frame, notes = join_metadata(od.as_table(COUNTS), metadata)
    assert frame["x"].isna().tolist() == [True] + [False] * 7
    assert "S9" in notes[1]


@pytest.mark.parametrize("name", od.datasets.names())
def test_a_bundled_table_is_its_file(name):
    table = od.datasets.load(name)
    assert table.to_frame().equals(od.read_table(od.datasets.path(name)).to_frame())
    assert "(19" in od.datasets.credit(name)
    if table.row_metadata is not None:
        assert od.datasets.metadata(name).index.equals(table.rows)


def test_sparse_chunks_are_views_even_when_transposed():
    matrix = sparse.csr_array(np.arange(600.0).reshape(60, 10))
    parts = list(chunks.map_chunks(lambda chunk: chunk.T, matrix, rows=7))
    assert all(np.shares_memory(part.data, matrix.data) for part in parts)
    assert (matrix != sparse.hstack(parts).T).nnz == 0


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("method", [od.ca, od.pca])
def test_empty_dask_chunks_are_skipped(convert, method):
    counts = COUNTS.to_numpy(float)
    padded = dask.array.from_array(np.vstack([counts[:4], 0 * counts, counts[4:]]), (4, 4))
    filtered = padded[padded.sum(axis=1) > 0].rechunk({1: -1})
    lazy = filtered.map_blocks(convert, meta=convert(counts[:0]))
    assert np.allclose(method(lazy).row_scores, method(counts).row_scores)
    with pytest.raises(od.TableError, match="0 rows"):
        method(padded[padded.sum(axis=1) < 0])


def test_the_raw_layer_of_an_anndata_is_a_table():
    data = anndata.AnnData(COUNTS.astype(float))
    data.raw = data
    assert od.ca(data[:, :2].raw).row_scores.equals(od.ca(COUNTS).row_scores)


@pytest.mark.parametrize("name", ["min_prevalence", "min_total", "min_row_total"])
@pytest.mark.parametrize("value", ["5", None, [1], -1, np.nan])
def test_an_invalid_filter_threshold_is_named(name, value):
    with pytest.raises(od.TableError, match=f"`{name}` must be"):
        od.as_table(COUNTS).filter(**{name: value})


@pytest.mark.parametrize("name", ["drop_rows", "drop_columns"])
@pytest.mark.parametrize("value", [None, 1.5, [["S1"]], np.ones((2, 2)), COUNTS])
def test_invalid_labels_to_drop_are_rejected(name, value):
    with pytest.raises(od.TableError):
        od.as_table(COUNTS).filter(**{name: value})

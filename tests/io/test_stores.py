"""Workbooks, AnnData and Zarr."""

from zipfile import ZipFile

import anndata
import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
import zarr
from scipy import sparse
from support import clean

import ordinate as od
from ordinate.io.formats import anndata as anndata_format
from ordinate.parallel.chunks import is_dask

T = clean()


@pytest.mark.parametrize(("name", "engine"), [("T.XLSX", "openpyxl"), ("t.ods", "odf")])
def test_a_table_at_b4_is_found(tmp_path, name, engine):
    with (tmp_path / name).open("wb") as file:
        (T / 8).to_excel(file, engine=engine, startrow=3, startcol=1)
    assert od.read_table(tmp_path / name).to_frame().equals(T / 8)
    assert od.read_metadata(tmp_path / name).equals(T / 8)


def test_an_old_workbook_keeps_integer_ids_as_integers(tmp_path):
    sheet = (book := xlwt.Workbook()).add_sheet("counts")
    for i, row in enumerate([["plot", "a", "b"], [1, 2, 3], [20, 4, 0.125]]):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(tmp_path / "t.xls")
    table = od.read_table(tmp_path / "t.xls")
    assert (list(table.rows), table.values.tolist()) == (["1", "20"], [[2, 3], [4, 0.125]])


def test_the_user_chooses_between_two_sheets_of_numbers(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        T.to_excel(book, sheet_name="May")
        (2 * T).to_excel(book, sheet_name="June")
    with pytest.raises(od.TableError, match=r"May and June.*sheet="):
        od.read_table(path)
    assert od.read_table(path, sheet="June").values.sum() == 578
    assert od.read_table(path, sheet=1).values.sum() == 289


def test_a_faulty_sheet_is_not_skipped_for_another(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        T.replace(18, "many").to_excel(book, sheet_name="counts")
        pd.DataFrame({"note": ["wet", "dry"]}, ["a", "b"]).to_excel(book, sheet_name="about")
    with pytest.raises(od.TableError, match=r"S3, Juncus \(row 4\)"):
        od.read_table(path)


@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        ("C3", "#DIV/0!", "S2, Juncus.*#DIV/0!"),
        ("C3", "=1+1", "S2, Juncus"),
        ("C3", "2.100", "row 3.*thousands"),
        ("XFD99999", 1, "stray"),
    ],
)
def test_a_cell_that_is_no_count_is_named(tmp_path, cell, value, message):
    T.to_excel(path := tmp_path / "t.xlsx")
    (book := openpyxl.load_workbook(path)).active[cell] = value
    book.save(path)
    with pytest.raises(od.TableError, match=message):
        od.read_table(path)


def test_formatting_far_from_the_table_does_no_harm(tmp_path):
    T.to_excel(path := tmp_path / "t.xlsx")
    (book := openpyxl.load_workbook(path)).active["XFD99999"].number_format = "0.0"
    book.save(path)
    assert od.read_table(path).shape == (8, 6)


@pytest.mark.parametrize("value", ["", 'office:value-type="float" office:value="1"'])
def test_only_filled_cells_count_towards_the_size_of_an_open_document(tmp_path, value):
    far = (
        '<table:table-row table:number-rows-repeated="60000">'
        f'<table:table-cell table:number-columns-repeated="999"/><table:table-cell {value}/>'
        "</table:table-row></table:table>"
    )
    T.to_excel(tmp_path / "t.ods", engine="odf")
    with ZipFile(tmp_path / "t.ods") as plain, ZipFile(path := tmp_path / "far.ods", "w") as copy:
        for name in plain.namelist():
            copy.writestr(name, plain.read(name).replace(b"</table:table>", far.encode()))
    if value:
        with pytest.raises(od.TableError, match="60,009 rows and 1,000 columns"):
            od.read_table(path)
    else:
        assert od.read_table(path).shape == (8, 6)


def write_anndata(path, cells, **parts):
    obs, var = (pd.DataFrame(index=pd.Index(labels, dtype=object)) for labels in T.axes)
    data = anndata.AnnData(cells, obs, var, **parts)
    data.write_zarr(path) if path.suffix == ".zarr" else data.write_h5ad(path)
    return path


@pytest.mark.parametrize("name", ["t.h5ad", "t.zarr"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_lazy_table_is_chunked_and_gives_the_same_fit(tmp_path, monkeypatch, name, form):
    monkeypatch.setattr(anndata_format, "CHUNK_CELLS", 15)
    path = write_anndata(tmp_path / name, form(T.to_numpy("float32")))
    lazy = od.read_table(path, lazy=True)
    assert is_dask(lazy.values)
    assert lazy.values.numblocks[0] > 2
    assert lazy.to_frame().equals(od.read_table(path).to_frame())
    assert np.allclose(od.ca(lazy).row_scores, od.ca(T).row_scores)


def test_a_plain_zarr_array_is_a_table(tmp_path):
    zarr.save_array(tmp_path / "cells", T.to_numpy())
    for lazy in (False, True):
        assert np.array_equal(od.read_table(tmp_path / "cells", lazy=lazy).to_frame(), T)


def test_a_layer_can_be_read_and_csc_only_into_memory(tmp_path):
    path = write_anndata(
        tmp_path / "t.h5ad", T.to_numpy() / 2, layers={"raw": sparse.csc_matrix(T)}
    )
    assert od.read_table(path, layer="raw").values.sum() == 289
    with pytest.raises(od.TableError, match="tocsr"):
        od.read_table(path, layer="raw", lazy=True)
    with pytest.raises(od.TableError, match="among raw"):
        od.read_table(path, layer="counts")


@pytest.mark.parametrize("name", ["t.h5ad", "t.zarr"])
@pytest.mark.parametrize("lazy", [False, True])
def test_the_raw_counts_have_their_own_columns(tmp_path, name, lazy):
    data = anndata.read_h5ad(write_anndata(tmp_path / "full.h5ad", sparse.csr_matrix(T)))
    data.raw = data
    data, path = data[:, :2].copy(), tmp_path / name
    data.write_zarr(path) if path.suffix == ".zarr" else data.write_h5ad(path)
    actual = od.read_table(path, layer="raw", lazy=lazy).to_frame()
    assert list(actual.columns) == list(T.columns)
    assert np.array_equal(actual, T)


@pytest.mark.parametrize("name", ["t.h5ad", "t.zarr"])
def test_an_absent_raw_layer_is_named(tmp_path, name):
    with pytest.raises(od.TableError, match="no layer 'raw'"):
        od.read_table(write_anndata(tmp_path / name, T.to_numpy()), layer="raw")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("version", ["0.6", "0.7"])
def test_an_older_zarr_store_is_read(tmp_path, version):
    root = zarr.open_group(path := tmp_path / "old.zarr", mode="w", zarr_format=2)
    root["X"] = T.to_numpy("float32")
    for key, labels in zip(("obs", "var"), T.axes, strict=True):
        if version == "0.6":
            root[key] = np.array([(label,) for label in labels], [("index", "U10")])
        else:
            group = root.create_group(key, attributes={"_index": "index", "column-order": []})
            group["index"] = np.array(labels, "U10")
    assert od.read_table(path).to_frame().equals(anndata.read_zarr(path).to_df().astype(float))

"""`save_fit` and `load_fit`."""

import json
import zipfile
from dataclasses import replace
from io import BytesIO

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from saved_fits import DIRECTORY, DUNE, FITTERS, SITES, collect_results, make_fit
from scipy import sparse

import ordinate as od
from ordinate.methods.persistence import archive, load_fit, save_fit
from ordinate.methods.persistence.registry import STORED_TYPES
from ordinate.results.ordination import Ordination

pytestmark = pytest.mark.filterwarnings("ignore::ordinate.OrdinateWarning")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.ordinate"


def read_members(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def replace_members(path, changes):
    members = read_members(path) | changes
    with zipfile.ZipFile(path, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)


@pytest.mark.parametrize("has_table", [False, True])
@pytest.mark.parametrize("kind", FITTERS)
def test_loaded_fit_equals_the_saved_one(path, kind, has_table):
    fit = make_fit(kind)
    save_fit(fit, path, include_table=has_table)
    save_fit(load_fit(path), path, include_table=has_table)
    loaded = load_fit(path)
    assert (type(loaded), repr(loaded)) == (type(fit), repr(fit))
    actual = collect_results(kind, loaded, has_table)
    for name, expected in collect_results(kind, fit, has_table).items():
        assert_frame_equal(actual[name], expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("kind", [kind for kind in FITTERS if not kind.startswith("calibration")])
def test_file_holds_no_cells_or_metadata_by_default(path, kind):
    save_fit(make_fit(kind), path)
    members = read_members(path)
    assert b"private name" not in members.pop("fit.json")
    for array in (np.load(BytesIO(content)) for content in members.values()):
        assert array.size < 19 * 29 or np.isin(array, (0, 1)).all()  # a mask
        if array.size and array.shape[:1] == (len(SITES),):
            columns = 1.0 * array.reshape(len(SITES), -1).T
            correlations = [np.corrcoef(x, SITES["A1"])[0, 1] for x in columns if x.std() > 1e-9]
            assert np.abs(correlations).max(initial=0) < 0.9999


def test_every_ordination_has_a_stored_type_and_an_example():
    def list_subclasses(cls):
        return {cls}.union(*map(list_subclasses, cls.__subclasses__()))

    [getattr(od, name) for name in od.__all__]
    leaves = {cls for cls in list_subclasses(Ordination) if not cls.__subclasses__()}
    expected = {cls for cls in leaves if cls.__module__.startswith("ordinate.")}
    assert expected <= {stored.cls for stored in STORED_TYPES.values()}
    assert expected <= {type(make_fit(kind)) for kind in FITTERS}


@pytest.mark.parametrize("file", sorted(DIRECTORY.glob("*/*.ordinate")), ids=lambda file: file.stem)
def test_files_of_every_release_open(file):
    expected = json.loads(file.with_name("expected.json").read_text("utf-8"))[file.stem]
    actual = collect_results(file.stem, load_fit(file), file.stem.startswith("table_"))
    for name, values in expected.items():
        assert_allclose(actual[name].to_numpy(float)[:3], values, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        ("ca", lambda fit: fit.table.to_frame()),
        ("cca", lambda fit: fit.anova(permutations=9)),
        ("cca", lambda fit: fit.centroids()),
        ("layered_unidiff", lambda fit: fit.fitted()),
        ("rc", lambda fit: fit.fitted()),
        ("unimodal", lambda fit: fit.residuals()),
        ("unimodal", lambda fit: fit.row_intervals()),
        ("table_pcoa", lambda fit: fit.transform(DUNE)),
    ],
)
def test_what_needs_the_table_works_with_it_and_says_so_without(path, kind, call):
    save_fit(make_fit(kind), path, include_table=True)
    assert_frame_equal(call(load_fit(path)), call(make_fit(kind)))
    save_fit(make_fit(kind), path)
    with pytest.raises(od.TableError, match="include_table=True"):
        call(load_fit(path))


@pytest.mark.parametrize("convert", [sparse.csr_array, lambda x: da.from_array(x, (10, -1))])
def test_sparse_and_lazy_tables_are_saved(path, convert):
    table = od.as_table(DUNE)
    save_fit(od.ca(replace(table, values=convert(table.values))), path, include_table=True)
    assert_frame_equal(load_fit(path).table.to_frame(), table.to_frame())


@pytest.mark.parametrize(
    "rows",
    [
        pd.Index(range(20), name="id"),
        pd.date_range("2020-01-01", periods=20),
        pd.Index([("a", k) for k in range(20)], tupleize_cols=False),
        pd.Index([1.5, "=1+1", "é\ud800", *range(2, 19)], object),
    ],
)
def test_labels_and_metadata_keep_their_types(path, rows):
    metadata = SITES.astype({"Use": "category", "Manure": "Int64"}).assign(
        day=pd.date_range("2020-01-01", periods=20), gap=[None, "a"] * 10
    )
    table = replace(od.as_table(DUNE), rows=rows, row_metadata=metadata.set_axis(rows))
    save_fit(od.ca(table), path, include_table=True)
    actual = load_fit(path).table.row_metadata
    assert_frame_equal(actual, table.row_metadata, check_freq=False, check_dtype=False)
    assert actual["Use"].dtype == "category"


def test_other_files_are_not_replaced_and_a_failure_leaves_the_old_fit(path, monkeypatch):
    path.write_text("counts")
    with pytest.raises(od.TableError, match="is not a saved fit"):
        save_fit(make_fit("ca"), path)
    save_fit(make_fit("ca"), path, overwrite=True)
    before = path.read_bytes()
    monkeypatch.setattr(archive, "MAX_TOTAL_BYTES", 1000)
    for call in (lambda: save_fit(make_fit("pca"), path), lambda: load_fit(path)):
        with pytest.raises(od.TableError, match="is limited to"):
            call()
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def encode_array(array, old=b"", new=b""):
    np.save(buffer := BytesIO(), array)
    return buffer.getvalue().replace(old, new)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"format_version": 1', b'"format_version": 2', "Upgrade ordinate"),
        (b'"type": "axes"', b'"type": "os.getcwd"', "is damaged"),
        (b'"singular"', b'"unknown"', "is damaged"),
        (b'"number": 0', b'"number": 999', "is damaged"),
        (b'"fit": ', b'"fit": ' + b"[" * 10**5, "is damaged"),
    ],
    ids=["newer", "unknown type", "unknown field", "missing array", "deep nesting"],
)
def test_invalid_document_gets_a_clear_error(path, old, new, message):
    save_fit(make_fit("ca"), path)
    replace_members(path, {"fit.json": read_members(path)["fit.json"].replace(old, new)})
    with pytest.raises(od.TableError, match=message):
        load_fit(path)


@pytest.mark.parametrize(
    "content",
    [
        encode_array(np.array([{}])),
        encode_array(np.ones(2), b"(2,), }" + b" " * 11, b"(200000000000,), }"),
    ],
    ids=["pickled", "oversized"],
)
def test_invalid_array_gets_a_clear_error(path, content):
    save_fit(make_fit("ca"), path)
    replace_members(path, {"0.npy": content})
    with pytest.raises(od.TableError, match="is damaged"):
        load_fit(path)


def test_truncated_and_missing_files_get_a_clear_error(path):
    with pytest.raises(od.TableError, match="Cannot read"):
        load_fit(path)
    save_fit(make_fit("ca"), path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(od.TableError, match="is damaged"):
        load_fit(path)

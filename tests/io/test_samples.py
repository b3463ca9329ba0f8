"""The sample files: one table in many layouts, and with many faults."""

import gzip
import io

import numpy as np
import pytest
from scipy import sparse
from support import INPUTS, clean

import ordinate as od
from ordinate.notes import find_note

SAME = sorted(path.name for path in (INPUTS / "same").iterdir())
TRANSPOSED = {
    *("taxa_in_rows.tsv", "workbook.xlsx", "biom_export.tsv"),
    *("hdf5.biom", "json.biom", "table.qza", "mtx"),
}
NUMERIC_IDS = ["001", "01", "1", "1.0", "1.10", "1.1", "2e3", "NA"]


def assert_clean(table, name=""):
    expected = clean()
    if "mothur" in name:
        expected.columns = [f"Otu{number}" for number in range(1, 7)]
    if "numeric_ids" in name:
        expected.index = NUMERIC_IDS
    assert table.shape == (8, 6)
    assert table.values.dtype == np.float64
    assert np.array_equal(table.to_frame().loc[expected.index, expected.columns], expected)


@pytest.mark.parametrize("name", SAME)
def test_every_layout_gives_the_clean_table(name):
    table = od.read_table(INPUTS / "same" / name)
    assert_clean(table, name)
    assert (find_note(table.notes, "orientation") is not None) == (name in TRANSPOSED)


@pytest.mark.parametrize("name", sorted(set(SAME) - {"mtx"}))
def test_a_gzipped_stream_with_no_name_reads_the_same(name):
    compressed = io.BytesIO(gzip.compress((INPUTS / "same" / name).read_bytes()))
    assert_clean(od.read_table(compressed), name)


@pytest.mark.parametrize("name", SAME)
def test_transpose_overrides_the_detected_orientation(name):
    assert od.read_table(INPUTS / "same" / name, transpose=name not in TRANSPOSED).shape == (6, 8)


@pytest.mark.parametrize("name", sorted(set(SAME) - {"mtx"}))
def test_a_truncated_file_is_read_in_part_or_refused(name):
    data = (INPUTS / "same" / name).read_bytes()
    for length in np.linspace(0, len(data) * 0.8, 7).astype(int):
        try:
            total = od.read_table(io.BytesIO(data[:length])).values.sum()
        except od.TableError:
            total = 0
        assert total < 289


@pytest.mark.parametrize("name", ["hdf5.biom", "json.biom", "table.qza", "table.h5ad", "mtx"])
def test_sparse_formats_stay_sparse(name):
    assert sparse.issparse(od.read_table(INPUTS / "same" / name).values)


@pytest.mark.parametrize("name", ["biom_export.tsv", "hdf5.biom", "json.biom"])
def test_taxonomy_becomes_column_metadata(name):
    taxonomy = od.read_table(INPUTS / "same" / name).column_metadata["taxonomy"]
    assert taxonomy["Poa"] == "k__Plantae; f__Poaceae; g__Poa"


def test_blanks_read_as_zeros_are_counted_in_a_note():
    assert "13 blank cells" in repr(od.read_table(INPUTS / "same" / "semicolon_blanks.csv"))


@pytest.mark.parametrize(
    ("name", "message", "options"),
    [
        ("totals.csv", "row Total and column Total.*drop_totals=True", {"drop_totals": True}),
        ("long_repeated_pair.csv", "S1, Carex.*lines 2 and 37.*sum_repeats=", {"sum_repeats": 1}),
        ("mothur_two_labels.shared", "0.03 and 0.05.*label=", {"label": "0.03"}),
    ],
)
def test_a_refusal_names_the_option_that_gives_the_clean_table(name, message, options):
    with pytest.raises(od.TableError, match=message):
        od.read_table(INPUTS / "ask" / name)
    assert_clean(od.read_table(INPUTS / "ask" / name, **options), name)


def test_the_narrower_mothur_table_can_be_chosen():
    assert od.read_table(INPUTS / "ask" / "mothur_two_labels.shared", label="0.05").shape == (8, 5)


def test_a_missing_cell_is_zero_only_on_request():
    path = INPUTS / "ask" / "missing_value.csv"
    with pytest.raises(od.TableError, match=r"S3, Juncus.*missing_as_zero=True"):
        od.read_table(path)
    assert od.read_table(path, missing_as_zero=True).to_frame().loc["S3", "Juncus"] == 0


def test_cover_codes_are_converted_on_request_and_count_models_warn():
    path = INPUTS / "ask" / "braun_blanquet.csv"
    with pytest.raises(od.TableError, match=r"Braun-Blanquet.*codes="):
        od.read_table(path)
    table = od.read_table(path, codes="ranks")
    assert table.values.sum() == 150
    assert od.ca(table, 2).eigenvalues.tolist() == pytest.approx([0.600713, 0.151801], abs=1e-6)
    with pytest.warns(od.OrdinateWarning, match="not counts"):
        od.rc(table)
    with pytest.warns(od.OrdinateWarning, match="not counts"):
        od.unimodal(table, family="poisson")
    assert od.unimodal(table).family == "ordinal"


@pytest.mark.parametrize(
    ("name", "location"),
    [
        ("duplicate_site.csv", "S3.*lines 4 and 5"),
        ("duplicate_species.csv", "Poa.*fields 4 and 5"),
        ("negative_count.csv", "S3.*Juncus.*-3"),
        ("text_in_cell.csv", "S5, Festuca.*ca. 17"),
        ("short_row.csv", r"Line 6 \(S5\) has 6 fields, not 7"),
    ],
)
def test_a_fault_is_refused_by_its_location(name, location):
    with pytest.raises(od.TableError, match=location):
        od.ca(od.read_table(INPUTS / "refuse" / name))

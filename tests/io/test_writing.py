"""Written tables round-trip, hold no formulas, and do not replace files by default."""

import csv
import tempfile
import unicodedata
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import INPUTS, clean

import ordinate as od
from ordinate.io import write_csv

EDGE_CASE_LABELS = [
    "001",
    "1",
    "1.0",
    "NA",
    "=1+1",
    "'=a",
    "-3",
    "#1",
    "#a b",
    "a,b",
    "a;b",
    '"',
    "a b c",
]
LABELS = st.sampled_from(EDGE_CASE_LABELS) | st.text(
    st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1, max_size=6
).filter(lambda text: text == unicodedata.normalize("NFC", text).strip())
CELLS = st.integers(0, 3).map(float) | st.sampled_from([1.234, 0.5]) | st.floats(-1e30, 1e30)


@st.composite
def draw_frame(draw):
    rows, columns = (draw(st.lists(LABELS, min_size=1, max_size=7, unique=True)) for _ in "rc")
    return pd.DataFrame(
        draw(arrays(float, (len(rows), len(columns)), elements=CELLS)), rows, columns
    )


@given(draw_frame(), st.sampled_from(["t.csv", "t.tsv", "t.csv.gz"]))
@settings(max_examples=100, deadline=None, derandomize=True, database=None)
def test_a_written_table_reads_back_the_same(frame, name):
    with tempfile.TemporaryDirectory() as directory:
        od.write_table(frame, Path(directory, name))
        actual = od.read_table(Path(directory, name), as_is=True).to_frame()
    pd.testing.assert_frame_equal(actual, frame, check_names=False, check_exact=True)


@pytest.mark.parametrize("name", ["t.csv", "t.h5ad"])
def test_a_table_of_species_in_rows_is_not_transposed_by_a_round_trip(tmp_path, name):
    table = od.read_table(INPUTS / "same" / "hdf5.biom", transpose=False)
    od.write_table(table, tmp_path / name)
    assert od.read_table(tmp_path / name).to_frame().equals(table.to_frame())


def test_a_table_does_not_replace_a_file_by_default(tmp_path):
    (path := tmp_path / "t.csv").write_text("existing")
    with pytest.raises(od.TableError, match="overwrite=True"):
        od.write_table(clean(), path)
    assert path.read_text() == "existing"


def test_no_text_is_written_as_a_formula(tmp_path):
    frame = pd.DataFrame({"@a": ["+b", "-c"], "n": [-1.5, 2]}, pd.Index(["=d", "e"], name="=f"))
    write_csv(frame, path := tmp_path / "t.csv")
    cells = list(csv.reader(path.read_text().splitlines()))
    assert cells == [["'=f", "'@a", "n"], ["'=d", "'+b", "-1.5"], ["e", "'-c", "2"]]
    assert od.read_metadata(path).equals(frame)


def test_a_frame_is_written_exactly_with_blanks_for_what_is_missing(tmp_path):
    frame = pd.DataFrame(
        {
            "x": [1 / 3, float("nan")],
            "word": [None, 'a,\r"b"'],
            "mixed": [1, "b"],
            "on": [True, False],
        }
    )
    write_csv(frame, path := tmp_path / "t.csv")
    with path.open(newline="") as file:
        assert list(csv.reader(file)) == [
            ["", "x", "word", "mixed", "on"],
            ["0", repr(1 / 3), "", "1", "true"],
            ["1", "", 'a,\r"b"', "b", "false"],
        ]
    write_csv(frame, path, index=False)
    assert pd.read_csv(path).columns.equals(frame.columns)

"""Files in the layouts of real public data. Each refusal's advice is followed to the table."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from support import INPUTS, clean

import ordinate as od

pytestmark = pytest.mark.filterwarnings("error::ordinate.OrdinateWarning")

FIELD = INPUTS / "field"
B = np.array(
    [[31, 9, 2, 0], [24, 17, 4, 1], [12, 26, 11, 2], [5, 19, 23, 6], [1, 8, 27, 18], [0, 3, 12, 35]]
)
M = np.array([[40, 18, 7, 2], [21, 44, 19, 8], [9, 23, 52, 20], [3, 10, 26, 47]])
PERCENTAGES = (100 * B / B.sum(axis=1, keepdims=True)).round(2)
SITES = [f"s{number}" for number in range(1, 7)]
ARGUMENT = r"\w+=(?:True|False|'[^']*'|\[[^]]*\]|\('[^)]*\))"


def follow_advice(path):
    """Return the refusal, and the table read with the first arguments that it proposes."""
    with pytest.raises(od.TableError) as refusal:
        od.read_table(path)
    arguments = re.search(rf"{ARGUMENT}( with {ARGUMENT})*", message := str(refusal.value))[0]
    keywords = ast.parse(f"f({arguments.replace(' with ', ', ')})", mode="eval").body.keywords
    return message, od.read_table(path, **{k.arg: ast.literal_eval(k.value) for k in keywords})


def cross_tabulate(name):
    records = pd.read_csv(FIELD / name, dtype=str)
    return pd.crosstab(records["origin"], records["destination"])


@pytest.mark.parametrize(
    ("name", "expected", "variables"),
    [
        ("age_among_counts.tab", B, ["Age [ka BP]"]),
        ("ids_and_coordinates.csv", B, ["catalogue_nr", "x_utm32n", "y_utm32n"]),
        ("qiime_level.csv", B, ["Plot", "Treatment", "Season", "Replicate"]),
        ("asv_in_rows.tsv", B, []),
        ("metaphlan3.txt", PERCENTAGES, []),
        ("bracken.tsv", B, []),
        ("darwin_core.csv", B > 4, []),
    ],
)
def test_a_file_gives_its_table_and_metadata(name, expected, variables):
    table = od.read_table(FIELD / name)
    assert list(table.rows) == SITES
    assert np.array_equal(table.values, expected)
    assert list(() if table.row_metadata is None else table.row_metadata) == variables


@pytest.mark.parametrize("name", ["coded_long.csv", "long_rownames.csv"])
def test_long_tables_from_r_are_cross_tabulated(name):
    assert np.array_equal(od.read_table(FIELD / name).values, M)


def test_neotoma_has_depth_and_age_as_metadata_and_no_marker():
    table = od.read_table(FIELD / "neotoma.csv")
    assert list(table.rows) == [f"S{number}" for number in range(701, 707)]
    assert np.array_equal(table.values, B)
    assert table.row_metadata["Depth"].tolist() == [10, 30, 50, 70, 90, 110]
    assert table.row_metadata["Age"].tolist() == [40, 350, 700, 1060, 1440, 1800]


def test_absences_are_zero_when_the_columns_are_named():
    table = od.read_table(FIELD / "darwin_core.csv", long=("eventID", "scientificName"))
    assert np.array_equal(table.values, B > 4)


@pytest.mark.parametrize("encoding", [None, "cp1250"])
def test_central_european_labels_are_decoded(encoding):
    table = od.read_table(FIELD / "windows_1250.csv", encoding=encoding)
    assert list(table.rows[[0, 2, 5]]) == ["Łódź", "Gdańsk", "Częstochowa"]
    assert np.array_equal(table.values, B)


def test_persons_are_counted_by_origin_and_destination():
    message, table = follow_advice(FIELD / "coded_persons.csv")
    assert np.array_equal(table.values, cross_tabulate("coded_persons.csv"))
    assert "weights='weight'" in message


def test_survey_weights_are_summed_with_their_effective_sample_size():
    weights = pd.read_csv(path := FIELD / "survey_weights.csv")["weight"]
    for table in (follow_advice(path)[1], od.read_table(path, sum_repeats=True)):
        assert table.values.sum() == pytest.approx(weights.sum())
        assert table.sample_size == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


def test_a_layer_is_named_and_can_be_chosen():
    message, table = follow_advice(FIELD / "layers.csv")
    assert "layer in country: North and South" in message
    assert np.array_equal(table.values, M)
    columns = "origin", "destination", "Freq"
    with pytest.raises(od.TableError, match=r"differ in country.*layer='North'"):
        od.read_table(FIELD / "layers.csv", long=columns)
    assert np.array_equal(
        od.read_table(FIELD / "layers.csv", long=columns, layer="North").values, M
    )


def test_subtotals_and_the_sample_size_are_named_together():
    message, table = follow_advice(FIELD / "subtotals_and_sum.csv")
    assert "Pollen count, Trees and Herbs" in message
    assert np.array_equal(table.values, PERCENTAGES)


def test_releves_need_only_their_codes():
    _, table = follow_advice(FIELD / "releves_with_layers.csv")
    assert table.shape == (4, 5)
    assert table.to_frame()["Quercus robur [hl]"].tolist() == [2, 0, 1, 0]
    assert table.aggregate_columns("Species").to_frame()["Quercus robur"].tolist() == [10, 7, 3, 0]


def test_repeated_labels_are_summed_on_request():
    _, table = follow_advice(FIELD / "repeated_label.csv")
    assert list(table.columns) == ["Pine", "Oak", "Grass"]
    assert table.to_frame()["Oak"].tolist() == [9, 18, 28, 25, 26, 38]


@pytest.mark.parametrize(
    ("name", "total"),
    [
        ("ask/totals.csv", 289),
        ("ask/long_repeated_pair.csv", 289),
        ("ask/mothur_two_labels.shared", 289),
        ("ask/missing_value.csv", 289 - 18),
        ("ask/braun_blanquet.csv", 150),
    ],
)
def test_the_advice_on_a_sample_file_gives_the_table(name, total):
    _, table = follow_advice(INPUTS / name)
    assert (table.shape, table.values.sum()) == (clean().shape, total)


@pytest.mark.parametrize(
    ("name", "shape"), [("duplicate_site.csv", (7, 6)), ("duplicate_species.csv", (8, 5))]
)
def test_the_advice_on_repeated_labels_loses_no_count(name, shape):
    _, table = follow_advice(INPUTS / "refuse" / name)
    assert (table.shape, table.values.sum()) == (shape, 289)


def test_qiime_metadata_follow_qiime_rules():
    expected = {
        "day": [1, 7, 14, 21, 28, 35],
        "region": ["NA", "NA", "EU", "EU", "AS", "AS"],
        "ph": [4.5, np.nan, 5.9, np.nan, 7.1, np.nan],
    }
    pd.testing.assert_frame_equal(
        od.read_metadata(FIELD / "metadata_qiime.tsv"),
        pd.DataFrame(expected, pd.Index(SITES, name="sample-id")),
    )


def test_dates_are_usable_as_numbers():
    dates = od.read_metadata(FIELD / "metadata_dates.csv")
    days = (dates - pd.Timestamp("2024-01-01")) / pd.Timedelta(days=1)
    assert days["visited"].tolist() == [61, 101, 140, 182, 227, 273]
    table = pd.DataFrame(B, SITES)
    actual, expected = (od.cca(table, frame, "visited").eigenvalues for frame in (dates, days))
    assert np.allclose(actual, expected)

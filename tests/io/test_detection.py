"""What is a count, a record or a taxon, on variants of one table."""

import io

import numpy as np
import pandas as pd
import pytest
from support import INPUTS, clean

import ordinate as od
from ordinate.notes import find_note

pytestmark = pytest.mark.filterwarnings("error::ordinate.OrdinateWarning")

T = clean()
PERCENTAGES = (100 * T.div(T.sum(axis=1), axis=0)).round(1)
DEPTHS = [5, 10, 20, 25, 40, 60, 65, 90]
UNORDERED = [12, 31, 8, 19, 44, 27, 16, 35]
CONCENTRATIONS = [51200, 98400, 33100, 120500, 76300, 44900, 150200, 61800]


def parse_table(content, **options):
    text = content if isinstance(content, str) else content.to_csv()
    return od.read_table(io.StringIO(text), **options)


def assert_table_equal(table, expected):
    assert (list(table.rows), list(table.columns)) == (list(expected.index), list(expected.columns))
    assert np.array_equal(table.values, expected)


@pytest.mark.parametrize("base", [T, PERCENTAGES], ids=["counts", "percentages"])
@pytest.mark.parametrize(
    "variables",
    [
        {"Depth (cm)": DEPTHS, "calBP": np.multiply(DEPTHS, 37) - 200},
        {"pH": [4.1, 5.2, 4.8, 6.6, np.nan, 7.0, 5.5, 6.1]},
        {"Lat": 52 + np.divide(UNORDERED, 97), "Long": -3 - np.divide(UNORDERED, 89)},
        {"E_UTM": np.add(UNORDERED, 451_000), "N_UTM": np.add(UNORDERED, 5_520_000)},
        {"Fundnr": range(101, 109), "Age [ka BP]": [1.125, 2.375, *np.arange(6) + 3.001]},
    ],
    ids=lambda variables: next(iter(variables)),
)
@pytest.mark.parametrize("transpose", [False, True])
def test_certain_variables_become_metadata(base, variables, transpose):
    frame = base.assign(**variables)
    table = parse_table(frame.T.rename_axis("taxon") if transpose else frame)
    assert_table_equal(table, base)
    assert np.allclose(table.row_metadata, frame[list(variables)], equal_nan=True)


@pytest.mark.parametrize(
    "columns",
    [
        {"lfd": range(1, 9)},
        {"A": np.add(UNORDERED, 451_000), "B": np.add(UNORDERED, 5_520_000)},
        {"dug": [1987, 1987, 1991, 1991, 1991, 2003, 2003, 2004]},
        {"d13": -np.array(UNORDERED), "habitat": "wet", "soil": "peat"},
        {"Altitude": UNORDERED, "Museum no": np.add(UNORDERED, 400)},
        {"Total": T.sum(axis=1), "Konz": CONCENTRATIONS},
        {"grains/cm3": CONCENTRATIONS, "Lycopodium": 12500},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_doubtful_columns_are_named_in_one_message(columns):
    frame = T.assign(**columns)
    with pytest.raises(od.TableError, match="metadata_columns=") as refusal:
        parse_table(frame)
    assert all(repr(name) in str(refusal.value) for name in columns)
    assert_table_equal(parse_table(frame, metadata_columns=list(columns)), T)


@pytest.mark.parametrize(
    "frame",
    [PERCENTAGES.assign(SST=np.divide(UNORDERED, 3)), T.assign(Depth=DEPTHS, TP=UNORDERED)],
    ids=["outside the percentages", "behind a variable"],
)
def test_an_unknown_variable_is_found_by_its_position(frame):
    with pytest.raises(od.TableError, match=f"metadata_columns=.*'{frame.columns[-1]}'"):
        parse_table(frame)


def test_a_total_is_found_behind_a_concentration():
    frame = T.assign(counted=T.sum(axis=1), Concentration=CONCENTRATIONS)
    with pytest.raises(od.TableError, match="totals, in column counted"):
        parse_table(frame)
    assert_table_equal(parse_table(frame, drop_totals=True), T)


def test_a_column_in_another_unit_is_metadata_unless_as_is():
    frame = T.add_suffix(" [#]").assign(**{"Spores [#/g]": CONCENTRATIONS})
    assert_table_equal(parse_table(frame), frame.iloc[:, :-1])
    assert_table_equal(parse_table(frame, as_is=True), frame)


@pytest.mark.parametrize(
    "column",
    [
        {"Pinus": CONCENTRATIONS},
        {"Pinus": [1910, 2050, 1987, 2011, 1890, 2074, 1955, 2003]},
        {"Pinus": [3, 9, 40, 120, 380, 900, 2100, 4000]},
        {"Pinus": [210.5, 180, 95.5, 300.5, 41, 77.5, 160.5, 12]},
        {"Typha lat": UNORDERED},
        {"Date": [0, 0, 3, 0, 1, 7, 0, 2]},
        {"Poa annua (L.)": UNORDERED},
    ],
)
def test_a_dominant_or_oddly_named_species_is_counted(column):
    table = parse_table(frame := T.assign(**column))
    assert_table_equal(table, frame)
    assert table.notes == ()


def test_a_taxon_outside_the_pollen_sum_is_counted():
    frame = PERCENTAGES.assign(Cyperaceae=np.divide(UNORDERED, 2))
    assert_table_equal(parse_table(frame), frame)


def test_a_table_of_measurements_keeps_its_columns():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (8, 3)).round(2), T.index)
    frame.columns = ["pH", "Calcium", "Depth"]
    assert_table_equal(parse_table(frame), frame)


@pytest.mark.parametrize("transpose", [False, True])
def test_nested_subtotals_of_scattered_columns_are_all_found(transpose):
    counts = pd.DataFrame(np.random.default_rng(0).poisson(20, (15, 9)), columns=list("abcdefghi"))
    counts.index = [f"S{number}" for number in counts.index]
    frame = counts.assign(AP=counts.eval("a + d + g + h"), NAP=counts.eval("b + c + e + f"))
    frame = frame.assign(Land=frame["AP"] + frame["NAP"])
    frame = frame.T.rename_axis("taxon") if transpose else frame
    with pytest.raises(od.TableError, match="columns AP, NAP and Land"):
        parse_table(frame)
    assert_table_equal(parse_table(frame, drop_totals=True), counts)


@pytest.mark.parametrize("family", ["poisson", "bernoulli"])
@pytest.mark.parametrize("shape", [(6, 5), (12, 40), (60, 6), (30, 4)])
def test_simulated_counts_are_read_unchanged(family, shape):
    for seed in range(5):
        frame = od.simulate.coenocline(*shape, family=family, seed=seed).table.to_frame()
        assert_table_equal(parse_table(frame), frame)


@pytest.mark.parametrize(
    "labels",
    [
        [f"Zotu{number}" for number in range(6)],
        [f"d__Bacteria; p__{name}" for name in T],
        [f"Bacteria;Firmicutes;{name}" for name in T],
        ["ACGT" * 10 + "A" * number for number in range(6)],
        [f"{number + 10:x}" * 32 for number in range(6)],
        [
            "Carex nigra",
            "Juncus sp.",
            "Poa annua",
            "Festuca ovina",
            "Thymus vulgaris",
            "Sedum acre",
        ],
    ],
    ids=lambda labels: labels[0][:12],
)
def test_taxa_in_rows_are_known_by_their_labels(labels):
    expected = T.set_axis(labels, axis=1)
    assert_table_equal(parse_table(expected.T), expected)
    assert parse_table(expected).notes == ()


def test_only_an_ambiguous_orientation_is_noted():
    assert "transpose=True" in find_note(parse_table(T.T).notes, "orientation")
    places = T.set_axis(
        [f"{name} field" for name in ["North", "South", "East", "West", "Old", "New", "Far", "Top"]]
    )
    assert parse_table(places).notes == ()


def make_persons(levels):
    codes = np.random.default_rng(0).integers(len(levels), size=(80, 2))
    persons = pd.DataFrame(np.array(levels)[codes], columns=["father", "son"])
    return persons.rename(index=lambda index: index + 1).rename_axis("id")


@pytest.mark.parametrize("levels", [[1, 2, 3, 4, 5], ["upper", "middle", "lower"]])
@pytest.mark.parametrize("extra", [{}, {"age": np.arange(80) % 45 + 20, "sex": [1, 2] * 40}])
def test_a_line_for_each_person_is_not_a_wide_table(levels, extra):
    persons = make_persons(levels).assign(**extra)
    with pytest.raises(od.TableError, match=r"long=\('father', 'son'\) with sum_repeats=True"):
        parse_table(persons)


def test_ratings_on_one_scale_are_a_wide_table():
    ratings = np.random.default_rng(0).integers(1, 6, (40, 5))
    assert np.array_equal(parse_table(pd.DataFrame(ratings, columns=list("ABCDE"))).values, ratings)


def test_numbered_layers_are_not_pooled():
    index = pd.MultiIndex.from_product([range(1, 4)] * 3, names=["a", "b", "cohort"])
    text = pd.Series(np.arange(27) * 7 % 23, index, name="Freq").reset_index().to_csv()
    with pytest.raises(od.TableError, match="a by b for each layer in cohort"):
        parse_table(text, sum_repeats=True)
    assert parse_table(text, layer="2").values[0].tolist() == [7, 5, 3]


def test_the_weights_of_finds_are_amounts():
    text = "context,type,weight\nA,jar,1.5\nA,jar,2.25\nA,cup,1\nB,jar,4\nB,cup,3\n"
    assert parse_table(text, sum_repeats=True).values.tolist() == [[3.75, 1], [4, 3]]


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1250", ["Třeboň", "Šumava", "Děčín"]),
        ("cp1251", ["Москва", "Тверь"]),
        ("mac-roman", ["Münsingen", "Zürich"]),
        ("cp932", ["東京", "さっぽろ"]),
        ("cp1252", ["Århus", "Genève"]),
    ],
)
def test_legacy_encodings_are_detected_and_noted(encoding, labels):
    frame = T.rename(index=dict(zip(T.index, labels, strict=False)))
    table = od.read_table(io.BytesIO(frame.to_csv().encode(encoding)))
    assert_table_equal(table, frame)
    assert find_note(table.notes, "encoding").values["encoding"] == encoding


def test_an_ambiguous_or_wrong_encoding_is_named():
    data = T.rename(index={"S1": "Győr"}).to_csv().encode("cp1250")
    with pytest.raises(od.TableError, match="'Győr' with encoding='cp1250'"):
        od.read_table(io.BytesIO(data))
    assert od.read_table(io.BytesIO(data), encoding="cp1250").rows[0] == "Győr"
    for encoding, message in [("utf-8", "not valid.*Gy"), ("klingon", "must name")]:
        with pytest.raises(od.TableError, match=message):
            od.read_table(io.BytesIO(data), encoding=encoding)


@pytest.mark.parametrize(
    "pattern", ["%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%d %b %Y", "%Y-%m-%dT%H:%M"]
)
def test_dates_are_read_in_any_unambiguous_format(pattern):
    dates = pd.Series(pd.to_datetime(["2024-03-02", None, "2024-04-25"]), list("abc"), name="when")
    actual = od.read_metadata(io.StringIO(dates.dt.strftime(pattern).rename_axis("id").to_csv()))
    assert actual["when"].tolist() == dates.tolist()


def test_ambiguous_dates_are_not_guessed():
    with pytest.warns(od.OrdinateWarning, match="day or the month"):
        frame = od.read_metadata(io.StringIO("id,when\na,01/02/2024\nb,03/04/2024\n"))
    assert frame["when"]["a"] == "01/02/2024"


def test_a_name_that_begins_with_a_tilde_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~counts.csv").write_bytes((INPUTS / "clean.csv").read_bytes())
    assert_table_equal(od.read_table("~counts.csv"), T)

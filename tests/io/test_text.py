"""Tables and metadata in text, as people and their programs write them."""

import io
import zipfile
from compression import bz2, gzip, lzma, zstd

import numpy as np
import pandas as pd
import pytest
from support import INPUTS, clean

import ordinate as od
from ordinate.io import limits, read_scores

pytestmark = pytest.mark.filterwarnings("error::ordinate.OrdinateWarning")

T = clean()
CSV = T.to_csv(lineterminator="\n")
BLANKS = T.astype(str).replace("0", "")
LONG = T.rename_axis(columns="species").stack().rename("count").reset_index().query("count > 0")


def parse_table(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return od.read_table(io.BytesIO(data), **options)


def assert_table_equal(table, expected):
    assert table.shape == expected.shape
    assert np.array_equal(table.to_frame().loc[expected.index, expected.columns], expected)


def zip_bytes(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", data)
    return buffer.getvalue()


LAYOUTS = {
    **{f"separated by {mark!r}": T.to_csv(sep=mark) for mark in ";\t| "},
    "lined up with spaces": T.rename_axis(None).to_string(),
    "spaces after commas": CSV.replace(",", ", "),
    "all quoted": T.to_csv(quoting=1),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "no last line end": CSV.strip(),
    "a sep= line": "sep=:\n" + T.to_csv(sep=":"),
    "titles": "Meadow survey, 2020\nBy: the club\n\n" + CSV,
    "a title with semicolons below": "Survey, wet, dry\n" + T.to_csv(sep=";"),
    "comments": "# one, two\n#three\n" + CSV.replace("S4", "# checked to here\nS4"),
    "blank lines throughout": CSV.replace("\n", "\n\n"),
    "a footnote": CSV + "\nSource: notebook 3, page 2\n",
    "a padded footnote": CSV + ",,,,,,\nCounted twice,,,,,,\n",
    "starting at B4": ",,,,,,,\n" * 3 + "".join(f",{line}\n" for line in CSV.splitlines()),
    "a separator ends each row": CSV.replace("\n", ",\n").replace("Sedum,", "Sedum"),
    "a separator ends the header": CSV.replace("Sedum", "Sedum,"),
    "a row of groups above the header": ",wet,,,dry,,\n" + CSV,
    "no corner": T.rename_axis(None).to_csv(),
    "line numbers first": T.reset_index().to_csv(),
    "ids last": T.reset_index().iloc[:, ::-1].to_csv(index=False),
    "remarks": T.assign(Notes=["wet"] + [""] * 7).to_csv(),
    "blanks under a title": "Counts of plants\n" + BLANKS.to_csv(),
    "dashes for zeros": BLANKS.replace("", "-").to_csv(),
    "a two-part corner": T.T.rename_axis("Species / Site").to_csv(),
    "taxonomy and no corner": T.T.assign(Family="Poaceae").to_csv(),
    "long, with any names": LONG.set_axis(["wo", "was", "wieviel"], axis=1).to_csv(index=False),
    "long, species first": LONG[["species", "count", "site"]].to_csv(index=False, sep="\t"),
    "long, with line numbers": LONG.set_axis(["a", "b", "c"], axis=1).to_csv(),
    "long, with more columns": LONG.assign(observer="K", day=3).to_csv(index=False),
    "long, under a title": "Survey, 2020\n" + LONG.to_csv(index=False),
    "long, with a year and record ids": LONG.assign(year=2020, id=LONG.index).to_csv(index=False),
    "long, species under a vague name": LONG[["species", "site", "count"]].to_csv(
        index=False, header=["code", "plot", "n"]
    ),
    "long, under named facts": "Project,Meadows\nYear,2020\n" + LONG.to_csv(index=False),
    "common names": T.T.rename_axis("Common name").to_csv(),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "Zstandard": zstd.compress(CSV.encode()),
    "zip": zip_bytes(CSV),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_gives_the_table(name):
    assert_table_equal(parse_table(LAYOUTS[name]), T)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Münsingen", "Œil €", "ÄÖÜß", 'a, "b"; c', "two\nlines"])
def test_labels_survive_any_usual_encoding(encoding, name):
    frame = T.rename(columns={"Poa": name}, index={"S2": name})
    assert_table_equal(parse_table(frame.to_csv().encode(encoding)), frame)


def test_one_accent_at_the_end_of_a_large_windows_file_is_read():
    rows = "".join(f"{'site' * 250}{i},1,{i}\n" for i in range(11_000))
    assert parse_table(f"site,a,b\n{rows}é,1,2\n".encode("cp1252")).rows[-1] == "é"


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ("1,5;2", [1.5, 2]),
        ("1,234;0,5", [1.234, 0.5]),
        ("1,234;0.5", [1234, 0.5]),
        ("1.234;2,5", [1234, 2.5]),
        ("1.234,5;7", [1234.5, 7]),
        ("1,234,567;7", [1234567, 7]),
        ("1 234;1'234", [1234, 1234]),
        ("1,5E+03;\u22122", [1500, -2]),
        ("TRUE;FALSE", [1, 0]),
    ],
)
def test_numbers_are_read_in_the_one_way_that_suits_them_all(cells, numbers):
    assert parse_table(f"site;a;b\nS1;{cells}\nS2;3;4\n").values[0].tolist() == numbers


@pytest.mark.parametrize("mark", ",.")
def test_a_number_that_could_be_a_thousand_times_larger_is_not_guessed(mark):
    text = f"site;a;b\nS1;3;4\nS2;1{mark}234;2\n"
    with pytest.raises(od.TableError, match=r"1.234' \(line 3\).*thousands.*decimal="):
        parse_table(text)
    assert {parse_table(text, decimal=given).values[1, 0] for given in ",."} == {1.234, 1234}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("site,a,b\n", "no rows"),
        ("just some words\n", "no rows"),
        (b"\x00\x01\x81\x8d\xfe", "neither a format"),
        (gzip.compress(CSV.encode())[:-20], "truncated"),
        (CSV.replace("S3,7", "S3,7,7"), r"Line 4 \(S3\) has 8 fields"),
        (BLANKS.to_csv().replace("S8,,", "S8,"), r"Line 9 \(S8\) has 6 fields"),
        (CSV + "S9", r"Line 10 \(S9\) has 1 field"),
        (CSV.replace("S3", '"S3'), "quote.*line 4"),
        (CSV.replace("S3", ""), "blank on line 4"),
        (CSV.replace("Poa", ""), "no name for field 4"),
        (CSV.replace("18", ""), "S3, Juncus.*blank"),
        (CSV.replace("18", "inf"), "S3, Juncus.*'inf'"),
        (CSV.replace("18", "1e999"), "S3, Juncus"),
        (CSV.partition("\n")[2], "looks like data"),
        (T.T.to_csv(header=False), r"Carex\) looks like data"),
        (LONG.to_csv(index=False, header=False), r"Carex and 21\) looks like data"),
        ("code,a,b,c,d,e,f\n" + CSV, "only text on line 2"),
        ("site\ta\tb\nS1\t1.500\t0\nS2\t2.500\t3.250\n", "thousands"),
        (T.assign(habitat="wet").to_csv(), "habitat.*metadata_columns"),
        (LONG.to_csv(index=False).replace("Poa,19", "Poa,"), "S4, Poa.*missing"),
        ("site;a;b\nS1;1,5;2.5\nS2;1,5;2\n", "S1, .*decimal mark"),
    ],
)
def test_what_cannot_be_read_is_named(text, message):
    with pytest.raises(od.TableError, match=message):
        parse_table(text)


def test_a_path_that_is_not_there_is_named(tmp_path):
    with pytest.raises(od.TableError, match=r"nothing\.csv"):
        od.read_table(tmp_path / "nothing.csv")


def test_a_first_column_of_counts_is_not_taken_for_ids():
    assert np.array_equal(parse_table(T.to_csv(index=False)).values, T)
    assert np.array_equal(parse_table(T.to_csv(index=False, header=False)).values, T)
    with pytest.warns(od.OrdinateWarning, match="row_ids=False"):
        parse_table((T + np.arange(8)[:, None] * 30).iloc[::-1].to_csv(index=False))


def test_a_feature_is_a_site_but_a_feature_id_is_a_species():
    assert parse_table(T.rename_axis("feature").to_csv()).shape == (8, 6)
    assert parse_table(T.T.rename_axis("Feature ID").to_csv()).shape == (8, 6)


def test_counted_words_are_not_taken_for_the_columns_of_a_long_table():
    frame = T.rename(columns={"Poa": "species", "Carex": "count"}, index={"S1": "#q2:types"})
    assert_table_equal(parse_table(frame.to_csv()), frame)


def test_any_column_can_be_set_aside_as_metadata():
    table = parse_table(
        T.assign(acidity=np.arange(8) / 2 + 4).to_csv(), metadata_columns=["acidity"]
    )
    assert_table_equal(table, T)
    assert table.row_metadata["acidity"]["S2"] == 4.5


def test_variables_above_or_below_the_counts_are_reported():
    with pytest.warns(od.OrdinateWarning, match="lines are read as counts: Year"):
        parse_table(BLANKS.to_csv() + ",,,,,,\nYear,2020,,,,,\n")


def test_coordinates_are_reported_but_letters_of_an_alphabet_are_not():
    rows = "\nMarsh,9,2,4,1,7\nField,1,5,3,0,2\n"
    with pytest.raises(od.TableError, match=r"metadata_columns=\['X', 'Y'\]"):
        parse_table("site,X,Y,Poa,Carex,Juncus" + rows)
    assert parse_table("site,V,W,X,Y,Z" + rows).shape == (2, 5)


def test_a_first_line_that_may_be_data_is_reported():
    with pytest.warns(od.OrdinateWarning, match=r"first line \(Marsh\)"):
        parse_table("Marsh,9,2,4\nField,1,5,3\nHeath,0,1,8\n")


def test_a_year_or_a_plot_number_is_not_the_amount_of_a_long_table():
    assert_table_equal(
        parse_table(LONG[["site", "species"]].assign(year=2020).to_csv(index=False)), T > 0
    )
    records = LONG.assign(site=LONG["site"].str[1])[["species", "count", "site"]]
    table = parse_table(records.to_csv(index=False, header=["Pflanze", "Deckung", "plot"]))
    assert_table_equal(table, T.rename(index=lambda site: site[1]))


def test_long_tables_may_have_numbers_for_labels_or_no_amounts():
    numbered = LONG.assign(site=LONG["site"].str[1], species=LONG["species"].factorize()[0] + 1)
    table = parse_table(numbered.set_axis(["p", "q", "r"], axis=1).to_csv(index=False))
    assert (table.shape, table.values.sum()) == ((8, 6), 289)
    assert_table_equal(parse_table(LONG[["site", "species"]].to_csv(index=False)), T > 0)


def test_the_columns_of_a_long_table_can_be_named():
    text = LONG.set_axis(["a", "b", "c"], axis=1).assign(d=1).to_csv(index=False)
    with pytest.raises(od.TableError, match="long="):
        parse_table(text)
    assert_table_equal(parse_table(text, long=("a", "b", "c")), T)


def test_two_spellings_of_a_species_are_reported():
    with pytest.warns(od.OrdinateWarning, match="'POA' and 'Poa'"):
        parse_table(LONG.to_csv(index=False).replace("Poa", "POA", 1))


def test_marks_of_presence_can_be_given_a_value():
    assert_table_equal(parse_table(T.map(lambda n: "x" * (n > 0)).to_csv(), codes={"x": 1}), T > 0)


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zip_bytes])
def test_the_limit_on_size_counts_decompressed_bytes(compress, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(od.TableError, match="limit"):
        parse_table(compress(CSV.encode() + b"\n" * 1000))


def test_a_short_file_cannot_claim_a_huge_table():
    with pytest.raises(od.TableError, match="limit"):
        parse_table("%%MatrixMarket matrix coordinate integer general\n999999999 9 1\n1 1 1\n")


def parse_metadata(text, **options):
    return od.read_metadata(io.StringIO(text), **options)


def test_metadata_have_text_ids_and_typed_columns():
    frame = parse_metadata("id;pH;use;code\n001;5,5;hay;07\n1;NA;;08\nNA;6;hay;10\n")
    expected = {"pH": [5.5, np.nan, 6], "use": ["hay", np.nan, "hay"], "code": ["07", "08", "10"]}
    pd.testing.assert_frame_equal(
        frame, pd.DataFrame(expected, pd.Index(["001", "1", "NA"], name="id"))
    )


def test_qiime_metadata_keep_their_declared_types():
    assert od.read_metadata(INPUTS / "metadata_shuffled.tsv")["moisture"]["S5"] == 41
    frame = parse_metadata(
        "#SampleID\tplot\tx\n#a remark\n#q2:types\tcategorical\tnumeric\nA\t1\t2\n"
    )
    assert frame.to_dict("index") == {"A": {"plot": "1", "x": 2}}


@pytest.mark.parametrize("header", ["site,use,soil", ",use,soil", "use,soil"])
def test_metadata_may_be_all_text(header):
    frame = parse_metadata(f"{header}\nS1,hay,peat\nS2,hay,clay\nS3,lawn,sand\n")
    assert frame["soil"].to_dict() == {"S1": "peat", "S2": "clay", "S3": "sand"}


@pytest.mark.parametrize("header", [",pH", "pH", "#SampleID,pH", "Survey\nsite,pH", "plot,pH\n"])
def test_the_first_row_is_never_taken_for_the_header_of_one_variable(header):
    assert parse_metadata(f"{header}\nA,4\nB,5\nC,6\n")["pH"].to_dict() == {"A": 4, "B": 5, "C": 6}


@pytest.mark.parametrize("header", ["pH,use", "#tag,pH,use", "tag,pH,use\n"])
def test_a_first_row_without_numbers_is_not_taken_for_the_header(header):
    assert parse_metadata(f"{header}\nA,NA,hay\nB,5,hay\nC,6,lawn\n").index.tolist() == [
        "A",
        "B",
        "C",
    ]


def test_text_in_a_numeric_variable_is_reported():
    with pytest.warns(od.OrdinateWarning, match="N.*<0.1.*line 5"):
        parse_metadata("id,N\na,1\nb,2\nc,3\nd,<0.1\n")


def test_metadata_ids_may_be_in_any_column():
    text = "use,tag\nhay,A\nhay,B\n"
    with pytest.raises(od.TableError, match=r"hay.*lines 2 and 3.*id_column"):
        parse_metadata(text)
    assert parse_metadata(text, id_column="tag").index.tolist() == ["A", "B"]


SCORES = pd.DataFrame({"x": [0.5, -1.25], "y": [2.0, 0.75]}, pd.Index(["01", "1"], name="site"))


@pytest.mark.parametrize(
    "text",
    [
        SCORES.to_csv(sep=";", decimal=","),
        SCORES.reset_index().to_csv(),
        SCORES.to_csv(sep=" ", index_label=False),
    ],
)
def test_scores_are_read_as_other_programs_write_them(text):
    assert read_scores(io.StringIO(text)).equals(SCORES)


def test_columns_of_text_among_scores_are_left_out():
    with pytest.warns(od.OrdinateWarning, match="left out: group"):
        assert read_scores(io.StringIO(SCORES.assign(group="wet").to_csv())).equals(SCORES)


def test_the_ids_of_scores_may_come_last():
    scores = read_scores(io.StringIO("x,site\n0.5,A\n-1,B\n"))
    assert scores["x"].to_dict() == {"A": 0.5, "B": -1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("site,x,y\nA,0.5,\nB,1,2\n", r"A, y \(line 2\) is blank"),
        ("site,x,y\nA,0.5,1\nB,1,wet\n", "B, y.*'wet'"),
        ("A,0.5,1\nB,1,2\n", "looks like data"),
        ("x\n0.5\n1\n", "one column"),
    ],
)
def test_a_score_that_is_not_there_is_never_zero(text, message):
    with pytest.raises(od.TableError, match=message):
        read_scores(io.StringIO(text))


@pytest.mark.parametrize(("sign", "separator", "mark"), [("%", ",", "."), ("\xa0%", ";", ",")])
def test_percent_signs_are_read_if_every_cell_has_one(sign, separator, mark):
    cells = (T / 4).map(lambda cell: f"{cell:.2f}{sign}".replace(".", mark) if cell else "0")
    assert_table_equal(parse_table(cells.to_csv(sep=separator)), T / 4)
    cells.iloc[2, 3] = "7"
    with pytest.raises(od.TableError, match=f"{T.index[2]}, {T.columns[3]} .* has none"):
        parse_table(cells.to_csv(sep=separator))


def test_percent_signs_in_metadata():
    frame = od.read_metadata(io.BytesIO(b"site,moss,rock\nA,5%,5%\nB,0,0.1\nC,12.5%,20%\n"))
    assert frame.moss.tolist() == [5, 0, 12.5]
    assert frame.rock.tolist() == ["5%", "0.1", "20%"]


def test_a_sample_size_beside_percentages_is_a_total():
    percentages = (100 * T.div(T.sum(axis=1), axis=0)).round(1)
    content = percentages.assign(n=range(100, 500, 50)).to_csv()
    with pytest.raises(od.TableError, match="totals, in column n"):
        parse_table(content)
    assert_table_equal(parse_table(content, drop_totals=True), percentages)


def test_of_stacked_ranks_the_lowest_is_kept():
    leaves = T.T.set_axis([f"k__A|g__{n // 2}|s__{n}" for n in range(5)] + ["UNCLASSIFIED"])
    genera = leaves[:5].groupby(lambda label: label.rpartition("|")[0]).sum()
    stacked = pd.concat([genera.sum().to_frame("k__A").T, genera, leaves])
    table = parse_table(stacked.rename_axis("clade_name").to_csv(sep="\t"))
    assert_table_equal(table, leaves.T)
    assert_table_equal(parse_table(stacked.T.to_csv()), leaves.T)
    assert_table_equal(parse_table((odd := T.rename(columns={T.columns[0]: "a|b"})).to_csv()), odd)


def test_percent_signs_go_with_codes_and_in_labels():
    table = parse_table("site,a,b,c\ns1,+,5%,10%\ns2,10%,5%,+\ns3,5%,10%,0\n", codes={"+": 0.5})
    assert table.values[0].tolist() == [0.5, 5, 10]
    table = parse_table("dose,dead,ill,well\n0%,3,10,40\n5%,8,12,30\n10%,15,9,20\n")
    assert list(table.rows) == ["0%", "5%", "10%"]


def test_a_taxon_outside_the_sum_of_percentages_is_data():
    percentages = (100 * T.div(T.sum(axis=1), axis=0)).round(1).assign(Carex=np.linspace(5, 60, 8))
    assert parse_table(percentages.to_csv()).shape == percentages.shape

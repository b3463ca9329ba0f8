"""The exports of other programs, with the variations that their versions and options bring."""

import io

import numpy as np
import pandas as pd
import pytest
from support import INPUTS, clean

import ordinate as od

pytestmark = pytest.mark.filterwarnings("error::ordinate.OrdinateWarning")

T = clean()


def parse_table(text, **options):
    return od.read_table(io.StringIO(text), **options)


def test_metaphlan_4_keeps_unclassified_and_the_lowest_rank():
    table = parse_table(
        "#mpa_vJun23\nclade_name\ta\tb\nUNCLASSIFIED\t10.125\t0\nk__B\t89.875\t100\n"
        "k__B|s__X\t89.875\t100\nk__B|s__X|t__SGB1\t50.875\t30\nk__B|s__X|t__SGB2\t39\t70\n"
    )
    assert table.values.tolist() == [[10.125, 50.875, 39], [0, 30, 70]]


@pytest.mark.parametrize(
    ("text", "program"),
    [
        (
            "#mpa_v30\n#SampleID\tA\n#clade_name\tNCBI_tax_id\trelative_abundance\tadditional_species"
            "\nk__B\t2\t100.0\t\nk__B|p__F\t2|1239\t100.0\t\n",
            "merge_metaphlan_tables",
        ),
        (
            "name\ttaxonomy_id\ttaxonomy_lvl\tkraken_assigned_reads\tadded_reads\tnew_est_reads\n"
            "X\t5\tS\t10\t2\t12\nY\t7\tS\t5\t1\t6\n",
            "combine_bracken_outputs",
        ),
    ],
)
def test_the_report_of_one_sample_is_refused(text, program):
    with pytest.raises(od.TableError, match=f"one sample.*{program}"):
        parse_table(text)


def test_humann_strata_are_not_counted_beside_their_totals():
    table = parse_table(
        "# Pathway\ta_Abundance\tb_Abundance\nUNMAPPED\t40.5\t10\nUNINTEGRATED\t30\t25\n"
        "UNINTEGRATED|g__A.s__A_b\t20\t5\nP1: one, two\t20\t10\nP1: one, two|g__A.s__A_b\t15\t4\n"
        "P1: one, two|unclassified\t2\t5\nP2: three\t10\t5.125\n"
    )
    assert table.to_frame().to_dict("index") == {
        "a": {"P1: one, two": 20, "P2: three": 10},
        "b": {"P1: one, two": 10, "P2: three": 5.125},
    }
    assert table.row_metadata["UNMAPPED"].tolist() == [40.5, 10]


def test_pangaea_takes_the_columns_in_the_main_unit():
    variables = {"Event": "PS1", "Depth sed [m]": np.arange(8) / 8, "Conc [#/g]": 5000}
    frame = pd.concat([pd.DataFrame(variables, T.index), T.add_suffix(" [#] (adult)")], axis=1)
    description = (
        '/* DATA DESCRIPTION:\nCitation:\tA 5" core\n' + "\tTaxon [#], x, y\n" * 90 + "*/\n"
    )
    table = parse_table(description + frame.to_csv(sep="\t", index=False))
    assert np.array_equal(table.values, T)
    assert list(table.row_metadata) == list(variables)


def test_neotoma_keeps_elements_apart_and_reads_blanks_as_zeros():
    table = parse_table(
        "name,group,element,units,context,S1,S2,S3\nDepth,,,,,1,2,3\n"
        "Chron:A,,Age,BP,,--/5/--,--/9/--,--/--/--\nPicea,TRSH,pollen,NISP,,4,,0\n"
        "Picea,TRSH,stomate,NISP,,1,2,\nSample quantity,LABO,volume,ml,,1,1,1\n"
        "Algae,ALGA,colony,present/absent,,1,,1\n"
    )
    assert list(table.columns) == ["Picea [pollen, NISP]", "Picea [stomate, NISP]"]
    assert table.values.tolist() == [[4, 1], [0, 2], [0, 0]]
    assert np.array_equal(table.row_metadata["Age"], [5, 9, np.nan], equal_nan=True)


def test_darwin_core_uses_counts_and_ignores_other_terms():
    records = T.rename_axis(index="eventID", columns="scientificName").stack().rename("n")
    records = records.reset_index().assign(
        occurrenceID=range(48),
        genus="Poa",
        locality="Marsh",
        occurrenceStatus=lambda frame: np.where(frame["n"], "PRESENT", "ABSENT"),
        individualCount=lambda frame: frame.pop("n").replace(0, np.nan),
    )
    assert np.array_equal(parse_table(records.to_csv(sep="\t", index=False)).values, T)


SPECIES = "Quercus robur;t1;4;3;.\nQuercus robur;hl;+;.;r\nCarex acuta;hl;.;2;5\n"
HEADER_DATA = (
    "Table number;;1;2;3\nRelevé number;;101;102;107\nCountry code;;NL;NL;BE\n"
    "Date (year/month/day);;19980612;19980613;19990701\nAltitude (m);;12;40;7\n"
    "Cover total (%);;95;80;100\nGrazing;;1;2;1\n"
)


@pytest.mark.parametrize(
    "text",
    [
        HEADER_DATA + SPECIES,
        HEADER_DATA + ";;;;\n" + SPECIES,
        HEADER_DATA + "\nSpecies;Layer;;;\n" + SPECIES,
        "Table from relevés of the file: a.wct\nNumber of relevés: 3\n\n" + HEADER_DATA + SPECIES,
    ],
)
def test_turboveg_header_data_become_metadata(text):
    table = parse_table(text, codes="ranks")
    assert list(table.rows) == ["101", "102", "107"]
    assert list(table.columns) == ["Quercus robur [t1]", "Quercus robur [hl]", "Carex acuta [hl]"]
    assert table.values.tolist() == [[8, 2, 0], [7, 0, 5], [0, 1, 9]]
    assert table.row_metadata["Altitude (m)"].tolist() == [12, 40, 7]
    assert table.row_metadata["Grazing"].tolist() == [1, 2, 1]


def test_releves_in_rows_are_an_ordinary_table():
    assert np.array_equal(parse_table(T.rename_axis("Relevé number").to_csv()).values, T)


@pytest.mark.parametrize(
    ("old", "new"), [("\n    0\n", "\n   -1\n"), ("\n    0\n", "\n\n"), ("(I5,", "(1X,I4,")]
)
def test_cornell_variants_give_the_table(old, new):
    text = (INPUTS / "same" / "condensed.cep").read_text()
    assert old in text
    assert np.array_equal(parse_table(text.replace(old, new)).values, T)


@pytest.mark.parametrize("header", ["Feature ID\tTaxon\n#q2:types\tcategorical\n", ""])
def test_a_taxonomy_file_is_joined_by_id(header):
    families = dict(zip(T, "CJPPLR", strict=True))
    lines = [f"{name}\tk__Plantae; f__{families[name]}; g__{name}\n" for name in sorted(T)]
    table = parse_table(T.to_csv(), taxonomy=io.StringIO(header + "".join(lines)))
    by_family = table.aggregate_columns("family").to_frame()
    assert by_family["P"].tolist() == (T["Poa"] + T["Festuca"]).tolist()


def test_ids_that_the_taxonomy_lacks_are_reported():
    with pytest.warns(od.OrdinateWarning, match="lacks 5 columns"):
        parse_table(T.to_csv(), taxonomy=io.StringIO("id,Family\nPoa,Poaceae\n"))
    with pytest.raises(od.TableError, match="No id of the taxonomy"):
        parse_table(T.to_csv(), taxonomy=io.StringIO("id,Family\nRosa,Rosaceae\n"))


@pytest.mark.parametrize(
    ("directive", "cell", "message"),
    [
        ("#q2:types\tnumeric", "wet", "declared numeric.*'wet' on line 4"),
        ("#q2:types\tdate", "1", "must be one of"),
        ("#q2:missing\tno-missing", "", "no-missing.*line 4"),
    ],
)
def test_qiime_directives_are_enforced(directive, cell, message):
    with pytest.raises(od.TableError, match=message):
        od.read_metadata(io.StringIO(f"id\tx\n{directive}\na\t1\nb\t{cell}\n"))

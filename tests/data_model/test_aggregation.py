"""`Table.aggregate_columns`. Column j holds 2**j, so each sum identifies its terms."""

from dataclasses import replace

import dask.array
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ordinate as od

LINEAGES = [
    ["Bacteria", "Firmicutes", "Clostridia", "Clostridiales", "Lachnospiraceae", "Blautia"],
    ["Bacteria", "Firmicutes", "Clostridia", "Clostridiales", "Lachnospiraceae", ""],
    ["Bacteria", "Firmicutes", "Clostridia", "Clostridiales", "Ruminococcaceae", ""],
    ["Bacteria", "Firmicutes", "Clostridia", "Clostridiales", "Lachnospiraceae", "Blautia"],
    ["Bacteria", "Firmicutes", "Clostridia", "Clostridiales", "Lachnospiraceae", "uncultured"],
    ["Unassigned", "", "", "", "", ""],
]
GENUS_SUMS = {
    "Blautia": 1 + 8,
    "Unassigned Lachnospiraceae": 2 + 16,
    "Unassigned Ruminococcaceae": 4,
    "Unassigned": 32,
}


def make_table(metadata=None, labels="abcdef"):
    frame = pd.DataFrame([2 ** np.arange(len(labels))], ["site"], list(labels))
    metadata = None if metadata is None else pd.DataFrame(metadata).set_axis(frame.columns)
    return replace(od.as_table(frame), column_metadata=metadata)


def get_sums(table):
    return table.to_frame().iloc[0].to_dict()


def format_lineages(template, separator, prefixes="kpcofg"):
    return [
        separator.join(map(template.format, prefixes, lineage, strict=True)) for lineage in LINEAGES
    ]


@pytest.mark.parametrize(
    "table",
    [
        make_table({"taxonomy": format_lineages("{}__{}", "; ")}),
        make_table({"Taxon": format_lineages("{}__{}", ";", "dpcofg"), "Confidence": 0.9}),
        make_table({"Taxon": format_lineages("D_{}__{}", ";", range(6))}),
        make_table({"Taxonomy": format_lineages("{1}(100)", ";")}),
        make_table({"sintax": format_lineages("{}:{}", ",")}),
        make_table(
            pd.DataFrame(
                LINEAGES, columns=["Kingdom", "Phylum", "Class", "Order", "Family", "Genus"]
            )
            .replace("", None)
            .astype("category")
        ),
        make_table(
            labels=[f"{text}|s__{j}" for j, text in enumerate(format_lineages("{}__{}", "|"))]
        ),
    ],
    ids=["Greengenes", "GTDB", "SILVA", "mothur", "SINTAX", "rank columns", "labels"],
)
def test_unassigned_taxa_are_summed_under_their_parents(table):
    genera = table.aggregate_columns("genus")
    assert get_sums(genera) == GENUS_SUMS
    families = {"Lachnospiraceae": 27, "Ruminococcaceae": 4, "Unassigned": 32}
    assert get_sums(genera.aggregate_columns("Family")) == families
    assert get_sums(table.aggregate_columns("kingdom")) == {"Bacteria": 31, "Unassigned": 32}


def test_stacked_ranks_are_not_counted_twice():
    counts = {
        "k__A": [7, 9],
        "k__A|p__B": [7, 9],
        "k__A|p__B|c__C": [3, 1],
        "k__A|p__B|c__D": [4, 8],
    }
    phyla = od.as_table(pd.DataFrame(counts, ["x", "y"])).aggregate_columns("phylum")
    assert phyla.to_frame().to_dict("list") == {"B": [7, 9]}


def test_homonyms_stay_separate_and_epithets_get_their_genus():
    table = make_table(
        {
            "kingdom": ["Plantae", "Animalia", "Plantae"],
            "genus": ["Morus", "Morus", "Salix"],
            "species": ["alba", "bassanus", "alba"],
        },
        "abc",
    )
    genera = {"Plantae;Morus": 1, "Animalia;Morus": 2, "Salix": 4}
    assert get_sums(table.aggregate_columns("genus")) == genera
    species = {"Morus alba": 1, "Morus bassanus": 2, "Salix alba": 4}
    assert get_sums(table.aggregate_columns("species")) == species


@pytest.mark.parametrize(
    "by", [{"c": "x", "a": "x", "z": "y"}, pd.Series({"c": "x", "b": None, "a": "x"}), "guild"]
)
def test_a_column_with_no_group_is_kept_with_a_note(by):
    table = make_table({"guild": ["x", None, "x", None]}, "abcd").aggregate_columns(by)
    assert get_sums(table) == {"x": 5, "b": 2, "d": 8}
    assert table.notes[-1].endswith("b and d.")


@pytest.mark.parametrize("is_lazy", [False, True])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_the_storage_format_is_kept(convert, is_lazy):
    counts = np.random.default_rng(0).poisson(0.5, (9, 6)).astype(float)
    values = convert(counts)
    table = od.as_table(dask.array.from_array(values, (4, 6), asarray=False) if is_lazy else values)
    actual = table.aggregate_columns({j: j % 2 for j in range(6)})
    assert type(actual.values) is type(table.values)
    assert np.array_equal(actual.to_frame(), counts.reshape(9, 3, 2).sum(axis=1))


@pytest.mark.parametrize(
    ("by", "message"),
    [("genus", "available: guild"), (3, "got int"), ({"z": "x"}, "no group for any column")],
)
def test_an_unusable_grouping_is_rejected(by, message):
    with pytest.raises(od.TableError, match=message):
        make_table({"guild": list("xyxyxy")}).aggregate_columns(by)

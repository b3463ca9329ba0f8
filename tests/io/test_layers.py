"""Three-way tables, and records of individuals, in every format."""

import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose
from support import INPUTS

import ordinate as od

CLASSES = {1: "upper", 2: "middle", 3: "manual"}


@pytest.fixture
def records():
    rng = np.random.default_rng(0)
    codes = {name: rng.integers(1, 4, 300) for name in ("father", "son")}
    cohorts = rng.choice([1960, 1950], 300)
    return pd.DataFrame(
        {"id": range(300), "cohort": cohorts, **codes, "wt": rng.uniform(1, 5, 300)}
    )


def assert_weighted_sums(layers, records):
    assert list(layers) == ["1950", "1960"]
    for cohort, part in records.dropna().groupby("cohort"):
        table = layers[str(cohort)]
        assert_allclose(table.values, pd.crosstab(part.father, part.son, part.wt, aggfunc="sum"))
        assert table.sample_size == pytest.approx(part.wt.sum() ** 2 / (part.wt**2).sum())


def test_records_in_text_and_in_a_frame(records):
    records.loc[5, "son"] = np.nan  # the other codes are then written as 1.0
    for source in (records, io.StringIO(records.to_csv(index=False))):
        assert_weighted_sums(layers := od.read_layers(source, layer="cohort"), records)
        assert list(layers["1950"].columns) == ["1", "2", "3"]
        assert "Left out 1 record with a missing son." in layers["1950"].notes


@pytest.mark.parametrize("program", ["spss", "stata", "old stata"])
def test_value_labels_name_and_order_the_classes(records, tmp_path, program):
    path, labels = tmp_path / "survey", {"father": CLASSES, "son": CLASSES}
    if program == "spss":
        coded = records.assign(son=records.son.where(records.id != 5, 9))
        pyreadstat.write_sav(coded, path, variable_value_labels=labels, missing_ranges={"son": [9]})
        records = records.drop(5)
    else:
        version = 118 if program == "stata" else 114
        records.to_stata(path, write_index=False, value_labels=labels, version=version)
    assert_weighted_sums(layers := od.read_layers(path, "cohort"), records)
    assert list(layers["1950"].rows) == list(CLASSES.values())
    table = od.read_table(path, long=("father", "son"), weights="wt", layer="1960")
    assert_allclose(table.values, layers["1960"].values)
    assert od.read_metadata(path).loc["0", "father"] == CLASSES[records.father[0]]


def test_long_tables_and_sheets_give_the_same_layers(tmp_path):
    layers = od.read_layers(INPUTS / "field" / "layers.csv")
    assert list(layers) == ["North", "South"]
    assert layers["North"].values[0].tolist() == [40, 18, 7, 2]
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for name, table in layers.items():
            table.to_frame().to_excel(book, sheet_name=name)
    sheets = od.read_layers(path, sample_size={"South": 90})
    assert [table.sample_size for table in sheets.values()] == [None, 90]
    assert_allclose(*([table.values for table in each.values()] for each in (sheets, layers)))


def test_unweighted_records_are_counts(records):
    table = od.read_layers(records, "cohort", weights=False)["1950"]
    part = records[records.cohort == 1950]
    assert_allclose(table.values, pd.crosstab(part.father, part.son))
    assert table.sample_size is None


def test_a_stratum_with_one_cluster_is_pooled(records):
    strata = np.minimum(records.id // 10, 2)
    table = od.read_layers(records.assign(stratum=strata, psu=records.id // 10), "cohort")["1950"]
    assert sorted(np.bincount(table.records.strata)) == [2, 28]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda frame: frame.assign(wt=-frame.wt), {}, "missing or negative"),
        (lambda frame: frame.assign(wt2=frame.wt), {}, "weights='wt'"),
        (lambda frame: frame.rename(columns={"wt": "peso"}), {}, "weights='peso'"),
        (lambda frame: frame.assign(mother=frame.son[::-1].values), {}, "long="),
        (lambda frame: frame.assign(psu=1), {}, "at least 2 clusters"),
        (lambda frame: frame, {"strata": "region"}, "'region' not found"),
        (lambda frame: frame, {"sample_size": {"1970": 50}}, "names 1970"),
    ],
)
def test_ambiguous_or_invalid_records_are_refused(records, change, options, message):
    with pytest.raises(od.TableError, match=message):
        od.read_layers(change(records), "cohort", **options)

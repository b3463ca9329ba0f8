"""`ordinate inspect`, and the reading options of the command line."""

import json

import pytest
from support import INPUTS

from ordinate.cli import main

FIELD = INPUTS / "field"


@pytest.fixture
def run_inspect(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as exit_info:
            main(["inspect", *map(str, arguments)])
        assert exit_info.value.code == status
        return capsys.readouterr()

    return run


def test_the_summary_says_what_was_set_aside_and_why(run_inspect):
    text = run_inspect(FIELD / "ids_and_coordinates.csv").out
    for expected in ("6 rows by 4 columns", "as in the file", "Alpha, Beta", "like coordinates"):
        assert expected in text


def test_json_has_the_orientation_and_the_types_of_metadata(run_inspect):
    arguments = "--metadata", FIELD / "metadata_dates.csv", "--aggregate", "phylum", "--json"
    summary = json.loads(run_inspect(FIELD / "metaphlan3.txt", *arguments).out)
    assert (summary["shape"], summary["transposed"]) == ([6, 2], True)
    assert summary["first_columns"] == ["One", "Two"]
    assert summary["row_metadata"] == {"visited": "date"}


@pytest.mark.parametrize(
    ("name", "advice", "shape"),
    [
        ("coded_persons.csv", "--long origin,destination with --sum-repeats", [3, 3]),
        ("layers.csv", "--layer North", [4, 4]),
        ("subtotals_and_sum.csv", "--drop-totals", [6, 4]),
    ],
)
def test_a_refusal_names_flags_that_work(run_inspect, name, advice, shape):
    assert advice in run_inspect(FIELD / name, status=2).err
    flags = advice.replace(" with ", " ").split()
    assert json.loads(run_inspect(FIELD / name, *flags, "--json").out)["shape"] == shape

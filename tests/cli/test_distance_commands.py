"""The commands that compute, ordinate and test distances."""

import json
from math import comb

import pytest
from support import reference

import ordinate as od
from ordinate.cli import main


def get_exit_status(*arguments):
    with pytest.raises(SystemExit) as raised:
        main([*map(str, arguments)])
    return raised.value.code


def run_json(capsys, *arguments):
    assert not get_exit_status(*arguments, "--json")
    return json.loads(capsys.readouterr().out)


def test_written_distances_give_the_same_fits_as_the_table(capsys, tmp_path):
    run_json(capsys, "distances", "--example", "dune", "--out", tmp_path / "out")
    expected = reference("dune", "distances")
    for source in (["--example", "dune"], [tmp_path / "out" / "distances.csv"]):
        eigenvalues = run_json(capsys, "fit", "pcoa", *source)["eigenvalues"].values()
        assert list(eigenvalues) == pytest.approx(expected["pcoa"]["none"]["eigenvalues"][:4])
        stress = run_json(capsys, "fit", "nmds", *source)["stress"]
        assert stress == pytest.approx(expected["stress"][0], abs=5e-4)


def test_options_reach_the_distances(capsys):
    options = "--example spider --metric jaccard --rarefy 20 --rarefy-seed 3 --correction lingoes"
    actual = run_json(capsys, "fit", "pcoa", *options.split())["eigenvalues"].values()
    table = od.rarefy(od.datasets.load("spider"), 20, seed=3)
    expected = od.pcoa(table, metric="jaccard", correction="lingoes").eigenvalues
    assert list(actual) == pytest.approx(list(expected))


def test_table_options_are_refused_for_a_matrix(capsys, tmp_path):
    od.compute_distances(od.datasets.load("dune")).to_frame().to_csv(path := tmp_path / "d.csv")
    result = run_json(capsys, "fit", "pcoa", path, "--drop-row", "3")
    assert (len(result["row_scores"]), result["notes"]) == (19, ["Left out by name: 3."])
    assert get_exit_status("fit", "pcoa", path, "--min-total", "5")
    assert "--min-total applies to a table" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command", ["permanova --formula", "pairwise --variable", "permdisp --variable"]
)
def test_a_test_states_its_distances(command, capsys):
    arguments = f"{command} Use --example dune --metric jaccard --permutations 19".split()
    result = run_json(capsys, *arguments)
    assert (result["metric"], result["transform"]) == ("jaccard", None)
    assert isinstance(result["tests_notes"], list)
    assert not get_exit_status(*arguments)
    assert "from Jaccard distances, with 19 permutations" in capsys.readouterr().out


def test_enumerated_pairs_share_one_note(capsys):
    notes = run_json(capsys, "pairwise", "--example", "dune", "--variable", "Management")[
        "tests_notes"
    ]
    (note,) = (note for note in notes if "distinct permutations" in note)
    assert (
        f"6 pairs. The smallest possible p-value is {1 / comb(3 + 5, 3):.3g} for BF vs HF" in note
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--transform clr", "--metric aitchison"),
        ("--rarefy 1000", "--rarefy 1000 exceeds every row"),
    ],
)
def test_refusals_name_the_flag(options, expected, capsys):
    assert get_exit_status("fit", "pcoa", "--example", "dune", *options.split()) == 2
    assert expected in capsys.readouterr().err


def test_saving_says_when_predict_needs_the_table(capsys, tmp_path):
    arguments = ["fit", "pcoa", "--example", "dune", "--save", path := tmp_path / "fit.ordinate"]
    assert not get_exit_status(*arguments)
    assert "--include-table" in capsys.readouterr().err
    assert not get_exit_status(*arguments, "--include-table")
    assert "--include-table" not in capsys.readouterr().err
    assert len(run_json(capsys, "predict", path, "--example", "dune")["row_scores"]) == 20

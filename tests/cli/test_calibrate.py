"""The commands `calibrate` and `predict`, and the option --save."""

import json

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import bundled

import ordinate as od
from ordinate.cli import main


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    bundled("dune").to_csv("counts.csv")
    bundled("dune_env").to_csv("sites.csv")

    def run(line):
        with pytest.raises(SystemExit) as exit_info:
            main(line.split())
        return exit_info.value.code, capsys.readouterr()

    return run


def test_saved_calibration_predicts_as_the_library_does(run_command):
    line = "calibrate counts.csv --metadata sites.csv --variable A1 --method wapls --error 0.1"
    assert run_command(f"{line} --out results --save results/fit.ordinate")[0] == 0
    code, streams = run_command("predict results/fit.ordinate counts.csv --json")
    expected = od.calibrate(bundled("dune"), bundled("dune_env"), "A1", "wapls").estimates
    assert code == 0
    for actual in (
        pd.read_csv("results/estimates.csv"),
        pd.DataFrame(json.loads(streams.out)["estimates"]),
    ):
        assert_allclose(actual[["estimate", "upper"]], expected[["estimate", "upper"]])


def test_saved_ordination_scores_its_own_rows(run_command):
    line = "fit cca counts.csv --metadata sites.csv --formula A1+Condition(Use) --json"
    expected = json.loads(run_command(f"{line} --save fit")[1].out)["row_scores"]
    actual = json.loads(run_command("predict fit counts.csv --metadata sites.csv --json")[1].out)
    assert actual["row_scores"] == [pytest.approx(row) for row in expected]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit ca counts.csv --save counts.csv", "is not a saved fit"),
        ("predict counts.csv counts.csv", "is damaged, or is not a fit"),
        ("calibrate counts.csv --metadata sites.csv --variable pH", "--variable must name"),
    ],
)
def test_errors_are_reported_and_inputs_are_kept(run_command, line, message):
    code, streams = run_command(line)
    assert code != 0
    assert message in streams.err
    assert pd.read_csv("counts.csv", index_col=0).shape == (20, 30)

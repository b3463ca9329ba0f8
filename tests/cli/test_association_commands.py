"""The commands for cross-classifications give what the library gives."""

import json

import pytest
from support import INPUTS

import ordinate as od
from ordinate.cli import main


@pytest.fixture
def run_json(capsys):
    def run_command(command):
        with pytest.raises(SystemExit, match="0"):
            main([*command.split(), "--json"])
        return json.loads(capsys.readouterr().out)

    return run_command


def test_layered_fits(run_json):
    fit, result = od.unidiff(od.datasets.load_layers()), run_json("fit unidiff --example erikson")
    assert result["layer_coefficients"] == pytest.approx(fit.layer_coefficients.to_dict())
    expected = fit.standard_errors().association.to_dict()
    assert result["association_standard_errors"] == pytest.approx(expected)
    result = run_json("fit rc --example erikson --layer-effect heterogeneous")
    assert [row["layer"] for row in result["row_scores"][::9]] == ["EW", "F", "S"]
    result = run_json("fit loglinear --example erikson --layer S --model symmetry")
    assert result["df_residual"] == 36


def test_errors_and_ellipses_of_rc(run_json):
    result = run_json("fit rc --example caith --n-axes 2 --standard-errors asymptotic --ellipses")
    expected = od.rc(od.datasets.load("caith"), 2).standard_errors().association.to_dict()
    assert result["association_standard_errors"] == pytest.approx(expected)
    assert [row["x"] for row in result["row_ellipses"]] == [
        row["axis1"] for row in result["row_scores"]
    ]


def test_comparisons(run_json, monkeypatch):
    monkeypatch.chdir(INPUTS / "field")
    assert (
        run_json("association survey_weights.csv --weight-column weight")["models"][0]["p_value"]
        > 0.5
    )
    models = run_json("association layers.csv --layers country")["models"]
    assert [model["df_residual"] for model in models[:3]] == [18, 9, 8]
    assert (
        len(run_json("association --example caith --links log,linear --n-axes 1")["deviances"]) == 2
    )

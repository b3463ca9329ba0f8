import json

import pytest

from ordinate.cli import main


def run_command(*arguments, status=0):
    with pytest.raises(SystemExit) as raised:
        main([*map(str, arguments)])
    assert (raised.value.code or 0) == status


@pytest.mark.parametrize("method", ["ca", "pcoa"])
def test_diagnose_judges_the_axes_of_the_fit(capsys, method):
    run_command("fit", method, "--example", "dune", "--diagnose", "--json")
    assert json.loads(capsys.readouterr().out)["diagnosis_n_gradients"] >= 1


@pytest.mark.parametrize("flags", [["--diagnose"], ["--scaling", "sites"]])
def test_flags_that_need_the_table_are_refused_for_distances(capsys, tmp_path, flags):
    run_command("distances", "--example", "dune", "--out", tmp_path / "out")
    run_command("fit", "pcoa", tmp_path / "out" / "distances.csv", *flags, status=2)
    assert f"{flags[0]} needs" in capsys.readouterr().err

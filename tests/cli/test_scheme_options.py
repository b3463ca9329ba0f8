"""The options of permutation tests."""

import json

import numpy as np
import pandas as pd
import pytest

import ordinate as od
from ordinate.cli import main


def run_rda_test(capsys, formula, *options):
    command = ["fit", "rda", "--example", "dune", "--test", "model", "--json", "--formula"]
    with pytest.raises(SystemExit):
        main([*command, formula, *options])
    return capsys.readouterr()


def test_a_permutation_file_holds_row_ids(capsys, tmp_path):
    dune, path = od.datasets.load("dune"), tmp_path / "permutations.csv"
    indices = np.random.default_rng(0).permuted(np.tile(range(20), (49, 1)), axis=1)
    pd.DataFrame(dune.rows.to_numpy()[indices], columns=dune.rows).to_csv(path, index=False)
    printed = json.loads(run_rda_test(capsys, "Use", "--permutation-file", str(path)).out)
    expected = od.rda(dune, None, "Use").anova(permutations=indices)["p_value"].iloc[0]
    assert printed["tests"][0]["p_value"] == expected


def test_an_untestable_term_names_the_flag_that_can_test_it(capsys):
    assert "--groups Use" in run_rda_test(capsys, "Use", "--blocks", "Use").err
    assert "--blocks Use" in run_rda_test(capsys, "A1", "--groups", "Use").err


@pytest.mark.parametrize(("options", "status"), [([], 0), (["--envfit"], 2)])
def test_only_a_requested_envfit_fails_if_nothing_is_testable(tmp_path, options, status):
    od.datasets.metadata("dune").to_csv(path := tmp_path / "sites.csv")
    with pytest.raises(SystemExit) as exit_info:
        main(
            ["fit", "ca", "--example", "dune", "--metadata", str(path), "--groups", "Use", *options]
        )
    assert exit_info.value.code == status

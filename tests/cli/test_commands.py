"""The command line, run as a user would."""

import inspect
import io
import json
import os
import re
import signal
import subprocess
import sys
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from support import INPUTS, clean

import ordinate as od
from ordinate import reproduce
from ordinate.cli import main
from ordinate.cli.console import console
from ordinate.cli.options import expand_option_groups
from ordinate.cli.registry import COMMANDS, FIT_METHODS

CLEAN, METADATA = INPUTS / "clean.csv", INPUTS / "metadata_shuffled.tsv"
COMMAND = [sys.executable, "-m", "ordinate"]


@pytest.fixture
def run_cli(capsys, tmp_path, monkeypatch):
    """Run a command in a temporary directory, check its exit status, and return its output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ordinate.cli.console.PROGRESS_DELAY_SECONDS", np.inf)

    def run_command(*arguments, status=0):
        with pytest.raises(SystemExit) as exit_info:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert exit_info.value.code == status, printed.err
        return printed

    return run_command


def make_frame(records):
    return pd.DataFrame(records).set_index("id")


def test_help_has_examples_and_loads_no_numerics():
    code = "import sys, atexit; atexit.register(lambda: print('numpy' in sys.modules))\n"
    code += "from ordinate.cli import main; main(['analyze', '--help'])"
    text = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "ordinate analyze --example munsingen" in text
    assert text.endswith("False\n")


@pytest.mark.parametrize("command", [[], ["fit"], ["fit", "unimodal"], ["procrustes"]])
def test_help_truncates_nothing_and_gives_flags_no_value(run_cli, command):
    text = run_cli(*command, "--help").out
    assert "Example" in text
    assert not re.search(r"<bool>|\u2026|\w\.\.\.$", text, re.MULTILINE)


def test_progress_is_logged_only_after_the_delay(monkeypatch, capsys):
    monkeypatch.setattr("ordinate.cli.console.monotonic", lambda: now)
    now = 0
    with console.open_session():
        for now in (1, 3, 6, 7, 12):
            console.progress(f"at {now}")
    assert capsys.readouterr().err == "at 6\nat 12\n"


def test_version(run_cli):
    assert run_cli("--version").out == f"ordinate {od.__version__}\n"


@pytest.mark.parametrize(
    ("command", "function"),
    [
        *((name, getattr(od, name)) for name in FIT_METHODS),
        ("envfit", od.envfit),
        ("procrustes", od.procrustes),
        ("simulate", od.simulate.bivariate),
        ("reproduce", reproduce.reproduce),
        ("ca", od.read_table),
    ],
)
def test_defaults_are_those_of_python(command, function):
    callback = expand_option_groups(resolve_name((COMMANDS | FIT_METHODS)[command]))
    actual, expected = (inspect.signature(each).parameters for each in (callback, function))
    for name in (actual.keys() & expected.keys()) - {"metadata", "row_effects", "distribution"}:
        # Without --max-rows, the command passes no max_rows, so the function's default applies.
        default = None if name == "max_rows" else expected[name].default
        assert actual[name].default == default, name


def test_max_rows_replaces_the_limit_of_the_method(run_cli):
    assert "--max-rows" in run_cli("fit", "nmds", CLEAN, "--max-rows", 7, status=2).err
    run_cli("fit", "nmds", CLEAN, "--max-rows", 8)


def test_analyze_prints_the_verdict_and_writes_the_directory(run_cli, tmp_path):
    od.write_table(od.pca(clean()).row_scores, tmp_path / "pca.csv")
    arguments = ["--metadata", METADATA, "--scores", "pca.csv", "--out", "out", "--json"]
    verdict = json.loads(run_cli("analyze", CLEAN, *arguments).out)
    assert verdict["n_gradients"] == 1
    assert verdict["associations"][0]["variable"] == "moisture"
    assert [axis["verdict"] for axis in verdict["external_axes"][:2]] == ["gradient", "artefact"]
    assert {"report.html", "analysis.json", "external_axes.csv"} < set(os.listdir("out"))
    assert np.allclose(od.read_table("out/gradients.csv").values, od.analyze(clean()).gradients)

    before = (tmp_path / "out" / "sorted_table.csv").read_bytes()
    with pytest.raises(od.TableError, match=r"overwrite sorted_table\.csv"):
        od.write_report(od.analyze(od.read_table("out/sorted_table.csv")), "out")
    run_cli("fit", "ca", "out/sorted_table.csv", "--out", "out")
    assert (tmp_path / "out" / "sorted_table.csv").read_bytes() == before
    run_cli("envfit", "out/gradients.csv", "--metadata", METADATA, "--out", "out", status=2)
    assert {"report.html", "gradients.csv", "fit.json"} < set(os.listdir("out"))


def test_commands_share_a_directory_without_deleting_files(run_cli, tmp_path):
    def read_files():
        return {file: file.read_bytes() for file in tmp_path.glob("out/**/[!.]*.*")}

    run_cli("simulate", "--n-rows", 12, "--n-columns", 6, "--out", "out")
    expected = read_files()
    od.write_report(od.analyze(pd.read_csv("out/table.csv", index_col=0)), "out")
    assert expected.items() < (expected := read_files()).items()
    run_cli("envfit", "out/gradients.csv", "--metadata", "out/true_positions.csv", "--out", "out")
    assert expected.items() < read_files().items()


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdin")
def test_an_input_is_protected_by_path_and_on_standard_input(run_cli, tmp_path):
    run_cli("fit", "ca", CLEAN, "--out", "out")
    expected = (path := tmp_path / "out" / "row_scores.csv").read_bytes()
    assert "overwrite row_scores" in run_cli("fit", "pca", path, "--out", "out", status=2).err
    with path.open() as stdin:
        command = [*COMMAND, "fit", "pca", "-", "--out", "out"]
        process = subprocess.run(command, stdin=stdin, capture_output=True, text=True)
    assert "overwrite row_scores" in process.stderr
    assert path.read_bytes() == expected


@pytest.mark.parametrize(
    ("arguments", "call"),
    [
        ("pca --scale --transform sqrt", lambda t: od.pca(t, scale=True, transform="sqrt")),
        ("ca --n-axes 2 --supplementary-row 17", lambda t: od.ca(t, 2, supplementary_rows="17")),
        ("dca --downweight", lambda t: od.dca(t, downweight=True)),
        ("cca --formula A1+Use", lambda t: od.cca(t, None, "A1+Use")),
        ("rda --formula A1 --scale", lambda t: od.rda(t, None, "A1", scale=True)),
        ("rc --penalty 1 --weights uniform", lambda t: od.rc(t, penalty=1, weights="uniform")),
        (
            "unimodal --family binomial --trials 9 --no-row-effects",
            lambda t: od.unimodal(t, family="binomial", trials=9, row_effects=False),
        ),
        ("ca --min-prevalence 3", lambda t: od.ca(t.filter(min_prevalence=3))),
        ("ca --transpose", lambda t: od.ca(t.transpose())),
    ],
)
def test_fit_gives_what_python_gives(run_cli, arguments, call):
    printed = run_cli("fit", *arguments.split(), "--example", "dune", "--json", "--out", "out")
    expected = call(od.datasets.load("dune")).row_scores
    assert np.allclose(make_frame(json.loads(printed.out)["row_scores"]), expected)
    assert np.allclose(od.read_metadata("out/row_scores.csv"), expected)


def test_the_scaling_that_is_stated_is_the_one_written(run_cli):
    assert (
        "in standard scaling"
        in run_cli("fit", "ca", CLEAN, "--scaling", "standard", "--out", "o").out
    )
    assert abs(od.read_metadata("o/row_scores.csv").iloc[0, 0]) == pytest.approx(1.359354)


def test_a_fit_with_no_axis_still_lists_its_rows(run_cli):
    fitted = json.loads(run_cli("fit", "rc", CLEAN, "--n-axes", 0, "--json", "--out", "out").out)
    assert fitted["row_scores"] == [{"id": site} for site in clean().index]


def test_permutation_tests(run_cli):
    arguments = "fit cca --example dune --formula A1+Use --test term --permutations 99 --json"
    expected = od.cca(od.datasets.load("dune"), None, "A1+Use").anova("term", 99)
    tests = make_frame(json.loads(run_cli(*arguments.split()).out)["tests"])
    assert np.allclose(tests, expected, equal_nan=True)


def test_scores_are_related_to_metadata_and_to_each_other(run_cli):
    assert "moisture" in run_cli("fit", "ca", CLEAN, "--metadata", METADATA, "--out", "ca").out
    scores, arguments = "ca/row_scores.csv", ["--metadata", METADATA, "--json"]
    fitted = json.loads(run_cli("envfit", scores, "--n-axes", 1, *arguments).out)
    assert fitted["vectors"][0]["r2"] ** 0.5 == pytest.approx(0.996, abs=1e-3)
    rotation = json.loads(run_cli("procrustes", scores, scores, "--json").out)
    assert rotation["correlation"] == pytest.approx(1)
    moisture = od.read_metadata(METADATA)["moisture"][clean().index]
    averages = make_frame(json.loads(run_cli("averages", CLEAN, *arguments).out)["averages"])
    assert np.allclose(averages["moisture"], moisture @ clean() / clean().sum())


def test_a_simulated_table_can_be_piped_into_a_fit(run_cli, monkeypatch):
    text = run_cli("simulate", "--distribution", "normal", "--parameter", "rho=0.7").out
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    first = json.loads(run_cli("fit", "ca", "-", "--json").out)["eigenvalues"]["axis1"]
    assert 0.45 < first < 0.49  # rho squared, less a little for the classes


def test_simulate_writes_the_table_with_its_truth(run_cli):
    run_cli("simulate", "--out", "out")
    truth = od.simulate.coenocline()
    assert np.array_equal(od.read_table("out/table.csv").values, truth.table.values)
    assert np.allclose(od.read_metadata("out/true_positions.csv"), truth.positions)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["analyze", INPUTS / "refuse" / "text_in_cell.csv", "--out", "out"], "S5, Festuca"),
        (["analyze", INPUTS / "refuse" / "negative_count.csv", "--out", "out"], "negative"),
        (["analyze", INPUTS / "ask" / "totals.csv"], "--drop-totals"),
        (["analyze", "nothing.csv"], "nothing.csv"),
        (["analyze", "--json"], "--example"),
        (["analyze", "--example", "moon"], "munsingen"),
        (["fit", "ca", CLEAN, "--n-axes", 0], "--n-axes must be an integer >= 1; got 0"),
        (["fit", "ca", CLEAN, "--scaling", "2"], "principal"),
        (["fit", "ca", CLEAN, "--block", 2], "1 block"),
        (["fit", "rc", CLEAN, "--link", "loud"], "link"),
        (["fit", "cca", CLEAN, "--formula", "pH"], "--metadata"),
        (["fit", "unimodal", CLEAN, "--metadata", METADATA, "--offset", "area"], "area"),
        (["simulate", "--optima", "wide"], "--optima"),
        (["simulate", "--distribution", "normal", "--parameter", "seed=1"], "seed"),
        (["simulate", "--parameter", "rho=0.5"], "--distribution"),
        (["simulate", "--out", "t.xlsx"], ".csv"),
        (["analyze", ""], "FILE"),
        (["reproduce", "--draws", 0], "draws"),
    ],
)
def test_bad_input_gives_one_line_and_writes_nothing(run_cli, arguments, message):
    printed = run_cli(*arguments, status=2)
    assert message in printed.err
    assert (printed.err.count("\n"), printed.out, os.listdir()) == (1, "", [])


def test_a_warning_shows_once_and_a_block_can_be_chosen(run_cli, tmp_path):
    (tmp_path / "t.csv").write_text("id,a,b,c,d\nA,5,2,,\nB,1,6,,\nC,,,4,1\nD,,,2,7\nE,,,1,1\n")
    printed = run_cli("fit", "ca", "t.csv")
    assert (printed.out + printed.err).count("Note: The table is disconnected") == 1
    assert "--block N" in printed.out
    assert run_cli("fit", "ca", "t.csv", "--json").err.count("--block N") == 1
    scores = json.loads(run_cli("fit", "ca", "t.csv", "--block", 2, "--json").out)["row_scores"]
    assert [row["id"] for row in scores] == ["A", "B"]


def test_labels_stay_text_in_the_terminal(run_cli, tmp_path):
    od.write_table(clean().assign(**{"[/bold]\x1b[2J": 0}), tmp_path / "t.csv")
    assert r"[/bold]\x1b[2J" in run_cli("fit", "ca", "t.csv").out


def test_a_fit_can_run_on_a_cluster(run_cli, tmp_path):
    from distributed import LocalCluster

    od.write_table(clean(), tmp_path / "t.h5ad")
    settings = {"processes": False, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=1, protocol="tcp://", **settings) as cluster:
        printed = run_cli("fit", "ca", "t.h5ad", "--scheduler", cluster.scheduler_address, "--json")
        assert cluster.scheduler.n_tasks
    assert json.loads(printed.out)["eigenvalues"]["axis1"] == pytest.approx(0.724609, abs=1e-6)


@pytest.mark.skipif(os.name != "posix", reason="needs pipes and signals")
@pytest.mark.parametrize("cause", ["closed pipe", "Ctrl-C"])
def test_early_termination_prints_no_error(cause):
    with subprocess.Popen(
        [*COMMAND, "simulate", "--n-rows", "9000"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.read(100_000)
        if cause == "Ctrl-C":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert not process.stderr.read().strip()
    assert process.returncode == (130 if cause == "Ctrl-C" else 1)


@pytest.mark.parametrize("method", ["rc", "unimodal"])
def test_a_mask_file_is_matched_by_label_and_may_be_mostly_blank(run_cli, method):
    mask = clean() < 0
    mask.iloc[1, 2] = mask.iloc[4, 0] = True
    mask.astype(int).replace(0, "").iloc[::-1].to_csv("mask.csv")
    dropped = clean().index[-1]
    printed = run_cli("fit", method, CLEAN, "--mask", "mask.csv", "--drop-row", dropped, "--json")
    expected = getattr(od, method)(clean()[:-1], mask=mask[:-1].to_numpy())
    assert json.loads(printed.out)["deviance"] == pytest.approx(expected.deviance)
    assert expected.deviance != pytest.approx(getattr(od, method)(clean()[:-1]).deviance)

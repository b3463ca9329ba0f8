"""Every kind of result has a report, whose code repeats it."""

import html
import re
import shlex

import numpy as np
import pandas as pd
import pytest

import ordinate as od
from ordinate.cli import main
from ordinate.methods.references import REFERENCES, find_references
from ordinate.report import page

DUNE = od.datasets.load("dune").to_frame()
MEADOWS = od.datasets.metadata("dune").assign(
    Moisture=lambda frame: frame["Moisture"].astype("category"),
    Owner=[f"confidential {number}" for number in range(20)],
)
MOBILITY = od.datasets.load("occupational_status")
TEST = {"permutations": 19, "seed": 3}

# How to compute each result, the attribute to compare, and a phrase of its methods paragraph.
CASES = {
    "pca": (lambda: od.pca(DUNE, 2, True, "hellinger"), "row_scores", "Hellinger-transformed"),
    "ca": (
        lambda: od.ca(DUNE, supplementary_rows=["3"]).aligned(-MEADOWS["A1"]),
        "row_scores",
        "Values were not transformed. Supplementary sites",
    ),
    "dca": (lambda: od.dca(DUNE, True, transform="sqrt"), "row_scores", "Rare species were down"),
    "anova": (
        lambda: od.cca(DUNE, MEADOWS, "log(A1) + Moisture").anova("term", blocks="Use", **TEST),
        None,
        "19 permutations within levels of Use",
    ),
    "dbrda": (lambda: od.dbrda(DUNE, MEADOWS, "A1", metric="jaccard"), "row_scores", "Jaccard"),
    "rc": (lambda: od.rc(MOBILITY, diagonal=True), "row_scores", "Each diagonal cell"),
    "unidiff": (lambda: od.unidiff(od.datasets.load_layers("erikson")), "interaction", "Xie 1992"),
    "loglinear": (lambda: od.loglinear(MOBILITY, "quasi_symmetry"), "interaction", "8 by 8"),
    "association_table": (lambda: od.association_table(MOBILITY, 1), None, "Goodman 1986"),
    "unimodal": (
        lambda: od.unimodal(DUNE, 1, "poisson", row_effects=False, mask=DUNE == 9),
        "row_scores",
        "Masked cells",
    ),
    "test_columns": (
        lambda: od.unimodal(
            DUNE, 1, "poisson", metadata=MEADOWS, covariates="A1", predictors="Manure"
        ).test_columns("A1"),
        None,
        "linear function of Manure",
    ),
    "pcoa": (
        lambda: od.pcoa(od.as_distances(od.compute_distances(DUNE).to_frame())),
        "row_scores",
        "computed beforehand",
    ),
    "nmds": (
        lambda: od.nmds(od.compute_distances(DUNE, transform="sqrt"), starts=2),
        "row_scores",
        "square-root transformed. We computed Bray-Curtis",
    ),
    "envfit": (lambda: od.envfit(od.ca(DUNE), MEADOWS, ["A1", "Use"], **TEST), "vectors", "Hill"),
    "procrustes": (
        lambda: od.procrustes(od.ca(DUNE), od.pca(DUNE).row_scores, n_axes=2, **TEST),
        "rotated",
        "Procrustes",
    ),
    "ellipses": (lambda: od.confidence_ellipses(od.ca(MOBILITY), replicates=20), "rows", "boot"),
    "analysis": (
        lambda: od.analyze(DUNE, MEADOWS, covariates="Use", align="Manure"),
        "gradients",
        "The effects of Use were removed",
    ),
    "diagnosis": (lambda: od.diagnose(MOBILITY, od.ca(MOBILITY)), "axes", "Baccini"),
    "averages": (lambda: od.weighted_averages(DUNE, MEADOWS[["A1"]]), None, "averaged"),
    "permanova": (lambda: od.permanova(DUNE, MEADOWS, "Use + A1", **TEST), None, "Anderson 2001"),
    "pairwise": (lambda: od.pairwise_permanova(DUNE, MEADOWS, "Use", **TEST), None, "Holm"),
    "permdisp": (lambda: od.permdisp(DUNE, MEADOWS, "Use", **TEST), None, "Anderson 2006"),
    "partition": (
        lambda: od.partition_variation(DUNE, MEADOWS, {"soil": "A1", "farm": "Use"}, **TEST),
        "fractions",
        "Borcard",
    ),
    "selection": (lambda: od.select_terms(DUNE, MEADOWS, "A1 + Manure"), "steps", "Blanchet"),
    "predict": (lambda: od.calibrate(DUNE, MEADOWS, "A1", "wa").predict(DUNE[:3]), None, "95%"),
    "calibration": (lambda: od.calibrate(DUNE, MEADOWS, "A1", "wa"), "estimates", "Birks"),
}


@pytest.fixture(autouse=True)
def skip_rendering(monkeypatch):
    """Figures are built but not rendered, which other tests cover."""
    monkeypatch.setattr(page, "render_svg", lambda figure, name: "<svg></svg>")


def extract_part(report, pattern):
    return html.unescape(re.search(pattern, report.read_text("utf-8"), re.DOTALL)[1])


def extract_code(report):
    return extract_part(report, "<pre><code>(.*?)</code>")


def extract_disclosure(report):
    return re.findall("<bdi>(.*?)</bdi>", extract_part(report, 'id="disclosure">(.*?)</p>'))


def run_command(arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(arguments)
    assert exit_info.value.code == 0


@pytest.mark.parametrize("name", CASES)
def test_the_code_repeats_the_result_and_unused_metadata_stay_out(name, tmp_path, monkeypatch):
    compute, attribute, phrase = CASES[name]
    report = od.write_report(expected := compute(), tmp_path)
    methods = extract_part(report, "<h2>Methods</h2>\n<p>(.*?)</p>")
    assert phrase in methods
    citations = {*re.findall(r"[(;] ?([^(;]+ (?:\d{4}|n\.d\.))(?=[;)])", methods)}
    assert {REFERENCES[key] for key in citations} == {*find_references(methods)}
    files = (path for path in tmp_path.rglob("*") if path.is_file())
    assert not any(b"confidential" in path.read_bytes() for path in files)

    monkeypatch.chdir(tmp_path)
    exec(extract_code(report), {"print": (printed := []).append})
    actual, expected = (getattr(x, attribute) if attribute else x for x in (printed[0], expected))
    pd.testing.assert_frame_equal(actual, expected, check_names=False, check_like=True, atol=1e-4)


@pytest.mark.parametrize(
    ("requested", "expected"),
    [((), ["A1"]), ("Use", ["A1", "Use"]), ("all", [*MEADOWS])],
)
def test_the_page_embeds_and_lists_only_the_requested_metadata(requested, expected, tmp_path):
    report = od.write_report(od.cca(DUNE, MEADOWS, "A1"), tmp_path, include_metadata=requested)
    assert extract_disclosure(report) == expected
    text = report.read_text("utf-8")
    assert ("Haypastu" in text, "confidential" in text) == ("Use" in expected, "Owner" in expected)


def test_the_methods_state_how_the_table_was_prepared(tmp_path):
    table = od.rarefy(od.as_table(DUNE).filter(min_prevalence=2), 20)
    text = od.write_report(od.pcoa(table), tmp_path).read_text("utf-8")
    assert "we excluded 3 species found in fewer than 2 rows" in text
    assert "rarefied each site to a total of 20" in text


def test_invalid_arguments_are_named(tmp_path):
    with pytest.raises(od.TableError, match="`include_metadata` names pH"):
        od.write_report(od.ca(DUNE), tmp_path, metadata=MEADOWS, include_metadata="pH")
    with pytest.raises(od.TableError, match="Expected a result of ordinate"):
        od.write_report(DUNE, tmp_path)
    assert not any(tmp_path.iterdir())


def test_editing_an_argument_after_the_call_does_not_change_the_code(tmp_path):
    metadata = MEADOWS.copy()
    fit = od.rda(DUNE, metadata, "A1")
    metadata["A1"] = 0.0
    od.write_report(fit, tmp_path)
    np.testing.assert_allclose(od.read_metadata(tmp_path / "inputs/metadata.csv"), MEADOWS[["A1"]])


def test_the_command_in_a_report_repeats_it_with_its_metadata_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DUNE.to_csv("my counts.csv")
    MEADOWS.to_csv("sites.csv")
    arguments = ["fit", "cca", "my counts.csv", "--metadata", "sites.csv", "--formula", "A1 + Use"]
    run_command([*arguments, "--test", "term", "--include-metadata", "Manure", "--out", "out"])
    report, first = tmp_path / "out/report.html", (tmp_path / "out/fit.json").read_bytes()
    assert extract_disclosure(report) == ["A1", "Use", "Manure"]
    assert "Tests of each term" in report.read_text("utf-8")
    (tmp_path / "out/fit.json").unlink()
    run_command(shlex.split(extract_code(report))[1:])
    assert (tmp_path / "out/fit.json").read_bytes() == first
    assert (tmp_path / "out/ordination.txt").read_text().startswith("Eigvals\t3")


def test_a_second_command_in_a_directory_keeps_the_first_report(tmp_path):
    run_command(["fit", "ca", "--example", "caith", "--out", str(tmp_path)])
    first = (tmp_path / "report.html").read_bytes()
    run_command(["analyze", "--example", "caith", "--out", str(tmp_path)])
    assert (tmp_path / "report.html").read_bytes() == first
    assert "ordinate analyze" in extract_code(tmp_path / "analyze_report.html")

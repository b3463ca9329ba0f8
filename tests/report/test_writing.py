import csv
import html
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import clean

import ordinate as od
from ordinate.methods.references import find_references
from ordinate.report import page as page_module
from ordinate.report import table_files
from ordinate.report.kinds.analysis import data_files
from ordinate.report.kinds.analysis.methods_text import format_methods

FIGURES = {"horseshoe", "scree", "biplot", "sorted_table", "response_curves"}


def extract_text(report):
    page = re.sub(
        r"<svg.*?</svg>|<style.*?</style>|<script.*?</script>",
        "",
        report.read_text("utf-8"),
        flags=re.S,
    )
    return html.unescape(re.sub(r"<[^>]*>", "", page))


def simulate_three_gradients():
    rng = np.random.default_rng(1)
    rows, optima = rng.uniform(-1, 1, (150, 1, 3)), rng.uniform(-1.2, 1.2, (40, 3))
    return rng.poisson(20 * np.exp(-((rows - optima) ** 2 * [2, 1.5, 1]).sum(axis=2)))


def test_the_files_hold_the_analysis_and_read_back_with_their_labels(special_report):
    analysis, report = special_report
    for name, expected in {
        "gradients.csv": analysis.gradients,
        "sorted_table.csv": analysis.sorted_table(),
        "scores/ca_rows.csv": analysis.fits["ca"].row_scores,
        "scores/unimodal_columns.csv": analysis.fits["unimodal"].optima,
    }.items():
        actual = od.read_table(report.parent / name).to_frame()
        assert list(actual.index) == list(expected.index)
        assert list(actual.columns) == list(expected.columns)
        np.testing.assert_allclose(actual, expected)
    content = json.loads((report.parent / "analysis.json").read_bytes())
    assert content["format_version"] == 1
    assert [record["row"] for record in content["order"]] == list(analysis.order.index)
    assert content["scalings"]["ca"] == "row_principal"


def test_labels_are_text_in_spreadsheets_and_figures(special_report):
    directory = special_report[1].parent
    paths = list(directory.rglob("*.csv"))
    assert len(paths) >= 10
    for file in paths:
        with file.open(encoding="utf-8", newline="") as stream:
            cells = {cell for row in csv.reader(stream) for cell in row}
        assert "'=SUM(A1)" in cells
        assert "=SUM(A1)" not in cells
    assert {file.stem for file in directory.glob("figures/*.svg")} >= FIGURES
    for file in directory.glob("figures/*.svg"):
        tags = {element.tag.split("}")[1] for element in ElementTree.parse(file).iter()}
        assert not tags & {"script", "img"}
    texts = set(ElementTree.parse(directory / "figures" / "sorted_table.svg").getroot().itertext())
    assert {"$\\nonsense$", "=SUM(A1)", "bell  and line"} <= texts


def test_the_verdict_comes_first_and_every_reference_within_the_page_resolves(special_report):
    analysis, report = special_report
    text = extract_text(report)
    page = re.sub("<script.*?</script>", "", report.read_text("utf-8"), flags=re.S)
    parts = [analysis.headline, "Figure 1.", "Before you share", "We analysed", "This repeats"]
    assert sorted(parts, key=text.index) == parts
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids)) > len(FIGURES)
    numbers = re.findall(r"<b>Figure (\d+)\.", page)
    assert numbers == [str(n) for n in range(1, page.count("<figure ") + 1)]
    assert set(re.findall(r'(?:href="|url\()#([^")]+)', page)) <= set(ids)


def test_the_code_in_the_report_repeats_the_analysis(tmp_path, monkeypatch):
    metadata = pd.DataFrame({"depth": np.arange(len(clean())) ** 2}, clean().index)
    analysis = od.analyze(od.as_table(clean()).filter(drop_rows=["S4"]), metadata)
    page = od.write_report(analysis, tmp_path).read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    exec(html.unescape(re.search("<pre><code>(.*?)</code>", page, re.S)[1]), namespace := {})
    repeated = namespace["analysis"].gradients.loc[analysis.gradients.index]
    np.testing.assert_allclose(repeated, analysis.gradients, atol=1e-4)
    pd.testing.assert_frame_equal(namespace["analysis"].associations, analysis.associations)
    assert "Left out 1 row by name: S4." in page


@pytest.mark.filterwarnings("ignore:The table is disconnected")
@pytest.mark.parametrize(
    ("table", "count"),
    [
        ([[2, 4, 8], [4, 8, 16], [10, 20, 40]], 0),
        ([[50, 10], [30, 30], [10, 60]], 1),
        (np.random.default_rng(0).poisson(2, (30, 12)), 0),
        (np.kron(np.eye(2), [[50, 20], [10, 60]]), 1),
        (5 * np.eye(7), 0),
        (simulate_three_gradients(), 3),
    ],
    ids=["no axis", "one axis", "noise", "blocks", "lone rows", "three gradients"],
)
def test_every_kind_of_analysis_has_a_report(table, count, tmp_path):
    analysis = od.analyze(table)
    assert analysis.n_gradients == count
    text = extract_text(od.write_report(analysis, tmp_path))
    assert analysis.headline in text
    assert not re.search(r"\b(nan|None|inf)\b|<NA>", text)
    shown = set(re.findall('<figure id="(.*?)"', (tmp_path / "report.html").read_text("utf-8")))
    assert shown == {file.stem for file in tmp_path.glob("figures/*.svg")} >= FIGURES
    assert ("biplot_1_3" in shown) == (count == 3)
    assert ("order" in shown) == (count > 0)


def test_the_defining_columns_are_named_by_their_taxonomy(tmp_path):
    table = od.as_table(clean().rename(columns={"Carex": "OTU1"}))
    taxonomy = pd.DataFrame({"family": "<Poaceae>", "genus": None}, table.columns)
    analysis = od.analyze(replace(table, column_metadata=taxonomy))
    text = extract_text(od.write_report(analysis, tmp_path))
    assert "<Poaceae> (OTU1)" in text
    assert "(Poa)" not in text


def test_the_methods_paragraph_names_and_cites_only_what_was_fitted(special_report):
    sites = format_methods(special_report[0])
    assert "28 rows and 12 columns" in sites
    counts = od.analyze(od.simulate.coenocline(60, 20, 1, "negative_binomial").table)
    assert counts.method == "unimodal"
    assert counts.fits["unimodal"].family.replace("_", " ") in format_methods(counts).lower()
    mobility = od.analyze(od.datasets.load("occupational_status"))
    classes = format_methods(mobility)
    assert "unimodal" not in classes
    assert "Metadata" not in classes
    assert "diagonal" in classes
    assert f"deviance {mobility.fits['rc'].deviance:.1f}" in classes
    for paragraph in (sites, classes):
        years = re.findall(r" (?:19\d\d|20\d\d|n\.d\.)[;)]", paragraph)
        assert len(years) >= len(find_references(paragraph)) >= 3


def test_a_large_table_has_a_small_report_and_every_row_has_a_position(tmp_path, monkeypatch):
    monkeypatch.setattr(table_files, "MAX_CELLS", 100_000)
    monkeypatch.setattr(data_files, "MAX_JSON_ROWS", 1000)
    rng = np.random.default_rng(0)
    means = 2 * np.exp(-((rng.uniform(0, 6, (3000, 1)) - np.linspace(0, 6, 40)) ** 2))
    analysis = od.analyze(sparse.csr_array(rng.poisson(means)))
    report = od.write_report(analysis, tmp_path)
    assert report.stat().st_size < 5e6
    assert "sample of" in format_methods(analysis)
    assert len(pd.read_csv(tmp_path / "gradients.csv")) == 3000
    assert json.loads((tmp_path / "analysis.json").read_bytes())["gradients"] is None
    expected = analysis.sorted_table().rename(index=str, columns=str)
    cells = od.read_table(tmp_path / "sorted_table.csv").to_frame()
    np.testing.assert_array_equal(cells[expected.columns], expected)


def test_the_sorted_table_is_omitted_by_its_count_of_non_zero_cells(special_report, monkeypatch):
    analysis = special_report[0]
    count = np.count_nonzero(analysis.table.to_frame())
    for limit in (count - 1, count):
        monkeypatch.setattr(table_files, "MAX_CELLS", limit)
        assert table_files.is_writable(analysis.table) == (limit == count)


def test_a_report_of_100_000_rows_with_long_labels_is_under_five_megabytes(tmp_path):
    rng = np.random.default_rng(0)
    names = [f"{'<&>' * 20}{n}" for n in range(100_000)]
    fit = od.pca(pd.DataFrame(rng.uniform(size=(100_000, 3)), names), 2)
    metadata = pd.DataFrame({"name": names, "pH": rng.uniform(size=100_000)}, names)
    report = od.write_report(fit, tmp_path, code="", metadata=metadata, include_metadata="all")
    assert report.stat().st_size < 5e6
    assert "of the 100,000 rows is shown" in report.read_text("utf-8")


def test_figures_over_the_size_limit_become_bitmaps_in_the_page_only(tmp_path, monkeypatch):
    monkeypatch.setattr(page_module, "_MAX_FIGURE_BYTES", 40_000)
    page = od.write_report(od.ca(clean()), tmp_path).read_text("utf-8")
    assert '<img alt="" src="data:image/webp' in page
    assert len(list(tmp_path.glob("figures/*.svg"))) == page.count("<figure ")


def test_an_input_is_never_replaced(tmp_path):
    analysis = od.analyze([[50, 10], [30, 30], [10, 60]])
    od.write_report(analysis, tmp_path)
    source = tmp_path / "sorted_table.csv"
    with pytest.raises(od.TableError, match=r"sorted_table\.csv"):
        od.write_report(analysis, tmp_path, protect=source)

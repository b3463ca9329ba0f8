import shutil

import numpy as np
import pytest

import ordinate as od

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
if CHROMIUM is None:
    pytest.skip("There is no chromium on PATH.", allow_module_level=True)
playwright = pytest.importorskip("playwright.sync_api")

DESKTOP = {"viewport": {"width": 1200, "height": 1000}}
PHONE = {"viewport": {"width": 340, "height": 800}, "has_touch": True, "is_mobile": True}
FIND_VIEW = "(name) => Bokeh.index.query_one((view) => view.model.name === name)"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_page(browser):
    """Open a file, and check afterwards that it requested nothing else and logged nothing."""
    events, pages = [], []

    def open_file(path, **device):
        pages.append(page := browser.new_page(offline=True, **device))
        page.set_default_timeout(20_000)
        page.on(
            "request", lambda request: request.url == path.as_uri() or events.append(request.url)
        )
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", events.append)
        page.goto(path.as_uri())
        return page

    yield open_file
    for page in pages:
        page.close()
    assert [event for event in events if not str(event).startswith("data:")] == []


def read_source(page, name, column):
    """Return a column of the data that the renderer `name` draws."""
    script = f"([name, column]) => [...({FIND_VIEW})(name).model.data_source.data[column]]"
    return page.evaluate(script, [name, column])


def locate_point(page, name, index):
    """Scroll to the map, and return the window coordinates of a point of the renderer `name`."""
    page.locator("#explorer-map").scroll_into_view_if_needed()
    script = f"""async ([name, index]) => {{
        const [map, {{ glyph }}] = ["map", name].map({FIND_VIEW});
        await map.ready;
        const {{ x, y }} = map.canvas_view.el.getBoundingClientRect();
        return [x + glyph.sx[index], y + glyph.sy[index]];
    }}"""
    return page.evaluate(script, [name, index])


def find_isolated_index(points, others):
    distances = np.linalg.norm(points[:, None] - np.vstack([points, others]), axis=2)
    return int(np.sort(distances, axis=1)[:, 1].argmax())


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_each_control_of_the_view(open_page, special_report, special_labels, device):
    analysis, report = special_report
    page, counts = open_page(report, **device), analysis.table.to_frame()
    page.wait_for_selector("#explorer[data-ready]")
    expect, click = playwright.expect, page.touchscreen.tap if device is PHONE else page.mouse.click
    np.testing.assert_allclose(read_source(page, "rows", "x"), analysis.gradients["axis1"], 1e-4)

    page.select_option("[name=method]", label="CA")
    page.select_option("[name=x]", "1")
    page.select_option("[name=y]", "2")
    rows, columns = (
        np.column_stack([read_source(page, name, axis) for axis in "xy"])
        for name in ("rows", "columns")
    )
    np.testing.assert_allclose(rows, analysis.fits["ca"].row_scores[["axis2", "axis3"]], 1e-4)
    verdict = analysis.diagnosis.axes.query("method == 'ca' and axis == 2")["verdict"].item()
    expect(page.locator("#explorer-verdicts span").first).to_have_class(verdict)

    groups = analysis.metadata.iloc[:, 0].factorize()[0]
    for control, column in {"colour": "colour", "shape": "marker"}.items():
        page.select_option(f"[name={control}]", label="None")
        assert len({*read_source(page, "rows", column)}) == 1
        page.select_option(f"[name={control}]", label=special_labels[0])
        styles = np.array(read_source(page, "rows", column))
        np.testing.assert_array_equal(styles == styles[0], groups == groups[0])
    expect(page.locator("#explorer-legend")).to_contain_text(special_labels[1])

    page.fill("[name=find]", "no such name")
    expect(page.locator("#explorer-status")).to_have_text("No name matches.")
    page.fill("[name=find]", "ONERROR")
    expect(page.locator("#explorer-selection td").first).to_have_text(special_labels[1])
    expect(page.locator("#explorer-status")).to_contain_text(f"Response of {special_labels[1]}")
    proportions = counts[special_labels[1]] / counts.sum(axis=1)
    np.testing.assert_allclose(read_source(page, "observed", "y"), proportions)
    page.fill("[name=find]", "")

    click(*locate_point(page, "rows", index := find_isolated_index(rows, columns)))
    name = read_source(page, "rows", "name")[index]
    expect(page.locator("#explorer-selection td").first).to_have_text(name)
    expect(page.locator("#explorer-selection td").last).to_contain_text(
        f"{counts.iloc[index].max():g}"
    )
    page.wait_for_timeout(400)  # Bokeh takes two clicks within 300 ms as a double click
    click(*locate_point(page, "columns", index := find_isolated_index(columns, rows)))
    name = read_source(page, "columns", "name")[index]
    expect(page.locator("#explorer-status")).to_contain_text(f"Response of {name}")

    page.uncheck("[name=showColumns]")
    assert not page.evaluate(f"({FIND_VIEW})('columns').model.visible")
    assert page.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"]
    assert page.title().startswith(special_labels[1])  # the labels' scripts would change it


def test_dragging_selects_rows_and_hovering_names_them(open_page, special_report, special_labels):
    page = open_page(special_report[1], **DESKTOP)
    page.wait_for_selector("#explorer[data-ready]")
    page.mouse.move(*locate_point(page, "rows", 1))
    playwright.expect(page.locator(".bk-tooltip-content")).to_contain_text(special_labels[1])
    points = np.array([locate_point(page, "rows", index) for index in range(28)])
    page.mouse.move(*points.min(axis=0) - 3)
    page.mouse.down()
    page.mouse.move(*points.max(axis=0) + 3, steps=3)
    page.mouse.up()
    playwright.expect(page.locator("#explorer-selection tr")).to_have_count(1 + 28)

    circles = page.locator("#horseshoe .names circle")
    names = circles.all_text_contents()
    for label in special_labels[:6]:
        circle = circles.nth(next(n for n, name in enumerate(names) if label in name))
        circle.dispatch_event("pointerover")
        assert label in page.locator("#tip").inner_text()
    max_distance = page.evaluate(
        """() => {
            const centres = selector => [...document.querySelectorAll(selector)]
                .map(element => element.getBoundingClientRect())
                .map(box => [box.x + box.width / 2, box.y + box.height / 2]);
            const dots = centres("#horseshoe use");
            return Math.max(...centres("#horseshoe .names circle").map(
                ([x, y]) => Math.min(...dots.map(([u, v]) => Math.hypot(x - u, y - v)))));
        }"""
    )
    assert max_distance < 0.5
    assert page.locator("#repeat pre").inner_text() == special_labels[0]
    assert page.locator("img").count() == 0


def test_figures_show_and_print_without_javascript(open_page, special_report):
    a4 = {"width": 642, "height": 900}  # within its margins
    page = open_page(special_report[1], viewport=a4, java_script_enabled=False)
    assert page.locator("#explorer").is_hidden()
    page.emulate_media(media="print")
    assert page.locator("#explore").is_hidden()
    boxes = [figure.bounding_box() for figure in page.locator("figure, table").all()]
    assert len(boxes) > 8
    assert all(0 < box["height"] < 900 and box["width"] <= 642 for box in boxes)


def test_a_notebooks_view_offers_every_variable(open_page, tmp_path):
    meadows = od.datasets.metadata("dune")
    view = od.plot.explore(od.ca(od.datasets.load("dune")).row_scores, meadows)
    (path := tmp_path / "cell.html").write_text(
        f"<meta charset=utf-8>{view._repr_html_()}", "utf-8"
    )
    frame = open_page(path, **DESKTOP).frame_locator("iframe")
    frame.locator("#explorer[data-ready]").wait_for()
    assert frame.locator("[name=colour] option").all_text_contents() == ["None", *meadows]

"""The manual: its examples run, its links resolve, and its reference pages are complete."""

import inspect
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import pytest

import ordinate as od
from ordinate.cli import main
from ordinate.cli.registry import COMMANDS, FIT_METHODS

ROOT = Path(__file__).parent.parent
PAGES = [
    *(ROOT / name for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")),
    *sorted((ROOT / "docs").glob("*.md")),
]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"(?:\$ )?(?:uv run )?(ordinate\s.*)")
PYTHON, SHELL = {"python", "py"}, {"sh", "bash", "shell", "console"}

# What the manual writes for a reader's own cluster, and for a table that its workers can read.
SCHEDULER, SHARED_TABLE = "tcp://SCHEDULER_HOST:8786", "/shared/table.zarr"


class Example(NamedTuple):
    line: int
    is_python: bool
    code: str


def find_examples(text):
    """Python fences, and the `ordinate` lines of shell fences, in their order."""
    for fence in FENCE.finditer(text):
        indent, language, body = fence.groups()
        first = text.count("\n", 0, fence.start()) + 2
        lines = [line.removeprefix(indent) for line in body.splitlines()]
        if language in PYTHON:
            yield Example(first, True, "\n".join(lines))
        elif language in SHELL:
            for line in "\n".join(lines).replace("\\\n", " ").splitlines():
                if command := COMMAND.match(line):
                    yield Example(first, False, command[1])


def read_page(page):
    return page.read_text("utf-8")


def write_input_files():
    """Write the input files that the examples assume."""
    counts, sites = od.datasets.load("dune").to_frame(), od.datasets.metadata("dune")
    counts.to_csv("counts.csv")
    counts.to_excel("counts.xlsx")
    sites.rename(columns={"A1": "pH"}).to_csv("sites.csv")


@contextmanager
def use_local_cluster(text):
    """The page, with a real scheduler and a real store substituted for its placeholders."""
    from anndata import AnnData
    from distributed import LocalCluster

    store = Path("table.zarr").resolve()
    AnnData(od.datasets.load("dune").to_frame()).write_zarr(store)
    settings = {"processes": False, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=1, protocol="tcp://", **settings) as cluster:
        text = text.replace(SCHEDULER, cluster.scheduler_address)
        yield text.replace(SHARED_TABLE, store.as_posix())
        assert cluster.scheduler.n_tasks


def run_command(command):
    """Run in this process, which is quicker, unless the line has a pipe or a redirection."""
    tokens = shlex.split(command, comments=True)
    if any(token[:1] in set("|<>&") for token in tokens):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        shell = ["bash", "-o", "pipefail", "-c", command]
        return subprocess.run(shell, env={**os.environ, "PATH": path}).returncode
    with pytest.raises(SystemExit) as exit_info:
        main(tokens[1:])
    return exit_info.value.code


def run_page(page):
    """Run a page in the working directory, and return its namespace."""
    text, names = read_page(page), {}
    write_input_files()
    with ExitStack() as stack:
        if SCHEDULER in text:
            text = stack.enter_context(use_local_cluster(text))
        for line, is_python, code in find_examples(text):
            assert not re.search(r"tcp://(?!127\.0\.0\.1:)", code), f"Write {SCHEDULER}"
            if is_python:  # padded, so that a traceback shows the page's own line
                exec(compile("\n" * (line - 1) + code, str(page), "exec"), names)
            else:
                assert run_command(code) == 0, f"{page.name}:{line}: {code}"
    return names


def check_worked_examples(names):
    """What the prose of examples.md says of the results."""
    meadows, graves, soil = names["meadows"], names["graves"], names["soil"]
    assert meadows.associations["variable"].iloc[0] == "Moisture"
    assert names["manure"]["p_value"].iloc[0] < 0.01

    assert graves.n_gradients == 1
    assert graves.associations["rho"].iloc[0] > 0.9
    assert "axis 2 is an arch of axis 1" in " ".join(graves.paragraphs)

    assert (soil.n_gradients, soil.associations["variable"].iloc[0]) == (1, "pH")
    assert names["judged"].axes["description"][:2].tolist() == ["the gradient", "an arch of axis 1"]

    assert names["history"]["estimate"].iloc[[0, -1]].round(1).tolist() == [5.2, 6.8]

    models, ladder = names["models"], names["ladder"]
    assert models["deviance"].round(1).tolist()[:2] == [446.8, 29.1]
    assert models["df_residual"].tolist()[:2] == [41, 28]
    assert models["bic"].idxmin() == 1
    assert (round(ladder.deviance - models["deviance"][1], 1), ladder.df_residual) == (3.4, 28 + 6)
    scores, errors = ladder.row_scores["axis1"], ladder.standard_errors().rows["axis1"]
    assert scores.is_monotonic_decreasing
    assert scores["4"] - scores["5"] < errors[["4", "5"]].min()


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(find_examples(read_page(page)))],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = run_page(page)
    assert names or capsys.readouterr().out
    if page.name == "examples.md":
        check_worked_examples(names)


def test_examples_are_found_in_every_kind_of_fence():
    text = "```py\na = 1\n```\n\n  ```python\n  b = 2\n  ```\n```text\nordinate 0.1\n```\n"
    text += "```sh\npip install x\nuv run ordinate fit \\\nca\n```\n"
    assert list(find_examples(text)) == [
        (2, True, "a = 1"),
        (6, True, "b = 2"),
        (12, False, "ordinate fit  ca"),
    ]


def get_anchors(page):
    """Return the anchors that GitHub generates from the headings."""
    headings = re.findall(r"^#+ (.+)$", FENCE.sub("", read_page(page)), re.MULTILINE)
    slugs = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {
        f"{slug}-{repeat}" if (repeat := slugs[:index].count(slug)) else slug
        for index, slug in enumerate(slugs)
    }


def is_valid_link(link, page):
    parts = urlsplit(link)
    if parts.scheme:
        return True
    target = page.parent / unquote(parts.path) if parts.path else page
    return target.exists() and (
        not parts.fragment or unquote(parts.fragment) in get_anchors(target)
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", read_page(page)))
    links = re.findall(r"\]\(([^)\s]+)", prose)
    assert [link for link in links if not is_valid_link(link, page)] == []


def get_public_names(module):
    if hasattr(module, "__all__"):
        return {name for name in module.__all__ if not inspect.ismodule(getattr(module, name))}
    return {
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
    }


def get_api_sections():
    """The text of the API page by module. A heading that names no module is of `ordinate`."""
    sections = {"ordinate": ""}
    for section in read_page(ROOT / "docs" / "api.md").split("\n## "):
        heading = re.match(r"`(?:od|ordinate)(\.\w+)`", section)
        module = "ordinate" + (heading[1] if heading else "")
        sections[module] = sections.get(module, "") + section
    return sections


SUBMODULES = [name for name in od.__all__ if inspect.ismodule(getattr(od, name))]
MODULES = ["ordinate", *(f"ordinate.{name}" for name in [*SUBMODULES, "reproduce", "sklearn"])]


@pytest.mark.parametrize("name", MODULES)
def test_the_api_page_has_every_public_name_with_its_real_arguments(name):
    module = import_module(name)
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", get_api_sections()[name], re.MULTILINE))
    listed = dict(re.findall(r"`(\w+)(?:\((.*?)\))?`", first_cells))
    assert set(listed) == get_public_names(module)
    for function, arguments in listed.items():
        for argument in filter(None, arguments.split(", ")):
            keyword, _, default = argument.partition("=")
            real = inspect.signature(getattr(module, function)).parameters[keyword]
            assert not default or repr(real.default) == default.replace('"', "'"), function


def test_the_commands_page_has_every_command_and_method():
    first_cells = re.findall(
        r"^\| (`.*?) \|", read_page(ROOT / "docs" / "commands.md"), re.MULTILINE
    )
    assert {*COMMANDS, *FIT_METHODS} <= set(re.findall(r"`(\w+)", " ".join(first_cells)))


def test_the_readme_and_the_site_link_every_page():
    pages = {page.name for page in (ROOT / "docs").glob("*.md")}
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", read_page(ROOT / "README.md")))
    assert linked == pages - {"index.md", "reference.md"}
    assert set(re.findall(r'"([\w-]+\.md)"', read_page(ROOT / "zensical.toml"))) == pages

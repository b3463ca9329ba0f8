"""Report contents as one self-contained HTML page of under 5 MB."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ordinate import __version__
from ordinate.methods.references import find_references
from ordinate.plot import explorer
from ordinate.plot.data.explorer import ExplorerData
from ordinate.plot.data.text import sanitize_label, truncate_label
from ordinate.report.content import Block, Paragraph, ReportContent, ReportFigure, ReportTable
from ordinate.report.svg import render_image, render_svg

# BokehJS takes 1.6 MB, which leaves 0.4 MB for text and tables.
MAX_EXPLORER_BYTES, _MAX_FIGURE_BYTES = 1_200_000, 1_800_000
_MAX_PARAGRAPH_LENGTH = 2_000  # a paragraph can quote labels of any length
_MAX_NOTES, _MAX_TABLE_ROWS, _MAX_TABLE_COLUMNS = 50, 40, 12
_HEADINGS = {"p_value": "p", "q_value": "q", "r2": "R²", "adjusted_r2": "Adjusted R²"}


class PageDetails(NamedTuple):
    """What a page says besides its contents. `files` describes those beside it, by name."""

    subtitle: str
    methods: str
    code: str
    is_command: bool
    files: Mapping[str, str]
    variables: Sequence[Hashable]
    explorer: ExplorerData | None


def render_page(
    contents: Sequence[ReportContent], details: PageDetails
) -> tuple[str, dict[str, str]]:
    """Return the HTML, and the SVG of each figure by name. The first content gives the headline."""
    sections = _merge_sections(contents)
    figures = {
        block.name: block
        for blocks in sections.values()
        for block in blocks
        if isinstance(block, ReportFigure)
    }
    drawings = {name: render_svg(block.figure, name) for name, block in figures.items()}
    scripts = [files("ordinate.report").joinpath("templates/tooltips.js").read_text("utf-8")]
    scripts += explorer.read_scripts() if details.explorer else []
    html = (
        _create_environment()
        .get_template("page.html.jinja")
        .render(
            details._asdict(),
            headline=contents[0].headline,
            introduction=sections.pop("", []),
            sections=sections,
            drawings=_limit_drawings(drawings, figures),
            view=details.explorer and explorer.format_fragment(details.explorer),
            notes=[*dict.fromkeys(note for each in contents for note in each.notes)][:_MAX_NOTES],
            references=find_references(details.methods),
            scripts=scripts,
            policy=explorer.format_policy(scripts),
            version=__version__,
        )
    )
    return html, drawings


def _merge_sections(contents: Sequence[ReportContent]) -> dict[str, list[Block]]:
    """Join sections of equal title, and make the names of figures unique."""
    sections, name_counts = dict[str, list[Block]](), Counter[str]()
    for index, content in enumerate(contents):
        for title, blocks in content.sections.items():
            for block in filter(None, blocks):
                if isinstance(block, ReportFigure):
                    name_counts[block.name] += 1
                    if (count := name_counts[block.name]) > 1:
                        block = block._replace(name=f"{block.name}_{count}")
                sections.setdefault(title or content.headline * bool(index), []).append(block)
    return sections


def _limit_drawings(
    drawings: dict[str, str], figures: Mapping[str, ReportFigure]
) -> dict[str, str]:
    """Replace the largest drawings by bitmaps, until all fit in `_MAX_FIGURE_BYTES`."""
    limited = dict(drawings)
    for name in sorted(drawings, key=lambda name: -len(drawings[name])):
        if sum(len(drawing.encode()) for drawing in limited.values()) > _MAX_FIGURE_BYTES:
            limited[name] = render_image(figures[name].figure, _MAX_FIGURE_BYTES // len(drawings))
    return limited


def _create_environment() -> Environment:
    environment = Environment(loader=PackageLoader("ordinate.report"), undefined=StrictUndefined)
    environment.autoescape = environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters |= {
        "label": lambda label: truncate_label(label, 90),
        "prose": _format_prose,
        "lines": lambda text: "\n".join(map(sanitize_label, text[:50_000].splitlines())),
        "cells": _format_cells,
    }
    environment.tests |= {
        "paragraph": lambda block: isinstance(block, Paragraph),
        "figure": lambda block: isinstance(block, ReportFigure),
    }
    return environment


def _format_prose(text: str, max_length: int = _MAX_PARAGRAPH_LENGTH) -> str:
    words = sanitize_label(text).split()
    text = " ".join(truncate_label(word, 90) if len(word) > 90 else word for word in words)
    return text if len(text) <= max_length else f"{text[:max_length]}…"


def _format_cells(table: ReportTable) -> tuple[list[list[tuple[str, str]]], str]:
    """Return the (text, CSS class) of each cell, with the header first, and any remark."""
    frame = table.frame.iloc[:_MAX_TABLE_ROWS, :_MAX_TABLE_COLUMNS]
    columns = [
        [
            (_format_prose(str(name or ""), 90), ""),
            *((_format_value(label), "") for label in frame.index.get_level_values(level)),
        ]
        for level, name in enumerate(frame.index.names)
    ]
    for index, (name, values) in enumerate(frame.items()):
        kind = "number" if values.dtype.kind in "iuf" else ""
        styles = (
            [kind] * len(frame)
            if table.styles is None
            else (kind + " " + table.styles.iloc[: len(frame), index])
        )
        texts = _format_numbers(values) if kind else [*map(_format_value, values)]
        heading = _HEADINGS.get(str(name)) or truncate_label(name, 90).replace("_p_value", " p")
        columns.append([(heading, kind), *zip(texts, styles, strict=True)])
    remark = "The first {} of {:,} rows and {} of {:,} columns are shown."
    counts = np.column_stack([frame.shape, table.frame.shape]).ravel()
    rows = [list(row) for row in zip(*columns, strict=True)]
    return rows, remark.format(*counts) * (frame.shape != table.frame.shape)


def _format_numbers(values: pd.Series) -> list[str]:
    """Give a column one number of decimals, so that its largest value has 3 or 4 digits."""
    numbers = values.to_numpy(float, na_value=np.nan)
    finite, is_p_value = (
        numbers[np.isfinite(numbers)],
        str(values.name).endswith(("p_value", "q_value")),
    )
    magnitude = int(np.floor(np.log10(abs(finite).max(initial=0) or 1)))
    decimals = 0 if (finite == finite.round()).all() else max(2 - magnitude + (magnitude >= 0), 0)
    texts = (
        ("< 0.001" if number < 0.001 else f"{number:.3f}")
        if is_p_value
        else f"{number:z,.{decimals}f}"
        for number in numbers
    )
    return ["" if text == "nan" else text.replace("-", "\N{MINUS SIGN}") for text in texts]


def _format_value(value: object) -> str:
    if isinstance(value, bool | np.bool):
        return "yes" if value else "no"
    return "" if pd.isna([value]).all() else _format_prose(str(value), 300)

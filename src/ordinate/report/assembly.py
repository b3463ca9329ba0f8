"""The contents of several results, with their metadata and files, as one report."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pandas as pd

from ordinate import __version__
from ordinate._formatting import format_list
from ordinate.data.naming import get_nouns
from ordinate.diagnosis import Diagnosis
from ordinate.exceptions import TableError
from ordinate.io import write_csv
from ordinate.io.formats.ordination import OrdinationContents, format_ordination
from ordinate.plot.data.explorer import ExplorerData, encode_explorer
from ordinate.plot.data.scores import Plottable, get_plot_scores
from ordinate.plot.data.text import truncate_label
from ordinate.report import phrases
from ordinate.report.arguments import find_metadata, find_named_variables, find_table
from ordinate.report.code import write_code
from ordinate.report.content import Context, ReportContent, ReportTable
from ordinate.report.page import MAX_EXPLORER_BYTES, PageDetails, render_page
from ordinate.report.registry import build_content
from ordinate.results.exports import get_proportions
from ordinate.results.external import write_ordination
from ordinate.results.ordination import Ordination, TableOrdination, get_row_scores

type VariableSelection = Literal["all"] | Hashable | Iterable[Hashable]


class Report:
    """The contents for `results`, and for the fits that they describe. See `write_report`."""

    def __init__(
        self,
        results: Sequence[object],
        scaling: str | None,
        metadata: pd.DataFrame | None,
        include_metadata: VariableSelection,
    ) -> None:
        if not results:
            raise TableError("`analysis` is an empty list; pass at least one result.")
        self._requested, self._results = results, list(results)
        self._context, self._contents = Context(scaling, self._results), list[ReportContent]()
        for result in self._results:  # it grows as parents are found
            self._contents.append(content := build_content(result, self._context))
            if not any(content.parent is known for known in [None, *self._results]):
                self._results.append(content.parent)
        self._table = next(filter(None, map(find_table, self._results)), None)
        frames = (frame for frame in map(find_metadata, self._results) if frame is not None)
        self._metadata = metadata if metadata is not None else next(frames, pd.DataFrame())
        self._used = [name for content in self._contents for name in content.variables]
        for result in self._results:
            if (own := find_metadata(result)) is not None:
                self._used += find_named_variables(result, own.columns)
        extra = _select_variables(include_metadata, self._metadata.columns)
        self._variables = [*dict.fromkeys([*self._used, *extra])]
        ordinations = (each.ordination for each in self._contents if each.ordination is not None)
        self._ordination = next((each for each in ordinations if get_row_scores(each).size), None)
        self._scaling = scaling if isinstance(self._ordination, TableOrdination) else None

    def translate_notes(self, translate: Callable[[str], str]) -> None:
        """Reword the notes, as the command line does for its flags."""
        self._contents = [
            replace(each, notes=[*map(translate, each.notes)]) for each in self._contents
        ]

    def write_data_files(self, directory: Path) -> dict[str, str]:
        """Write the tables of every content, and return a description of each file by name."""
        descriptions: dict[str, str] = {}
        for name, (frame, description) in self.list_frames().items():
            descriptions[name] = description
            is_unnamed = frame.index.names == [None]
            write_csv(frame.rename_axis("id") if is_unnamed else frame, directory / name)
        for content in self._contents:
            descriptions |= content.write_files(directory) if content.write_files else {}
        return descriptions

    def list_frames(self) -> dict[str, tuple[pd.DataFrame, str]]:
        """Return each CSV file's frame and description, by the file's name."""
        files: dict[str, tuple[pd.DataFrame, str]] = {}
        for number, content in enumerate(self._contents, 1):
            blocks = (block for blocks in content.sections.values() for block in blocks)
            tables = (block for block in blocks if isinstance(block, ReportTable) and block.name)
            frames = {table.name: (table.frame, f"{table.title}.") for table in tables}
            for stem, file in (frames | dict(content.files)).items():
                files[f"{stem}_{number}.csv" if f"{stem}.csv" in files else f"{stem}.csv"] = file
        return files

    def write_page(
        self,
        directory: Path,
        prefix: str,
        files: dict[str, str],
        title: str | None,
        code: str | None,
    ) -> str:
        """Write the page, its figures and any inputs, and return the page's name."""
        files, is_command = dict(files), code is not None and code.startswith("ordinate ")
        if code is None:
            tested = [name for content in self._contents for name in content.tested_variables]
            inputs = directory / f"{prefix}inputs"
            code = write_code(self._requested, [*self._used, *tested], inputs, files)
            files |= {f"{inputs.name}/": "What the code reads."} if inputs.exists() else {}
        files[f"{prefix}figures/"] = "Each figure, as SVG."
        if self._ordination is not None:
            _write_ordination(
                self._ordination, directory / f"{prefix}ordination.txt", self._scaling
            )
            files[f"{prefix}ordination.txt"] = "The scores, for scikit-bio, QIIME 2 and Emperor."
        subtitle, view = self._format_subtitle(title), self._encode_view()
        details = PageDetails(
            subtitle, self._format_methods(), code, is_command, files, self._variables, view
        )
        html, drawings = render_page(self._contents, details)
        for name, drawing in drawings.items():
            (directory / f"{prefix}figures").mkdir(exist_ok=True)
            (directory / f"{prefix}figures" / f"{name}.svg").write_text(drawing, "utf-8")
        (directory / f"{prefix}report.html").write_text(html, "utf-8", newline="\n")
        return f"{prefix}report.html"

    def _format_methods(self) -> str:
        """Join the paragraphs, with each fit before the tests that are based on it."""
        paragraphs = dict(zip(map(id, self._results), self._contents, strict=True))
        pairs = ((paragraphs.get(id(each.parent)), each) for each in self._contents)
        texts = dict.fromkeys(content.methods for pair in pairs for content in pair if content)
        preparation = phrases.describe_preparation(self._table) if self._table else None
        return phrases.join_sentences(
            *texts, preparation, f"Computations used ordinate {__version__}."
        )

    def _format_subtitle(self, title: str | None) -> str:
        parts = [truncate_label(title, 90)] if title else []
        if table := self._table:
            nouns, (n, m) = get_nouns(table), table.shape
            parts.append(
                f"{nouns.format_rows(n)} \N{MULTIPLICATION SIGN} {nouns.format_columns(m)}"
            )
        return " · ".join(parts)

    def _encode_view(self) -> ExplorerData | None:
        if (ordination := self._ordination) is None:
            return None
        scores = get_plot_scores(ordination, scaling := self._scaling)
        variables = pd.DataFrame(index=scores.rows.index)
        if names := [name for name in self._variables if name in self._metadata]:
            variables = scores.get_metadata(self._metadata)[names]
        diagnosis = self._context.find_result(Diagnosis)
        return encode_explorer(ordination, variables, diagnosis, scaling, MAX_EXPLORER_BYTES)


def _write_ordination(ordination: Plottable, path: Path, scaling: str | None) -> None:
    if isinstance(ordination, Ordination):
        return write_ordination(ordination, path, scaling)
    rows, columns = get_plot_scores(ordination)[:2]
    spectrum = rows.var(ddof=0), None
    contents = OrdinationContents(
        spectrum[0].to_numpy(), get_proportions(spectrum).to_numpy(), rows
    )
    path.write_text(format_ordination(contents, columns if len(columns) else None), "utf-8")


def _select_variables(requested: VariableSelection, columns: pd.Index) -> list[Hashable]:
    if isinstance(requested, str) and requested == "all":
        return list(columns)
    is_single = isinstance(requested, str) or not isinstance(requested, Iterable)
    names: list[Hashable] = [requested] if is_single else list(requested)  # type: ignore[arg-type,list-item]
    if unknown := [name for name in names if name not in columns]:
        raise TableError(
            f"`include_metadata` names {format_list(unknown)}, which the metadata lack; "
            f"available: {format_list(columns, 20) or 'none, so pass metadata='}."
        )
    return names

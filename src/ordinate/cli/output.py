"""A command's result as text, as JSON and as a directory of files."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from ordinate.cli.console import console, print_to_stderr
from ordinate.cli.options import option

if TYPE_CHECKING:
    import pandas as pd

    from ordinate.results.base import Result

FORMAT_VERSION = 1


@dataclass
class Output:
    """What a command emits.

    Attributes
    ----------
    text
        The summary: printed, and written to summary.txt.
    values
        Scalars and sequences, which are JSON keys. Those whose names end in "notes" are messages.
    tables
        DataFrames and Series, each of which is a JSON key and a CSV file.
    results
        What the report covers, besides the tables that a public call returned.
    """

    text: str = ""
    values: dict[str, object] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame | pd.Series] = field(default_factory=dict)
    results: list[object] = field(default_factory=list)

    @property
    def scaling(self) -> str | None:
        """The name of the scaling of the scores, if they have one."""
        return str(self.values["scaling"]) if "scaling" in self.values else None

    def add_text(self, text: str) -> None:
        """Append a paragraph to the summary."""
        self.text = f"{self.text}\n\n{text}" if self.text else text

    def add_table(self, name: str, table: pd.DataFrame, title: str) -> None:
        """Add `table`, and append it to the summary under `title`."""
        self.tables[name] = table
        self.add_text(f"{title}\n{table.to_string(na_rep='', float_format='{:.4g}'.format)}")

    def add_result(self, result: Result, attributes: Iterable[str], prefix: str = "") -> Self:
        """Add the summary and notes of `result`, and those of `attributes` that are not None."""
        import pandas as pd

        self.add_text(repr(result))
        self.results.append(result)
        for name in [*attributes, "notes"]:
            value = getattr(result, name, None)
            if isinstance(value, pd.DataFrame | pd.Series):
                self.tables[prefix + name] = value
            elif value is not None:
                self.values[prefix + name] = value
        return self

    def translate_notes(self) -> Output:
        """Return a copy whose notes name flags. Labels elsewhere in the text are not touched."""
        text, values = self.text, dict(self.values)
        for name, notes in self.values.items():
            if name.endswith("notes") and isinstance(notes, list | tuple):
                values[name] = translated = [*map(console.translate_message, notes)]
                for note, translation in zip(notes, translated, strict=True):
                    text = text.replace(note, translation)
        return Output(text, values, self.tables, self.results)

    def to_dict(self) -> dict[str, object]:
        """A Series maps labels to values. A DataFrame is a list of records, each with an "id"."""
        import pandas as pd

        from ordinate.results.serialization import encode_frame, encode_series

        content: dict[str, object] = {"format_version": FORMAT_VERSION}
        content |= encode_series(pd.Series(self.values, dtype=object))
        for name, table in self.tables.items():
            content[name] = (
                encode_series(table) if isinstance(table, pd.Series) else encode_frame(table, "id")
            )
        return content

    def write_files(self, directory: Path, command: str) -> None:
        """Write a CSV file per table, summary.txt and <command>.json into `directory`."""
        from ordinate.io import write_csv
        from ordinate.results.serialization import write_json

        for name, table in self.tables.items():
            write_csv(table.rename_axis(str(table.index.name or "id")), directory / f"{name}.csv")
        (directory / "summary.txt").write_text(self.text + "\n", "utf-8")
        write_json(self.to_dict(), directory / f"{command}.json")


@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """The options of every command that emits an `Output`."""

    out: Annotated[Path | None, option("Write the results into this directory.", metavar="DIR")] = (
        None
    )
    json: Annotated[bool, option("Print the result as JSON, for programs.", "--json")] = False
    include_metadata: Annotated[
        list[str] | None,
        option(
            "Also embed this metadata column in the report, or all. Repeatable.", metavar="NAME"
        ),
    ] = None

    def emit(self, output: Output) -> None:
        """Write `output` into --out, if that is given, and print it as text or JSON."""
        output = output.translate_notes()
        if self.out is not None:
            with open_staging_directory(self.out) as staging:
                output.write_files(staging, console.invocation.command)
                self.write_report(output, staging)
        if self.json:
            console.print_json(output.to_dict())
        else:
            console.print_text(output.text)
        print_output_path(self.out)

    def write_report(self, output: Output, staging: Path) -> str:
        """Write the report on any results of `output` into `staging`, and return the page's name.

        If `staging` has no files yet, the report's own tables are written too.
        """
        from ordinate.report.arguments import find_sources
        from ordinate.report.assembly import Report
        from ordinate.report.registry import find_builder
        from ordinate.report.writing import select_prefix

        results = [*filter(find_builder, [*output.results, *output.tables.values()])]
        if self.out is None or not results:
            return ""
        console.progress("Writing the report")
        names, (command, _, paths) = self.include_metadata or [], console.invocation
        report = Report(results, output.scaling, None, "all" if names == ["all"] else names)
        known = {"summary.txt": "What the command printed."} | {
            name: text for name, (_, text) in report.list_frames().items()
        }
        known[f"{command}.json"] = "The same results, for programs."
        files = {path.name: known.get(path.name, "") for path in sorted(staging.iterdir())}
        # A pipe cannot be read again, so the report then gets Python code and copies of the inputs.
        is_piped = any(str(path).startswith(("/dev/stdin", "/dev/fd/")) for path in paths)
        code = None if is_piped else shlex.join(["ordinate", *console.arguments])
        title = next((Path(source).name for source in find_sources(results[0])), None)
        report.translate_notes(console.translate_message)
        files = files or report.write_data_files(staging)
        return report.write_page(staging, select_prefix(self.out, command), files, title, code)


@contextmanager
def open_staging_directory(out: Path) -> Iterator[Path]:
    """Open `out` for the running command. Every file that its arguments name is protected."""
    from ordinate.io import open_output_directory

    command, _, paths = console.invocation
    with open_output_directory(out, protect=paths, command=command) as staging:
        yield staging


def print_output_path(out: Path | None, advice: str = "") -> None:
    """Report on standard error that `out` was written, unless it is None."""
    if out is not None:
        print_to_stderr(f"Wrote the results to {out}.{advice}")

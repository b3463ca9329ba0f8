"""What a report shows about one result. A module of `kinds` builds it, and `page` renders it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from ordinate.plot.data.scores import Plottable


class Paragraph(NamedTuple):
    """Text. `style` is "advice" for a recommendation, or "summary" to keep its line breaks."""

    text: str
    style: str = ""


class ReportFigure(NamedTuple):
    """A figure. `name` is its HTML id and the stem of its file."""

    name: str
    title: str
    caption: str
    figure: Figure


class ReportTable(NamedTuple):
    """A table, whose index is its first column. With a `name`, it is also written as a CSV file.

    `styles` has the CSS class of each cell.
    """

    title: str
    caption: str
    frame: pd.DataFrame
    name: str = ""
    styles: pd.DataFrame | None = None


type Block = Paragraph | ReportFigure | ReportTable


class Context(NamedTuple):
    """What a builder knows besides its result: the requested scaling, and the other results."""

    scaling: str | None = None
    results: Sequence[object] = ()

    def find_result[T](self, kind: type[T]) -> T | None:
        """Return the first of `results` that is a `kind`, or None."""
        return next((result for result in self.results if isinstance(result, kind)), None)


@dataclass(frozen=True, kw_only=True)
class ReportContent:
    """The part of a report that describes one result.

    Attributes
    ----------
    headline : str
    sections : mapping of str to sequence of blocks
        By title. The blocks under "" follow the headline. None stands for an omitted block.
    methods : str
        The methods paragraph. It cites keys of `methods.references.REFERENCES`.
    variables : sequence of labels
        The metadata columns that the page reports on, besides those that the call names.
    tested_variables : sequence of labels
        Any others that are needed to repeat the result.
    ordination : Ordination, Analysis or DataFrame, optional
        What the interactive view shows.
    parent : result, optional
        The fit that this result describes, which the report then covers too.
    files : mapping of str to (DataFrame, str)
        CSV files that are not shown, by stem, each with its description.
    write_files : callable, optional
        Writes other files into a directory, and returns a description of each by name.
    """

    headline: str
    sections: Mapping[str, Sequence[Block | None]]
    methods: str
    notes: Sequence[str] = ()
    variables: Sequence[Hashable] = ()
    tested_variables: Sequence[Hashable] = ()
    ordination: Plottable | None = None
    parent: object = None
    files: Mapping[str, tuple[pd.DataFrame, str]] = field(default_factory=dict)
    write_files: Callable[[Path], Mapping[str, str]] | None = None

"""The public call that writes a report."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from ordinate._typing import PathName
from ordinate.analysis import Analysis
from ordinate.io import open_output_directory
from ordinate.io.output_directory import get_owner
from ordinate.report.arguments import find_sources
from ordinate.report.assembly import Report, VariableSelection
from ordinate.results.base import Result

type Reportable = Result | pd.DataFrame | pd.Series


def write_report(
    analysis: Reportable | Sequence[Reportable],
    path: PathName,
    *,
    protect: Iterable[PathName | None] | PathName = (),
    title: str | None = None,
    code: str | None = None,
    metadata: pd.DataFrame | None = None,
    include_metadata: VariableSelection = (),
    scaling: str | None = None,
) -> Path:
    """Write report.html into a directory, with its figures, tables and inputs as files.

    They replace the files of an earlier report of the same kind there, and no others.

    Parameters
    ----------
    analysis : result, or list of results
        Any analysis, fit, test or calibration. A list, such as a fit and its tests, gives one
        report, with the headline of the first.
    path : str or path-like
        The output directory, which is created if necessary.
    protect : path or iterable of paths, default ()
        Files that must not be replaced, besides the table and metadata that were read.
    title : str, optional
        The name of the table in the report, such as the name of its file.
    code : str, optional
        The code or command that repeats the analysis. By default, Python that makes the same
        calls on copies of their inputs, which are written beside the report.
    metadata : DataFrame, optional
        Where to find `include_metadata`, by row id. By default, the result's own metadata.
    include_metadata : "all", label or iterable of labels, default ()
        Metadata columns to embed for the interactive view, besides those that the result used or
        reports on. Anyone who has the file can read them.
    scaling : str, optional
        The scaling of a fit's scores; by default its first.

    Returns
    -------
    Path
        The path of report.html. If another command has a report in `path`, the name has a prefix.

    Raises
    ------
    TableError
        If `analysis` is not a result, a column or `scaling` is unknown, `path` is not writable, or
        a protected, edited or unrelated file would be replaced.
    """
    results = list(analysis) if isinstance(analysis, list | tuple) else [analysis]
    report = Report(results, scaling, metadata, include_metadata)
    inputs = [protect] if protect is None or isinstance(protect, str | PathLike) else protect
    protected = [*inputs, *(source for result in results for source in find_sources(result))]
    command = "analyze" if isinstance(results[0], Analysis) else "write_report"
    with open_output_directory(path, protected, command=command) as directory:
        prefix = select_prefix(path, command)
        files = report.write_data_files(directory)
        name = report.write_page(directory, prefix, files, title, code)
    return Path(path).expanduser() / name


def select_prefix(path: PathName, command: str) -> str:
    """Return "", or a prefix for the report's files if another command has a report in `path`."""
    return "" if get_owner(path, "report.html") in (None, command) else f"{command}_"

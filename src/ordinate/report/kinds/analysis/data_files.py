"""The tables of an analysis, as files for other programs."""

from dataclasses import replace
from pathlib import Path

from ordinate import __version__
from ordinate.analysis import Analysis
from ordinate.io import write_csv
from ordinate.methods.registry import COMPARED_METHODS
from ordinate.plot.data.scores import get_plot_scores
from ordinate.report import table_files
from ordinate.results.ordination import TableOrdination
from ordinate.results.serialization import write_json

MAX_JSON_ROWS = 20_000


def write_data_files(analysis: Analysis, directory: Path) -> dict[str, str]:
    """Write the CSV files and analysis.json, and return a description of each by name."""
    write_csv(analysis.gradients.rename_axis("row"), directory / "gradients.csv")
    write_csv(analysis.order.rename_axis("row"), directory / "order.csv")
    write_csv(analysis.optima.rename_axis("column"), directory / "optima.csv")
    (directory / "scores").mkdir()
    for method, fit in analysis.fits.items():
        rows, columns = get_plot_scores(fit)[:2]
        write_csv(rows.rename_axis("row"), directory / "scores" / f"{method}_rows.csv")
        if len(columns):
            write_csv(columns.rename_axis("column"), directory / "scores" / f"{method}_columns.csv")
    scalings = {
        key: fit.scalings[0]
        for key, fit in analysis.fits.items()
        if isinstance(fit, TableOrdination)
    }
    _write_analysis_json(analysis, scalings, directory / "analysis.json")
    listed = "; ".join(
        f"{COMPARED_METHODS[key].inline_name}: {name}" for key, name in scalings.items()
    )
    structure = {}
    for name, values in {"clusters": analysis.clusters, "angles": analysis.angles}.items():
        if values is not None:
            write_csv(values.rename_axis("row"), directory / f"{name}.csv")
            structure[f"{name}.csv"] = f"The {name.removesuffix('s')} of each row."
    return structure | {
        "gradients.csv": f"The positions, by {COMPARED_METHODS[analysis.method].inline_name}.",
        "order.csv": "The rows in order, with 95% intervals for their ranks and positions.",
        "optima.csv": "The optimum of each column.",
        "sorted_table.csv": _write_sorted_table(analysis, directory / "sorted_table.csv"),
        "scores/": f"Each method's scores for the rows and columns it fitted. Scalings: {listed}.",
        "analysis.json": "The verdict and its evidence, for programs.",
    }


def _write_sorted_table(analysis: Analysis, path: Path) -> str:
    if not table_files.is_writable(analysis.table):
        return "Not written, as the table is too large. Sort it by order.csv and optima.csv."
    table_files.write_table_file(analysis.table.take(*analysis.compute_sort_indices()), path)
    layout = " It is large, so each record is one non-zero cell." * table_files.is_long(
        analysis.table
    )
    return f"The table, sorted along the first gradient.{layout}"


def _write_analysis_json(analysis: Analysis, scalings: dict[str, str], path: Path) -> None:
    if len(analysis.table.rows) <= MAX_JSON_ROWS:
        content = analysis.to_dict()
    else:
        without_rows = replace(analysis, gradients=analysis.gradients[:0], order=analysis.order[:0])
        content = without_rows.to_dict() | dict.fromkeys(
            ["gradients", "order", "clusters", "angles"]
        )
    write_json(content | {"scalings": scalings, "ordinate_version": __version__}, path)

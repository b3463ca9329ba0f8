"""The sections and tables of the report on an analysis."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from ordinate.analysis import Analysis
from ordinate.analysis.significance import select_significant
from ordinate.data.naming import get_column_names, get_nouns
from ordinate.plot.data.text import capitalize_first, truncate_label
from ordinate.report.content import Block, Context, Paragraph, ReportContent, ReportTable
from ordinate.report.kinds import diagnosis
from ordinate.report.kinds.analysis import figures
from ordinate.report.kinds.analysis.data_files import write_data_files
from ordinate.report.kinds.analysis.methods_text import format_methods
from ordinate.results.protocols import LikelihoodModel

_MAX_VARIABLES_PER_GRADIENT = 6
_REGIONS = {"low": "Low end", "middle": "Middle", "high": "High end"}


def build_content(analysis: Analysis, context: Context) -> ReportContent:
    fit, nouns = analysis.fits[analysis.method], get_nouns(analysis.table)
    # Only these are embedded for the view, so an unrelated private column stays out of the page.
    associations = select_significant(analysis.associations)
    associations = associations.groupby("gradient").head(_MAX_VARIABLES_PER_GRADIENT)
    associations = associations if analysis.n_gradients else associations.iloc[:0]
    variable = figures.select_variable(analysis)[0]
    sections: dict[str, Sequence[Block | None]] = {
        "": [Paragraph(text, "advice" * (analysis.reason in text)) for text in analysis.paragraphs],
        capitalize_first(f"{nouns.rows} and {nouns.columns}"): [
            *figures.build_gradient_figures(analysis),
            _build_defining_columns(analysis),
        ],
        "Metadata": [figures.build_metadata(analysis), _build_associations(associations)],
        "Which axes are real": [
            *diagnosis.build_evidence(analysis.diagnosis),
            *figures.build_axis_figures(analysis),
            diagnosis.build_verdicts(analysis.diagnosis),
            _build_comparison(analysis),
        ],
    }
    return ReportContent(
        headline=analysis.headline,
        sections=sections,
        methods=format_methods(analysis),
        notes=[*analysis.notes, *fit.notes * isinstance(fit, LikelihoodModel)],
        variables=[*[variable] * (variable is not None), *associations["variable"]],
        tested_variables=list(analysis.associations["variable"]),
        ordination=analysis,
        write_files=partial(write_data_files, analysis),
    )


def _build_defining_columns(analysis: Analysis) -> ReportTable | None:
    if not analysis.n_gradients or (columns := analysis.defining_columns).empty:
        return None
    names = [truncate_label(name, 50) for name in get_column_names(analysis.table, columns.index)]
    lists = (
        columns[["gradient", "where"]]
        .assign(name=names)
        .groupby(["gradient", "where"])["name"]
        .agg(", ".join)
    )
    frame = lists.unstack().reindex(columns=list(_REGIONS)).rename(columns=_REGIONS)
    title = f"The {get_nouns(analysis.table).columns} that define each gradient"
    return ReportTable(title, "They are listed by descending R².", _number_gradients(frame))


def _build_associations(associations: pd.DataFrame) -> ReportTable | None:
    if associations.empty:
        return None
    is_numeric = associations["kind"] == "number"
    frame = pd.DataFrame(
        {
            "Variable": associations["variable"].map(str),
            "Spearman's rho": associations["rho"].where(is_numeric),
            "Rank eta": associations["strength"].mask(is_numeric),
            "Levels, low to high": associations["direction"].mask(is_numeric),
            "p_value": associations["p_value"],
        }
    ).set_index(associations["gradient"])
    caption = "Rank eta is the correlation ratio of a factor with the ranks. " * (
        not is_numeric.all()
    )
    caption += "P-values are adjusted for the number of variables. analysis.json has every test."
    frame = _number_gradients(frame.dropna(axis=1, how="all"))
    return ReportTable("The variables most associated with each gradient", caption, frame)


def _build_comparison(analysis: Analysis) -> ReportTable | None:
    if not analysis.n_gradients:
        return None
    comparison, column = analysis.comparison, get_nouns(analysis.table).column
    frame = diagnosis.rename_methods(comparison[["axes", "explained", "agreement"]])
    styles = pd.DataFrame(
        dict.fromkeys(frame, comparison["recommended"].map({True: "recommended", False: ""}))
    )
    caption = (
        f"The recommended one is in bold. Explained is the mean R² of a {column} on smooth curves "
        "along those axes, cross-validated for a table of sites. "
        "Agreement is the absolute Spearman's rho with the recommended axis 1."
    )
    return ReportTable(
        "The methods compared", caption, frame.rename(columns=str.capitalize), styles=styles
    )


def _number_gradients(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename(index=lambda name: name.removeprefix("axis")).rename_axis("Gradient")

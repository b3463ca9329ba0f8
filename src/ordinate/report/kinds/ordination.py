"""The report on any ordination. The builders of particular methods extend it."""

import pandas as pd

from ordinate import plot
from ordinate.data.naming import Nouns
from ordinate.diagnosis import Diagnosis
from ordinate.methods.registry import METHODS
from ordinate.plot.data.scores import PlotScores, get_plot_scores
from ordinate.plot.data.text import capitalize_first
from ordinate.report import phrases
from ordinate.report.arguments import get_fit_call
from ordinate.report.content import (
    Block,
    Context,
    Paragraph,
    ReportContent,
    ReportFigure,
    ReportTable,
)
from ordinate.results.ordination import Ordination, TableOrdination
from ordinate.results.protocols import HasEigenvalues, HasPredictors

_OPTION_SENTENCES = {
    "scale": "Each {column} was standardized to unit variance.",
    "downweight": "Rare {columns} were downweighted.",
    "supplementary_rows": "Supplementary {rows} were projected onto the fitted axes.",
    "supplementary_columns": "Supplementary {columns} were projected onto the fitted axes.",
    "mask": "Masked cells were excluded from the likelihood.",
    "offset": "A known offset was added to the linear predictor.",
}


def build_content(fit: Ordination, context: Context) -> ReportContent:
    scaling = context.scaling if isinstance(fit, TableOrdination) else None
    scores, info = get_plot_scores(fit, scaling), METHODS[fit.method]
    nouns, summary = scores.nouns, fit.summary().partition("\n")[2]
    files = {"row_scores": (scores.rows, f"The scores of the {nouns.rows}.")}
    if len(scores.columns):
        files["column_scores"] = scores.columns, f"The scores of the {nouns.columns}."
    if isinstance(fit, TableOrdination) and scaling:
        summary = summary.replace(f"{fit.scalings[0]} scaling", f"{scaling} scaling")
    return ReportContent(
        headline=capitalize_first(info.full_name),
        sections={
            "": [Paragraph(summary, "summary")],
            "Ordination": _build_axis_blocks(fit, scores, context, scaling),
            capitalize_first(nouns.columns): _build_column_blocks(fit, scores),
        },
        methods=_describe_fit(fit, scores),
        notes=fit.notes,
        ordination=fit,
        files=files,
    )


def describe_biplot(nouns: Nouns, is_linear: bool) -> str:
    """Return a sentence on how to read the columns of a biplot."""
    if is_linear:
        return f"Each {nouns.column} (+) increases in its direction from the origin."
    return f"Each {nouns.column} (+) is most abundant in the {nouns.rows} near it."


def _build_axis_blocks(
    fit: Ordination, scores: PlotScores, context: Context, scaling: str | None
) -> list[Block]:
    if not scores.axis_titles:
        return []
    nouns, info = scores.nouns, METHODS[fit.method]
    title, caption = capitalize_first(nouns.rows), f"Nearby {nouns.rows} are similar."
    if len(scores.columns):
        title, caption = f"{title} and {nouns.columns}", describe_biplot(nouns, info.is_linear)
    if isinstance(fit, HasPredictors):
        caption += (
            " Arrows are numeric predictors, and black markers are centroids of factor levels."
        )
    blocks: list[Block] = [
        ReportFigure("biplot", title, caption, plot.biplot(fit, scaling=scaling))
    ]
    if isinstance(fit, HasEigenvalues):
        caption = (
            "A large eigenvalue does not show that an axis is a gradient: an arch has one too."
        )
        figure = plot.scree(fit, context.find_result(Diagnosis))
        axes = pd.DataFrame({"eigenvalue": fit.eigenvalues, "explained": fit.explained})
        blocks += [
            ReportFigure("scree", "Eigenvalues", caption, figure),
            ReportTable(
                "Eigenvalues",
                f"Explained: the proportion of the total {info.inertia_name}.",
                axes,
                "eigenvalues",
            ),
        ]
    return blocks


def _build_column_blocks(fit: Ordination, scores: PlotScores) -> list[Block]:
    if scores.table is None or scores.columns.empty:
        return []
    nouns = scores.nouns
    caption = f"The {nouns.columns} shown contribute most to each third of the axis."
    return [
        ReportFigure(
            "sorted_table",
            "The table, sorted along axis 1",
            "A gradient shows as a diagonal band.",
            plot.heatmap(fit),
        ),
        ReportFigure(
            "response_curves", "Responses along axis 1", caption, plot.response_curves(fit)
        ),
    ]


def _describe_fit(fit: Ordination, scores: PlotScores) -> str:
    table, call, nouns = scores.table, get_fit_call(fit), scores.nouns
    data = nouns.format_rows(len(scores.rows)) if table is None else phrases.format_size(table)
    preparation = phrases.describe_transform(getattr(fit, "transformation", None), table)
    if (distances := getattr(fit, "distances", None)) is not None:
        preparation = phrases.describe_distances(distances)
    options = (
        sentence.format(**nouns._asdict())
        for name, sentence in _OPTION_SENTENCES.items()
        if _is_set(call.get_argument(name))
    )
    return phrases.join_sentences(
        f"We analysed {data} with {METHODS[fit.method].name_with_citations}.",
        preparation,
        *options,
    )


def _is_set(value: object) -> bool:
    return bool(len(value)) if hasattr(value, "__len__") else bool(value)

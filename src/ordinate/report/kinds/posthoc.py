"""The reports on fitted variables, Procrustes rotations and weighted averages."""

import pandas as pd

from ordinate import plot
from ordinate._formatting import format_count
from ordinate.analysis import Analysis
from ordinate.methods.posthoc import EnvFit, Procrustes
from ordinate.methods.posthoc.ellipses import ConfidenceEllipses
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
from ordinate.results.ordination import Ordination

_MAX_DRAWN_VARIABLES = 8


def build_envfit(result: EnvFit, context: Context) -> ReportContent:
    call = get_fit_call(result)
    source, blocks = call.get_argument("ordination"), list[Block]()
    r_squared = pd.concat([result.vectors["r2"], result.factors["r2"]]).sort_values(ascending=False)
    is_fit = isinstance(source, Ordination | Analysis)
    if is_fit or isinstance(source, pd.DataFrame):
        caption = (
            "An arrow points to higher values, and its length is proportional to its correlation."
        )
        figure = plot.biplot(source, show="rows", envfit=result, axes=[1, 2][: len(result.centre)])
        blocks.append(ReportFigure("envfit", "Fitted variables", caption, figure))
    if len(result.vectors):
        caption = "The direction of each, at unit length."
        blocks.append(ReportTable("Numeric variables", caption, result.vectors, "vectors"))
    if len(result.factors):
        caption = "R² is the proportion of the scores' variance between levels."
        blocks.append(ReportTable("Factors", caption, result.factors, "factors"))
    axes = format_count(len(result.centre), "axis", "axes")
    return ReportContent(
        headline="Variables fitted onto the ordination",
        sections={"": blocks},
        methods=phrases.join_sentences(
            f"Each variable was fitted onto the scores on {axes}: numeric variables by linear "
            "regression, and factors by their centroids.",
            phrases.describe_permutations(call, result.notes),
            "They were not adjusted for the number of variables." * bool(result.permutations),
        ),
        notes=result.notes,
        variables=list(r_squared.index),
        ordination=source if isinstance(source, pd.DataFrame) else None,
        parent=source if is_fit else None,
        files={"envfit_centroids": (result.centroids, "The centroids of factor levels.")},
    )


def build_procrustes(result: Procrustes, context: Context) -> ReportContent:
    call, caption = get_fit_call(result), "Short lines mean that the two ordinations agree."
    figure = ReportFigure(
        "procrustes", "The superimposed ordinations", caption, plot.procrustes(result)
    )
    axes = format_count(result.target.shape[1], "axis", "axes")
    return ReportContent(
        headline="Procrustes comparison of two ordinations",
        sections={"": [Paragraph(result.summary(), "summary"), figure]},
        methods=phrases.join_sentences(
            f"Two ordinations were superimposed on {axes} by Procrustes rotation, and "
            "compared by their Procrustes correlation (Peres-Neto and Jackson 2001).",
            phrases.describe_permutations(call, result.notes),
        ),
        notes=result.notes,
        files={
            "rotated": (result.rotated, "The rotated scores."),
            "residuals": (result.residuals.to_frame(), "The distance between each pair of scores."),
        },
    )


def build_ellipses(result: ConfidenceEllipses, context: Context) -> ReportContent:
    figure = ReportFigure("ellipses", "Confidence ellipses", "", plot.ellipses(result))
    return ReportContent(
        headline="Confidence ellipses",
        sections={"": [figure]},
        methods=f"We computed {result.summary()}.",
        notes=result.notes,
        parent=result.fit,
        files={
            "row_ellipses": (result.rows, "The ellipse of each row."),
            "column_ellipses": (result.columns, "The ellipse of each column."),
        },
    )


def build_averages(averages: pd.DataFrame | pd.Series, context: Context) -> ReportContent:
    frame, is_expanded = pd.DataFrame(averages), get_fit_call(averages).get_argument("expand")
    return ReportContent(
        headline="Weighted averages",
        sections={"": [ReportTable("Weighted averages", "", frame, "averages")]},
        methods=phrases.join_sentences(
            "Each variable was averaged with the untransformed abundances as weights.",
            "The averages were expanded to the variance of the variable." * bool(is_expanded),
        ),
        variables=list(frame.columns),
    )

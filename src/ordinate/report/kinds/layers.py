"""The report on a log-linear, UNIDIFF or layered RC model."""

from ordinate import plot
from ordinate._formatting import format_count
from ordinate.methods.rc.layered.result import AssociationFit
from ordinate.report import phrases
from ordinate.report.content import (
    Block,
    Context,
    Paragraph,
    ReportContent,
    ReportFigure,
    ReportTable,
)

_CITATIONS = {
    "unidiff": " (Xie 1992)",
    "rc_homogeneous": " (Goodman 1986)",
    "rc_heterogeneous": " (Goodman 1986)",
}
_TABLES = {
    "axis_association": "The association of each axis",
    "row_scores": "Row scores",
    "column_scores": "Column scores",
    "interaction": "The log interaction of the first layer",
    "diagonal_parameters": "Diagonal parameters, on the log scale",
}


def build_content(fit: AssociationFit, context: Context) -> ReportContent:
    estimates = [
        ReportTable(title, "", frame, name)
        for name, title in _TABLES.items()
        if (frame := getattr(fit, name)) is not None
    ]
    summary = Paragraph(fit.summary().partition("\n")[2], "summary")
    return ReportContent(
        headline=fit.structure.title,
        sections={"": [summary], "Association": _build_association(fit), "Estimates": estimates},
        methods=_describe_model(fit),
        notes=fit.notes,
        files={"fitted": (fit.fitted(), "The expected cells.")},
    )


def _build_association(fit: AssociationFit) -> list[Block]:
    if fit.association is None or not fit.converged or fit.sample_size is None:
        return []
    caption = "Intervals are 95%, from asymptotic standard errors."
    title, blocks = "The association of each layer", list[Block]()
    if len(fit.association) > 1:
        blocks.append(ReportFigure("layer_association", title, "", plot.layer_association(fit)))
    return [*blocks, ReportTable(title, caption, fit.association_intervals(), "association")]


def _describe_model(fit: AssociationFit) -> str:
    layout, estimator = fit.structure.layout, "penalized" if fit.penalty else "maximum"
    tables = format_count(len(layout.layers), "table")
    return phrases.join_sentences(
        f"We analysed {tables} of {len(layout.rows):,} by {len(layout.columns):,} categories. The "
        f"model, {fit.structure.title}{_CITATIONS.get(fit.model, '')}, was fitted by Poisson "
        f"{estimator} likelihood, with deviance {fit.deviance:,.1f} on {fit.df_residual:,} df.",
        "Each diagonal cell had its own parameter." * fit.structure.has_diagonal,
        phrases.describe_sample_size(layout.tables),
        "The fit did not converge." * (not fit.converged),
    )

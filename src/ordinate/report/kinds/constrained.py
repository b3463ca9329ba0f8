"""The report on CCA, RDA and dbRDA."""

from dataclasses import replace

import pandas as pd

from ordinate import plot
from ordinate.methods.constrained.dbrda import DBRDAFit
from ordinate.methods.constrained.result import ConstrainedFit
from ordinate.report import phrases
from ordinate.report.content import Block, Context, ReportContent, ReportFigure, ReportTable
from ordinate.report.kinds import ordination


def build_content(fit: ConstrainedFit | DBRDAFit, context: Context) -> ReportContent:
    content, scaling = ordination.build_content(fit, context), context.scaling
    inertia = pd.DataFrame(
        {"inertia": fit.inertia, "proportion": fit.inertia / (fit.total_inertia or 1)}
    )
    r_squared = f"R² = {fit.r2:.3f}; adjusted R² = {fit.adjusted_r2:.3f}."
    vif_caption = "Above about 10, a predictor is nearly determined by the others."
    blocks: list[Block] = [
        ReportTable("The partition of the inertia", r_squared, inertia, "inertia"),
        ReportTable("Variance inflation factors", vif_caption, fit.vif.to_frame("VIF"), "vif"),
    ]
    if fit.row_scores.shape[1]:
        caption = "LC scores are the positions that the predictors alone give."
        figure = plot.biplot(fit, scaling=scaling, show="rows", row_scores="lc")
        blocks.append(ReportFigure("lc_scores", "LC scores", caption, figure))
    methods = phrases.join_sentences(
        content.methods,
        f"The model formula was {fit.formula}.",
        "R² was adjusted for its mean under the null hypothesis (Peres-Neto et al. 2006).",
    )
    files = {
        "lc_scores": (fit.lc_scores(scaling), "The LC scores."),
        "arrows": (fit.arrows(scaling), "The arrows of the predictors."),
        "centroids": (fit.centroids(scaling), "The centroids of factor levels."),
    }
    sections = {"": [], "Ordination": [], "Predictors": blocks} | dict(content.sections)
    return replace(content, sections=sections, methods=methods, files={**content.files, **files})

"""The report on the unimodal model."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from ordinate import plot
from ordinate._formatting import format_count, format_list
from ordinate.data.naming import get_nouns
from ordinate.methods.unimodal import ConcurrentFit, UnimodalFit
from ordinate.methods.unimodal.robust import RobustFit
from ordinate.notes import find_note
from ordinate.plot.data.text import capitalize_first
from ordinate.report import phrases
from ordinate.report.arguments import get_fit_call
from ordinate.report.content import Block, Context, ReportContent, ReportFigure, ReportTable
from ordinate.report.kinds import likelihood, ordination


def build_content(fit: UnimodalFit, context: Context) -> ReportContent:
    content, nouns = ordination.build_content(fit, context), get_nouns(fit.table)
    sections = {**content.sections, "Goodness of fit": likelihood.build_checks(fit)}
    if fit.n_axes:
        caption, title = (
            "The tolerance is the SD of the response curve.",
            capitalize_first(nouns.columns),
        )
        optima = ReportFigure("optima", "Optima and tolerances", caption, plot.optima(fit))
        sections[title] = [optima, *sections[title]]
    sections["Design"] = _build_design_blocks(fit)
    files = {
        "tolerances": (fit.tolerances, f"The tolerances of the {nouns.columns}."),
        "maxima": (fit.maxima.to_frame(), "The expected value at each optimum."),
    }
    methods = f"{content.methods} {describe_model(fit)}"
    return replace(content, sections=sections, methods=methods, files={**content.files, **files})


def build_column_tests(tests: pd.DataFrame, context: Context) -> ReportContent:
    call = get_fit_call(tests)
    fit, term = call.get_argument("self"), call.get_argument("term")
    nouns, caption = (
        get_nouns(fit.table),
        "Effects are on the link scale. q is the false discovery rate.",
    )
    blocks: list[Block] = [
        ReportFigure("column_tests", f"The effect of {term}", "", plot.column_tests(tests)),
        ReportTable("Tests, by ascending p", caption, tests.sort_values("p_value"), "column_tests"),
    ]
    return ReportContent(
        headline=f"The {nouns.columns} that respond to {term}",
        sections={"": blocks},
        methods=f"We tested the response of each {nouns.column} to {term} by its likelihood ratio, "
        "and controlled the false discovery rate (Benjamini and Hochberg 1995).",
        notes=tests.attrs["notes"],
        parent=fit,
    )


def describe_model(fit: UnimodalFit) -> str:
    """Return sentences on the family, the terms and the estimator."""
    nouns = get_nouns(fit.table)
    features = [
        format_count(fit.n_axes, "latent gradient"),
        f"{fit.distribution.display_name} responses",
        "a common tolerance"
        if fit.has_equal_tolerances
        else f"a tolerance for each {nouns.column}",
        *[f"a random {nouns.row} effect for sampling depth"] * (fit.row_effects is not None),
    ]
    estimator = (
        f"The positions of the {nouns.rows} were estimated as fixed parameters."
        if fit.positions == "fixed"
        else f"The positions of the {nouns.rows} were treated as normal and integrated out of the "
        f"likelihood, and the parameters of the {nouns.columns} were shrunk towards common means."
    )
    if isinstance(fit, RobustFit):
        estimator = (
            f"The positions of the {nouns.rows} came from a quasi-Poisson model of cube roots "
            "with equal tolerances, rotated to the principal axes of the fitted Hellinger "
            "values. The response curves were then fitted given those positions."
        )
    return phrases.join_sentences(
        f"The unimodal model had {format_list(features)}.",
        estimator,
        *_describe_design(fit),
        likelihood.describe_convergence(fit),
    )


def _describe_design(fit: UnimodalFit) -> Iterator[str]:
    design, column = fit.design, get_nouns(fit.table).column
    if design.covariates:
        formula = design.covariates.formula
        yield f"Each {column} had its own coefficients for {formula}, shrunk towards their means."
    if design.predictors:
        formula = design.predictors.formula
        yield f"The mean position was a linear function of {formula} (concurrent ordination)."
    if design.groups:
        yield f"Positions had a random intercept for each level of {design.groups.name}."
    if find_note(fit.notes, "constraints"):
        yield "The order of the positions was constrained by known pairs."


def _build_design_blocks(fit: UnimodalFit) -> list[Block]:
    blocks: list[Block] = []
    if fit.design.covariates or fit.design.groups:
        title = "The explained variation, by source"
        blocks.append(ReportFigure("column_partition", title, "", plot.column_partition(fit)))
    if isinstance(fit, ConcurrentFit):
        title = "The effects of the predictors"
        blocks += [
            ReportFigure("predictor_effects", title, "", plot.predictor_effects(fit)),
            ReportTable(
                title, "Intervals are 95%.", fit.predictor_intervals(), "predictor_intervals"
            ),
        ]
    if fit.contradicted_constraints is not None and len(fit.contradicted_constraints):
        title = "The constraints that the data contradict"
        blocks.append(ReportTable(title, "", fit.contradicted_constraints))
    return blocks

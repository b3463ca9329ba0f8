"""The reports on an RC model, and on a comparison of such models."""

from dataclasses import replace

import pandas as pd

from ordinate import plot
from ordinate.methods.rc import RCFit
from ordinate.report import phrases
from ordinate.report.arguments import get_fit_call
from ordinate.report.content import Block, Context, ReportContent, ReportFigure, ReportTable
from ordinate.report.kinds import likelihood, ordination

_OPTION_SENTENCES = {
    "diagonal": "Each diagonal cell had its own parameter.",
    "symmetric": "Row and column scores were constrained to be equal.",
}


def build_content(fit: RCFit, context: Context) -> ReportContent:
    content, blocks = ordination.build_content(fit, context), list[Block]()
    if len(fit.association):
        caption = "Phi is the intrinsic association of each axis."
        blocks.append(
            ReportTable("Association", caption, fit.association.to_frame(), "association")
        )
    if fit.link_profile is not None:
        caption = "Power 0 is the RC model, and power 1 is that of CA."
        blocks.append(ReportFigure("link_profile", "The link", caption, plot.link_profile(fit)))
    sections = {**content.sections, "Goodness of fit": blocks + likelihood.build_checks(fit)}
    return replace(content, sections=sections, methods=f"{content.methods} {describe_model(fit)}")


def build_comparison(models: pd.DataFrame, context: Context) -> ReportContent:
    caption = "A small p-value means lack of fit. The lowest BIC marks the preferred model."
    return ReportContent(
        headline="Comparison of association models",
        sections={"": [ReportTable("Goodness of fit", caption, models, "models")]},
        methods=phrases.join_sentences(
            "We compared association models (Goodman 1986) by their Poisson deviance.",
            *_describe_options(models),
        ),
    )


def describe_model(fit: RCFit) -> str:
    """Return sentences on the link, the estimator and the fit."""
    link = "a log link" if fit.link == 0 else f"a link of power {fit.link:.2f}"
    estimator = (
        f"penalized likelihood (penalty {fit.penalty:.3g})" if fit.penalty else "maximum likelihood"
    )
    return phrases.join_sentences(
        f"The RC({len(fit.association)}) model had {link}, and was fitted by Poisson {estimator}, "
        f"with deviance {fit.deviance:,.1f} on {fit.df_residual:,} df.",
        *_describe_options(fit),
        phrases.describe_sample_size([fit.table]),
        likelihood.describe_convergence(fit),
    )


def _describe_options(result: object) -> list[str]:
    call = get_fit_call(result)
    return [sentence for name, sentence in _OPTION_SENTENCES.items() if call.get_argument(name)]

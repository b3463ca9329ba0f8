"""The reports on PCoA and NMDS."""

from dataclasses import replace

from ordinate import plot
from ordinate.methods.distance.nmds import NMDSFit
from ordinate.methods.distance.pcoa import PCoAFit
from ordinate.report import phrases
from ordinate.report.content import Context, ReportContent, ReportFigure
from ordinate.report.kinds import ordination

_CORRECTIONS = {"lingoes": "Lingoes 1971", "cailliez": "Cailliez 1983"}


def build_pcoa(fit: PCoAFit, context: Context) -> ReportContent:
    content, correction = ordination.build_content(fit, context), "were not corrected"
    if fit.correction:
        correction = f"were removed by an additive constant ({_CORRECTIONS[fit.correction]})"
    return replace(content, methods=f"{content.methods} Any negative eigenvalues {correction}.")


def build_nmds(fit: NMDSFit, context: Context) -> ReportContent:
    content, caption = (
        ordination.build_content(fit, context),
        "Stress is the scatter about the line.",
    )
    shepard = ReportFigure("shepard", "Shepard diagram", caption, plot.shepard(fit))
    methods = phrases.join_sentences(
        content.methods,
        f"Ties had the primary treatment. The best of {fit.starts} starts had a stress of "
        f"{fit.stress:.3f} in {fit.row_scores.shape[1]} dimensions.",
        "It did not converge." * (not fit.converged),
    )
    return replace(
        content, sections={**content.sections, "Goodness of fit": [shepard]}, methods=methods
    )

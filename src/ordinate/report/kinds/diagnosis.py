"""The report on a diagnosis, and the tables that an analysis shares with it."""

import pandas as pd

from ordinate import plot
from ordinate.diagnosis import Diagnosis
from ordinate.engines.quasi.settings import SIGNIFICANCE
from ordinate.methods.registry import COMPARED_METHODS
from ordinate.plot.data.text import capitalize_first
from ordinate.report.arguments import get_fit_call
from ordinate.report.content import Block, Context, ReportContent, ReportFigure, ReportTable
from ordinate.results.ordination import Ordination

_STEP_HEADINGS = {
    "gain": "Gain",
    "gain_lower": "Lower",
    "gain_upper": "Upper",
    "p_value": "p_value",
    "replication": "Replication",
    "size": "Relative size",
    "counted": "Counted",
}


def build_content(diagnosis: Diagnosis, context: Context) -> ReportContent:
    arguments = list(get_fit_call(diagnosis).arguments.values())[1:2]  # the judged ordination
    return ReportContent(
        headline=diagnosis.summary().partition("\n")[0],
        sections={"": [build_verdicts(diagnosis), *build_evidence(diagnosis)]},
        methods=describe_diagnosis(diagnosis),
        notes=diagnosis.notes,
        ordination=next((each for each in arguments if isinstance(each, pd.DataFrame)), None),
        parent=next((each for each in arguments if isinstance(each, Ordination)), None),
        files={"axes": (diagnosis.axes.set_index(["method", "axis"]), "The verdict on each axis.")},
    )


def build_verdicts(diagnosis: Diagnosis) -> ReportTable | None:
    """Return the verdicts, with a row for each method and a column for each axis."""
    if (axes := diagnosis.axes).empty:
        return None
    descriptions = axes["description"].mask(axes["verdict"] == "noise", "noise")
    descriptions = descriptions.mask(axes["verdict"] == "artefact", "artefact: " + descriptions)
    texts, styles = (
        axes.assign(cell=cells)
        .pivot(index="method", columns="axis", values="cell")
        .loc[axes["method"].unique()]
        .fillna("")
        for cells in (descriptions, axes["verdict"])
    )
    frame = rename_methods(texts).add_prefix("Axis ")
    return ReportTable("The verdict on each axis", "", frame, styles=styles)


def build_evidence(diagnosis: Diagnosis) -> list[Block]:
    """Return the figure and the table of the evidence for each gradient that was tested."""
    steps, title = diagnosis.steps[list(_STEP_HEADINGS)], "The evidence for each gradient"
    frame = steps.dropna(axis=1, how="all").rename(columns=_STEP_HEADINGS).rename_axis("Gradient")
    if "Gain" not in frame:
        return [ReportTable(title, "", frame)]
    caption = (
        "Gain is the proportional reduction in held-out deviance, with its 90% interval. "
        "Replication is the correlation between its estimates from two halves of the columns."
    )
    remark = "A gradient counts if it improves prediction and is not a curve of earlier ones."
    figure = ReportFigure("gains", "Prediction of held-out cells", remark, plot.gains(diagnosis))
    return [figure, ReportTable(title, caption, frame)]


def describe_diagnosis(diagnosis: Diagnosis) -> str:
    """Return sentences on how gradients were counted and axes classified."""
    steps = diagnosis.steps
    counting = (
        "The number of gradients was the least number of CA axes of which all other significant "
        "axes were polynomials."
    )
    if steps["gain"].notna().any():
        counting = (
            "The number of gradients was chosen by cross-validation. Some cells were held "
            "out at a time, and predicted from a quasi-likelihood model of the square roots of the "
            "others (logistic, for dense presence-absence data), with log-quadratic responses, row "
            "effects, and latent positions in 0 to 3 dimensions, on a circle, or in classes. A "
            "dimension was added if a refit with it, or a factor of the residuals, lowered the "
            f"held-out deviance (one-sided p < {SIGNIFICANCE}, with standard errors over rows and "
            "over columns)."
        )
    elif diagnosis.n_gradients and steps["p_value"].isna().all():
        counting = "The table was a nearly perfect seriation in the order of CA's first axis."
    if covariates := get_fit_call(diagnosis).get_argument("covariates"):
        counting += f" The effects of {covariates} were removed."
    return (
        f"{counting} Axes that were polynomial functions of the gradients were classified as "
        "artefacts (Baccini et al. 1994)."
    )


def rename_methods(frame: pd.DataFrame) -> pd.DataFrame:
    """Replace the keys of methods in the index of `frame` by their display names."""
    names = [capitalize_first(COMPARED_METHODS[key].display_name) for key in frame.index]
    return frame.set_axis(pd.Index(names, name="Method"))

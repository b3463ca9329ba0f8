"""The report on a calibration."""

import pandas as pd

from ordinate import plot
from ordinate._formatting import format_list
from ordinate.methods.calibration import Calibration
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

_METHOD_NAMES = {
    "unimodal": "unimodal response curves (ter Braak 1985)",
    "wa": "weighted averaging (Birks et al. 1990)",
    "wapls": "WA-PLS (ter Braak and Juggins 1993)",
    "analogues": "modern analogues by Hellinger distance",
    "kernel": "kernel ridge regression on Hellinger distances",
}


def build_content(result: Calibration, context: Context) -> ReportContent:
    unknown = result.estimates.drop(result.held_out.index)
    caption = "RMSEP is the root mean squared error of prediction, in the variable's units."
    validation: list[Block] = [
        ReportFigure(
            "calibration",
            "Held-out estimates",
            "A perfect estimate is on the diagonal.",
            plot.calibration(result),
        ),
        ReportTable(
            "Errors on held-out data", caption, result.cross_validation, "cross_validation"
        ),
    ]
    return ReportContent(
        headline=f"Calibration of {result.variable}: RMSEP {result.rmsep:.3g}",
        sections={
            "": [Paragraph(result.summary(), "summary")],
            "Cross-validation": validation,
            "Estimates": _build_estimates(unknown if len(unknown) else result.estimates),
        },
        methods=_describe_calibration(result),
        notes=result.notes,
        files={
            "estimates": (result.estimates, "The estimate and interval of every row."),
            "held_out": (result.held_out, "Each known value, and its cross-validated estimate."),
            "optima": (result.optima.to_frame().join(result.tolerances), "Optima and tolerances."),
        },
    )


def build_prediction(estimates: pd.DataFrame, context: Context) -> ReportContent:
    call = get_fit_call(estimates)
    return ReportContent(
        headline=f"Estimates of {call.get_argument('self').variable}",
        sections={"": _build_estimates(estimates)},
        methods=f"It was applied to new data, with {call.get_argument('level'):.0%} intervals.",
        parent=call.get_argument("self"),
        files={"predictions": (estimates, "The estimate and interval of each new row.")},
    )


def _build_estimates(estimates: pd.DataFrame) -> list[Block]:
    caption = "An extrapolated row is unlike every known one, or beyond their range."
    return [
        ReportFigure("estimates", "Estimates and their intervals", "", plot.estimates(estimates)),
        ReportTable("Estimates", caption, estimates),
    ]


def _describe_calibration(result: Calibration) -> str:
    weights, transform = (
        result.cross_validation["weight"],
        get_fit_call(result).get_argument("transform"),
    )
    keys = (
        [key for key in _METHOD_NAMES if weights.get(key, 0) > 0]
        if result.method == "auto"
        else [result.method]
    )
    names = format_list([_METHOD_NAMES[key] for key in keys])
    uses_roots = transform == "hellinger" and not {"wa", "wapls"}.isdisjoint(keys)
    groups = f", holding out whole levels of {result.groups}" * (result.groups is not None)
    return phrases.join_sentences(
        f"We estimated {result.variable} from a training set of {len(result.held_out):,}, by "
        f"{'a stacked mean of ' * (len(keys) > 1)}{names}.",
        "Values were converted to proportions.",
        "Weighted averaging used their square roots." * uses_roots,
        f"The RMSEP was {result.rmsep:.3g} in {result.held_out['fold'].nunique()}-fold "
        f"cross-validation{groups}.",
    )

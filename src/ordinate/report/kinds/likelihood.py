"""What the reports on likelihood models share."""

from ordinate import plot
from ordinate.methods.rc import RCFit
from ordinate.methods.unimodal import UnimodalFit
from ordinate.report.content import Block, ReportFigure

_MAX_CHECKED_CELLS = 5_000_000  # the checks compute the fitted value of every cell


def build_checks(fit: RCFit | UnimodalFit) -> list[Block]:
    """Return the figures of goodness of fit."""
    if fit.table.shape[0] * fit.table.shape[1] > _MAX_CHECKED_CELLS:
        return []
    caption = "Under the model, residuals have no trend (left) and are near the line (right)."
    return [
        ReportFigure(
            "fitted",
            "Observed against fitted values",
            "A perfect fit is on the diagonal.",
            plot.fitted_against_observed(fit),
        ),
        ReportFigure("residuals", "Residuals", caption, plot.residuals(fit)),
    ]


def describe_convergence(fit: RCFit | UnimodalFit) -> str:
    """Return a sentence if `fit` did not converge, else ""."""
    return "" if fit.converged else "The fit did not converge."

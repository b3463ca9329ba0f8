"""The notes and warnings of an RC fit."""

from collections.abc import Iterator

from ordinate._formatting import format_count, format_list
from ordinate.engines.joint.model import JointModel
from ordinate.engines.joint.profile import LinkProfile
from ordinate.engines.joint.search import JointEstimate
from ordinate.methods.rc.layout import RCLayout


def describe_axis_count(
    requested: int, max_axes: int, n_fitted: int, estimate: JointEstimate
) -> Iterator[str]:
    if n_fitted == requested:
        return
    if n_fitted == max_axes:
        reason = "the table has too few cells for more"
    elif estimate.penalty:
        reason = "the penalty leaves no further association"
    else:
        reason = "the table has no further association"
    axes = format_count(n_fitted, "axis", "axes")
    yield f"The fit has {axes}, not the {requested} requested: {reason}."


def describe_penalty(
    layout: RCLayout, estimate: JointEstimate, is_requested: bool
) -> Iterator[str]:
    if not estimate.penalty:
        return
    label = f"The fit is penalized (penalty={estimate.penalty:.3g}), which shrinks the scores."
    if is_requested:
        yield label
    else:
        cause = _format_divergence(layout, estimate)
        yield f"No finite maximum-likelihood estimate was found{cause}. {label}"


def describe_link(profile: LinkProfile | None, power: float) -> Iterator[str]:
    if profile is None:
        return
    interval = "95% interval {:.2f} to {:.2f}".format(*profile.interval)
    if len(profile.powers) == 1:
        yield "The power is not identified (too few counts or cells), so the log link is kept."
    elif power:
        end = " No power beyond it was fitted." if power in profile.powers[[0, -1]] else ""
        yield f"The estimated link has power {power:.3f} ({interval}; 0 is log, 1 linear).{end}"
    else:
        yield f"The power does not differ from 0 ({interval}), so the log link is kept."


def generate_warnings(
    layout: RCLayout, model: JointModel, estimate: JointEstimate, max_iterations: int
) -> Iterator[str]:
    run, observed = estimate.run, model.data.observed
    if run.status == "diverged":
        cause, remedy = _format_divergence(layout, estimate), "Use penalty='auto' for a finite fit."
        if not run.params.n_axes:
            remedy = "The fitted values are their limits, and df_residual is too large."
        yield f"The maximum-likelihood estimate does not exist{cause}. {remedy}"
    elif run.status == "stopped":
        yield (
            f"The fit has not converged after {format_count(len(run.history) - 1, 'step')} "
            f"(max_iterations={max_iterations}). Raise that, lower n_axes= or set penalty=."
        )
    if observed is not None and not estimate.penalty and not model.symmetric:
        rows, columns = (observed.sum(axis) <= run.params.n_axes for axis in (1, 0))
        if labels := [*layout.rows[rows], *layout.columns[columns]]:
            yield (
                f"The mask leaves too few cells to identify the scores of {format_list(labels)}, "
                "so they are arbitrary. Lower n_axes= or set penalty=."
            )
    if model.power > 0 and len(estimate.diverged_cells) and estimate.penalty:
        yield (
            "A link of positive power is unreliable on this table: its zeros put the fit on the "
            "boundary of the model, where it depends on the start. Prefer link='log'."
        )


def _format_divergence(layout: RCLayout, estimate: JointEstimate) -> str:
    if not len(estimate.diverged_cells):
        return ""
    row_indices, column_indices = estimate.diverged_cells.T
    rows, columns = layout.rows[row_indices], layout.columns[column_indices]
    cells = [f"({row}, {column})" for row, column in zip(rows, columns, strict=True)]
    is_observed = layout.observed is None or layout.observed[tuple(estimate.diverged_cells[0])]
    kind, noun = "empty" if is_observed else "unfitted", "cell" if len(cells) == 1 else "cells"
    return f": the estimate diverges in the {kind} {noun} {format_list(cells, 4)}"

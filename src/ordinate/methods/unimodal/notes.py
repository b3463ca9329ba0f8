"""The notes and warnings of a unimodal fit."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from ordinate._formatting import format_count, format_list
from ordinate.engines.marginal.model_selection import SelectedModel
from ordinate.engines.marginal.settings import MIN_LOG_BAYES_FACTOR
from ordinate.methods.unimodal.result import UnimodalFit
from ordinate.notes import Note

MIN_POSITION_VARIANCE = 0.25  # of the posterior means, on an axis that the data support
MAX_ASSOCIATION_P_VALUE = 0.01


def describe_selection(
    fit: UnimodalFit, selected: SelectedModel, reason: str | None, n_axes: int, is_penalized: bool
) -> Iterator[Note]:
    """Yield a note for each automatic choice. `reason` is why the cells imply the family."""
    family, row_count = fit.distribution, len(fit.table.rows)
    if fit.n_axes < n_axes:
        text = f"A table of this size allows {format_count(fit.n_axes, 'gradient')}, not {n_axes}."
        yield Note(text, "axes_reduced", requested=n_axes)
    if (gain := selected.gains.overdispersion) is not None:
        reason = (
            f"the counts are {'' if family.equidispersed else 'not '}overdispersed relative to "
            f"Poisson (allowing for overdispersion changes the log evidence by {gain:+z,.1f})"
        )
    if reason:
        yield Note(f"The family is {family.display_name}, since {reason}.", "family", gain=gain)
    if fit.unit != 1 and family.is_count:
        text = (
            f"The cells are not plain counts, so they were modelled as counts of {fit.unit:.3g} "
            "each. Results are in the table's units; the likelihood is that of the counts."
        )
        yield Note(text, "count_unit", unit=fit.unit)
    if (gain := selected.gains.row_effects) is not None:
        outcome = "not needed"
        if fit.row_effects is not None:
            outcome = "included, since rows differ in overall abundance, as from uneven effort"
        text = f"Row effects were {outcome} (they change the log evidence by about {gain:+z,.0f})."
        yield Note(text, "row_effects", gain=gain)
    if (sample_size := selected.sample_row_count) < row_count:
        text = (
            f"Starts were compared, and choices made, on a fixed sample of {sample_size:,} rows. "
            f"The final fit uses all {row_count:,}."
        )
        yield Note(text, "sampled_rows", row_count=sample_size)
    if is_penalized:
        text = (
            "With fixed positions the maximum likelihood estimate is not finite for this table, "
            "or a response has no peak. This fit is penalised: columns are shrunk towards their "
            "common shape, and rows towards 0."
        )
        yield Note(text, "penalized")
    yield from _describe_remaining_associations(fit)
    if len(rows := fit.ambiguous_rows):
        text = (
            f"The posterior of {format_count(len(rows), 'row')} has a mode at each end of a "
            f"gradient, so the position given lies in between: {format_list(rows)}."
        )
        yield Note(text, "ambiguous_rows", row_count=len(rows))
    for axis, is_peaked in enumerate(fit.peaked_by_axis.to_numpy().T, 1):
        if len(columns := fit.table.columns[~is_peaked]):
            text = (
                f"No peak in the sampled range{f' of gradient {axis}' * (fit.n_axes > 1)} for "
                f"{format_count(len(columns), 'column')}: {format_list(columns)}. Such an optimum "
                "gives a direction only."
            )
            yield Note(text, "no_peak", axis=axis, column_count=len(columns))


def _describe_remaining_associations(fit: UnimodalFit) -> Iterator[Note]:
    """Yield a note for each gradient that still varies with the covariates."""
    if (covariates := fit.design.covariate_values) is None:
        return
    (n, count), x = covariates.shape, (fit.row_scores - fit.row_scores.mean()).to_numpy()
    explained = (covariates @ np.linalg.lstsq(covariates, x)[0]).var(axis=0)
    for axis, r2 in enumerate(np.minimum(explained / (x.var(axis=0) + 1e-300), 1), 1):
        if special.betaincc(count / 2, (n - count - 1) / 2, r2) < MAX_ASSOCIATION_P_VALUE:
            text = (
                f"The covariates explain {r2:.0%} of axis {axis}: rows that differ in them also "
                "differ along this gradient. Their coefficients are effects at equal positions."
            )
            yield Note(text, "covariate_association", axis=axis, r2=float(r2))


def make_warnings(fit: UnimodalFit, last_gain: float | None, max_iterations: int) -> Iterator[Note]:
    """Yield what could change a conclusion. `last_gain` is the last gradient's, in log evidence."""
    if not fit.converged:
        text = (
            f"The fit did not converge in {format_count(max_iterations, 'iteration')}, so its "
            "estimates may be inaccurate. Raise max_iterations=."
        )
        yield Note(text, "not_converged", max_iterations=max_iterations)
    weak_count = int(
        (fit.estimate.rows.z[:, : fit.n_axes].var(axis=0) < MIN_POSITION_VARIANCE).sum()
    )
    if weak_count or (last_gain is not None and last_gain < MIN_LOG_BAYES_FACTOR):
        supported = fit.n_axes - max(weak_count, 1)
        text = (
            f"The data support {'at most ' * (supported > 1)}"
            f"{format_count(supported, 'gradient') if supported else 'no gradient'} here: "
            f"axis {fit.n_axes} adds no more than chance{'' if supported else ' or row totals'} "
            "would. `diagnose` has the full test."
        )
        yield Note(text, "unsupported_axis", supported_count=supported)

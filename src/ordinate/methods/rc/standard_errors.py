"""Standard errors for an RC fit, by label."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.engines.joint.model import JointParameters
from ordinate.engines.joint.scores import align_association, compute_association
from ordinate.engines.joint.uncertainty import ErrorEstimator
from ordinate.engines.statistics.cell_sampling import ClusterSampling
from ordinate.exceptions import TableError
from ordinate.methods.rc.sampling import RCErrorMethod, make_replicates, warn_of_penalized_refits
from ordinate.results.axes import make_axis_frame, make_axis_series

if TYPE_CHECKING:
    from ordinate.methods.rc.result import RCFit

# Of the delta method: the shorter side has a dense covariance, and time is quadratic in the total.
_MAX_DENSE_PARAMETERS, _MAX_PARAMETERS = 4000, 40_000


class RCStandardErrors(NamedTuple):
    """The standard errors of phi and of the scores in standard scaling."""

    association: pd.Series
    rows: pd.DataFrame
    columns: pd.DataFrame
    method: RCErrorMethod


def build_error_estimator(fit: RCFit, rotate: bool) -> ErrorEstimator:
    """Return an estimator whose statistic stacks phi, the row scores and the column scores."""
    check_choice("rotate", rotate, (False, True))
    if not fit.converged:
        raise TableError("Standard errors need a converged fit. Refit with penalty='auto'.")
    if not fit.params.n_axes:
        raise TableError("This fit has no axes, so it has no standard errors. Set n_axes=1.")
    observed = fit.layout.load_counts()
    observed_weights = fit.layout.compute_weights(observed)

    def stack_estimates(params: JointParameters, counts: Array) -> Array:
        weights = observed_weights if counts is observed else fit.layout.compute_weights(counts)
        refitted = compute_association(params, fit.link, *weights)
        return np.vstack(align_association(refitted, fit.axes, *weights, rotate))

    return ErrorEstimator(fit.build_model(), fit.params, observed, stack_estimates)


def compute_errors(
    fit: RCFit, method: RCErrorMethod, rotate: bool, replicates: int, seed: int
) -> RCStandardErrors:
    layout, estimator, sampling = (
        fit.layout,
        build_error_estimator(fit, rotate),
        fit.build_sampling(),
    )
    if resampled := make_replicates(sampling, method, replicates, seed):
        estimates, n_penalized = estimator.refit_all(resampled.tables)
        warn_of_penalized_refits(n_penalized)
        errors = resampled.compute_errors(estimates)
    else:
        covariance = sampling.covariance if isinstance(sampling, ClusterSampling) else None
        is_dense = layout.symmetric or covariance is not None
        n_dense = fit.params.size if is_dense else min(side.size for side in fit.params)
        if n_dense > _MAX_DENSE_PARAMETERS or fit.params.size > _MAX_PARAMETERS:
            raise TableError(
                f"The table is too large for method={method!r}. Use method='bootstrap'."
            )
        errors = estimator.run_delta_method(covariance)
    phi, rows, columns = np.split(errors, [1, 1 + len(layout.rows)])
    return RCStandardErrors(
        make_axis_series(phi[0], "phi"),
        make_axis_frame(layout.restore_row_order(rows), layout.table.rows),
        make_axis_frame(layout.restore_column_order(columns), layout.table.columns),
        method,
    )

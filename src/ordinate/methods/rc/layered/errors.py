"""Standard errors of the identified quantities of a square or layered model."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import least_squares

from ordinate._typing import Array
from ordinate.engines.joint.damped_newton import minimize
from ordinate.engines.joint.product_search import add_penalty
from ordinate.engines.statistics.cell_sampling import CellSampling, Replicates, factor_information
from ordinate.methods.rc.layered.estimates import Quantities, compute_quantities
from ordinate.methods.rc.layered.search import compute_layered_penalty
from ordinate.methods.rc.sampling import warn_of_penalized_refits
from ordinate.progress import show_progress

if TYPE_CHECKING:
    from ordinate.methods.rc.layered.result import AssociationFit

_BATCH_CELLS = 2**21


def compute_errors(
    fit: AssociationFit, sampling: CellSampling, resampled: Replicates | None
) -> Quantities:
    """Return errors without a batch dimension. "contrasts" are of the log association of layers."""
    counts = fit.structure.layout.counts
    shapes = _compute_statistics(fit, fit.params[None], counts)
    errors = _resample(fit, resampled) if resampled else _run_delta_method(fit, sampling)
    *parts, diagonal = np.split(
        errors, np.cumsum([each.size for each in shapes.values()], dtype=int)
    )
    result = {
        name: part.reshape(value.shape[1:])
        for (name, value), part in zip(shapes.items(), parts, strict=True)
    }
    result["diagonal"] = np.full(counts.shape, np.nan)
    result["diagonal"][_find_estimable_diagonal(fit)] = diagonal
    return result


def compute_quasi_errors(contrast_errors: Array) -> Array:
    """Return q such that q[i]^2 + q[j]^2 approximates each contrast's variance (Firth 2003)."""
    first, second = np.triu_indices(len(contrast_errors), 1)
    variances = contrast_errors[first, second] ** 2
    if not (np.isfinite(variances) & (variances > 0)).all():
        return np.full(len(contrast_errors), np.nan)
    start = np.full(len(contrast_errors), unit := variances.min() / 2)

    def compute_residuals(quasi: Array) -> Array:
        return np.asarray(np.log((quasi[first] + quasi[second]) / variances))

    solution = least_squares(
        compute_residuals,
        start,
        bounds=(0, np.inf),
        x_scale=unit,
    )
    return np.sqrt(solution.x)


@np.errstate(all="ignore")
def _compute_statistics(fit: AssociationFit, params: Array, counts: Array) -> Quantities:
    quantities = compute_quantities(fit.structure, params, counts, fit.reference)
    quantities.pop("interaction", None)
    if "association" in quantities:
        logs = np.log(abs(quantities["association"]))
        quantities["contrasts"] = logs[:, :, None] - logs[:, None]
    return quantities


def _stack_statistics(fit: AssociationFit, params: Array, counts: Array) -> Array:
    parts = (x.reshape(len(params), -1) for x in _compute_statistics(fit, params, counts).values())
    return np.hstack([np.empty((len(params), 0)), *parts])


def _find_estimable_diagonal(fit: AssociationFit) -> Array:
    structure = fit.structure
    return np.asarray(structure.diagonal & structure.predicted & (structure.layout.counts > 0))


def _run_delta_method(fit: AssociationFit, sampling: CellSampling) -> Array:
    """Propagate the covariance of the cells through the fit, with the weights fixed."""
    structure, params, model = fit.structure, fit.params, fit.build_model()
    counts, diagonal = structure.layout.counts, _find_estimable_diagonal(fit)
    estimate = _stack_statistics(fit, params[None], counts)
    slopes = np.zeros((len(params), estimate.size))
    varied = np.arange(structure.blocks.margins[-1].max() + 1, len(params))  # all but the margins
    for batch in np.array_split(varied, 1 + len(varied) * counts.size // _BATCH_CELLS):
        if len(batch):
            steps = 1e-7 * (batch[:, None] == np.arange(len(params)))
            slopes[batch] = (_stack_statistics(fit, params + steps, counts) - estimate) / 1e-7
    jacobian = model.compute_jacobian(params)
    # A diagonal parameter is log(count) - t.
    slopes = np.hstack([slopes, -jacobian[diagonal[structure.predicted]].T.toarray()])
    information = (jacobian.T * model.compute_fitted(params) @ jacobian).toarray()
    solution = factor_information(information + np.diag(model.ridge)).solve(slopes)
    influence = np.zeros((counts.size, slopes.shape[1]))
    influence[structure.observed.ravel()] = jacobian[model.observed] @ solution
    influence[diagonal.ravel(), np.arange(estimate.size, slopes.shape[1])] = 1 / counts[diagonal]
    covariance = sampling.compute_covariance(fit.fitted_counts)
    return np.asarray(np.sqrt(np.vecdot(influence, covariance @ influence, axis=0).clip(0)))


@show_progress("Resampling")
@np.errstate(all="ignore")
def _resample(fit: AssociationFit, resampled: Replicates) -> Array:
    structure, estimates, n_penalized = fit.structure, [], 0
    diagonal, fitted_model = _find_estimable_diagonal(fit), fit.build_model()
    for table in resampled.tables:
        # The cells of an emptied parameter get pseudocounts, so that it stays finite.
        emptied = structure.observed & ~structure.find_observed_cells(table)
        counts = (table + 1e-3 * fit.fitted_counts * emptied) * structure.observed
        model = replace(fitted_model, counts=counts[structure.predicted])
        run = minimize(model, fit.params)
        if run.status != "converged" and model.can_diverge:
            run = minimize(add_penalty(model, compute_layered_penalty(structure)), fit.params)
            n_penalized += 1
        predictor = model.compute_predictor(run.params)[diagonal[structure.predicted]]
        statistics = _stack_statistics(fit, run.params[None], table)[0]
        estimates.append(np.append(statistics, np.log(table[diagonal]) - predictor))
    warn_of_penalized_refits(n_penalized)
    return resampled.compute_errors(estimates)

"""The M step: one Newton step for all columns together with the means of their prior."""

from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal import settings
from ordinate.engines.marginal.column_prior import ColumnPrior
from ordinate.engines.marginal.parameters import ResponseParameters


class MStepResult(NamedTuple):
    parameters: ResponseParameters  # after the step
    hessian: Array  # (m, p, p) of the negative penalized objective, before the step
    shape_variances: Array  # (m, p): posterior variances of the shape parameters
    log_occam_factor: float  # what integrating over the parameters takes from the log-likelihood
    quadratic_penalty: float  # of the column prior, before the step
    curvature_penalty: float
    predicted_gain: float  # of the full Newton step


def run_m_step(
    parameters: ResponseParameters,
    prior: ColumnPrior,
    score: Array,
    information: Array,
    moments: Array,
    max_eta_change: float,
) -> MStepResult:
    """Take a step that changes no column's eta by more than `max_eta_change` (RMS).

    `moments` is the mean outer product of the design of the coefficients.
    """
    layout, curvatures = parameters.layout, parameters.curvatures
    precision, deviations = prior.compute_precision(), prior.compute_deviations(parameters)
    ratios = prior.compute_information_ratios(parameters)
    quadratic_penalty = 0.5 * float(np.vdot(deviations * precision, deviations))
    penalties = quadratic_penalty, 0.5 * len(score) * float(np.log1p(ratios).sum())

    size, block = layout.size, layout.curvatures
    if prior.has_equal_tolerances and layout.axis_count:
        tolerance_information = information.diagonal(0, 1, 2)[:, block] * curvatures**2
        precision[:, block] = 1e6 * (1 + tolerance_information.max())
    jacobian = parameters.compute_shape_jacobian()
    coupling = jacobian.mT * precision[:, None]
    gradient = score - (coupling @ deviations[..., None])[..., 0]
    gradient[:, block] -= (ratios / (1 + ratios)).sum(axis=0) / curvatures
    hessian = information + coupling @ jacobian

    # The determinant of `jacobian` is the product of -1 / (2 curvature^2) over the gradients.
    log_occam_factor = 0.5 * (np.linalg.slogdet(hessian)[1].sum() - np.log(precision).sum())
    log_occam_factor += np.log(2 * curvatures**2).sum()
    weight_penalty = (prior.peak_weights - np.log(prior.peak_weights) - 1).sum()
    log_occam_factor += 0.5 * settings.PEAK_DEGREES_OF_FREEDOM * weight_penalty

    # As a curvature nears 0 the shapes diverge, and the Gauss-Newton Hessian understates the
    # penalty. This damping makes up for it, and keeps curvatures positive.
    damping = 2 * (precision * deviations**2)[:, layout.slopes] / curvatures
    if not prior.has_equal_tolerances:
        damping += np.maximum(-gradient[:, block], 0)
    diagonal = hessian.reshape(len(score), -1)[:, :: size + 1]
    diagonal[:, block] += damping / curvatures
    diagonal *= 1 + 1e-13

    # The columns are coupled only through the prior's means: solve by the Schur complement.
    covariance = np.linalg.inv(hessian)
    step, sensitivity = (covariance @ gradient[..., None])[..., 0], covariance @ coupling
    stacked = coupling.reshape(-1, size).T
    schur = np.diag(precision.sum(axis=0) * (1 + 1e-12)) - stacked @ sensitivity.reshape(-1, size)
    bounded = layout.indices[layout.slopes][abs(deviations[:, layout.slopes].sum(axis=0)) > 1e-6]
    schur[bounded, bounded] *= 1e12  # a mean optimum at its bound stays there
    step = step + sensitivity @ np.linalg.solve(schur, stacked @ step.ravel())
    variances = np.einsum("jsp,jps->js", jacobian, sensitivity) / precision
    gain = 0.5 * float(np.vdot(gradient, step))
    updated = _apply_step(parameters, step, information, moments, max_eta_change)
    if prior.has_equal_tolerances:
        variances[:, block] = prior.scales[block] ** 2
        updated.curvatures[:] = updated.curvatures.mean(axis=0)
    return MStepResult(updated, hessian, variances, float(log_occam_factor), *penalties, gain)


def _apply_step(
    parameters: ResponseParameters,
    step: Array,
    information: Array,
    moments: Array,
    max_eta_change: float,
) -> ResponseParameters:
    """Add `step`, shortened for columns whose eta or curvature it would change too much."""
    layout = parameters.layout
    nuisance_step = np.clip(step[:, layout.nuisance], -1, 1)
    step[:, layout.nuisance] = 0
    information = information + 1e-9 * np.eye(layout.size)  # a curve may be 0 at every node
    mean_square = np.einsum("jp,jpq,jq->j", step, information, step) / information[:, 0, 0]
    # The information ignores rows where the curve is near 0, but a long step can overshoot there.
    changes = step[:, layout.coefficients]
    mean_square += settings.UNIFORM_STEP_WEIGHT * np.vecdot(changes @ moments, changes)
    decrease = (-step[:, layout.curvatures] / parameters.curvatures).max(axis=1, initial=0)
    eta_excess = np.maximum(np.sqrt(abs(mean_square)) / max_eta_change, 1)
    step /= np.maximum(eta_excess, decrease / settings.MAX_CURVATURE_DECREASE)[:, None]
    step[:, layout.nuisance] = nuisance_step
    updated = parameters.with_values(parameters.values + step)
    np.minimum(updated.nuisance, settings.MAX_NUISANCE, out=updated.nuisance)
    return updated

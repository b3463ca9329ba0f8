"""The columns' optima, tolerances and maxima in the table's units, and their standard errors."""

from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal.parameters import ResponseParameters
from ordinate.families import Family

MIN_DROP_BOTH_SIDES, MIN_DROP_ONE_SIDE = 0.1, 1.0  # on the link scale, or in residual SDs


class ResponseSummary(NamedTuple):
    optima: Array  # (m, d)
    tolerances: Array  # (m, d)
    maxima: Array  # (m,)


def summarize_responses(
    parameters: ResponseParameters, x: Array, family: Family, unit: float
) -> ResponseSummary:
    """Optima more than 1 SD beyond the positions `x` are compressed into a second SD, in order."""
    clipped = np.clip(parameters.optima, x.min(axis=0) - 1, x.max(axis=0) + 1)
    excess = parameters.optima - clipped
    optima = clipped + excess / (1 + abs(excess))
    peaks = np.einsum("jp,jp->j", parameters.make_design(optima), parameters.coefficients)
    tolerances = (parameters.curvatures * family.link.convert_unit(unit)) ** -0.5
    return ResponseSummary(
        optima, tolerances, family.compute_mean(peaks, parameters.nuisance) * unit
    )


def compute_standard_errors(
    parameters: ResponseParameters,
    covariances: Array,
    summary: ResponseSummary,
    family: Family,
    unit: float,
) -> ResponseSummary:
    """Return the standard errors of `summary` by the delta method."""
    layout = parameters.layout
    jacobian = parameters.compute_shape_jacobian()[:, layout.coefficients, layout.coefficients]
    jacobian[:, 0] = design = parameters.make_design(summary.optima)
    peaks = np.einsum("jp,jp->j", design, parameters.coefficients)
    errors = np.sqrt(np.einsum("jsp,jpq,jsq->js", jacobian, covariances, jacobian))
    maxima = errors[:, 0] * family.differentiate_mean(peaks, parameters.nuisance) * unit
    tolerances = errors[:, layout.curvatures] * summary.tolerances
    return ResponseSummary(errors[:, layout.slopes], tolerances, maxima)


def has_peak(parameters: ResponseParameters, x: Array, family: Family) -> Array:
    """Return whether each curve drops on both sides of its optimum within the range of `x`."""
    optima, curvatures = parameters.optima, parameters.curvatures
    if family.link.is_linear:
        variances = family.compute_variance(parameters.intercepts, parameters.nuisance)
        curvatures = curvatures / np.sqrt(variances)[:, None]
    drops = 0.5 * curvatures * np.maximum([optima - x.min(axis=0), x.max(axis=0) - optima], 0) ** 2
    smaller, larger = np.sort(drops, axis=0)
    return np.asarray((smaller > MIN_DROP_BOTH_SIDES) & (larger > MIN_DROP_ONE_SIDE))

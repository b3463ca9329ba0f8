"""Positions as parameters: the same EM, with each row's mode as its only node.

Dispersions stay as the fit with random positions estimated them. If free, they would fall to 0 for
a column that the positions can be made to fit exactly.
"""

import numpy as np

from ordinate.engines.marginal.em import EMResult, FitState, Iterate, run_em_iteration
from ordinate.engines.marginal.latent_prior import StandardNormalPrior
from ordinate.engines.marginal.multistart import MarginalSolver
from ordinate.engines.marginal.quadrature import make_coarse_quadrature
from ordinate.engines.marginal.settings import FLAT_PRIOR_PRECISION


def fit_fixed_positions(solver: MarginalSolver, state: FitState) -> tuple[EMResult, bool]:
    """Return the maximum likelihood fit and False, or if it diverges, a penalized fit and True."""
    data, (parameters, prior, _, z) = solver.data, state
    scales = np.full_like(prior.scales, FLAT_PRIOR_PRECISION**-0.5)

    def initialize_iterate(state: FitState) -> Iterate:
        quadrature = make_coarse_quadrature(data, state.latent_prior, state.z).fix_positions()
        return run_em_iteration(data, state.parameters, state.column_prior, quadrature)

    if data.margins[0].all():
        flat = prior._replace(scales=scales, curvature_scales=0 * prior.curvature_scales)
        if parameters.row_effect_sd is not None:  # free row effects are on the link scale
            z = z * np.append(np.ones(parameters.axis_count), parameters.row_effect_sd)
            parameters = parameters.with_row_effect_sd(1.0)
        start = FitState(parameters, flat, StandardNormalPrior(FLAT_PRIOR_PRECISION), z)
        result = solver.run_em(initialize_iterate(start), 1e-11 * data.nonzero_count, _is_bounded)
        if result.converged and _is_bounded(result.iterate) and _is_stationary(result.iterate):
            return result, False
    block = parameters.layout.linear
    scales[block] = prior.scales[block]
    start = state._replace(column_prior=prior._replace(scales=scales))
    return solver.run_em(initialize_iterate(start), 1e-3), True


def _is_bounded(iterate: Iterate) -> bool:
    """Return whether the data alone keep every curve and every row from diverging."""
    shrinkage = iterate.m_step.shape_variances / iterate.column_prior.scales**2
    is_finite = abs(iterate.statistics.z).max() < 100
    return bool(shrinkage[:, _get_free_block(iterate)].max() < 1e-3 and is_finite)


def _is_stationary(iterate: Iterate) -> bool:
    """Return whether the score is 0, as it is not where a curvature would be negative."""
    variances = iterate.statistics.information.diagonal(0, 1, 2) + 1e-300
    return bool((iterate.statistics.score**2 / variances)[:, _get_free_block(iterate)].max() < 1e-3)


def _get_free_block(iterate: Iterate) -> slice:
    layout, is_shared = iterate.parameters.layout, iterate.column_prior.has_equal_tolerances
    return slice(layout.curvatures.start) if is_shared else layout.coefficients

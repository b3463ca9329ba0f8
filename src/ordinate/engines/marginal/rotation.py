"""The rotation and the order of several gradients, by the variation that they explain.

The likelihood fixes the rotation only through the columns' ellipses, which lie along the axes. If
they are near circles, or row effects absorb their common shape, it is a matter of chance.
"""

from typing import Literal

import numpy as np

from ordinate._typing import Array, Chunk
from ordinate.engines.marginal import em, settings
from ordinate.engines.marginal.adjustment import remove_effects
from ordinate.engines.marginal.em import EMResult, FitState, Iterate
from ordinate.engines.marginal.initialization import whiten_positions
from ordinate.engines.marginal.model import ModelData
from ordinate.engines.marginal.multistart import MarginalSolver
from ordinate.engines.marginal.parameters import ResponseParameters
from ordinate.engines.marginal.posterior import summarize_rows
from ordinate.engines.transforms import apply_transform
from ordinate.parallel.chunks import sum_chunks

_DEGREE_WEIGHTS = np.array([2, 1, 1])  # near ties keep the order of the principal axes


def rotate_to_principal_axes(solver: MarginalSolver, result: EMResult) -> EMResult:
    """Return the fit on the principal axes, unless its likelihood is significantly lower."""
    data, original = solver.data, result.iterate
    free_count = original.parameters.axis_count - original.next_latent_prior.anchored_axis_count
    if free_count < 2 or not result.converged:
        return result
    rotated, _ = _refit_rotated(solver, original)
    before, after = (
        summarize_rows(data, iterate.parameters, iterate.quadrature).row_log_likelihoods
        for iterate in (original, rotated)
    )
    # Vuong's test, which takes the variance from the rows, so it holds if the model is wrong.
    error = float(np.std(before - after) * len(before) ** 0.5)
    if original.objective - rotated.objective > max(settings.MIN_LOG_BAYES_FACTOR, 2 * error):
        return result
    rotated, history = _refit_rotated(solver, rotated)
    return EMResult(rotated, history, converged=True)


def compute_axis_order(data: ModelData, parameters: ResponseParameters, x: Array) -> Array:
    """Order gradients by the variation in the rows' composition that cubics along them explain.

    The fitted curves are no guide: rare columns have the steepest, and row effects tilt them.
    """
    limit = settings.MAX_POLYNOMIAL_POSITION
    powers = np.clip(x, -limit, limit).T[..., None] ** np.arange(4)
    bases = np.hstack(list(np.linalg.qr(powers)[0][..., 1:]))
    squares = (_project_composition(data, parameters, bases) ** 2).sum(axis=0)
    return np.argsort(-squares.reshape(x.shape[1], -1) @ _DEGREE_WEIGHTS * (x.std(axis=0) > 0.1))


def _refit_rotated(solver: MarginalSolver, fit: Iterate) -> tuple[Iterate, list[float]]:
    """Rotate, and run plain EM: it refits the curves at once, but turns the axes very slowly."""
    state, d = fit.next_state, fit.parameters.axis_count
    first, matrix = state.latent_prior.anchored_axis_count, np.eye(d)
    basis = whiten_positions(state.z[:, :d])[:, first:]
    loadings = _project_composition(solver.data, state.parameters, basis)
    matrix[first:, first:] = np.linalg.eigh(loadings.T @ loadings)[1][:, ::-1]
    iterate = solver.resume_fit(_rotate_state(state, matrix))
    iterate = em.update_column_prior(solver.data, solver.run_plain_em(iterate, 2))
    history = [iterate.objective]
    for _ in range(settings.ROUND_ITERATIONS):
        trial = solver.run_plain_em(iterate, 1)
        if trial.objective > iterate.objective:
            iterate = trial
            history.append(iterate.objective)
        if iterate is not trial or history[-1] - history[-2] < solver.compute_round_tolerance(
            state
        ):
            break
    return iterate, history


def _rotate_state(state: FitState, matrix: Array) -> FitState:
    """Return the state at x @ `matrix`, less the products of axes that the curves cannot have."""
    old, prior, latent_prior, z = state
    parameters, d = old.with_values(old.values.copy()), old.axis_count
    parameters.slopes[:], parameters.curvatures[:] = old.slopes @ matrix, old.curvatures @ matrix**2
    scales, axes = prior.scales.copy(), old.layout.axis_indices
    scales[axes] = np.sqrt(scales[axes] ** 2 @ matrix**2)
    prior = prior._replace(scales=scales, curvature_scales=prior.curvature_scales @ matrix**2)
    z = np.hstack([z[:, :d] @ matrix, z[:, d:]])
    return FitState(parameters, prior, latent_prior.transform_axes(matrix), z)


def _project_composition(data: ModelData, parameters: ResponseParameters, basis: Array) -> Array:
    """Return the Hellinger table, less the covariates' effects, transposed and times `basis`."""
    transform: Literal["hellinger"] | None = None if data.family.is_signed else "hellinger"

    def project_chunk(chunk: Chunk, basis: Array) -> Array:
        return np.asarray(apply_transform(chunk, transform).T @ basis)

    values = remove_effects(data.rescaled, parameters.covariate_effects)
    return sum_chunks(project_chunk, values, basis)

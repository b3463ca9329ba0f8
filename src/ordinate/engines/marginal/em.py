"""Anderson-accelerated EM that accepts no step which lowers the objective."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal import settings
from ordinate.engines.marginal.column_prior import ColumnPrior
from ordinate.engines.marginal.e_step import EStepStatistics, run_e_step
from ordinate.engines.marginal.identifiability import Standardization
from ordinate.engines.marginal.latent_prior import LatentPrior
from ordinate.engines.marginal.m_step import MStepResult, run_m_step
from ordinate.engines.marginal.model import ModelData
from ordinate.engines.marginal.nodes import Quadrature
from ordinate.engines.marginal.parameters import ResponseParameters


class FitState(NamedTuple):
    """What is needed to resume a fit."""

    parameters: ResponseParameters
    column_prior: ColumnPrior
    latent_prior: LatentPrior
    z: Array

    def take_rows(self, rows: Array) -> FitState:
        return self._replace(latent_prior=self.latent_prior[rows], z=self.z[rows])

    def take_columns(self, columns: Array) -> FitState:
        parameters = self.parameters.with_values(self.parameters.values[columns])
        prior = self.column_prior._replace(peak_weights=self.column_prior.peak_weights[columns])
        return self._replace(parameters=parameters, column_prior=prior)


class Iterate(NamedTuple):
    """Parameters, their objective, and the E and M steps taken from them."""

    parameters: ResponseParameters
    column_prior: ColumnPrior
    quadrature: Quadrature
    statistics: EStepStatistics
    standardization: Standardization
    next_latent_prior: LatentPrior
    m_step: MStepResult
    objective: float  # the penalized marginal log-likelihood
    # For models of one size. The Occam factor treats the positions as known, so it would favour
    # broad curves over a folded gradient. This leaves it out, and the curvature penalty too.
    selection_objective: float

    @property
    def evidence(self) -> float:
        """The log evidence, for comparing models of different sizes."""
        return self.selection_objective - self.m_step.log_occam_factor

    @property
    def next_state(self) -> FitState:
        z = self.standardization.transform_coordinates(self.parameters, self.statistics.z)
        return FitState(self.m_step.parameters, self.column_prior, self.next_latent_prior, z)

    @property
    def next_quadrature(self) -> Quadrature:
        grid, _, is_adaptive, z, order = self.quadrature
        z = self.next_state.z if is_adaptive.any() else z
        return Quadrature(grid, self.next_latent_prior, is_adaptive, z, order)


class EMResult(NamedTuple):
    iterate: Iterate
    history: list[float]
    converged: bool


def run_em_iteration(
    data: ModelData,
    parameters: ResponseParameters,
    column_prior: ColumnPrior,
    quadrature: Quadrature,
    statistics: EStepStatistics | None = None,
) -> Iterate:
    """Run one E step, unless its `statistics` are given, and one M step."""
    statistics = statistics or run_e_step(data, parameters, quadrature)
    log_likelihood, score, information, moments, z = statistics
    latent_prior, standardization = quadrature.latent_prior.update(parameters, moments, z)
    if quadrature.is_fixed:
        standardization = standardization._replace(row_effect_scale=1.0)
    # In standard coordinates, or the columns could reduce the penalty by shrinking the gradient.
    standard = standardization.transform_parameters(parameters)
    design_map = standardization.compute_design_map(parameters.layout)
    score, information = score @ design_map.T, design_map @ information @ design_map.T
    max_eta_change = np.inf if data.family.link.is_linear else settings.MAX_ETA_CHANGE
    block = parameters.layout.coefficients
    moments = design_map[block, block] @ moments[block, block] @ design_map[block, block].T
    m_step = run_m_step(standard, column_prior, score, information, moments, max_eta_change)
    penalty = m_step.quadratic_penalty + quadrature.latent_prior.compute_penalty()
    selection_objective = log_likelihood - penalty
    steps = statistics, standardization, latent_prior, m_step
    objectives = selection_objective - m_step.curvature_penalty, selection_objective
    return Iterate(parameters, column_prior, quadrature, *steps, *objectives)


def run_em(
    data: ModelData,
    iterate: Iterate,
    *,
    tolerance: float,
    max_iterations: int,
    on_iteration: Callable[[], None],
    n_iter_no_change: int = 2,
    is_admissible: Callable[[Iterate], bool] | None = None,
) -> EMResult:
    """Maximize the penalized marginal log-likelihood from `iterate`, with a fixed column prior.

    Converges when `n_iter_no_change` consecutive iterations each raise the objective by less than
    `tolerance`, or when no step raises it. Returns `converged=False` after `max_iterations`, or
    at an iterate that `is_admissible` rejects.
    """
    history, small_gain_count, accelerator = [iterate.objective], 0, _Anderson(iterate)
    while len(history) <= max_iterations and (is_admissible is None or is_admissible(iterate)):
        on_iteration()
        current, target = _to_vector(iterate.parameters), _to_vector(iterate.m_step.parameters)
        quadrature = iterate.next_quadrature
        plain = [current + length * (target - current) for length in settings.STEP_LENGTHS]
        for candidate in accelerator.extrapolate(current, target) + plain:
            parameters = _from_vector(candidate, iterate.parameters)
            trial = run_em_iteration(data, parameters, iterate.column_prior, quadrature)
            if trial.objective > iterate.objective:
                break
            accelerator.restart()
        else:
            return EMResult(iterate, history, converged=bool(np.isfinite(iterate.objective)))
        is_small_gain = trial.objective - iterate.objective < tolerance
        iterate, small_gain_count = trial, small_gain_count + 1 if is_small_gain else 0
        history.append(iterate.objective)
        if small_gain_count == n_iter_no_change:
            return EMResult(iterate, history, converged=True)
    return EMResult(iterate, history, converged=False)


def update_column_prior(data: ModelData, iterate: Iterate) -> Iterate:
    """Return the same parameters under a prior estimated from them. It needs no E step."""
    parameters, old, quadrature, statistics = iterate[:4]
    x = statistics.z[:, : parameters.axis_count]
    reliability = np.minimum(x.var(axis=0) / iterate.standardization.scale**2, 1)
    for _ in range(settings.MAX_PRIOR_UPDATES):
        prior = old.update(iterate.m_step.parameters, iterate.m_step.shape_variances, reliability)
        iterate = run_em_iteration(data, parameters, prior, quadrature, statistics)
        if abs(np.log(prior.scales / old.scales)).max() < settings.PRIOR_TOLERANCE:
            break
        old = prior
    return iterate


class _Anderson:
    """Extrapolation to EM's fixed point, from the combination of its steps with least residual."""

    def __init__(self, iterate: Iterate) -> None:
        self.hessian, self.row_count = iterate.m_step.hessian, len(iterate.statistics.z)
        self.steps: list[tuple[Array, Array, Array]] = []  # target, residual, weighted residual

    def extrapolate(self, current: Array, target: Array) -> list[Array]:
        """Record the step from `current` to `target`. Return one candidate, or at first none."""
        residual = target - current
        columns = residual[:-1].reshape(len(self.hessian), 1, -1) @ self.hessian
        weighted = np.append(columns, 2 * self.row_count * residual[-1])
        earlier = self.steps[-settings.ANDERSON_MEMORY :]
        self.steps = [*earlier, (target, residual, weighted)]
        if not earlier:
            return []
        targets, changes, weighted_changes = (np.array(earlier) - self.steps[-1]).swapaxes(0, 1)
        gram = changes @ weighted_changes.T
        gram.flat[:: len(gram) + 1] = abs(gram.diagonal()) * (1 + 1e-8) + 1e-300
        shift = -np.linalg.solve(gram, changes @ weighted) @ targets
        # Near a saddle point the extrapolation opposes the ascent direction, so it is reversed.
        return [target - shift if (shift + residual) @ weighted < 0 else target + shift]

    def restart(self) -> None:
        self.steps = self.steps[-1:]


def _to_vector(parameters: ResponseParameters) -> Array:
    return np.append(parameters.values, np.log(parameters.row_effect_sd or 1.0))


def _from_vector(vector: Array, current: ResponseParameters) -> ResponseParameters:
    """Invert `_to_vector`, clipped to valid values in a trust region about `current`."""
    sd = current.row_effect_sd
    sd = sd and float(np.exp(np.clip(vector[-1], np.log(sd) - 2, np.log(sd) + 2)))
    result = current.with_values(vector[:-1].reshape(current.values.shape)).with_row_effect_sd(sd)
    np.maximum(result.curvatures, 0.05 * current.curvatures, out=result.curvatures)
    np.clip(result.nuisance, current.nuisance - 3, settings.MAX_NUISANCE, out=result.nuisance)
    return result

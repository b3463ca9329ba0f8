"""Fits of one model: short runs from several starts, estimation of the priors, and a final run."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal import em, initialization, settings
from ordinate.engines.marginal.adjustment import adjust_for_covariates
from ordinate.engines.marginal.column_prior import ColumnPrior
from ordinate.engines.marginal.em import EMResult, FitState, Iterate
from ordinate.engines.marginal.initialization import compute_normal_scores, whiten_positions
from ordinate.engines.marginal.latent_prior import LatentPrior
from ordinate.engines.marginal.model import ModelData
from ordinate.engines.marginal.quadrature import make_coarse_quadrature, select_quadrature


@dataclass(frozen=True)
class MarginalSolver:
    """A table and the options of its fit. `on_iteration` is called before each EM iteration."""

    data: ModelData
    latent_prior: LatentPrior  # the initial one
    has_equal_tolerances: bool
    max_iterations: int
    on_iteration: Callable[[], None]
    _starts: dict[int, list[Array]] = field(default_factory=dict, init=False)

    @cached_property
    def _adjusted(self) -> tuple[ModelData, Array]:
        return adjust_for_covariates(self.data.rescaled)

    def take_submatrix(self, rows: Array, columns: Array) -> Self:
        data = self.data.take_submatrix(rows, columns)
        return replace(self, data=data, latent_prior=self.latent_prior[rows])

    def fit_from_default_starts(
        self,
        d: int,
        use_row_effects: bool,
        smaller: FitState | None = None,
        target: float = -np.inf,
    ) -> Iterate:
        """Return an unrefined fit of `d` gradients. `smaller` has one less, and adds a start."""
        if d == 0:
            return self.run_multistart([np.zeros((self.data.shape[0], 0))], use_row_effects, target)
        if d not in self._starts:
            starts = initialization.make_default_starts(self._adjusted[0], d)
            self._starts[d] = list(map(compute_normal_scores, starts))
        starts = self._starts[d]
        if smaller is not None and d > 1:
            axis = initialization.compute_residual_axis(self.data, smaller.parameters, smaller.z)
            extended = np.hstack([smaller.z[:, : d - 1], compute_normal_scores(axis)])
            starts = [whiten_positions(extended), *starts]
        return self.run_multistart(starts, use_row_effects, target)

    def run_multistart(
        self, starts: list[Array], use_row_effects: bool, target: float = -np.inf
    ) -> Iterate:
        """Return the best fit from these standard positions."""
        candidates = [self._initialize_iterate(x, use_row_effects) for x in starts]
        for count, factor in settings.PRUNING_STAGES:
            allowed = min(count, self.max_iterations - 1)
            candidates = [self.run_plain_em(candidate, allowed) for candidate in candidates]
            candidates = self._prune_candidates(candidates, factor * self.pruning_margin)
            if len(candidates) == 1:
                break
        fits = []
        for candidate in candidates:
            fits.append(self.fit_hyperparameters(candidate.next_state, target))
            target = max(target, fits[-1].evidence - self.pruning_margin)
        return max(fits, key=lambda fit: fit.selection_objective)

    def fit_hyperparameters(self, state: FitState, target: float = -np.inf) -> Iterate:
        """Alternate EM with updates of the column prior and the nodes, until the gain is small.

        The fit is abandoned once its evidence plainly cannot reach `target`.
        """

        def can_reach_target(fit: Iterate) -> bool:
            return fit.evidence + settings.REMAINING_GAIN_RATIO * fit.m_step.predicted_gain > target

        tolerance = self.compute_round_tolerance(state)
        count = min(settings.ROUND_ITERATIONS, self.max_iterations)
        for _ in range(min(settings.MAX_ROUNDS, self.max_iterations // count)):
            iterate, history, _ = em.run_em(
                self.data,
                em.update_column_prior(self.data, self.resume_fit(state)),
                tolerance=tolerance,
                max_iterations=count,
                on_iteration=self.on_iteration,
                n_iter_no_change=1,
                is_admissible=can_reach_target,
            )
            state = iterate.next_state
            if history[-1] - history[0] < 10 * tolerance or not can_reach_target(iterate):
                break
        return em.update_column_prior(self.data, iterate)

    @property
    def pruning_margin(self) -> float:
        """A fit whose objective is this far behind another will not overtake it."""
        return float(np.dot(settings.START_PRUNING_MARGIN, (1, self.data.shape[0])))

    def compute_round_tolerance(self, state: FitState) -> float:
        return float(np.dot(settings.ROUND_TOLERANCE, (1, state.parameters.coefficients.size)))

    def refine_fit(self, state: FitState) -> EMResult:
        """Run EM to convergence under one column prior and one quadrature."""
        sizes = 1, state.parameters.coefficients.size, len(state.z)
        return self.run_em(self.resume_fit(state), float(np.dot(settings.FINAL_TOLERANCE, sizes)))

    def run_em(
        self, initial: Iterate, tolerance: float, check: Callable[[Iterate], bool] | None = None
    ) -> EMResult:
        return em.run_em(
            self.data,
            initial,
            tolerance=tolerance,
            max_iterations=self.max_iterations,
            on_iteration=self.on_iteration,
            is_admissible=check,
        )

    def resume_fit(self, state: FitState) -> Iterate:
        quadrature = select_quadrature(self.data, state.parameters, state.latent_prior, state.z)
        return em.run_em_iteration(self.data, state.parameters, state.column_prior, quadrature)

    def _initialize_iterate(self, x: Array, use_row_effects: bool) -> Iterate:
        latent_prior, (adjusted, effects) = self.latent_prior.initialize(x.shape[1]), self._adjusted
        if x.shape[1] > 1 and not self.data.family.is_signed:
            x = x @ initialization.compute_principal_directions(adjusted, x)
        x = latent_prior.align_start(x)
        parameters, z = initialization.initialize_parameters(adjusted, x, use_row_effects, effects)
        if self.has_equal_tolerances:
            parameters = parameters.equalize_tolerances()
        prior = ColumnPrior.from_start(parameters, self.has_equal_tolerances)
        quadrature = make_coarse_quadrature(self.data, latent_prior, z)
        return em.run_em_iteration(self.data, parameters, prior, quadrature)

    def run_plain_em(self, iterate: Iterate, count: int) -> Iterate:
        for _ in range(count):
            self.on_iteration()
            parameters, prior = iterate.m_step.parameters, iterate.column_prior
            iterate = em.run_em_iteration(self.data, parameters, prior, iterate.next_quadrature)
        return iterate

    def _prune_candidates(self, candidates: list[Iterate], margin: float) -> list[Iterate]:
        """Return those near the best, in order, without any that duplicates a better one."""
        best, *others = sorted(candidates, key=lambda fit: -fit.selection_objective)
        kept = [best]
        for candidate in others:
            is_close = candidate.selection_objective > best.selection_objective - margin
            if is_close and all(_are_distinct(candidate, other) for other in kept):
                kept.append(candidate)
        return kept


def _are_distinct(first: Iterate, second: Iterate) -> bool:
    """Compare two sets of positions by their smallest canonical correlation."""
    d = first.parameters.axis_count
    x, y = (whiten_positions(iterate.statistics.z[:, :d]) for iterate in (first, second))
    correlations = np.linalg.svd(x.T @ y / len(x), compute_uv=False)
    return bool(correlations.min(initial=1) < settings.DUPLICATE_START_CORRELATION)

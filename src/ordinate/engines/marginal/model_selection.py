"""Selection by log evidence of what the user left open: row effects and overdispersion."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal import settings
from ordinate.engines.marginal.em import EMResult, FitState, Iterate, run_em_iteration
from ordinate.engines.marginal.initialization import compute_normal_scores
from ordinate.engines.marginal.multistart import MarginalSolver
from ordinate.engines.marginal.posterior import compute_coarse_coordinates
from ordinate.engines.marginal.rotation import rotate_to_principal_axes
from ordinate.engines.marginal.row_effect_score import estimate_row_effect_gain
from ordinate.engines.marginal.settings import MIN_LOG_BAYES_FACTOR


class SelectionOptions(NamedTuple):
    axis_count: int
    use_row_effects: bool | None  # None selects it
    try_equidispersed: bool  # compare the family with its limit without overdispersion
    start: FitState | Array | None  # an earlier fit, or positions


class LogEvidenceDifferences(NamedTuple):
    """The gain in log evidence of each addition; None if it was not tried."""

    last_gradient: float | None = None
    row_effects: float | None = None
    overdispersion: float | None = None


class SelectedModel(NamedTuple):
    solver: MarginalSolver  # of the full table, with the selected family
    result: EMResult
    gains: LogEvidenceDifferences
    sample_row_count: int


def select_model(
    solver: MarginalSolver, options: SelectionOptions, rows: Array, columns: Array
) -> SelectedModel:
    """Select a model on `columns` and the first of `rows`, in that order, and fit it to all."""
    data, (n, m) = solver.data, solver.data.shape
    sample_size = max(
        int(np.clip(settings.SAMPLE_CELLS // m, *settings.SAMPLE_ROW_RANGE)),
        settings.SAMPLE_NONZEROS_PER_COLUMN * m * n // (data.nonzero_count + 1),
    )
    rows = rows if n <= 1.5 * sample_size else rows[:sample_size]
    sample = solver.take_submatrix(rows, columns)
    if isinstance(start := options.start, FitState):
        options = options._replace(start=start.take_rows(rows).take_columns(columns))
    elif start is not None:
        options = options._replace(start=start[rows])

    best, gains = _add_gradients(sample, options)
    if options.try_equidispersed and (family := data.family.equidispersed):
        simpler = _refit_family(replace(sample, data=replace(sample.data, family=family)), best)
        gains = gains._replace(overdispersion=best.evidence - simpler.evidence)
        if best.evidence < simpler.evidence + MIN_LOG_BAYES_FACTOR:
            solver, best = replace(solver, data=replace(data, family=family)), simpler

    state = best.next_state.take_columns(np.argsort(columns))
    if len(rows) == n:
        state = state.take_rows(np.argsort(rows))
    else:
        prior = solver.latent_prior.initialize(options.axis_count)
        z = compute_coarse_coordinates(solver.data, state.parameters, prior)
        state = state._replace(latent_prior=prior, z=z)
    result = rotate_to_principal_axes(solver, solver.refine_fit(state))
    return SelectedModel(solver, result, gains, len(rows))


def _add_gradients(
    solver: MarginalSolver, options: SelectionOptions
) -> tuple[Iterate, LogEvidenceDifferences]:
    """Add gradients one at a time, and test after each whether row effects are needed."""
    axis_count, start, is_open = options.axis_count, options.start, options.use_row_effects is None
    gains, previous_evidence = LogEvidenceDifferences(), None
    smaller = start if isinstance(start, FitState) else None
    use_effects = bool(options.use_row_effects)
    first = min(axis_count, 1)
    if smaller is not None:
        use_effects = smaller.parameters.has_row_effects if is_open else use_effects
        first = smaller.parameters.axis_count + 1
        if first > axis_count:
            start, smaller = smaller.z[:, :axis_count], None
    positions = start if isinstance(start, np.ndarray) else None

    for d in range(first if positions is None else axis_count, axis_count + 1):
        if positions is not None:
            best = _fit_from_positions(solver, positions, options.use_row_effects)
            use_effects = best.parameters.has_row_effects
        else:
            best = solver.fit_from_default_starts(d, use_effects, smaller)
        target, may_imitate = best.evidence - solver.pruning_margin, d <= 1 and positions is None
        if is_open and d == 1 and start is None:  # the gradient must beat row effects alone
            flat = solver.fit_from_default_starts(0, use_row_effects=True, target=target)
            is_nested = _compute_effort_penalty(solver, flat) > MIN_LOG_BAYES_FACTOR
            previous_evidence = None if is_nested or axis_count > 1 else flat.evidence
            may_imitate = flat.evidence > target
        if is_open:
            is_needed = use_effects or may_imitate
            gain = np.inf if is_needed else estimate_row_effect_gain(solver.data, best)
            if gain > settings.MIN_SCORE_GAIN:
                if d <= 1 and positions is None:  # row effects can distort the first gradient
                    other = solver.fit_from_default_starts(d, not use_effects)
                else:  # new row effects have yet to find their SD, so they are never abandoned
                    state = _toggle_row_effects(best.next_state)
                    other = solver.fit_hyperparameters(state, target if use_effects else -np.inf)
                best, gain = _compare_row_effects(solver, best, other, previous_evidence)
            use_effects = best.parameters.has_row_effects
            gains = LogEvidenceDifferences(row_effects=gain)
        if previous_evidence is not None:
            gains = gains._replace(last_gradient=best.evidence - previous_evidence)
        smaller, previous_evidence = best.next_state, best.evidence
    return best, gains


def _fit_from_positions(
    solver: MarginalSolver, positions: Array, use_effects: bool | None
) -> Iterate:
    """If `use_effects` is None, include row effects where a first step shows a clear need."""
    starts = [compute_normal_scores(positions)]
    if use_effects is None:
        first_step = solver.run_multistart(starts, False, target=np.inf)
        use_effects = estimate_row_effect_gain(solver.data, first_step) > solver.pruning_margin
    return solver.run_multistart(starts, use_effects)


def _compare_row_effects(
    solver: MarginalSolver, current: Iterate, other: Iterate, previous_evidence: float | None
) -> tuple[Iterate, float]:
    """Return the better of two fits, of which one has row effects, and what those gain."""
    had_effects = current.parameters.has_row_effects
    full, reduced = (current, other) if had_effects else (other, current)
    gain = min(
        full.evidence - reduced.evidence, full.selection_objective - reduced.selection_objective
    )
    gain -= _compute_effort_penalty(solver, full) if full.parameters.axis_count else 0
    # A redundant gradient can replace the row effects, but then it gains nothing.
    threshold = -np.inf if previous_evidence is None else previous_evidence
    is_redundant = had_effects and reduced.evidence < threshold + MIN_LOG_BAYES_FACTOR
    return full if gain > MIN_LOG_BAYES_FACTOR or is_redundant else reduced, gain


def _compute_effort_penalty(solver: MarginalSolver, fit: Iterate) -> float:
    """Return the log-likelihood that the row effects of presences lose at a plausible SD.

    Counts can vary without limit by effort. Presences cannot: larger row effects are a gradient
    along which the columns are nested, and the likelihood alone does not tell the two apart.
    """
    sd = fit.m_step.parameters.row_effect_sd
    if sd is None or not solver.data.family.is_binary:
        return 0.0
    ratio = max(sd / settings.MAX_PRESENCE_EFFORT_SD, 1) ** 2
    return float(solver.data.shape[0] * (ratio - 1 - np.log(ratio)) / 2)


def _toggle_row_effects(state: FitState) -> FitState:
    if state.parameters.has_row_effects:
        sd, z = None, state.z[:, :-1]
    else:
        sd, z = settings.INITIAL_ROW_EFFECT_SD / 2, np.pad(state.z, ((0, 0), (0, 1)))
    return state._replace(parameters=state.parameters.with_row_effect_sd(sd), z=z)


def _refit_family(solver: MarginalSolver, fit: Iterate) -> Iterate:
    """Fit the solver's family, which has no nuisance, from the `fit` of another."""
    state = fit.next_state
    parameters = state.parameters.with_values(state.parameters.values.copy())
    parameters.nuisance[:] = 0
    candidate = run_em_iteration(solver.data, parameters, state.column_prior, fit.next_quadrature)
    if candidate.evidence < fit.evidence - 50 - parameters.values.size - state.z.size:
        return candidate  # refitting cannot recover so much
    solver = replace(solver, max_iterations=min(settings.ROUND_ITERATIONS, solver.max_iterations))
    return solver.fit_hyperparameters(state._replace(parameters=parameters))

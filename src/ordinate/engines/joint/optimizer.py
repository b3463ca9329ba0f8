"""The Newton iteration of the RC model from one start."""

import numpy as np

from ordinate._typing import Array
from ordinate.engines.joint import settings
from ordinate.engines.joint.alternating import update_columns, update_rows
from ordinate.engines.joint.damped_newton import NewtonResult, minimize
from ordinate.engines.joint.model import JointModel, JointParameters
from ordinate.engines.joint.newton_step import ObjectiveDerivatives, compute_derivatives, solve_step
from ordinate.engines.joint.scores import rebalance_parameters
from ordinate.parallel.chunks import map_chunks

type JointRun = NewtonResult[JointParameters]


def run_newton(
    model: JointModel,
    start: JointParameters,
    max_iterations: int = settings.MAX_ITERATIONS,
    best_objective: float | None = None,
    max_predictor: float = settings.MAX_PREDICTOR,
) -> JointRun:
    """Run `minimize` on `model`, with alternating updates where a Newton step fails."""
    return minimize(_JointProblem(model), start, max_iterations, best_objective, max_predictor)


def refine_parameters(
    model: JointModel, params: JointParameters, alternate: bool = True
) -> JointParameters:
    """Correct a linear step for the bilinear model: rebalance, then update each side."""
    if model.symmetric:
        return params
    params = rebalance_parameters(params) if model.score_penalty else params
    return update_rows(model, update_columns(model, params)) if alternate else params


def find_diverged_cells(model: JointModel, params: JointParameters) -> Array:
    """Return the (row, column) indices of the empty cells with extreme t, in descending order."""
    extremity = _compute_extremity(model.data.counts, params, model.power)
    is_extreme, observed = extremity > extremity.max() / 2, model.data.observed
    if observed is not None and (is_extreme & observed).any():  # else only masked cells diverge
        is_extreme &= observed
    return np.argwhere(is_extreme).take(np.argsort(-extremity[is_extreme], kind="stable"), axis=0)


class _JointProblem:
    """A `JointModel` as a `NewtonProblem`."""

    def __init__(self, model: JointModel) -> None:
        self.model, self.can_diverge = model, model.can_diverge
        self.rounding_error = model.data.rounding_error
        self.min_positive_count = model.data.min_positive_count

    def compute_derivatives(self, params: JointParameters) -> ObjectiveDerivatives:
        return compute_derivatives(self.model, params)

    def solve_step(
        self, state: ObjectiveDerivatives, damping: float, is_precise: bool
    ) -> JointParameters | None:
        return solve_step(self.model, state, damping, is_precise)

    def predict_decrease(self, state: ObjectiveDerivatives, step: JointParameters) -> float:
        return float(sum(map(np.vdot, step, state.negative_gradient, strict=True)))

    def search_line(
        self, state: ObjectiveDerivatives, step: JointParameters, is_quadratic: bool
    ) -> tuple[ObjectiveDerivatives | None, float]:
        limit = _find_feasible_length(self.model.power, state.params, step)
        trials = [(1.0, False)] * (is_quadratic and limit == 1) + [
            (limit, True),
            (0.3 * limit, True),
        ]
        for length, alternate in trials:
            params = refine_parameters(self.model, state.params.add_step(step, length), alternate)
            trial = compute_derivatives(self.model, params)
            if trial.objective <= state.objective + self.rounding_error:
                return trial, length
        return None, 0.0

    def find_max_shifts(self, old: JointParameters, new: JointParameters) -> Array:

        def find_in_chunk(counts: Array, old_rows: Array, new_rows: Array) -> tuple[float, float]:
            shifts = new._replace(rows=new_rows).compute_shifts(old._replace(rows=old_rows), power)
            return shifts.max(), (shifts * (counts == 0)).max()

        data, power = self.model.data, self.model.power
        maxima = map_chunks(find_in_chunk, data.counts, old.rows, new.rows, rows=data.chunk_rows)
        return np.asarray(np.max(list(maxima), axis=0))

    def find_max_extremity(self, params: JointParameters) -> float:
        def find_in_chunk(counts: Array, rows: Array) -> float:
            return float(
                _compute_extremity(counts, params._replace(rows=rows), self.model.power).max()
            )

        data = self.model.data
        return max(map_chunks(find_in_chunk, data.counts, params.rows, rows=data.chunk_rows))


def _find_feasible_length(power: float, params: JointParameters, step: JointParameters) -> float:
    """Return a step length that keeps 1 + power * t above 1/50 of its value in every cell."""
    length = 1.0
    if power:
        bound = (1 + power * params.compute_predictor(power)) / 50 - 1
        while (power * params.add_step(step, length).compute_predictor(power) < bound).any():
            if (length := 0.6 * length) <= 1e-6:
                break
    return length


@np.errstate(all="ignore")
def _compute_extremity(counts: Array, params: JointParameters, power: float) -> Array:
    """Return |t| in the empty cells, and 0 in the others."""
    t = params.compute_predictor(power)
    if power:  # rescaled so that MAX_PREDICTOR is where 1 + power * t is 1e6 or 1e-6
        t = np.nan_to_num(np.log1p(power * t)) * (settings.MAX_PREDICTOR / np.log(1e6))
    return np.asarray(abs(t) * (counts == 0))

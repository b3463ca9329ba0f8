"""Damped Newton iteration from one start, until it converges or diverges."""

from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from ordinate._typing import Array
from ordinate.engines.joint import settings

type NewtonStatus = Literal["converged", "diverged", "stopped"]


class Sized(Protocol):
    @property
    def size(self) -> int: ...


class NewtonState[Parameters](Protocol):
    @property
    def params(self) -> Parameters: ...
    @property
    def objective(self) -> float: ...


class NewtonProblem[Parameters, State](Protocol):
    """A Poisson deviance, perhaps with a penalty. t is the linear predictor."""

    @property
    def can_diverge(self) -> bool: ...
    @property
    def rounding_error(self) -> float: ...
    @property
    def min_positive_count(self) -> float: ...

    def compute_derivatives(self, params: Parameters) -> State: ...

    def solve_step(self, state: State, damping: float, is_precise: bool) -> Parameters | None:
        """Return the Newton step, or None if the Hessian is indefinite at this `damping`."""

    def predict_decrease(self, state: State, step: Parameters) -> float: ...

    def search_line(
        self, state: State, step: Parameters, is_quadratic: bool
    ) -> tuple[State | None, float]:
        """Return the first trial that does not increase the objective, and its step length."""

    def find_max_shifts(self, old: Parameters, new: Parameters) -> Array:
        """Return the largest change in t over all cells, and over the empty cells."""

    def find_max_extremity(self, params: Parameters) -> float:
        """Return the largest |t| in an empty cell."""


class NewtonResult[Parameters](NamedTuple):
    params: Parameters
    history: tuple[float, ...]  # the objective at the start and after each step
    status: NewtonStatus

    @property
    def objective(self) -> float:
        return self.history[-1]


@np.errstate(all="ignore")
def minimize[Parameters: Sized, State: NewtonState[Any]](
    model: NewtonProblem[Parameters, State],
    start: Parameters,
    max_iterations: int = settings.MAX_ITERATIONS,
    best_objective: float | None = None,
    max_predictor: float = settings.MAX_PREDICTOR,
) -> NewtonResult[Parameters]:
    """Minimize the objective by damped Newton steps.

    Given the `best_objective` of earlier starts, the run ends once its own objective is known to
    `START_TOLERANCE`, or cannot reach that value. It has diverged once |t| in an empty cell exceeds
    `max_predictor`.
    """
    rounding = model.rounding_error
    tolerance = settings.DECREASE_TOLERANCE * max(start.size, 100) * model.min_positive_count
    tolerance += rounding
    state = model.compute_derivatives(start)
    history, n_small_steps, is_quadratic = [state.objective], 0, best_objective is None
    damping = settings.INITIAL_DAMPING if best_objective is None else settings.START_DAMPING
    status: NewtonStatus = "stopped"
    for _ in range(max_iterations):
        initial_damping, is_precise = damping, is_quadratic and best_objective is None
        while (step := model.solve_step(state, damping, is_precise)) is None:
            if damping >= settings.MAX_DAMPING:
                break
            damping = max(5 * damping, 1e-8)
        if step is None:  # a redundant axis can leave the Hessian singular at any damping
            is_constant = len(history) > 1 and history[-2] - history[-1] < tolerance
            status = "converged" if is_constant and not model.can_diverge else status
            break
        predicted = model.predict_decrease(state, step)
        if best_objective is not None and damping < 1:
            required = (state.objective - best_objective) / settings.START_PRUNING_RATIO
            if predicted < max(settings.START_TOLERANCE * state.objective, tolerance, required):
                status = "converged"
                break

        accepted, step_length = model.search_line(state, step, is_quadratic)
        if accepted is None:
            status = "converged" if predicted < 100 * rounding else status
            if status == "converged" or damping > settings.MAX_DAMPING:
                break
            damping = max(10 * damping, settings.INITIAL_DAMPING)
            continue
        decrease, previous, state = state.objective - accepted.objective, state.params, accepted
        history.append(min(state.objective, history[-1]))

        if model.can_diverge and model.find_max_extremity(state.params) > max_predictor:
            status = "diverged"
            break
        if predicted < tolerance and damping < 1:
            # The deviance of a divergent fit also becomes constant, so t must converge too.
            shift, empty_shift = model.find_max_shifts(previous, state.params)
            n_small_steps += 1
            if shift < settings.SHIFT_TOLERANCE or n_small_steps == settings.N_ITER_NO_CHANGE:
                has_diverged = model.can_diverge and empty_shift > settings.DIVERGENT_SHIFT
                status = "diverged" if has_diverged else "converged"
                break
        is_quadratic = abs(decrease - predicted) < 0.3 * predicted + rounding
        if step_length < 1:
            damping = max(3 * damping, 1e-6)
        elif decrease > 0.5 * predicted - rounding:
            # Where the Hessian was just indefinite, a large reduction wastes the next solve.
            damping = max(damping / (8 if damping == initial_damping else 2), settings.MIN_DAMPING)
    return NewtonResult(state.params, tuple(history), status)

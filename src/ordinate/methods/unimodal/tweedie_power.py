"""The Tweedie power, which all columns share, by profile likelihood."""

from dataclasses import replace

from ordinate._typing import Array
from ordinate.engines.marginal.em import FitState, Iterate, run_em, run_em_iteration
from ordinate.engines.marginal.model import ModelData
from ordinate.engines.marginal.model_selection import SelectionOptions
from ordinate.engines.marginal.multistart import MarginalSolver
from ordinate.engines.marginal.quadrature import select_quadrature
from ordinate.families import Family
from ordinate.families.tweedie import Tweedie

POWER_RANGE, POWER_TOLERANCE = (1.1, 1.9), 0.02  # nearer to 1 the density has many modes
MAX_SAMPLE_CELLS, MAX_SAMPLE_COLUMNS = 20_000, 100
PROFILE_TOLERANCE, PROFILE_ITERATIONS = 0.1, 10


def fit_tweedie_power(
    solver: MarginalSolver, options: SelectionOptions, rows: Array, columns: Array
) -> MarginalSolver:
    """Return `solver` with the best power for a sample, or unchanged for any other family."""
    if not isinstance(solver.data.family, Tweedie):
        return solver
    sample = solver.take_submatrix(*select_sample(solver.data, rows, columns))
    pilot = sample.fit_from_default_starts(options.axis_count, options.use_row_effects is not False)
    return replace_family(solver, estimate_power(sample, pilot.next_state))


def estimate_power(solver: MarginalSolver, state: FitState) -> Tweedie:
    """Return the family whose power maximizes the objective, with EM from `state` at each power."""
    from scipy.optimize import minimize_scalar  # it is slow to import

    quadrature = select_quadrature(solver.data, state.parameters, state.latent_prior, state.z)
    iterates: dict[float, Iterate] = {}

    def compute_loss(power: float) -> float:
        data = replace(solver.data, family=Tweedie(power))
        nearest = iterates[min(iterates, key=lambda p: abs(p - power))] if iterates else state
        iterates[power] = run_em(
            data,
            run_em_iteration(data, nearest.parameters, state.column_prior, quadrature),
            tolerance=PROFILE_TOLERANCE,
            max_iterations=PROFILE_ITERATIONS,
            on_iteration=solver.on_iteration,
        ).iterate
        return -iterates[power].objective

    best = minimize_scalar(compute_loss, bounds=POWER_RANGE, options={"xatol": POWER_TOLERANCE})
    return Tweedie(round(float(best.x), 2))


def select_sample(data: ModelData, rows: Array, columns: Array) -> tuple[Array, Array]:
    """Return the first of `rows`, which are in random order, and the most abundant `columns`."""
    columns = columns[(-data.margins[1][columns]).argsort(kind="stable")[:MAX_SAMPLE_COLUMNS]]
    return rows[: MAX_SAMPLE_CELLS // len(columns)], columns


def replace_family(solver: MarginalSolver, family: Family) -> MarginalSolver:
    return replace(solver, data=replace(solver.data, family=family))

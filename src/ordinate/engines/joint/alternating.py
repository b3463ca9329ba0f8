"""Newton steps for each row or column separately, with the other side fixed.

They converge slowly, but each row has its own line search, so they are safe far from the optimum.
"""

import numpy as np

from ordinate._typing import Array
from ordinate.engines.joint import settings
from ordinate.engines.joint.model import JointModel, JointParameters, make_design
from ordinate.engines.newton import compute_information, solve_newton_step
from ordinate.parallel.chunks import stack_chunks


def update_rows(model: JointModel, params: JointParameters) -> JointParameters:
    """Take one step for every row. No row's loss increases."""
    design, offset = make_design(params.columns, model.power), params.columns[:, 0]
    ridge = model.make_ridge(design.shape[1])

    @np.errstate(all="ignore")
    def update_chunk(counts: Array, baseline: Array, observed: Array | None, rows: Array) -> Array:
        t = rows @ design.T + offset
        terms = model.evaluate(t, counts, baseline, observed)
        loss = terms.loss + rows**2 @ ridge / 2
        curvature = compute_information(terms.positive_weight, design) + np.diag(ridge)
        step = solve_newton_step(terms.residual @ design - ridge * rows, curvature)
        step /= np.maximum(_compute_step_ratio(t, step @ design.T, model.power), 1)[:, None]
        rows, pending = rows.copy(), np.arange(len(rows))
        for _ in range(settings.MAX_ROW_BACKTRACKS):
            trial = rows[pending] + step
            trial_loss = model.evaluate(trial @ design.T + offset, counts, baseline, observed).loss
            rejected = ~(trial_loss + trial**2 @ ridge / 2 <= loss + 1e-13 * abs(loss))
            rows[pending[~rejected]] = trial[~rejected]
            if not rejected.any():
                break
            pending, step, loss = pending[rejected], step[rejected] / 3, loss[rejected]
            counts, baseline = counts[rejected], baseline[rejected]
            observed = None if observed is None else observed[rejected]
        return rows

    rows = stack_chunks(update_chunk, *model.data.arrays, params.rows, rows=model.data.chunk_rows)
    return JointParameters(rows, params.columns)


def update_columns(model: JointModel, params: JointParameters) -> JointParameters:
    return update_rows(model.transpose(), params.transpose()).transpose()


def fit_rows(model: JointModel, params: JointParameters) -> tuple[Array, Array]:
    """Return each row's optimum given the columns, and a mask of the rows that did not converge."""
    for _ in range(settings.MAX_ROW_ITERATIONS):
        previous, params = params, update_rows(model, params)
        shifts = params.compute_shifts(previous, model.power).max(axis=1)
        if shifts.max() < 1e-9:
            break
    return params.rows, shifts > settings.SHIFT_TOLERANCE


def _compute_step_ratio(t: Array, change: Array, power: float) -> Array:
    """Return each row's step over its maximum: with a power, 90% of the way to the boundary."""
    if power:
        return np.asarray((-power * change / (1 + power * t)).max(axis=1) / 0.9)
    return np.asarray(change.max(axis=1) / settings.MAX_ROW_SHIFT)

"""Many random starts under the log link, advanced together so that they cost as much as a few.

Alternating Newton steps in float32, without a line search, are enough to rank the starts' basins.
Arrays have a leading dimension for the start.
"""

import numpy as np

from ordinate._typing import Array
from ordinate.engines.joint import settings
from ordinate.engines.joint.model import JointModel, JointParameters
from ordinate.engines.newton import solve_newton_step


def screen_starts(model: JointModel, best: JointParameters, seed: int) -> list[JointParameters]:
    """Return a batch of starts, the lowest objective first. Half of them perturb `best`."""
    data, rng = model.data, np.random.default_rng(seed)
    n_starts = min(settings.MAX_BATCH_STARTS, settings.MAX_BATCH_SIZE // data.counts.size)
    unit = data.total / data.counts.size  # keeps any counts within the range of float32
    rows = rng.standard_normal((n_starts, *best.rows.shape), np.float32)
    rows[::2] += np.nan_to_num((best.rows - best.rows.mean(axis=0)) / best.rows.std(axis=0))
    rows[..., 0], ridge = 0, model.make_ridge(best.n_axes + 1)
    arrays = data.counts / unit, data.baseline / unit, ridge / unit
    return run_batched_starts(*arrays, rows, settings.SCREENING_ITERATIONS)


@np.errstate(all="ignore")
def run_batched_starts(
    counts: Array, baseline: Array, ridge: Array, rows: Array, iterations: int
) -> list[JointParameters]:
    """Return the fit from each start in `rows` (starts, n, 1 + M), the lowest objective first."""
    counts, baseline, ridge, rows = (x.astype(np.float32) for x in (counts, baseline, ridge, rows))
    columns = np.zeros((len(rows), counts.shape[1], len(ridge)), np.float32)
    for _ in range(iterations):
        columns = _step_rows(columns, rows, counts.T, baseline.T, ridge)
        rows = _step_rows(rows, columns, counts, baseline, ridge)
    t = rows[..., 1:] @ columns[..., 1:].mT + rows[..., :1] + columns[..., :1].mT
    loss = (baseline * np.exp(t) - counts * t).sum(axis=(1, 2), dtype=float)
    loss += np.sqrt((rows**2).sum(axis=1) * (columns**2).sum(axis=1)) @ ridge  # once rebalanced
    order = np.argsort(loss)[: np.isfinite(loss).sum()]
    return [JointParameters(rows[i].astype(float), columns[i].astype(float)) for i in order]


def _step_rows(rows: Array, columns: Array, counts: Array, baseline: Array, ridge: Array) -> Array:
    """Take one bounded Newton step for every row of every start."""
    design, size = columns.copy(), len(ridge)
    design[..., 0] = 1
    fitted = baseline * np.exp(np.clip(rows @ design.mT + columns[..., :1].mT, -30, 30))
    pairs = (design[..., None] * design[..., None, :]).reshape(len(design), -1, size**2)
    # Inflating the diagonal keeps the information positive definite despite float32 rounding.
    information = (fitted @ pairs).reshape(-1, size, size) * (1 + 1e-3 * np.eye(size))
    gradient = ((counts - fitted) @ design - ridge * rows).reshape(-1, size)
    step = solve_newton_step(gradient, information + np.diag(ridge))
    step = step.reshape(rows.shape).astype(np.float32)
    shift = (design @ step.mT).max(axis=1)[..., None]
    return np.asarray(rows + step / np.maximum(shift / settings.MAX_SCREENING_SHIFT, 1))

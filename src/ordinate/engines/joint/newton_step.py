"""The damped Newton step for all rows and columns at once.

The Hessian is [[R, C], [C', K]], where R and K hold one small block for each row and column.
Levenberg-Marquardt damping adds to R and K a multiple of their positive definite counterparts.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ordinate._typing import Array
from ordinate.engines.joint import settings
from ordinate.engines.joint.model import JointModel, JointParameters, make_design
from ordinate.engines.newton import compute_information
from ordinate.parallel.chunks import map_chunks, stack_chunks, sum_chunks


class ObjectiveDerivatives(NamedTuple):
    """The objective at `params`, and the derivatives of half of it."""

    params: JointParameters
    objective: float
    negative_gradient: JointParameters
    blocks: Array  # those of R, then those of K
    positive_blocks: Array
    residual: Array  # as in `CellTerms`
    weight: Array


def compute_derivatives(model: JointModel, params: JointParameters) -> ObjectiveDerivatives:
    data, (rows, columns) = model.data, params
    design, ridge = make_design(columns, model.power), model.make_ridge(rows.shape[1])
    residual, weight = np.empty((2, *data.counts.shape))

    @np.errstate(all="ignore")
    def sum_chunk(
        counts: Array, baseline: Array, observed: Array | None, rows: Array, *out: Array
    ) -> tuple[Array, ...]:
        terms = model.evaluate(rows @ design.T + columns[:, 0], counts, baseline, observed)
        out[0][:], out[1][:] = terms.residual, terms.weight
        row_design = make_design(rows, model.power)
        blocks = []
        for w in (terms.weight, terms.positive_weight) if model.power else (terms.weight,):
            blocks += [compute_information(w, design), compute_information(w.T, row_design)]
        return terms.loss.sum(), terms.residual @ design, terms.residual.T @ row_design, *blocks

    def join_blocks(row_blocks: tuple[Array, ...], column_blocks: tuple[Array, ...]) -> Array:
        return np.asarray(np.concatenate([*row_blocks, sum(column_blocks)]) + np.diag(ridge))

    chunks = map_chunks(sum_chunk, *data.arrays, rows, residual, weight, rows=data.chunk_rows)
    loss, row_sums, column_sums, *blocks = zip(*chunks, strict=True)
    penalty = np.vdot(rows * ridge, rows) + np.vdot(columns * ridge, columns)
    return ObjectiveDerivatives(
        params,
        float(2 * (sum(loss) - data.saturated_loss) + penalty),
        JointParameters(np.vstack(row_sums) - ridge * rows, sum(column_sums) - ridge * columns),
        join_blocks(*blocks[:2]),
        join_blocks(*blocks[-2:]),
        residual,
        weight,
    )


def solve_step(
    model: JointModel, state: ObjectiveDerivatives, damping: float, is_precise: bool = True
) -> JointParameters | None:
    """Return the Newton step, or None if the Hessian is indefinite at this `damping`."""
    if state.params.size > settings.MAX_CHOLESKY_PARAMETERS and not model.symmetric:
        tolerance = settings.CG_TOLERANCE if is_precise else settings.START_CG_TOLERANCE
        return _solve_by_conjugate_gradients(model, state, damping, tolerance)
    hessian, rhs = build_hessian(model, state, damping), np.vstack(state.negative_gradient).ravel()
    if model.symmetric:
        basis = make_symmetric_basis(state.params)
        hessian, rhs = basis.T @ hessian @ basis, basis.T @ rhs
    _, step, failed = lapack.dposv(hessian, rhs[:, None])
    if failed:
        return None
    n, size = state.params.rows.shape
    step = (basis @ step if model.symmetric else step).reshape(-1, size)
    return JointParameters(step[:n], step[n:])


def build_hessian(model: JointModel, state: ObjectiveDerivatives, damping: float) -> Array:
    """Return the dense Hessian, for the rows' parameters followed by the columns'."""
    (n, size), n_blocks = state.params.rows.shape, len(state.blocks)
    cross = build_cross_block(model, state)
    hessian = np.zeros((n_blocks, size, n_blocks, size))
    hessian[:n, :, n:], hessian[n:, :, :n] = cross, cross.transpose(2, 3, 0, 1)
    np.einsum("iaib->iab", hessian)[:] = damp_blocks(state, damping)
    return hessian.reshape(n_blocks * size, -1)


def build_cross_block(model: JointModel, state: ObjectiveDerivatives) -> Array:
    """Return C, of shape (n, 1 + M, m, 1 + M)."""
    row_design, design = (make_design(side, model.power) for side in state.params)
    size = design.shape[1]
    cross = (state.weight[:, None, :] * design.T)[..., None] * row_design[:, None, None, :]
    np.einsum("iaja->ija", cross)[:] -= state.residual[..., None] * _get_mixed_partials(model, size)
    return np.asarray(cross)


def make_symmetric_basis(params: JointParameters) -> Array:
    """Return the linear map from (a, U, b) to all the parameters of a symmetric model."""
    n, size = params.rows.shape
    signs = np.append(0, np.where(np.vecdot(params.rows.T, params.columns.T)[1:] < 0, -1, 1))
    effects = np.eye(n * size)[:, ::size]
    return np.block([[np.eye(n * size), 0 * effects], [np.diag(np.tile(signs, n)), effects]])


def _get_mixed_partials(model: JointModel, size: int) -> Array:
    """Return the second derivative of t in a row's parameter and the column's matching one."""
    return np.where(np.arange(size), 1.0, model.power)


def damp_blocks(state: ObjectiveDerivatives, damping: float) -> Array:
    blocks, positive = state.blocks, state.positive_blocks
    # The jitter keeps a rank-deficient block invertible, so it must grow with the damping.
    jitter = 1e-13 * (1 + damping) * np.einsum("bpp->b", positive)[:, None, None] + 1e-300
    return np.asarray(blocks + damping * positive + jitter * np.eye(blocks.shape[1]))


def _solve_by_conjugate_gradients(
    model: JointModel, state: ObjectiveDerivatives, damping: float, tolerance: float
) -> JointParameters | None:
    """Eliminate the rows and solve (K - C' R^-1 C) x = g, in one pass per iteration."""
    row_design, design = (make_design(side, model.power) for side in state.params)
    mixed, blocks = _get_mixed_partials(model, design.shape[1]), damp_blocks(state, damping)
    if model.power and not _is_positive_definite(blocks):
        return None
    row_inverse, column_inverse = np.split(np.linalg.inv(blocks), [len(row_design)])
    column_blocks, chunk_rows = blocks[len(row_design) :], model.data.chunk_rows
    per_row = state.weight, state.residual, row_design, row_inverse

    # Sums over cells are products with pairs of design columns, so no (n, m) array is allocated.
    def solve_rows(weight: Array, residual: Array, row_design: Array, inverse: Array) -> Array:
        """Return R^-1 C direction."""
        sums = (weight @ products).reshape(inverse.shape)
        return _matvec(inverse, _matvec(sums, row_design) - residual @ direction * mixed)

    def apply_cross(weight: Array, residual: Array, row_design: Array, rows: Array) -> Array:
        """Return C' rows."""
        sums = (_multiply_pairs(row_design, rows).T @ weight).T.reshape(column_blocks.shape)
        return np.asarray(_matvec(sums, design) - (rows.T @ residual).T * mixed)

    def apply_schur(weight: Array, residual: Array, rows: Array, inverse: Array) -> Array:
        return apply_cross(weight, residual, rows, solve_rows(weight, residual, rows, inverse))

    row_rhs, column_rhs = state.negative_gradient
    row_step = _matvec(row_inverse, row_rhs)
    remainder = column_rhs - sum_chunks(apply_cross, *per_row[:3], row_step, rows=chunk_rows)
    direction = _matvec(column_inverse, remainder)
    step, squared_norm = np.zeros_like(direction), np.vdot(remainder, direction)
    decrease = np.vdot(row_step, row_rhs)
    for _ in range(settings.MAX_CG_ITERATIONS):
        if squared_norm <= tolerance * decrease:
            break
        image, products = _matvec(column_blocks, direction), _multiply_pairs(design, direction)
        image -= sum_chunks(apply_schur, *per_row, rows=chunk_rows)
        if not (curvature := np.vdot(direction, image)) > 0:
            return None
        step += squared_norm / curvature * direction
        remainder -= squared_norm / curvature * image
        decrease += squared_norm**2 / curvature
        preconditioned, previous_norm = _matvec(column_inverse, remainder), squared_norm
        squared_norm = np.vdot(remainder, preconditioned)
        direction = preconditioned + squared_norm / previous_norm * direction
    direction, products = step, _multiply_pairs(design, step)
    return JointParameters(row_step - stack_chunks(solve_rows, *per_row, rows=chunk_rows), step)


def _is_positive_definite(blocks: Array) -> bool:
    try:
        np.linalg.cholesky(blocks)
    except np.linalg.LinAlgError:
        return False
    return True


def _multiply_pairs(left: Array, right: Array) -> Array:
    return np.asarray((left[:, :, None] * right[:, None, :]).reshape(len(left), -1))


def _matvec(blocks: Array, vectors: Array) -> Array:
    return np.asarray(np.einsum("bpq,bq->bp", blocks, vectors))

"""Standard errors of the association and the scores.

A statistic maps parameters, and the counts behind them, to an array with a column for each axis:
a row for phi, then the rows' scores, then the columns'. The errors come in the same shape.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from ordinate._typing import Array
from ordinate.engines.joint import newton_step
from ordinate.engines.joint.model import JointModel, JointParameters, make_design
from ordinate.engines.joint.optimizer import run_newton
from ordinate.engines.joint.search import compute_default_penalty
from ordinate.progress import show_progress


class ErrorEstimator(NamedTuple):
    model: JointModel
    params: JointParameters
    counts: Array
    statistic: Callable[[JointParameters, Array], Array]

    def run_delta_method(self, cell_covariance: sparse.csr_array | None = None) -> Array:
        """Use the expected information, with the weights fixed; a sandwich, given a covariance."""
        model, params, counts, statistic = self
        directions: Iterable[Array] = _generate_directions(model, params)
        if cell_covariance is not None:
            basis = np.array(list(directions))
            influence = compute_jacobian(model, params) @ basis.T
            values, vectors = np.linalg.eigh(influence.T @ (cell_covariance @ influence))
            directions = ((vectors * np.sqrt(values.clip(0))).T @ basis)[values > 0]
        estimate = statistic(params, counts)
        variance = np.zeros_like(estimate)
        for direction in directions:
            step = JointParameters(
                *np.split(direction.reshape(-1, params.n_axes + 1), [len(counts)])
            )
            h = 1e-7 / abs(direction).max()
            variance += ((statistic(params.add_step(step, h), counts) - estimate) / h) ** 2
        return np.sqrt(variance)

    @show_progress("Resampling")
    def refit_all(self, tables: Iterable[Array]) -> tuple[list[Array], int]:
        """Return the statistic of each of `tables`, and the number of penalized refits."""
        model, params, _, statistic = self
        fitted, estimates, n_penalized = model.compute_fitted(params), [], 0
        for table in tables:
            counts = table * (model.data.baseline > 0)
            rows, columns = counts.any(axis=1), counts.any(axis=0)
            # An emptied row or column gets pseudocounts, to stay finite, and has no scores.
            pseudocounts = 1e-3 * fitted * ~np.outer(rows, columns)
            resampled = replace(model, data=replace(model.data, counts=counts + pseudocounts))
            run = run_newton(resampled, params)
            if run.status != "converged" and resampled.can_diverge:
                penalized = resampled.with_penalty(compute_default_penalty(model.data))
                run, n_penalized = run_newton(penalized, params), n_penalized + 1
            present = np.concatenate([[True], rows, columns])[:, None]
            estimates.append(np.where(present, statistic(run.params, table + pseudocounts), np.nan))
        return estimates, n_penalized


def compute_jacobian(model: JointModel, params: JointParameters) -> sparse.csr_array:
    """Return the derivatives of the log fitted values, (n_cells, n_parameters); 0 if unobserved."""
    row_design, design = (make_design(side, model.power) for side in params)
    by_rows = sparse.kron(sparse.eye_array(len(row_design)), design)
    by_columns = sparse.kron(sparse.eye_array(len(design)), row_design, format="csr")
    row_major = np.arange(by_rows.shape[0]).reshape(len(design), -1).T.ravel()
    slope = (model.data.baseline > 0) / (1 + model.power * params.compute_predictor(model.power))
    jacobian = sparse.diags_array(slope.ravel()) @ sparse.hstack([by_rows, by_columns[row_major]])
    return sparse.csr_array(jacobian)


def _generate_directions(model: JointModel, params: JointParameters) -> Iterator[Array]:
    """Yield flat steps whose outer products sum to a generalized inverse of the information.

    With information [[R, C], [C', K]], the columns' parameters vary as the inverse of
    K - C' R^-1 C. The rows' follow them through -R^-1 C, and each row varies alone as R^-1.
    """
    model = replace(model, data=replace(model.data, counts=model.compute_fitted(params)))
    if len(params.rows) < len(params.columns):
        for direction in _generate_directions(model.transpose(), params.transpose()):
            yield np.roll(direction, params.rows.size)
        return
    state, (n, size) = newton_step.compute_derivatives(model, params), params.rows.shape
    if model.symmetric:
        basis = newton_step.make_symmetric_basis(params)
        information = basis.T @ newton_step.build_hessian(model, state, 0.0) @ basis
        yield from (basis @ _compute_inverse_root(information, np.diag(information))).T
        return
    roots = np.linalg.inv(np.linalg.cholesky(newton_step.damp_blocks(state, 0.0)[:n])).mT
    cross = roots.mT @ newton_step.build_cross_block(model, state).reshape(n, size, -1)
    flat = cross.reshape(n * size, -1)
    information = block_diag(*state.blocks[n:])
    for step in _compute_inverse_root(information - flat.T @ flat, np.diag(information)).T:
        yield np.concatenate([-np.matvec(roots, cross @ step).ravel(), step])
    for row, index in np.ndindex(n, size):
        direction = np.zeros(params.size)
        direction[row * size : (row + 1) * size] = roots[row, :, index]
        yield direction


def _compute_inverse_root(information: Array, diagonal: Array) -> Array:
    scale = 1 / np.sqrt(diagonal)
    values, vectors = np.linalg.eigh(information * np.outer(scale, scale))
    identified = values > 1e-10  # the others only move between equivalent parameters
    return np.asarray(scale[:, None] * vectors[:, identified] / np.sqrt(values[identified]))

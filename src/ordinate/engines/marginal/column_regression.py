"""A generalized linear model for each column, on a design that all columns share."""

from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal import settings
from ordinate.engines.marginal.model import ModelData, RowChunk
from ordinate.engines.marginal.modes import CellDerivatives, differentiate_eta
from ordinate.engines.newton import compute_information, solve_newton_step


class ColumnFits(NamedTuple):
    coefficients: Array  # (m, k)
    objective: Array  # (m,): the penalized log-likelihood, without the family's constant
    gradient: Array  # (m, k)
    hessian: Array  # (m, k, k), of the negative objective


class ColumnRegression(NamedTuple):
    """eta = design @ coefficients.T + row_offset + the offset of `data`, at a fixed `nuisance`."""

    data: ModelData
    nuisance: Array
    design: Array  # (n, k), with the intercept first
    row_offset: Array  # (n, 1)

    def fit_columns(
        self, start: Array, centres: Array, precision: Array, tolerance: float
    ) -> ColumnFits:
        """Maximize by Newton's method from `start`, under normal priors. All three are (m, k)."""
        fits, lengths = (
            self._expand_objective(start.copy(), centres, precision),
            np.ones(len(start)),
        )
        gram = self.design.T @ self.design / len(self.design)
        for _ in range(settings.MAX_MODE_ITERATIONS):
            step = solve_newton_step(fits.gradient, fits.hessian) * lengths[:, None]
            if (step * fits.gradient).sum(axis=1).max() < 2 * tolerance:
                break
            if not self.data.family.link.is_linear:
                eta_change = np.sqrt(abs(((step @ gram) * step).sum(axis=1)))
                step /= np.maximum(eta_change / settings.MAX_ETA_CHANGE, 1)[:, None]
            trial = self._expand_objective(fits.coefficients + step, centres, precision)
            accepted = trial.objective >= fits.objective
            for current, proposed in zip(fits, trial, strict=True):
                current[accepted] = proposed[accepted]
            lengths = np.where(accepted, np.minimum(2 * lengths, 1), lengths / 4)
        return fits

    def differentiate_cells(
        self, chunk: RowChunk, design: Array, row_offset: Array, coefficients: Array
    ) -> CellDerivatives:
        eta = compute_eta(chunk, design, row_offset, coefficients)
        cells = differentiate_eta(self.data.family, chunk, eta, self.nuisance, sum_axis=0)
        return cells._replace(weights=np.maximum(cells.weights, 0))

    def _expand_objective(
        self, coefficients: Array, centres: Array, precision: Array
    ) -> ColumnFits:
        def sum_chunk(chunk: RowChunk, design: Array, row_offset: Array) -> tuple[Array, ...]:
            cells = self.differentiate_cells(chunk, design, row_offset, coefficients)
            information = compute_information(cells.weights.T, design)
            return cells.log_likelihood, cells.residuals.T @ design, information

        kernel, score, hessian = self.data.sum_dense(sum_chunk, self.design, self.row_offset)
        deviations = coefficients - centres
        hessian += precision[:, None] * np.eye(precision.shape[1])
        objective = kernel - 0.5 * (precision * deviations**2).sum(axis=1)
        return ColumnFits(coefficients, objective, score - precision * deviations, hessian)


def compute_eta(chunk: RowChunk, design: Array, row_offset: Array, coefficients: Array) -> Array:
    offset = row_offset if chunk.offset is None else row_offset + chunk.offset
    return np.asarray(design @ coefficients.T + offset)

"""Each row's posterior mode, by a batch of Newton steps."""

from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal import settings
from ordinate.engines.marginal.latent_prior import LatentPrior
from ordinate.engines.marginal.model import RowChunk
from ordinate.engines.marginal.parameters import ResponseParameters
from ordinate.engines.newton import compute_information, solve_newton_step
from ordinate.families.base import Family, sum_weighted


class CellDerivatives(NamedTuple):
    log_likelihood: Array  # of each row or column, without the family's constant
    residuals: Array  # (n, m): the first derivative in eta
    weights: Array  # (n, m): the negative second derivative


class LaplaceApproximation(NamedTuple):
    z: Array  # (n, D)
    log_posterior: Array  # (n,), without constants
    gradient: Array  # (n, D)
    precision: Array  # (n, D, D)


def differentiate_eta(
    family: Family, chunk: RowChunk, eta: Array, nuisance: Array, sum_axis: int
) -> CellDerivatives:
    """Return the derivatives of each cell, and the log-likelihood summed along `sum_axis`."""
    y, exposures = family.compute_linear_form(chunk.dense_values, chunk.trials_or_one, nuisance)
    parts = zip(*family.compute_terms(eta, nuisance), strict=True)
    value, first, second = (sum_weighted(exposures, part) for part in parts)
    return CellDerivatives(
        np.vecdot(y, eta, axis=sum_axis) - value.sum(sum_axis), y - first, second
    )


class RowModel(NamedTuple):
    """The likelihood of dense rows as a function of their coordinates."""

    family: Family
    parameters: ResponseParameters

    def differentiate_cells(self, chunk: RowChunk, z: Array) -> CellDerivatives:
        offset = self.parameters.compute_offset(chunk.offset, chunk.covariates)
        eta = self.parameters.compute_eta(z, offset)
        return differentiate_eta(self.family, chunk, eta, self.parameters.nuisance, sum_axis=1)

    def expand_posterior(
        self, chunk: RowChunk, prior: LatentPrior, z: Array
    ) -> LaplaceApproximation:
        """Return the log posterior and its derivatives at `z`."""
        parameters, cells = self.parameters, self.differentiate_cells(chunk, z)
        loadings, jacobian = parameters.make_loadings(), parameters.compute_design_jacobian(z)
        prior_gradient, prior_precision = prior.compute_derivatives(z)
        score = cells.residuals @ loadings
        gradient = (score[:, None, :] @ jacobian)[:, 0] + prior_gradient
        precision = jacobian.mT @ compute_information(cells.weights, loadings) @ jacobian
        diagonal = precision.reshape(len(z), z.shape[1] ** 2)[:, :: z.shape[1] + 1]
        diagonal += prior_precision
        # eta is quadratic in x; only the part of that term that keeps `precision` definite is added
        diagonal[:, : parameters.axis_count] += np.maximum(
            score[:, parameters.layout.curvatures], 0
        )
        log_posterior = cells.log_likelihood + prior.compute_log_density(z[:, None])[:, 0]
        return LaplaceApproximation(z, log_posterior, gradient, precision)

    def find_modes(
        self, chunk: RowChunk, prior: LatentPrior, z: Array, tolerance: float
    ) -> LaplaceApproximation:
        """Iterate from `z` until a step would gain less than `tolerance`; that one is unchecked."""
        modes, trust_radius = self.expand_posterior(chunk, prior, z.copy()), np.ones(len(z))
        for _ in range(settings.MAX_MODE_ITERATIONS):
            step = solve_newton_step(modes.gradient, modes.precision)
            step *= np.minimum(1, trust_radius / abs(step).max(axis=1, initial=1e-300))[:, None]
            active = np.flatnonzero((step * modes.gradient).sum(axis=1) > 2 * tolerance)
            if not len(active):
                return modes._replace(z=modes.z + step)
            proposal = (modes.z + step)[active]
            trial = self.expand_posterior(chunk.take_rows(active), prior[active], proposal)
            accepted = trial.log_posterior >= modes.log_posterior[active]
            for current, proposed in zip(modes, trial, strict=True):
                current[active[accepted]] = proposed[accepted]
            trust_radius[active] = np.where(accepted, 1.0, abs(step[active]).max(axis=1) / 3)
        return modes

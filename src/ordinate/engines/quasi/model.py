"""Variational EM for a batch of masked fits, in which both nodes and coefficients are uncertain."""

from abc import ABC, abstractmethod
from copy import copy
from typing import Self

import numpy as np

from ordinate._typing import Array
from ordinate.engines.quasi import settings
from ordinate.engines.quasi.spaces import LatentSpace

MIN_LOG_WEIGHT = -25  # smaller weights count for nothing, and subnormal floats are slow


class QuasiModel(ABC):
    """The state of B fits. Every array attribute but `values` and `covariates` has the batch first.

    Each column's coefficients are normal about a common mean, with variances that are estimated.
    `run_em` updates the state in place; `restart` and `take_batch` return new objects.
    """

    space: LatentSpace
    coefficients: Array  # (B, m, p)
    prior_variances: Array  # (B, 1, p)
    means: Array  # (B, G, m)
    posterior: Array  # (B, n, G)
    loads: Array  # (B, n, G): the posterior, times the expected row effect at each node
    objective: Array  # (B,): the evidence lower bound, less constants
    _penalty: Array  # (B,): the divergence of the coefficients' posterior from their prior

    def __init__(self, values: Array, masks: Array, covariates: Array) -> None:
        """`masks` is 1 in the training cells. `covariates` is (n, q), standardized."""
        self.values, self.covariates, self.masks = values, covariates, masks
        self.training_values = values * masks
        self.exposures = masks  # the masks, times the effects of the covariates
        self.precisions = np.ones((len(masks), 1, values.shape[1]), np.float32)  # 1 / dispersion
        self.row_effect_variance = np.full((len(masks), 1, 1), 0.2, np.float32)

    @property
    def positions(self) -> Array:
        """The posterior mean of each row, of shape (B, n, d)."""
        return np.asarray(self.posterior @ self.space.nodes)

    def predict_cells(self) -> Array:
        """Return the posterior mean of every cell, of shape (B, n, m)."""
        return np.asarray(self.loads @ self.means)

    def take_batch(self, indices: Array) -> Self:
        result = copy(self)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray) and name not in ("values", "covariates"):
                setattr(result, name, value[indices])
        return result

    def remove_masks(self) -> Self:
        """Return the model with every cell as a training cell."""
        model = copy(self)
        model.masks = np.ones_like(self.masks)
        model.training_values = self.values * model.masks
        model.exposures = model.masks * self._compute_covariate_factors()
        return model

    def restart(self, space: LatentSpace, posterior: Array) -> Self:
        """Return a model on `space`, with curves fitted to `posterior`, of shape (B, n, G)."""
        model = copy(self)
        model.space, model.posterior = space, posterior
        model._initialize()
        totals = model._sum_over_rows()
        for _ in range(settings.INITIAL_M_STEPS):
            model._run_m_step(*totals)
        return model

    def run_em(self, iterations: int, *, update_noise: bool = True) -> Self:
        """Run EM. Objectives are comparable between starts only without `update_noise`."""
        for iteration in range(iterations):
            self._run_e_step()
            if update_noise and iteration % 2 == 0:
                self._update_noise()
            self._run_m_step(*self._sum_over_rows())
        self._run_e_step(power=1 + update_noise)  # predictions need the wider posterior
        return self

    @abstractmethod
    def _compute_node_term(self) -> Array:
        """Return the part of each row's log-likelihood at each node that is not y * eta."""

    @abstractmethod
    def _update_means(self, variances: Array, totals: Array, exposures: Array) -> None:
        """Set `means`, given the posterior `variances` of eta, of shape (B, G, m)."""

    @abstractmethod
    def compute_unit_variances(self, means: Array) -> Array:
        """Return the variance of cells with these `means`, for a dispersion of 1."""

    @abstractmethod
    def shift_predictions(self, means: Array, steps: Array) -> Array:
        """Return the predicted `means` (B, n, m) after one Newton step in eta."""

    @abstractmethod
    def _update_noise(self) -> None:
        """Update the dispersions, and the variance of the row effects."""

    def _compute_covariate_factors(self) -> Array | float:
        return 1.0

    def _initialize(self) -> None:
        """Start from equal tolerances, whose closed form EM would approach only slowly."""
        (z, basis), dimension = self.space[:2], self.space.nodes.shape[1]
        self.loads, batch_size = self.posterior, len(self.masks)
        self.prior_variances = np.tile(self.space.variances, (batch_size, 1, 1))
        eta = np.zeros((batch_size, len(z), self.values.shape[1]), np.float32)
        if self.space.is_euclidean and dimension:
            weighted = self.training_values * self.precisions
            totals = weighted.sum(axis=1)[..., None]
            optima = weighted.mT @ self.positions / (totals + 1)
            masses = weighted.sum(axis=2)[:, None] @ self.posterior
            within = ((z.T * masses) @ z - (optima * totals).mT @ optima) / masses.sum(2)[..., None]
            identity = np.eye(dimension, dtype=np.float32)
            inverse = np.linalg.inv(within + 0.01 * identity)
            slopes = optima @ inverse
            eta = z @ slopes.mT - 0.5 * (z @ (inverse - identity) * z).sum(axis=2, keepdims=True)
            self.prior_variances[..., 1 : 1 + dimension] = slopes.var(axis=1, keepdims=True) + 0.05
        self.coefficients = np.ascontiguousarray((np.linalg.pinv(basis) @ eta).mT)
        self.match_totals(eta, self.training_values.sum(axis=1), self.loads.mT @ self.exposures)

    def match_totals(self, eta: Array, totals: Array, exposures: Array) -> None:
        """Set `means` to exp(eta), with the intercepts at which they sum to `totals` (B, m)."""
        peaks = eta.max(axis=1)
        eta -= peaks[:, None]
        self.means = np.exp(np.maximum(eta, MIN_LOG_WEIGHT, out=eta), out=eta)
        factors = (totals + 0.01) / (np.einsum("bgj,bgj->bj", exposures, self.means) + 0.01)
        self.means *= factors[:, None]
        self.coefficients[..., 0] += np.log(factors) - peaks

    def _run_e_step(self, power: int = 1) -> None:
        log_weights = (self.training_values * self.precisions) @ self.coefficients
        log_weights = log_weights @ self.space.basis.T
        log_weights -= self._compute_node_term()
        # A row has helped to fit the curves, so in a small table it agrees with them too well.
        log_weights *= (len(self.values) / (len(self.values) + settings.LEVERAGE_ROWS)) ** power
        self.posterior, log_totals = normalize_log_weights(log_weights)
        self.loads = self.posterior
        self.objective = log_totals.sum(axis=(1, 2), dtype=float) - self._penalty

    def _sum_over_rows(self) -> tuple[Array, Array]:
        """Return the sufficient statistics (B, m, p), and the exposure at each node (B, G, m)."""
        statistics = self.training_values.mT @ (self.posterior @ self.space.basis)
        return statistics, self.loads.mT @ self.exposures

    def _run_m_step(self, statistics: Array, exposures: Array) -> None:
        """Take one Newton step for all columns together with their common mean."""
        basis, precisions, variances = self.space.basis, self.precisions.mT, self.prior_variances
        (batch_size, m, p), identity = statistics.shape, np.eye(basis.shape[1], dtype=np.float32)
        products = (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
        information = (exposures * self.compute_unit_variances(self.means)).mT @ products
        information = (information * precisions).reshape(batch_size, m, p, p)
        gradient = (statistics - (exposures * self.means).mT @ basis) * precisions
        gradient -= self._compute_deviations() / variances
        curvature = information * (1 + 1e-5 * identity) + identity / variances[..., None]
        covariance = np.linalg.inv(curvature)
        step = (covariance @ gradient[..., None])[..., 0]
        shrinkage = covariance / variances[:, :, None]  # how far a column follows the mean
        resistance = 1.002 * identity - shrinkage.mean(axis=1)
        mean_step = np.linalg.solve(resistance, step.mean(axis=1)[..., None])
        step += (shrinkage @ mean_step[:, None])[..., 0]
        squares = np.einsum("bjp,bjpq,bjq->bj", step, information, step)
        length = np.sqrt(abs(squares) / (information[..., 0, 0] + 1e-12)) / settings.MAX_STEP_RMS
        length = np.maximum(length, abs(step).max(axis=2) / settings.MAX_STEP)
        self.coefficients = self.coefficients + step / np.maximum(length, 1)[..., None]
        eta_variances = np.clip(products @ covariance.reshape(batch_size, m, -1).mT, 0, 2)
        self._update_means(eta_variances, statistics[..., 0], exposures)
        self._update_prior(np.clip(shrinkage.diagonal(0, 2, 3), 1e-6, 1))

    def _update_prior(self, shrinkage: Array) -> None:
        """MacKay's update of the variances, with one pseudo-column at their initial values."""
        space = self.space
        pooling = (space.groups[:, None] == space.groups).astype(np.float32)
        squares = (self._compute_deviations() ** 2).sum(axis=1, keepdims=True)
        freedom = (1 - shrinkage).sum(axis=1, keepdims=True)
        estimates = (squares @ pooling + space.variances) / (freedom @ pooling + 1)
        self.prior_variances = np.where(space.is_fixed, space.variances, estimates)
        divergence = squares / self.prior_variances - freedom - np.log(shrinkage).sum(1)[:, None]
        self._penalty = 0.5 * divergence[..., 1:].sum(axis=(1, 2))

    def _compute_deviations(self) -> Array:
        return np.asarray(self.coefficients - self.coefficients.mean(axis=1, keepdims=True))


def normalize_log_weights(log_weights: Array) -> tuple[Array, Array]:
    """Return weights that sum to 1 over the last dimension, in place, and the log of each sum."""
    peaks = log_weights.max(axis=-1, keepdims=True)
    log_weights -= peaks
    weights = np.exp(np.maximum(log_weights, MIN_LOG_WEIGHT, out=log_weights), out=log_weights)
    totals = weights.sum(axis=-1, keepdims=True)
    weights /= totals
    return weights, peaks + np.log(totals)

"""The two likelihoods of the working model: one for amounts of any kind, and one for presences."""

import numpy as np
from scipy import special

from ordinate._typing import Array
from ordinate.engines.newton import solve_newton_step
from ordinate.engines.quasi import settings
from ordinate.engines.quasi.model import QuasiModel
from ordinate.engines.quasi.spaces import add_row_effect_nodes


class AmountModel(QuasiModel):
    """Quasi-Poisson, with a gamma row effect that is integrated out in closed form."""

    _row_effects: Array  # (B, n, G): the posterior mean at each node

    def __init__(self, values: Array, masks: Array, covariates: Array) -> None:
        super().__init__(values, masks, covariates)
        self.precisions *= values.mean(axis=0) / (values.var(axis=0) + 0.05 * values.mean(axis=0))
        self._effects = np.zeros((len(masks), values.shape[1], covariates.shape[1]), np.float32)

    def predict_cells(self) -> Array:
        return np.asarray(super().predict_cells() * self._compute_covariate_factors())

    def compute_unit_variances(self, means: Array) -> Array:
        return means

    def shift_predictions(self, means: Array, steps: Array) -> Array:
        # The step estimates y / mean - 1, so exp would overshoot a large one.
        return np.asarray(means * (1 + steps.clip(0)) / (1 - steps.clip(max=0)))

    def compute_deviance(self, predictions: Array) -> Array:
        """Return the deviance of each cell. No prediction may exceed the training cells by much."""
        floor = settings.LOSS_FLOOR * self.values.mean(axis=0)
        bounded = np.minimum(predictions, self.training_values.max(1, keepdims=True) + 2 * floor)
        return np.asarray(2 * special.kl_div(self.values + floor, bounded + floor))

    def _compute_node_term(self) -> Array:
        shape, weights = 1 / self.row_effect_variance, self.precisions.mT
        shapes = shape + self.training_values @ weights
        rates = self.exposures @ (self.means.mT * weights)
        rates += shape
        self._row_effects = shapes / rates
        return np.asarray(np.multiply(np.log(rates, out=rates), shapes, out=rates))

    def _run_e_step(self, power: int = 1) -> None:
        super()._run_e_step(power)
        self.loads = self.posterior * self._row_effects

    def _update_means(self, variances: Array, totals: Array, exposures: Array) -> None:
        self.match_totals(
            self.space.basis @ self.coefficients.mT + variances / 2, totals, exposures
        )
        self._inflation = 1 + variances  # about E[mean^2] / E[mean]^2

    def _update_noise(self) -> None:
        training, squared_loads = self.training_values, self.loads * self._row_effects
        factors, predictions = self._compute_covariate_factors(), self.predict_cells()
        squares = (training * (self.values - 2 * predictions)).sum(axis=1)
        second_moments = squared_loads.mT @ (self.exposures * factors)
        squares += (second_moments * self.means**2 * self._inflation).sum(axis=1)
        counts, prior_count = np.sign(training).sum(axis=1), settings.DISPERSION_PRIOR_CELLS
        sums = counts * np.maximum(squares, 0) / (training.sum(axis=1) + 1e-9)
        pooled = sums.sum(axis=1, keepdims=True) / (counts.sum(axis=1, keepdims=True) + 1e-9)
        dispersions = (sums + prior_count * pooled) / (counts + prior_count) + 0.02

        # MacKay's update: the variance of the posterior means, over their mean reliability
        information = training @ self.precisions.mT * self.row_effect_variance
        reliability = (information / (1 + information)).mean(axis=1, keepdims=True) + 1e-6
        mean, square = (x.sum(axis=(1, 2), keepdims=True) for x in (self.loads, squared_loads))
        mean, square = mean / len(self.values), square / len(self.values)
        variance = (square / mean**2 - 1) / reliability
        self.row_effect_variance = np.clip(variance, *settings.ROW_EFFECT_VARIANCE_RANGE)
        self.precisions = 1 / dispersions[:, None]
        self.loads, self.means = self.loads / mean, self.means * mean
        self.coefficients[..., 0] += np.log(mean[..., 0])
        if self.covariates.size:
            self._update_covariate_effects(self.masks * predictions)

    def _update_covariate_effects(self, predictions: Array) -> None:
        """Take a Newton step of each column's regression, with the intercept profiled out."""
        x, size = np.insert(self.covariates, 0, 1, axis=1), self.covariates.shape[1]
        products = (x[:, :, None] * x[:, None]).reshape(len(x), -1)
        ridge = np.append(1e-3, np.full(size, 1 / settings.COVARIATE_VARIANCE))
        information = (predictions * self.precisions).mT @ products + np.diag(ridge).ravel()
        gradient = ((self.training_values - predictions) * self.precisions).mT @ x
        gradient[..., 1:] -= self._effects * ridge[1:]
        step = solve_newton_step(
            gradient.reshape(-1, size + 1), information.reshape(-1, size + 1, size + 1)
        ).reshape(gradient.shape)
        step /= np.maximum(abs(step).max(axis=2, keepdims=True), 1)
        self._effects = self._effects + step[..., 1:].astype(np.float32)
        self.exposures = self.masks * self._compute_covariate_factors()
        self.coefficients[..., 0] += step[..., 0]
        self.means *= np.exp(step[:, None, :, 0])

    def _compute_covariate_factors(self) -> Array | float:
        if not self.covariates.size:
            return 1.0
        return np.asarray(np.exp(np.clip(self.covariates @ self._effects.mT, -10, 10)))


class PresenceModel(QuasiModel):
    """Bernoulli with the logit link. The row effect is one more coordinate of the nodes."""

    def compute_unit_variances(self, means: Array) -> Array:
        return np.asarray(means * abs(1 - means) + 1e-9)

    def shift_predictions(self, means: Array, steps: Array) -> Array:
        logits = special.logit(means.clip(1e-6, 1 - 1e-6))
        return np.asarray(special.expit(logits + steps))

    def compute_deviance(self, predictions: Array) -> Array:
        """Return the deviance of each cell."""
        prevalence = self.values.mean(axis=0).clip(0.01, 0.99)
        bounded = predictions + settings.LOSS_FLOOR * (prevalence - predictions)
        return np.asarray(-2 * np.log(np.where(self.values > 0, bounded, 1 - bounded)))

    def _initialize(self) -> None:
        super()._initialize()
        node_count, self.space = len(self.space.nodes), add_row_effect_nodes(self.space)
        copies, padding = len(self.space.nodes) // node_count, ((0, 0), (0, 0), (0, 1))
        self.loads = self.posterior = np.tile(self.posterior / copies, copies)
        # A logit is steeper than a log, and higher for a frequent column.
        self.prior_variances = np.pad(2 * self.prior_variances, padding)
        self.prior_variances[..., -1] = settings.SHARED_VARIANCE
        self.coefficients = np.pad(1.3 * self.coefficients, padding)
        prevalence = self.training_values.sum(axis=1) / (self.masks.sum(axis=1) + 1)
        self.coefficients[..., 0] += 0.5 - 0.7 * np.log1p(-0.9 * prevalence)
        self.coefficients[..., -1:] = np.sqrt(self.row_effect_variance.clip(0.04, 2))
        self._update_means(np.zeros(1, np.float32), prevalence, prevalence)

    def _compute_node_term(self) -> Array:
        return np.asarray(self.masks @ self._cumulants.mT)

    def _update_means(self, variances: Array, totals: Array, exposures: Array) -> None:
        scale = np.sqrt(1 + np.pi / 8 * variances)  # the probit approximation to the mean
        odds = np.exp((self.space.basis @ self.coefficients.mT / scale).clip(-20, 60))
        total = odds + 1
        self._cumulants, self.means = np.log(total) * scale, np.divide(odds, total, out=odds)

    def _update_noise(self) -> None:
        self.row_effect_variance = self.coefficients[..., -1:].mean(axis=1, keepdims=True) ** 2


type WorkingModel = AmountModel | PresenceModel

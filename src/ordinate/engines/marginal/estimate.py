"""The result of a marginal fit, in standard coordinates."""

from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal.column_prior import ColumnPrior
from ordinate.engines.marginal.em import EMResult
from ordinate.engines.marginal.latent_prior import LatentPrior
from ordinate.engines.marginal.model import ModelData
from ordinate.engines.marginal.parameters import ResponseParameters
from ordinate.engines.marginal.posterior import RowPosterior, compute_posterior
from ordinate.engines.marginal.rotation import compute_axis_order


class MarginalEstimate(NamedTuple):
    parameters: ResponseParameters
    column_prior: ColumnPrior
    latent_prior: LatentPrior
    rows: RowPosterior
    is_fixed: bool  # positions are parameters, and not integrated out
    evidence: float
    history: tuple[float, ...]
    converged: bool

    @property
    def log_likelihood(self) -> float:
        """With groups it is a variational lower bound."""
        return self.rows.log_likelihood - self.latent_prior.compute_penalty()

    @classmethod
    def from_em_result(cls, data: ModelData, result: EMResult) -> MarginalEstimate:
        """Standardize the last iterate, and put the strongest gradient first."""
        iterate, history, converged = result
        parameters = iterate.standardization.transform_parameters(iterate.parameters)
        priors = iterate.column_prior, iterate.next_latent_prior
        d, is_fixed, evidence = parameters.axis_count, iterate.quadrature.is_fixed, iterate.evidence
        rows = compute_posterior(data, parameters, iterate.next_latent_prior, is_fixed)
        if not is_fixed:
            evidence += rows.log_likelihood - iterate.statistics.log_likelihood
            evidence += iterate.quadrature.latent_prior.compute_penalty()
            evidence -= iterate.next_latent_prior.compute_penalty()
        estimate = cls(parameters, *priors, rows, is_fixed, evidence, tuple(history), converged)
        if d - (first := estimate.latent_prior.anchored_axis_count) < 2:
            return estimate
        order = first + compute_axis_order(data, parameters, rows.z[:, first:d])
        order = np.append(np.arange(first), order)
        return estimate.reorient_axes(order, np.ones(d))

    def reorient_axes(self, order: Array, signs: Array) -> MarginalEstimate:
        """Return the gradients in this `order`, and then with these `signs`."""
        layout, prior = self.parameters.layout, self.column_prior
        indices = layout.indices.copy()
        indices[layout.axis_indices] = layout.axis_indices[:, order]
        parameters = self.parameters.with_values(self.parameters.values[:, indices])
        parameters.slopes[:] *= signs
        scales, curvature_scales = prior.scales[indices], prior.curvature_scales[:, order]
        prior = prior._replace(scales=scales, curvature_scales=curvature_scales)
        latent_prior = self.latent_prior.transform_axes(np.eye(len(order))[:, order] * signs)
        if parameters.has_row_effects:
            order, signs = np.append(order, len(order)), np.append(signs, 1)
        rows = self.rows._replace(
            z=self.rows.z[:, order] * signs,
            modal_z=self.rows.modal_z[:, order] * signs,
            covariance=self.rows.covariance[:, order][:, :, order] * np.outer(signs, signs),
        )
        return self._replace(
            parameters=parameters, column_prior=prior, latent_prior=latent_prior, rows=rows
        )

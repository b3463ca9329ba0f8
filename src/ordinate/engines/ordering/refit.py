"""A marginal fit under order constraints on its first gradient.

The constraints couple rows, so they act in an outer loop: expectation propagation turns them into
a normal factor in each row's prior, and EM refits the curves under those factors.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal.em import FitState
from ordinate.engines.marginal.estimate import MarginalEstimate
from ordinate.engines.marginal.identifiability import Standardization
from ordinate.engines.marginal.latent_prior import LatentPrior
from ordinate.engines.marginal.multistart import MarginalSolver
from ordinate.engines.marginal.parameters import ResponseParameters
from ordinate.engines.marginal.posterior import RowPosterior, compute_posterior
from ordinate.engines.ordering.graph import OrderGraph
from ordinate.engines.ordering.propagation import propagate_order

ROUNDS = 3
MIN_PRECISION = 0.25  # of a row without its factor; one with two modes is wider than its prior


@dataclass(frozen=True, eq=False)
class TiltedPrior(LatentPrior):
    """`base` times exp(shift * x - precision * x^2 / 2) on the first gradient, up to a constant."""

    base: LatentPrior
    precisions: Array  # (n,)
    shifts: Array  # (n,)

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(self.base[rows], self.precisions[rows], self.shifts[rows])

    def compute_log_density(self, z: Array) -> Array:
        x, precisions, shifts = z[..., 0], self.precisions[:, None], self.shifts[:, None]
        tilt = (shifts - 0.5 * precisions * x) * x - 0.5 * shifts**2 / (1 + precisions)
        return np.asarray(self.base.compute_log_density(z) + tilt)

    def compute_derivatives(self, z: Array) -> tuple[Array, Array]:
        gradient, curvature = self.base.compute_derivatives(z)
        is_first, precisions = np.arange(z.shape[1]) == 0, self.precisions[:, None]
        gradient = gradient + is_first * (self.shifts[:, None] - precisions * z)
        return gradient, curvature + is_first * precisions

    def compute_penalty(self) -> float:
        return self.base.compute_penalty()

    def update(
        self, parameters: ResponseParameters, moments: Array, z: Array
    ) -> tuple[Self, Standardization]:
        base, standardization = self.base.update(parameters, moments, z)
        return replace(self, base=base), standardization


def orient_estimate(estimate: MarginalEstimate, graph: OrderGraph) -> MarginalEstimate:
    """Put first the gradient that agrees best with `graph`, with later rows higher on it."""
    d = estimate.parameters.axis_count
    agreement = graph.compute_agreement(estimate.rows.z[:, :d])
    first, signs = int(abs(agreement).argmax()), np.ones(d)
    signs[0] = -1 if agreement[first] < 0 else 1
    return estimate.reorient_axes(np.append(first, np.delete(np.arange(d), first)), signs)


def refit_in_order(
    solver: MarginalSolver, estimate: MarginalEstimate, graph: OrderGraph
) -> MarginalEstimate:
    """Return the fit given `graph`. Its prior and likelihood are those without the constraints."""
    parameters, column_prior, base, rows = estimate[:4]
    factors = np.zeros((2, graph.row_count))
    for _ in range(ROUNDS):
        factors = _update_factors(graph, rows, factors)[0]
        result = solver.refine_fit(
            FitState(parameters, column_prior, TiltedPrior(base, *factors), rows.z)
        )
        parameters, column_prior, prior, _ = result.iterate.next_state
        assert isinstance(prior, TiltedPrior)
        base, rows = prior.base, compute_posterior(solver.data, parameters, prior, False)

    precisions, shifts = _update_factors(graph, rows, factors)[1]
    is_constrained, n = graph.is_constrained, graph.row_count
    z, scales = rows.z.copy(), np.ones_like(rows.z)
    z[is_constrained, 0] = graph.enforce_order(shifts / precisions)[:n][is_constrained]
    scales[is_constrained, 0] = (precisions[:n] * rows.covariance[:, 0, 0])[is_constrained] ** -0.5
    rows = compute_posterior(solver.data, parameters, base, False)._replace(
        z=z,
        modal_z=np.where(is_constrained[:, None], z, rows.modal_z),
        covariance=rows.covariance * scales[:, :, None] * scales[:, None],
    )
    return estimate._replace(
        parameters=parameters,
        column_prior=column_prior,
        latent_prior=base,
        rows=rows,
        evidence=estimate.evidence + rows.log_likelihood - estimate.rows.log_likelihood,
        history=tuple(result.history),
        converged=result.converged,
    )


def _update_factors(graph: OrderGraph, rows: RowPosterior, factors: Array) -> tuple[Array, Array]:
    """Return the rows' new factors and all nodes' densities, from posteriors under `factors`."""
    precisions = np.maximum(1 / rows.covariance[:, 0, 0] - factors[0], MIN_PRECISION)
    densities = np.repeat([[1.0], [0.0]], graph.node_count, axis=1)
    densities[:, : graph.row_count] = (
        precisions,
        rows.z[:, 0] * (precisions + factors[0]) - factors[1],
    )
    marginals = propagate_order(graph, densities)
    return (marginals - densities)[:, : graph.row_count], marginals

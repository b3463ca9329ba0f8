"""The posteriors of a chunk of rows, as weights on nodes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal import settings
from ordinate.engines.marginal.grid import (
    GridLikelihood,
    NodeResponses,
    compute_grid_responses,
    compute_responses,
    split_strata,
)
from ordinate.engines.marginal.latent_prior import LatentPrior
from ordinate.engines.marginal.model import ModelData, RowChunk
from ordinate.engines.marginal.modes import LaplaceApproximation, RowModel
from ordinate.engines.marginal.nodes import Grid, Quadrature, make_hermite_rule
from ordinate.families.base import sum_weighted


class AdaptivePosterior(NamedTuple):
    indices: Array  # of the rows in their chunk
    batch: RowChunk
    modes: LaplaceApproximation
    z: Array  # (n, Q, D)
    responses: NodeResponses  # with n Q rows
    weights: Array  # (n, Q)
    log_likelihood: Array  # (n,), without the family's constant


class PosteriorEvaluator(NamedTuple):
    """Posteriors by matrix products. It holds only what a chunk needs, as Dask sends it to each."""

    model: RowModel
    grid: Grid
    order: int
    likelihoods: list[GridLikelihood]  # one for each stratum
    is_factorized: bool
    is_exact: bool  # if not, the grid only proposes modes, from cells adjusted to offset 0

    @classmethod
    def create(
        cls,
        data: ModelData,
        model: RowModel,
        quadrature: Quadrature,
        responses: list[NodeResponses] | None = None,
    ) -> PosteriorEvaluator:
        if responses is None:
            responses = compute_grid_responses(data, model, quadrature.grid)
        likelihoods = [GridLikelihood(data, model, part) for part in responses]
        flags = data.is_factorized, data.can_share_grid
        return cls(model, quadrature.grid, quadrature.order, likelihoods, *flags)

    def evaluate_on_grid(self, chunk: RowChunk, prior: LatentPrior) -> tuple[Array, Array]:
        """Return the weights (n, G), and the log-likelihoods without the family's constant."""
        return self.evaluate_prepared(*self.absorb_offsets(chunk), prior)

    def absorb_offsets(self, chunk: RowChunk) -> tuple[RowChunk, Array | float]:
        """Return `chunk` as the grid takes it, and the sum of y * offset, which no node affects."""
        family, parameters = self.model
        if (offset := parameters.compute_offset(chunk.offset, chunk.covariates)) is None:
            return chunk, 0.0
        if not self.is_exact:
            return chunk._replace(values=family.link.remove_offset(chunk.dense_values, offset)), 0.0
        slopes = np.broadcast_to(family.compute_slope(parameters.nuisance), len(parameters.values))
        if offset.shape[1] == 1:
            linear = (chunk.values @ slopes) * offset[:, 0]
        else:
            linear = (chunk.values * offset) @ slopes
        if self.is_factorized:
            factors = sum_weighted([chunk.trials_or_one], [family.link.invert(offset)])
            chunk = chunk._replace(trials=factors)
        return chunk, linear.reshape(-1)

    def evaluate_prepared(
        self, chunk: RowChunk, linear: Array | float, prior: LatentPrior
    ) -> tuple[Array, Array]:
        """Do `evaluate_on_grid` for the result of `absorb_offsets`."""
        log_prior = prior.compute_log_density(self.grid.z[None]) + self.grid.log_volume
        if chunk.strata is None:
            log_posterior = self.likelihoods[0].evaluate_rows(chunk, log_prior)
        else:
            log_posterior = np.zeros((len(chunk.strata), len(self.grid.z))) + log_prior
            for stratum, rows in split_strata(chunk.strata):
                part = chunk.take_rows(rows)
                log_posterior[rows] += self.likelihoods[stratum].evaluate_rows(part, 0.0)
        weights, log_likelihood = _normalize_weights(log_posterior)
        return weights, log_likelihood + linear

    def evaluate_adaptively(
        self, chunk: RowChunk, prior: LatentPrior, is_adaptive: Array, start: Array
    ) -> Iterator[AdaptivePosterior]:
        """Yield the posteriors of the rows that are `is_adaptive`, in batches."""
        if not np.count_nonzero(is_adaptive):
            return
        (family, parameters), size, is_fixed = self.model, start.shape[1], self.order == 1
        unit_nodes, unit_weights = make_hermite_rule(size, self.order, prior.known_axis_count)
        count, m = len(unit_weights), chunk.values.shape[1]
        for indices, batch, modes in self._find_modes(chunk, prior, is_adaptive, start, count):
            z, log_weights = modes.z[:, None], np.zeros((len(indices), 1))
            if not is_fixed:
                root = np.linalg.cholesky(modes.precision * (1 + 1e-10 * np.eye(size)))
                z = z + unit_nodes @ np.linalg.inv(root)
                log_volume = -np.log(root.diagonal(0, 1, 2)).sum(axis=1, keepdims=True)
                log_weights = np.log(unit_weights) + 0.5 * (unit_nodes**2).sum(axis=1) + log_volume
            offset = parameters.compute_offset(batch.offset, batch.covariates)
            offset = None if offset is None else offset.repeat(count, axis=0)
            responses = compute_responses(self.model, z.reshape(len(z) * count, size), offset)
            y, exposures = family.compute_linear_form(
                batch.dense_values, batch.trials_or_one, parameters.nuisance
            )
            kernel = responses.eta.reshape(-1, count, m) @ y[..., None]
            for term, exposure in zip(responses.terms, exposures, strict=True):
                kernel -= term.value.reshape(-1, count, m) @ np.full_like(y, exposure)[..., None]
            log_posterior = kernel[..., 0] + log_weights + prior[indices].compute_log_density(z)
            weights, log_likelihood = _normalize_weights(log_posterior)
            yield AdaptivePosterior(indices, batch, modes, z, responses, weights, log_likelihood)

    def _find_modes(
        self, chunk: RowChunk, prior: LatentPrior, is_adaptive: Array, start: Array, node_count: int
    ) -> Iterator[tuple[Array, RowChunk, LaplaceApproximation]]:
        """Search in large batches, and yield parts whose `node_count` nodes stay cached."""
        m, is_fixed = chunk.values.shape[1], self.order == 1
        tolerance = settings.FIXED_MODE_TOLERANCE if is_fixed else settings.ADAPTIVE_MODE_TOLERANCE
        for indices, batch in chunk.split_dense(np.flatnonzero(is_adaptive), m):
            modes = self.model.find_modes(batch, prior[indices], start[indices], tolerance)
            for rows, part in batch.split_dense(np.arange(len(indices)), node_count * m):
                yield indices[rows], part, LaplaceApproximation(*(x[rows] for x in modes))


def _normalize_weights(log_posterior: Array) -> tuple[Array, Array]:
    maximum = log_posterior.max(axis=1, keepdims=True)
    log_posterior -= maximum
    # Weights of e^-150 are negligible, and smaller ones lead to slow subnormal arithmetic.
    weights = np.exp(np.maximum(log_posterior, -150.0, out=log_posterior), out=log_posterior)
    total = weights.sum(axis=1, keepdims=True)
    weights *= 1 / total
    return weights, (maximum + np.log(total))[:, 0]

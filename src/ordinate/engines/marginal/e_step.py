"""The E step: one pass over the table, which sums the log-likelihood and its derivatives."""

from functools import partial, reduce
from typing import NamedTuple, cast

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal.evaluator import PosteriorEvaluator
from ordinate.engines.marginal.grid import (
    GridLikelihood,
    NodeResponses,
    compute_grid_responses,
    split_strata,
)
from ordinate.engines.marginal.latent_prior import LatentPrior
from ordinate.engines.marginal.model import ModelData, RowChunk
from ordinate.engines.marginal.modes import RowModel
from ordinate.engines.marginal.nodes import Quadrature
from ordinate.engines.marginal.parameters import ResponseParameters
from ordinate.engines.newton import compute_information
from ordinate.families.base import sum_weighted
from ordinate.parallel.chunks import add_results, map_cells


class EStepStatistics(NamedTuple):
    log_likelihood: float
    score: Array  # (m, p)
    information: Array  # (m, p, p), as if the coordinates were known
    moments: Array  # the mean outer product of the design
    z: Array  # (n, D): posterior means on the grid, and modes for rows with adaptive nodes


class _NodeTotals(NamedTuple):
    """The posterior expectation of the data at each node."""

    rows: Array  # (G,)
    trials: Array  # (G, m) or (G, 1)
    statistics: tuple[Array, ...]  # K of (G, m)


class _TermSums(NamedTuple):
    """Sums over nodes of the family's terms, weighted by `_NodeTotals`."""

    gradient: Array
    information: Array
    moments: Array
    nuisance_derivatives: Array


class _ChunkSums(NamedTuple):
    z: list[Array]
    log_likelihood: float
    design_totals: Array  # y.T @ the expected design of the linear parameters
    # For each stratum. They are summed over chunks before the terms are applied.
    grid_totals: tuple[_NodeTotals | None, ...] | None
    term_sums: _TermSums | None


def run_e_step(
    data: ModelData, parameters: ResponseParameters, quadrature: Quadrature
) -> EStepStatistics:
    """Return the marginal log-likelihood at `parameters`, and its derivatives."""
    (n, m), layout, model = data.shape, parameters.layout, RowModel(data.family, parameters)
    responses = compute_grid_responses(data, model, quadrature.grid) if quadrature.uses_grid else []
    sum_chunk = partial(_sum_chunk, PosteriorEvaluator.create(data, model, quadrature, responses))
    width = quadrature.estimate_row_width(data)
    sums = _ChunkSums(*data.sum_chunks(sum_chunk, *quadrature.per_row, width=width))
    term_sums, covariates = sums.term_sums, data.strata and data.strata.covariates
    for stratum, totals in enumerate(sums.grid_totals or ()):
        if totals is not None:
            row = np.zeros(layout.covariate_count) if covariates is None else covariates[stratum]
            part = _sum_terms(model, responses[stratum], _NodeTotals(*totals), row)
            term_sums = add_results(term_sums, part)
    terms = _TermSums(*cast("_TermSums", term_sums))
    constant, constant_derivatives = data.compute_constant(parameters.nuisance)

    score, information = np.zeros((m, layout.size)), np.zeros((m, layout.size, layout.size))
    block, slope = layout.linear, data.family.compute_slope(parameters.nuisance)
    score[:, block] = (slope * sums.design_totals.T).T - terms.gradient
    information[:, block, block] = terms.information
    first, second = (terms.nuisance_derivatives + constant_derivatives).mT
    score[:, layout.nuisance] = 0 if quadrature.is_fixed else first
    diagonal = information.reshape(m, -1)[:, :: layout.size + 1]
    diagonal[:, layout.nuisance] = np.maximum(-second, abs(score[:, layout.nuisance])) + 1e-3
    log_likelihood, z = float(sums.log_likelihood + constant), np.concatenate(sums.z)
    return EStepStatistics(log_likelihood, score, information, terms.moments / n, z)


def _sum_chunk(
    evaluator: PosteriorEvaluator, chunk: RowChunk, prior: LatentPrior, is_adaptive: Array, z: Array
) -> _ChunkSums:
    model, on_grid, next_z = evaluator.model, ~is_adaptive, np.empty_like(z)
    parts, adaptive_count = [], np.count_nonzero(is_adaptive)
    if adaptive_count < len(z):
        shared = chunk.take_rows(on_grid) if adaptive_count else chunk
        next_z[on_grid], sums = _sum_grid_rows(evaluator, shared, prior[on_grid])
        parts.append(sums)
    for posterior in evaluator.evaluate_adaptively(chunk, prior, is_adaptive, z):
        batch, weights, responses = posterior.batch, posterior.weights, posterior.responses
        y, next_z[posterior.indices], rows = batch.dense_values, posterior.modes.z, weights.ravel()
        trials = rows[:, None] if batch.trials is None else _allocate_cells(weights, batch.trials)
        statistics = tuple(_allocate_cells(weights, t(y)) for t in model.family.statistics)
        design = (weights[:, None, :] @ responses.design.reshape(*weights.shape, -1))[:, 0]
        covariates = (
            None if batch.covariates is None else batch.covariates.repeat(weights.shape[1], 0)
        )
        terms = _sum_terms(model, responses, _NodeTotals(rows, trials, statistics), covariates)
        totals = y.T @ model.parameters.extend_design(design, batch.covariates)
        parts.append(_ChunkSums([], posterior.log_likelihood.sum(), totals, None, terms))
    return _ChunkSums([next_z], *reduce(add_results, parts)[1:])


def _sum_grid_rows(
    evaluator: PosteriorEvaluator, chunk: RowChunk, prior: LatentPrior
) -> tuple[Array, _ChunkSums]:
    """Return the posterior means of rows on the grid, and their sums."""
    (family, parameters), likelihood = evaluator.model, evaluator.likelihoods[0]
    chunk, linear = evaluator.absorb_offsets(chunk)
    weights, log_likelihood = evaluator.evaluate_prepared(chunk, linear, prior)

    def sum_nodes(part: RowChunk, weights: Array) -> _NodeTotals:
        rows = weights.sum(axis=0)
        trials = rows[:, None] if part.trials is None else weights.T @ part.trials
        statistics = (weights.T @ map_cells(part.values, t) for t in family.statistics)
        return _NodeTotals(rows, trials, tuple(statistics))

    totals: list[_NodeTotals | None] = [None] * len(evaluator.likelihoods)
    if chunk.strata is None:
        totals[0] = sum_nodes(chunk, weights)
    else:
        for stratum, rows in split_strata(chunk.strata):
            totals[stratum] = sum_nodes(chunk.take_rows(rows), weights[rows])
    terms = None
    if evaluator.is_factorized and chunk.covariates is not None:
        terms = _sum_factorized_terms(parameters, likelihood, chunk, weights)
    design = parameters.extend_design(weights @ likelihood.design, chunk.covariates)
    sums = _ChunkSums([], log_likelihood.sum(), chunk.values.T @ design, tuple(totals), terms)
    return weights @ evaluator.grid.z, sums


def _sum_factorized_terms(
    parameters: ResponseParameters, likelihood: GridLikelihood, chunk: RowChunk, weights: Array
) -> _TermSums:
    """Return the entries of `_TermSums` that involve covariates, where the term is exp(eta)."""
    assert chunk.covariates is not None
    assert likelihood.cumulant is not None
    layout, covariates, m = parameters.layout, chunk.covariates, len(parameters.values)
    block, size = layout.covariates, layout.linear.stop
    information = np.zeros((m, size, size))
    for index, column in enumerate(likelihood.design.T[layout.coefficients]):
        means = (weights * column) @ likelihood.cumulant  # of exp(eta) * column, over the posterior
        means *= chunk.trials_or_one
        information[:, index, block] = information[:, block, index] = means.T @ covariates
        if index == 0:
            information[:, block, block] = compute_information(means.T, covariates)
    return _TermSums(information[:, 0], information, np.zeros(()), np.zeros(()))


def _sum_terms(
    model: RowModel, responses: NodeResponses, totals: _NodeTotals, covariates: Array | None
) -> _TermSums:
    (family, parameters), (design, eta, terms) = model, responses
    nuisance, coefficient_design = parameters.nuisance, parameters.extend_design(design, covariates)
    exposures = family.compute_exposures(totals.statistics, totals.trials, nuisance)
    first = second = sum_weighted(exposures, [term.first for term in terms])
    if any(term.second is not term.first for term in terms):
        second = sum_weighted(exposures, [term.second for term in terms])
    return _TermSums(
        first.T @ coefficient_design,
        compute_information(second.T, coefficient_design),
        (design.T * totals.rows) @ design,
        family.compute_nuisance_derivatives(eta, terms, totals.statistics, totals.trials, nuisance),
    )


def _allocate_cells(weights: Array, cells: Array) -> Array:
    """Return each row's `cells` divided among its nodes by `weights`, of shape (n Q, m)."""
    return np.asarray(weights[..., None] * cells[:, None, :]).reshape(weights.size, -1)

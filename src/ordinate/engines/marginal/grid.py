"""The log-likelihood of rows at the nodes of a shared grid, by matrix products.

Offsets and covariates keep the grid in two cases. If the family's only term is exp(eta), they
multiply it as trials do. Otherwise each stratum of rows has its own responses on the grid.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal.model import ModelData, RowChunk
from ordinate.engines.marginal.modes import RowModel
from ordinate.engines.marginal.nodes import Grid
from ordinate.families.base import Term, sum_weighted
from ordinate.parallel.chunks import map_cells


class NodeResponses(NamedTuple):
    """The curves at some nodes."""

    design: Array
    eta: Array
    terms: Sequence[Term]


def compute_responses(model: RowModel, z: Array, offset: Array | None = None) -> NodeResponses:
    family, parameters = model
    design = parameters.make_design(z)
    eta = design @ parameters.make_loadings().T
    if offset is not None:
        eta += offset
    return NodeResponses(design, eta, family.compute_terms(eta, parameters.nuisance))


def compute_grid_responses(data: ModelData, model: RowModel, grid: Grid) -> list[NodeResponses]:
    """Return the responses of each stratum, or without strata, those at offset 0."""
    offsets = data.strata and model.parameters.compute_offset(*data.strata[1:])
    return [
        compute_responses(model, grid.z, row) for row in ([None] if offsets is None else offsets)
    ]


def split_strata(strata: Array) -> Iterator[tuple[int, Array]]:
    """Yield each stratum that occurs, and the indices of its rows."""
    for stratum in np.flatnonzero(np.bincount(strata)).tolist():
        yield stratum, np.flatnonzero(strata == stratum)


class GridLikelihood:
    """The factors of the matrix products, for one stratum."""

    def __init__(self, data: ModelData, model: RowModel, responses: NodeResponses) -> None:
        family, nuisance = model.family, model.parameters.nuisance
        self.design, values = responses.design, [term.value for term in responses.terms]
        slope = family.compute_slope(nuisance)
        self.loadings = sum_weighted([slope], [model.parameters.make_loadings().T]).T
        # Exposures are linear, so a unit of trials gives A, and a unit of statistic k, -theta_k.
        trial_exposures, *statistic_exposures = (
            family.compute_exposures(statistics, trials, nuisance)
            for trials, *statistics in np.eye(1 + len(family.statistics)).tolist()
        )
        cumulant = sum_weighted(trial_exposures, values)
        self.total_cumulant = cumulant.sum(axis=1)
        has_cell_trials = data.is_factorized or (
            data.trials is not None and data.trials.shape[1] > 1
        )
        self.cumulant = cumulant if has_cell_trials else None
        self.negative_thetas = [
            (statistic, np.ascontiguousarray(sum_weighted(exposures, values).T))
            for statistic, exposures in zip(family.statistics, statistic_exposures, strict=True)
            if any(map(np.count_nonzero, exposures))
        ]

    def evaluate_rows(self, chunk: RowChunk, log_prior: Array | float) -> Array:
        """Return `log_prior` plus the log-likelihood (n, G), less what no node affects."""
        result: Array = (chunk.values @ self.loadings) @ self.design.T
        if self.cumulant is None or chunk.trials is None or chunk.trials.shape[1] == 1:
            result += log_prior - chunk.trials_or_one * self.total_cumulant
        else:
            result += log_prior - chunk.trials @ self.cumulant.T
        for statistic, negative_theta in self.negative_thetas:
            result -= map_cells(chunk.values, statistic) @ negative_theta
        return result

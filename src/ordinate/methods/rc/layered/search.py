"""Starting values for each model, and its fit on the joint engine."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.joint.damped_newton import NewtonResult, NewtonStatus
from ordinate.engines.joint.initialization import generate_starts
from ordinate.engines.joint.model import JointData, JointModel
from ordinate.engines.joint.product_search import fit_product_model
from ordinate.engines.joint.search import (
    SearchOptions,
    SearchResult,
    compute_default_penalty,
    fit_joint_model,
)
from ordinate.exceptions import TableError
from ordinate.methods.rc.layered.structure import ModelStructure


class LayeredEstimate(NamedTuple):
    search: SearchResult[Array]  # its `diverged_cells` are (layer, row, column)
    penalties: Array  # by layer


def fit_structure(
    structure: ModelStructure, penalty: float | None, options: SearchOptions
) -> LayeredEstimate:
    if structure.name == "rc_heterogeneous":
        return _fit_each_layer(structure, penalty, options)
    starts = partial(_generate_starts, structure, options.seed)
    default = partial(compute_layered_penalty, structure)
    result = fit_product_model(structure.model, starts, penalty, default, options)
    cells = np.argwhere(structure.predicted)[result.diverged_cells]
    penalties = np.full(len(structure.layout.layers), result.penalty)
    return LayeredEstimate(result._replace(diverged_cells=cells), penalties)


def compute_layered_penalty(structure: ModelStructure) -> float:
    counts, expected = map(np.concatenate, (structure.layout.counts, structure.layout.expected))
    return compute_default_penalty(JointData(counts, expected, None))


def _generate_starts(structure: ModelStructure, seed: int) -> Iterator[Array]:
    """Yield the association of the pooled layers, then that of random mixtures of them."""
    layout, blocks, rng = structure.layout, structure.blocks, np.random.default_rng(seed)
    if structure.name not in ("unidiff", "rc_homogeneous"):
        yield np.zeros(blocks.size)
        return
    counts = np.where(structure.diagonal, layout.expected, layout.counts)
    pseudocount = min(counts[counts > 0].min(), 1) / 2

    def generate_scores(table: Array) -> Iterator[Array]:
        model = JointModel(JointData.from_counts(table))
        for rows, columns in generate_starts(model, structure.n_axes, seed):
            params = np.ones(blocks.size)
            params[blocks.row_scores] = rows[:, None, 1:]
            params[blocks.column_scores] = columns[:, 1:]
            yield params

    pooled_starts = generate_scores(counts.sum(axis=0) + pseudocount)
    for index in count():
        mixture = rng.dirichlet(np.full(len(counts), 0.3)) if index else np.ones(len(counts))
        table, expected = (
            np.tensordot(mixture, x, 1) + pseudocount for x in (counts, layout.expected)
        )
        if structure.name == "unidiff":
            params = np.ones(blocks.size)
            params[blocks.pattern] = np.log(table / expected)
        else:
            params = next(generate_scores(table) if index % 2 else pooled_starts)
        if index % 2 and blocks.strength is not None:
            params[blocks.strength.T] = mixture / mixture.max()
        params[blocks.margins[0]] = params[blocks.margins[1]] = 0
        yield params


def _fit_each_layer(
    structure: ModelStructure, penalty: float | None, options: SearchOptions
) -> LayeredEstimate:
    """Fit RC(M) to each layer. The search that is reported is the least conclusive one."""
    blocks, params, estimates = structure.blocks, np.zeros(structure.blocks.size), []
    assert blocks.row_scores is not None
    assert blocks.column_scores is not None
    cells = []
    for layer, observed in enumerate(structure.observed):
        rows, columns = np.flatnonzero(observed.any(axis=1)), np.flatnonzero(observed.any(axis=0))
        if (limit := min(len(rows), len(columns)) - 1) < structure.n_axes:
            name = structure.layout.layers[layer]
            raise TableError(f"Layer {name} allows n_axes={limit} at most; got {structure.n_axes}.")
        index = np.ix_(rows, columns)
        mask = None if observed[index].all() else observed[index]
        data = JointData.from_counts(structure.layout.counts[layer][index], mask)
        estimates.append(
            estimate := fit_joint_model(JointModel(data), structure.n_axes, penalty, options)
        )
        left, right = estimate.run.params
        baselines = data.counts.sum(axis=1), data.counts.sum(axis=0) / data.total
        params[blocks.margins[0][layer, rows, 0]] = left[:, 0] + np.log(baselines[0])
        params[blocks.margins[1][layer, 0, columns]] = right[:, 0] + np.log(baselines[1])
        params[blocks.row_scores[layer, rows, 0]] = left[:, 1:]
        params[blocks.column_scores[layer, 0, columns]] = right[:, 1:]
        cells += [(layer, rows[i], columns[j]) for i, j in estimate.diverged_cells]
    failures: list[NewtonStatus] = [e.run.status for e in estimates if e.run.status != "converged"]
    objective = sum(estimate.run.objective for estimate in estimates)
    penalties = np.array([estimate.penalty for estimate in estimates])
    search = SearchResult(
        NewtonResult(params, (objective,), failures[0] if failures else "converged"),
        float(penalties.max()),
        min(estimates, key=lambda estimate: estimate.starts_at_best).start_objectives,
        np.array(cells, int).reshape(-1, 3),
    )
    return LayeredEstimate(search, penalties)

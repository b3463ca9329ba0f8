"""Build a `Diagnosis` from a structure estimate and some ordinations."""

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd

from ordinate._formatting import format_count
from ordinate._typing import Array
from ordinate.data import Table
from ordinate.data.labels import get_label_indices
from ordinate.diagnosis.axis_classification import AxisData, AxisVerdict, classify_axes
from ordinate.diagnosis.contingency.noise_floor import compute_axis_p_value
from ordinate.diagnosis.contingency.sampling import estimate_sample_size
from ordinate.diagnosis.estimate import StructureEstimate
from ordinate.diagnosis.evidence import GradientEvidence
from ordinate.diagnosis.localized_axes import find_block_axes, find_row_axes
from ordinate.diagnosis.result import Diagnosis
from ordinate.diagnosis.settings import AXIS_SIGNIFICANCE
from ordinate.engines.linalg import build_ca_space
from ordinate.engines.statistics.averages import compute_column_averages, compute_row_averages
from ordinate.engines.statistics.regression import standardize
from ordinate.exceptions import TableError
from ordinate.methods.rc import RCFit
from ordinate.notes import Note
from ordinate.results.ordination import Ordination
from ordinate.results.protocols import HasContributions

_AXIS_COLUMNS = {
    "method": "object",
    "axis": "int",
    "verdict": "object",
    "gradient": "Int64",
    "pattern": "object",
    "base_axis": "Int64",
    "second_axis": "Int64",
    "degree": "Int64",
    "explained": "float",
    "description": "object",
}


def build_diagnosis(
    estimate: StructureEstimate, ordinations: Mapping[str, Ordination | pd.DataFrame]
) -> Diagnosis:
    table, subset, dimensions = estimate.table, estimate.subset, estimate.dimensions
    records = [
        {"method": method} | asdict(verdict)
        for method, ordination in ordinations.items()
        for verdict in _classify_ordination(estimate, ordination)
    ]
    notes = [*table.notes, *subset.notes, *dimensions.notes, *estimate.design.make_warnings()]
    if formula := estimate.options.covariates:
        text = f"The effects of {formula} were removed; the gradients are those that remain."
        notes.append(Note(text, "covariates", formula=formula))
    if subset.diagonal_excess:
        notes.append(
            "The diagonal, where row and column have the same label, departs from the rest by "
            f"{subset.diagonal_excess:.0%} of all counts. It was fitted on its own, so that it "
            "cannot pass for a gradient."
        )
    steps = pd.DataFrame(dimensions.steps, columns=list(GradientEvidence._fields))
    blocks = tuple(
        (table.rows[rows], table.columns[columns]) for rows, columns in subset.components
    )
    return Diagnosis(
        n_gradients=dimensions.n_gradients,
        strength=dimensions.strength,
        structure=dimensions.structure,
        clusters=_make_clusters(estimate),
        angles=_make_angles(estimate),
        axes=pd.DataFrame(records, columns=list(_AXIS_COLUMNS)).astype(_AXIS_COLUMNS),
        steps=steps.set_axis(pd.RangeIndex(1, len(steps) + 1, name="gradient")),
        blocks=blocks if len(blocks) > 1 else (),
        notes=tuple(notes),
    )


def get_block_indices(estimate: StructureEstimate) -> Array:
    """Return the index of each row's connected component, largest first."""
    indices = np.zeros(len(estimate.table.rows), int)
    for index, (rows, _) in enumerate(estimate.subset.components):
        indices[rows] = index
    return indices


def _make_clusters(estimate: StructureEstimate) -> pd.Series | None:
    """Number the clusters from 1, largest first. Each other block is a cluster of its own."""
    if (labels := estimate.dimensions.clusters) is None:
        return None
    sizes, blocks = np.bincount(labels), get_block_indices(estimate)
    indicators = standardize(np.eye(len(sizes))[labels][:, np.argsort(-sizes, kind="stable")])
    numbers = np.where(
        blocks, len(sizes) + blocks, _extend_rows(estimate, indicators).argmax(1) + 1
    )
    return pd.Series(numbers, estimate.table.rows, name="cluster")


def _make_angles(estimate: StructureEstimate) -> pd.Series | None:
    if (angles := estimate.dimensions.angles) is None:
        return None
    sines, cosines = _extend_rows(estimate, np.column_stack([np.sin(angles), np.cos(angles)])).T
    degrees = pd.Series(np.degrees(np.arctan2(sines, cosines)) % 360, estimate.table.rows)
    return degrees.where(get_block_indices(estimate) == 0).rename("angle")


def _extend_rows(estimate: StructureEstimate, values: Array) -> Array:
    """Extend `values` of the subset's rows to all rows, by weighted averaging."""
    table, rows = estimate.table, estimate.subset.rows
    result, weights = np.zeros((len(table.rows), values.shape[1])), np.zeros(len(table.rows))
    result[rows], weights[rows] = values, 1
    averages = compute_row_averages(
        table.values, compute_column_averages(table.values, result, weights)
    )
    return np.where(weights[:, None] > 0, result, averages)


def _classify_ordination(
    estimate: StructureEstimate, ordination: Ordination | pd.DataFrame
) -> list[AxisVerdict]:
    if isinstance(ordination, Ordination):
        scores, weights = ordination.row_scores, ordination.row_weights
    else:
        scores, weights = ordination, np.ones(len(ordination)) / len(ordination)
    if scores.empty:
        return []
    subset, table = estimate.subset, estimate.table
    indices = get_label_indices(subset.table.rows, scores.index)
    is_matched, indices = indices >= 0, indices[indices >= 0]
    if len(indices) < min(len(is_matched) / 2, 200):
        raise TableError(
            f"The ordination has only {format_count(len(indices), 'row')} of the "
            f"{len(is_matched):,} to be examined. Index the scores by the table's row ids."
        )
    values, totals = scores.to_numpy()[indices], table.margins[0][subset.rows[is_matched]]
    is_significant = np.zeros(values.shape[1], bool)
    if estimate.model is None:
        if isinstance(ordination, Ordination) and ordination.method != "pca":
            totals = np.ones(len(totals))  # the margins are given, and CA and RC divide them out
        if is_matched.all():
            is_significant = _test_inertia(subset.table, values, estimate.dimensions.n_gradients)
    columns = ordination.column_contributions if isinstance(ordination, HasContributions) else None
    known = find_row_axes(scores, weights, columns)
    if len(subset.components) > 1:
        blocks = np.append(get_block_indices(estimate), len(subset.components))  # for unknown ids
        blocks = blocks[get_label_indices(scores.index, table.rows)]
        known |= find_block_axes(scores.to_numpy(), weights, blocks)
    positions, covariates = (
        estimate.dimensions.positions[is_matched],
        estimate.covariates[is_matched],
    )
    weights = weights[indices] / weights[indices].sum()
    data = AxisData(values, weights, positions, totals, covariates, is_significant)
    verdicts = classify_axes(data, known)
    if subset.diagonal_excess and is_matched.all() and not isinstance(ordination, RCFit):
        # An axis that is significant only with the diagonal, and is no curve, is due to it.
        for axis in np.flatnonzero(_test_inertia(estimate.observed, values, positions.shape[1])):
            if verdicts[axis].verdict == "noise":
                text = "comes from the diagonal"
                verdicts[axis] = AxisVerdict(int(axis) + 1, "artefact", text, pattern="diagonal")
    return verdicts


def _test_inertia(table: Table, scores: Array, gradient_count: int) -> Array:
    """Return whether the inertia along each axis is significant, for independent individuals."""
    space, (n, m) = build_ca_space(table.values), table.shape
    vectors = np.sqrt(space.row_masses)[:, None] * standardize(scores, space.row_masses)
    statistics = estimate_sample_size(table) * (space.q.rmatmat(vectors) ** 2).sum(axis=0)
    removed = np.minimum(np.arange(len(statistics)), gradient_count).tolist()
    pairs = zip(statistics, removed, strict=True)
    return np.array([compute_axis_p_value(s, n - k, m - k) < AXIS_SIGNIFICANCE for s, k in pairs])

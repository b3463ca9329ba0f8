"""Scores for rows that were not in the fit."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.data import TableLike, validate_new_rows
from ordinate.data.sample_size import get_individual_weight
from ordinate.engines.joint.alternating import fit_rows
from ordinate.engines.joint.model import JointData, JointModel, JointParameters
from ordinate.engines.joint.scores import factor_new_rows, rebalance_parameters
from ordinate.exceptions import TableError
from ordinate.methods.rc.layout import RCMargins, take_dense
from ordinate.notes import emit_warning
from ordinate.results.axes import make_axis_frame

if TYPE_CHECKING:
    from ordinate.methods.rc.result import RCFit

_CHUNK_SIZE = 2**22


def project_rows(fit: RCFit, new_rows: TableLike) -> pd.DataFrame:
    """Return standard scores. A row with a fitted row's label has its masked and diagonal cells."""
    table, layout, margins = validate_new_rows(new_rows, fit.table), fit.layout, fit.layout.margins
    zeros = np.broadcast_to(0.0, layout.table.shape)  # the penalty depends only on the shape
    model = JointModel(JointData(zeros, zeros, layout.observed), fit.link, layout.symmetric)
    model = model.with_penalty(fit.penalty)
    params = fit.params if model.score_penalty or model.power else rebalance_parameters(fit.params)
    matches, parts = layout.rows.map(str).get_indexer(table.rows.map(str)), []
    weight = get_individual_weight(fit.table)
    chunk_rows = max(_CHUNK_SIZE // len(layout.columns), 1)
    for index in np.split(np.arange(len(matches)), range(chunk_rows, len(matches), chunk_rows)):
        counts, observed = take_dense(table, index, layout.column_order) / weight, None
        if model.data.observed is not None:
            observed = model.data.observed[matches[index]] | (matches[index] < 0)[:, None]
            counts = counts * observed
        if len(empty := table.rows[index][~counts.any(axis=1)]):
            raise TableError(f"Remove {format_list(empty)}: every count is masked or diagonal.")
        parts.append(_fit_chunk(model, params, margins, counts, observed))
    rows, diverged = map(np.concatenate, zip(*parts, strict=True))
    if diverged.any():
        emit_warning(
            f"The position of {format_list(table.rows[diverged])} diverges, since only "
            "columns with extreme scores are present. The scores given are penalized."
        )
    r, c = margins.row_weights, margins.column_weights
    left, right = factor_new_rows(rows, params, model.power, r, c)
    return make_axis_frame(left @ (right.T * c @ fit.axes.columns) / fit.axes.phi, table.rows)


def _fit_chunk(
    model: JointModel,
    params: JointParameters,
    margins: RCMargins,
    counts: Array,
    observed: Array | None,
) -> tuple[Array, Array]:
    """Return the rows' parameters, and a mask of the rows that diverged and were penalized."""
    baseline = np.outer(counts.sum(axis=1), margins.column_proportions)
    data = JointData(counts, baseline if observed is None else baseline * observed, observed)
    start = JointParameters(np.tile(params.rows.mean(axis=0), (len(counts), 1)), params.columns)
    rows, unconverged = fit_rows(replace(model, data=data), start)
    diverged = unconverged & (not model.is_penalized)
    if diverged.any():
        penalized = model.with_penalty(margins.default_penalty)
        penalized_rows, _ = fit_rows(replace(penalized, data=data), start)
        rows = np.where(diverged[:, None], penalized_rows, rows)
    return rows, diverged

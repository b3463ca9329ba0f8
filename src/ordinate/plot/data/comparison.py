"""Row positions against a measured variable, or against another ordination."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.data.variables import format_level, is_factor
from ordinate.exceptions import TableError
from ordinate.methods.posthoc import Procrustes
from ordinate.plot.data.sampling import MAX_PANEL_ROWS, describe_sample, sample_indices
from ordinate.plot.data.scores import Plottable, Variable, check_result_type, get_plot_scores

_MAX_GROUPS = 25


class VariableData(NamedTuple):
    """The `values` of a variable at `positions`. A factor also has its groups' sorted `medians`."""

    positions: Array
    values: pd.Series
    medians: pd.Series | None
    axis_title: str
    remarks: list[str]


class ProcrustesData(NamedTuple):
    """The rows of both configurations on up to two axes, and their residuals."""

    target: pd.DataFrame
    rotated: pd.DataFrame
    residuals: Array
    remarks: list[str]


def compute_against(
    result: Plottable, variable: Variable, metadata: pd.DataFrame | None, axis: int
) -> VariableData:
    """Return the data of `plot.against`."""
    scores = get_plot_scores(result)
    index, values = scores.get_axis_index(axis), scores.get_variable(variable, metadata)
    if not len(known := np.flatnonzero(values.notna())):
        raise TableError(f"variable={values.name!r} has only missing values; pass another.")
    remarks = [f"No value: {scores.nouns.format_rows(len(values) - len(known))}."] * (
        len(known) < len(values)
    )
    remarks += describe_sample(len(known), scores.nouns.rows, MAX_PANEL_ROWS)
    shown = known[sample_indices(len(known), MAX_PANEL_ROWS)]
    positions, values, medians = scores.rows.to_numpy()[shown, index], values.iloc[shown], None
    if is_factor(values):
        values = values.astype(object).map(format_level)
        sizes = values.value_counts()
        is_kept = values.isin(sizes.index[:_MAX_GROUPS]).to_numpy()
        remarks += [f"The {_MAX_GROUPS} largest of {len(sizes):,} groups."] * (not is_kept.all())
        remarks.append("Bars are medians.")
        positions, values = positions[is_kept], values[is_kept]
        medians = pd.Series(positions).groupby(values.to_numpy()).median().sort_values()
    return VariableData(positions, values, medians, scores.axis_titles[index], remarks)


def compute_procrustes(result: Procrustes) -> ProcrustesData:
    """Return the data of `plot.procrustes`."""
    check_result_type(result, Procrustes, "od.procrustes")
    shown = sample_indices(len(result.target), MAX_PANEL_ROWS)
    p_value = f", p = {result.p_value:.3g}" * (result.permutations > 0)
    remarks = [f"Procrustes correlation {result.correlation:.3f}{p_value}."]
    remarks += describe_sample(len(result.target), "rows", MAX_PANEL_ROWS)
    target, rotated = result.target.iloc[shown, :2], result.rotated.iloc[shown, :2]
    return ProcrustesData(target, rotated, result.residuals.to_numpy()[shown], remarks)

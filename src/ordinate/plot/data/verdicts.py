"""The axes of a method, with the verdict on each."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.analysis import Analysis
from ordinate.diagnosis import Diagnosis
from ordinate.engines.statistics.smoothing import fit_arch
from ordinate.exceptions import TableError
from ordinate.methods.rc import RCFit
from ordinate.methods.registry import METHODS, MethodInfo
from ordinate.plot.data.sampling import MAX_PANEL_ROWS, describe_sample, sample_indices
from ordinate.plot.data.scores import (
    EmptyPlotError,
    Plottable,
    check_result_type,
    format_axis_titles,
)
from ordinate.plot.data.text import capitalize_first
from ordinate.results.ordination import Ordination
from ordinate.results.protocols import HasEigenvalues


class VerdictData(NamedTuple):
    """A method's row `scores`, the same rows' gradient `positions`, and `verdicts` by axis."""

    method_name: str
    scores: pd.DataFrame
    positions: Array
    verdicts: pd.DataFrame
    axis_titles: list[str]
    remarks: list[str]


class HorseshoeData(NamedTuple):
    """Axis number `arch_axis` as a `curve` (None if there is no arch) of `base_axis`.

    The curve follows `gradient`, and leaves `residuals`. `is_reversed` is true if `base_axis` runs
    against gradient 1.
    """

    axes: VerdictData
    base_axis: int
    arch_axis: int
    gradient: Array
    curve: Array | None
    residuals: Array
    is_reversed: bool


class ScreeData(NamedTuple):
    """The size of each axis of one fit, and any verdicts on its first axes."""

    method: MethodInfo
    sizes: pd.Series
    is_proportion: bool
    verdicts: list[str]


def compute_horseshoe(analysis: Analysis, method: str | None) -> HorseshoeData:
    """Return the data of `plot.horseshoe`."""
    check_result_type(analysis, Analysis, "od.analyze")
    method = method or select_arch_method(analysis)
    check_choice("method", method, analysis.fits)
    arches = get_arches(analysis.diagnosis, method)["base_axis"].dropna()
    axes = _collect_axes(analysis, method, largest_block_only=not arches.empty)
    if len(axes.verdicts) < 2:
        count = "only one axis" if len(axes.verdicts) else "no axes"
        raise EmptyPlotError(f"{axes.method_name} has {count}, so no arch.")
    base, arch = (1, 2) if arches.empty else (int(arches.iloc[0]), int(arches.index[0]))
    pair, positions = axes.scores.to_numpy()[:, [base - 1, arch - 1]], axes.positions
    covariances = np.cov(pair[:, 0], positions.T)[0, 1:] / (positions.std(axis=0) + 1e-300)
    index = 0 if arches.empty else abs(covariances).argmax()
    curve, residuals = fit_arch(gradient := positions[:, index], pair)
    is_reversed = bool(analysis.n_gradients and index == 0 and covariances[0] < 0)
    arch_curve = None if arches.empty else curve
    return HorseshoeData(axes, base, arch, gradient, arch_curve, residuals, is_reversed)


def compute_axis_matrix(analysis: Analysis, method: str, n_axes: int) -> VerdictData:
    """Return the data of `plot.axis_matrix`."""
    check_result_type(analysis, Analysis, "od.analyze")
    check_choice("method", method, analysis.fits)
    if len((axes := _collect_axes(analysis, method)).verdicts) < 2:
        raise EmptyPlotError(f"{axes.method_name} has fewer than two axes.")
    return axes._replace(verdicts=axes.verdicts.iloc[: max(n_axes, 2)])


def compute_scree(result: Plottable, diagnosis: Diagnosis | None) -> list[ScreeData]:
    """Return the data of each panel of `plot.scree`."""
    if isinstance(result, Analysis):
        fits = [result.fits[method] for method in ("ca", "pca") if method in result.fits]
        return [compute_scree(fit, result.diagnosis)[0] for fit in fits]
    if not (isinstance(result, Ordination) and isinstance(result, HasEigenvalues | RCFit)):
        raise TableError("`result` must be an analysis, od.rc, or an ordination with eigenvalues.")
    sizes = result.association if isinstance(result, RCFit) else result.explained
    method = str(result.method)
    verdicts = [] if diagnosis is None else list(get_verdicts(diagnosis, method)["verdict"])
    is_proportion = not isinstance(result, RCFit)
    return [ScreeData(METHODS[method], sizes, is_proportion, verdicts[: len(sizes)])]


def get_verdicts(diagnosis: Diagnosis, method: str) -> pd.DataFrame:
    """Return the rows of `diagnosis.axes` for `method`, indexed by axis number."""
    return diagnosis.axes[diagnosis.axes["method"] == method].set_index("axis")


def get_arches(diagnosis: Diagnosis, method: str) -> pd.DataFrame:
    """Return those of `get_verdicts` whose pattern is a horseshoe."""
    verdicts = get_verdicts(diagnosis, method)
    return verdicts[verdicts["pattern"].isin(["horseshoe", "rotated horseshoe"])]


def select_arch_method(analysis: Analysis) -> str:
    """Return "ca", unless only PCA has an arch."""
    has_arch = (m for m in ("ca", "pca") if not get_arches(analysis.diagnosis, m).empty)
    return next(has_arch, "ca")


def _collect_axes(analysis: Analysis, method: str, largest_block_only: bool = False) -> VerdictData:
    fit, name = analysis.fits[method], capitalize_first(METHODS[method].inline_name)
    scores, remarks = fit.row_scores, [f"Scaling: {fit.scalings[0]}."]
    if largest_block_only and (blocks := analysis.diagnosis.blocks):
        scores = scores[scores.index.isin(blocks[0][0])]
        remarks.append("The largest block is shown.")
    remarks += describe_sample(len(scores), "rows", MAX_PANEL_ROWS)
    scores = scores.iloc[sample_indices(len(scores), MAX_PANEL_ROWS)]
    positions = analysis.gradients.loc[scores.index].to_numpy()
    verdicts, titles = (get_verdicts(analysis.diagnosis, method), format_axis_titles(fit))
    return VerdictData(name, scores, positions, verdicts, titles, remarks)

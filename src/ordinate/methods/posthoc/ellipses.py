"""Bootstrap confidence ellipses for the points of CA and RC."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
import pandas as pd
from scipy.linalg import orthogonal_procrustes

from ordinate._typing import Array
from ordinate._validation import check_integer, check_probability
from ordinate.data.sample_size import scale_to_sample_size
from ordinate.engines.linalg import compute_ca_axes
from ordinate.exceptions import TableError
from ordinate.methods.classical.ca import CAFit
from ordinate.methods.classical.scalings import compute_scaling_factors
from ordinate.methods.rc.layout import take_dense
from ordinate.methods.rc.result import RCFit
from ordinate.methods.rc.sampling import TableCells, build_sampling, warn_of_penalized_refits
from ordinate.methods.rc.standard_errors import build_error_estimator
from ordinate.results.base import Result
from ordinate.results.calls import record_call
from ordinate.results.scalings import SCALING_POWERS

_MAX_CELLS = 10**6


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConfidenceEllipses(Result):
    """The result of `confidence_ellipses`.

    Attributes
    ----------
    rows, columns : DataFrame
        For each point: its scores `x` and `y`, `semi_major`, `semi_minor`, and the `angle` of the
        major axis in degrees, anticlockwise from x.
    """

    fit: CAFit | RCFit
    rows: pd.DataFrame
    columns: pd.DataFrame
    axes: tuple[int, int]
    scaling: str
    level: float
    replicates: int

    def summary(self) -> str:
        return (
            f"{100 * self.level:g}% confidence ellipses on axes {self.axes[0]} and {self.axes[1]}, "
            f"in {self.scaling} scaling, from {self.replicates:,} bootstrap tables"
        )


@record_call
def confidence_ellipses(
    fit: CAFit | RCFit,
    level: float = 0.95,
    *,
    axes: Sequence[int] = (1, 2),
    scaling: str | None = None,
    replicates: int = 500,
    seed: int = 0,
) -> ConfidenceEllipses:
    """Return a confidence ellipse for each row and column of a cross-classification.

    Individuals are resampled, or for survey records their clusters within strata. Each table is
    refitted and rotated to match `fit`, so the ellipses exclude a rotation of the whole picture.
    They are too small for overdispersed counts, and too optimistic on an axis that is only noise.

    Parameters
    ----------
    fit : CAFit or RCFit
    level : float, default 0.95
        The proportion of each point's bootstrap replicates that its ellipse holds.
    axes : pair of int, default (1, 2)
    scaling : str, optional
        One of `fit.scalings`; by default the first.
    replicates : int, default 500
    seed : int, default 0

    Returns
    -------
    ConfidenceEllipses

    Raises
    ------
    TableError
        If `fit` lacks `axes` or has a transform, or its cells are not integers and it has no
        `sample_size`.
    """
    if not isinstance(fit, CAFit | RCFit):
        raise TableError(f"`fit` must be the result of ca or rc; got a {type(fit).__name__}.")
    check_probability("level", level)
    check_integer("replicates", replicates, 20)
    check_integer("seed", seed, 0)
    rows, columns, scaling = fit.scores(scaling)
    if np.shape(axes) != (2,) or axes[0] == axes[1] or rows.shape[1] < 2:
        raise TableError(
            f"An ellipse needs two axes, such as axes=(1, 2) of a fit with n_axes=2; got {axes!r}, "
            f"and the fit has {rows.shape[1]}."
        )
    for number in axes:
        check_integer("axes", number, 1, rows.shape[1])
    if isinstance(fit, CAFit):
        resampled = _resample_ca(fit, scaling, max(axes), replicates, seed)
    else:
        resampled = _resample_rc(fit, scaling, replicates, seed)
    indices = np.subtract(axes, 1)
    centres = np.vstack([rows, columns])[:, indices]
    ellipses = _fit_ellipses(centres, np.array(list(resampled))[..., indices], level)
    return ConfidenceEllipses(
        notes=(),
        fit=fit,
        rows=ellipses.iloc[: len(rows)].set_axis(rows.index),
        columns=ellipses.iloc[len(rows) :].set_axis(columns.index),
        axes=(axes[0], axes[1]),
        scaling=scaling,
        level=level,
        replicates=replicates,
    )


def _resample_ca(fit: CAFit, scaling: str, n_axes: int, size: int, seed: int) -> Iterable[Array]:
    """Yield the rows' scores above the columns'; NaN for one that a table leaves empty."""
    if fit.transformation is not None:
        raise TableError("Ellipses need CA of the counts themselves. Refit without transform=.")
    if (cell_count := prod(fit.table.shape)) > _MAX_CELLS:
        raise TableError(f"Ellipses need at most {_MAX_CELLS:,} cells; got {cell_count:,}.")
    counts = take_dense(scale_to_sample_size(fit.table), *map(np.arange, fit.table.shape))
    cells = TableCells(fit.table, np.arange(cell_count).reshape(counts.shape))
    masses = np.concatenate([fit.space.row_masses, fit.space.column_masses])[:, None]
    target = masses * np.vstack(fit.scores("principal")[:2])[:, :n_axes]
    for table in build_sampling(counts, [cells]).make_bootstrap(size, seed).tables:
        refit = compute_ca_axes(table, n_axes)
        if len(refit.singular) < n_axes or refit.singular[0] > 1 - 1e-6:  # it is disconnected
            yield np.full(target.shape, np.nan)
            continue
        principal = np.vstack([refit.rows, refit.columns]) * refit.singular
        factors = compute_scaling_factors(scaling, refit.singular, fit.space)
        scores = np.vstack([refit.rows * factors[0], refit.columns * factors[1]])
        scores[np.concatenate([table.sum(axis=1), table.sum(axis=0)]) == 0] = np.nan
        yield scores @ orthogonal_procrustes(principal, target)[0]


def _resample_rc(fit: RCFit, scaling: str, size: int, seed: int) -> Iterable[Array]:
    tables = fit.build_sampling().make_bootstrap(size, seed).tables
    estimates, n_penalized = build_error_estimator(fit, rotate=True).refit_all(tables)
    warn_of_penalized_refits(n_penalized)
    layout, (row_power, column_power) = fit.layout, SCALING_POWERS[scaling]
    for estimate in estimates:
        phi, rows, columns = np.split(estimate, [1, 1 + len(layout.rows)])
        rows, columns = layout.restore_row_order(rows), layout.restore_column_order(columns)
        yield np.vstack([rows * phi**row_power, columns * phi**column_power])


def _fit_ellipses(centres: Array, replicates: Array, level: float) -> pd.DataFrame:
    """Scale the second moment about each centre to hold `level` of the replicates."""
    deviations = replicates - centres
    if np.isnan(deviations).all(axis=0).any():
        raise TableError("The table is too sparse: its resampled tables are disconnected.")
    moments = np.nanmean(deviations[..., None] * deviations[..., None, :], axis=0)
    variances, directions = np.linalg.eigh(moments)
    variances = np.maximum(variances, 1e-12 * variances[:, 1:] + 1e-300)
    distances = (np.vecmat(deviations, directions) ** 2 / variances).sum(axis=-1)
    minor, major = np.sqrt(variances.T * np.nanquantile(distances, level, axis=0))
    angles = np.degrees(np.arctan2(directions[:, 1, 1], directions[:, 0, 1])) % 180
    x, y = centres.T
    return pd.DataFrame({"x": x, "y": y, "semi_major": major, "semi_minor": minor, "angle": angles})

"""Exact results for one gradient along which all species have the same tolerance."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ordinate.data import TableLike, as_table
from ordinate.engines.linalg import compute_pca_axes
from ordinate.exceptions import TableError
from ordinate.simulate.arguments import parse_vector


class AxisPrediction(NamedTuple):
    """The gradient is PCA `axis` 1 if the `spread` of the optima is above `threshold`, else 2."""

    axis: int
    spread: float
    threshold: float


class Kooijman(NamedTuple):
    """Positions and optima, each with mean 0 and variance 1, and the proportion `explained`."""

    positions: pd.Series
    optima: pd.Series
    explained: float


def gradient_axis(optima: ArrayLike, positions: ArrayLike | None = None) -> AxisPrediction:
    """Predict which PCA axis holds the gradient, by the corollary of Lynn and McCulloch.

    With positions x measured from the mean optimum, it is the first if the variance of the optima
    exceeds Var(x^2) / (4 Var(x)). Otherwise the first axis follows the row totals.

    The rule is exact for Gaussian responses with equal tolerances, and a good approximation for
    counts and presences. The corollary also assumes Cov(x, x^2) = 0; without that the two axes mix,
    and the rule names the one that holds more of the gradient.

    Parameters
    ----------
    optima : array-like of shape (n_columns,)
    positions : array-like of shape (n_rows,), optional
        A standard normal population by default.

    Returns
    -------
    AxisPrediction

    Raises
    ------
    TableError
        If an argument is not a vector of finite numbers, or `positions` are constant.
    """
    u = parse_vector("optima", optima)
    if positions is None:
        threshold = 0.5 + u.mean() ** 2
    else:
        x = parse_vector("positions", positions) - u.mean()
        if not np.ptp(x):
            raise TableError("`positions` must vary; got values that are all equal.")
        threshold = np.var(x**2) / (4 * x.var())
    return AxisPrediction(1 if u.var() > threshold else 2, float(u.var()), float(threshold))


def kooijman(table: TableLike) -> Kooijman:
    """Estimate positions and optima by Kooijman's (1977) method.

    With equal tolerances t, double centring leaves (x - mean x)(u - mean u) / t^2 for any peaks and
    row effects, so its SVD gives positions and optima up to location, scale and sign.

    Parameters
    ----------
    table : TableLike of shape (n_rows, n_columns)
        Values on the link scale, such as the logs of large counts.

    Returns
    -------
    Kooijman
        `explained` is 1 for equal tolerances without noise. The column whose label sorts first has
        a negative optimum.

    Raises
    ------
    TableError
        If the table is a sum of row and column effects.
    """
    frame = as_table(table).to_frame()
    values = frame.to_numpy()
    axes = compute_pca_axes(values - values.mean(axis=1, keepdims=True), 1)
    if not len(axes.singular) or axes.singular[0] < 1e-12 * np.linalg.norm(values):
        raise TableError("The table is a sum of row and column effects, so it has no gradient.")
    x, u = (scores[:, 0] / scores.std() for scores in (axes.rows, axes.columns))
    by_label = u[np.argsort(frame.columns.astype(str))]
    sign = -np.sign(by_label[abs(by_label) > 1e-6][0])
    return Kooijman(
        pd.Series(sign * x, frame.index, name="position"),
        pd.Series(sign * u, frame.columns, name="optimum"),
        float(axes.singular[0] ** 2 / axes.total_inertia),
    )

"""The expansion f(x, y) = g(x) h(y) (1 + sum_k rho_k P_k(x) Q_k(y)) of a bivariate density.

CA of a finely cut table finds its canonical correlations rho as singular values, and its canonical
functions P and Q as standard coordinates (Baccini, Caussinus and de Falguerolles 1994).
"""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.simulate.arguments import make_argument_error, make_labels, parse_array, parse_integer
from ordinate.simulate.distributions import DistributionName, build_coordinate_pairs
from ordinate.simulate.lancaster import Lancaster
from ordinate.simulate.meixner import Meixner


def canonical_correlations(
    distribution: DistributionName, n_axes: int = 4, **parameters: ArrayLike
) -> pd.Series:
    """Return the largest canonical correlations of a bivariate distribution.

    Parameters
    ----------
    distribution, **parameters
        As in `simulate.bivariate`.
    n_axes : int, default 4

    Returns
    -------
    Series
        The non-zero correlations in descending order: at most `n_axes`.

    Raises
    ------
    TableError
        If `distribution` is unknown, or `parameters` give no density.
    """
    terms = _select_terms(distribution, build_coordinate_pairs(distribution, parameters), n_axes)
    sizes = [abs(coefficient) for coefficient, _ in terms]
    return pd.Series(sizes, make_labels("axis", len(terms)), dtype=float, name="correlation")


def canonical_functions(
    distribution: DistributionName,
    x: ArrayLike,
    n_axes: int = 4,
    margin: Literal["rows", "columns"] = "rows",
    **parameters: ArrayLike,
) -> pd.DataFrame:
    """Evaluate the canonical functions that correspond to `canonical_correlations`.

    Parameters
    ----------
    distribution, **parameters
        As in `simulate.bivariate`.
    x : array-like of shape (n_points,) or (n_points, n_coordinates)
        Values of X or of Y.
    n_axes : int, default 4
    margin : {"rows", "columns"}, default "rows"
        "rows" for X, and "columns" for Y.

    Returns
    -------
    DataFrame of shape (n_points, at most n_axes)
        Each function has mean 0 and variance 1 under its margin.

    Raises
    ------
    TableError
        If `x` has the wrong shape, `distribution` is unknown, or `parameters` give no density.
    """
    check_choice("margin", margin, ("rows", "columns"))
    side = int(margin == "columns")
    pairs = build_coordinate_pairs(distribution, parameters)
    points = np.atleast_1d(parse_array("x", x))
    points = points[:, None] if points.ndim == 1 else points
    if points.shape[1:] != (len(pairs),):
        raise make_argument_error("x", x, f"of shape (n_points, {len(pairs)})")
    terms = _select_terms(distribution, pairs, n_axes)
    values = np.ones((len(points), len(terms)))
    for axis, (coefficient, degrees) in enumerate(terms):
        values[:, axis] = np.sign(coefficient) ** side
        for pair, degree, coordinate in zip(pairs, degrees, points.T, strict=True):
            if degree and isinstance(pair, Lancaster):
                values[:, axis] *= pair.evaluate_functions(coordinate)[:, degree - 1]
            elif isinstance(pair, Meixner):
                values[:, axis] *= _evaluate_polynomial(pair, side, degree, coordinate)
    return pd.DataFrame(values, columns=make_labels("axis", len(terms)))


def _select_terms(
    distribution: DistributionName, pairs: list[Meixner | Lancaster], n_axes: int
) -> list[tuple[float, tuple[int, ...]]]:
    """The largest coefficients after the constant, each with its degree in every coordinate."""
    n_axes = parse_integer("n_axes", n_axes)
    terms: list[tuple[float, tuple[int, ...]]] = [(1.0, ())]
    for pair in pairs:
        factors = pair.alpha if isinstance(pair, Lancaster) else _compute_coefficients(pair, n_axes)
        terms = [
            (coefficient * factor, (*degrees, degree))
            for coefficient, degrees in terms
            for degree, factor in enumerate([1.0, *factors])
            # Independent pairs multiply, but FGM adds its pairs and has no products.
            if factor and not (distribution == "fgm" and degree and any(degrees))
        ]
        terms = sorted(terms, key=lambda term: -abs(term[0]))[: n_axes + 1]
    return terms[1:]


def _get_unit_moments(pair: Meixner) -> tuple[float, float, float, float]:
    """The mean for t = 1, and there the variance function, its slope and half its curvature."""
    p, odds = pair.p, (1 - pair.p) / pair.p
    return {
        "normal": (0, 1, 0, 0),
        "poisson": (1, 1, 1, 0),
        "gamma": (1, 1, 2, 1),
        "negative_binomial": (odds, odds / p, 1 + 2 * odds, 1),
        "binomial": (p, p * (1 - p), 1 - 2 * p, -1),
        "hyperbolic_secant": (0, 1, 0, 1),
    }[pair.name]


def _compute_coefficients(pair: Meixner, count: int) -> list[float]:
    """K_h(t2) / sqrt(K_h(t1 + t2) K_h(t2 + t3)), with K_h(t) = t (t + c) ... (t + (h - 1) c)."""
    shifts = _get_unit_moments(pair)[3] * np.arange(count)
    shifts = shifts[pair.t[1] + shifts > 0]
    x_factors, y_factors = (pair.get_margin_size(side) + shifts for side in (0, 1))
    ratios = (pair.t[1] + shifts) / np.sqrt(x_factors * y_factors)
    return [float(value) for value in np.cumprod(pair.sign * ratios)]


def _evaluate_polynomial(pair: Meixner, side: int, degree: int, x: Array) -> Array:
    """A margin's orthonormal polynomial, by the three-term recurrence of the Meixner classes."""
    mean, variance, slope, curvature = _get_unit_moments(pair)
    t = pair.get_margin_size(side)
    previous, current, norm = np.zeros_like(x), np.ones_like(x), 0.0
    for n in range(degree):
        unnormalized = (x - t * mean - n * slope) * current - norm * previous
        norm = np.sqrt((n + 1) * (t + n * curvature) * variance)
        previous, current = current, unnormalized / norm
    return current

"""What PCA and CA tend to as sites are added and the species stay (Lynn and McCulloch).

Arrays of means have a row for each node of the gradient and a column for each species.
"""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import exprel

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.exceptions import TableError
from ordinate.simulate import coenocline
from ordinate.simulate.arguments import make_labels, parse_integer, parse_vector

type LimitMethod = Literal["pca", "ca"]
type LimitFamily = Literal["gaussian", "poisson", "bernoulli"]

_SIMULATED_SITES = 200_000


class LimitScores(NamedTuple):
    """Column scores, and their `correlations` with the optima: 1 only if an axis is consistent.

    Scores are loadings of unit length in PCA and standard coordinates in CA, and rise with the
    optima. An axis that is constant has no correlation, which is given as NaN.
    """

    eigenvalues: pd.Series
    scores: pd.DataFrame
    correlations: pd.Series


def limit_matrix(
    method: LimitMethod,
    family: LimitFamily,
    *,
    optima: ArrayLike,
    tolerances: ArrayLike,
    peaks: ArrayLike,
    positions: ArrayLike | None = None,
    noise: float = 1.0,
) -> pd.DataFrame:
    """Return the matrix that PCA or CA decomposes as the number of rows tends to infinity.

    All are exact but Gaussian CA, where totals near 0 leave the expectation undefined. That one is
    a seeded sample of 200,000 rows, less those whose total is not positive.

    Parameters
    ----------
    method : {"pca", "ca"}
    family : {"gaussian", "poisson", "bernoulli"}
        As in `simulate.coenocline`.
    optima : array-like of shape (n_columns,)
    tolerances, peaks : float or array-like of shape (n_columns,)
    positions : array-like of shape (n_points,), optional
        The population that rows are drawn from; standard normal by default.
    noise : float, default 1
        The standard deviation of Gaussian errors.

    Returns
    -------
    DataFrame of shape (n_columns, n_columns)
        For PCA, the covariance matrix of a row. For CA, E[y y' / sum(y)], to which empty rows add
        0; its row sums are the column means.

    Raises
    ------
    TableError
        If an argument has the wrong type, shape or range.
    """
    check_choice("method", method, ("pca", "ca"))
    check_choice("family", family, _CA_LIMITS)
    u = parse_vector("optima", optima)
    t, a = parse_vector("tolerances", tolerances, len(u)), parse_vector("peaks", peaks, len(u))
    species = coenocline(1, family=family, optima=u, tolerances=t, peaks=a, noise=noise)
    nodes, weights = _build_quadrature(positions, t.min() / np.sqrt(max(a.max(), 1)))
    means = species.expected(nodes).to_numpy()
    if method == "pca":
        responses, centred = species.responses, means - weights @ means
        eta = responses.compute_predictor(nodes[:, None, None])
        within = weights @ responses.family.compute_variance(eta, responses.nuisance)
        matrix = (centred.T * weights) @ centred + np.diag(within)
    else:
        matrix = _CA_LIMITS[family](means, weights, species.responses.noise)
    labels = optima.index if isinstance(optima, pd.Series | pd.DataFrame) else species.table.columns
    return pd.DataFrame(matrix, labels, labels)


def limit_scores(
    method: LimitMethod,
    family: LimitFamily,
    *,
    optima: ArrayLike,
    tolerances: ArrayLike,
    peaks: ArrayLike,
    positions: ArrayLike | None = None,
    noise: float = 1.0,
    n_axes: int = 2,
) -> LimitScores:
    """Return the column scores of PCA or CA as the number of rows tends to infinity.

    Parameters
    ----------
    method, family, optima, tolerances, peaks, positions, noise
        As in `limit_matrix`.
    n_axes : int, default 2

    Returns
    -------
    LimitScores
        With at most `n_axes` axes.

    Raises
    ------
    TableError
        If an argument is invalid or, for CA, a column's mean is not positive.
    """
    curves = {"optima": optima, "tolerances": tolerances, "peaks": peaks}
    frame = limit_matrix(method, family, **curves, positions=positions, noise=noise)
    matrix, masses = frame.to_numpy(), np.ones(len(frame))
    if method == "ca":
        totals = matrix.sum(axis=1)
        if (totals <= 0).any():
            raise TableError(
                f"CA needs a positive mean for {format_list(frame.index[totals <= 0])}. Raise "
                "peaks=, or move optima= towards the positions."
            )
        masses = totals / totals.sum()
        matrix = matrix / totals.sum() - np.outer(masses, masses)  # less the trivial axis
    root = np.sqrt(masses)[:, None]
    values, vectors = np.linalg.eigh(matrix / root / root.T)
    kept = np.flatnonzero(values > 1e-12 * max(values[-1], method == "ca"))[::-1]
    kept = kept[: parse_integer("n_axes", n_axes)]
    scores = vectors[:, kept] / root
    r = _correlate_with_optima(scores, parse_vector("optima", optima))
    scores *= np.where(np.where(np.isnan(r), scores.sum(axis=0), r) < 0, -1, 1)
    axes = make_labels("axis", len(kept))
    return LimitScores(
        pd.Series(values[kept], axes, name="eigenvalue"),
        pd.DataFrame(scores, frame.index, axes),
        pd.Series(abs(r), axes, name="correlation"),
    )


def _build_quadrature(positions: ArrayLike | None, resolution: float) -> tuple[Array, Array]:
    """Nodes and weights. An even grid resolves narrow curves, which Gauss-Hermite nodes miss."""
    if positions is not None:
        nodes = parse_vector("positions", positions)
        return nodes, np.full(len(nodes), 1 / len(nodes))
    nodes = np.linspace(-10, 10, 1 + int(np.clip(80 / resolution, 400, 100_000)))
    density = np.exp(-(nodes**2) / 2)
    return nodes, density / density.sum()


def _compute_poisson_ca(means: Array, weights: Array, noise: float) -> Array:
    """Given its total, a row is multinomial. `ratio` is P(total > 0) / E[total]."""
    totals = means.sum(axis=1)
    ratio = exprel(-totals)
    pairs = weights * (1 - ratio) / np.where(totals > 0, totals, 1)
    return np.asarray((means.T * pairs) @ means + np.diag((weights * ratio) @ means))


def _compute_bernoulli_ca(p: Array, weights: Array, noise: float) -> Array:
    """1 / total is the integral of s^(total - 1) over (0, 1), and E[s^y] = 1 - p + p s."""
    m = p.shape[1]
    pairs, diagonal = np.zeros((m, m)), np.zeros(m)
    nodes, steps = np.polynomial.legendre.leggauss(m // 2 + 1)  # exact to degree m
    for s, step in zip((nodes + 1) / 2, steps / 2, strict=True):
        factors = 1 - p + p * s
        ratios, mass = p / factors, step * weights * factors.prod(axis=1)
        pairs += s * (ratios.T * mass) @ ratios
        diagonal += mass @ ratios
    np.fill_diagonal(pairs, diagonal)
    return pairs


def _simulate_gaussian_ca(means: Array, weights: Array, noise: float) -> Array:
    rng = np.random.default_rng(0)
    rows = rng.normal(rng.choice(means, _SIMULATED_SITES, p=weights), noise)
    rows = rows[rows.sum(axis=1) > 0]
    return np.asarray((rows.T / rows.sum(axis=1)) @ rows / _SIMULATED_SITES)


_CA_LIMITS = {
    "gaussian": _simulate_gaussian_ca,
    "poisson": _compute_poisson_ca,
    "bernoulli": _compute_bernoulli_ca,
}


def _correlate_with_optima(scores: Array, optima: Array) -> Array:
    standard_deviation = scores.std(axis=0)
    varies = (standard_deviation > 1e-9 * abs(scores).max(axis=0)) & (np.ptp(optima) > 0)
    covariance = (optima - optima.mean()) @ scores / len(optima)
    return np.asarray(covariance / np.where(varies, standard_deviation * optima.std(), np.nan))

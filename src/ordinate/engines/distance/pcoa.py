"""Eigenpairs of Gower's matrix, which is indefinite unless the distances are Euclidean."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from ordinate._typing import Array
from ordinate.engines.distance.gower import GowerMatrix
from ordinate.engines.linalg.lanczos import Operator, compute_top_eigenpairs, run_lanczos
from ordinate.engines.linalg.settings import NEAR_TIE_TOLERANCE

ZERO_TOLERANCE = 1e-10  # an eigenvalue below this proportion of the trace is rounding error
_MAX_DENSE_SIZE = 150  # up to this order, LAPACK is faster than Lanczos
_RESIDUAL_TOLERANCE = 1e-8  # of the smallest eigenpair; its eigenvalue has about twice the digits
_MAX_CAILLIEZ_ITERATIONS = 50


def compute_leading_eigenpairs(operator: Operator, size: int, count: int) -> tuple[Array, Array]:
    """Return the `count` algebraically largest eigenpairs of a symmetric `operator`, descending.

    `operator` multiplies an array of shape (`size`, k).
    """
    if size <= max(_MAX_DENSE_SIZE, 10 * count):
        return compute_top_eigenpairs(operator(np.eye(size)), min(count, size))
    for block_size in (2, count + 1):  # a block finds at most its size in copies of an eigenvalue
        eigenpairs = run_lanczos(operator, size, count + 1, block_size)
        assert eigenpairs is not None  # there is no step limit
        values, vectors = eigenpairs
        if len(values) > count and (-np.diff(values) > NEAR_TIE_TOLERANCE * abs(values[1:])).all():
            break
    return values[:count], vectors[:, :count]


def compute_smallest_eigenpair(operator: Operator, size: int, bound: float) -> tuple[float, Array]:
    """Return the smallest eigenpair of `operator` among the vectors that sum to 0.

    `bound` is at least that eigenvalue, and sets the scale of the tolerance.
    """

    def apply_reflected(vectors: Array) -> Array:
        centred = (vectors - vectors.mean(axis=0)).reshape(size, -1)
        return np.asarray(2 * bound * centred - operator(centred))

    if not bound:  # all distances are 0
        return 0.0, np.zeros(size)
    if size <= _MAX_DENSE_SIZE:
        values, vectors = compute_top_eigenpairs(apply_reflected(np.eye(size)), 1)
    else:  # the shift makes ARPACK's tolerance absolute: near 0, eigenvalues are clustered
        reflected = LinearOperator((size, size), apply_reflected, dtype=float)
        values, vectors = eigsh(reflected, 1, which="LA", ncv=40, tol=_RESIDUAL_TOLERANCE, rng=0)
    return float(2 * bound - values[0]), vectors[:, 0]


def compute_negative_extreme(gower: GowerMatrix) -> float:
    """Return the most negative eigenvalue, or 0 if the distances are Euclidean."""
    value, _ = compute_smallest_eigenpair(gower.matmat, gower.size, gower.trace / (gower.size - 1))
    return value if value < -ZERO_TOLERANCE * gower.trace else 0.0


def compute_cailliez_constant(condensed: Array) -> float:
    """Return the smallest c >= 0 for which the distances d + c are Euclidean (Cailliez 1983).

    Their Gower matrix is G(c) = G + 2 c R + c^2 J / 2, where R is that of sqrt(d). For its lowest
    eigenvector v, the larger root of v'G(c)v = 0 is a lower bound, which converges quadratically.
    """
    gower, roots, constant = GowerMatrix(condensed), GowerMatrix(np.sqrt(condensed)), 0.0

    def apply_corrected(vectors: Array) -> Array:
        correction = 2 * roots.matmat(vectors) + constant / 2 * vectors
        return np.asarray(gower.matmat(vectors) + constant * correction)

    for _ in range(_MAX_CAILLIEZ_ITERATIONS):
        mean = (gower.trace + 2 * constant * roots.trace) / (gower.size - 1) + constant**2 / 2
        value, vector = compute_smallest_eigenpair(apply_corrected, gower.size, mean)
        if value > -ZERO_TOLERANCE * mean:
            break
        g, r = (vector @ matrix.matmat(vector[:, None])[:, 0] for matrix in (gower, roots))
        constant = float(np.sqrt(4 * r**2 - 2 * g) - 2 * r)
    return constant

"""The batched Newton step that the joint and the marginal fits share."""

from functools import cache

import numpy as np

from ordinate._typing import Array


def compute_information(weights: Array, design: Array) -> Array:
    """Return X' diag(w) X for each row w of `weights` (batch, cells), as one matrix product."""
    first, second, indices = _get_triangle_indices(design.shape[1])
    packed = weights @ (design[:, first] * design[:, second])
    return np.asarray(packed[:, indices])


def solve_newton_step(gradient: Array, curvature: Array) -> Array:
    """Solve curvature (batch, p, p) @ step = gradient (batch, p) for the whole batch."""
    size = gradient.shape[1]
    # The jitter keeps a matrix with no information invertible.
    jitter = 1e-12 * np.einsum("bpp->b", curvature)[:, None, None] + 1e-300
    return np.linalg.solve(curvature + jitter * np.eye(size), gradient[..., None])[..., 0]


@cache
def _get_triangle_indices(size: int) -> tuple[Array, Array, Array]:
    """Return the indices of the upper triangle, and each element's index in that packed form."""
    first, second = np.triu_indices(size)
    indices = np.empty((size, size), int)
    indices[first, second] = indices[second, first] = np.arange(len(first))
    return first, second, indices

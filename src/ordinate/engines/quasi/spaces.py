"""Latent spaces: equally probable nodes, and the basis of the responses over them."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from ordinate._typing import Array
from ordinate.engines.quasi import settings


class LatentSpace(NamedTuple):
    """The first basis function is the constant. Coefficients in one group share a variance."""

    nodes: Array  # (G, d)
    basis: Array  # (G, p)
    groups: Array  # (p,)
    variances: Array  # (p,): the initial variance of each coefficient over columns
    is_fixed: Array  # (p,): the variances that are not estimated
    is_euclidean: bool = False


@cache
def make_gradient_space(dimension: int, is_fine: bool = False) -> LatentSpace:
    """Return a low-discrepancy sample of a truncated normal, with a full quadratic basis."""
    counts = settings.PROJECTION_NODE_COUNTS if is_fine else settings.NODE_COUNTS
    lattice = _make_lattice(counts[dimension], dimension)
    # The coarse nodes fix the scale, so coefficients mean the same on the fine ones.
    scale = _invert_normal(_make_lattice(1000, 1), settings.NODE_TAIL).std()
    z = _invert_normal(lattice, settings.PROJECTION_NODE_TAIL if is_fine else settings.NODE_TAIL)
    z /= scale
    first, second = np.triu_indices(dimension)
    is_square = first == second
    products = (z[:, first] * z[:, second] - is_square) / np.where(is_square, 2**0.5, 1)
    groups = [*range(1, dimension + 1), *(dimension + 1 + is_square)]
    variances: list[float] = [settings.SLOPE_VARIANCE] * dimension
    variances += list(settings.CURVATURE_VARIANCE / np.where(is_square, 1, 2))
    return _make_space(z, np.hstack([z, products]), groups, variances)._replace(is_euclidean=True)


@cache
def make_cycle_space() -> LatentSpace:
    """Return nodes on a circle, with two harmonics."""
    angles = np.linspace(0, 2 * np.pi, settings.CYCLE_NODE_COUNT, endpoint=False)
    waves = 2**0.5 * np.column_stack([f(k * angles) for k in (1, 2) for f in (np.cos, np.sin)])
    variances = [settings.SLOPE_VARIANCE] * 2 + [settings.CURVATURE_VARIANCE] * 2
    return _make_space(waves[:, :2], waves, [1, 1, 2, 2], variances)


@cache
def make_class_space(class_count: int) -> LatentSpace:
    """Return the corners of a regular simplex: classes with no order."""
    corners, size = linalg.helmert(class_count).T * class_count**0.5, class_count - 1
    return _make_space(corners, corners, [1] * size, [settings.SLOPE_VARIANCE] * size)


def add_row_effect_nodes(space: LatentSpace) -> LatentSpace:
    """Repeat the nodes over standard normal row effects, whose coefficient all columns share."""
    count = len(space.nodes)
    copies = int(np.clip(settings.ROW_EFFECT_NODES // count, *settings.ROW_EFFECT_COPY_RANGE))
    strata = (np.arange(copies)[:, None] + (np.arange(count) * 2**0.5 + 0.5) % 1) / copies
    effects = _invert_normal(strata.reshape(-1, 1), 0.01)
    return space._replace(
        nodes=np.tile(space.nodes, (copies, 1)),
        basis=np.hstack([np.tile(space.basis, (copies, 1)), effects], dtype=np.float32),
        groups=np.append(space.groups, -1),
        variances=np.append(space.variances, np.float32(settings.SHARED_VARIANCE)),
        is_fixed=np.append(space.is_fixed, True),
    )


def _make_space(z: Array, terms: Array, groups: list[int], variances: list[float]) -> LatentSpace:
    return LatentSpace(
        z.astype(np.float32),
        np.hstack([np.ones((len(z), 1)), terms], dtype=np.float32),
        np.array([0, *groups]),
        np.array([settings.INTERCEPT_VARIANCE, *variances], np.float32),
        np.arange(len(groups) + 1) == 0,
    )


def _make_lattice(count: int, dimension: int) -> Array:
    """Return points of the unit cube: even in the first coordinate, Kronecker in the others."""
    ratio, index = 2.0, np.arange(count)[:, None]
    for _ in range(30):  # the generalized golden ratio, x^d = x + 1
        ratio = (1 + ratio) ** (1 / max(dimension, 2))
    others = (0.5 + index * ratio ** -np.arange(1.0, dimension)) % 1
    return np.hstack([(index + 0.5) / count, others])[:, :dimension]


def _invert_normal(uniforms: Array, tail: float) -> Array:
    return np.asarray(special.ndtri(tail + (1 - 2 * tail) * uniforms))

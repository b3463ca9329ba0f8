"""The nodes at which the integral over a row's coordinates is evaluated."""

from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal.latent_prior import LatentPrior
from ordinate.engines.marginal.model import ModelData


class Grid(NamedTuple):
    """Evenly spaced nodes that all rows share. They cover every mode of a posterior."""

    z: Array  # (G, D)
    spacing: Array  # (D,)
    log_volume: float  # of a grid cell, less D log(2 pi) / 2


class Quadrature(NamedTuple):
    """The grid, and a Gauss-Hermite rule about the mode for rows that the grid does not resolve.

    Order 1 is the mode alone, which makes positions fixed parameters.
    """

    grid: Grid
    latent_prior: LatentPrior
    is_adaptive: Array  # (n,)
    z: Array  # (n, D): where the search for each mode starts
    order: int = 2

    @property
    def is_fixed(self) -> bool:
        return self.order == 1

    @property
    def per_row(self) -> tuple[LatentPrior, Array, Array]:
        """The fields that are split into chunks."""
        return self.latent_prior, self.is_adaptive, self.z

    @property
    def uses_grid(self) -> bool:
        return not self.is_adaptive.all()

    def fix_positions(self) -> Quadrature:
        return self._replace(is_adaptive=np.ones(len(self.z), bool), order=1)

    def estimate_row_width(self, data: ModelData) -> int:
        """Return about how many numbers a pass handles for each row."""
        column_count = data.shape[1]
        # A chunk may return a sum for each node and column, so it needs many rows if those are many
        shared = min(len(self.grid.z), 2**22 // column_count + 1)
        shared += column_count // 4 * (data.is_factorized and data.covariates is not None)
        return int(shared + 4 * column_count * np.count_nonzero(self.is_adaptive) // len(self.z))


@lru_cache(maxsize=32)
def make_grid(spacing: tuple[float, ...], radius: float) -> Grid:
    """Return the points of a rectangular grid within `radius` of 0."""
    z = np.zeros((1, 0))
    for step in spacing:
        points = step * np.arange(-(radius // step), radius // step + 1)
        z = np.hstack([np.repeat(z, len(points), axis=0), np.tile(points, len(z))[:, None]])
        z = z[(z * z).sum(axis=1) <= radius**2]
    return Grid(z, np.array(spacing), np.log(np.array(spacing) / (2 * np.pi) ** 0.5).sum())


def estimate_grid_size(spacing: Array, radius: float) -> float:
    unit_ball_volume = (1.0, 2.0, 3.14, 4.19, 4.93)[len(spacing)]
    return float(unit_ball_volume * np.prod(radius / spacing))


@cache
def make_hermite_rule(size: int, order: int, known_count: int = 0) -> tuple[Array, Array]:
    """Return nodes and weights for a standard normal. The first `known_count` coordinates are 0."""
    if known_count:
        nodes, weights = make_hermite_rule(size - known_count, order)
        return np.pad(nodes, ((0, 0), (known_count, 0))), weights
    if size == 0:
        return np.zeros((1, 0)), np.ones(1)
    if order == 2:  # two points on each axis are as exact as all the corners of a cube
        return size**0.5 * np.vstack([np.eye(size), -np.eye(size)]), np.full(2 * size, 0.5 / size)
    points, weights = np.polynomial.hermite_e.hermegauss(order)
    indices = np.array(list(product(range(order), repeat=size)))
    weights = (weights / weights.sum())[indices].prod(axis=1)
    return points[indices[weights > 1e-9]], weights[weights > 1e-9]

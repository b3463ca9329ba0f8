"""The prior of the rows' coordinates."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal.identifiability import Standardization
from ordinate.engines.marginal.parameters import ResponseParameters

START_VARIANCE = 0.1  # the assumed error of a start's positions


class LatentPrior(ABC):
    """A density for each row. It is indexed like an array of rows, so chunks carry their part."""

    anchored_axis_count = 0  # leading gradients whose order, sign, location and scale it fixes

    @property
    def known_axis_count(self) -> int:
        """The leading gradients on which positions are given, and need no integration."""
        return 0

    @abstractmethod
    def __getitem__(self, rows: Array | slice, /) -> Self: ...

    @abstractmethod
    def compute_log_density(self, z: Array, /) -> Array:
        """Return log density + D log(2 pi) / 2 at nodes `z`, which are (n, Q, D) or (1, G, D).

        The result broadcasts to (n, Q) or (n, G).
        """

    @abstractmethod
    def compute_derivatives(self, z: Array, /) -> tuple[Array, Array | float]:
        """Return the log density's gradient at `z` (n, D), and its negative Hessian's diagonal."""

    def compute_penalty(self) -> float:
        """Return what the prior's own random effects take from the sum of the log-likelihoods."""
        return 0.0

    def update(
        self, parameters: ResponseParameters, moments: Array, z: Array, /
    ) -> tuple[Self, Standardization]:
        """Return the prior after an E step, and the change of coordinates in which it holds.

        Parameter expansion: estimate a mean and a variance, and move them into the curves.
        """
        standardization = Standardization.from_moments(parameters, moments)
        if count := self.anchored_axis_count:
            centre, scale = standardization.centre.copy(), standardization.scale.copy()
            centre[:count], scale[:count] = 0, 1
            standardization = standardization._replace(centre=centre, scale=scale)
        return self, standardization

    def initialize(self, axis_count: int, /) -> LatentPrior:
        """Return the prior from which a fit of `axis_count` gradients starts."""
        return self if axis_count else StandardNormalPrior()

    def align_start(self, x: Array, /) -> Array:
        """Return the standard positions `x` (n, d) of a start, made to agree with the prior."""
        return x

    def transform_axes(self, matrix: Array, /) -> Self:
        """Return the prior of x @ `matrix`, which is orthogonal and mixes no anchored gradient."""
        return self


@dataclass(frozen=True)
class StandardNormalPrior(LatentPrior):
    """N(0, 1) for every coordinate, raised to the power `weight`."""

    weight: float = 1.0

    def __getitem__(self, rows: Array | slice) -> Self:
        return self

    def compute_log_density(self, z: Array) -> Array:
        return np.asarray(-0.5 * self.weight * np.einsum("ijk,ijk->ij", z, z))

    def compute_derivatives(self, z: Array) -> tuple[Array, float]:
        return -self.weight * z, self.weight


@dataclass(frozen=True, eq=False)
class NormalPrior(LatentPrior):
    """A mean and a variance for each row on the first k gradients, and N(0, 1) on the others."""

    means: Array  # (n, k)
    variances: Array  # (n, k)

    def __getitem__(self, rows: Array | slice) -> Self:
        return replace(self, means=self.means[rows], variances=self.variances[rows])

    def compute_log_density(self, z: Array) -> Array:
        means, precisions = self._pad_coordinates(z.shape[2])
        constant = (np.log(precisions) - precisions * means**2).sum(axis=1, keepdims=True) / 2
        features = np.concatenate([z, -0.5 * z * z], axis=2)
        weights = np.hstack([means * precisions, precisions])
        if len(z) == 1:
            return np.asarray(weights @ features[0].T + constant)
        return np.asarray((features @ weights[..., None])[..., 0] + constant)

    def compute_derivatives(self, z: Array) -> tuple[Array, Array]:
        means, precisions = self._pad_coordinates(z.shape[1])
        return (means - z) * precisions, precisions

    def _pad_coordinates(self, size: int) -> tuple[Array, Array]:
        (n, k), means = self.means.shape, np.zeros((len(self.means), size))
        precisions = np.ones((n, size))
        means[:, :k], precisions[:, :k] = self.means, 1 / self.variances
        return means, precisions


@dataclass(frozen=True, eq=False)
class KnownPositions(NormalPrior):
    """The first k gradients are given, so `variances` should be negligible."""

    @property
    def anchored_axis_count(self) -> int:  # type: ignore[override]
        return int(self.means.shape[1])

    @property
    def known_axis_count(self) -> int:
        return self.anchored_axis_count

    def transform_axes(self, matrix: Array) -> Self:
        return replace(self, means=self.means * matrix.diagonal()[: self.anchored_axis_count])

    def align_start(self, x: Array) -> Array:
        return np.hstack([self.means, x[:, self.anchored_axis_count :]])


@dataclass(frozen=True, eq=False)
class AnchoredPrior(NormalPrior):
    """Known `means` and `variances` (n, 1) on the first gradient, which fix its sign and scale.

    Over all rows that gradient should have about mean 0 and SD 1, as the grid is placed for that.
    """

    anchored_axis_count = 1

    def transform_axes(self, matrix: Array) -> Self:
        return replace(self, means=self.means * matrix[0, 0])

    def align_start(self, x: Array) -> Array:
        weights = 1 / (self.variances + START_VARIANCE)
        design = np.hstack([np.ones((len(x), 1)), x])
        slopes = np.linalg.lstsq(design * weights**0.5, self.means * weights**0.5)[0][1:]
        rotation, triangle = np.linalg.qr(slopes, "complete")
        x = x @ rotation * np.copysign(1, triangle[0, 0])
        x[:, :1] += START_VARIANCE * weights * (self.means - x[:, :1])
        return np.asarray(x)

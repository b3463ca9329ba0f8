"""The parameters of the columns' response curves. On the link scale a response is

    eta = intercept + slopes . x - curvatures . x^2 / 2 + row_effect_sd * r
          + covariate_effects . covariates

so that optimum = slope / curvature and tolerance = curvature^(-1/2). Curvatures stay positive.
"""

from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np

from ordinate._typing import Array


class ParameterLayout:
    """The offsets of the named blocks among a column's parameters.

    Shape parameters (peak, optima, log tolerances, covariate effects, nuisance) have the same
    offsets. The design has those of `coefficients`, followed by the row effect. `linear` spans the
    parameters in which eta is linear. A family with no nuisance keeps one placeholder, so that a
    negative binomial fit can start a Poisson fit.
    """

    def __init__(self, axis_count: int, nuisance_count: int, covariate_count: int = 0) -> None:
        self.axis_count, self.nuisance_count = axis_count, nuisance_count
        self.covariate_count = covariate_count
        self.block_sizes = 1, axis_count, axis_count, covariate_count, max(nuisance_count, 1)
        blocks = starmap(slice, pairwise(accumulate(self.block_sizes, initial=0)))
        self.intercept, self.slopes, self.curvatures, self.covariates, self.nuisance = blocks
        self.size, self.coefficient_count = sum(self.block_sizes), 1 + 2 * axis_count
        self.coefficients, self.linear = slice(self.coefficient_count), slice(self.nuisance.start)
        self.indices = np.arange(self.size)
        # The slope and the curvature of each gradient, of shape (2, d)
        self.axis_indices = np.array([self.indices[self.slopes], self.indices[self.curvatures]])

    def expand_blocks(self, values: tuple[float, ...]) -> Array:
        """Return one value for each parameter, from one for each block."""
        return np.repeat(values, self.block_sizes)


class ResponseParameters(NamedTuple):
    """The parameters of all columns. The blocks are writable views of `values`."""

    values: Array  # (m, p)
    layout: ParameterLayout
    row_effect_sd: float | None  # None in a model without row effects

    @property
    def axis_count(self) -> int:
        return self.layout.axis_count

    @property
    def has_row_effects(self) -> bool:
        return self.row_effect_sd is not None

    @property
    def coordinate_count(self) -> int:
        return self.axis_count + self.has_row_effects

    @property
    def coefficients(self) -> Array:
        return self.values[:, self.layout.coefficients]

    @property
    def intercepts(self) -> Array:
        return self.values[:, 0]

    @property
    def slopes(self) -> Array:
        return self.values[:, self.layout.slopes]

    @property
    def curvatures(self) -> Array:
        return self.values[:, self.layout.curvatures]

    @property
    def covariate_effects(self) -> Array:
        return self.values[:, self.layout.covariates]

    @property
    def nuisance(self) -> Array:
        """Of shape (nuisance_count, m), as a `Family` takes it."""
        return self.values[:, self.layout.nuisance].T

    @property
    def optima(self) -> Array:
        return np.asarray(self.slopes / self.curvatures)

    @property
    def mean_curvature(self) -> Array:
        """The geometric mean over columns."""
        return np.asarray(np.exp(np.log(self.curvatures).sum(axis=0) / len(self.values)))

    def with_values(self, values: Array) -> ResponseParameters:
        return ResponseParameters(values, self.layout, self.row_effect_sd)

    def with_row_effect_sd(self, row_effect_sd: float | None) -> ResponseParameters:
        return ResponseParameters(self.values.copy(), self.layout, row_effect_sd)

    def make_design(self, z: Array) -> Array:
        """Return (1, x, -x^2 / 2) for each row of `z`, then r if `z` has it."""
        x, r = z[:, : self.axis_count], z[:, self.axis_count :]
        return np.concatenate([np.ones((len(z), 1)), x, -0.5 * x * x, r], axis=1)

    def extend_design(self, design: Array, covariates: Array | None) -> Array:
        """Return the design of the `linear` parameters. `covariates` is (n, q), or (q,) for all."""
        if covariates is None or not covariates.size:
            return design[:, self.layout.coefficients]
        extended = np.empty((len(design), self.layout.linear.stop))
        extended[:, self.layout.coefficients] = design[:, self.layout.coefficients]
        extended[:, self.layout.covariates] = covariates
        return extended

    def make_loadings(self) -> Array:
        """Return the matrix for which eta = design @ loadings.T."""
        loadings = self.values[:, : self.layout.coefficient_count + self.has_row_effects].copy()
        if self.row_effect_sd is not None:
            loadings[:, -1] = self.row_effect_sd
        return loadings

    def compute_offset(self, offset: Array | None, covariates: Array | None) -> Array | None:
        """Return the part of eta that does not depend on the coordinates."""
        if covariates is None:
            return offset
        effects: Array = covariates @ self.covariate_effects.T
        return effects if offset is None else np.add(effects, offset, out=effects)

    def compute_eta(self, z: Array, offset: Array | None = None) -> Array:
        eta: Array = self.make_design(z) @ self.make_loadings().T
        return eta if offset is None else np.add(eta, offset, out=eta)

    def compute_design_jacobian(self, z: Array) -> Array:
        """Return d design / d z, of shape (n, design columns, D)."""
        d, count = self.axis_count, self.layout.coefficient_count
        jacobian = np.zeros((len(z), count + self.has_row_effects, self.coordinate_count))
        (slopes, curvatures), axes = self.layout.axis_indices, np.arange(d)
        jacobian[:, slopes, axes] = 1
        jacobian[:, curvatures, axes] = -z[:, :d]
        jacobian[:, count:, d:] = 1
        return jacobian

    def compute_shapes(self) -> Array:
        """Return the shape parameters: peak, optima, log tolerances and nuisance."""
        shapes = self.values.copy()
        shapes[:, self.layout.slopes] = optima = self.optima
        shapes[:, 0] += 0.5 * (self.slopes * optima).sum(axis=1)
        shapes[:, self.layout.curvatures] = -0.5 * np.log(self.curvatures)
        return shapes

    def compute_shape_jacobian(self) -> Array:
        """Return d shapes / d values, of shape (m, p, p)."""
        m, p = self.values.shape
        jacobian = np.zeros((m, p, p))
        jacobian.reshape(m, -1)[:, :: p + 1] = 1
        for slope, curvature in self.layout.axis_indices.T.tolist():
            variance = 1 / self.values[:, curvature]
            optimum = self.values[:, slope] * variance
            jacobian[:, 0, slope] = optimum
            jacobian[:, 0, curvature] = -0.5 * optimum * optimum
            jacobian[:, slope, slope] = variance
            jacobian[:, slope, curvature] = -optimum * variance
            jacobian[:, curvature, curvature] = -0.5 * variance
        return jacobian

    def equalize_tolerances(self) -> ResponseParameters:
        """Return the same peaks and optima, with one tolerance on each gradient."""
        result, optima = self.with_values(self.values.copy()), self.optima
        result.curvatures[:] = self.mean_curvature
        result.slopes[:] = result.curvatures * optima
        result.intercepts[:] = self.compute_shapes()[:, 0] - 0.5 * (result.slopes * optima).sum(1)
        return result

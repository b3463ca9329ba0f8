"""The constraints that fix the location and scale of the gradients."""

from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal.parameters import ParameterLayout, ResponseParameters


class Standardization(NamedTuple):
    """The change to coordinates in which each gradient has mean 0 and SD 1, and row effects have
    no linear or quadratic trend. Plain EM converges slowly along these directions."""

    centre: Array
    scale: Array
    trend: Array  # of r on (1, x, -x^2 / 2)
    row_effect_scale: float

    @classmethod
    def from_moments(cls, parameters: ResponseParameters, moments: Array) -> Standardization:
        """`moments` is the posterior mean over rows of the design's outer product."""
        layout, size = parameters.layout, parameters.layout.coefficient_count
        centre = moments[0, layout.slopes]
        scale = np.sqrt(np.maximum(moments.diagonal()[layout.slopes] - centre * centre, 1e-4))
        if parameters.row_effect_sd is None:
            return cls(centre, scale, np.zeros(size), 1.0)
        gram, cross = moments[:size, :size], moments[:size, size]
        regularized = gram + 1e-9 * np.eye(size)
        trend = np.linalg.solve(regularized, cross)
        # The curves absorb the trend, as far as the mean curve can and still have a peak.
        linear, quadratic = slice(layout.curvatures.start), layout.curvatures
        flattening = -parameters.row_effect_sd * trend[quadratic] / parameters.mean_curvature
        if flattening.max(initial=0) > 0.5:
            trend[quadratic] /= np.maximum(2 * flattening, 1)
            remainder = cross[linear] - gram[linear, quadratic] @ trend[quadratic]
            trend[linear] = np.linalg.solve(regularized[linear, linear], remainder)
        variance = moments[size, size] - 2 * trend @ cross + trend @ gram @ trend
        return cls(centre, scale, trend, float(max(variance, 1e-4) ** 0.5))

    def transform_parameters(self, parameters: ResponseParameters) -> ResponseParameters:
        sd = parameters.row_effect_sd
        result = parameters.with_row_effect_sd(sd and sd * self.row_effect_scale)
        slopes, curvatures = result.slopes, result.curvatures
        if sd is not None:
            absorbed = np.tile(sd * self.trend, (len(slopes), 1))
            quadratic = absorbed[:, result.layout.curvatures]
            quadratic /= 1 + (4 * np.minimum(quadratic, 0) / curvatures) ** 2  # keeps them positive
            result.coefficients[:] += absorbed
        result.intercepts[:] += slopes @ self.centre - curvatures @ (0.5 * self.centre**2)
        slopes -= curvatures * self.centre
        slopes *= self.scale
        curvatures *= self.scale**2
        return result

    def compute_design_map(self, layout: ParameterLayout) -> Array:
        """Return the (p, p) matrix that takes the design, and so the score, to standard form."""
        matrix, (slopes, curvatures) = np.eye(layout.size), layout.axis_indices
        matrix[slopes, 0], matrix[slopes, slopes] = -self.centre / self.scale, 1 / self.scale
        matrix[curvatures, 0] = -0.5 * (self.centre / self.scale) ** 2
        matrix[curvatures, slopes] = self.centre / self.scale**2
        matrix[curvatures, curvatures] = self.scale**-2
        return matrix

    def transform_coordinates(self, parameters: ResponseParameters, z: Array) -> Array:
        x, r = z[:, : parameters.axis_count], z[:, parameters.axis_count :]
        detrended = r - (parameters.make_design(x) @ self.trend)[:, None]
        return np.hstack([(x - self.centre) / self.scale, detrended / self.row_effect_scale])

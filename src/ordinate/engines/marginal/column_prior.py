"""Shrinkage of the columns' shape parameters (see `ParameterLayout`) towards common means.

It keeps the estimates of rare columns finite. The means are free, and the scales are estimated.
Peaks follow Student's t, written as a normal whose precision has a weight for each column, so that
a dominant column keeps its height.

Narrower curves have optima and tolerances that are closer together, so a fit could reduce that
penalty by narrowing them all where the likelihood is indifferent, as when the rows form a ring.
Integrating over the curves would cost an Occam factor of about log(1 + (curvature_scale *
curvature)^2) / 2 for each optimum and tolerance. The curvature penalty is that, at the mean.
"""

from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal import settings
from ordinate.engines.marginal.parameters import ResponseParameters


class ColumnPrior(NamedTuple):
    scales: Array  # (p,): the SD over columns of each shape parameter
    peak_weights: Array  # (m,)
    curvature_scales: Array  # (2, d): for the optima and for the tolerances
    has_equal_tolerances: bool

    @classmethod
    def from_start(cls, start: ResponseParameters, has_equal_tolerances: bool) -> ColumnPrior:
        scales = start.layout.expand_blocks(settings.INITIAL_SCALES)
        scales[0] = max(scales[0], start.compute_shapes()[:, 0].std())
        weights = np.ones(len(start.values))
        return cls(scales, weights, np.zeros((2, start.axis_count)), has_equal_tolerances)

    def compute_precision(self) -> Array:
        """Return the precision of each shape parameter, of shape (m, p)."""
        precision = np.empty((len(self.peak_weights), len(self.scales)))
        precision[:] = self.scales**-2
        precision[:, 0] *= self.peak_weights
        return precision

    def compute_deviations(self, parameters: ResponseParameters) -> Array:
        """Return the shape parameters less their means over columns."""
        shapes = parameters.compute_shapes()
        means = shapes.sum(axis=0) / len(shapes)
        means[0] = self.peak_weights @ shapes[:, 0] / self.peak_weights.sum()
        optima, limit = means[parameters.layout.slopes], settings.MAX_MEAN_OPTIMUM
        np.clip(optima, -limit, limit, out=optima)
        return np.asarray(shapes - means)

    def compute_information_ratios(self, parameters: ResponseParameters) -> Array:
        """Return the data's information on an optimum or a tolerance, over the prior's."""
        return np.asarray((self.curvature_scales * parameters.mean_curvature) ** 2)

    def update(
        self, parameters: ResponseParameters, shape_variances: Array, reliability: Array
    ) -> ColumnPrior:
        """Apply MacKay's update to the scales, regularized by one pseudo-column.

        `reliability` is the proportion of each gradient's variance that the rows' estimates have.
        """
        layout, precision = parameters.layout, self.compute_precision()
        squares = self.compute_deviations(parameters) ** 2
        total = (squares * precision).sum(axis=0) * self.scales**2
        total += layout.expand_blocks(settings.PSEUDO_COLUMN_SCALES) ** 2
        effective_count = np.maximum(1 - shape_variances * precision, 0).sum(axis=0)
        scales = np.sqrt(total / (effective_count + 1))
        scales = np.minimum(scales, layout.expand_blocks(settings.MAX_SCALES))
        scales[layout.covariates] *= settings.COVARIATE_SCALE_FACTOR
        df = settings.PEAK_DEGREES_OF_FREEDOM
        weights = (df + 1) / (df + (squares + shape_variances)[:, 0] / scales[0] ** 2)
        # Imprecise rows cannot form a ring, so the curvature penalty would only bias their fit.
        proportion = effective_count[layout.axis_indices] / (len(weights) + 0.1) * reliability**4
        curvature_scales = np.sqrt(proportion / (1 - proportion)) / parameters.mean_curvature
        return ColumnPrior(scales, weights, curvature_scales, self.has_equal_tolerances)

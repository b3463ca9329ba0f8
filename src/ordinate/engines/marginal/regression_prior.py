"""Positions whose mean depends on predictors and on a random effect of the row's group:

    x = design @ coefficients + group effect + residual

The group effects couple rows, so they are integrated by a variational normal approximation: an
E step takes them as known, and `update` refits them.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ordinate._typing import Array
from ordinate.engines.marginal import settings
from ordinate.engines.marginal.identifiability import Standardization
from ordinate.engines.marginal.latent_prior import LatentPrior, NormalPrior, StandardNormalPrior
from ordinate.engines.marginal.parameters import ResponseParameters
from ordinate.engines.statistics.grouped_errors import sum_groups


class PositionModel(NamedTuple):
    """The estimates for d gradients, each of total variance 1."""

    coefficients: Array  # (1 + k, d), with the intercept first
    group_effects: Array  # (group_count, d)
    group_variance: Array  # (d,)
    residual_variance: Array  # (d,)


@dataclass(frozen=True, eq=False)
class RegressionPrior(NormalPrior):
    """`design` is (n, 1 + k), with an intercept. `groups` holds indices, with -1 for a new one."""

    design: Array
    groups: Array | None
    model: PositionModel

    @classmethod
    def create(cls, design: Array, groups: Array | None, model: PositionModel | None) -> Self:
        """Return the prior of these rows under `model`. None stands for no gradient."""
        model = model or _make_null_model(design, 0, 0 if groups is None else groups.max() + 1)
        means = design @ model.coefficients
        variances = np.tile(model.residual_variance + model.group_variance, (len(means), 1))
        if groups is not None:
            is_known = groups >= 0
            means[is_known] += model.group_effects[groups[is_known]]
            variances[is_known] = model.residual_variance
        return cls(means, variances, design, groups, model)

    def __getitem__(self, rows: Array | slice) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        parts = self.means[rows], self.variances[rows], self.design[rows]
        return type(self)(*parts, groups, self.model)

    def initialize(self, axis_count: int) -> LatentPrior:
        if not axis_count:
            return StandardNormalPrior()
        model = _make_null_model(self.design, axis_count, len(self.model.group_effects))
        return self.create(self.design, self.groups, model)

    def compute_penalty(self) -> float:
        if self.groups is None or not self.model.group_variance.all():
            return 0.0
        _, effects, between, within = self.model
        ratios = self._count_group_rows()[:, None] * between / within
        return float((effects**2 / between + np.log1p(ratios)).sum() / 2)

    def update(
        self, parameters: ResponseParameters, moments: Array, z: Array
    ) -> tuple[Self, Standardization]:
        standardization = Standardization.from_moments(parameters, moments)
        x = (z[:, : parameters.axis_count] - standardization.centre) / standardization.scale
        posterior_variance = np.maximum(1 - (x * x).mean(axis=0), 0)
        if self.groups is None:
            coefficients = np.linalg.lstsq(self.design, x)[0]
            variance = ((x - self.design @ coefficients) ** 2).mean(axis=0) + posterior_variance
            variance = np.maximum(variance, settings.MIN_RESIDUAL_VARIANCE)
            model = self.model._replace(coefficients=coefficients, residual_variance=variance)
        else:
            model = self._fit_mixed_model(x, self.groups, posterior_variance)
        return self.create(self.design, self.groups, model), standardization

    def transform_axes(self, matrix: Array) -> Self:
        means = (part @ matrix for part in self.model[:2])
        variances = (part @ matrix**2 for part in self.model[2:])
        return replace(
            self,
            means=self.means @ matrix,
            variances=self.variances @ matrix**2,
            model=PositionModel(*means, *variances),
        )

    def _count_group_rows(self) -> Array:
        assert self.groups is not None
        return np.bincount(self.groups, minlength=len(self.model.group_effects))

    def _fit_mixed_model(self, x: Array, groups: Array, posterior_variance: Array) -> PositionModel:
        """Take one EM step for a random intercept, with generalized least squares."""
        sizes, (_, _, between, within) = self._count_group_rows()[:, None], self.model
        if not between.all():
            between = within = within / 2
        design_sums, x_sums = (sum_groups(part, groups, len(sizes)) for part in (self.design, x))
        weights = between / (within + sizes * between)  # of a group's sum in its effect
        grams = self.design.T @ self.design - (design_sums.T * weights.T[:, None]) @ design_sums
        products = self.design.T @ x - design_sums.T @ (weights * x_sums)
        coefficients = (np.linalg.pinv(grams, hermitian=True) @ products.T[..., None])[..., 0].T
        effects, variances = weights * (x_sums - design_sums @ coefficients), weights * within
        residuals = x - self.design @ coefficients - effects[groups]
        within = (residuals**2 + variances[groups]).mean(axis=0) + posterior_variance
        between = (effects**2 + variances)[sizes[:, 0] > 0].mean(axis=0)
        within = np.maximum(within, settings.MIN_RESIDUAL_VARIANCE)
        return PositionModel(coefficients, effects, between, within)


def _make_null_model(design: Array, d: int, group_count: int) -> PositionModel:
    coefficients = np.zeros((design.shape[1], d))
    return PositionModel(coefficients, np.zeros((group_count, d)), np.zeros(d), np.ones(d))

"""The result of `unimodal`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ordinate._formatting import format_count
from ordinate.data.naming import get_nouns
from ordinate.engines.marginal import deviance
from ordinate.engines.marginal.regression_prior import RegressionPrior
from ordinate.engines.marginal.settings import MAX_DENSE_CELLS
from ordinate.methods.unimodal.cells import CellMethods
from ordinate.methods.unimodal.effects import EffectMethods
from ordinate.methods.unimodal.intervals import IntervalMethods
from ordinate.methods.unimodal.projection import ProjectionMethods


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UnimodalFit(CellMethods, EffectMethods, IntervalMethods, ProjectionMethods):
    """The result of `unimodal`. `row_scores` are positions, and `column_scores` are optima, both in
    SDs of the gradient. Positions are posterior means, so their SD is a little less than 1."""

    @property
    def log_likelihood(self) -> float:
        """With random positions they are integrated out; with fixed ones it is at the estimates."""
        return float(self.estimate.log_likelihood - self._log_jacobian)

    @property
    def evidence(self) -> float:
        """The log-likelihood with the curves integrated out too. Compare fits of a table by it."""
        return float(self.estimate.evidence - self._log_jacobian)

    @property
    def n_parameters(self) -> int:
        """The number of free parameters, without allowance for shrinkage."""
        (n, m), d, has_effects = self.table.shape, self.n_axes, self._parameters.has_row_effects
        count = m * (1 + d + self.distribution.nuisance_count) + self.distribution.shared_count
        count += d if self.has_equal_tolerances else m * d
        count += m * self.data.covariate_count
        if isinstance(prior := self.estimate.latent_prior, RegressionPrior):
            count += d * (prior.design.shape[1] - 1 + (prior.groups is not None))
        if self.estimate.is_fixed:
            return count + d * (n - 2) + has_effects * (n - 1 - 2 * d)
        return count + has_effects

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The sample size is the number of rows; with fixed positions, the number of cells."""
        size = self._cell_count if self.estimate.is_fixed else len(self.table.rows)
        return float(np.log(size) * self.n_parameters - 2 * self.log_likelihood)

    @cached_property
    def deviance(self) -> float:
        """The deviance of `fitted()`, at the fitted dispersions."""
        z = self.estimate.rows.modal_z
        return float(deviance.compute_column_deviances(self.data, self._parameters, z).sum())

    @cached_property
    def deviance_explained(self) -> float:
        """The proportion that the gradients remove, of the deviance with covariates alone."""
        null = deviance.compute_null_deviance(self.data, self._parameters, self.estimate.rows.z)
        return max(1 - self.deviance / null, 0.0) if null > 1e-9 else 0.0

    def summary(self) -> str:
        """Return the model and its measures of fit, in a few lines."""
        (n, m), nouns = self.table.shape, get_nouns(self.table)
        abundance = "relative abundance" if self.arguments.uses_totals else "abundance"
        abundance += " at equal offset" * (self.arguments.offset is not None)
        measures = f"Log-likelihood {self.log_likelihood:,.1f}, AIC {self.aic:,.1f}"
        measures += f", BIC {self.bic:,.1f}"
        if n * m <= MAX_DENSE_CELLS / 10:
            measures += f"; deviance explained {self.deviance_explained:.1%}"
        if self.design.covariates is not None:
            measures += (
                f"\nCovariates: {self.design.covariates.formula}; the gradients are what remains"
            )
        if (groups := self.design.groups) is not None:
            measures += f"\nGroups: {len(groups.levels):,} levels of {groups.name}"
        return (
            f"Unimodal model of {nouns.format_rows(n)} and {nouns.format_columns(m)}, with "
            f"{format_count(self.n_axes, 'gradient')}{'' if self.converged else ': NOT CONVERGED'}"
            f"\n{self.family.replace('_', ' ')} family, {self.positions} positions, "
            f"{'equal' if self.has_equal_tolerances else 'varying'} tolerances, "
            f"{'' if self._parameters.has_row_effects else 'no '}row effects; "
            f"optima are those of {abundance}\n{measures}"
        )

    @property
    def _log_jacobian(self) -> float:
        """The log density in the engine's units, less that in the table's."""
        if self.distribution.has_density:
            return float(self.data.nonzero_count * np.log(self.unit))
        return float(self._cell_count * np.log(self._link_unit))

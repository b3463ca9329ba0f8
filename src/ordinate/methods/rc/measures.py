"""The measures of fit that all models of cross-classifications share."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, gammaln

from ordinate._formatting import format_count
from ordinate._typing import Array
from ordinate.engines.joint.search import SearchResult
from ordinate.engines.statistics.cell_sampling import CellSampling, ClusterSampling


class FitMeasures(ABC):
    """A mixin for results. All measures are of counts that are scaled to the sample size."""

    deviance: float
    estimate: SearchResult[Any]

    @property
    @abstractmethod
    def n_parameters(self) -> int: ...

    @property
    @abstractmethod
    def df_residual(self) -> int: ...

    @property
    @abstractmethod
    def null_deviance(self) -> float: ...

    @property
    @abstractmethod
    def sample_size(self) -> float | None:
        """The effective number of individuals, or None if the cells cannot be counts."""

    @abstractmethod
    def build_sampling(self) -> CellSampling:
        """Return the sampling of the cells, for the engine."""

    @abstractmethod
    def _get_counts_and_fitted(self) -> tuple[Array, Array]: ...

    @abstractmethod
    def _linearize(self) -> tuple[sparse.csr_array, Array]:
        """Return the Jacobian of the log fitted values, and those values; 0 where not fitted."""

    @property
    def penalty(self) -> float:
        """The penalty that was used; 0 is plain maximum likelihood."""
        return self.estimate.penalty

    @property
    def converged(self) -> bool:
        """Whether the fit ended at a finite maximum."""
        return self.estimate.run.status == "converged"

    @property
    def starts(self) -> int:
        """The number of starts that were run."""
        return len(self.estimate.start_objectives)

    @property
    def starts_at_best(self) -> int:
        """How many starts reached the best fit. If only one did, more might find a better."""
        return self.estimate.starts_at_best

    @cached_property
    def p_value(self) -> float:
        """The test of the deviance against the saturated model, corrected for a survey's design.

        NaN if the fit is penalized, saturated or not converged, or has no `sample_size`.
        """
        if self.df_residual < 1 or self.penalty or not self.converged or not self.sample_size:
            return np.nan
        if isinstance(sampling := self.build_sampling(), ClusterSampling):
            return sampling.compute_p_value(self.deviance, self.df_residual, *self._linearize())
        return float(chdtrc(self.df_residual, self.deviance))

    @cached_property
    def log_likelihood(self) -> float:
        """The Poisson log-likelihood, with its constants."""
        counts = self._get_counts_and_fitted()[0]
        counts = counts[counts > 0]
        saturated = (counts * np.log(counts) - counts - gammaln(counts + 1)).sum()
        return float(saturated - self.deviance / 2)

    @cached_property
    def pearson(self) -> float:
        """Pearson's chi-square."""
        return float((compute_pearson_residuals(*self._get_counts_and_fitted()) ** 2).sum())

    @cached_property
    def dissimilarity(self) -> float:
        """The proportion of the counts that the model puts in the wrong cell."""
        counts, fitted = self._get_counts_and_fitted()
        return float(abs(counts - fitted).sum() / (2 * counts.sum()))

    @property
    def aic(self) -> float:
        """Akaike's information criterion; NaN without a `sample_size`."""
        return 2 * self.n_parameters - 2 * self.log_likelihood if self.sample_size else np.nan

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, with N = `sample_size`; NaN without one."""
        return float(
            np.log(self.sample_size or np.nan) * self.n_parameters - 2 * self.log_likelihood
        )

    @property
    def deviance_bic(self) -> float:
        """Deviance - df * log(N), as in Raftery (1986). Below 0 it beats the saturated model."""
        return float(self.deviance - self.df_residual * np.log(self.sample_size or np.nan))

    @property
    def deviance_explained(self) -> float:
        """The proportion of `null_deviance` that the model removes."""
        explained = 1 - self.deviance / self.null_deviance if self.null_deviance else 0.0
        return explained if abs(explained) > 1e-9 else 0.0

    def _describe_search(self) -> str:
        state = "Converged" if self.converged else "Not converged"
        starts = f"{self.starts_at_best} of {format_count(self.starts, 'start')}"
        return f"{state}; {starts} reached the best fit"


def compute_pearson_residuals(counts: Array, fitted: Array) -> Array:
    return np.asarray((counts - fitted) / np.sqrt(np.maximum(fitted, 1e-300)))

"""The result of `unimodal` with predictors: a concurrent ordination."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd
from scipy import special

from ordinate._typing import Array
from ordinate._validation import check_probability
from ordinate.engines.marginal.covariance import compute_predictor_variances
from ordinate.engines.marginal.regression_prior import RegressionPrior
from ordinate.methods.unimodal.design import EncodedTerms
from ordinate.methods.unimodal.result import UnimodalFit
from ordinate.results.axes import make_axis_frame, make_axis_names, make_axis_series


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConcurrentFit(UnimodalFit):
    """A `UnimodalFit` whose positions are a regression on predictors, plus a residual."""

    @property
    def predictor_r2(self) -> pd.Series:
        """The proportion of each gradient's variance that the predictors explain."""
        return make_axis_series(np.minimum(self._lc_scores.var(axis=0), 1), "predictor_r2")

    @property
    def predictor_sds(self) -> pd.Series:
        """The SD of each predictor, which makes `predictor_coefficients` comparable."""
        return pd.Series(self._predictors.sds, self._predictors.labels, name="sd", copy=True)

    def predictor_intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Compute intervals and tests for `predictor_coefficients`, with the axes taken as given.

        Parameters
        ----------
        level : default 0.95
            The coverage. A value outside (0, 1) raises `TableError`.

        Returns
        -------
        DataFrame
            One row for each axis and coefficient, with `estimate`, `lower`, `upper` and `p_value`.
            They respect `groups`, and are NaN for a term that is confounded with them.
        """
        check_probability("level", level)
        terms, estimates = self._predictors, self.predictor_coefficients.to_numpy()
        variances, df = compute_predictor_variances(self.data, self.estimate)
        errors = np.sqrt(variances) / terms.sds[:, None]
        errors[terms.terms.isin(self.design.find_confounded_terms(terms))] = np.nan
        margins = special.stdtrit(df[:, None], 0.5 + level / 2) * errors
        values = {"estimate": estimates, "lower": estimates - margins, "upper": estimates + margins}
        values["p_value"] = 2 * special.stdtr(df[:, None], -abs(estimates) / errors)
        labels = [list(make_axis_names(self.n_axes)), list(terms.labels)]
        index = pd.MultiIndex.from_product(labels, names=["axis", "coefficient"])
        return pd.DataFrame({name: part.T.ravel() for name, part in values.items()}, index)

    def lc_scores(self, scaling: str | None = None) -> pd.DataFrame:
        """Return the positions that the predictors alone give, of shape (n_rows, n_axes)."""
        self._resolve_scaling(scaling)
        return make_axis_frame(self._lc_scores, self.table.rows)

    def arrows(self, scaling: str | None = None) -> pd.DataFrame:
        """Return each predictor's correlation with the gradients (n_coefficients, n_axes)."""
        values = self._predictors.values
        covariances = values.T @ self.lc_scores(scaling).to_numpy() / len(values)
        return make_axis_frame(covariances, self._predictors.labels)

    def centroids(self, scaling: str | None = None) -> pd.DataFrame:
        """Return the mean `lc_scores` of each factor level, of shape (n_levels, n_axes)."""
        levels = self._predictors.encoder.encode_levels(cast("pd.DataFrame", self.design.metadata))
        members = np.reshape([rows for _, rows in levels], (-1, len(self.table.rows)))
        means = members @ self.lc_scores(scaling).to_numpy() / members.sum(axis=1, keepdims=True)
        return make_axis_frame(means, pd.Index([label for label, _ in levels]))

    def summary(self) -> str:
        """Return the model, its measures of fit, and what the predictors explain."""
        shares = ", ".join(f"{r2:.0%} of {axis}" for axis, r2 in self.predictor_r2.items())
        return f"{super().summary()}\nPredictors: {self._predictors.formula}; they explain {shares}"

    @property
    def _predictors(self) -> EncodedTerms:
        return cast("EncodedTerms", self.design.predictors)

    @cached_property
    def _lc_scores(self) -> Array:
        prior = cast("RegressionPrior", self.estimate.latent_prior)
        return np.asarray(prior.design @ prior.model.coefficients)

"""What CCA, RDA and dbRDA share: all that follows from the predictors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.engines.linalg.spaces import compute_inverse_root
from ordinate.engines.statistics.inertia_forms import InertiaForm
from ordinate.methods.constrained.anova import (
    AnovaGrouping,
    compute_adjusted_r2,
    compute_anova_table,
)
from ordinate.methods.constrained.design import ConstrainedDesign
from ordinate.methods.permutation_options import PermutationOptions, Permutations, RowVariable
from ordinate.notes import emit_warning
from ordinate.results.axes import make_axis_frame, make_axis_series
from ordinate.results.calls import record_call


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConstrainedModel(ABC):
    """The part of an ordination whose axes are linear in the predictors.

    `row_scores` are the WA scores, computed from a row's counts or distances. `lc_scores` are
    computed from its predictors. Each `scaling` argument is one of `scalings`, by default the
    first. `metadata` is in the order of the fitted rows.
    """

    formula: str
    metadata: pd.DataFrame
    design: ConstrainedDesign
    conditional_inertia: float
    constrained_inertia: float

    @property
    @abstractmethod
    def total_inertia(self) -> float:
        """The inertia of the response."""

    @property
    def inertia(self) -> pd.Series:
        """The total inertia, and its conditional, constrained and unconstrained parts."""
        total, constrained = self.total_inertia, self.constrained_inertia
        residual = max(total - self.conditional_inertia - constrained, 0) if self.df_residual else 0
        parts = ["total", "conditional", "constrained", "unconstrained"]
        values = [total, self.conditional_inertia, constrained, residual]
        return pd.Series(values, parts, name="inertia")

    @property
    def df_residual(self) -> int:
        """The residual degrees of freedom."""
        return self.design.df_residual

    @property
    def r2(self) -> float:
        """The constrained proportion of the total inertia."""
        return self.constrained_inertia / (self.total_inertia or 1)

    @cached_property
    def adjusted_r2(self) -> float:
        """`r2` adjusted for its mean under the null hypothesis (Peres-Neto et al. 2006).

        With conditions, it is the adjusted R2 of all predictors minus that of the conditions.
        """
        return compute_adjusted_r2(self._make_form(), self.design, self._canonical_order)

    @property
    def aliased(self) -> tuple[str, ...]:
        """The predictors that were dropped because earlier ones determine them."""
        return self.design.aliased

    @property
    def vif(self) -> pd.Series:
        """Variance inflation factors; above about 10, a predictor is nearly redundant."""
        regression = self.design.regression
        labels = self.design.matrix.labels[regression.kept]
        return pd.Series(regression.compute_vif(), labels, name="vif")

    @property
    def species_environment_correlation(self) -> pd.Series:
        """The weighted correlation of the WA and LC scores on each axis."""
        lengths = np.sqrt(self.design.masses @ self._standard_wa_scores**2)
        return make_axis_series(1 / lengths, "correlation")

    def lc_scores(self, scaling: str | None = None) -> pd.DataFrame:
        """Return the rows as linear combinations of predictors, of shape (n_rows, n_axes)."""
        return self._scale_rows(self._standard_lc_scores, scaling, self.metadata.index)

    def arrows(self, scaling: str | None = None) -> pd.DataFrame:
        """Return the biplot arrows, of shape (n_predictors, n_axes).

        In "species" scaling they are the predictors' correlations with the LC scores.
        """
        regression, design = self.design.regression, self.design
        is_constraint = ~design.matrix.is_condition[regression.kept]
        cosines = regression.r_factor / np.linalg.norm(regression.r_factor, axis=0)
        labels = design.matrix.labels[regression.kept][is_constraint]
        correlations = cosines[is_constraint][:, is_constraint].T @ self._axis_coefficients
        return make_axis_frame(correlations * self._get_arrow_factors(scaling), labels)

    def centroids(self, scaling: str | None = None) -> pd.DataFrame:
        """Return the weighted mean LC scores of each factor level, of shape (n_levels, n_axes)."""
        levels = self.design.matrix.encoder.encode_levels(self.metadata)
        weights = np.reshape([rows for _, rows in levels], (-1, len(self.metadata)))
        weights = weights * self.design.masses
        means = weights @ self._standard_lc_scores / weights.sum(axis=1, keepdims=True)
        labels = pd.Index([label for label, _ in levels])
        return self._scale_rows(means, scaling, labels)

    @record_call
    def anova(
        self,
        by: AnovaGrouping | None = None,
        permutations: Permutations = 999,
        blocks: RowVariable = None,
        seed: int = 0,
        *,
        groups: RowVariable = None,
        series: RowVariable = None,
    ) -> pd.DataFrame:
        """Test the predictors by permuting their residuals.

        Parameters
        ----------
        by : {"term", "margin", "axis"}, optional
            Test each term after those before it, each term after all others, or each axis. By
            default, test the whole model.
        permutations : int, array or DataFrame, default 999
            The number of random permutations; if no more exist, all are used. With 0, p-values
            are NaN. Or your own, of shape (n_permutations, n_rows): indices from 0, or a
            DataFrame of row ids with a column for each row id.
        blocks : str, Series or sequence, optional
            Strata within which rows are permuted: a metadata column, or a value for each row.
        seed : int, default 0
            Seeds the permutations.
        groups : str, Series or sequence, optional
            The independent units, such as plots or subjects, which are permuted whole. Their
            sizes may differ.
        series : str, Series or sequence, optional
            Each row's position in time or along a transect. Rows, or `groups`, are shifted
            cyclically in this order, separately in each of `blocks`.

        Returns
        -------
        DataFrame
            `df`, `inertia`, `F` and `p_value` of each test, and a last row for the residual.
            `attrs["notes"]` says if the permutations were enumerated.

        Raises
        ------
        TableError
            If an argument is invalid, the permutations cannot test a term, or the model has no
            residual degrees of freedom.
        """
        check_choice("by", by, (None, "term", "margin", "axis"))
        if by == "axis":
            hypotheses = self.design.make_axis_hypotheses(self._axis_coefficients)
        else:
            hypotheses = self.design.make_hypotheses(by)
        options = PermutationOptions(permutations, blocks, groups, series, seed)
        scheme = options.make_scheme(self.metadata, self._canonical_order)
        form = self._make_form()
        return compute_anova_table(form, self.design, self.metadata, hypotheses, options, scheme)

    def predict(self, metadata: pd.DataFrame, scaling: str | None = None) -> pd.DataFrame:
        """Compute the LC scores of rows from their predictors.

        Parameters
        ----------
        metadata : DataFrame
            The variables of the formula, for each new row.
        scaling : str, optional
            One of `scalings`; by default the first.

        Returns
        -------
        DataFrame of shape (n_new_rows, n_axes)

        Raises
        ------
        TableError
            If a variable is missing, or a factor has a level that the fitted rows lack.
        """
        predictors = self.design.matrix.encoder.encode(metadata).values
        coordinates = self.design.regression.compute_coordinates(predictors)
        standard = coordinates[:, self.design.condition_count :] @ self._axis_coefficients
        return self._scale_rows(standard, scaling, metadata.index)

    @property
    @abstractmethod
    def _standard_wa_scores(self) -> Array:
        """The WA scores, scaled so that the LC scores have a weighted sum of squares of 1."""

    @property
    @abstractmethod
    def _canonical_order(self) -> Array:
        """The row indices in an order that is invariant to the input order."""

    @abstractmethod
    def _make_form(self) -> InertiaForm:
        """Return the response."""

    @abstractmethod
    def _scale_rows(self, standard: Array, scaling: str | None, labels: pd.Index) -> pd.DataFrame:
        """Convert standard coordinates of rows to `scaling`."""

    @abstractmethod
    def _get_arrow_factors(self, scaling: str | None) -> Array:
        """Return the factor of each axis that converts correlations to arrows."""

    @cached_property
    def _axis_coefficients(self) -> Array:
        """The axes in terms of the predictors' basis; LC scores are WA scores projected on it."""
        root = np.sqrt(self.design.masses)[:, None]
        return np.asarray(self.design.basis.T @ (root * self._standard_wa_scores))

    @cached_property
    def _standard_lc_scores(self) -> Array:
        weighted = self.design.basis @ self._axis_coefficients
        return np.asarray(compute_inverse_root(self.design.masses) * weighted)

    def _add_constraints(self, skbio_results: Any, scaling: str | None) -> Any:
        skbio_results.biplot_scores = self.arrows(scaling)
        skbio_results.sample_constraints = self.lc_scores(scaling).rename(index=str)
        return skbio_results

    def _format_model(self) -> list[str]:
        parts = self.inertia.iloc[1 if self.design.condition_count else 2 :]
        total = self.total_inertia
        texts = [f"{name} {part:.4g} ({part / (total or 1):.1%})" for name, part in parts.items()]
        return [
            f"Formula: {self.formula}",
            f"Total inertia {total:.6g}: {', '.join(texts)}",
            f"R2 {self.r2:.4f}, adjusted R2 {self.adjusted_r2:.4f}",
        ]


def describe_design(design: ConstrainedDesign) -> list[str]:
    """Return notes on aliased predictors, and warn of a saturated model."""
    notes = []
    if design.aliased:
        notes.append(
            "Dropped as aliased, being constant or determined by the predictors before them: "
            f"{format_list(design.aliased, 12)}."
        )
    if not design.df_residual:
        rows = format_count(len(design.masses), "row")
        text = f"So many predictors fit any {rows} exactly, and constrain nothing. Use fewer."
        notes.append(emit_warning(text))
    return notes

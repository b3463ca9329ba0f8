"""The result of CCA and RDA."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate._validation import check_integer
from ordinate.data import TableLike, join_metadata
from ordinate.engines.linalg.spaces import Axes
from ordinate.engines.statistics.inertia_forms import InertiaForm, TableForm
from ordinate.exceptions import TableError
from ordinate.formula import format_term
from ordinate.methods.classical.eigen import SvdFit, orient_axes
from ordinate.methods.classical.scalings import compute_arrow_factors, compute_scaling_factors
from ordinate.methods.constrained.model import ConstrainedModel
from ordinate.results.axes import Scores, make_axis_frame, make_axis_series


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConstrainedFit(SvdFit, ConstrainedModel):
    """The axes of a table that are linear in the predictors, and those of its residuals."""

    def residual_eigenvalues(self, n_axes: int = 4) -> pd.Series:
        """Return the first `n_axes` eigenvalues of the residuals from the predictors."""
        return make_axis_series(self._compute_residual_axes(n_axes).singular ** 2, "eigenvalue")

    def residual_scores(self, scaling: str | None = None, n_axes: int = 2) -> Scores:
        """Return row and column scores on the first `n_axes` axes of the residuals."""
        axes, scaling = self._compute_residual_axes(n_axes), self._resolve_scaling(scaling)
        row_factors, column_factors = compute_scaling_factors(scaling, axes.singular, self.space)
        rows = make_axis_frame(axes.rows * row_factors, self.table.rows)
        columns = make_axis_frame(axes.columns * column_factors, self.table.columns)
        return Scores(rows, columns, scaling)

    def transform(
        self, new_rows: TableLike, scaling: str | None = None, metadata: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Compute the WA scores of new rows.

        Parameters
        ----------
        new_rows : table-like of shape (n_new_rows, n_columns)
            Columns are matched by label.
        scaling : str, optional
            One of `scalings`; by default the first.
        metadata : DataFrame, optional
            The new rows' values of the variables in `Condition()`, if the formula has any.

        Returns
        -------
        DataFrame of shape (n_new_rows, n_axes)

        Raises
        ------
        TableError
            If a fitted column or a condition is missing, or `scaling` is unknown.
        """
        table, points = self._embed_rows(new_rows)
        standard = self._project_rows(points)
        if self.design.condition_count:
            encoder = self.design.matrix.encoder
            if metadata is None:
                names = format_list([format_term(term) for term in encoder.formula.conditions])
                raise TableError(f"This fit is conditioned on {names}. Pass them as metadata=.")
            frame = join_metadata(table, metadata)[0]
            conditions = encoder.encode(frame, conditions_only=True).values
            coordinates = self.design.regression.compute_coordinates(conditions)
            standard = standard - coordinates @ self._condition_slopes
        return self._scale_rows(standard, scaling, table.rows)

    def to_skbio(self, scaling: str | None = None) -> Any:
        """Return scikit-bio's `OrdinationResults`, with the arrows and the LC scores."""
        return self._add_constraints(super().to_skbio(scaling), scaling)

    @property
    def _standard_wa_scores(self) -> Array:
        return self.axes.rows

    @cached_property
    def _condition_slopes(self) -> Array:
        return np.asarray(self.design.conditions.T @ self._project_rows(self.space.q))

    @cached_property
    def _canonical_order(self) -> Array:
        return self.table.compute_canonical_order()[0]

    def _make_form(self) -> InertiaForm:
        return TableForm(self.space)

    def _get_arrow_factors(self, scaling: str | None) -> Array:
        return compute_arrow_factors(self._resolve_scaling(scaling), self.axes.singular, self.space)

    def _format_details(self) -> list[str]:
        return self._format_model()

    def _compute_residual_axes(self, n_axes: int) -> Axes:
        check_integer("n_axes", n_axes)
        q, basis = self.space.q, self.design.regression.basis
        residual = replace(self.space, q=q.subtract_low_rank(basis, q.rmatmat(basis)))
        return orient_axes(residual.axes(n_axes), self.table.columns, n_axes)[0]

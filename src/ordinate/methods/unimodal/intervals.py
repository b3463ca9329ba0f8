"""Standard errors and intervals of positions and curves."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordinate._typing import Array
from ordinate._validation import check_probability
from ordinate.engines.marginal import covariance
from ordinate.engines.marginal.settings import MAX_DENSE_CELLS
from ordinate.methods.unimodal import responses
from ordinate.methods.unimodal.base import UnimodalBase
from ordinate.results.axes import make_axis_frame, make_axis_names


class StandardErrors(NamedTuple):
    """Standard errors, labelled like the attributes of `UnimodalFit` with the same names."""

    optima: pd.DataFrame
    tolerances: pd.DataFrame
    maxima: pd.Series


class IntervalMethods(UnimodalBase):
    """The methods of `UnimodalFit` for the uncertainty of positions and curves."""

    def standard_errors(self) -> StandardErrors:
        """Return those of the optima, tolerances and maxima, at a fixed location and scale."""
        total = self._covariances.per_column + self._covariances.shared
        optima, tolerances, maxima = responses.compute_standard_errors(
            self._parameters, total, self._responses, self.distribution, self.unit
        )
        frames = (make_axis_frame(errors, self.table.columns) for errors in (optima, tolerances))
        return StandardErrors(
            next(frames), next(frames), self._make_column_series(maxima, "maximum")
        )

    def row_intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Compute intervals for the positions, which allow for the errors in the curves.

        Parameters
        ----------
        level : default 0.95
            The coverage. A value outside (0, 1) raises `TableError`.

        Returns
        -------
        DataFrame
            Of shape (n_rows, 2 n_axes), with the columns `axis1_lower`, `axis1_upper`, ...
        """
        return _make_intervals(self._x, self._position_variances**0.5, self.table.rows, level)

    def column_intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Compute intervals for the optima (n_columns, 2 n_axes), as `row_intervals` does."""
        errors = self.standard_errors().optima.to_numpy()
        return _make_intervals(self._responses.optima, errors, self.table.columns, level)

    @cached_property
    def _covariances(self) -> covariance.CoefficientCovariances:
        return covariance.compute_covariances(self.data, self.estimate)

    @cached_property
    def _position_variances(self) -> Array:
        if self._cell_count > MAX_DENSE_CELLS:  # the curves' errors are then negligible
            return self.estimate.rows.covariance.diagonal(0, 1, 2)[:, : self.n_axes]
        per_column = self._covariances.per_column
        return covariance.compute_position_variances(self.data, self.estimate, per_column)


def _make_intervals(centres: Array, errors: Array, labels: pd.Index, level: float) -> pd.DataFrame:
    check_probability("level", level)
    margin, axes = special.ndtri(0.5 + level / 2) * errors, make_axis_names(centres.shape[1])
    bounds = np.stack([centres - margin, centres + margin], axis=2).reshape(len(labels), -1)
    return pd.DataFrame(bounds, labels, [f"{a}_{end}" for a in axes for end in ("lower", "upper")])

"""The estimates of a unimodal fit. `result` adds the methods to them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.engines.marginal.estimate import MarginalEstimate
from ordinate.engines.marginal.model import ModelData
from ordinate.engines.marginal.parameters import ResponseParameters
from ordinate.families import Family
from ordinate.methods.unimodal import inputs, responses
from ordinate.methods.unimodal.design import StudyDesign
from ordinate.results.axes import make_axis_frame
from ordinate.results.ordination import TableOrdination


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UnimodalBase(TableOrdination):
    """The fields of `UnimodalFit`, and its estimates in the table's units."""

    method = "unimodal"
    scalings = ("standard",)

    data: ModelData
    scale: inputs.CellScale
    arguments: inputs.CellArguments
    estimate: MarginalEstimate
    design: StudyDesign = field(default_factory=StudyDesign)
    # `earlier`, `later`, and the `probability` of that order from the cells alone
    contradicted_constraints: pd.DataFrame | None = None

    @property
    def n_axes(self) -> int:
        """The number of gradients."""
        return self._parameters.axis_count

    @property
    def family(self) -> str:
        """The name of the response distribution."""
        return self.distribution.name

    @property
    def distribution(self) -> Family:
        """The object behind `family`, with its link, display name and capabilities."""
        return self.data.family

    @property
    def has_equal_tolerances(self) -> bool:
        """Whether all columns share one tolerance on each gradient."""
        return self.estimate.column_prior.has_equal_tolerances

    @property
    def unit(self) -> float:
        """The cell value that the model treats as 1."""
        return self.scale.unit

    @property
    def cell_offsets(self) -> Array:
        """Row effect, offset and covariates on the link scale: read-only, (n_rows, n_columns)."""
        effects = 0.0 if self.row_effects is None else self.row_effects.to_numpy()[:, None]
        offset = 0.0 if self._offset is None else self._offset * self._link_unit
        return np.broadcast_to(effects + offset, self.table.shape)

    @property
    def cell_trials(self) -> Array:
        """The trials of each cell, 0 if it is masked: read-only, (n_rows, n_columns)."""
        return np.broadcast_to(
            1.0 if self.data.trials is None else self.data.trials, self.data.shape
        )

    @property
    def positions(self) -> Literal["random", "fixed"]:
        """Whether positions were integrated out, or estimated as parameters."""
        return "fixed" if self.estimate.is_fixed else "random"

    @property
    def converged(self) -> bool:
        """Whether the last run of EM converged within `max_iterations`."""
        return self.estimate.converged

    @property
    def history(self) -> tuple[float, ...]:
        """The penalized log-likelihood at each iteration of the last run of EM. It increases."""
        return self.estimate.history

    @property
    def optima(self) -> pd.DataFrame:
        """Where each column peaks (n_columns, n_axes), within 2 SDs of the rows. See `peaked`."""
        return self.column_scores

    @property
    def tolerances(self) -> pd.DataFrame:
        """The width of each response (n_columns, n_axes), in SDs of the gradient."""
        return make_axis_frame(self._responses.tolerances, self.table.columns)

    @property
    def maxima(self) -> pd.Series:
        """The expected value at each optimum, for one trial, mean covariates and no row effect."""
        return self._make_column_series(self._responses.maxima, "maximum")

    @property
    def peaked(self) -> pd.Series:
        """False for a column whose response is monotone or flat over the sampled range."""
        return self.peaked_by_axis.all(axis=1).rename("peaked")

    @property
    def peaked_by_axis(self) -> pd.DataFrame:
        """`peaked` for each gradient, of shape (n_columns, n_axes)."""
        is_peaked = responses.has_peak(self._parameters, self._x, self.distribution)
        return make_axis_frame(is_peaked, self.table.columns)

    @property
    def ambiguous_rows(self) -> pd.Index:
        """Rows that fit either end of a gradient. Their positions lie in between."""
        return self.table.rows[(self.estimate.rows.z != self.estimate.rows.modal_z).any(axis=1)]

    @property
    def dispersion(self) -> pd.Series | None:
        """The negative binomial's size, Gaussian variance or Tweedie dispersion; otherwise None."""
        values = self.distribution.compute_dispersion(self._parameters.nuisance, self.unit)
        return None if values is None else self._make_column_series(values, "dispersion")

    @property
    def family_parameters(self) -> pd.DataFrame:
        """Each column's ordinal cut-points, Tweedie `power`, or `zero_inflation` probability."""
        parameters = self.distribution.compute_parameters(self._parameters.nuisance)
        return pd.DataFrame(parameters, self.table.columns)

    @property
    def row_effects(self) -> pd.Series | None:
        """On the link scale, or None. They have no linear or quadratic trend along a gradient."""
        if (sd := self._parameters.row_effect_sd) is None:
            return None
        effects = sd * self._link_unit * self.estimate.rows.z[:, -1]
        return pd.Series(effects, self.table.rows, name="row_effect")

    def _compute_scores(self, scaling: str) -> tuple[Array, Array]:
        return self._x, self._responses.optima

    def _flip_axes(self, signs: Array) -> Self:
        return replace(self, estimate=self.estimate.reorient_axes(np.arange(self.n_axes), signs))

    @property
    def _parameters(self) -> ResponseParameters:
        return self.estimate.parameters

    @property
    def _offset(self) -> Array | None:
        return self._parameters.compute_offset(self.data.offset, self.data.covariates)

    @property
    def _x(self) -> Array:
        return self.estimate.rows.z[:, : self.n_axes]

    @cached_property
    def _responses(self) -> responses.ResponseSummary:
        return responses.summarize_responses(
            self._parameters, self._x, self.distribution, self.unit
        )

    @property
    def _cell_count(self) -> int:
        n, m = self.table.shape
        return n * m if self.data.trials is None else round(n * m * (self.data.trials > 0).mean())

    @property
    def _link_unit(self) -> float:
        return self.distribution.link.convert_unit(self.unit)

    def _make_column_series(self, values: Array, name: str) -> pd.Series:
        return pd.Series(values, self.table.columns, name=name, copy=True)

"""The result of `rc`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._formatting import format_count
from ordinate._typing import Array
from ordinate.data import TableLike
from ordinate.data.sample_size import get_effective_sample_size, get_individual_weight
from ordinate.engines.joint.model import JointModel, JointParameters
from ordinate.engines.joint.newton_step import make_symmetric_basis
from ordinate.engines.joint.profile import LinkProfile
from ordinate.engines.joint.scores import AssociationAxes
from ordinate.engines.joint.search import JointEstimate, fit_independence
from ordinate.engines.joint.uncertainty import compute_jacobian
from ordinate.engines.statistics.cell_sampling import CellSampling
from ordinate.methods.rc.layout import RCLayout
from ordinate.methods.rc.measures import FitMeasures, compute_pearson_residuals
from ordinate.methods.rc.new_rows import project_rows
from ordinate.methods.rc.sampling import RCErrorMethod, TableCells, build_sampling
from ordinate.methods.rc.standard_errors import RCStandardErrors, compute_errors
from ordinate.results.axes import make_axis_series
from ordinate.results.ordination import TableOrdination
from ordinate.results.scalings import SCALING_POWERS

type RCScaling = Literal["standard", "row_principal", "column_principal", "symmetric"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RCFit(TableOrdination, FitMeasures):
    """The result of `rc`. By default the scores have weighted mean 0 and sum of squares 1.

    Attributes
    ----------
    link : float
        The power of the link: 0 is log, and 1 is linear.
    deviance : float
        The Poisson deviance, without the penalty.
    """

    method = "rc"
    scalings = get_args(RCScaling.__value__)

    link: float  # the power; 0 is the log link
    deviance: float
    seed: int

    # The engine's results, in the order of `layout`.
    layout: RCLayout
    axes: AssociationAxes
    params: JointParameters
    estimate: JointEstimate
    profile: LinkProfile | None

    @property
    def association(self) -> pd.Series:
        """Phi, the strength of each axis."""
        return make_axis_series(self.axes.phi, "phi")

    @property
    def history(self) -> tuple[float, ...]:
        """Deviance plus penalty after each step from the best start."""
        return self.estimate.run.history

    @property
    def runaway_cells(self) -> list[tuple[object, object]]:
        """The (row, column) of the empty cells in which the unpenalized estimate diverges."""
        rows, columns = self.estimate.diverged_cells.T
        return list(zip(self.layout.rows[rows], self.layout.columns[columns], strict=True))

    @property
    def n_parameters(self) -> int:
        """A power chosen by `link="auto"` counts as one."""
        return self.layout.count_parameters(self.params.n_axes) + bool(self.profile and self.link)

    @property
    def df_residual(self) -> int:
        """Unmasked cells less parameters, with no correction for zeros or a penalty."""
        return self.layout.n_cells - self.n_parameters

    @cached_property
    def null_deviance(self) -> float:
        """The deviance of the model with no axes."""
        return fit_independence(JointModel(self.layout.load_data())).objective

    @cached_property
    def sample_size(self) -> float | None:
        """The effective number of individuals, or None if the cells cannot be counts."""
        is_known = get_effective_sample_size(self.table) is not None
        return float(self.layout.load_counts().sum()) if is_known else None

    @property
    def link_interval(self) -> tuple[float, float] | None:
        """The 95% interval of the power, within [-2, 2]; None unless `link="auto"`."""
        return None if self.profile is None else self.profile.interval

    @property
    def link_profile(self) -> pd.DataFrame | None:
        """The deviance at each power that could be fitted; None unless `link="auto"`."""
        if self.profile is None:
            return None
        return pd.DataFrame({"power": self.profile.powers, "deviance": self.profile.deviances})

    @property
    def row_weights(self) -> Array:
        weights = self.layout.margins.row_weights
        return self.layout.restore_row_order(weights / weights.sum())

    def fitted(self) -> pd.DataFrame:
        """The expected counts. They are 0 in masked cells, and exact on a fitted diagonal."""
        fitted = self._get_counts_and_fitted()[1] * get_individual_weight(self.table)
        return pd.DataFrame(fitted, self.table.rows, self.table.columns)

    def fitted_against_observed(self) -> pd.DataFrame:
        """A row for each cell that is not masked, with its Pearson residual."""
        rows, columns = np.nonzero(~self.layout.restore_cell_order(self.layout.masked))
        observed, fitted = (cells[rows, columns] for cells in self._get_counts_and_fitted())
        weight = get_individual_weight(self.table)
        return pd.DataFrame(
            {
                "row": self.table.rows[rows],
                "column": self.table.columns[columns],
                "observed": observed * weight,
                "fitted": fitted * weight,
                "residual": compute_pearson_residuals(observed, fitted),
            }
        )

    def transform(self, new_rows: TableLike, scaling: RCScaling | None = None) -> pd.DataFrame:
        """Project new rows, with the columns fixed at their fitted values and the same penalty.

        Parameters
        ----------
        new_rows : TableLike of shape (n_new_rows, n_columns)
            Columns are matched by label.
        scaling : {"standard", "row_principal", "column_principal", "symmetric"}, optional
            "standard" by default.

        Returns
        -------
        DataFrame of shape (n_new_rows, n_axes)

        Raises
        ------
        TableError
            If a row has no count in a fitted cell, or `scaling` is unknown.
        """
        scale = self.axes.phi ** SCALING_POWERS[self._resolve_scaling(scaling)][0]
        return project_rows(self, new_rows) * scale

    def standard_errors(
        self,
        method: RCErrorMethod = "asymptotic",
        *,
        rotate: bool = True,
        replicates: int = 200,
        seed: int = 0,
    ) -> RCStandardErrors:
        """Compute the standard errors of phi and the scores, given the link and the penalty.

        All methods allow for the weights, strata and clusters of survey records. Otherwise they
        assume independent individuals, and are too small under overdispersion.

        Parameters
        ----------
        method : {"asymptotic", "jackknife", "bootstrap"}, default "asymptotic"
            "asymptotic" treats the weights as fixed. The others refit the model and the weights.
        rotate : bool, default True
            With several axes, exclude the variation that is a rotation of all scores, as logmult
            does. Use False to assess a single axis.
        replicates : int, default 200
            The number of bootstrap tables.
        seed : int, default 0
            The seed of the bootstrap.

        Returns
        -------
        RCStandardErrors
            `association` (n_axes,), `rows` (n_rows, n_axes) and `columns` (n_columns, n_axes).

        Raises
        ------
        TableError
            If the fit has not converged or has no axes, the table is too large for `method`, or
            its cells are not integers and it has no `sample_size`.
        """
        return compute_errors(self, method, rotate, replicates, seed)

    def summary(self) -> str:
        rows, columns = map(format_count, self.table.shape, ("row", "column"), strict=True)
        names = {0.0: "log link", 1.0: "linear link"}
        link = names.get(self.link, f"link of power {self.link:.3g}")
        estimator = f"penalized ({self.penalty:.3g})" if self.penalty else "maximum likelihood"
        features = [link, estimator]
        features += ["fitted diagonal"] * bool(self.layout.diagonal.any())
        features += ["symmetric scores"] * self.layout.symmetric
        lines = [
            f"RC({len(self.axes.phi)}) model of {rows} and {columns}: {', '.join(features)}",
            f"Deviance {self.deviance:,.3f} on {self.df_residual:,} df; deviance explained "
            f"{self.deviance_explained:.1%} of that with no axes; dissimilarity "
            f"{self.dissimilarity:.1%}",
        ]
        if len(self.axes.phi):
            phi = ", ".join(f"{value:.4g}" for value in self.axes.phi)
            lines.append(
                f"Association (phi) {phi}; standard scaling, weights: {self.layout.weighting}"
            )
        return "\n".join([*lines, self._describe_search()])

    def build_model(self) -> JointModel:
        """Return the objective that was minimized, for the engine."""
        model = JointModel(self.layout.load_data(), self.link, self.layout.symmetric)
        return model.with_penalty(self.penalty)

    def build_sampling(self) -> CellSampling:
        layout = self.layout
        indices = np.arange(layout.masked.size).reshape(layout.masked.shape)
        indices = layout.restore_cell_order(np.where(layout.masked, -1, indices))
        return build_sampling(layout.load_counts(), [TableCells(self.table, indices)])

    def _linearize(self) -> tuple[sparse.csr_array, Array]:
        model = self.build_model()
        jacobian = compute_jacobian(model, self.params)
        if model.symmetric:
            jacobian = jacobian @ sparse.csr_array(make_symmetric_basis(self.params))
        return jacobian, model.compute_fitted(self.params)

    def _get_counts_and_fitted(self) -> tuple[Array, Array]:
        counts, fitted = self.layout.load_counts(), self.build_model().compute_fitted(self.params)
        fitted = np.where(self.layout.diagonal, counts, fitted)
        return self.layout.restore_cell_order(counts), self.layout.restore_cell_order(fitted)

    def _compute_scores(self, scaling: str) -> tuple[Array, Array]:
        (phi, rows, columns), (a, b), layout = self.axes, SCALING_POWERS[scaling], self.layout
        rows, columns = rows * phi**a, columns * phi**b
        return layout.restore_row_order(rows), layout.restore_column_order(columns)

    def _flip_axes(self, signs: Array) -> Self:
        return replace(self, axes=self.axes.flip_signs(signs))

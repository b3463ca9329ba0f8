"""Expected values, residuals and simulation of the cells."""

from functools import cached_property
from typing import Literal, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from ordinate._formatting import format_count
from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.data.labels import Labels, make_label_mask
from ordinate.engines.marginal import posterior
from ordinate.engines.marginal.latent_prior import NormalPrior, StandardNormalPrior
from ordinate.engines.marginal.nodes import make_grid
from ordinate.exceptions import TableError
from ordinate.methods.unimodal.base import UnimodalBase
from ordinate.methods.unimodal.correlations import Correction, compute_pair_tests
from ordinate.methods.unimodal.projection import make_new_prior

_MAX_OUTPUT_CELLS = 2.5e8
_PREDICTION_SPACINGS, _PREDICTION_RADIUS = (1.0, 0.1, 0.25, 0.5), 4.5  # by the number of gradients


class CellMethods(UnimodalBase):
    """The methods of `UnimodalFit` that give a value for each cell."""

    def fitted(self) -> pd.DataFrame:
        """Return the expected value of each cell (n_rows, n_columns) at its row's position.

        An ambiguous row is taken at its likelier end. Above 250 million cells this raises
        `TableError`, as `residuals` and `simulate` do.
        """
        eta = self._compute_eta(self.estimate.rows.modal_z)
        means = self.distribution.compute_mean(eta, self._parameters.nuisance) * self._trials
        return pd.DataFrame(means * self.unit, self.table.rows, self.table.columns)

    def predict(
        self, positions: ArrayLike | None = None, *, metadata: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Compute the expected community, for one trial and a row effect of 0.

        Parameters
        ----------
        positions : optional
            Of shape (n, n_axes), or (n,) for one gradient. By default the expectation is over the
            positions that rows with this `metadata` have.
        metadata : optional
            The covariates and predictors of n new rows, in the order of any `positions`. By default
            the covariates are at their means.

        Returns
        -------
        DataFrame
            Of shape (n, n_columns), with the index of `metadata`, or of `positions` if it has one.

        Raises
        ------
        TableError
            If `positions` are not finite numbers of that shape, `metadata` lacks a variable or has
            a new level of a factor, or neither is given.
        """
        if not isinstance(metadata, pd.DataFrame) and (metadata is not None or positions is None):
            raise TableError("Pass `positions`, or a DataFrame of new rows as `metadata`, or both.")
        curves, offset, index = self._parameters.with_row_effect_sd(None), None, None
        if metadata is not None:
            index, covariates = metadata.index, self.design.covariates
            offset = curves.compute_offset(None, covariates and covariates.encode(metadata))
        elif isinstance(positions, pd.DataFrame | pd.Series):
            index = positions.index
        if positions is None:
            means = self._integrate_means(cast("pd.DataFrame", metadata), offset)
        else:
            x = _convert_positions(positions, self.n_axes, None if index is None else len(index))
            means = self.distribution.compute_mean(curves.compute_eta(x, offset), curves.nuisance)
        return pd.DataFrame(means * self.unit, index, self.table.columns)

    def residuals(
        self, kind: Literal["quantile", "pearson"] = "quantile", seed: int = 0
    ) -> pd.DataFrame:
        """Compute the residual of each cell.

        Parameters
        ----------
        kind : default "quantile"
            Quantile residuals are independent and standard normal under the model. They are
            randomized, both within a count and over the row's posterior. "pearson" residuals are
            about `fitted()`. Any other value raises `TableError`.
        seed : default 0
            The seed of that randomization.

        Returns
        -------
        DataFrame
            Of shape (n_rows, n_columns), with NaN in masked cells.
        """
        check_choice("kind", kind, ("quantile", "pearson"))
        family, nuisance, trials = self.distribution, self._parameters.nuisance, self.cell_trials
        eta, y = self._compute_eta(self.estimate.rows.modal_z), self.table.to_frame().to_numpy()
        y = y / self.unit * (trials > 0)
        if kind == "pearson":
            sds = np.sqrt(trials * family.compute_variance(eta, nuisance) + 1e-300)
            values = (y - trials * family.compute_mean(eta, nuisance)) / sds
        else:
            rng, (rows, columns) = np.random.default_rng(seed), self._canonical_ranks
            parameters, _, prior, row_posterior = self.estimate[:4]
            prior = StandardNormalPrior() if self.estimate.is_fixed else prior  # not the flat one
            uniforms = rng.random(row_posterior.z.shape)[rows]
            z = posterior.draw_coordinates(self.data, parameters, prior, row_posterior, uniforms)
            eta, uniforms = self._compute_eta(z), rng.random(y.shape)[np.ix_(rows, columns)]
            values = family.compute_quantile_residuals(y, eta, trials, nuisance, uniforms)
        return pd.DataFrame(
            np.where(trials > 0, values, np.nan), self.table.rows, self.table.columns
        )

    def residual_correlations(
        self,
        correction: Correction = "fdr",
        alpha: float = 0.05,
        columns: Labels | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Test the correlation of quantile residuals for each pair of columns.

        Parameters
        ----------
        correction : default "fdr"
            For multiple testing: "fdr" (Benjamini and Hochberg) or "holm".
        alpha : default 0.05
            The significance level.
        columns : optional
            The labels of the columns to test. By default, all.
        seed : default 0
            The seed of `residuals`.

        Returns
        -------
        DataFrame
            One row for each pair, in order of `p_value`, with `first`, `second`, `correlation`,
            `adjusted_p_value` and `significant`.

        Raises
        ------
        TableError
            For an unknown `correction` or label, or more than 5,000 columns.
        """
        residuals = self.residuals(seed=seed)
        if columns is not None:
            residuals = residuals.loc[:, make_label_mask(columns, self.table.columns, "column")]
        return compute_pair_tests(residuals, correction, alpha)

    def simulate(self, seed: int = 0, new_rows: bool = False) -> pd.DataFrame:
        """Draw a table from the fit.

        Parameters
        ----------
        seed : default 0
            The seed of the random generator.
        new_rows : default False
            Draw positions from their prior, in place of the fitted ones.

        Returns
        -------
        DataFrame
            Of shape (n_rows, n_columns), in the table's units.
        """
        rng, z = np.random.default_rng(seed), self.estimate.rows.modal_z
        if new_rows:
            z = rng.standard_normal(z.shape)
            if isinstance(prior := self.estimate.latent_prior, NormalPrior):
                x = z[:, : prior.means.shape[1]]
                x[:] = prior.means + np.sqrt(prior.variances) * x
        eta = self._compute_eta(z)
        cells = self.distribution.draw_values(rng, eta, self._trials, self._parameters.nuisance)
        cells = cells if self.unit == 1 else cells * self.unit
        return pd.DataFrame(cells, self.table.rows, self.table.columns)

    @cached_property
    def _canonical_ranks(self) -> tuple[Array, ...]:
        return tuple(map(np.argsort, self.table.compute_canonical_order()))

    @property
    def _trials(self) -> Array | float:
        """Masked cells keep their trials here, so that they are predicted too."""
        return 1.0 if self.arguments.trials is None else self.arguments.trials

    def _compute_eta(self, z: Array) -> Array:
        if (cell_count := len(z) * len(self.table.columns)) > _MAX_OUTPUT_CELLS:
            raise TableError(
                f"A value for every cell would take {8 * cell_count / 1e9:,.0f} GB. "
                "Call predict(row_scores) on a part of the rows at a time."
            )
        return self._parameters.compute_eta(z, self._offset)

    def _integrate_means(self, metadata: pd.DataFrame, offset: Array | None) -> Array:
        """Return the expected cells, over the prior of each row's position."""
        n, d, curves = len(metadata), self.n_axes, self._parameters.with_row_effect_sd(None)
        centres, sds, prior = np.zeros((n, d)), np.ones((n, d)), make_new_prior(self, metadata)
        if isinstance(prior, NormalPrior):
            centres, sds = prior.means, np.sqrt(prior.variances)
        nodes = make_grid((_PREDICTION_SPACINGS[d],) * d, _PREDICTION_RADIUS).z
        weights = special.softmax(-0.5 * (nodes * nodes).sum(axis=1))
        means = np.empty((n, len(self.table.columns)))
        for row in range(n):
            x = centres[row] + sds[row] * nodes
            eta = curves.compute_eta(x, None if offset is None else offset[row])
            means[row] = weights @ self.distribution.compute_mean(eta, curves.nuisance)
        return means


def _convert_positions(positions: ArrayLike, axis_count: int, row_count: int | None) -> Array:
    requirement = f"Each of `positions` needs {format_count(axis_count, 'finite number')}"
    try:
        x = np.atleast_1d(np.asarray(positions, float))
    except TypeError, ValueError:
        raise TableError(f"{requirement}; got a non-numeric {type(positions).__name__}.") from None
    x = x.reshape(-1, 1) if x.ndim == 1 and axis_count == 1 else np.atleast_2d(x)
    if x.shape[1:] != (axis_count,) or not np.isfinite(x).all():
        raise TableError(f"{requirement}; got shape {x.shape}, {np.isfinite(x).sum()} finite.")
    if row_count not in (None, len(x)):
        raise TableError(f"`positions` has {len(x):,} rows, but `metadata` has {row_count:,}.")
    return x

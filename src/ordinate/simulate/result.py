"""The result of `coenocline`."""

from dataclasses import dataclass

import pandas as pd

from ordinate._formatting import format_count
from ordinate.data import Table
from ordinate.families import FamilyName
from ordinate.simulate.arguments import NumericArray
from ordinate.simulate.responses import TrueResponses
from ordinate.simulate.study import CellEffects
from ordinate.simulate.traits import parse_positions


@dataclass(frozen=True, eq=False, repr=False)
class Coenocline:
    """A simulated table and its true parameters.

    Attributes
    ----------
    table : Table of shape (n_rows, n_columns)
    family : str
    positions : DataFrame of shape (n_rows, n_axes)
    optima, tolerances : DataFrame of shape (n_columns, n_axes)
    peaks : Series of length n_columns
    row_effects : Series of length n_rows
        Like `peaks`, on the link scale.
    metadata : DataFrame of shape (n_rows, n_variables)
        Without columns, unless the call has a study design.
    covariate_coefficients : DataFrame of shape (n_columns, n_terms)
    predictor_coefficients : DataFrame of shape (n_terms, n_axes)
    group_effects : DataFrame of shape (n_groups, n_columns)
        Each of these three is empty unless the design has that part.
    """

    table: Table
    family: FamilyName
    positions: pd.DataFrame
    optima: pd.DataFrame
    tolerances: pd.DataFrame
    peaks: pd.Series
    row_effects: pd.Series
    metadata: pd.DataFrame
    covariate_coefficients: pd.DataFrame
    predictor_coefficients: pd.DataFrame
    group_effects: pd.DataFrame
    responses: TrueResponses
    cell_effects: CellEffects

    def expected(self, positions: NumericArray | None = None) -> pd.DataFrame:
        """Return the true means.

        Parameters
        ----------
        positions : array-like of shape (n_points, n_axes), optional
            Positions of rows with mean covariates, and no row or group effect. By default, the
            table's own rows, with all their effects.

        Returns
        -------
        DataFrame of shape (n_points, n_columns)

        Raises
        ------
        TableError
            If `positions` are not finite numbers of that shape.
        """
        index: pd.Index | None = self.table.rows
        if positions is None:
            offsets = self.cell_effects.compute_offsets(slice(None))
            offsets += self.row_effects.to_numpy()[:, None]
            means = self.responses.compute_means(self.positions.to_numpy(), offsets)
        else:
            points = parse_positions(positions, None, self.positions.shape[1])
            means = self.responses.compute_means(points, 0.0)
            index = positions.index if isinstance(positions, pd.DataFrame | pd.Series) else None
        return pd.DataFrame(means, index, self.table.columns)

    def __repr__(self) -> str:
        rows, columns = map(format_count, self.table.shape, ("row", "column"), strict=True)
        gradients = format_count(self.optima.shape[1], "gradient")
        name = self.family.replace("_", " ")
        return f"A simulated {name} table of {rows} and {columns}, with {gradients}"

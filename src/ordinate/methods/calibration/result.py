"""The result of `calibrate`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordinate._formatting import format_count, format_list
from ordinate._validation import check_probability
from ordinate.data import TableLike, as_table
from ordinate.data.validity import check_cells
from ordinate.methods.calibration.predictor import Predictor
from ordinate.notes import Note, emit_warning
from ordinate.results.base import Result
from ordinate.results.calls import record_call


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Calibration(Result):
    """The result of `calibrate`. All values are in the variable's units.

    Attributes
    ----------
    method : str
    groups : str or None
    estimates : DataFrame of shape (n_rows, 6)
        What `predict` gives for the table's own rows. The model has seen the known rows, so judge
        it by `held_out`.
    held_out : DataFrame of shape (n_known_rows, 3)
        Each `known` value, its `estimate` from the other folds, and its `fold`.
    cross_validation : DataFrame of shape (n_methods, 4)
        The `rmsep`, `r2` and `bias` of each method on held-out rows, and its `weight`. The row
        "auto" is their combination, with each fold's weights chosen on the other folds.
    optima, tolerances : Series of length n_columns
        Each column's weighted mean and SD of the known values, after `transform`; NaN if it is in
        too few known rows. The SD is corrected by Hill's N2.
    """

    method: str
    groups: str | None
    estimates: pd.DataFrame
    held_out: pd.DataFrame
    cross_validation: pd.DataFrame
    optima: pd.Series
    tolerances: pd.Series
    predictor: Predictor

    @property
    def variable(self) -> str:
        """The name of what is estimated."""
        return self.predictor.variable

    @property
    def rmsep(self) -> float:
        """The root mean squared error of prediction, by cross-validation."""
        return float(self.cross_validation["rmsep"][self.method])

    @property
    def max_distance(self) -> float:
        """The `nearest_distance` above which a row is flagged; 99% of held-out rows are nearer."""
        return self.predictor.domain.max_distance

    @record_call
    def predict(self, new_rows: TableLike, level: float = 0.95) -> pd.DataFrame:
        """Estimate the variable in new rows.

        Parameters
        ----------
        new_rows
            Of shape (n_new_rows, any); dense, sparse or lazy. Columns match by label. One that is
            missing counts as absent, and one that the calibration lacks is ignored.
        level : default 0.95
            The coverage of the intervals, for rows like the known ones.

        Returns
        -------
        DataFrame of shape (n_new_rows, 6)
            `estimate`, `lower` and `upper`, which are NaN, with a warning, for a row that has no
            column of the calibration. `is_extrapolated`: the row is unlike every known row, or
            beyond their range. `nearest_distance`: the Hellinger distance to the nearest known
            row. `unknown_proportion`: the part of the row's total in ignored columns.

        Raises
        ------
        TableError
            If a cell is negative, no column matches, or `level` is not between 0 and 1.
        """
        check_probability("level", level)
        if isinstance(new_rows, pd.Series):
            new_rows = new_rows.to_frame().T
        table = as_table(np.atleast_2d(new_rows) if isinstance(new_rows, np.ndarray) else new_rows)
        check_cells(table, True)
        frame = self.predictor.predict_table(table, level)
        if len(rows := frame.index[frame["estimate"].isna()]):
            text = f"No estimate for rows with no column of the calibration: {format_list(rows)}."
            emit_warning(Note(text, "no_known_columns", row_count=len(rows)))
        return frame

    def summary(self) -> str:
        """Return the rows that were used, and the comparison of the methods."""
        unknown = self.estimates.drop(self.held_out.index)
        lines = [
            f"Calibration of {self.variable} on {format_count(len(self.held_out), 'known row')}, "
            f"method {self.method}: RMSEP {self.rmsep:.4g}",
            f"Cross-validation in {self.held_out['fold'].nunique()} folds"
            + ("" if self.groups is None else f", grouped by {self.groups}"),
            self.cross_validation.rename_axis(None).to_string(
                na_rep="", float_format="{:.4g}".format, formatters={"weight": "{:.2f}".format}
            ),
        ]
        if len(unknown):
            lines.append(
                f"Estimated {format_count(len(unknown), 'other row')}, of which "
                f"{unknown['is_extrapolated'].sum():,} flagged as extrapolated"
            )
        return "\n".join(lines)

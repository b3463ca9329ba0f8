"""Estimates, intervals and flags for the rows of a table of any size."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._formatting import format_list
from ordinate._typing import Array, Chunk
from ordinate.data import Table
from ordinate.data.labels import get_label_indices
from ordinate.engines.calibration.domain import TrainingDomain, compute_error_quantile
from ordinate.engines.calibration.ensemble import Ensemble, get_chunk_rows
from ordinate.engines.transforms import TRANSFORMS
from ordinate.exceptions import TableError
from ordinate.parallel.chunks import stack_chunks


class Predictor(NamedTuple):
    variable: str
    columns: pd.Index
    ensemble: Ensemble
    domain: TrainingDomain
    residuals: Array  # of held-out rows, each divided by its error scale

    def predict_table(self, table: Table, level: float) -> pd.DataFrame:
        """Return the frame of `Calibration.predict`, in one pass over `table`."""
        ensemble, domain, selection = self.ensemble, self.domain, self._match_columns(table)
        is_used, quantile = 1.0 * ensemble.is_used, compute_error_quantile(self.residuals, level)

        def predict_chunk(chunk: Chunk) -> Array:
            proportions = TRANSFORMS["proportions"].apply(chunk, None) @ selection
            estimates, scales = ensemble.predict(proportions)
            used = proportions @ is_used
            estimates[used == 0] = np.nan
            return np.transpose(
                [estimates, scales, used, *domain.locate_rows(proportions, estimates)]
            )

        rows = get_chunk_rows(len(self.residuals))
        estimates, scales, used, distances, is_outside = stack_chunks(
            predict_chunk, table.values, rows=rows
        ).T
        columns = {
            "estimate": estimates,
            "lower": estimates - quantile * scales,
            "upper": estimates + quantile * scales,
            "is_extrapolated": is_outside > 0,
            "nearest_distance": distances,
            "unknown_proportion": (1 - used).round(12).clip(0),
        }
        frame = pd.DataFrame(columns, table.rows)
        frame.attrs = {"variable": self.variable, "level": level}
        return frame

    def _match_columns(self, table: Table) -> sparse.csr_array:
        """Return the matrix that takes the columns of `table` to those of the calibration."""
        indices = get_label_indices(self.columns, table.columns)
        if not len(matched := np.flatnonzero(indices >= 0)):
            is_transposed = (get_label_indices(self.columns, table.rows) >= 0).any()
            raise TableError(
                f"No column of the new rows ({format_list(table.columns, 3)}) is a column of the "
                f"calibration ({format_list(self.columns, 3)}). "
                + ("They look transposed." if is_transposed else "Columns match by label.")
            )
        shape = len(table.columns), len(self.columns)
        return sparse.csr_array((np.ones(len(matched)), (indices[matched], matched)), shape)

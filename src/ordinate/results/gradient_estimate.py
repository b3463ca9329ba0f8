"""The part of an `Analysis` that lower layers accept in place of row scores."""

from dataclasses import dataclass

import pandas as pd

from ordinate.data import Table
from ordinate.results.base import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GradientEstimate(Result):
    """Row positions selected among several fits.

    Attributes
    ----------
    table : Table
    metadata : DataFrame or None
        In the order of the table's rows.
    gradients : DataFrame of shape (n_rows, n_gradients)
    """

    table: Table
    metadata: pd.DataFrame | None
    gradients: pd.DataFrame

"""Row scores from any fit, or from any other program, in one form."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate._validation import check_integer
from ordinate.data import Table, as_table
from ordinate.exceptions import TableError
from ordinate.io.formats.ordination import SkbioOrdination
from ordinate.results.external import read_ordination
from ordinate.results.ordination import Ordination, RowScoresLike, TableOrdination, get_row_scores


class WeightedScores(NamedTuple):
    """Row scores, their weights, and the table that holds the rows' ids and metadata."""

    scores: pd.DataFrame
    weights: Array
    table: Table
    scaling: str | None  # None unless the scores are those of a `TableOrdination`

    def compute_canonical_order(self) -> Array:
        """Return the row indices in an order that is invariant to the input order."""
        if self.scaling is not None:
            return self.table.compute_canonical_order()[0]
        # Computed scores differ in their last digits from run to run, so sort by label.
        return np.asarray(self.table.rows.map(str).argsort())


def select_scores(
    source: RowScoresLike, parameter: str, n_axes: int | None, scaling: str | None
) -> WeightedScores:
    """Return the first `n_axes`: by default two of a fit, and all of an analysis or a DataFrame."""
    if n_axes is not None:
        check_integer("n_axes", n_axes)
    if isinstance(source, SkbioOrdination) and not isinstance(source, pd.DataFrame | pd.Series):
        source = read_ordination(source)
    scores = get_row_scores(source, parameter)
    if isinstance(source, Ordination) and scores.empty:
        raise TableError(f"`{parameter}` is a fit with no axes. See its notes.")
    if isinstance(source, TableOrdination):
        (scores, _, scaling), table = source.scores(scaling), source.table
    elif scaling is None:
        table = as_table(scores)
        scores = table.to_frame()
    else:
        raise TableError(f"scaling={scaling!r} needs a fit with named scalings. Omit it.")
    if isinstance(source, Ordination):
        return WeightedScores(scores.iloc[:, : n_axes or 2], source.row_weights, table, scaling)
    weights = np.full(len(scores), 1 / len(scores))
    return WeightedScores(scores.iloc[:, :n_axes], weights, table, None)

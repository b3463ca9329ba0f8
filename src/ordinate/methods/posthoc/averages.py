"""The weighted average of row variables for each column."""

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate.data import TableLike, join_metadata, validate_table
from ordinate.data.variables import convert_to_numbers, describe_stray_text, is_factor
from ordinate.exceptions import TableError
from ordinate.notes import emit_warning
from ordinate.parallel.chunks import sum_chunks
from ordinate.results.calls import record_call
from ordinate.results.gradient_estimate import GradientEstimate
from ordinate.results.ordination import Ordination, RowScoresLike, TableOrdination, get_row_scores


@record_call
def weighted_averages(
    table: TableLike | TableOrdination | GradientEstimate,
    values: RowScoresLike | None = None,
    *,
    expand: bool = False,
) -> pd.DataFrame:
    """Average each variable over the rows, weighted by each column, as vegan's `wascores` does.

    Parameters
    ----------
    table : table-like of shape (n_rows, n_columns), a fit, or an Analysis
        The counts. A fit or an analysis supplies its table, and is the default of `values`.
    values : DataFrame, Series, Ordination or Analysis, optional
        Metadata, whose numeric columns are used, or row scores. Rows are matched by id.
    expand : bool, default False
        Whether to restore each variable's weighted variance, which averaging shrinks.

    Returns
    -------
    DataFrame of shape (n_columns, n_variables)
        `attrs["shrinkage"]` has the variance of the averages over that of each variable.

    Raises
    ------
    TableError
        If `values` is absent, has the wrong type or no numeric column, or matches no row id.
    """
    if isinstance(table, TableOrdination | GradientEstimate):
        values = table if values is None else values
        table = table.table
    elif isinstance(table, Ordination):
        raise TableError(
            "This ordination has no table of counts. Call weighted_averages(table, ordination)."
        )
    if values is None:
        raise TableError("`values` is required with a table. Give metadata, row scores or a fit.")
    counts = validate_table(table)
    frame = join_metadata(counts, get_row_scores(values, "values"))[0]
    for name, column in frame.items():
        if problem := describe_stray_text(column.dropna()):
            emit_warning(f"Left out {name}: it {problem}.")
    frame = frame.loc[:, [not is_factor(column) for _, column in frame.items()]]
    if frame.empty:
        raise TableError("`values` has no numeric column. Give measurements or row scores.")

    is_known = frame.notna().to_numpy()
    x = np.zeros(frame.shape)
    for index, (name, column) in enumerate(frame.items()):
        x[is_known[:, index], index] = convert_to_numbers(name, column.dropna())
    if not is_known.all():
        names, rows = frame.columns[~is_known.all(axis=0)], frame.index[~is_known.all(axis=1)]
        emit_warning(
            f"{format_list(names)} lack values for rows {format_list(rows)}; averages use the rest."
        )

    both = sum_chunks(lambda chunk, part: chunk.T @ part, counts.values, np.hstack([x, is_known]))
    sums, weights = np.hsplit(both, 2)
    with np.errstate(invalid="ignore"):  # NaN if a column occurs only in rows with no value
        averages = sums / weights
        mean = sums.sum(axis=0) / weights.sum(axis=0)
        between = np.nansum(weights * (averages - mean) ** 2, axis=0)
        shrinkage = between / (counts.margins[0] @ (is_known * (x - mean) ** 2))
    if expand:
        averages = mean + (averages - mean) / np.sqrt(np.where(shrinkage > 1e-20, shrinkage, 1))
    result = pd.DataFrame(averages, counts.columns, frame.columns)
    result.attrs["shrinkage"] = dict(zip(frame.columns, shrinkage.tolist(), strict=True))
    return result

"""Subsampling every row to the same total."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ordinate._typing import Array, Chunk
from ordinate._validation import check_integer
from ordinate.data import Table, TableLike, as_table
from ordinate.data.convert import as_matrix
from ordinate.data.input_checks import check_input
from ordinate.data.validity import check_cells, locate_cells
from ordinate.exceptions import TableError
from ordinate.notes import Note, emit_warning
from ordinate.parallel.chunks import get_stored_values, map_cells, map_matrix, sum_chunks

_MAX_TOTAL = 10**9 - 1  # NumPy's limit for the hypergeometric distribution


def rarefy(table: TableLike, depth: int, seed: int = 0) -> Table:
    """Draw `depth` individuals from each row without replacement, as vegan's `rrarefy` does.

    Parameters
    ----------
    table : table-like of shape (n_rows, n_columns)
        Integer counts. A sparse or lazy table stays so.
    depth : int
        The total of every row. Rows with a smaller total are dropped, with a warning.
    seed : int, default 0
        One seed gives one result, whatever the order of the rows and columns.

    Returns
    -------
    Table

    Raises
    ------
    TableError
        If a cell is not a count, or no row has a total of at least `depth`.
    """
    check_integer("depth", depth)
    check_integer("seed", seed, 0)
    table = as_table(table)
    check_cells(table, counts=True)
    table = check_input(table)
    if sum_chunks(lambda chunk: np.count_nonzero(get_stored_values(chunk) % 1), table.values):
        _, location, value = locate_cells(table, lambda cells: cells % 1 > 0)
        raise TableError(
            f"Rarefaction needs integer counts, but the cell at {location} is {value:g}. "
            "For other abundances, use transform='proportions'."
        )
    totals = table.margins[0]
    if totals.max() < depth:
        raise TableError(
            f"depth={depth} exceeds every row total; they range from {totals.min():,.0f} to "
            f"{totals.max():,.0f}. Choose a depth that most rows reach."
        )
    if totals.max() > _MAX_TOTAL:
        raise TableError(
            f"Rarefaction needs row totals <= {_MAX_TOTAL:,}; got {totals.max():,.0f}. "
            "Use transform='proportions' instead."
        )
    if (totals < depth).any():
        table = table.without("row", totals < depth, f"with a total below {depth:,}")
        emit_warning(table.notes[-1])
    row_ranks, column_ranks = map(np.argsort, table.compute_canonical_order())

    def subsample_chunk(chunk: Chunk, ranks: Array) -> Chunk:
        matrix = sparse.csr_array(chunk)
        counts = matrix.data.astype(np.int64)
        for rank, start, stop in zip(ranks, matrix.indptr, matrix.indptr[1:], strict=False):
            cells = start + np.argsort(column_ranks[matrix.indices[start:stop]])
            rng = np.random.default_rng([seed, rank])
            counts[cells] = rng.multivariate_hypergeometric(counts[cells], depth)
        subsample = sparse.csr_array(map_cells(matrix, lambda _: counts.astype(float)))
        return subsample if sparse.issparse(chunk) else subsample.toarray()

    values = as_matrix(map_matrix(subsample_chunk, table.values, row_ranks))
    note = Note(f"Rarefied each row to {depth:,}, with seed {seed}.", "rarefied", depth=depth)
    return replace(table, values=values).with_notes(note)

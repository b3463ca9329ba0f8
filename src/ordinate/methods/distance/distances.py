"""From a table to its distances."""

from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._formatting import format_count
from ordinate._typing import Array, Chunk, Matrix
from ordinate._validation import check_choice, check_integer, check_number
from ordinate.data import TableLike, as_table, validate_new_rows, validate_table
from ordinate.data.distance_matrix import (
    DistanceMatrix,
    DistanceRecipe,
    DistancesLike,
    as_distances,
    is_distance_matrix,
)
from ordinate.engines.distance.kernels import compute_condensed
from ordinate.engines.distance.metrics import METRICS, MetricName, MetricParameters
from ordinate.engines.transforms import CountTransformName, apply_transform, check_transform
from ordinate.exceptions import TableError
from ordinate.methods.distance.row_totals import describe_total_effect
from ordinate.methods.distance.trees import TreeLike, build_branch_matrix
from ordinate.parallel.chunks import get_stored_values, take_rows
from ordinate.results.calls import record_call

MAX_ROWS = 30_000
_BYTES_PER_PAIR = 16  # the distances, and Gower's matrix


@record_call
def compute_distances(
    table: TableLike,
    metric: MetricName = "bray_curtis",
    transform: CountTransformName | None = None,
    *,
    tree: TreeLike | None = None,
    pseudocount: float | None = None,
    max_rows: int = MAX_ROWS,
) -> DistanceMatrix:
    """Compute the distance between each pair of rows, as vegan's `vegdist` does.

    Parameters
    ----------
    table : table-like of shape (n_rows, n_columns)
        A sparse table stays sparse. Rows of zeros are dropped, except for "euclidean".
    metric : str, default "bray_curtis"
        Also "jaccard" and "sorensen" (both of presences), "hellinger", "chord", "chi_square",
        "euclidean", "aitchison", "robust_aitchison", "unweighted_unifrac", "weighted_unifrac" and
        "weighted_normalized_unifrac".
    transform : str, optional
        "log1p", "sqrt", "presence", "proportions", "hellinger", "chord" or "wisconsin". Applied
        to the cells first.
    tree : path, open file or skbio.TreeNode, optional
        For UniFrac: a rooted Newick tree or QIIME 2 artifact, with a tip for each column. Needs
        `ordinate[skbio]`.
    pseudocount : float, optional
        For "aitchison": added to every cell. By default 1 for counts; for other values, the
        smallest positive one, or 0 if the table has no zeros.
    max_rows : int, default 30,000
        A larger table is refused before any work is done.

    Returns
    -------
    DistanceMatrix
        With a warning if differences in row totals account for much of the distances.

    Raises
    ------
    TableError
        If an argument is invalid or does not apply to `metric`, or the table has negative cells
        (except for "euclidean"), fewer than 2 rows, or more than `max_rows`.
    """
    check_choice("metric", metric, METRICS)
    if str(transform) == "clr":
        raise TableError(
            "For distances of log-ratios, replace transform='clr' by metric='aitchison'."
        )
    check_transform(transform, counts=True)
    check_integer("max_rows", max_rows)
    _check_metric_arguments(metric, tree, pseudocount)
    table = as_table(table)
    check_row_count(len(table.rows), "a distance matrix", max_rows)
    is_euclidean = metric == "euclidean"
    counts = not is_euclidean or transform is not None
    table = validate_table(table, counts=counts, keep_empty_rows=is_euclidean)
    if len(table.rows) < 2:
        raise TableError("Distances need at least 2 rows that are not all zeros; got 1.")
    cells, notes = _load_cells(apply_transform(table.values, transform)), table.notes
    recipe = DistanceRecipe(table, metric, transform)
    if tree is not None:
        recipe = recipe._replace(branches=build_branch_matrix(tree, table.columns))
    if metric == "aitchison":
        recipe = recipe._replace(pseudocount=_choose_pseudocount(cells, pseudocount))
        notes = (*notes, f"Added pseudocount={recipe.pseudocount:g} to every cell, for the logs.")
    kernel = METRICS[metric].make_kernel(_standardize(cells, cells, recipe))
    distances = DistanceMatrix(compute_condensed(kernel), table.rows, notes, table, recipe)
    return replace(distances, notes=(*notes, *describe_total_effect(distances)))


def resolve_distances(
    data: DistancesLike,
    metric: MetricName | None = None,
    transform: CountTransformName | None = None,
) -> DistanceMatrix:
    """Return `data` if it holds distances, or else those of the table, by default Bray-Curtis.

    Raises `TableError` if `data` holds distances of another `metric` or `transform`.
    """
    if not is_distance_matrix(data):
        return compute_distances(cast("TableLike", data), metric or "bray_curtis", transform)
    distances = as_distances(data)
    for name, value in {"metric": metric, "transform": transform}.items():
        if value not in (None, getattr(distances, name)):
            raise TableError(
                f"{name}={value!r} applies to a table, but the data are distances already. "
                "Omit it, or pass the table."
            )
    return distances


def check_row_count(
    row_count: int,
    method_name: str,
    max_rows: int = MAX_ROWS,
    bytes_per_pair: float = _BYTES_PER_PAIR,
    remedy: str = "raise max_rows= (in Python, of compute_distances)",
) -> None:
    """Raise `TableError` if `row_count` exceeds `max_rows`, with the memory that all pairs need."""
    if row_count > max_rows:
        gigabytes = row_count * (row_count - 1) / 2 * bytes_per_pair / 1e9
        raise TableError(
            f"The table has {format_count(row_count, 'row')}, and the limit for {method_name} is "
            f"{max_rows:,}: all pairs would need about {gigabytes:,.1f} GB. pca and rda with "
            "transform='hellinger', ca and unimodal need no pairs, and scale to millions of rows. "
            f"If you have the memory, {remedy}."
        )


def measure_new_rows(distances: DistanceMatrix, new_rows: TableLike) -> tuple[pd.Index, Array]:
    """Return the labels of `new_rows`, and their distances (r, n) to the rows of `distances`."""
    recipe, table = distances.recipe, distances.table
    assert recipe is not None
    assert table is not None
    is_euclidean = recipe.metric == "euclidean"
    counts = not is_euclidean or recipe.transform is not None
    new = validate_new_rows(new_rows, table, counts=counts, keep_empty_rows=is_euclidean)
    reference, *parts = (
        _load_cells(apply_transform(each.values, recipe.transform, fitted=recipe.reference.values))
        for each in (recipe.reference, table, new)
    )
    cells = sparse.vstack([sparse.csr_array(part) for part in parts], "csr")
    if recipe.metric == "aitchison":
        _choose_pseudocount(cells, recipe.pseudocount)
    kernel = METRICS[recipe.metric].make_kernel(_standardize(cells, reference, recipe))
    fitted, step = slice(len(table.rows)), kernel.tile_rows
    starts = range(fitted.stop, cells.shape[0], step)
    return new.rows, np.vstack([kernel.compute_tile(slice(i, i + step), fitted) for i in starts])


def _check_metric_arguments(metric: str, tree: object, pseudocount: float | None) -> None:
    if metric.endswith("unifrac") and tree is None:
        raise TableError(f"metric={metric!r} needs a phylogeny. Compute the distances with tree=.")
    if tree is not None and not metric.endswith("unifrac"):
        raise TableError(f"tree= applies to the UniFrac metrics only; got metric={metric!r}.")
    if pseudocount is not None:
        check_number("pseudocount", pseudocount)
        if metric != "aitchison":
            raise TableError(f"pseudocount= needs metric='aitchison'; got metric={metric!r}.")


def _choose_pseudocount(cells: Chunk, requested: float | None) -> float:
    stored = get_stored_values(cells)
    positive = stored[stored > 0]
    has_zeros = len(positive) < cells.shape[0] * cells.shape[1]
    if requested == 0 and has_zeros:
        raise TableError(
            "With pseudocount=0 a zero cell has no logarithm. Give a positive pseudocount=, or "
            "use metric='robust_aitchison'."
        )
    if requested is not None:
        return requested
    if (positive == np.rint(positive)).all():
        return 1.0
    return float(positive.min()) if has_zeros else 0.0


def _load_cells(values: Matrix) -> Chunk:
    return take_rows(values, np.arange(values.shape[0]))


def _standardize(cells: Chunk, reference: Chunk, recipe: DistanceRecipe) -> Chunk:
    parameters = MetricParameters(reference.sum(axis=0), recipe.pseudocount, recipe.branches)
    return METRICS[recipe.metric].standardize(cells, parameters)

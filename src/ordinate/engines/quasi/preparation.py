"""From a table to the input of the working model: columns, working values and replicate rows."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ordinate._typing import Array, Chunk
from ordinate.engines.quasi import settings
from ordinate.engines.quasi.cross_validation import CrossValidation
from ordinate.parallel.chunks import to_dense

_MAX_REPLICATES, _MIN_REPLICATE_SETS, _MIN_REPLICATED_PROPORTION = 6, 10, 0.8


class WorkingSample(NamedTuple):
    """Indices refer to the rows and columns of the matrix that was given."""

    validation: CrossValidation
    columns: Array
    copied_columns: Array  # (k, 2): a column that was dropped, and the earlier one that it repeats
    replicates: Array  # (n,): equal codes mark copies and technical replicates


def prepare_sample(
    cells: Chunk, groups: Array | None = None, covariates: Array | None = None
) -> WorkingSample | None:
    """Set up cross-validation on `cells` (n, m), in canonical order. None if too little is left."""
    limit = np.clip(settings.SAMPLE_CELLS // cells.shape[0], *settings.SAMPLE_COLUMN_RANGE)
    frequency = np.asarray((cells != 0).sum(axis=0))
    columns = sample_columns(frequency * (frequency > 1), int(limit))
    dense = to_dense(cells[:, columns])
    originals = columns[_find_first_copies(dense.T)]
    is_copy = originals != columns
    if (~is_copy).sum() < 2:
        return None
    values = make_working_values(dense[:, ~is_copy])
    replicates = _find_replicates(values)
    units = replicates if groups is None else _merge_partitions(replicates, groups)
    if covariates is None:
        covariates = np.zeros((len(values), 0))
    if _is_closed(np.asarray(cells.sum(axis=1)), values):
        values = _undo_closure(values)
    copies = np.column_stack([columns, originals])[is_copy]
    validation = CrossValidation(values, units, covariates)
    return WorkingSample(validation, columns[~is_copy], copies, replicates)


def sample_rows(rows: Array, limit: int) -> Array:
    """Return at most `limit` of `rows`, drawn with a seed, in their order."""
    return np.asarray(rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:limit])])


def sample_columns(frequency: Array, limit: int) -> Array:
    """Return the sorted indices of at most `limit` columns, drawn with a seed.

    Frequent columns are most informative, but the most frequent alone miss a gradient's ends.
    """
    keys = frequency**2.0 / np.random.default_rng(0).exponential(size=len(frequency))
    return np.sort(np.argsort(-keys, kind="stable")[: min(limit, np.count_nonzero(frequency))])


def count_columns(frequency: Array, row_count: int, limits: Array) -> int:
    """Return how many frequent columns give the rows enough non-zeros, between two `limits`."""
    totals = np.cumsum(np.sort(frequency)[::-1])
    return int(
        np.clip(totals.searchsorted(settings.ROW_NONZEROS * row_count), limits[0], limits[1])
    )


def make_working_values(cells: Array) -> Array:
    """Return square roots, which limit the influence of dominant cells, in units of their mean."""
    roots = np.sqrt(cells / cells.max())
    return np.asarray(roots / roots[roots > 0].mean(), np.float32)


def _is_closed(totals: Array, values: Array) -> bool:
    """Whether the rows have a fixed total, as percentages and rarefied reads do."""
    return bool(totals.std() < 0.02 * totals.mean() and values.max() > 1)


def _undo_closure(values: Array) -> Array:
    """Under a fixed total, one large cell lowers all others in its row, and so seems predictable.

    Dividing by the row's mean log ratio to the columns' typical values removes that dependence.
    """
    is_present = values > 0
    logs, column_levels = np.log(values, where=is_present, out=np.zeros_like(values)), 0.0
    for _ in range(3):
        row_levels = ((logs - column_levels) * is_present).sum(1) / (is_present.sum(1) + 1)
        column_levels = ((logs - row_levels[:, None]) * is_present).sum(0) / is_present.sum(0)
    return make_working_values((values / np.exp(row_levels)[:, None]) ** 2)


def _find_first_copies(vectors: Array) -> Array:
    """Return, for each of `vectors`, the index of the first that equals it."""
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(x.tobytes(), i) for i, x in enumerate(vectors)], int)


def _find_replicates(values: Array) -> Array:
    """Group identical rows; and sets of mutual nearest neighbours, if nearly all rows are in one.

    By chance at most 62% of points are, which is the rate for pairs on a line.
    """
    originals, codes = np.unique(_find_first_copies(values), return_inverse=True)
    count, distinct = len(originals), values[originals].astype(float)
    if count < 2 * _MIN_REPLICATE_SETS:
        return codes
    profiles = distinct / (np.linalg.norm(distinct, axis=1, keepdims=True) + 1e-12)
    neighbours = np.argsort(-profiles @ profiles.T - np.eye(count), axis=1, kind="stable")
    labels, is_replicated = np.arange(count), np.zeros(count, bool)
    for size in range(2, _MAX_REPLICATES + 1):
        members = np.sort(neighbours[:, :size], axis=1)
        is_closed = (members[members] == members[:, None]).all(axis=(1, 2))
        labels[is_closed], is_replicated = members[is_closed, 0], is_replicated | is_closed
    is_design = len(np.unique(labels[is_replicated])) >= _MIN_REPLICATE_SETS
    is_design &= bool(is_replicated.mean() >= _MIN_REPLICATED_PROPORTION)
    return np.asarray(np.unique(labels, return_inverse=True)[1][codes]) if is_design else codes


def _merge_partitions(first: Array, second: Array) -> Array:
    """Return the finest partition in which rows that share a code of either are together."""
    size = first.max() + second.max() + 2
    links = sparse.coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), (size, size))
    components = connected_components(links, directed=False)[1][first]
    return np.asarray(np.unique(components, return_inverse=True)[1])

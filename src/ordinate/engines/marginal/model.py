"""The table and its observation model, processed in chunks of rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import NamedTuple, Self, cast

import numpy as np
from scipy import sparse

from ordinate._typing import Array, Chunk, Matrix
from ordinate.engines.marginal import settings
from ordinate.engines.marginal.latent_prior import LatentPrior
from ordinate.families import Family
from ordinate.families.base import CellCounts
from ordinate.parallel import chunks

type _PerRow = Array | LatentPrior


class Strata(NamedTuple):
    """Sets of rows with equal offsets and covariates, which can share the responses on a grid."""

    indices: Array  # (n,)
    offset: Array | None  # (S, 1)
    covariates: Array | None  # (S, q)


class RowChunk(NamedTuple):
    """Some rows of `ModelData`. In a dense chunk, `values` is an array."""

    values: Chunk
    trials: Array | None
    offset: Array | None
    covariates: Array | None = None
    strata: Array | None = None

    @property
    def dense_values(self) -> Array:
        return chunks.to_dense(self.values)

    @property
    def trials_or_one(self) -> Array | float:
        return 1.0 if self.trials is None else self.trials

    def take_rows(self, indices: Array) -> RowChunk:
        parts = (None if part is None else part[indices] for part in self[1:])
        return RowChunk(chunks.take_rows(self.values, indices), *parts)

    def split_dense(self, indices: Array, width: int) -> Iterator[tuple[Array, RowChunk]]:
        """Yield the rows at `indices` in dense batches whose `width` numbers a row stay cached."""
        batch_size = max(settings.CACHE_CELLS // width, 8)
        for start in range(0, len(indices), batch_size):
            batch = self.take_rows(batch_indices := indices[start : start + batch_size])
            yield batch_indices, batch._replace(values=batch.dense_values)


@dataclass(frozen=True, eq=False)
class ModelData:
    """Values (n, m) and their family. `trials` and `offset` are (n, m) or (n, 1).

    `trials` is 0 where a cell is masked, and None stands for 1 everywhere. `covariates` is
    (n, q), with columns of mean 0 and SD 1.
    """

    values: Matrix
    family: Family
    trials: Array | None = None
    offset: Array | None = None
    covariates: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0], self.values.shape[1]

    @property
    def column_trials(self) -> Array | int:
        return self.shape[0] if self.trials is None else np.asarray(self.trials.sum(axis=0))

    @property
    def covariate_count(self) -> int:
        return 0 if self.covariates is None else int(self.covariates.shape[1])

    @property
    def has_offsets(self) -> bool:
        """Whether rows at one position differ in eta."""
        return self.offset is not None or self.covariates is not None

    @property
    def is_factorized(self) -> bool:
        """Whether offsets act as trials do, since the only term is exp(eta)."""
        return (
            self.has_offsets and self.family.link.is_multiplicative and not self.family.statistics
        )

    @property
    def can_share_grid(self) -> bool:
        return not self.has_offsets or self.is_factorized or self.strata is not None

    @cached_property
    def strata(self) -> Strata | None:
        """None if they are not needed, or too many to save time."""
        is_per_cell = self.offset is not None and self.offset.shape[1] > 1
        if not self.has_offsets or self.is_factorized or is_per_cell:
            return None
        keys = np.hstack([x for x in (self.offset, self.covariates) if x is not None])
        _, first, indices = np.unique(keys, return_index=True, return_inverse=True, axis=0)
        if len(first) > np.clip(len(keys) // settings.MIN_STRATUM_ROWS, 1, settings.MAX_STRATA):
            return None
        offset, covariates = (x if x is None else x[first] for x in (self.offset, self.covariates))
        return Strata(indices, offset, covariates)

    @cached_property
    def margins(self) -> tuple[Array, Array]:
        return chunks.compute_margins(self.values)

    @cached_property
    def nonzero_count(self) -> int:
        stored = chunks.get_stored_values
        return int(chunks.sum_chunks(lambda chunk: np.count_nonzero(stored(chunk)), self.values))

    @cached_property
    def rescaled(self) -> Self:
        """The data for initial values and summaries: ordinal classes are evenly spaced."""
        rescale = partial(chunks.map_cells, function=self.family.rescale_cells)
        is_ordinal = self.family.is_ordinal
        return replace(self, values=chunks.map_matrix(rescale, self.values)) if is_ordinal else self

    def take_rows(self, indices: Array) -> Self:
        """Return these rows, in memory."""
        parts = (self.trials, self.offset, self.covariates)
        trials, offset, covariates = (x if x is None else x[indices] for x in parts)
        values = chunks.take_rows(self.values, indices)
        return replace(self, values=values, trials=trials, offset=offset, covariates=covariates)

    def take_submatrix(self, rows: Array, columns: Array) -> Self:
        """Return these cells in memory, dense or sparse by their density, not by their storage."""
        data = self.take_rows(rows)
        values, size = cast("Chunk", data.values)[:, columns], len(rows) * len(columns)
        if size < settings.CACHE_CELLS or data.nonzero_count > settings.MAX_SPARSE_DENSITY * size:
            values = np.ascontiguousarray(chunks.to_dense(values))
        else:
            values = sparse.csr_array(values).sorted_indices()
        trials, offset = (
            x if x is None or x.shape[1] == 1 else x[:, columns] for x in (data.trials, data.offset)
        )
        return replace(data, values=values, trials=trials, offset=offset)

    def sum_chunks[T](self, function: Callable[..., T], *per_row: _PerRow, width: int) -> T:
        """Sum `function(chunk, *parts)` over chunks sized for `width` numbers in each row.

        Tuples add term by term, lists concatenate, and None adds nothing.
        """
        # Dask splits only arrays, so a prior is sent once and indexed by each chunk's rows.
        priors = [None if isinstance(part, np.ndarray) else part for part in per_row]
        arrays = [x if isinstance(x, np.ndarray) else np.arange(self.shape[0]) for x in per_row]

        fields = self.trials, self.offset, self.covariates, self.strata and self.strata.indices

        def call(values: Chunk, *parts: Array) -> T:
            own, rest = parts[: len(RowChunk._fields) - 1], parts[len(RowChunk._fields) - 1 :]
            resolved = (x if p is None else p[x] for p, x in zip(priors, rest, strict=True))
            return function(RowChunk(values, *own), *resolved)

        minimum, maximum = settings.THREAD_CELL_RANGE
        cells = min(max(self.shape[0] * width // settings.MIN_CHUNK_COUNT, minimum), maximum)
        rows = max(cells // width, 32)
        return chunks.sum_chunks(call, self.values, *fields, *arrays, rows=rows)

    def map_chunks[T](self, function: Callable[..., T], *per_row: _PerRow, width: int) -> list[T]:
        """Return each chunk's result, in order."""
        return self.sum_chunks(lambda *parts: [function(*parts)], *per_row, width=width)

    def sum_dense[T](self, function: Callable[..., T], *per_row: _PerRow) -> T:
        """Sum `function` over small dense chunks, for work on every cell."""
        m = self.shape[1]

        def call(chunk: RowChunk, *parts: _PerRow) -> T:
            batches = chunk.split_dense(np.arange(chunk.values.shape[0]), m)
            return reduce(
                chunks.add_results,
                (function(batch, *(x[i] for x in parts)) for i, batch in batches),
            )

        return self.sum_chunks(call, *per_row, width=m)

    def stack_dense(self, function: Callable[..., Array], *per_row: _PerRow) -> Array:
        return np.concatenate(self.sum_dense(lambda *parts: [function(*parts)], *per_row))

    def compute_constant(self, nuisance: Array) -> tuple[float, Array]:
        """Return the sum of the family's constant, and its two derivatives in each nuisance."""
        if not self.family.nuisance_count:
            return self._fixed_constant, np.zeros((2, *nuisance.shape))
        return self.family.sum_constants(self._distinct_cells, nuisance)

    @cached_property
    def _fixed_constant(self) -> float:
        return self.family.sum_constants(self._distinct_cells, np.zeros((0, self.shape[1])))[0]

    @cached_property
    def _distinct_cells(self) -> CellCounts:
        """Counts repeat, so special functions need each (column, value, trials) only once."""
        parts = self.map_chunks(_count_cells, width=self.nonzero_count // self.shape[0] + 1)
        if len(parts) == 1:
            return parts[0]
        return _merge_duplicates(*map(np.concatenate, zip(*parts, strict=True)))


def _count_cells(chunk: RowChunk) -> CellCounts:
    (n, m), values = chunk.values.shape, chunk.values
    if chunk.trials is None:  # the zeros of a column are one entry
        if isinstance(values, sparse.csr_array):
            column, y = values.indices, values.data
        else:
            indices = np.flatnonzero(values)
            column, y = indices % m, values.take(indices)
        frequency = np.append(np.ones(len(y)), n - np.bincount(column, minlength=m))
        column, y = np.append(column, np.arange(m)), np.append(y, np.zeros(m))
        return _merge_duplicates(column, y, np.ones(len(y)), frequency)
    y, trials = chunk.dense_values.ravel(), np.broadcast_to(chunk.trials, (n, m)).ravel()
    return _merge_duplicates(np.tile(np.arange(m), n), y, trials, 1.0 * (trials > 0))


def _merge_duplicates(column: Array, y: Array, trials: Array, frequency: Array) -> CellCounts:
    m, trial_count = column.max() + 1, trials.max()
    if y.min() >= 0 and m * y.max() < 8 * len(y) and (y == y.round()).all():
        levels, codes = np.arange(y.max() + 1), y.astype(np.intp)
    else:
        levels, codes = np.unique(y, return_inverse=True)
    if m * len(levels) > 8 * len(y) or (trials[frequency > 0] != trial_count).any():
        return CellCounts(column, y, trials, frequency)
    counts = np.bincount(codes * m + column, frequency)
    keys = np.flatnonzero(counts)
    return CellCounts(keys % m, levels[keys // m], np.full(len(keys), trial_count), counts[keys])

"""Seeded permutations of rows or of whole groups, and permutation p-values.

A permutation is an array of n indices: row i takes the predictors of row `indices[i]`, and keeps
its own response. Where groups differ in size, an index can occur more than once.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import Self

import numpy as np
from scipy.special import gammaln

from ordinate._typing import Array
from ordinate.progress import show_progress

type Statistic = Callable[[Array], Array]  # from b permutations, as (b, n) indices, to (b,) values

BATCH_CELLS = 2**19
_MAX_STORED_CELLS = 2**24
_TIE_TOLERANCE = 1e-9
_MIN_CONCLUSIVE_SIZE = 99  # fewer random draws can all tie by chance


@dataclass(frozen=True, eq=False)
class PermutationScheme:
    """Permutations of units within strata. Each array has one entry for each row.

    Attributes
    ----------
    size
        The number of random permutations. If no more than that exist, all are enumerated.
    order
        Row indices in a canonical order, which makes the draws invariant to the input order.
    strata, units
        Integer codes. Rows of one unit move together, and only within their stratum.
    times
        If given, the units of each stratum are shifted cyclically in this order.
    patterns
        Codes that are equal for units with equal predictors, whose exchange changes nothing.
    explicit
        Permutations of shape (size, n), which replace all of the above.
    draws
        The random permutations, if `store_draws` has generated them.
    """

    size: int
    seed: int
    order: Array
    strata: Array
    units: Array
    times: Array | None = None
    patterns: Array | None = None
    explicit: Array | None = None
    draws: Array | None = None

    @cached_property
    def exact_count(self) -> int | None:
        """The number of distinct permutations, the identity included, if all are enumerated."""
        if self.explicit is not None or not self.size:
            return None
        heads = self._heads
        sizes = np.unique(self.strata[heads], return_counts=True)[1]
        if self.times is not None:
            log_count = np.log(sizes).sum()
        else:
            cells = self.strata[heads] * len(self.order) + self._unit_patterns
            repeats = np.unique(cells, return_counts=True)[1]
            log_count = gammaln(sizes + 1).sum() - gammaln(repeats + 1).sum()
        return round(np.exp(log_count)) if log_count < np.log(self.size + 1.5) else None

    @property
    def has_groups(self) -> bool:
        """Whether any unit has several rows."""
        return len(self._heads) < len(self.order)

    def evaluate(self, statistic: Statistic, cell_count: int) -> Array:
        """Return `statistic` for each permutation. One evaluation allocates `cell_count` values."""
        batch_size = max(1, BATCH_CELLS // max(cell_count, 1))
        values = []
        with show_progress("Permuting", total=self.exact_count or self.size) as stage:
            for batch in self._generate_batches(batch_size):
                values.append(statistic(batch))
                stage.advance(len(batch))
        return np.concatenate(values)

    def compute_p_values(self, statistics: Sequence[Statistic], cell_count: int) -> list[float]:
        """Return the upper-tail p-value of each statistic, counting the observed order.

        It is NaN if `size` is 0, or if the restrictions leave the statistic constant.
        """
        if not self.size:
            return [np.nan] * len(statistics)

        def evaluate_all(indices: Array) -> Array:
            return np.column_stack([statistic(indices) for statistic in statistics])

        observed = evaluate_all(make_identity_permutation(len(self.order)))
        excess = self.evaluate(evaluate_all, cell_count) - observed
        tolerance = _TIE_TOLERANCE * abs(observed) + 1e-13
        identity_count = 0 if self.exact_count else 1
        counts = (excess >= -tolerance).sum(axis=0)
        p_values = (identity_count + counts) / (identity_count + len(excess))
        is_restricted = self.has_groups or self._unit_strata.any() or self.times is not None
        if is_restricted and (self.exact_count or self.size >= _MIN_CONCLUSIVE_SIZE):
            p_values[(abs(excess) <= tolerance).all(axis=0)] = np.nan
        return [float(p_value) for p_value in p_values]

    def store_draws(self) -> Self:
        """Return a scheme that draws its permutations once for all tests, if they fit in memory."""
        n = len(self.order)
        is_generated = self.explicit is None and self.draws is None and not self.exact_count
        if not (is_generated and 0 < self.size * n <= _MAX_STORED_CELLS):
            return self
        dtype = np.min_scalar_type(n)
        return replace(self, draws=self.evaluate(lambda indices: indices.astype(dtype), 8 * n))

    def select_rows(self, mask: Array) -> Self:
        """Return the scheme for the rows where `mask` is true."""
        new_indices = np.cumsum(mask) - 1
        explicit = self.explicit
        if explicit is not None:
            explicit = new_indices[explicit[mask[explicit]]].reshape(len(explicit), -1)
        return replace(
            self,
            order=new_indices[self.order[mask[self.order]]],
            strata=self.strata[mask],
            units=self.units[mask],
            times=None if self.times is None else self.times[mask],
            patterns=None,
            explicit=explicit,
            draws=None,
        )

    def with_predictors(self, predictors: Array) -> Self:
        """Return a scheme that enumerates only distinct arrangements of `predictors` (n, p)."""
        return replace(self, patterns=encode_rows(predictors))

    def invert(self) -> Self:
        """Return a scheme in which explicit permutations reorder the response."""
        return self if self.explicit is None else replace(self, explicit=self.explicit.argsort())

    def stratify_by_size(self) -> Self:
        """Return a scheme that exchanges only units of equal size, so that no index repeats."""
        sizes = np.bincount(self.units)[self.units]
        return replace(self, strata=encode_rows(np.column_stack([self.strata, sizes])), draws=None)

    @cached_property
    def _heads(self) -> Array:
        """The first row of each unit, in canonical order."""
        first_ranks = np.unique(self.units[self.order], return_index=True)[1]
        return np.asarray(self.order[np.sort(first_ranks)])

    @cached_property
    def _ranked_units(self) -> Array:
        """The index in `_heads` of each row's unit."""
        return np.asarray(_renumber(self.units[self.order])[self.order.argsort()])

    @property
    def _unit_patterns(self) -> Array:
        return self._heads if self.patterns is None else np.asarray(self.patterns[self._heads])

    @cached_property
    def _unit_strata(self) -> Array:
        return _renumber(self.strata[self._heads])

    def _generate_batches(self, batch_size: int) -> Iterator[Array]:
        rng = np.random.default_rng(self.seed)
        stored = self._enumerate_units() if self.exact_count else None
        total = self.exact_count or self.size
        for start in range(0, total, batch_size):
            batch, count = slice(start, start + batch_size), min(batch_size, total - start)
            if self.explicit is not None:
                yield self.explicit[batch]
            elif stored is not None:
                yield self._expand_units(stored[batch])
            elif self.draws is not None:
                yield self.draws[batch].astype(np.intp)
            elif self.times is not None:
                sizes = np.bincount(self._unit_strata)
                shifts = rng.integers(sizes, size=(count, len(sizes)))
                yield self._expand_units(self._shift_units(shifts))
            else:
                yield self._expand_units(self._shuffle_units(rng, count))

    def _shuffle_units(self, rng: np.random.Generator, count: int) -> Array:
        strata, n = self._unit_strata, len(self._heads)
        # Sorting keys of (stratum, random bits, rank) is twice as fast as argsort or a shuffle.
        low, high = n.bit_length(), 63 - int(strata.max()).bit_length()
        keys = rng.integers(1 << (high - low), size=(count, n))
        keys <<= low
        keys |= strata.astype(np.int64) << high | np.arange(n)
        keys.sort()
        keys &= (1 << low) - 1
        return keys.take(strata.argsort(kind="stable").argsort(), axis=1) if strata.any() else keys

    def _shift_units(self, shifts: Array) -> Array:
        """Rotate each stratum by its column of `shifts` (b, strata)."""
        assert self.times is not None
        strata = self._unit_strata
        members, starts, sizes, ranks = _sort_members(strata, self.times[self._heads].argsort())
        return np.asarray(members[starts[strata] + (ranks + shifts[:, strata]) % sizes[strata]])

    def _enumerate_units(self) -> Array:
        strata = self._unit_strata
        sizes = np.bincount(strata)
        if self.times is not None:
            return self._shift_units(np.array(list(product(*map(range, sizes)))))
        arrangements = np.arange(len(strata))[None]
        for stratum in np.flatnonzero(sizes > 1):
            members = np.flatnonzero(strata == stratum)
            donors = members[_enumerate_arrangements(self._unit_patterns[members])]
            repeat_count = len(arrangements)
            arrangements = np.repeat(arrangements, len(donors), axis=0)
            arrangements[:, members] = np.tile(donors, (repeat_count, 1))
        return arrangements

    def _expand_units(self, donors: Array) -> Array:
        """Map permutations of units to row indices. The k-th rows of two units correspond."""
        units = self._ranked_units
        donors = donors.take(units, axis=1, mode="clip")  # "raise" is slower
        if not self.has_groups:
            return np.asarray(self.order.take(donors, mode="clip"))
        members, starts, sizes, ranks = _sort_members(units, self.order)
        return np.asarray(members[starts[donors] + ranks % sizes[donors]])


def make_identity_permutation(row_count: int) -> Array:
    """Return the batch, of shape (1, row_count), at which a `Statistic` has its observed value."""
    return np.arange(row_count)[None]


def encode_rows(values: Array) -> Array:
    """Return a code from 0 for each row of `values` (n, p), equal only for equal rows."""
    rows = np.ascontiguousarray(values + 0)  # adding 0 turns -0.0 into 0.0
    as_bytes = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1])))[:, 0]
    return np.unique(as_bytes, return_inverse=True)[1]


def is_constant_within(values: Array, codes: Array) -> bool:
    """Return whether rows of `values` with equal `codes` are equal."""
    _, heads, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return bool((values == values[heads[inverse]]).all())


def _renumber(codes: Array) -> Array:
    """Number the distinct `codes` from 0, in the order of their first occurrence."""
    _, heads, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.asarray(heads.argsort().argsort()[inverse])


def _sort_members(codes: Array, order: Array) -> tuple[Array, Array, Array, Array]:
    """Return indices sorted by code then `order`, each code's start and size, and the ranks."""
    members, sizes = order[codes[order].argsort(kind="stable")], np.bincount(codes)
    starts = sizes.cumsum() - sizes
    return members, starts, sizes, members.argsort() - starts[codes]


def _enumerate_arrangements(patterns: Array) -> Array:
    """Return one permutation for each distinct ordering of the multiset `patterns`."""
    is_first = patterns == patterns[0]
    first, rest = np.flatnonzero(is_first), np.flatnonzero(~is_first)
    if not len(rest):
        return first[None]
    tails, arrangements = rest[_enumerate_arrangements(patterns[rest])], []
    for chosen in combinations(range(len(patterns)), len(first)):
        is_chosen = np.isin(np.arange(len(patterns)), chosen)
        arrangement = np.empty((len(tails), len(patterns)), int)
        arrangement[:, is_chosen], arrangement[:, ~is_chosen] = first, tails
        arrangements.append(arrangement)
    return np.concatenate(arrangements)

"""The arguments that all permutation tests share, and what each scheme can test."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate._validation import check_integer
from ordinate.data.variables import is_factor
from ordinate.engines.statistics.permutations import PermutationScheme, is_constant_within
from ordinate.exceptions import TableError
from ordinate.notes import Note

type RowVariable = str | pd.Series | Sequence[Hashable] | Array | None
type Permutations = int | Array | pd.DataFrame | Sequence[Sequence[int]]


class UntestableError(TableError):
    """The permutation scheme is valid, but cannot test a predictor."""


class PermutationOptions(NamedTuple):
    """The arguments of a permutation test, as `ConstrainedModel.anova` documents them."""

    permutations: Permutations = 999
    blocks: RowVariable = None
    groups: RowVariable = None
    series: RowVariable = None
    seed: int = 0

    def make_scheme(self, metadata: pd.DataFrame, order: Array) -> PermutationScheme:
        """Validate the options for the rows of `metadata`, whose canonical order is `order`."""
        check_integer("seed", self.seed, minimum=0)
        strata, units = np.zeros(len(order), int), np.arange(len(order))
        if isinstance(self.permutations, np.ndarray | pd.DataFrame | list | tuple):
            if any(option is not None for option in (self.blocks, self.groups, self.series)):
                raise TableError(
                    "`permutations` lists the permutations, so `blocks`, `groups` and `series` "
                    "cannot restrict them. Omit those, or give a number of permutations."
                )
            explicit = _convert_permutations(self.permutations, metadata.index)
            return PermutationScheme(len(explicit), 0, order, strata, units, explicit=explicit)
        check_integer("permutations", self.permutations, minimum=0)
        if self.blocks is not None:
            strata = align_variable("blocks", self.blocks, metadata).factorize()[0]
            if strata.max() + 1 == len(strata):
                raise TableError(
                    "`blocks` differs in every row, so none can move. Give larger blocks."
                )
        if self.groups is not None:
            units = align_variable("groups", self.groups, metadata).factorize()[0]
            if not is_constant_within(strata, units):
                raise TableError(
                    f"A level of {self._format('groups')} lies in several "
                    f"{self._format('blocks')}. Give each unit its own label, within one block."
                )
            if units.max() == strata.max():
                raise TableError(
                    f"{self._format('groups')} leaves no two units to exchange. Name the column "
                    "whose levels are the independent units, with several in each block."
                )
        times = None if self.series is None else self._rank_times(metadata, strata, units)
        size = int(np.asarray(self.permutations))
        return PermutationScheme(size, self.seed, order, strata, units, times)

    def describe_untestable(self, scheme: PermutationScheme, values: Array) -> str | None:
        """Return why `scheme` cannot test predictors `values` (n, p) and what can, or None."""
        if self.groups is not None and not is_constant_within(values, scheme.units):
            remedy = _format_option("blocks", self.groups)
            return (
                f"varies within the levels of {self._format('groups')}, which are permuted whole. "
                f"Test it with {remedy} instead, which permutes within them"
            )
        if self.blocks is not None and is_constant_within(values, scheme.strata):
            remedy = _format_option("groups", self.blocks)
            return (
                f"is constant within each level of {self._format('blocks')}, so no permutation "
                f"changes it. Test it with {remedy} instead, which permutes those levels whole"
            )
        return None

    def _format(self, name: str) -> str:
        return _format_option(name, getattr(self, name))

    def _rank_times(self, metadata: pd.DataFrame, strata: Array, units: Array) -> Array:
        values = align_variable("series", self.series, metadata).infer_objects()
        if is_factor(values) and not getattr(values.dtype, "ordered", False):
            raise TableError(
                f"{self._format('series')} must hold numbers, dates or ordered categories; got "
                f"{format_list(values.unique(), 3)}. Give each row's position in its series."
            )
        times = values.factorize(sort=True)[0]
        if not is_constant_within(times, units):
            raise TableError(
                f"{self._format('series')} varies within the levels of {self._format('groups')}. "
                f"To shift the rows of each level, use {_format_option('blocks', self.groups)}."
            )
        if not is_constant_within(units, strata * len(times) + times):
            raise TableError(
                f"{self._format('series')} has repeated values, so the order is not defined. Name "
                "separate series with `blocks`, or the rows of one position with `groups`."
            )
        return times


def describe_enumeration(scheme: PermutationScheme) -> list[str]:
    """Return a note if `scheme` enumerates its permutations."""
    if not (count := scheme.exact_count):
        return []
    text = (
        f"Only {count:,} distinct permutations exist, and all were used: "
        f"no p-value can be below {1 / count:.3g}."
    )
    return [Note(text, "enumerated", count=count)]


def _format_option(name: str, value: RowVariable) -> str:
    return f"{name}={value!r}" if isinstance(value, str) else f"`{name}`"


def _convert_permutations(permutations: Permutations, rows: pd.Index) -> Array:
    """Return indices of shape (n_permutations, n_rows), from indices or a frame of row ids."""
    n, ids = len(rows), rows.map(str)
    if isinstance(permutations, pd.DataFrame):
        frame = permutations.rename(columns=str)
        if sorted(frame.columns) != sorted(ids):
            raise TableError(
                f"`permutations` must have one column for each of the {n:,} fitted rows, named by "
                f"its id ({format_list(ids, 3)}); got {format_list(frame.columns, 3)}."
            )
        cells = pd.Index(frame[ids].to_numpy(str).ravel())
        indices, content = ids.get_indexer(cells).reshape(-1, n), "the row ids"
    else:
        indices, content = np.asarray(permutations, object), f"the indices 0 to {n - 1}"
    if indices.ndim != 2 or indices.shape[1] != n or not len(indices):
        raise TableError(
            f"`permutations` must be an integer, or have shape (n_permutations, {n}) for the "
            f"fitted rows; got shape {indices.shape}."
        )
    numbers = np.asarray(pd.to_numeric(indices.ravel(), errors="coerce")).reshape(-1, n)
    if len(invalid := np.flatnonzero((np.sort(numbers) != np.arange(n)).any(axis=1))):
        raise TableError(
            f"Each row of `permutations` must hold {content} once each, and row {invalid[0] + 1} "
            f"does not.{' Subtract 1 from indices made in R.' * bool(numbers.max() == n)}"
        )
    return numbers.astype(np.intp)


def align_variable(name: str, variable: RowVariable, metadata: pd.DataFrame) -> pd.Series:
    """Return the value of each row of `metadata`: from a column, a Series by id, or a sequence."""
    if isinstance(variable, pd.Series):
        by_id = pd.Series(variable).rename(index=str)
        if len(repeated := by_id.index[by_id.index.duplicated()]):
            raise TableError(f"`{name}` repeats the ids {format_list(repeated)}. Give each once.")
        values = by_id.reindex(metadata.index.map(str))
    elif (array := np.asarray(variable, object)).ndim == 0:
        if variable not in list(metadata.columns):
            raise TableError(
                f"{name}={variable!r} is not among the metadata columns "
                f"({format_list(metadata.columns)}). Name one, or pass a Series indexed by row id."
            )
        values = pd.Series(metadata[array.item()])
    elif array.shape == (len(metadata),):
        values = pd.Series(array)
    else:
        raise TableError(
            f"`{name}` must have one value for each of the {len(metadata):,} fitted rows; got "
            f"shape {array.shape}. Pass a Series indexed by row id, which allows for dropped rows."
        )
    if len(missing := metadata.index[values.isna().to_numpy()]):
        raise TableError(
            f"`{name}` has no value for rows {format_list(missing)}. Fill them in, or remove "
            "those rows from the table."
        )
    return values

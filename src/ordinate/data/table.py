"""The labelled table that every method takes."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array, Matrix
from ordinate._validation import check_number
from ordinate.data import cells, connectivity
from ordinate.data.labels import Labels, Side, make_label_mask
from ordinate.data.order import compute_canonical_order
from ordinate.data.survey import SurveyRecords
from ordinate.data.taxonomy import Grouping, group_columns
from ordinate.exceptions import TableError
from ordinate.notes import Note, has_code
from ordinate.parallel.chunks import is_dask, to_dense


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Finite numbers with unique labels. Rows are sites, graves or samples; columns are species.

    Create one with `read_table` or `as_table`, which validate it.

    Attributes
    ----------
    values
        A float64 ndarray, csr_array or Dask array, of shape (n, m).
    rows, columns
        The n row labels and m column labels.
    notes
        What has been dropped, converted or inferred so far.
    row_metadata, column_metadata
        Non-count data from the file, such as taxonomy, in the table's order; or None.
    as_is
        If True, the checks for totals and distance matrices are skipped.
    source
        The file that was read, which no output may replace; or None.
    nouns
        The plurals for rows and columns in text and figures. None takes them from the headers.
    sample_size
        The effective number of individuals, where the cells are weighted sums or proportions.
        None means that the cells are taken as they are.
    records
        The weighted or clustered records that were summed, for tests and standard errors; or None.
    """

    values: Matrix
    rows: pd.Index
    columns: pd.Index
    notes: tuple[str, ...] = ()
    row_metadata: pd.DataFrame | None = None
    column_metadata: pd.DataFrame | None = None
    as_is: bool = False
    source: Path | None = None
    nouns: tuple[str, str] | None = None
    sample_size: float | None = None
    records: SurveyRecords | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.rows), len(self.columns)

    @cached_property
    def statistics(self) -> cells.CellStatistics:
        """Totals and extremes, from one pass over the cells."""
        return cells.compute_cell_statistics(self.values)

    @property
    def margins(self) -> tuple[Array, Array]:
        """Row totals and column totals."""
        return self.statistics.row_totals, self.statistics.column_totals

    @cached_property
    def sizes(self) -> tuple[Array, Array]:
        """Row and column totals of the absolute values, which are 0 only if all cells are."""
        if self.statistics.minimum >= 0:
            return self.margins
        return cells.compute_mapped_margins(self.values, abs)

    @cached_property
    def column_components(self) -> Array:
        """The connected component of each column, numbered from 0; -1 for an empty column."""
        return connectivity.label_column_components(self.values, self.sizes[1] > 0)

    def to_frame(self) -> pd.DataFrame:
        """Return the cells and labels as a dense DataFrame."""
        values = to_dense(self.values)
        return pd.DataFrame(values, index=self.rows, columns=self.columns)

    def with_notes(self, *notes: str) -> Self:
        """Return the table with those of `notes` appended that it does not have yet."""
        if not (new_notes := [note for note in notes if note not in self.notes]):
            return self
        table = copy(self)  # unlike `replace`, this keeps the cached properties
        object.__setattr__(table, "notes", (*self.notes, *new_notes))
        return table

    def with_nouns(self, rows: str, columns: str) -> Self:
        """Return the table with the nouns that text and figures use for its rows and columns.

        Parameters
        ----------
        rows, columns
            Plurals, such as "graves" and "types". Anything but text raises `TableError`.
        """
        if not all(isinstance(noun, str) and noun.strip() for noun in (rows, columns)):
            raise TableError(
                f"`nouns` must be two plurals, such as graves and types; got {rows!r}, {columns!r}."
            )
        return replace(self, nouns=(rows.strip(), columns.strip()))

    def take(self, rows: Array | None = None, columns: Array | None = None) -> Self:
        """Return a subtable, with its metadata and its part of any `sample_size`.

        Parameters
        ----------
        rows, columns
            Integer indices or boolean masks. The default, None, selects all.
        """
        rows = _simplify_indexer(rows, len(self.rows))
        columns = _simplify_indexer(columns, len(self.columns))
        if rows is None and columns is None:
            return self
        table = replace(
            self,
            values=cells.select_cells(self.values, rows, columns),
            rows=self.rows if rows is None else self.rows[rows],
            columns=self.columns if columns is None else self.columns[columns],
            row_metadata=_take_records(self.row_metadata, rows),
            column_metadata=_take_records(self.column_metadata, columns),
        )
        if self.records is not None:
            indices = map(_invert_indexer, (rows, columns), self.shape, strict=True)
            records = self.records.reindex(*indices)
            return replace(table, records=records, sample_size=records.compute_effective_size())
        if self.sample_size is None:
            return table
        proportion = float(table.sizes[0].sum() / self.sizes[0].sum())
        return replace(table, sample_size=self.sample_size * proportion)

    def transpose(self) -> Self:
        """Return the table with rows and columns exchanged. Raises `TableError` if it is lazy."""
        if is_dask(self.values):
            raise TableError(
                "A lazy table is read in chunks of rows and cannot be transposed. "
                "Read it without lazy=True, or store it with the samples in rows."
            )
        values = self.values.T
        return replace(
            self,
            values=np.ascontiguousarray(values)
            if isinstance(values, np.ndarray)
            else values.tocsr(),
            rows=self.columns,
            columns=self.rows,
            row_metadata=self.column_metadata,
            column_metadata=self.row_metadata,
            nouns=self.nouns and (self.nouns[1], self.nouns[0]),
            records=self.records and self.records.transpose(),
        )

    def filter(
        self,
        *,
        min_prevalence: float = 0,
        min_total: float = 0,
        min_row_total: float = 0,
        drop_rows: Labels = (),
        drop_columns: Labels = (),
    ) -> Self:
        """Drop rows and columns by label, then rows by total, then rare columns.

        Parameters
        ----------
        min_prevalence
            The minimum number of rows in which a column is non-zero; a proportion of the rows
            if below 1. Default 0.
        min_total, min_row_total
            The minimum total of a column, and of a row. Default 0.
        drop_rows, drop_columns
            One label or several. Default none.

        Returns
        -------
        Table
            The filtered table, with a note for each step that dropped anything.

        Raises
        ------
        TableError
            If a minimum is not a number >= 0, a label is unknown, or nothing would remain.
        """
        check_number("min_prevalence", min_prevalence)
        check_number("min_total", min_total)
        check_number("min_row_total", min_row_total)
        row_mask = make_label_mask(drop_rows, self.rows, "row")
        column_mask = make_label_mask(drop_columns, self.columns, "column")
        table = self.without("row", row_mask, "by name").without("column", column_mask, "by name")
        if min_row_total:
            mask = table.margins[0] < min_row_total
            table = table.without("row", mask, f"with a total below {min_row_total:g}")
        if min_prevalence:
            multiplier = len(table.rows) if min_prevalence < 1 else 1
            min_rows = int(np.ceil(round(min_prevalence * multiplier, 9)))
            prevalence = cells.compute_mapped_margins(table.values, lambda cell: cell != 0)[1]
            reason = f"found in fewer than {format_count(min_rows, 'row')}"
            table = table.without("column", prevalence < min_rows, reason)
        if min_total:
            mask = table.margins[1] < min_total
            table = table.without("column", mask, f"with a total below {min_total:g}")
        return table

    def aggregate_columns(self, by: Grouping) -> Table:
        """Sum the columns to a taxonomic rank, or to any other groups.

        Parameters
        ----------
        by
            A rank, such as "genus", in any case. Lineages come from `column_metadata` (one column
            per rank, or one string such as "k__Bacteria; p__Firmicutes") or from the column
            labels. Taxa that are unassigned at the rank are summed under their nearest named
            parent, as "Unassigned Lachnospiraceae". Equal names under different parents stay
            separate, and are labelled by their lineages.

            Or the name of another column of `column_metadata`, or a mapping or Series from column
            label to group. A column with no group keeps its label, with a note.

        Returns
        -------
        Table
            One column per group, in order of first appearance, with unchanged row totals. A sparse
            or lazy table stays so. For a rank, `column_metadata` has the lineages down to it.

        Raises
        ------
        TableError
            If `by` is not an available rank or column, or maps none of the column labels; or if it
            is a name and the table holds its own totals.
        """
        from ordinate.data.input_checks import check_input  # it imports this module

        # Totals and stacked ranks would be counted twice, and are undetectable once summed.
        source = check_input(self) if isinstance(by, str) else self
        groups = group_columns(by, source.columns, source.column_metadata)
        table = replace(
            source,
            values=cells.sum_column_groups(source.values, groups.indices),
            columns=groups.labels,
            column_metadata=groups.metadata,
            records=source.records
            and source.records.reindex(np.arange(len(source.rows)), groups.indices),
        )
        note = f"Summed {format_count(len(source.columns), 'column')} into {len(groups.labels):,}"
        name = by if isinstance(by, str) else "group"
        return table.with_notes(Note(f"{note}, by {name}.", "aggregated", by=name), *groups.notes)

    def without(self, side: Side, mask: Array, reason: str) -> Self:
        """Drop the rows or columns where `mask` is True, with a note that gives `reason`."""
        if not mask.any():
            return self
        if mask.all():
            raise TableError(f"Leaving out the {side}s {reason} would leave none. Keep some.")
        labels = (self.rows if side == "row" else self.columns)[mask]
        table = self.take(~mask) if side == "row" else self.take(columns=~mask)
        text = f"Left out {format_count(len(labels), side)} {reason}: {format_list(labels)}."
        return table.with_notes(Note(text, "excluded", side=side, count=len(labels), reason=reason))

    def split(self) -> list[Self]:
        """Return the connected components (sets of rows that share no column), largest first."""
        notes = tuple(note for note in self.notes if not has_code(note, "disconnected"))
        table = replace(self, notes=notes)
        return [table.take(rows, columns) for rows, columns in find_connected_components(self)]

    def compute_canonical_order(self) -> tuple[Array, Array]:
        """Return permutations of the rows and columns that do not depend on the input order.

        Seeded samples and random starts are drawn in this order, so one table gives one result.
        """
        return compute_canonical_order(self.values, self.rows, self.columns)

    def __repr__(self) -> str:
        kind = "lazy " if is_dask(self.values) else "sparse " * sparse.issparse(self.values)
        title = (
            f"A {kind}table of {format_count(len(self.rows), 'row')} ({format_list(self.rows, 3)}) "
            f"and {format_count(len(self.columns), 'column')} ({format_list(self.columns, 3)})"
        )
        return "\n".join([title, *(f"Note: {note}" for note in self.notes)])


def find_connected_components(table: Table) -> list[tuple[Array, Array]]:
    """Return the row and column indices of each connected component, largest first.

    Empty rows and columns belong to no component.
    """
    row_components = connectivity.label_row_components(table.values, table.column_components)
    pairs = zip(_list_members(row_components), _list_members(table.column_components), strict=True)
    return sorted(pairs, key=lambda pair: (-len(pair[0]), min(map(str, table.rows[pair[0]]))))


def _list_members(components: Array) -> list[Array]:
    order = np.argsort(components, kind="stable")
    return np.split(order, np.searchsorted(components[order], np.arange(components.max() + 1)))[1:]


def _simplify_indexer(indexer: Array | None, length: int) -> Array | None:
    """Return None if `indexer` is the identity, so that nothing is copied."""
    if indexer is None:
        return None
    identity = np.arange(length)
    return None if np.array_equal(identity[indexer], identity) else np.asarray(indexer)


def _invert_indexer(indexer: Array | None, length: int) -> Array:
    """Return the index of each element after the selection, or -1 if it is not selected."""
    selected = np.arange(length)[slice(None) if indexer is None else indexer]
    inverse = np.full(length, -1)
    inverse[selected] = np.arange(len(selected))
    return inverse


def _take_records(frame: pd.DataFrame | None, indexer: Array | None) -> pd.DataFrame | None:
    return frame if frame is None or indexer is None else frame.iloc[indexer]

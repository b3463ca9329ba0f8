"""The options of every command that reads a table."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

import ordinate as od
from ordinate._formatting import format_count
from ordinate.cli.console import console
from ordinate.cli.flags import rename_parameters
from ordinate.cli.options import as_choice, option
from ordinate.exceptions import TableError

if TYPE_CHECKING:
    import pandas as pd
    from distributed import Client

    from ordinate._typing import PathName
    from ordinate.data import Table

_reading_option = partial(option, panel="Reading the table")
_metadata_option = partial(option, panel="Metadata")
_survey_option = partial(option, panel="Surveys")
_filter_option = partial(option, panel="Filters")
_large_table_option = partial(option, panel="Large tables")

Names = list[str] | None
Decimal = Annotated[
    str | None,
    _reading_option("The decimal mark (. or ,), where a file leaves it open.", metavar="MARK"),
]
WeightColumn = Annotated[
    str | None, _survey_option("The column of survey weights, or '' for none.", metavar="NAME")
]
Strata = Annotated[str | None, _survey_option("The column of strata.", metavar="NAME")]
Clusters = Annotated[
    str | None, _survey_option("The column of primary sampling units.", metavar="NAME")
]
SampleSize = Annotated[
    float | None, _survey_option("The number of individuals behind weighted sums or proportions.")
]


@dataclass(frozen=True, kw_only=True)
class MetadataFile:
    metadata: Annotated[
        str | None,
        _metadata_option("Variables that describe the rows, matched by id.", metavar="FILE"),
    ] = None
    id_column: Annotated[
        str | None, _metadata_option("Its column of ids, if not the first.", metavar="NAME")
    ] = None
    metadata_sheet: Annotated[str | None, _metadata_option("Its sheet.", metavar="NAME")] = None
    metadata_encoding: Annotated[str | None, _metadata_option("Its encoding.", metavar="NAME")] = (
        None
    )
    decimal: Decimal = None

    def read_metadata(self) -> pd.DataFrame | None:
        if self.metadata is None:
            return None
        with rename_parameters(sheet="metadata_sheet", encoding="metadata_encoding"):
            return od.read_metadata(
                self.metadata,
                id_column=self.id_column,
                sheet=self.metadata_sheet,
                decimal=as_choice(self.decimal),
                encoding=self.metadata_encoding,
            )


@dataclass(frozen=True, kw_only=True)
class TableFile(MetadataFile):
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="FILE", help="CSV, TSV, Excel, BIOM, .qza, .h5ad, ..., or - for standard input."
        ),
    ] = None
    example: Annotated[
        str | None,
        option(
            "A bundled table in place of FILE: munsingen, dune, spider, caith, mental_health, "
            "occupational_status or erikson.",
            metavar="NAME",
        ),
    ] = None
    transpose: Annotated[
        bool | None, _reading_option("The file has its sites in columns, or in rows.")
    ] = None
    sheet: Annotated[str | None, _reading_option("A sheet's name or number.", metavar="NAME")] = (
        None
    )
    delimiter: Annotated[
        str | None, _reading_option("The separator of fields.", metavar="MARK")
    ] = None
    encoding: Annotated[
        str | None, _reading_option("The text encoding, such as cp1250.", metavar="NAME")
    ] = None
    row_ids: Annotated[bool | None, _reading_option("The first column holds ids, or data.")] = None
    long: Annotated[
        str | None, _reading_option("The columns of a long table.", metavar="SITE,SPECIES,COUNT")
    ] = None
    wide: Annotated[bool, _reading_option("It is not a long table.", "--wide")] = False
    sum_repeats: Annotated[
        bool, _reading_option("Sum repeated records or labels.", "--sum-repeats")
    ] = False
    weight_column: WeightColumn = None
    strata: Strata = None
    clusters: Clusters = None
    sample_size: SampleSize = None
    metadata_column: Annotated[
        Names, _reading_option("A column that is not counts. Repeatable.", metavar="NAME")
    ] = None
    taxonomy: Annotated[
        str | None, _reading_option("The taxonomy of each species id.", metavar="FILE")
    ] = None
    missing_as_zero: Annotated[bool, _reading_option("Read NA as 0.", "--missing-as-zero")] = False
    codes: Annotated[
        str | None, _reading_option("What cover codes stand for: ranks, percent, or r=0.1,+=0.5.")
    ] = None
    drop_totals: Annotated[
        bool, _reading_option("Drop totals, subtotals and means.", "--drop-totals")
    ] = False
    as_is: Annotated[
        bool, _reading_option("Apparent totals, distances or variables are data.", "--as-is")
    ] = False
    label: Annotated[str | None, _reading_option("Which table of a mothur file.")] = None
    layer: Annotated[
        str | None, _reading_option("Which layer of an AnnData or a three-way table.")
    ] = None
    nouns: Annotated[
        str | None,
        _reading_option("What to call rows and columns: graves,types.", metavar="ROWS,COLUMNS"),
    ] = None
    aggregate: Annotated[
        str | None, _filter_option("Sum the columns to a rank, such as genus.", metavar="RANK")
    ] = None
    min_prevalence: Annotated[
        float, _filter_option("Keep columns found in this many rows, or this proportion of them.")
    ] = 0
    min_total: Annotated[float, _filter_option("Keep columns with at least this total.")] = 0
    min_row_total: Annotated[float, _filter_option("Keep rows with at least this total.")] = 0
    drop_row: Annotated[Names, _filter_option("Leave out a row. Repeatable.", metavar="NAME")] = (
        None
    )
    drop_column: Annotated[
        Names, _filter_option("Leave out a column. Repeatable.", metavar="NAME")
    ] = None
    block: Annotated[
        int | None,
        _filter_option("Keep one block of a disconnected table; 1 is the largest.", min=1),
    ] = None
    lazy: Annotated[bool, _large_table_option("Leave .h5ad or Zarr on the disk.", "--lazy")] = False
    scheduler: Annotated[
        str | None,
        _large_table_option("Run on this Dask scheduler. Implies --lazy.", metavar="ADDRESS"),
    ] = None

    @contextmanager
    def opened(self) -> Iterator[tuple[Table, pd.DataFrame | None]]:
        """The filtered table and any metadata, with the cluster connected if there is one."""
        if self.file == self.metadata == "-":
            raise TableError("Standard input can hold the table or the metadata, but not both.")
        with ExitStack() as stack:
            if self.scheduler:
                stack.enter_context(_connect_client(self.scheduler))
            console.progress("Reading the table")
            with rename_parameters(weights="weight_column"):
                table = self._read_table()
            yield self._apply_filters(table), self.read_metadata()

    def has_layers(self, column: str | None) -> bool:
        """Whether all the layers of a three-way table are requested, and not one by --layer."""
        return column is not None or (self.example == "erikson" and self.layer is None)

    def read_classification(self, column: str | None) -> Table | dict[str, Table]:
        """Return the filtered table, or its layers if `has_layers`."""
        if self.has_layers(column):
            return self.read_layers(column)
        with self.opened() as (table, _):
            return table

    def read_layers(self, column: str | None) -> dict[str, Table]:
        """Return the filtered layers in `column`, which None detects."""
        from ordinate.io import read_layers

        with rename_parameters(weights="weight_column", layer="layers"):
            layers = read_layers(self._get_source(), column, long=self.long, **self._get_options())
        return {name: self._apply_filters(self._add_credit(t)) for name, t in layers.items()}

    def read_mask(self, path: str | None) -> pd.DataFrame | None:
        """A file of 0 and 1 that is laid out like the table."""
        if path is None:
            return None
        return od.read_table(
            path, transpose=self.transpose, encoding=self.encoding, as_is=True
        ).to_frame()

    def _get_source(self) -> PathName:
        if bool(self.file) == bool(self.example):
            raise TableError("Give one table: a FILE, or --example NAME (try munsingen).")
        return self.file or od.datasets.path(self.example or "")

    def _get_options(self) -> dict[str, Any]:
        """Return the arguments that `read_table` and `read_layers` share."""
        names = """
            transpose sheet delimiter decimal encoding sum_repeats strata clusters sample_size
            missing_as_zero drop_totals as_is
        """.split()  # noqa: SIM905
        return {name: getattr(self, name) for name in names} | {"weights": self.weight_column}

    def _read_table(self) -> Table:
        table = od.read_table(
            self._get_source(),
            row_ids=self.row_ids,
            long=False if self.wide else self.long,
            metadata_columns=self.metadata_column or (),
            taxonomy=self.taxonomy,
            codes=self.codes,
            label=self.label,
            layer=self.layer,
            lazy=self.lazy or bool(self.scheduler),
            **self._get_options(),
        )
        if self.example in od.datasets.names() and not self.transpose:
            metadata = od.datasets.load(self.example or "").row_metadata
            table = replace(table, notes=(), row_metadata=metadata)
        return self._add_credit(table)

    def _add_credit(self, table: Table) -> Table:
        if not self.example:
            return table
        return table.with_notes(f"The example {self.example}: {od.datasets.credit(self.example)}")

    def _apply_filters(self, table: Table) -> Table:
        if self.nouns is not None:
            table = table.with_nouns(*self.nouns.partition(",")[::2])
        if self.aggregate is not None:
            with rename_parameters(by="aggregate"):
                table = table.aggregate_columns(self.aggregate)
        table = table.filter(
            min_prevalence=self.min_prevalence,
            min_total=self.min_total,
            min_row_total=self.min_row_total,
            drop_rows=self.drop_row or (),
            drop_columns=self.drop_column or (),
        )
        if self.block is None:
            return table
        if self.block > len(blocks := table.split()):
            raise TableError(
                f"--block {self.block}: the table has {format_count(len(blocks), 'block')}."
            )
        return blocks[self.block - 1].with_notes(f"Kept only block {self.block} of {len(blocks)}.")


def _connect_client(address: str) -> Client:
    try:
        from distributed import Client

        return Client(address, timeout=10)
    except ModuleNotFoundError:
        raise TableError("--scheduler needs Dask: pip install 'ordinate[dask]'") from None
    except (OSError, ValueError) as error:
        raise TableError(f"No Dask scheduler answers at {address}: {error}") from None

"""What to call a table's rows and columns in text and figures."""

import re
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import pandas as pd

from ordinate._formatting import format_count
from ordinate.data.table import Table
from ordinate.data.taxonomy import LINEAGE_SYNTAX, format_taxon, get_lineages

_IRREGULAR_PLURALS = {"species": "species", "taxon": "taxa", "genus": "genera", "class": "classes"}
# Each noun that a header may hold, with the usual noun for the other side of its table.
_ROW_NOUNS = {
    **dict.fromkeys(("site", "plot", "quadrat", "releve", "relevé", "stand", "trap"), "species"),
    **dict.fromkeys(("lake", "pond", "station", "transect"), "taxon"),
    **dict.fromkeys(("grave", "burial", "context"), "type"),
    **dict.fromkeys(("sample", "assemblage", "level", "subject"), "column"),
    "cell": "gene",
    "document": "word",
}
_COLUMN_NOUNS = {
    **dict.fromkeys(("ASV", "OTU", "feature", "gene", "genus", "pathway", "taxon"), "sample"),
    **dict.fromkeys(("type", "ware"), "assemblage"),
    "species": "site",
}
_HEADER = re.compile(r"\W*(?P<noun>[^\W\d_]+?)[\W_]*(id|name|no|number|code)?\W*", re.IGNORECASE)


class Nouns(NamedTuple):
    """The singular and plural for a table's rows and for its columns."""

    row: str = "row"
    rows: str = "rows"
    column: str = "column"
    columns: str = "columns"

    def format_rows(self, count: int) -> str:
        """Return such as "1 site" or "70 sites"."""
        return format_count(count, self.row, self.rows)

    def format_columns(self, count: int) -> str:
        """Return such as "1 taxon" or "35 taxa"."""
        return format_count(count, self.column, self.columns)


def get_nouns(table: Table | None) -> Nouns:
    """Return `table.nouns`, else the nouns in the headers of its ids, else rows and columns."""
    if table is None:
        return Nouns()
    if plurals := table.nouns:
        return Nouns(_make_singular(plurals[0]), plurals[0], _make_singular(plurals[1]), plurals[1])
    row, column = (
        _find_noun(table.rows.name, _ROW_NOUNS),
        _find_noun(table.columns.name, _COLUMN_NOUNS),
    )
    row, column = row or _COLUMN_NOUNS.get(column, "row"), column or _ROW_NOUNS.get(row, "column")
    return Nouns(row, _make_plural(row), column, _make_plural(column))


def get_column_names(table: Table, labels: pd.Index) -> pd.Index:
    """Return a display name for each of `labels`, which are columns of `table`.

    An id such as "OTU12" becomes "Lactobacillus (OTU12)" if the table has a taxonomy, and a
    lineage becomes its lowest named rank. Other labels stay as they are.
    """
    metadata = pd.DataFrame(index=labels)
    if table.column_metadata is not None:
        metadata = table.column_metadata.iloc[table.columns.get_indexer(labels)]
    if (lineages := get_lineages(metadata, labels)).empty:
        return labels
    records = lineages.itertuples(index=False, name=None)
    return pd.Index([*map(_format_column_name, labels.map(str), records, strict=True)])


def _format_column_name(label: str, lineage: tuple[str, ...]) -> str:
    if not any(lineage):
        return label
    lowest = max(index for index, name in enumerate(lineage) if name)
    taxon = format_taxon(lineage[: lowest + 1])
    if LINEAGE_SYNTAX.search(label):
        return taxon
    is_id = re.search(r"\d|^[ACGT]{20,}$", label) and taxon not in label
    return f"{taxon} ({label if len(label) <= 10 else label[:6] + '…'})" if is_id else label


def _find_noun(header: Hashable, nouns: Iterable[str]) -> str:
    """Return that of `nouns` which `header`, such as "#SampleID", consists of, or ""."""
    forms = {form.casefold(): noun for noun in nouns for form in (noun, _make_plural(noun))}
    match = _HEADER.fullmatch(str(header))
    return forms.get(match["noun"].casefold(), "") if match else ""


def _make_plural(noun: str) -> str:
    return _IRREGULAR_PLURALS.get(noun) or re.sub("(?<=[^aeiou])y$", "ie", noun) + "s"


def _make_singular(plural: str) -> str:
    irregular = (noun for noun, known in _IRREGULAR_PLURALS.items() if plural == known)
    return next(
        irregular, re.sub("ies$", "y", re.sub("(?<=[cs]h)es$", "", plural)).removesuffix("s")
    )

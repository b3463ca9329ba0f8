"""Lineages in column metadata or labels, and the groups of columns that they define."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array
from ordinate.data.labels import convert_to_text, get_argument_indices
from ordinate.exceptions import TableError

type Grouping = str | Mapping[Any, Hashable] | pd.Series
type Lineage = tuple[str, ...]  # names from the highest rank down; "" is unassigned

RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
_RANK_BY_PREFIX = dict(zip("dkpcofgst", RANKS, strict=True)) | {"sk": "domain"}
_POSITIONAL_RANKS = RANKS[1:]
_LINEAGE_COLUMN = re.compile(r"taxon(omy)?|(consensus.?)?lineage", re.IGNORECASE)
LINEAGE_SYNTAX = re.compile(r"[;|]|^[a-z]{1,2}__|,[a-z]:")
_SEPARATOR = re.compile(r"[;|]|,(?=[a-z]:)")
# "g__Name", "D_5__Name" or "g:Name", with an optional confidence such as "(100)".
_TAXON = re.compile(r"(?:(?P<prefix>[a-z]{1,2})(?:__|:)|D_\d+__|__)?(?P<name>.*?)(?:\([\d.]+\))?")
_UNASSIGNED = re.compile(
    r"|n/?a|(unassigned|unclassified|uncultured|unidentified|unknown)([ _].*)?|.*_unclassified",
    re.IGNORECASE,
)


class ColumnGroups(NamedTuple):
    """The group index of each column, and the labels, metadata and notes of the groups."""

    indices: Array
    labels: pd.Index
    metadata: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()


def group_columns(by: Grouping, columns: pd.Index, metadata: pd.DataFrame | None) -> ColumnGroups:
    """Resolve the argument of `Table.aggregate_columns`. Groups are in order of appearance."""
    if isinstance(by, Mapping | pd.Series):
        return _group_by_mapping(pd.Series(by, dtype=object), columns)
    if not isinstance(by, str):
        raise TableError(
            "`by` must be a rank, a column of `column_metadata`, a mapping or a Series; "
            f"got {type(by).__name__}."
        )
    metadata = pd.DataFrame(index=columns) if metadata is None else metadata
    lineages = get_lineages(metadata, columns)
    rank = by.casefold()
    if rank in RANKS[:2] and rank not in lineages:  # databases use either for the highest rank
        rank = RANKS[1 - RANKS.index(rank)]
    if rank in lineages:
        return _group_by_lineage(lineages.loc[:, :rank])
    if by in metadata:
        return _group_by_mapping(metadata[by].set_axis(columns), columns)
    available = dict.fromkeys(map(str, [*lineages, *metadata]))
    remedy = f"available: {format_list(available, 12)}" if available else "the table has neither"
    raise TableError(
        f"by={by!r} is not a rank of the taxonomy or a column of `column_metadata`; {remedy}. "
        "Read the table with taxonomy=, or pass a mapping from column label to group."
    )


def _group_by_mapping(mapping: pd.Series, columns: pd.Index) -> ColumnGroups:
    groups = pd.Series(columns, dtype=object)
    if mapping.index.equals(columns):
        values = mapping.to_numpy(object)
    else:
        is_listed = convert_to_text(columns).isin(convert_to_text(mapping.index))
        values = np.full(len(columns), None)
        indices = get_argument_indices("by", columns[is_listed], mapping.index)
        values[is_listed] = mapping.to_numpy(object)[indices]
    is_mapped = np.array([not pd.isna(value) and value != "" for value in values])
    if not is_mapped.any():
        raise TableError(
            f"`by` gives no group for any column ({format_list(columns, 3)}). "
            "Its keys must be the table's column labels."
        )
    groups[is_mapped] = values[is_mapped]
    indices, labels = groups.factorize()
    unmapped = columns[~is_mapped]
    note = f"Kept {format_count(len(unmapped), 'column')} with no group: {format_list(unmapped)}."
    return ColumnGroups(
        indices, pd.Index(labels).infer_objects(), notes=(note,) * bool(len(unmapped))
    )


def _group_by_lineage(lineages: pd.DataFrame) -> ColumnGroups:
    """Group on the complete lineage, so that homonyms and unassigned taxa stay under a parent."""
    indices, unique = pd.Series(lineages.itertuples(index=False, name=None)).factorize()
    names = [format_taxon(lineage) for lineage in unique]
    counts = Counter(names)
    labels = pd.Index(
        name if counts[name] == 1 else ";".join(lineage)
        for name, lineage in zip(names, unique, strict=True)
    )
    metadata = pd.DataFrame(list(unique), labels, lineages.columns)
    return ColumnGroups(indices, labels, metadata.where(metadata != ""))


def format_taxon(lineage: Lineage) -> str:
    """Return the name of the last rank of `lineage`, with its parent if it needs one."""
    *parents, name = lineage
    parent = next(filter(None, reversed(parents)), "")
    if not name:
        return f"Unassigned {parent}".strip()
    return f"{parent} {name}".strip() if name.isalpha() and name.islower() else name  # an epithet


def get_lineages(metadata: pd.DataFrame, columns: pd.Index) -> pd.DataFrame:
    """Return one column per known rank, from rank columns or else from lineage strings."""
    records = _parse_lineage_strings(metadata, columns)
    for name, values in metadata.items():
        if (rank := str(name).casefold()) in RANKS:
            records[rank] = [_parse_taxon(text)[1] for text in _get_strings(values)]
    return records[[rank for rank in RANKS if rank in records]].fillna("")


def _parse_lineage_strings(metadata: pd.DataFrame, columns: pd.Index) -> pd.DataFrame:
    named = [values for name, values in metadata.items() if _LINEAGE_COLUMN.fullmatch(str(name))]
    for values in [*named, pd.Series(columns), *(values for _, values in metadata.items())]:
        strings = _get_strings(values)
        match_count = sum(bool(LINEAGE_SYNTAX.search(text)) for text in strings)
        if match_count > (0 if any(values is other for other in named) else len(strings) / 2):
            return pd.DataFrame(map(_parse_lineage, strings))
    return pd.DataFrame(index=pd.RangeIndex(len(columns)))


def _parse_lineage(text: str) -> dict[str, str]:
    """Return names by rank: by prefix if the lineage has any, and otherwise by position."""
    taxa = [_parse_taxon(part) for part in _SEPARATOR.split(text.strip().rstrip(";"))]
    if any(rank for rank, _ in taxa):
        return {rank: name for rank, name in taxa if rank}
    names = [name for _, name in taxa if name.casefold() != "root"]
    pairs = zip(_POSITIONAL_RANKS, names, strict=False)
    return dict(pairs) if any(names) else {}


def _parse_taxon(text: str) -> tuple[str | None, str]:
    """Return the rank that the prefix gives, if any, and the name, which is "" if unassigned."""
    match = _TAXON.fullmatch(" ".join(text.split()))
    assert match  # every part of the pattern is optional
    name = match["name"].strip()
    return _RANK_BY_PREFIX.get(match["prefix"]), "" if _UNASSIGNED.fullmatch(name) else name


def _get_strings(values: pd.Series) -> list[str]:
    return [str(value) for value in values.astype(object).fillna("")]

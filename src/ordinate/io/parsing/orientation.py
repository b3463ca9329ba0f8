"""Which axis of a file holds the sites."""

import re
from collections.abc import Sequence

from ordinate._formatting import format_list
from ordinate.data import Table
from ordinate.io.parsing.header_patterns import is_species_name, score_site_name
from ordinate.notes import Note

# "k__Bacteria", "D_0__Bacteria", "Bacteria;Firmicutes;Bacilli", or SINTAX's "d:Bacteria,p:..."
LINEAGE = re.compile(r"(?:[a-z]{1,2}|D_\d+)__.*|[^;]+;[^;]+;.+|[dk]:[^,]+,p:.+")
_FEATURE = re.compile(
    rf"{LINEAGE.pattern}|[ACGTN]{{30,}}"
    r"|(?i:(?:\w{1,4}_)?(?:[zms]?otu|asv|esv|denovo|taxon|species|uniref\d+_)[ _.-]?\w*\d\w*.*)"
)
_LATIN_ENDING = "(?:a|ae|um|us|is|es|ex|ix|ax|ii|ens|ans|ur|or|on|ale|re|se|le|os|ys|as)"
# Labels that are taxa as a rule, but could also be samples.
_PROBABLE_TAXON = re.compile(
    r"[0-9a-f]{32}"
    rf"|(?:[A-Z][a-z]{{2,}}|[A-Z]\.)[ _.](?:[a-z-]{{2,}}{_LATIN_ENDING}|spp?)(?:\W.*)?"
)
_SAMPLE = re.compile(
    r"(?i:s|site|sample|plot|rel(?:ev[eé])?|station|quadrat|grave|[sed]rr)[ _.-]?\d+[a-z]?"
)
_SAMPLE_SIZE = 200


def find_transpose_reason(
    corner: str, rows: Sequence[str], columns: Sequence[str], has_taxonomy: bool
) -> str:
    """Return the evidence that a file has its taxa in rows, or "" if there is none."""
    site_score = score_site_name(corner)
    if is_species_name(corner):
        return f"the corner cell is {corner!r}"
    if has_taxonomy and site_score < 1:
        return "each line has a taxonomy"
    patterns = [_FEATURE, _PROBABLE_TAXON] if site_score < 2 else [_FEATURE]
    rows_are_taxa = any(_match_most(pattern, rows) for pattern in patterns)
    if rows_are_taxa and not _are_taxa(columns):
        return f"the row labels, such as {rows[0][:40]!r}, are taxa"
    return ""


def is_orientation_ambiguous(corner: str, rows: Sequence[str], columns: Sequence[str]) -> bool:
    """Return whether the columns are labelled like samples, or the rows like taxa."""
    if _are_taxa(columns):
        return False
    if _are_taxa(rows):
        return True
    if _match_most(_SAMPLE, rows) or score_site_name(corner) > 1:
        return False
    rows_are_words = _match_most(re.compile(r"\D+"), rows)
    return _match_most(_SAMPLE, columns) or (
        rows_are_words and _match_most(re.compile(r".*\d.*"), columns)
    )


def orient_table(
    table: Table, transpose: bool | None, reason: str = "", is_ambiguous: bool = False
) -> Table:
    """Transpose `table`, which is laid out as in its file, on request or if there is a `reason`."""
    is_transposed = bool(reason) if transpose is None else transpose
    if not is_transposed and not (is_ambiguous and transpose is None):
        return table
    table = table.transpose() if is_transposed else table
    cause = ", as requested" if transpose else f", because {reason}" if reason else ""
    message = (
        f"{'Transposed' if is_transposed else 'Not transposed'}{cause}: the rows (sites or "
        f"samples) are {format_list(table.rows, 2)}, and the columns (species or types) are "
        f"{format_list(table.columns, 2)}."
    )
    if transpose is None:
        message += f" If not, pass transpose={not is_transposed}."
    return table.with_notes(Note(message, "orientation", transposed=is_transposed))


def _are_taxa(labels: Sequence[str]) -> bool:
    return _match_most(_FEATURE, labels) or _match_most(_PROBABLE_TAXON, labels)


def _match_most(pattern: re.Pattern[str], labels: Sequence[str]) -> bool:
    sample = labels[:_SAMPLE_SIZE]
    return sum(bool(pattern.fullmatch(label)) for label in sample) > 0.6 * len(sample)

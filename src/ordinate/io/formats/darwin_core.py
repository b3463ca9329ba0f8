"""Darwin Core occurrences, as GBIF and OBIS publish them."""

from ordinate._formatting import format_list
from ordinate.data import Table
from ordinate.exceptions import TableError
from ordinate.io.formats.long import build_long_table, find_absences
from ordinate.io.input_file import InputFile
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.header_patterns import normalize_name
from ordinate.io.parsing.missing_values import MISSING_LABELS
from ordinate.io.parsing.record_layout import RecordLayout

# The terms for each role, in order of preference.
_SITE_TERMS = ("eventid", "locationid", "locality")
_TAXON_TERMS = ("scientificname", "species", "taxonid")
_AMOUNT_TERMS = ("organismquantity", "individualcount")
_SIGNATURE_TERMS = ("occurrencestatus", "occurrenceid", "basisofrecord", *_AMOUNT_TERMS)


def read_darwin_core(file: InputFile) -> Table | None:
    grid = file.grid
    if file.options.long not in (None, True) or grid.shape[1] > 500:
        return None
    terms = {normalize_name(name).removeprefix("dwc"): j for j, name in enumerate(grid.header)}
    if terms.keys().isdisjoint(_SIGNATURE_TERMS):
        return None
    site, taxon = (_find_filled(grid, terms, role) for role in (_SITE_TERMS, _TAXON_TERMS))
    if site is None or taxon is None:
        return None
    present = grid.select_rows(~find_absences(grid))
    amount = _find_filled(present, terms, _AMOUNT_TERMS)
    if amount == terms.get("organismquantity", -1) and "organismquantitytype" in terms:
        units = set(present.get_labels(terms["organismquantitytype"])) - set(MISSING_LABELS)
        if len(units) > 1:
            raise TableError(
                f"organismQuantity mixes the units {format_list(sorted(units))}. Keep the records "
                f"of one, or read presences with long={grid.header[site], grid.header[taxon]!r}."
            )
    return build_long_table(grid, RecordLayout(site, taxon, amount), file.options)


def _find_filled(grid: Grid, terms: dict[str, int], role: tuple[str, ...]) -> int | None:
    """Return the fullest column of this role, or None if all are empty."""
    columns = [terms[term] for term in role if term in terms]
    filled = {column: (~grid.get_labels(column).isin(MISSING_LABELS)).sum() for column in columns}
    return max(filled, key=filled.__getitem__) if any(filled.values()) else None

"""What the names in a header say about the table."""

import re
from unicodedata import normalize

from ordinate.io.escaping import unescape_formula

_SUFFIX = r"(e?s)?(ids?|names?|codes?|no|nr|number|labels?)?"
_SPECIES = re.compile(
    "((plant|tree|animal|bird|fish)?species|common(?=name)|spp?|taxon|taxa|taxonomy|z?otu|asv"
    "|esv|gene|clade|genus|organism|scientific|latin|arte?i?fact(type)?|art|arten|esp[eè]ce"
    f"|especie|soort){_SUFFIX}"
    "|featureid"  # QIIME's; a plain "feature" is a pit or a grave to an archaeologist
)
_SITE = re.compile(
    "(site|sample|plot|relev[eé]|quadrat|station|stand|grave|context|assemblage|locality|location"
    f"|transect|trap|unit|level|layer|depth|year|age|group|row|index|subject|cell|feature){_SUFFIX}"
    "|eventid"
)
_GENERIC_IDS = ("id", "name", "no", "nr", "code", "label", "unnamed0", "x")
_MEASUREMENTS = ("depth", "year", "age", "x", "level", "layer", "group", "index")
_COUNT = re.compile(
    "(count|abundance|value|cover|n|freq|frequency|read|number|individual|individualcount"
    "|quantity|biomass|density|amount)s?"
)
_TAXONOMY = re.compile(
    "taxonomy|taxon|(consensus)?lineage|domain|kingdom|phylum|class|order|family|genus|species"
    "|sequence|confidence|ncbitaxid"
)
_DECORATION = re.compile(r"[\\/(].*|[\W_]")
_MARKS = ("", ".", "-", "NA", "NaN", "nan", "r", "+", "2m", "2a", "2b", "x", "TRUE", "FALSE")
_NUMBER = re.compile(r"[+-]?([0-9][0-9.,]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")


def clean_label(cell: str) -> str:
    """Strip whitespace and any formula escape, and compose accents (Unicode NFC)."""
    text = cell.strip()
    if cell.startswith(' "') and text.endswith('"'):  # the space hid these quotes from the parser
        text = text[1:-1]
    return normalize("NFC", unescape_formula(text))


def normalize_name(name: str) -> str:
    r"""Keep the letters and digits, in lower case. "Species \ Site" gives "species"."""
    return _DECORATION.sub("", name).lower()


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def is_amount(cell: str) -> bool:
    """Return whether `cell` is a number, or a mark that replaces one."""
    return is_number(cell.strip().removesuffix("%")) or cell.strip() in _MARKS


def is_species_name(name: str) -> bool:
    return bool(_SPECIES.fullmatch(normalize_name(name)))


def is_site_name(name: str) -> bool:
    normalized = normalize_name(name)
    return normalized in _GENERIC_IDS or (
        bool(_SITE.fullmatch(normalized)) and not is_species_name(name)
    )


def score_site_name(name: str) -> int:
    """Rank "plot" (2) above "code" or "year" (1), other names (0), and "species" (-1)."""
    if is_species_name(name):
        return -1
    return is_site_name(name) + (is_id_name(name) and normalize_name(name) not in _GENERIC_IDS)


def is_id_name(name: str) -> bool:
    """Exclude a depth or a year, which may label the rows but may also be a measurement."""
    is_label = is_site_name(name) or is_species_name(name)
    return is_label and normalize_name(name) not in _MEASUREMENTS


def is_count_name(name: str) -> bool:
    return bool(_COUNT.fullmatch(normalize_name(name)))


def is_taxonomy_name(name: str) -> bool:
    return bool(_TAXONOMY.fullmatch(normalize_name(name)))


def is_remark_name(name: str) -> bool:
    return bool(re.fullmatch("(note|remark|comment|description)s?", normalize_name(name)))


def get_stem(name: str) -> str | None:
    """Return the "sp" of "sp12", or None if `name` does not end in a number."""
    match = re.fullmatch(r"(\D+)\d+", name)
    return match[1] if match else None

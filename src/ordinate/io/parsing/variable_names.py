"""Names and units that mark a column as a variable (an id, a coordinate, an age), not a taxon."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum

_ID_WORDS = {"id", "no", "nr", "num", "number", "code", "key", "taxid"}
_QUANTITY = re.compile(
    "ph|age|year|yr|month|day|date|depth|thickness|elev(ation)?|alt(itude)?|lat(itude)?|lng"
    "|lon(g|gitude)?|easting|northing|utm[xyen]?|[xy]?coord(inate)?s?|temp(erature)?|moisture"
    "|salinity|cond(uctivity)?|precip(itation)?|rainfall|slope|aspect|area|volume"
    "|weight|length|loi|distance"
    "|conc(entration)?|influx|spike|marker|exotics?|tablets?|added|replicate|serial|bp|cm|ka"
    "|catalog(ue)?|inventory|accession|site|sample|plot|transect|block|quadrat|phase|station"
    "|tiefe|h[oö]he|jahr|alter|rechtswert|hochwert|profondeur|ann[eé]e|profundidad|edad|diepte"
)
_QUALIFIER = re.compile(
    "[a-z]|cal|calibrated|ka|kyr|ad|bc|ce|cm|mm|km|ft|ml|deg|dd|decimal|top|bottom|base|mid|min|max"
    "|mean|median|best|upper|lower|soil|water|air|sed|sediment|dry|wet|core|pollen|lycopodium"
    "|counted|find|lab|tax(on|onomy)?|ncbi|wgs|model|years|in|of|sampling"
)
_NUMBERED_QUANTITY = re.compile(r"(?i)utm|wgs|loi|14c|c14")
_BRACKETS = re.compile(r"\[([^\]]*)\]|\(([^)]*)\)")
_ABUNDANCE_UNIT = re.compile(r"%|(#|n|ind\.?|counts?|grains|cells|valves|NISP)( ?/.+)?")
_PER_VOLUME = re.compile(r".+/ ?(cm|[mk]?[glL])(\*\*|\^)?[23²³]?(/\w+)?")
_PHYSICAL_UNIT = re.compile(
    r"[cmkµ]?m(\*\*|\^)?[23²³]?|ft|[mkµ]?g|ml|mbsf|mcd|m ?a\.?s\.?l\.?|ka|kyr|Ma|yrs?|years"
    r"|.*\b(BP|AD|BCE?|CE)\b.*|°.*|deg.*|pp[mbt]|psu|‰.*|[µmnk]?(g|mol|S|eq) ?/.+|cm/.+|"
    + _PER_VOLUME.pattern
)


class NameEvidence(IntEnum):
    NONE = 0
    WEAK = 1  # contains a variable's word, as "Find no." does
    STRONG = 2  # has only such words, or a physical unit, as "Depth top" and "Sand (g)" do
    OTHER_UNIT = 3  # has another unit than the abundances have


def classify_names(names: Sequence[str]) -> list[NameEvidence]:
    """Return the evidence that each name is a variable's. What most names share is no evidence."""
    units, main_unit = list(map(get_unit, names)), find_abundance_unit(names)
    words = list(map(_split_words, names))
    frequencies = Counter(
        item for unit, ws in zip(units, words, strict=True) for item in {unit, *ws}
    )
    common = {item for item, count in frequencies.items() if count > max(2, len(names) / 2)}
    letters = {name.lower() for name in names if len(name) == 1}
    axes = letters if {"x", "y"} <= letters <= {"x", "y", "z"} else set()  # not of an alphabet

    def classify(name: str, unit: str, words: list[str]) -> NameEvidence:
        if main_unit and unit and unit != main_unit:
            return NameEvidence.OTHER_UNIT
        if name.lower() in axes or (unit not in common and _PHYSICAL_UNIT.fullmatch(unit)):
            return NameEvidence.STRONG
        if (words and words[0] in common) or (words == ["no"] and "yes" in frequencies):
            return NameEvidence.NONE
        return _classify_words(name, words)

    return list(map(classify, names, units, words, strict=True))


def is_variable_name(name: str) -> bool:
    return classify_names([name])[0] >= NameEvidence.STRONG


def get_unit(name: str) -> str:
    """Return the unit in brackets, as in "Age [ka BP]", or ""."""
    texts = (square or round_ for square, round_ in _BRACKETS.findall(name))
    units = (t for t in texts if _ABUNDANCE_UNIT.fullmatch(t) or _PHYSICAL_UNIT.fullmatch(t))
    return next(units, "")


def find_abundance_unit(names: Sequence[str]) -> str:
    """Return the most common unit of abundance, if a third of `names` have it. Counts win a tie."""
    counts = Counter(filter(_ABUNDANCE_UNIT.fullmatch, map(get_unit, names)))
    unit = max(counts, key=lambda unit: (counts[unit], unit == "#"), default="")
    return unit if counts[unit] >= max(2, len(names) / 3) else ""


def _split_words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", _BRACKETS.sub(" ", name))
    return re.findall(r"[^\W\d_]+", spaced.lower())


def _classify_words(name: str, words: list[str]) -> NameEvidence:
    quantities = list(filter(_QUANTITY.fullmatch, words))
    id_words = [word for word in words if word in _ID_WORDS]
    others = [word for word in words if word not in quantities and word not in id_words]
    if _PER_VOLUME.fullmatch(name):
        return NameEvidence.STRONG
    if re.search(r"\d", _BRACKETS.sub("", name)) and not _NUMBERED_QUANTITY.search(name):
        return NameEvidence.NONE  # one of a series, such as "Plot 3" or "Age 18-24"
    if (quantities or (id_words and others)) and all(map(_QUALIFIER.fullmatch, others)):
        return NameEvidence.STRONG
    # Shorter words, such as "lat", are also abbreviations of epithets.
    has_quantity = any(len(word) > 4 or word in ("age", "conc", "year") for word in quantities)
    has_quantity |= words in (["top"], ["bottom"])
    ends_as_id = bool(words) and (words[-1] in _ID_WORDS or words[-1].endswith(("nr", "nummer")))
    return NameEvidence.WEAK if has_quantity or ends_as_id else NameEvidence.NONE

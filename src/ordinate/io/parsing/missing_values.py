"""The words for a missing value."""

import re

# Missing in any column, in exactly this spelling.
MISSING_LABELS = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan")
# Missing among numbers, in any case. Among categories, "None" or "ND" may be a level.
MISSING_NUMBERS = (
    *dict.fromkeys(label.lower() for label in MISSING_LABELS if label),
    *("n.a.", "<na>", "null", "none", "nd", "n.d.", "?"),
)
# What a table that never writes 0 has in its place.
BLANK_MARKS = ("", ".", "-", "\u2013", "\u2014", "\u00b7")
# The vocabulary of the sequence archives (INSDC), which QIIME 2 also uses.
INSDC_MISSING = ("not applicable", "missing", "not collected", "not provided", "restricted access")
MISSING_REASON = re.compile(rf"(?i)(?:{'|'.join(INSDC_MISSING)}|unknown|missing.*)")

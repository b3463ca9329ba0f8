"""Text that a spreadsheet would run as a formula is written after a ', and read without it."""

import re

_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def escape_formula(text: str) -> str:
    """Prefix ' to `text` if it starts like a formula and is not a negative number."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape_formula(text: str) -> str:
    """Invert `escape_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text

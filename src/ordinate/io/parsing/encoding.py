"""From bytes to text."""

import re
from io import BytesIO
from itertools import islice

from ordinate.exceptions import TableError
from ordinate.notes import Note

_WESTERN = "cp1252"
_UNICODE = ("utf-8", "utf-8-sig", "utf-16")
_CANDIDATES = (*_UNICODE, _WESTERN, "cp1250", "iso8859-2", "cp1251", "koi8-r", "mac-roman", "cp932")
_MIN_CONFIDENCE = 0.01  # a few labels score far lower than prose does
_SAMPLE_LINES = 500


def decode_text(data: bytes, encoding: str | None) -> tuple[str, tuple[str, ...]]:
    """Return the text, and a note if `encoding` was None and the text is not in Unicode."""
    notes: tuple[str, ...] = ()
    if encoding is None:
        encoding, notes = ("utf-8", ()) if data.isascii() else _detect_encoding(data)
    try:
        text = data.decode(encoding)
    except LookupError, TypeError:
        raise TableError(f"encoding= must name a text encoding; got {encoding!r}.") from None
    except UnicodeError as error:
        start = getattr(error, "start", 0)
        excerpt = data[max(0, start - 20) : start + 20].decode(encoding, "replace")
        raise TableError(
            f"The text is not valid in the encoding {encoding}, near {excerpt!r}. Pass the "
            "file's encoding with encoding=, or save it as CSV in UTF-8."
        ) from None
    if "\0" in text:
        raise TableError(
            "The file is neither a format that ordinate reads nor text. Save the table as CSV in "
            "UTF-8. For UTF-16 without a byte-order mark, pass encoding='utf-16-le'."
        )
    return text.lstrip("\ufeff"), notes


def _detect_encoding(data: bytes) -> tuple[str, tuple[str, ...]]:
    from chardet import detect_all

    # Numbers say nothing about the encoding, and would drown the few labels that do.
    lines = b"".join(islice((line for line in BytesIO(data) if not line.isascii()), _SAMPLE_LINES))
    fields = [f for f in dict.fromkeys(re.split(rb'[,;\t\r\n"]', lines)) if not f.isascii()]
    sample = head if b"\0" in (head := data[:1000]) else b" ".join(fields)  # UTF-16 cannot be split
    results = detect_all(
        sample, ignore_threshold=True, include_encodings=_CANDIDATES, compat_names=False
    )
    scores = {result["encoding"] or "latin-1": result["confidence"] for result in results}
    scores[_WESTERN] = 2 * scores.get(_WESTERN, 0) + _MIN_CONFIDENCE / 10  # the most common
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    best = ranked[0]
    if best in _UNICODE:
        return best, ()
    example = max(fields[:20], key=lambda field: sum(byte > 127 for byte in field[:40]))[:40]
    readings = {name: example.decode(name, "replace") for name in ranked[:3]}
    if best != _WESTERN and scores[best] < _MIN_CONFIDENCE:
        choices = ", or ".join(
            f"{text!r} with encoding={name!r}" for name, text in readings.items()
        )
        raise TableError(
            f"The text is not UTF-8, and its encoding is ambiguous: one label reads {choices}. "
            "Pass the right encoding, or save the file as CSV in UTF-8."
        )
    message = (
        f"The text is not UTF-8, and was read in the encoding {best}. "
        f"If {readings[best]!r} is misspelled, pass the right one with encoding=."
    )
    return best, (Note(message, "encoding", encoding=best),)

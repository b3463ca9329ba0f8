"""Notes: text for the reader, with a code and values for the program."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self

from ordinate.exceptions import OrdinateWarning


class Note(str):
    """A message about what was set aside or chosen. Logic reads `code`, never the text.

    Parameters
    ----------
    text
        The message.
    code
        A stable identifier, such as "disconnected".
    **values
        The quantities that the message reports.
    """

    code: str
    values: Mapping[str, Any]

    def __new__(cls, text: str, code: str = "", **values: Any) -> Self:
        note = super().__new__(cls, text)
        note.code, note.values = code, values
        return note


def has_code(note: str, code: str) -> bool:
    """Return whether `note` is a `Note` with this `code`."""
    return isinstance(note, Note) and note.code == code


def find_note(notes: Iterable[str], code: str) -> Note | None:
    """Return the first of `notes` that has this `code`, or None."""
    return next((note for note in notes if isinstance(note, Note) and note.code == code), None)


def emit_warning[Text: str](note: Text) -> Text:
    """Issue `note` as an `OrdinateWarning`, and return it so that the result can keep it."""
    warnings.warn(note, OrdinateWarning, stacklevel=3)
    return note

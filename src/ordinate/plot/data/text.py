"""Sanitizing, truncating and looking up user-supplied labels."""

import re
from collections.abc import Hashable, Iterable
from unicodedata import east_asian_width

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.exceptions import TableError

type LabelSelection = Iterable[Hashable] | str | int

# XML forbids most of these, and the rest break lines or reverse the text that follows.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+"
)


def sanitize_label(label: object) -> str:
    """Return `label` as one line of text, without control characters."""
    return _UNPRINTABLE.sub(" ", str(label))


def truncate_label(label: object, max_width: int = 28) -> str:
    """Sanitize `label`, and elide its middle, since ids and lineages differ at the ends."""
    text = sanitize_label(label)
    if not text.isascii() and any(east_asian_width(character) == "W" for character in text):
        max_width = max_width * 3 // 5
    if len(text) <= max_width:
        return text
    return f"{text[: (max_width - 1) // 2]}…{text[-(max_width // 2) :]}"


def capitalize_first(text: str) -> str:
    """Capitalize the first character of `text`, and keep the case of the rest."""
    return text[0].upper() + text[1:]


def find_label_indices(name: str, requested: LabelSelection, *label_sets: pd.Index) -> list[Array]:
    """Return the indices of `requested` in each of `label_sets`, compared as text.

    A label that is in none of them raises `TableError`, which names the parameter `name`.
    """
    if isinstance(requested, str) or not isinstance(requested, Iterable):
        requested = [requested]
    labels = pd.Index([str(label) for label in requested]).unique()
    if labels.empty:
        return [np.empty(0, int) for _ in label_sets]
    indices = np.array([known.map(str).get_indexer(labels) for known in label_sets])
    if (is_unknown := (indices < 0).all(axis=0)).any():
        unknown, known = format_list(labels[is_unknown]), format_list(label_sets[-1], 4)
        raise TableError(f"`{name}` has unknown labels: {unknown}. Valid labels include {known}.")
    return [row[row >= 0] for row in indices]

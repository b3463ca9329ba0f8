"""Lists and counts in messages."""

from collections.abc import Collection
from itertools import islice
from typing import SupportsIndex


def format_list(labels: Collection[object], max_items: int = 6) -> str:
    """Return 'A, B and C', or 'A, B and 12 more' beyond `max_items`."""
    shown = [str(label) for label in islice(labels, max_items)]
    if len(labels) > max_items:
        shown.append(f"{len(labels) - max_items:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def format_count(count: SupportsIndex, noun: str, plural: str | None = None) -> str:
    """Return '1 row', or '1,200 rows'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"

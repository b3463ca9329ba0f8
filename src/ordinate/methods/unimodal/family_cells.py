"""Validation of a table's cells for a family, and the ordinal family's classes."""

from collections import Counter

import numpy as np

from ordinate._formatting import format_list
from ordinate._typing import Array, Chunk, Matrix
from ordinate.data import Table
from ordinate.data.cells import is_integer_valued
from ordinate.data.validity import locate_cells
from ordinate.exceptions import TableError
from ordinate.families import Family
from ordinate.families.ordinal import Ordinal
from ordinate.families.zero_inflated import ZeroInflatedNegativeBinomial
from ordinate.notes import Note, emit_warning
from ordinate.parallel import chunks

MAX_CLASS_COUNT = 20


def configure_family(family: Family, table: Table, mask: Array | float | None) -> Family:
    """Return `family` for the unmasked cells of `table`. Raise `TableError` if they are invalid."""
    if isinstance(family, ZeroInflatedNegativeBinomial) and not is_integer_valued(table.values):
        _, location, value = locate_cells(table, lambda cells: cells % 1 != 0)
        raise TableError(
            f"The cell at {location} is {value:g}, but family={family.name!r} needs integer "
            "counts. For amounts with many zeros, use family='tweedie'."
        )
    if not isinstance(family, Ordinal):
        return family
    mask = mask if isinstance(mask, np.ndarray) else None
    classes, frequencies = count_classes(table.values, mask)
    if not 2 <= len(classes) <= MAX_CLASS_COUNT:
        is_excess = len(classes) > MAX_CLASS_COUNT
        raise TableError(
            f"family='ordinal' needs 2 to {MAX_CLASS_COUNT} distinct values; the table has "
            f"{'at least ' * is_excess}{len(classes)}: {_format_values(classes)}. "
            + "Bin the cells into classes, or use family='tweedie' for amounts."
            * is_excess
        )
    return Ordinal.from_frequencies(classes, frequencies)


def count_classes(values: Matrix, mask: Array | None = None) -> tuple[Array, Array]:
    """Return the sorted distinct values outside `mask`, and their frequencies.

    The result is complete only if there are at most `MAX_CLASS_COUNT`.
    """

    def count_chunk(chunk: Chunk, mask: Array | None) -> Counter[float]:
        cells, size = chunks.get_stored_values(chunk).ravel(), chunk.shape[0] * chunk.shape[1]
        if mask is not None:
            cells = chunks.to_dense(chunk)[np.broadcast_to(mask, chunk.shape) == 0]
            size = len(cells)
        distinct, counts = (x[: MAX_CLASS_COUNT + 1] for x in np.unique(cells, return_counts=True))
        stored = Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
        return stored + Counter({0.0: size - len(cells)})

    counts = sorted(chunks.sum_chunks(count_chunk, values, mask).items())
    classes, frequencies = np.array(counts, float).reshape(-1, 2).T
    return classes, frequencies


def check_new_cells(family: Family, table: Table) -> None:
    """Raise or warn if the new rows in `table` have cells that the fitted `family` cannot have."""
    if not isinstance(family, Ordinal):
        configure_family(family, table, None)
    elif len(unseen := np.setdiff1d(count_classes(table.values)[0], family.classes)):
        text = (
            f"The new rows have values that are not among the fit's classes: "
            f"{_format_values(unseen)}. Each was read as the class below it, or as the lowest."
        )
        emit_warning(Note(text, "unseen_classes", classes=unseen.tolist()))


def _format_values(values: Array) -> str:
    return format_list([f"{value:g}" for value in values])

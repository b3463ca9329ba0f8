"""scikit-bio's ordination format, ordination.txt, which QIIME 2 and Emperor use."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.data.labels import check_unique
from ordinate.exceptions import TableError

ORDINATION_SIGNATURE = "Eigvals\t"


@runtime_checkable
class SkbioOrdination(Protocol):
    """A `skbio.OrdinationResults`."""

    @property
    def eigvals(self) -> Any: ...
    @property
    def proportion_explained(self) -> Any: ...
    @property
    def samples(self) -> Any: ...


class OrdinationContents(NamedTuple):
    """The parts of the format that are used here. `proportions` may be empty."""

    eigenvalues: Array
    proportions: Array
    rows: pd.DataFrame


def convert_skbio_ordination(ordination: SkbioOrdination) -> OrdinationContents:
    """Return the contents of `ordination`, without the axes on which all rows score 0."""
    samples, proportions = ordination.samples, ordination.proportion_explained
    labels = samples.index if isinstance(samples, pd.DataFrame) else None
    ids = getattr(ordination, "sample_ids", None) if labels is None else labels
    rows = pd.DataFrame(np.asarray(samples, float), ids)
    vectors = (np.asarray(each, float) for each in (ordination.eigvals, proportions))
    return _select_axes(next(vectors), np.empty(0) if proportions is None else next(vectors), rows)


def parse_ordination(text: str) -> OrdinationContents:
    """Return the contents of an ordination.txt. Raises `TableError` if it is malformed."""
    lines = (line.rstrip().split("\t") for line in text.split("\n") if line.strip())
    try:
        eigenvalues, proportions = (
            _parse_vector(lines, name) for name in ("Eigvals", "Proportion explained")
        )
        _parse_records(lines, "Species")
        records = _parse_records(lines, "Site")
        values = np.array([record[1:] for record in records], float)
    except ValueError as error:
        raise TableError(f"This is not a valid ordination.txt: {error}.") from None
    rows = pd.DataFrame(values, [record[0] for record in records])
    return _select_axes(eigenvalues, proportions, rows)


def format_ordination(contents: OrdinationContents, columns: pd.DataFrame | None) -> str:
    """Return the text of an ordination.txt."""
    sections = [
        [f"{name}\t{len(vector)}", *[_format_numbers(vector)] * bool(len(vector))]
        for name, vector in zip(("Eigvals", "Proportion explained"), contents[:2], strict=True)
    ]
    frames = {"Species": columns, "Site": contents.rows, "Biplot": None, "Site constraints": None}
    for name, frame in frames.items():
        frame = pd.DataFrame() if frame is None or frame.empty else frame
        labels = (
            re.sub(r"[\t\r\n]", " ", str(label)) for label in frame.index
        )  # no quoting exists
        records = map("{}\t{}".format, labels, map(_format_numbers, frame.to_numpy()), strict=True)
        sections.append([f"{name}\t{frame.shape[0]}\t{frame.shape[1]}", *records])
    return "\n\n".join(map("\n".join, sections)) + "\n"


def _format_numbers(values: Array) -> str:
    return "\t".join(map(repr, values.tolist()))


def _parse_sizes(lines: Iterator[list[str]], name: str) -> list[int]:
    header = next(lines, [""])
    if header[0] != name or len(header) < 2:
        raise ValueError(f"expected the section {name!r}; got {header[0][:40]!r}")
    return [int(size) for size in header[1:]]


def _parse_vector(lines: Iterator[list[str]], name: str) -> Array:
    return np.array(next(lines, []) if _parse_sizes(lines, name)[0] else [], float)


def _parse_records(lines: Iterator[list[str]], name: str) -> list[list[str]]:
    sizes = _parse_sizes(lines, name)
    records = list(islice(lines, sizes[0]))
    if len(records) < sizes[0] or any(len(record) != sizes[-1] + 1 for record in records):
        raise ValueError(f"the section {name!r} must have {sizes[0]} rows of {sizes[-1]} scores")
    return records


def _select_axes(eigenvalues: Array, proportions: Array, rows: pd.DataFrame) -> OrdinationContents:
    """A full PCoA has as many axes as rows, and those with negative eigenvalues are all 0."""
    axis_count, values = rows.shape[1], rows.to_numpy()
    check_unique(rows.index, "row")
    if not values.any() or not np.isfinite(values).all():
        raise TableError("The ordination must have finite row scores that are not all 0.")
    if len(eigenvalues) < axis_count or 0 < len(proportions) < axis_count:
        raise TableError(f"The ordination has {axis_count} axes, but fewer eigenvalues.")
    kept = np.flatnonzero(values.any(axis=0))
    rows = rows.iloc[:, kept].set_axis([f"axis{index + 1}" for index in kept], axis=1)
    return OrdinationContents(eigenvalues[kept], proportions[kept[: len(proportions)]], rows)

"""Exchanging ordinations with scikit-bio, QIIME 2 and Emperor."""

import os
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from ordinate._formatting import format_count
from ordinate._typing import Array, PathName
from ordinate.exceptions import TableError
from ordinate.io.distances import open_artifact_member
from ordinate.io.formats.ordination import (
    OrdinationContents,
    SkbioOrdination,
    convert_skbio_ordination,
    format_ordination,
    parse_ordination,
)
from ordinate.io.options import ReadOptions
from ordinate.io.source import Source, prefix_errors
from ordinate.results.exports import Spectrum, get_proportions
from ordinate.results.ordination import Ordination
from ordinate.results.protocols import HasColumnScores


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExternalOrdination(Ordination):
    """The result of `read_ordination`: row scores that another program computed."""

    method = "external"

    contents: OrdinationContents

    @property
    def row_scores(self) -> pd.DataFrame:
        return self.contents.rows.copy()

    @property
    def eigenvalues(self) -> pd.Series:
        """The eigenvalue of each axis, as given."""
        return pd.Series(self.contents.eigenvalues, self.contents.rows.columns, name="eigenvalue")

    @property
    def explained(self) -> pd.Series:
        """The proportions as given, or else those of the sum of `eigenvalues`."""
        values, axes = self.contents.proportions, self.contents.rows.columns
        given = pd.Series(values, axes) if len(values) else None
        return get_proportions((self.eigenvalues, given)).rename("explained")

    def summary(self) -> str:
        row_count, axis_count = self.contents.rows.shape
        axes = format_count(axis_count, "axis", "axes")
        return f"An imported ordination of {format_count(row_count, 'row')} on {axes}"

    def _flip_axes(self, signs: Array) -> Self:
        return replace(self, contents=self.contents._replace(rows=self.contents.rows * signs))

    def _get_eigenvalues(self) -> Spectrum:
        return self.eigenvalues, self.explained


def read_ordination(source: Source | SkbioOrdination) -> ExternalOrdination:
    """Import an ordination from scikit-bio or QIIME 2. Files need neither to be installed.

    Parameters
    ----------
    source
        An `OrdinationResults`; or a path, open file or "-" that holds an ordination.txt or a
        PCoAResults artifact.

    Returns
    -------
    ExternalOrdination
        With `row_scores`, `eigenvalues` and `explained`. Axes that are all 0 are dropped.

    Raises
    ------
    TableError
        If the file is malformed, an id is repeated, or a score is not finite.
    """
    if isinstance(source, SkbioOrdination):
        return ExternalOrdination(contents=convert_skbio_ordination(source), notes=())
    with prefix_errors(source):
        text, notes = open_artifact_member(source, "ordination.txt", ReadOptions()).decoded
        return ExternalOrdination(contents=parse_ordination(text), notes=notes)


def write_ordination(
    ordination: Ordination, path: PathName, scaling: str | None = None, *, overwrite: bool = False
) -> None:
    """Write scikit-bio's ordination.txt, for QIIME 2 and Emperor. scikit-bio is not needed.

    Parameters
    ----------
    ordination
        Any fit with at least one axis.
    path
        The file to create.
    scaling
        One of the fit's `scalings`; by default the first.
    overwrite
        Replace an existing file. Default False.

    Raises
    ------
    TableError
        If the fit has no axes or no such `scaling`, or the file exists or cannot be written.
    """
    if not isinstance(ordination, Ordination) or ordination.row_scores.empty:
        raise TableError("`ordination` must be a fit with at least one axis, such as od.ca(table).")
    rows, columns = ordination.row_scores, None
    if isinstance(ordination, HasColumnScores):
        rows, columns, _ = ordination.scores(scaling)
    elif scaling is not None:
        raise TableError(f"scaling={scaling!r} needs a fit with named scalings. Omit it.")
    spectrum = ordination._get_eigenvalues()
    eigenvalues, proportions = spectrum[0].to_numpy(), get_proportions(spectrum).to_numpy()
    text = format_ordination(OrdinationContents(eigenvalues, proportions, rows), columns)
    try:
        with open(os.path.expanduser(path), "w" if overwrite else "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise TableError(f"{path} exists. Choose another path, or pass overwrite=True.") from None
    except OSError as error:
        raise TableError(f"Cannot write {path}: {error.strerror or error}.") from error

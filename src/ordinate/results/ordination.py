"""The base classes of what ordination methods return."""

from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from reprlib import repr as abbreviate
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.data import Table, TableLike
from ordinate.data.labels import check_comparable
from ordinate.exceptions import TableError
from ordinate.io.formats.ordination import SkbioOrdination, convert_skbio_ordination
from ordinate.results.axes import Scores, make_axis_frame
from ordinate.results.base import Result
from ordinate.results.calls import record_call
from ordinate.results.exports import Spectrum, export_anndata, export_skbio
from ordinate.results.gradient_estimate import GradientEstimate

type RowScoresLike = (
    Ordination | GradientEstimate | SkbioOrdination | pd.DataFrame | pd.Series | Array
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ordination(Result):
    """Rows on axes. `results.protocols` describes what else an ordination may offer.

    A subclass defines `method`, `row_scores`, `summary` and `_flip_axes`.
    """

    method: ClassVar[str]  # a key of `methods.registry.METHODS`

    @property
    @abstractmethod
    def row_scores(self) -> pd.DataFrame:
        """The rows on each axis, of shape (n_rows, n_axes)."""

    @property
    def row_weights(self) -> Array:
        """The weights, summing to 1, that the method gives to rows."""
        return np.full(len(self.row_scores), 1 / len(self.row_scores))

    @record_call
    def aligned(self, reference: RowScoresLike) -> Self:
        """Return a copy, with each axis reversed if it correlates negatively with `reference`.

        Parameters
        ----------
        reference : Ordination, Analysis, DataFrame or Series
            Rows are matched by id. Axis k is compared with the k-th axis or column.

        Raises
        ------
        TableError
            If `reference` is not numeric, or shares fewer than two row ids with this ordination.
        """
        return self._flip_axes(compute_alignment_signs(self.row_scores, reference))

    def to_skbio(self) -> Any:
        """Return the row scores and eigenvalues as scikit-bio's `OrdinationResults`."""
        title = self.method.upper()
        return export_skbio(self.method, title, self._get_eigenvalues(), self.row_scores, None)

    @abstractmethod
    def _flip_axes(self, signs: Array) -> Self:
        """Return a copy with each axis multiplied by its entry of `signs`, 1 or -1."""

    def _get_eigenvalues(self) -> Spectrum:
        """Return the values for export: by default the row variances, and no proportions."""
        weights = pd.Series(self.row_weights, self.row_scores.index)
        return weights @ (self.row_scores - weights @ self.row_scores) ** 2, None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TableOrdination(Ordination):
    """An ordination of the rows and columns of a table, which can project new rows.

    Attributes
    ----------
    table : Table
        The fitted table, without any rows and columns that were excluded.
    scalings : tuple of str
        The names that `scores` accepts. The first is the default.
    """

    scalings: ClassVar[tuple[str, ...]]

    table: Table

    @property
    def row_scores(self) -> pd.DataFrame:
        """The rows in the default scaling, of shape (n_rows, n_axes)."""
        return self.scores().rows

    @property
    def column_scores(self) -> pd.DataFrame:
        """The columns in the default scaling, of shape (n_columns, n_axes)."""
        return self.scores().columns

    def scores(self, scaling: str | None = None) -> Scores:
        """Return the row and column scores.

        Parameters
        ----------
        scaling : str, optional
            One of `scalings`; by default the first.

        Returns
        -------
        Scores
            `rows` (n_rows, n_axes), `columns` (n_columns, n_axes), and the name of the `scaling`.

        Raises
        ------
        TableError
            If `scaling` is not one of `scalings`.
        """
        scaling = self._resolve_scaling(scaling)
        rows, columns = self._compute_scores(scaling)
        row_frame = make_axis_frame(rows, self.table.rows)
        return Scores(row_frame, make_axis_frame(columns, self.table.columns), scaling)

    def to_anndata(self, scaling: str | None = None) -> Any:
        """Return a copy of the fitted table as an AnnData, with `scores(scaling)`.

        For CA the scores are in `obsm["X_ca"]` and `varm["ca"]`, and the scaling, notes and
        eigenvalues in `uns["ca"]`. Other methods use their own name. Needs `ordinate[anndata]`.
        """
        scores, spectrum = self.scores(scaling), self._get_eigenvalues()
        return export_anndata(self.method, self.table, scores, spectrum, self.notes)

    def to_skbio(self, scaling: str | None = None) -> Any:
        """Return `scores(scaling)` as scikit-bio's `OrdinationResults`.

        For a likelihood model or NMDS, `proportion_explained` compares the axes with one another,
        and sums to 1. Needs `ordinate[skbio]`.
        """
        rows, columns, scaling = self.scores(scaling)
        title = f"{self.method.upper()} in {scaling} scaling"
        return export_skbio(self.method, title, self._get_eigenvalues(), rows, columns)

    @abstractmethod
    def transform(self, new_rows: TableLike) -> pd.DataFrame:
        """Project `new_rows` onto the axes, in the default scaling. Columns match by label."""

    @abstractmethod
    def _compute_scores(self, scaling: str) -> tuple[Array, Array]:
        """Return the row and column scores in `scaling`, which is one of `scalings`."""

    def _resolve_scaling(self, name: str | None) -> str:
        if name is None:
            return self.scalings[0]
        check_choice("scaling", name, self.scalings)
        return name


def compute_alignment_signs(scores: pd.DataFrame, reference: RowScoresLike) -> Array:
    """Return -1 for each axis that correlates negatively with that of `reference`, else 1."""
    target = get_row_scores(reference, "reference")
    check_comparable({"the reference": target.index, "the table": scores.index})
    target = target.rename(index=str)
    if len(text := target.iloc[:, :1].select_dtypes(exclude=["number", "bool"]).columns):
        raise TableError(f"The reference must hold numbers, and {text[0]} does not.")
    scores, target = scores.rename(index=str).align(target, "inner", 0)
    if len(scores) < 2:
        raise TableError("The reference must be indexed by this table's row ids; none match.")
    signs = np.ones(scores.shape[1])
    for axis in range(min(scores.shape[1], target.shape[1])):
        if scores.iloc[:, axis].cov(target.iloc[:, axis].astype(float)) < 0:
            signs[axis] = -1
    return signs


def get_row_scores(source: RowScoresLike, parameter: str = "ordination") -> pd.DataFrame:
    """Return the row scores of a fit or an analysis, or `source` itself as a DataFrame.

    Raises `TableError`, which names `parameter`, if `source` is none of these.
    """
    if isinstance(source, Ordination):
        return source.row_scores
    if isinstance(source, GradientEstimate):
        return source.gradients
    if isinstance(source, SkbioOrdination) and not isinstance(source, pd.DataFrame | pd.Series):
        return convert_skbio_ordination(source).rows
    with suppress(TypeError, ValueError):
        frame = pd.DataFrame(source)
        has_numbers = frame.infer_objects().select_dtypes(["number", "bool"]).size
        if isinstance(source, pd.DataFrame | pd.Series) or has_numbers:
            return frame
    raise TableError(
        f"`{parameter}` must be a fit, or a DataFrame or Series indexed by row id; got "
        f"{abbreviate(source)} of type {type(source).__name__}."
    )

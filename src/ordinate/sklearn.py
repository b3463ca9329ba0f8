"""The methods as scikit-learn transformers, for pipelines and cross-validation.

Each takes the arguments of its function, and keeps the full result in `ordination_`. Since
`transform` is a method here, that argument is called `transformation`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import (
    _check_feature_names_in,
    check_is_fitted,
    check_non_negative,
    validate_data,
)

import ordinate as od
from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.data import Table, TableLike, as_table
from ordinate.engines.transforms import CountTransformName, TransformName
from ordinate.families import FAMILIES, FamilyName
from ordinate.methods.rc.arguments import RCLink, RCPenalty, RCWeights
from ordinate.notes import emit_warning
from ordinate.results.ordination import TableOrdination

__all__ = ["CA", "DCA", "PCA", "RC", "Unimodal"]

_estimator_dataclass = dataclass(eq=False, repr=False)


class _OrdinationTransformer(TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    @abstractmethod
    def _fit_ordination(self, table: Table) -> TableOrdination: ...

    def _needs_counts(self) -> bool:
        return True

    def _projects_empty_rows(self) -> bool:
        return False

    def fit(self, X: TableLike, y: object = None) -> Self:
        """Fit the axes to X, of shape (n_rows, n_columns), and return self. `y` is ignored."""
        self.ordination_ = self._fit_ordination(self._validate_table(X, fitting=True))
        return self

    def transform(self, X: TableLike) -> Array:
        """Return scores of shape (n_rows, n_axes).

        An empty row that cannot be projected gets the centre.
        """
        check_is_fitted(self)
        fit, table = self.ordination_, self._validate_table(X, fitting=False)
        table = table.take(columns=table.columns.get_indexer(fit.table.columns))
        is_projected = (table.margins[0] > 0) | self._projects_empty_rows()
        scores: Array = np.tile(fit.row_weights @ fit.row_scores.to_numpy(), (len(is_projected), 1))
        if not is_projected.all():
            empty = format_list(table.rows[~is_projected])
            emit_warning(f"Rows {empty} have no counts in the fitted columns; they get the centre.")
            table = table.take(is_projected)
        if is_projected.any():
            scores[is_projected] = fit.transform(table).to_numpy()
        return scores

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return "axis1", "axis2", ... for the fitted axes."""
        check_is_fitted(self)
        _check_feature_names_in(self, input_features, generate_names=False)
        return np.asarray(self.ordination_.row_scores.columns, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = self._needs_counts()
        return tags

    def _validate_table(self, X: TableLike, *, fitting: bool) -> Table:
        min_size = 2 if fitting else 1
        values = validate_data(
            self,
            X,
            reset=fitting,
            accept_sparse="csr",
            dtype=float,
            copy=fitting,
            ensure_min_samples=min_size,
            ensure_min_features=min_size,
        )
        if self._needs_counts():
            check_non_negative(values, type(self).__name__)
        table = as_table(values)
        # Resampled rows repeat their ids, and scikit-learn matches columns by position.
        rows = X.index if isinstance(X, pd.DataFrame) and X.index.is_unique else table.rows
        columns = pd.Index(getattr(self, "feature_names_in_", table.columns))
        return Table(table.values, rows, columns)


@_estimator_dataclass
class PCA(_OrdinationTransformer):
    """Principal component analysis; see `ordinate.pca`."""

    n_axes: int = 4
    scale: bool = False
    transformation: TransformName | None = None

    def _fit_ordination(self, table: Table) -> TableOrdination:
        return od.pca(table, self.n_axes, self.scale, self.transformation)

    def _needs_counts(self) -> bool:
        return self.transformation is not None

    def _projects_empty_rows(self) -> bool:
        return True


@_estimator_dataclass
class CA(_OrdinationTransformer):
    """Correspondence analysis; see `ordinate.ca`."""

    n_axes: int = 4
    transformation: CountTransformName | None = None

    def _fit_ordination(self, table: Table) -> TableOrdination:
        return od.ca(table, self.n_axes, self.transformation)


@_estimator_dataclass
class DCA(_OrdinationTransformer):
    """Detrended correspondence analysis; see `ordinate.dca`."""

    n_axes: int = 4
    downweight: bool = False
    transformation: CountTransformName | None = None

    def _fit_ordination(self, table: Table) -> TableOrdination:
        return od.dca(table, self.downweight, n_axes=self.n_axes, transform=self.transformation)


@_estimator_dataclass
class RC(_OrdinationTransformer):
    """The RC(M) association model; see `ordinate.rc`."""

    n_axes: int = 1
    link: RCLink = "log"
    weights: RCWeights | None = "marginal"
    penalty: RCPenalty = "auto"

    def _fit_ordination(self, table: Table) -> TableOrdination:
        return od.rc(table, self.n_axes, self.link, self.weights, self.penalty)


@_estimator_dataclass
class Unimodal(_OrdinationTransformer):
    """Unimodal responses to latent gradients; see `ordinate.unimodal`."""

    n_axes: int = 1
    family: FamilyName | Literal["auto"] = "auto"
    positions: Literal["random", "fixed"] = "random"
    tolerances: Literal["varying", "equal"] = "varying"
    row_effects: bool | Literal["auto"] = "auto"

    def _fit_ordination(self, table: Table) -> TableOrdination:
        return od.unimodal(table, **self.get_params())

    def _needs_counts(self) -> bool:
        return not (self.family in FAMILIES and FAMILIES[self.family].is_signed)

    def _projects_empty_rows(self) -> bool:
        fit: Any = self.ordination_
        return fit.row_effects is None or not self._needs_counts()

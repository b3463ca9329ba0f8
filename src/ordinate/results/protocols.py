"""What an `Ordination` may offer beyond row scores. Test for each with `isinstance`."""

from typing import Protocol, runtime_checkable

import pandas as pd

from ordinate.data import TableLike
from ordinate.results.axes import Scores


@runtime_checkable
class HasColumnScores(Protocol):
    """Columns lie on the same axes as rows, in a choice of scalings."""

    @property
    def column_scores(self) -> pd.DataFrame: ...
    def scores(self, scaling: str | None = None) -> Scores: ...


@runtime_checkable
class HasEigenvalues(Protocol):
    """Each axis has an eigenvalue, and explains a proportion of the total inertia."""

    @property
    def eigenvalues(self) -> pd.Series: ...
    @property
    def explained(self) -> pd.Series: ...


@runtime_checkable
class SupportsTransform(Protocol):
    """New rows can be projected onto the fitted axes."""

    def transform(self, new_rows: TableLike) -> pd.DataFrame: ...


@runtime_checkable
class HasContributions(Protocol):
    """The inertia of each axis is partitioned among the columns."""

    @property
    def column_contributions(self) -> pd.DataFrame: ...
    @property
    def column_cos2(self) -> pd.DataFrame: ...


@runtime_checkable
class HasSupplementaryScores(Protocol):
    """Rows and columns that were excluded from the fit are projected onto its axes."""

    def supplementary_scores(self, scaling: str | None = None) -> Scores: ...


@runtime_checkable
class HasPredictors(Protocol):
    """The axes are constrained by the predictors of a formula."""

    def lc_scores(self, scaling: str | None = None) -> pd.DataFrame: ...
    def arrows(self, scaling: str | None = None) -> pd.DataFrame: ...
    def centroids(self, scaling: str | None = None) -> pd.DataFrame: ...


@runtime_checkable
class LikelihoodModel(Protocol):
    """A probability model of the cells, fitted iteratively."""

    @property
    def log_likelihood(self) -> float: ...
    @property
    def deviance_explained(self) -> float: ...
    @property
    def converged(self) -> bool: ...
    def fitted(self) -> pd.DataFrame: ...


@runtime_checkable
class HasRowIntervals(Protocol):
    """Each row score has an interval estimate."""

    def row_intervals(self, level: float = 0.95) -> pd.DataFrame: ...

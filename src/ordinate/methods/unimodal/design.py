"""The design of a study: covariates, predictors and groups, encoded from the metadata."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array
from ordinate.data import Table, join_metadata
from ordinate.engines.linalg.regression import fit_regression
from ordinate.engines.marginal.latent_prior import LatentPrior, StandardNormalPrior
from ordinate.engines.marginal.regression_prior import PositionModel, RegressionPrior
from ordinate.engines.statistics.grouped_errors import count_between_df
from ordinate.exceptions import TableError
from ordinate.formula import build_design_matrix, format_term
from ordinate.formula.design_matrix import FormulaEncoder
from ordinate.methods.permutation_options import align_variable
from ordinate.notes import Note

type Metadata = pd.DataFrame | pd.Series | None


class EncodedTerms(NamedTuple):
    """The k estimable columns of a formula. `values` (n, k) have mean 0 and SD 1."""

    formula: str
    encoder: FormulaEncoder
    is_estimable: Array  # for each column that `encoder` gives
    labels: pd.Index
    terms: pd.Index  # the term of each label
    aliased: tuple[str, ...]
    means: Array
    sds: Array
    values: Array

    def encode(self, metadata: pd.DataFrame) -> Array:
        """Return `values` for other rows."""
        raw = self.encoder.encode(metadata).values[:, self.is_estimable]
        return np.asarray((raw - self.means) / self.sds)


class Groups(NamedTuple):
    """The metadata column that names the independent units."""

    name: str
    levels: pd.Index
    indices: Array  # (n,), in `levels`


class StudyDesign(NamedTuple):
    """What a fit took from the metadata, in the order of its rows."""

    metadata: pd.DataFrame | None = None
    covariates: EncodedTerms | None = None
    predictors: EncodedTerms | None = None
    groups: Groups | None = None

    @property
    def covariate_values(self) -> Array | None:
        return None if self.covariates is None else self.covariates.values

    @property
    def group_indices(self) -> Array | None:
        return None if self.groups is None else self.groups.indices

    def make_prior(self, metadata: pd.DataFrame | None, model: PositionModel | None) -> LatentPrior:
        """Return the prior of the rows of `metadata`. A `model` of None is for a new fit."""
        if metadata is None or (self.predictors is None and self.groups is None):
            return StandardNormalPrior()
        design, indices = np.ones((len(metadata), 1)), None
        if self.predictors is not None:
            design = np.hstack([design, self.predictors.encode(metadata)])
        if self.groups is not None:
            levels = metadata.reindex(columns=[self.groups.name]).iloc[:, 0]
            indices = self.groups.levels.get_indexer(pd.Index(levels))
        return RegressionPrior.create(design, indices, model)

    def find_confounded_terms(self, terms: EncodedTerms | None) -> list[str]:
        """Return the terms that together give each group a value of its own."""
        if terms is None or self.groups is None:
            return []
        groups = self.groups.indices
        if count_between_df(terms.values, groups) > 0:
            return []
        return [
            term
            for term in terms.terms.unique()
            if count_between_df(terms.values[:, terms.terms != term], groups) > 0
            or count_between_df(terms.values[:, terms.terms == term], groups) < groups.max()
        ]

    def make_warnings(self) -> Iterator[Note]:
        """Yield a note on terms that cannot be estimated, and on those that cannot be tested."""
        for name, terms in {"covariates": self.covariates, "predictors": self.predictors}.items():
            if terms is not None and terms.aliased:
                earlier = "the covariates and " * (name == "predictors" and bool(self.covariates))
                text = (
                    f"Dropped from {name}= as aliased, being constant or determined by {earlier}"
                    f"the terms before them: {format_list(terms.aliased, 12)}."
                )
                yield Note(text, "aliased", parameter=name, labels=terms.aliased)
            if self.groups is not None and (confounded := self.find_confounded_terms(terms)):
                text = (
                    f"In {name}=, {format_list(confounded)} cannot be told from the differences "
                    f"among the {len(self.groups.levels):,} levels of groups={self.groups.name!r}, "
                    "since no group is a replicate of another. Such a term has no test or interval."
                )
                yield Note(text, "confounded", parameter=name, terms=tuple(confounded))


def build_study_design(
    table: Table,
    metadata: Metadata,
    covariates: str | None,
    predictors: str | None,
    groups: str | None,
) -> tuple[StudyDesign, tuple[str, ...]]:
    """Return the design for the rows of `table`, and the notes from joining `metadata` by id."""
    arguments = {"covariates": covariates, "predictors": predictors, "groups": groups}
    for name, value in arguments.items():
        if not isinstance(value, str | None):
            expected = "a column's name" if name == "groups" else "a formula such as 'pH + region'"
            raise TableError(
                f"`{name}` must be {expected}, over `metadata`; got {type(value).__name__}."
            )
    if covariates is None and predictors is None and groups is None:
        return StudyDesign(), ()
    frame, notes = join_metadata(table, metadata)
    removed = _encode_terms("covariates", covariates, frame, np.zeros((len(frame), 0)))
    earlier = np.zeros((len(frame), 0)) if removed is None else removed.values
    explaining = _encode_terms("predictors", predictors, frame, earlier)
    return StudyDesign(frame, removed, explaining, _encode_groups(groups, frame)), notes


def _encode_terms(
    name: str, formula: str | None, metadata: pd.DataFrame, earlier: Array
) -> EncodedTerms | None:
    """Encode `formula`, without the columns that `earlier` and those before them determine."""
    if formula is None or formula.replace("~", "").strip() == "1":
        return None
    matrix, n = build_design_matrix(formula, metadata), len(metadata)
    if name == "predictors" and matrix.is_condition.any():
        raise TableError(f"predictors={formula!r} has Condition(). Pass its terms as covariates=.")
    regression = fit_regression(np.hstack([earlier, matrix.values]), np.ones(n))
    kept = regression.kept[earlier.shape[1] :]
    if not kept.any():
        raise TableError(
            f"No term of {name}={formula!r} can be estimated: {format_list(matrix.labels)} is "
            f"constant{' or determined by the covariates' * bool(earlier.size)}. Remove it."
        )
    if regression.kept.sum() > n - 3:
        raise TableError(
            f"{name}={formula!r} has {format_count(len(kept), 'coefficient')}, too many for "
            f"{format_count(n, 'row')}. Remove a term, such as one with a level for each row."
        )
    names = pd.Index(map(format_term, matrix.formula.conditions + matrix.formula.terms))
    raw, labels = matrix.values[:, kept], (matrix.labels[kept], names[matrix.term_indices[kept]])
    means, sds, aliased = raw.mean(axis=0), raw.std(axis=0), tuple(matrix.labels[~kept])
    values = (raw - means) / sds
    return EncodedTerms(formula, matrix.encoder, kept, *labels, aliased, means, sds, values)


def _encode_groups(name: str | None, metadata: pd.DataFrame) -> Groups | None:
    """Return None also if each row is its own group, as the rows are then independent."""
    if name is None:
        return None
    indices, levels = pd.factorize(align_variable("groups", name, metadata).astype(object))
    if len(levels) < 2:
        raise TableError(f"groups={name!r} must have at least 2 levels; got {format_list(levels)}.")
    return None if len(levels) == len(indices) else Groups(name, pd.Index(levels), indices)

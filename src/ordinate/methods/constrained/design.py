"""The predictors of a constrained model, and the hypotheses about them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from ordinate._typing import Array
from ordinate.engines.linalg.regression import Regression, fit_regression
from ordinate.engines.statistics.permutations import encode_rows, is_constant_within
from ordinate.engines.statistics.permuted_regression import MIN_ABSORBED_LEVELS, Permuter
from ordinate.formula import DesignMatrix, format_term
from ordinate.formula.design_matrix import FormulaEncoder
from ordinate.formula.parser import Variable
from ordinate.results.axes import make_axis_names


class Hypothesis(NamedTuple):
    """The bases of an F test of `tested` after `conditions`. The residual excludes `remaining`."""

    label: str
    term_indices: list[int]  # the terms that it tests
    conditions: Array
    tested: Array
    remaining: Array
    first_axis: bool = False


class GroupedPredictors(NamedTuple):
    """Each predictor as the product of variables that belong to groups, and those of rows."""

    group_part: Array
    row_part: Array


@dataclass(frozen=True, eq=False)
class ConstrainedDesign:
    """The predictors of a fit, and an orthonormal basis for them with the conditions first."""

    matrix: DesignMatrix
    masses: Array

    @cached_property
    def regression(self) -> Regression:
        return fit_regression(self.matrix.values, self.masses)

    @property
    def conditions(self) -> Array:
        return self.regression.basis[:, self.matrix.is_condition[self.regression.kept]]

    @property
    def condition_count(self) -> int:
        return int(self.matrix.is_condition[self.regression.kept].sum())

    @property
    def basis(self) -> Array:
        return self.regression.basis[:, ~self.matrix.is_condition[self.regression.kept]]

    @property
    def aliased(self) -> tuple[str, ...]:
        return tuple(self.matrix.labels[~self.regression.kept])

    @property
    def df_residual(self) -> int:
        return len(self.masses) - 1 - int(self.regression.kept.sum())

    @property
    def term_labels(self) -> dict[int, str]:
        """The terms outside `Condition()`, by their index in `matrix.term_indices`."""
        conditions, terms = self.matrix.formula
        return dict(enumerate(map(format_term, terms), len(conditions)))

    @cached_property
    def large_factors(self) -> list[Array]:
        """The level codes of each term that has many columns."""
        values, terms = self.matrix.values, self.matrix.term_indices
        large_terms = np.flatnonzero(np.bincount(terms) >= MIN_ABSORBED_LEVELS)
        return [encode_rows(values[:, terms == term]) for term in large_terms]

    def make_hypotheses(self, by: Literal["term", "margin"] | None = None) -> Iterator[Hypothesis]:
        """Test the terms in sequence or by margin, or by default all together."""
        if by is None:
            terms = list(self.term_labels)
            yield Hypothesis("Model", terms, self.conditions, self.basis, self.basis[:, :0])
        else:
            yield from (
                self._make_term_hypotheses() if by == "term" else self._make_margin_hypotheses()
            )

    def _make_term_hypotheses(self) -> Iterator[Hypothesis]:
        """Test each term after those before it."""
        basis, terms = self.regression.basis, self.matrix.term_indices[self.regression.kept]
        for index, label in self.term_labels.items():
            before, after = basis[:, terms < index], basis[:, terms > index]
            yield Hypothesis(label, [index], before, basis[:, terms == index], after)

    def _make_margin_hypotheses(self) -> Iterator[Hypothesis]:
        """Test each term after all the others, unless it is part of an interaction."""
        terms = self.matrix.formula.terms
        for (index, label), term in zip(self.term_labels.items(), terms, strict=True):
            if any(set(term) < set(other) for other in terms):
                continue
            is_tested = self.matrix.term_indices == index
            order = np.argsort(is_tested, kind="stable")
            basis, _, _, kept = fit_regression(self.matrix.values[:, order], self.masses)
            is_tested = is_tested[order][kept]
            yield Hypothesis(
                label, [index], basis[:, ~is_tested], basis[:, is_tested], basis[:, :0]
            )

    def make_axis_hypotheses(self, coefficients: Array) -> Iterator[Hypothesis]:
        """Test each axis, `basis @ coefficients`, with the earlier ones as conditions."""
        axes = self.basis @ np.linalg.qr(coefficients, mode="complete")[0]
        for axis, label in enumerate(make_axis_names(coefficients.shape[1])):
            conditions, terms = np.hstack([self.conditions, axes[:, :axis]]), list(self.term_labels)
            yield Hypothesis(label, terms, conditions, axes[:, axis:], axes[:, :0], first_axis=True)

    def split_by_groups(self, metadata: pd.DataFrame, units: Array) -> GroupedPredictors:
        """Factorize the predictors by whether each variable is constant within `units`."""
        encoder = self.matrix.encoder
        fields = encoder.formula, encoder.encoding
        parts = (_PartialEncoder(*fields, units, keep).encode(metadata) for keep in (True, False))
        return GroupedPredictors(*(part.values for part in parts))

    def make_group_permuter(self, predictors: GroupedPredictors, basis: Array) -> Permuter:
        """Return a permuter of `basis` that moves the variables of groups and leaves those of rows.

        So treatment:week takes another unit's treatment and its own week, however unbalanced.
        """
        full_basis, r_factor, _, kept = self.regression
        coefficients = linalg.solve_triangular(r_factor, full_basis.T @ basis).T
        group_part, row_part = (part[:, kept] for part in predictors)

        def permute(indices: Array) -> Array:
            permuted = np.zeros((len(indices), basis.shape[1], indices.shape[1]))
            for vectors, rows in zip(permuted, indices, strict=True):
                vectors += coefficients @ (group_part[rows] * row_part).T
            return permuted

        return permute


@dataclass(frozen=True, eq=False)
class _PartialEncoder(FormulaEncoder):
    """Encodes only the variables that are constant within `units`, or only the others."""

    units: Array
    keep_constant: bool

    def _encode(self, variable: Variable, metadata: pd.DataFrame) -> list[tuple[str, Array]]:
        columns = super()._encode(variable, metadata)
        values = np.column_stack([column for _, column in columns])
        if is_constant_within(values, self.units) == self.keep_constant:
            return columns
        return [(label, np.ones(len(metadata))) for label, _ in columns]

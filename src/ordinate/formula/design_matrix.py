"""The design matrix of a formula, encoded as in R."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.data.variables import (
    convert_to_numbers,
    describe_stray_text,
    format_level,
    get_factor_levels,
    is_factor,
)
from ordinate.exceptions import TableError
from ordinate.formula.bases import BASES, Basis
from ordinate.formula.expressions import bind_arguments, evaluate_expression
from ordinate.formula.parser import Formula, Term, Variable, parse_formula


class DesignMatrix(NamedTuple):
    """Encoded predictors, with the conditions first and no intercept.

    Attributes
    ----------
    values : array of shape (n_rows, n_predictors)
        Not centred; aliased columns are not removed.
    labels : Index of length n_predictors
        The column names that R gives, such as "pH:UsePasture".
    term_indices : array of shape (n_predictors,)
        The index of each column's term in `formula.conditions + formula.terms`.
    encoder : FormulaEncoder
        `encoder.encode(metadata)` gives the same columns for new rows.
    """

    values: Array
    labels: pd.Index
    term_indices: Array
    encoder: FormulaEncoder

    @property
    def formula(self) -> Formula:
        """The parsed conditions and terms."""
        return self.encoder.formula

    @property
    def is_condition(self) -> Array:
        """A mask of the columns inside `Condition()`."""
        return self.term_indices < len(self.formula.conditions)


def build_design_matrix(formula: str, metadata: pd.DataFrame) -> DesignMatrix:
    """Encode `metadata` by the right-hand side of an R formula.

    Parameters
    ----------
    formula : str
        For example "pH * Use + log(Depth) + Condition(Block)". It is never executed.
    metadata : DataFrame of shape (n_rows, n_variables)

    Returns
    -------
    DesignMatrix
        With the rows in the order of `metadata`. For "1" it has no columns.

    Raises
    ------
    TableError
        If `formula` is invalid, or a value that it uses is missing or not finite.
    """
    parsed = parse_formula(formula, [str(name) for name in metadata.columns])
    encoding: dict[str, list[Hashable] | Basis] = {}
    for variable in _list_variables(parsed.conditions + parsed.terms):
        label, function = str(variable), variable.text if variable.kind == "call" else None
        if function in BASES:
            encoding[label] = BASES[variable.text](variable, metadata)
            continue
        values = _evaluate_variable(variable, metadata)
        if function is None and (problem := describe_stray_text(values)):
            raise TableError(
                f"{label} {problem}. Correct those values, or write factor({label}) if they are "
                "all categories."
            )
        if function == "factor" or is_factor(values):
            encoding[label] = get_factor_levels(values)
    return FormulaEncoder(parsed, encoding).encode(metadata)


@dataclass(frozen=True, eq=False)
class FormulaEncoder:
    """A formula, with the factor levels and bases estimated from the fitted rows."""

    formula: Formula
    encoding: dict[str, list[Hashable] | Basis]  # by label; a plain number has no entry

    def encode(self, metadata: pd.DataFrame, *, conditions_only: bool = False) -> DesignMatrix:
        """Return the design matrix of `metadata`, or only its `Condition()` columns.

        A factor has treatment contrasts, or all its levels where the term without it is absent.
        Raises `TableError` for a missing value, or a level that the fitted rows lack.
        """
        terms = self.formula.conditions + ([] if conditions_only else self.formula.terms)
        encoded = {
            variable: self._encode(variable, metadata) for variable in _list_variables(terms)
        }
        columns: list[tuple[str, Array, int]] = []
        for index, term in enumerate(terms):
            parts = [("", np.ones(len(metadata)))]
            for variable in term:
                candidates = encoded[variable]
                margin = set(term) - {variable}
                if self._is_factor(variable) and self._has_margin(margin, index):
                    candidates = candidates[1:] or candidates
                parts = [(f"{a}:{b}", x * y) for b, y in candidates for a, x in parts]
            columns += [(label[1:], values, index) for label, values in parts]
        return DesignMatrix(
            np.array([values for _, values, _ in columns]).reshape(len(columns), len(metadata)).T,
            pd.Index([label for label, _, _ in columns]),
            np.array([index for _, _, index in columns], int),
            self,
        )

    def encode_levels(self, metadata: pd.DataFrame) -> list[tuple[str, Array]]:
        """Return the label and indicator of each level of the factors outside `Condition()`."""
        factors = [item for item in _list_variables(self.formula.terms) if self._is_factor(item)]
        return [level for factor in factors for level in self._encode(factor, metadata)]

    def _is_factor(self, variable: Variable) -> bool:
        return isinstance(self.encoding.get(str(variable)), list)

    def _has_margin(self, margin: set[Variable], index: int) -> bool:
        """Return whether a term before `index` contains `margin`, which is R's rule.

        Conditions are encoded separately from the other terms, so they must equal it.
        """
        conditions, terms = self.formula
        earlier = (conditions + terms)[0 if index < len(conditions) else len(conditions) : index]
        exact_margins = [set(), *map(set, conditions[:index])]
        return margin in exact_margins or any(margin <= set(term) for term in earlier)

    def _encode(self, variable: Variable, metadata: pd.DataFrame) -> list[tuple[str, Array]]:
        label, encoding = str(variable), self.encoding.get(str(variable))
        if isinstance(encoding, tuple):
            columns = encoding.compute_columns(metadata)
            return [(label + suffix * (len(columns) > 1), x) for suffix, x in columns.items()]
        values = _evaluate_variable(variable, metadata)
        if (levels := encoding) is None:
            return [(label, convert_to_numbers(label, values))]
        codes = pd.Index(levels).get_indexer(pd.Index(values))
        if (is_unseen := codes < 0).any():
            unseen = values[is_unseen]
            raise TableError(
                f"{label} has the level {format_list(unseen.unique())} in rows "
                f"{format_list(unseen.index)}, but was fitted with {format_list(levels)}. "
                "Remove those rows, or refit with them."
            )
        names = [label + format_level(level) for level in levels]
        return [(name, 1.0 * (codes == code)) for code, name in enumerate(names)]


def _list_variables(terms: list[Term]) -> list[Variable]:
    return list(dict.fromkeys(variable for term in terms for variable in term))


def _evaluate_variable(variable: Variable, metadata: pd.DataFrame) -> pd.Series:
    if variable[:2] == ("call", "factor"):
        variable = bind_arguments(variable, ("x",))["x"]
    values = evaluate_expression(variable, metadata)
    is_comparison = variable.kind != "column" and values.dtype == bool
    return values.map({False: "FALSE", True: "TRUE"}) if is_comparison else values

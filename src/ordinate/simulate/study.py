"""The design of a simulated study: metadata, and their effects on positions and on columns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.exceptions import TableError
from ordinate.formula import build_design_matrix
from ordinate.simulate.arguments import (
    NumericArray,
    make_argument_error,
    make_labels,
    parse_array,
    parse_integer,
)


@dataclass(frozen=True, eq=False)
class CellEffects:
    """What covariates and groups add to each cell, on the link scale."""

    design: Array  # (n_rows, n_terms), centred
    coefficients: Array  # (n_columns, n_terms)
    group_indices: Array  # (n_rows,)
    group_effects: Array  # (n_groups, n_columns)

    def compute_offsets(self, rows: Array | slice) -> Array:
        """Return the effects for these rows: (n, n_columns), or (n, 1) if there are none."""
        design = self.design[rows]
        if not self.coefficients.any() and not self.group_effects.any():
            return np.zeros((len(design), 1))
        return np.asarray(
            design @ self.coefficients.T + self.group_effects[self.group_indices[rows]]
        )


def make_metadata(rows: pd.Index, n_groups: int | None, rng: np.random.Generator) -> pd.DataFrame:
    """Return x1, x2, x3, batch and treatment, and with `n_groups`, group and visit too."""
    n = len(rows)
    metadata = pd.DataFrame(rng.standard_normal((n, 3)), rows, ["x1", "x2", "x3"])
    metadata["batch"] = rng.permutation(np.resize(["A", "B", "C"], n))
    unit_count = n if n_groups is None else parse_integer("n_groups", n_groups, 2)
    if unit_count > n:
        raise make_argument_error("n_groups", n_groups, f"at most n_rows={n}")
    units = np.arange(n) * unit_count // n
    metadata["treatment"] = rng.permutation(np.resize(["control", "treated"], unit_count))[units]
    if n_groups is not None:
        metadata["group"] = make_labels("group", unit_count)[units]
        metadata["visit"] = np.arange(n) - units.searchsorted(units) + 1
    return metadata


def encode_groups(groups: str | None, metadata: pd.DataFrame) -> tuple[Array, pd.Index]:
    """Return each row's group index and the groups' labels. For None all rows have index 0."""
    if groups is None:
        return np.zeros(len(metadata), int), pd.Index([])
    check_choice("groups", groups, list(metadata.columns))
    indices, labels = pd.factorize(metadata[groups])
    if (indices < 0).any():
        raise TableError(f"groups={groups!r} has no value in row {metadata.index[indices < 0][0]}.")
    return indices, pd.Index(labels, name=groups)


def draw_covariates(
    formula: str | None,
    metadata: pd.DataFrame,
    columns: pd.Index,
    sd: float,
    given: NumericArray | None,
    rng: np.random.Generator,
) -> tuple[Array, pd.DataFrame]:
    """Return the centred design, and coefficients (n_columns, n_terms): `given`, or else drawn."""
    x, terms = _encode_terms(formula, metadata)
    if given is not None:
        return x, _parse_coefficients("covariate_coefficients", given, columns, terms)
    return x, pd.DataFrame(sd * _draw_effects(x, len(columns), rng), columns, terms)


def draw_predictors(
    formula: str | None,
    metadata: pd.DataFrame,
    axes: pd.Index,
    r2: float,
    given: NumericArray | None,
    rng: np.random.Generator,
) -> tuple[Array, pd.DataFrame]:
    """Return the centred design, and coefficients (n_terms, n_axes): `given`, or else drawn."""
    x, terms = _encode_terms(formula, metadata)
    if given is not None:
        return x, _parse_coefficients("predictor_coefficients", given, terms, axes)
    coefficients = _draw_effects(x, len(axes), rng).T
    sds = (x @ coefficients).std(axis=0)
    return x, pd.DataFrame(coefficients * r2**0.5 / np.where(sds > 0, sds, 1), terms, axes)


def _encode_terms(formula: str | None, metadata: pd.DataFrame) -> tuple[Array, pd.Index]:
    design = build_design_matrix("1" if formula is None else formula, metadata)
    return design.values - design.values.mean(axis=0), design.labels


def _draw_effects(x: Array, count: int, rng: np.random.Generator) -> Array:
    """Return `count` standard normal effects for each term: of a change of level, or of one SD."""
    scales = np.array([np.ptp(term) if len(np.unique(term)) <= 2 else term.std() for term in x.T])
    return np.asarray(rng.standard_normal((count, len(scales))) / np.where(scales, scales, np.inf))


def _parse_coefficients(
    name: str, value: NumericArray, index: pd.Index, columns: pd.Index
) -> pd.DataFrame:
    """Return `value` with these labels. A DataFrame is matched by label, and others broadcast."""
    shape = len(index), len(columns)
    if not min(shape):
        raise TableError(f"{name}= needs a formula with terms in {name.partition('_')[0]}s=.")
    if isinstance(value, pd.DataFrame):
        if not (index.isin(value.index).all() and columns.isin(value.columns).all()):
            raise TableError(
                f"{name}= needs the rows {format_list(index)} and columns {format_list(columns)}."
            )
        value = value.loc[index, columns]
    array = parse_array(name, value)
    array = array[:, None] if array.shape == shape[:1] and shape[1] == 1 else array
    if array.shape not in ((), shape[1:], shape):
        raise make_argument_error(name, value, f"a number, or of shape {shape}")
    return pd.DataFrame(np.full(shape, array), index, columns)

"""Permutation tests and adjusted R2 of the regression of any response on a design."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.engines.statistics.inertia_forms import InertiaForm
from ordinate.engines.statistics.permutations import PermutationScheme, make_identity_permutation
from ordinate.engines.statistics.permuted_regression import AddedInertia, make_added_inertia
from ordinate.exceptions import TableError
from ordinate.methods.constrained.design import ConstrainedDesign, GroupedPredictors, Hypothesis
from ordinate.methods.permutation_options import (
    PermutationOptions,
    UntestableError,
    describe_enumeration,
)

type AnovaGrouping = Literal["term", "margin", "axis"]

_APPROXIMATION_ERROR = 1e-4  # a generous bound on the relative error of `form.approximation`
_MIN_RESIDUAL = 1e-12  # relative to the total inertia
_NULL_MEAN_ROWS = 10**6  # rows times permutations, at which the null mean of R2 is precise enough


def compute_anova_table(
    form: InertiaForm,
    design: ConstrainedDesign,
    metadata: pd.DataFrame,
    hypotheses: Iterable[Hypothesis],
    options: PermutationOptions,
    scheme: PermutationScheme,
) -> pd.DataFrame:
    """Return a row for each hypothesis and one for the residual, with notes in `attrs`."""
    if not design.term_labels:
        raise TableError("The formula has no term to test. Name a column outside Condition().")
    if design.df_residual < 1 or not form.total_inertia:
        raise TableError(
            "The residual inertia is 0: the predictors fit every row exactly. "
            "Use fewer terms, or factors with fewer levels."
        )
    tests, values = list(hypotheses), design.matrix.values
    grouped = design.split_by_groups(metadata, scheme.units) if scheme.has_groups else None
    scheme = scheme.invert().with_predictors(grouped.group_part if grouped else values)
    if scheme.size:
        _check_testable(design, tests, options, scheme, grouped)
    if len(tests) > 1:
        scheme = scheme.store_draws()
    residual = form.total_inertia - compute_explained_inertia(form, design.regression.basis)
    residual = max(residual, 0)
    records = [_test_hypothesis(form, design, test, scheme, grouped, residual) for test in tests]
    table = pd.DataFrame(
        [*records, (design.df_residual, residual, np.nan, np.nan)],
        index=[*(test.label for test in tests), "Residual"],
        columns=["df", "inertia", "F", "p_value"],
    )
    if any(test.first_axis for test in tests):  # the tests are sequential
        table["p_value"] = table["p_value"].cummax()
    table.attrs["notes"] = describe_enumeration(scheme)
    return table


def compute_explained_inertia(form: InertiaForm, basis: Array) -> float:
    """Return the inertia in the span of `basis` (n, p)."""
    return float(form.compute_inertia(basis.T).sum()) if basis.size else 0.0


def compute_adjusted_r2(form: InertiaForm, design: ConstrainedDesign, order: Array) -> float:
    """Return the adjusted R2 of all predictors minus that of the conditions (Peres-Neto 2006).

    `order` is the canonical order of the rows.
    """
    if not design.df_residual or not form.total_inertia:
        return 0.0

    def compute_unexplained(basis: Array) -> float:
        r2 = compute_explained_inertia(form, basis) / form.total_inertia
        return (1 - r2) / (1 - _compute_null_r2(form, design, basis, order))

    return compute_unexplained(design.conditions) - compute_unexplained(design.regression.basis)


def _compute_null_r2(
    form: InertiaForm, design: ConstrainedDesign, basis: Array, order: Array
) -> float:
    """Return the mean proportion of inertia that `basis` explains under permutation."""
    n = len(basis)
    if not basis.size or not np.ptp(form.row_masses):  # then the mean is known exactly
        return float(basis.shape[1] / (n - 1))
    size = min(999, max(9, _NULL_MEAN_ROWS // n))
    scheme = PermutationScheme(size, 0, order, np.zeros(n, int), np.arange(n))
    compute, *counts = make_added_inertia(
        form.row_masses, basis[:, :0], basis, design.large_factors
    )
    null = scheme.evaluate(lambda indices: compute(form, indices), form.count_cells(*counts))
    return float(null.mean() / form.total_inertia)


def _check_testable(
    design: ConstrainedDesign,
    tests: list[Hypothesis],
    options: PermutationOptions,
    scheme: PermutationScheme,
    grouped: GroupedPredictors | None,
) -> None:
    tested_terms = {index for test in tests if test.tested.size for index in test.term_indices}
    for index in sorted(tested_terms):
        is_in_term = design.matrix.term_indices == index
        values = design.matrix.values[:, is_in_term]
        if grouped and np.ptp(grouped.group_part[:, is_in_term], axis=0).any():
            values = grouped.group_part[:, is_in_term]
        is_aliased = not design.regression.kept[is_in_term].any()
        if not is_aliased and (reason := options.describe_untestable(scheme, values)):
            label = design.term_labels[index]
            advice = f" To test the other terms, write Condition({label})."
            raise UntestableError(f"{label} {reason}.{advice * (len(design.term_labels) > 1)}")


def _test_hypothesis(
    form: InertiaForm,
    design: ConstrainedDesign,
    hypothesis: Hypothesis,
    scheme: PermutationScheme,
    grouped: GroupedPredictors | None,
    residual: float,
) -> tuple[int, float, float, float]:
    label, _, conditions, tested, remaining, first_axis = hypothesis
    if not tested.size:
        return 0, 0.0, np.nan, np.nan

    def make_statistic(basis: Array, first_axis: bool) -> AddedInertia:
        permute = None
        if grouped and (grouped.row_part != 1).any():
            permute = design.make_group_permuter(grouped, basis)
        return make_added_inertia(
            form.row_masses,
            conditions,
            basis,
            design.large_factors,
            permute,
            is_bijective=not scheme.has_groups,
            first_axis=first_axis,
        )

    added = full = make_statistic(tested, first_axis)
    if remaining.size or first_axis:
        full = make_statistic(np.hstack([tested, remaining]), False)
    total, n = form.total_inertia, len(tested)
    unexplained = total - compute_explained_inertia(form, conditions)

    def compute_parts(form: InertiaForm, indices: Array) -> tuple[Array, Array]:
        """Return the tested and the residual inertia."""
        inertia = added.compute(form, indices)
        explained = inertia if full is added else full.compute(form, indices)
        return inertia, np.maximum(unexplained - explained, _MIN_RESIDUAL * total)

    (inertia,), (observed_residual,) = compute_parts(form, make_identity_permutation(n))
    observed = inertia / observed_residual

    def compute_ratios(indices: Array) -> Array:
        """Screen in low precision, and recompute the permutations that could tie."""
        if form.approximation is form or len(indices) == 1:
            return np.asarray(np.divide(*compute_parts(form, indices)))
        parts, residuals = compute_parts(form.approximation, indices)
        magnitudes = abs(parts) + abs(unexplained - residuals) + total / n
        errors = _APPROXIMATION_ERROR * magnitudes * (1 + abs(observed))
        if (is_close := abs(parts - observed * residuals) <= errors).any():
            parts[is_close], residuals[is_close] = compute_parts(form, indices[is_close])
        return np.asarray(parts / residuals)

    cell_count = form.count_cells(max(added.vector_count, full.vector_count), full.level_count)
    (p_value,) = scheme.compute_p_values([compute_ratios], cell_count)
    if scheme.size and np.isnan(p_value):
        raise UntestableError(
            f"No permutation that `blocks`, `groups` and `series` allow changes the F of {label}. "
            "To test differences between the units themselves, omit those options."
        )
    df = 1 if first_axis else tested.shape[1]
    mean_square = max(residual, _MIN_RESIDUAL * total) / design.df_residual
    return df, inertia, inertia / df / mean_square, p_value

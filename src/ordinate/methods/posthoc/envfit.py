"""Fit measured variables onto an ordination that was made without them."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array
from ordinate.data import join_metadata
from ordinate.data.variables import (
    convert_to_numbers,
    describe_stray_text,
    format_level,
    get_factor_levels,
    is_factor,
)
from ordinate.engines.linalg.regression import fit_regression
from ordinate.engines.statistics.permutations import (
    PermutationScheme,
    Statistic,
    make_identity_permutation,
)
from ordinate.exceptions import TableError
from ordinate.methods.permutation_options import (
    PermutationOptions,
    Permutations,
    RowVariable,
    UntestableError,
    describe_enumeration,
)
from ordinate.methods.posthoc.row_scores import select_scores
from ordinate.results.base import Result
from ordinate.results.calls import record_call
from ordinate.results.gradient_estimate import GradientEstimate
from ordinate.results.ordination import RowScoresLike


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EnvFit(Result):
    """The result of `envfit`.

    `vectors` has each numeric variable's direction at unit length, then `r2` and `p_value`.
    `factors` has `r2` and `p_value`, and `centroids` the mean scores of each level. `centre` is
    the weighted mean of the rows, from which arrows start.
    """

    vectors: pd.DataFrame
    factors: pd.DataFrame
    centroids: pd.DataFrame
    centre: pd.Series
    scaling: str | None
    permutations: int

    @property
    def arrows(self) -> pd.DataFrame:
        """The directions, each as long as its correlation with the axes."""
        return self.vectors.iloc[:, :-2].mul(np.sqrt(self.vectors.iloc[:, -2]), axis=0)

    def summary(self) -> str:
        scaling = f" in {self.scaling} scaling" if self.scaling else ""
        tests = format_count(self.permutations, "permutation")
        lines = [f"Variables fitted onto {format_list(self.centre.index)}{scaling}, with {tests}"]
        for title, frame in {"Vectors": self.vectors, "Factors": self.factors}.items():
            if len(frame):
                lines += [title, frame.to_string(float_format="{:.4f}".format)]
        return "\n".join(lines)


@record_call
def envfit(
    ordination: RowScoresLike,
    metadata: pd.DataFrame | None = None,
    variables: Iterable[Hashable] | None = None,
    *,
    n_axes: int | None = None,
    scaling: str | None = None,
    permutations: Permutations = 999,
    blocks: RowVariable = None,
    groups: RowVariable = None,
    series: RowVariable = None,
    seed: int = 0,
) -> EnvFit:
    """Measure how well the axes of an ordination explain each variable.

    A numeric variable is regressed on the axes. For a factor, `r2` is the proportion of the
    scores' variance that lies between its levels. Rows have the weights that the fit gave them.
    Each variable is fitted on the rows that have a value for it.

    Parameters
    ----------
    ordination : Ordination, Analysis, or DataFrame of shape (n_rows, n_axes)
    metadata : DataFrame, optional
        Matched to rows by id. By default, the metadata of the fitted table.
    variables : str or iterable of labels, optional
        The columns of `metadata` to fit; by default all.
    n_axes : int, optional
        The number of axes to use. By default two of a fit, and all of anything else.
    scaling : str, optional
        One of the fit's `scalings`; by default the first.
    permutations, blocks, groups, series, seed
        The permutation scheme, as for a fit's `anova`. By default 999 free permutations.

    Returns
    -------
    EnvFit
        With `vectors`, `factors`, `centroids` and `arrows`.

    Raises
    ------
    TableError
        If an argument is invalid, no variable can be fitted, or the permutations cannot test one
        of `variables`. Without `variables`, such a variable gets a note and no p-value.
    """
    if metadata is None and isinstance(ordination, GradientEstimate):
        metadata = ordination.metadata
    rows = select_scores(ordination, "ordination", n_axes, scaling)
    frame, join_notes = join_metadata(rows.table, metadata)
    options = PermutationOptions(permutations, blocks, groups, series, seed)
    scheme = options.make_scheme(frame, rows.compute_canonical_order())
    scores, notes = rows.scores.to_numpy(), list(join_notes)
    vectors, factors, centroids = {}, {}, []
    tests: dict[Hashable, _VariableTest] = {}
    for name, column in _select_variables(frame, variables).items():
        is_known = column.notna().to_numpy()
        values, weights = column[is_known], rows.weights[is_known]
        if reason := _find_exclusion_reason(values, scores[is_known]):
            notes.append(f"Left out {name}: {reason}.")
            continue
        if not is_known.all():
            missing = format_list(column.index[~is_known])
            notes.append(f"{name} is fitted without rows {missing}: missing.")
        data = scores[is_known], weights / weights.sum()
        if is_factor(values):
            levels = get_factor_levels(values)
            means, compute_r2 = _fit_factor(pd.Index(levels).get_indexer(pd.Index(values)), *data)
            factors[name] = [_compute_observed(compute_r2, values)]
            labels = [f"{name}{format_level(level)}" for level in levels]
            centroids.append(pd.DataFrame(means, labels, rows.scores.columns))
        else:
            direction, compute_r2 = _fit_vector(convert_to_numbers(name, values), *data)
            vectors[name] = [*direction, _compute_observed(compute_r2, values)]
        tests[name] = _VariableTest(is_known, values.factorize()[0][:, None], compute_r2)
    if not vectors and not factors:
        raise TableError(" ".join(["No variable of the metadata can be fitted.", *notes]))
    records, measures = vectors | factors, ["r2", "p_value"]
    p_values, test_notes = _compute_p_values(tests, options, scheme, variables is not None)
    for name, record in records.items():
        record.append(p_values.get(name, np.nan))
    return EnvFit(
        vectors=pd.DataFrame.from_dict(vectors, "index", float, [*rows.scores.columns, *measures]),
        factors=pd.DataFrame.from_dict(factors, "index", float, measures),
        centroids=pd.concat(centroids) if centroids else rows.scores.iloc[:0],
        centre=rows.weights @ rows.scores,
        scaling=rows.scaling,
        permutations=scheme.size,
        notes=(*notes, *test_notes),
    )


class _VariableTest(NamedTuple):
    is_known: Array  # a mask of the rows
    codes: Array  # (known rows, 1), equal for equal values
    compute_r2: Statistic


def _compute_p_values(
    tests: dict[Hashable, _VariableTest],
    options: PermutationOptions,
    scheme: PermutationScheme,
    require_all: bool,
) -> tuple[dict[Hashable, float], list[str]]:
    """Return the p-values of the variables that `scheme` can test, and notes."""
    if not scheme.size:
        return {}, []
    p_values: dict[Hashable, float] = {}
    notes, problems = [], []
    by_mask: dict[bytes, dict[Hashable, Statistic]] = {}  # these share their random permutations
    for name, (is_known, codes, compute_r2) in tests.items():
        subset = scheme.select_rows(is_known).with_predictors(codes)
        if reason := options.describe_untestable(subset, codes):
            problems.append(f"{name} {reason}.")
        elif subset.exact_count:
            p_values[name] = subset.compute_p_values([compute_r2], 8 * len(codes))[0]
            notes += [f"{name}: {note}" for note in describe_enumeration(subset)]
        else:
            by_mask.setdefault(is_known.tobytes(), {})[name] = compute_r2
    for mask, group in by_mask.items():
        subset = scheme.select_rows(np.frombuffer(mask, bool))
        group_p_values = subset.compute_p_values([*group.values()], 8 * len(mask))
        p_values |= zip(group, group_p_values, strict=True)
    constant = [name for name, p_value in p_values.items() if np.isnan(p_value)]
    problems += [f"No permutation that is allowed changes the r2 of {name}." for name in constant]
    if problems and (require_all or len(problems) == len(tests)):
        raise UntestableError(" ".join(problems[:3]))
    return p_values, [*notes, *(f"No p-value: {problem}" for problem in problems)]


def _select_variables(metadata: pd.DataFrame, variables: Iterable[Hashable] | None) -> pd.DataFrame:
    if len(repeated := metadata.columns[metadata.columns.duplicated()]):
        raise TableError(f"The metadata repeat the columns {format_list(repeated)}. Rename them.")
    if variables is None:
        return metadata
    try:
        names = [variables] if isinstance(variables, str) else list(dict.fromkeys(variables))
    except TypeError:
        message = f"`variables` must be a column name or a list of them; got {variables!r}."
        raise TableError(message) from None
    if unknown := [name for name in names if name not in metadata.columns]:
        raise TableError(
            f"`variables` names {format_list(unknown)}, which the metadata lack. "
            f"Choose among {format_list(metadata.columns, 20)}."
        )
    return metadata[names]


def _find_exclusion_reason(values: pd.Series, scores: Array) -> str | None:
    distinct = values.nunique()
    if distinct < 2:
        return "it does not vary"
    if problem := describe_stray_text(values):
        return f"it {problem}"
    if is_factor(values) and distinct == len(values):
        return "it is text that differs in every row"
    if not is_factor(values) and len(values) < scores.shape[1] + 2:
        return f"only {format_count(len(values), 'row')} have a value"
    if np.ptp(scores, axis=0).max() <= 1e-12 * abs(scores).max():
        return "its rows all lie at one point"
    return None


def _compute_observed(compute_r2: Statistic, values: pd.Series) -> float:
    return float(compute_r2(make_identity_permutation(len(values)))[0])


def _fit_vector(values: Array, scores: Array, weights: Array) -> tuple[Array, Statistic]:
    """Return the direction of steepest increase, and the weighted R2 as a `Statistic`."""
    basis, r_factor, _, kept = fit_regression(scores, weights)
    projection = np.sqrt(weights)[:, None] * basis
    values = values - weights @ values

    def compute_r2(indices: Array) -> Array:
        permuted = values[indices]
        variances = permuted**2 @ weights - (permuted @ weights) ** 2
        return np.asarray(((permuted @ projection) ** 2).sum(axis=1) / variances)

    slopes = np.zeros(len(kept))
    slopes[kept] = np.linalg.solve(r_factor, values @ projection)
    return slopes / (np.linalg.norm(slopes) or 1), compute_r2


def _fit_factor(codes: Array, scores: Array, weights: Array) -> tuple[Array, Statistic]:
    """Return the levels' centroids, and the between-level R2 as a `Statistic`."""
    centre, count = weights @ scores, codes.max() + 1
    summands = np.vstack([weights, weights * (scores - centre).T])
    total_variance = weights @ ((scores - centre) ** 2).sum(axis=1)

    def sum_by_level(indices: Array) -> Array:
        """Return each level's weight and weighted scores, as (1 + axes, permutations, levels)."""
        groups = (codes[indices] + count * np.arange(len(indices))[:, None]).ravel()
        totals = [np.bincount(groups, np.tile(summand, len(indices))) for summand in summands]
        return np.reshape(totals, (len(summands), -1, count))

    def compute_r2(indices: Array) -> Array:
        totals = sum_by_level(indices)
        return np.asarray((totals[1:] ** 2 / totals[0]).sum(axis=(0, 2)) / total_variance)

    totals = sum_by_level(make_identity_permutation(len(codes)))[:, 0]
    return centre + (totals[1:] / totals[0]).T, compute_r2

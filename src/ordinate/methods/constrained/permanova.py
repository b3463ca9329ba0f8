"""PERMANOVA: analysis of variance of distances, by permutation."""

from collections.abc import Hashable
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.data.distance_matrix import DistancesLike
from ordinate.engines.distance.metrics import MetricName
from ordinate.engines.statistics.inertia_forms import DistanceForm
from ordinate.engines.statistics.permutations import PermutationScheme, encode_rows
from ordinate.engines.transforms import CountTransformName
from ordinate.exceptions import TableError
from ordinate.methods.constrained.design import ConstrainedDesign
from ordinate.methods.constrained.model import describe_design
from ordinate.methods.constrained.permdisp import compute_dispersion_p_value, encode_factor
from ordinate.methods.constrained.response import Response
from ordinate.methods.distance import resolve_distances
from ordinate.methods.permutation_options import PermutationOptions, Permutations, RowVariable
from ordinate.notes import Note, find_note
from ordinate.results.calls import record_call

type Correction = Literal["holm", "fdr", "bonferroni"]

_DISPERSION_ALPHA = 0.05


@record_call
def permanova(
    data: DistancesLike,
    metadata: pd.DataFrame | None,
    formula: str,
    by: Literal["term", "margin"] | None = "term",
    *,
    dispersion: bool = True,
    metric: MetricName | None = None,
    transform: CountTransformName | None = None,
    permutations: Permutations = 999,
    blocks: RowVariable = None,
    groups: RowVariable = None,
    series: RowVariable = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Test predictors of the distances between rows (Anderson 2001), as vegan's `adonis2` does.

    Levels that differ only in dispersion can also give a small p-value, so each factor is tested
    by `permdisp` too.

    Parameters
    ----------
    data : table-like of shape (n_rows, n_columns), or DistanceMatrix
    metadata : DataFrame or None
        The predictors, matched to rows by id. None uses the table's own `row_metadata`.
    formula : str
        The right-hand side of an R formula, such as "pH * Use + Condition(Block)".
    by : {"term", "margin", None}, default "term"
        Test each term after those before it, each term after all others, or the whole model.
    dispersion : bool, default True
        Whether to run `permdisp` on each factor.
    metric, transform : str, optional
        As in `compute_distances`, for a table. By default, Bray-Curtis of the cells as they are.
    permutations, blocks, groups, series, seed
        The permutation scheme, as for a fit's `anova`. By default 999 free permutations.

    Returns
    -------
    DataFrame
        `df`, `inertia` (the sum of squares), `r2`, `F` and `p_value` of each test, and a last row
        for the residual. `dispersion_p_value` is PERMDISP's, for a factor. `attrs["notes"]` says
        what was left out, and which factors differ in dispersion.

    Raises
    ------
    TableError
        If an argument is invalid, a predictor has missing values, the permutations cannot test a
        term, or the model has no residual degrees of freedom.
    """
    check_choice("by", by, ("term", "margin", None))
    response = Response.from_distances(resolve_distances(data, metric, transform), metadata)
    options = PermutationOptions(permutations, blocks, groups, series, seed)
    design = response.build_design(formula)
    scheme = response.make_scheme(options)
    table = _run_permanova(response, design, by, options, scheme, dispersion)
    table.attrs["notes"] = [*response.notes, *describe_design(design), *table.attrs["notes"]]
    return table


@record_call
def pairwise_permanova(
    data: DistancesLike,
    metadata: pd.DataFrame | None,
    variable: str,
    *,
    conditions: str | None = None,
    correction: Correction = "holm",
    metric: MetricName | None = None,
    transform: CountTransformName | None = None,
    permutations: Permutations = 999,
    blocks: RowVariable = None,
    groups: RowVariable = None,
    series: RowVariable = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Run `permanova` on the rows of each pair of a factor's levels, and adjust the p-values.

    Parameters
    ----------
    data : table-like of shape (n_rows, n_columns), or DistanceMatrix
    metadata : DataFrame or None
        Matched to rows by id. None uses the table's own `row_metadata`.
    variable : str
        The column of `metadata` whose distinct values are the levels.
    conditions : str, optional
        Effects to remove first, as a formula such as "Depth + Block".
    correction : {"holm", "fdr", "bonferroni"}, default "holm"
        Holm and Bonferroni control the family-wise error rate; "fdr" is Benjamini-Hochberg.
    metric, transform : str, optional
        As in `compute_distances`, for a table. By default, Bray-Curtis of the cells as they are.
    permutations, blocks, groups, series, seed
        The permutation scheme, as for a fit's `anova`. By default 999 free permutations.

    Returns
    -------
    DataFrame
        A row such as "A vs B" for each pair, with the columns of `permanova` and
        `adjusted_p_value`. A pair that cannot be tested has NaN, and a note in `attrs["notes"]`.

    Raises
    ------
    TableError
        If an argument is invalid, `variable` has missing values, or no pair can be tested.
    """
    check_choice("correction", correction, ("holm", "fdr", "bonferroni"))
    distances = resolve_distances(data, metric, transform)
    response = Response.from_distances(distances, metadata)
    options = PermutationOptions(permutations, blocks, groups, series, seed)
    scheme, (codes, levels) = (
        response.make_scheme(options),
        encode_factor(response.metadata, variable),
    )
    if not 2 <= len(levels) < len(codes):
        raise TableError(
            f"variable={variable!r} has {len(levels)} distinct values in {len(codes)} rows. "
            "Name a factor with at least two levels, and replicates."
        )
    formula = f"factor(`{variable}`)" + (f" + Condition({conditions})" if conditions else "")
    response.build_design(formula)  # an invalid formula is an error, not a note on each pair
    records: dict[str, dict[Hashable, float]] = {}
    exact_counts: dict[str, int] = {}
    notes, errors = list(response.notes), []
    for first, second in combinations(range(len(levels)), 2):
        label, mask = f"{levels[first]} vs {levels[second]}", np.isin(codes, (first, second))
        form, subset = DistanceForm(distances.take(mask).condensed), scheme.select_rows(mask)
        pair = Response("dbrda", form, response.metadata[mask], subset.order, ())
        try:
            table = _run_permanova(pair, pair.build_design(formula), "term", options, subset)
        except TableError as error:
            errors.append(error)
            records[label] = {"df": 0}
            notes.append(f"{label} is not tested: {error}")
        else:
            records[label] = table.iloc[0].to_dict()
            pair_notes = table.attrs["notes"]
            if note := find_note(pair_notes, "enumerated"):
                exact_counts[label] = note.values["count"]
            notes += [f"{label}: {other}" for other in pair_notes if other is not note]
    if len(errors) == len(records):
        raise errors[0]
    if exact_counts:
        notes.append(_describe_exact_pairs(exact_counts))
    table = pd.DataFrame(list(records.values()), list(records)).astype({"df": int})
    adjusted = _adjust_p_values(table["p_value"].to_numpy(), correction)
    table.insert(table.shape[1] - 1, "adjusted_p_value", adjusted)
    table.attrs["notes"] = [note.replace(f"factor({variable})", variable) for note in notes]
    return table


def _run_permanova(
    response: Response,
    design: ConstrainedDesign,
    by: Literal["term", "margin"] | None,
    options: PermutationOptions,
    scheme: PermutationScheme,
    dispersion: bool = True,
) -> pd.DataFrame:
    hypotheses, matrix = list(design.make_hypotheses(by)), design.matrix
    if dispersion:
        scheme = scheme.store_draws()
    table = response.test(design, hypotheses, options, scheme)
    table.insert(2, "r2", table["inertia"] / response.form.total_inertia)
    if not dispersion:
        return table
    terms, p_values = matrix.formula.conditions + matrix.formula.terms, np.full(len(table), np.nan)
    for row, (label, indices, _, tested, *_) in enumerate(hypotheses):
        name, *others = (str(variable) for index in indices for variable in terms[index])
        if others or not tested.size or not isinstance(matrix.encoder.encoding.get(name), list):
            continue
        codes = encode_rows(matrix.values[:, np.isin(matrix.term_indices, indices)])
        p_values[row] = compute_dispersion_p_value(response, codes, scheme)
        if p_values[row] <= _DISPERSION_ALPHA:
            text = (
                f"The levels of {name} differ in dispersion (PERMDISP, p = "
                f"{p_values[row]:.3g}), so PERMANOVA need not show a difference in location."
            )
            table.attrs["notes"].append(Note(text, "unequal_dispersion", term=label))
    table["dispersion_p_value"] = p_values
    return table


def _describe_exact_pairs(counts: dict[str, int]) -> str:
    """Return one note on the pairs whose permutations were enumerated, the coarsest first."""
    labels = sorted(counts, key=counts.__getitem__)
    bounds = format_list([f"{1 / counts[label]:.3g} for {label}" for label in labels])
    return (
        f"All distinct permutations were used for {format_count(len(counts), 'pair')}. "
        f"The smallest possible p-value is {bounds}."
    )


def _adjust_p_values(p_values: Array, correction: Correction) -> Array:
    """Adjust for the number of tests, which are the values that are not NaN."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    ascending, adjusted = p_values[order], np.full(len(p_values), np.nan)
    if correction == "fdr":
        from scipy.stats import false_discovery_control  # slow to import

        adjusted[order] = false_discovery_control(ascending)
    else:
        factors = len(order) - np.arange(len(order)) * (correction == "holm")
        adjusted[order] = np.minimum(np.maximum.accumulate(factors * ascending), 1)
    return adjusted

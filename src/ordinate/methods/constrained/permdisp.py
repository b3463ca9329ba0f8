"""PERMDISP: whether the levels of a factor differ in multivariate dispersion."""

from typing import cast

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.data.distance_matrix import DistancesLike
from ordinate.data.variables import format_level, get_factor_levels
from ordinate.engines.distance.metrics import MetricName
from ordinate.engines.statistics.dispersion import MIN_LEVEL_SIZE, run_dispersion_test
from ordinate.engines.statistics.inertia_forms import DistanceForm
from ordinate.engines.statistics.permutations import PermutationScheme, is_constant_within
from ordinate.engines.transforms import CountTransformName
from ordinate.exceptions import TableError
from ordinate.methods.constrained.response import Response
from ordinate.methods.distance import resolve_distances
from ordinate.methods.permutation_options import (
    PermutationOptions,
    Permutations,
    RowVariable,
    UntestableError,
    align_variable,
    describe_enumeration,
)
from ordinate.results.calls import record_call


@record_call
def permdisp(
    data: DistancesLike,
    metadata: pd.DataFrame | None,
    variable: str,
    *,
    metric: MetricName | None = None,
    transform: CountTransformName | None = None,
    permutations: Permutations = 999,
    blocks: RowVariable = None,
    groups: RowVariable = None,
    series: RowVariable = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Test whether the levels of a factor differ in dispersion (PERMDISP; Anderson 2006).

    It is an analysis of variance of each row's distance to the centroid of its level. F is that
    of vegan's `betadisper(type = "centroid")`. The p-value allows for the bias of small levels.

    Parameters
    ----------
    data : table-like of shape (n_rows, n_columns), or DistanceMatrix
    metadata : DataFrame or None
        Matched to rows by id. None uses the table's own `row_metadata`.
    variable : str
        The column of `metadata` whose distinct values are the levels.
    metric, transform : str, optional
        As in `compute_distances`, for a table. By default, Bray-Curtis of the cells as they are.
    permutations, blocks, groups, series, seed
        The permutation scheme, as for a fit's `anova`. By default 999 free permutations.

    Returns
    -------
    DataFrame
        `df`, `inertia` (the sum of squares), `r2`, `F` and `p_value` of `variable`, and a row for
        the residual. `attrs` has "dispersions" (the mean distance by level), "distances" (by
        row id) and "notes".

    Raises
    ------
    TableError
        If an argument is invalid, `variable` has missing values or no
        replicates, or the permutations cannot test it.
    """
    response = Response.from_distances(resolve_distances(data, metric, transform), metadata)
    options = PermutationOptions(permutations, blocks, groups, series, seed)
    scheme = response.make_scheme(options)
    codes, levels = encode_factor(response.metadata, variable)
    if reason := options.describe_untestable(scheme, codes[:, None]):
        raise UntestableError(f"{variable} {reason}.")
    if not _has_replicates(codes):
        raise TableError(
            f"variable={variable!r} needs two levels, one of them with at least {MIN_LEVEL_SIZE} "
            "rows. Name a factor with replicates."
        )
    test = run_dispersion_test(cast("DistanceForm", response.form), codes, scheme)
    if scheme.size and np.isnan(test.p_value):
        raise UntestableError(
            f"No permutation that `blocks`, `groups` and `series` allow changes {variable}'s F."
        )
    df = np.array([len(levels) - 1, len(codes) - len(levels)])
    inertia = np.array([test.between, test.within])
    with np.errstate(divide="ignore", invalid="ignore"):  # all distances in a level may be equal
        r2, f_value = inertia / inertia.sum(), np.divide(*(inertia / df))
    columns = {"df": df, "inertia": inertia, "r2": r2, "F": [f_value, np.nan]}
    table = pd.DataFrame(columns | {"p_value": [test.p_value, np.nan]}, [variable, "Residual"])
    distances = pd.Series(test.distances, response.metadata.index)
    notes = [*response.notes, *describe_enumeration(scheme.with_predictors(codes[:, None]))]
    table.attrs = {
        "dispersions": distances.groupby(levels[codes]).mean().to_dict(),
        "distances": distances.to_dict(),
        "notes": notes,
    }
    return table


def compute_dispersion_p_value(
    response: Response, codes: Array, scheme: PermutationScheme
) -> float:
    """Return the p-value of `permdisp` for level `codes`, or NaN where it has none."""
    if not (scheme.size and _has_replicates(codes) and is_constant_within(codes, scheme.units)):
        return np.nan
    return run_dispersion_test(cast("DistanceForm", response.form), codes, scheme).p_value


def _has_replicates(codes: Array) -> bool:
    return bool(codes.any() and np.bincount(codes).max() >= MIN_LEVEL_SIZE)


def encode_factor(metadata: pd.DataFrame, variable: str) -> tuple[Array, pd.Index]:
    """Return the level code of each row for the column `variable`, and the levels as text."""
    if not isinstance(variable, str):
        raise TableError(f"`variable` must name one column of the metadata; got {variable!r}.")
    values = align_variable("variable", variable, metadata)
    levels = pd.Index(get_factor_levels(values))
    return levels.get_indexer(pd.Index(values)), pd.Index([*map(format_level, levels)])

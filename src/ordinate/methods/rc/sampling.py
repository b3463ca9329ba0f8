"""How the cells of tables were sampled, and the options of standard errors."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np
from scipy import sparse

from ordinate._formatting import format_count
from ordinate._typing import Array
from ordinate._validation import check_choice, check_integer
from ordinate.data import Table
from ordinate.data.sample_size import (
    UNKNOWN_SAMPLE_SIZE,
    get_effective_sample_size,
    get_individual_weight,
)
from ordinate.data.survey import centre_by_stratum
from ordinate.engines.statistics.cell_sampling import (
    CellSampling,
    ClusterSampling,
    IndependentSampling,
    Replicates,
)
from ordinate.exceptions import TableError
from ordinate.notes import emit_warning

type RCErrorMethod = Literal["asymptotic", "jackknife", "bootstrap"]

_MAX_JACKKNIFE_REFITS = 5000


class TableCells(NamedTuple):
    """A table, and the flat index in a model's counts of each of its cells; -1 if it has none."""

    table: Table
    indices: Array


def build_sampling(counts: Array, parts: Sequence[TableCells]) -> CellSampling:
    """Return the sampling of the effective `counts`: by clusters if every table has records."""
    if any(get_effective_sample_size(table) is None for table, _ in parts):
        raise TableError(UNKNOWN_SAMPLE_SIZE)
    if all(table.records is None or table.records.is_simple for table, _ in parts):
        return IndependentSampling(counts)
    surveys: dict[str, tuple[sparse.csr_array, Array]] = {}
    for table, indices in parts:
        if (records := table.records) is None:
            return IndependentSampling(counts)
        records = records.select(indices[records.rows, records.columns] >= 0)
        totals = records.sum_by_cluster(indices[records.rows, records.columns], counts.size)
        totals = totals / get_individual_weight(table)
        if records.survey_id in surveys:
            totals = totals + surveys[records.survey_id][0]
        surveys[records.survey_id] = totals, records.strata
    totals = sparse.vstack([totals for totals, _ in surveys.values()], format="csr")
    if not np.allclose(totals.sum(axis=0), counts.ravel()):  # the cells were changed after reading
        return IndependentSampling(counts)
    covariance, strata = sparse.csr_array((counts.size, counts.size)), np.empty(0, int)
    for survey_totals, survey_strata in surveys.values():
        scaled, means = centre_by_stratum(survey_totals, survey_strata)
        covariance = sparse.csr_array(covariance + scaled.T @ scaled - means.T @ means)
        strata = np.append(strata, survey_strata + strata.max(initial=-1) + 1)
    return ClusterSampling(counts, totals, strata, covariance)


def make_replicates(
    sampling: CellSampling, method: RCErrorMethod, replicates: int, seed: int
) -> Replicates | None:
    """Check the options, and return the resampled tables; None for "asymptotic"."""
    check_choice("method", method, get_args(RCErrorMethod.__value__))
    check_integer("replicates", replicates, 2)
    check_integer("seed", seed, 0)
    if method != "jackknife":
        return sampling.make_bootstrap(replicates, seed) if method == "bootstrap" else None
    if isinstance(sampling, IndependentSampling) and (sampling.counts % 1).any():
        raise TableError("method='jackknife' needs integer counts. Use method='bootstrap'.")
    if len((jackknife := sampling.make_jackknife()).weights) > _MAX_JACKKNIFE_REFITS:
        raise TableError("The table is too large for method='jackknife'. Use method='bootstrap'.")
    return jackknife


def warn_of_penalized_refits(n_penalized: int) -> None:
    if n_penalized:
        emit_warning(
            f"{format_count(n_penalized, 'resampled table')} had no finite estimate and were "
            "penalized, so these standard errors are too small."
        )
